package frontend

import (
	"strconv"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

const cqlVersion = "3.4.7"

// startup is what a client settled in STARTUP. It is immutable.
type startup struct {
	version wire.Version
	options map[string]string
}

func (c *connection) checkHeader(header wire.Header) error {
	if agreed := c.startup.Load(); agreed != nil && header.Version != agreed.version && header.Version.IsServed() {
		return failure.Protocolf(
			"Invalid message version. Got %s but previous messages on this connection had version %s",
			header.Version.Name(), agreed.version.Name())
	}
	if err := c.server.config.Admission.checkVersion(header.Version); err != nil {
		return err
	}
	return header.Check(c.server.config.MaxRequestBytes)
}

// checkTurn refuses a request that the state of the handshake does not allow. Every request passes through it.
func (c *connection) checkTurn(opcode primitive.OpCode) error {
	started := c.startup.Load() != nil
	switch {
	case !started && opcode != primitive.OpCodeStartup && opcode != primitive.OpCodeOptions:
		return failure.Protocolf("Unexpected message %s, expecting STARTUP or OPTIONS", wire.Name(opcode))
	case started && opcode == primitive.OpCodeStartup:
		return failure.Protocolf("Unexpected message STARTUP, the connection is already initialized")
	case started && opcode != primitive.OpCodeAuthResponse && c.handler.AwaitsLogin():
		return failure.Protocolf("Unexpected message %s, expecting SASL_RESPONSE", wire.Name(opcode))
	}
	return nil
}

// converse answers the requests that run no statement.
func (c *connection) converse(frame wire.Frame) error {
	decoded, err := wire.DecodeMessage(frame)
	if err != nil {
		return err
	}
	reply := c.replyTo(frame.Header)
	switch m := decoded.(type) {
	case *message.Options:
		c.replies.addMessage(reply, &message.Supported{Options: map[string][]string{
			"PROTOCOL_VERSIONS":              wire.Versions(),
			message.StartupOptionCompression: {string(wire.Snappy), string(wire.LZ4)},
			message.StartupOptionCqlVersion:  {cqlVersion},
		}})
	case *message.Startup:
		return c.start(reply, m)
	case *message.AuthResponse:
		return c.login(reply, m.Token)
	case *message.Register:
		c.subscribe(m.EventTypes)
		c.replies.addMessage(reply, &message.Ready{})
	case *message.Prepare:
		return c.handler.Prepare(frame, m)
	}
	return nil
}

func (c *connection) start(reply wire.Reply, m *message.Startup) error {
	options := make(map[string]string, len(m.Options))
	for name, setting := range m.Options {
		options[strings.ToUpper(name)] = setting
	}
	if err := checkCQLVersion(options); err != nil {
		return err
	}
	compression := wire.Uncompressed
	if name, asked := options[message.StartupOptionCompression]; asked {
		var err error
		if compression, err = wire.ParseCompression(name, reply.Version); err != nil {
			return err
		}
	}
	agreed := &startup{version: reply.Version, options: options}
	welcome, err := c.welcome(agreed)
	if err != nil {
		return err
	}
	if strings.Contains(options[message.StartupOptionDriverName], "cqlsh") {
		c.session.SetSender(advisor.Person)
	}
	c.startup.Store(agreed)
	// This reply is the last in the old framing.
	c.replies.addMessage(reply, welcome)
	c.send(&c.replies)
	c.reader.Negotiated(reply.Version, compression)
	c.writer.Negotiated(reply.Version, compression)
	return nil
}

func checkCQLVersion(options map[string]string) error {
	version, given := options[message.StartupOptionCqlVersion]
	if !given {
		return failure.Protocolf("Missing value CQL_VERSION in STARTUP message")
	}
	first, _, dotted := strings.Cut(version, ".")
	major, err := strconv.ParseUint(first, 10, 31)
	switch {
	case err != nil || !dotted:
		return failure.Protocolf("Invalid version value: %s", version)
	case major < 3:
		return failure.Protocolf(
			"CQL version %s is not supported by the binary protocol (supported version are >= 3.0.0)", version)
	}
	return nil
}

// welcome is the answer to STARTUP.
func (c *connection) welcome(agreed *startup) (message.Message, error) {
	patience := maxBackpressure
	if c.asksForErrors(agreed) {
		patience = 0
	}
	ctx, cancel := c.withTimeout(c.server.context)
	defer cancel()
	authenticator, err := c.handler.Startup(ctx, agreed.version, patience)
	if c.handler.AwaitsLogin() {
		return &message.Authenticate{Authenticator: authenticator}, err
	}
	return &message.Ready{}, err
}

// login runs on the reading goroutine, so a connection has one attempt in progress at most.
func (c *connection) login(reply wire.Reply, token []byte) error {
	ctx, cancel := c.withTimeout(c.server.context)
	defer cancel()
	if err := c.handler.Login(ctx, token); err != nil {
		// The name is left out because people type passwords there, and a connection logs once so that it cannot flood.
		if !c.failedLogin {
			c.server.config.Logger.Warn("A login failed", "client", c.socket.RemoteAddr())
		}
		c.failedLogin = true
		return err
	}
	c.replies.addMessage(reply, &message.AuthSuccess{})
	return nil
}
