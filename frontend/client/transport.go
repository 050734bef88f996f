package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/wire"
)

// ErrLoginNeeded says that the server asked for a login, and Config has none.
var ErrLoginNeeded = errors.New("the server requires a user name and a password")

// ChallengeError is ErrLoginNeeded, with the class by which the server checks logins.
type ChallengeError struct {
	Authenticator string
	Version       wire.Version // that was agreed
}

func (*ChallengeError) Error() string { return ErrLoginNeeded.Error() }
func (*ChallengeError) Unwrap() error { return ErrLoginNeeded }

// Config says where and how to connect.
type Config struct {
	Address string // HOST:PORT
	TLS     *tls.Config
	// Version is the protocol's. Zero takes the newest that the server has.
	Version     wire.Version
	Compression wire.Compression
	// Username and Password are sent only if the server asks. Token, if it is not nil, is sent in their place.
	Username, Password string
	Token              []byte

	CQLVersion, DriverName string
	// OnEvent is given the events of a Conn that has registered for them. It must not block.
	OnEvent func(wire.Frame)
}

// PasswordToken returns a login as SASL's PLAIN mechanism carries it.
func PasswordToken(name, password string) []byte { return []byte("\x00" + name + "\x00" + password) }

// Transport is a connection that has been through its handshake. Its owner numbers the streams, and may send from one
// goroutine while it receives in another.
type Transport struct {
	socket  net.Conn
	reader  *wire.Reader
	writer  *wire.Writer
	version wire.Version
}

// Open connects and logs in. The context bounds only that.
func Open(ctx context.Context, config Config) (*Transport, error) {
	for version := cmp.Or(config.Version, wire.V5); ; version-- {
		transport, err := open(ctx, config, version)
		refusal, refused := errors.AsType[*wire.ServerError](err)
		if !refused || config.Version != 0 || version == wire.V3 ||
			refusal.Code != primitive.ErrorCodeProtocolError || !strings.Contains(refusal.Message, "version") {
			return transport, err
		}
	}
}

func open(ctx context.Context, config Config, version wire.Version) (*Transport, error) {
	connect := new(net.Dialer).DialContext
	if config.TLS != nil {
		connect = (&tls.Dialer{Config: config.TLS}).DialContext
	}
	socket, err := connect(ctx, "tcp", config.Address)
	if err != nil {
		return nil, err
	}
	t := &Transport{socket: socket, version: version}
	t.reader, t.writer = wire.NewReader(socket, func(int) error { return nil }), wire.NewWriter(socket)
	t.reader.MaxExpandedBytes = wire.MaxReplyBytes
	stop := context.AfterFunc(ctx, t.Close) // The handshake then fails.
	err = t.handshake(config)
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Transport) handshake(config Config) error {
	startup := &message.Startup{Options: map[string]string{
		message.StartupOptionCqlVersion: cmp.Or(config.CQLVersion, "3.0.0"),
		message.StartupOptionDriverName: cmp.Or(config.DriverName, "cassd"),
	}}
	if config.Compression != wire.Uncompressed {
		startup.Options[message.StartupOptionCompression] = string(config.Compression)
	}
	// The answer to STARTUP may be compressed, but is never in a segment.
	t.reader.Negotiated(min(t.version, wire.V4), config.Compression)
	answer, err := t.greet(startup)
	if err != nil {
		return err
	}
	t.reader.Negotiated(t.version, config.Compression)
	t.writer.Negotiated(t.version, config.Compression)
	if answer.Opcode == primitive.OpCodeAuthenticate {
		token := config.Token
		if token == nil && config.Username == "" {
			return &ChallengeError{Authenticator: answer.Authenticator, Version: t.version}
		} else if token == nil {
			token = PasswordToken(config.Username, config.Password)
		}
		if answer, err = t.greet(&message.AuthResponse{Token: token}); err != nil {
			return err
		}
	}
	if answer.Opcode != primitive.OpCodeReady && answer.Opcode != primitive.OpCodeAuthSuccess {
		return fmt.Errorf("the server answered with %s, and only a login by password is supported", wire.Name(answer.Opcode))
	}
	return nil
}

func (t *Transport) greet(m message.Message) (*wire.Response, error) {
	frame, err := wire.EncodeMessage(m, t.version)
	if err != nil {
		return nil, err
	}
	if err := t.Send(wire.AppendRequest(nil, frame)); err != nil {
		return nil, err
	}
	if frame, err = t.Receive(); err != nil {
		return nil, fmt.Errorf("no answer to %s (does the server expect TLS?): %w", wire.Name(m.GetOpCode()), err)
	}
	return wire.DecodeResponse(frame)
}

// Send writes whole frames, as wire.AppendRequest makes them.
func (t *Transport) Send(frames []byte) error { return t.writer.Send(frames) }

// Receive returns the next frame, whose body is good until the next call.
func (t *Transport) Receive() (wire.Frame, error) {
	header, err := t.reader.Header()
	if err != nil {
		return wire.Frame{}, err
	}
	if !header.IsResponse || !header.CanSkip() || !header.Opcode.IsValid() {
		return wire.Frame{}, errors.New("the server's answer is not in the native protocol")
	}
	body, refusal, err := t.reader.Body(header)
	return wire.Frame{Header: header, Body: body}, cmp.Or(refusal, err)
}

// Close ends any Send and Receive. Nothing is buffered, so nothing can be lost.
func (t *Transport) Close() {
	if secure, ok := t.socket.(*tls.Conn); ok {
		_ = secure.NetConn().Close() // TLS would wait to say goodbye to a server that may have stalled
	}
	_ = t.socket.Close()
}
