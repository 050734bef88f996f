package frontend

import (
	"net/netip"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/frontend/wire"
)

func (c *connection) remote() netip.Addr { return AddressOf(c.socket.RemoteAddr()).Addr() }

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
