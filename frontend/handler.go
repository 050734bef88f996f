package frontend

import (
	"context"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend/wire"
)

// Handler answers one connection's requests, once the server has framed and decoded them and checked that the handshake
// allows them. An error that it returns is the client's answer. The connection's reading goroutine makes all calls, but
// any may call AwaitsLogin and Role.
type Handler interface {
	// Startup returns the class that checks logins, if one is needed. patience is how long the client's requests may wait for
	// memory: it is zero if the client has asked for errors instead.
	Startup(ctx context.Context, version wire.Version, patience time.Duration) (authenticator string, err error)
	Login(ctx context.Context, token []byte) error
	AwaitsLogin() bool
	// Role returns the role that has logged in, or "".
	Role() string
	// Prepare and Serve may keep neither the frame's bytes nor the call.
	Prepare(frame wire.Frame, m *message.Prepare) error
	Serve(frame wire.Frame, k *Call) error
	// Close follows the last reply.
	Close()
}

// Local is the Handler that runs statements on the server's executor. Another Handler is given it to build on.
type Local struct{ c *connection }

// Session returns the connection's session of the executor.
func (l Local) Session() *cql.Session { return l.c.session }

// WithTimeout returns a context that lasts as long as a request may.
func (l Local) WithTimeout() (context.Context, context.CancelFunc) {
	return l.c.withTimeout(l.c.server.context)
}

// Startup implements Handler.
func (Local) Startup(context.Context, wire.Version, time.Duration) (string, error) {
	return auth.Authenticator, nil
}

// Login implements Handler.
func (l Local) Login(ctx context.Context, token []byte) error {
	return l.c.session.Login(ctx, l.c.remote(), token)
}

// AwaitsLogin implements Handler.
func (l Local) AwaitsLogin() bool { return l.c.session.AwaitsLogin() }

// Role implements Handler.
func (l Local) Role() string { return l.c.session.Role() }

// Close implements Handler.
func (Local) Close() {}

// Prepare implements Handler.
func (l Local) Prepare(frame wire.Frame, m *message.Prepare) error {
	c := l.c
	reply, t := c.replyTo(frame.Header), c.beginTrace(frame.Header)
	if err := c.session.CheckKeyspace(m.Keyspace); err != nil {
		return err
	}
	s, err := c.session.Prepare(m.Query, m.Keyspace)
	if err != nil {
		c.logRefusal([]byte(m.Query), err)
		return err
	}
	if t != nil {
		t.Set("query", s.PublicText())
		t.Stepf("Planned %s", s.PublicText())
		c.finishTrace(t, frame.Header, &reply, nil)
	}
	c.replies.frames = reply.AppendPrepared(c.replies.frames, wire.Prepared{
		ID: s.ID, ResultID: s.ResultID, Variables: s.Variables, Columns: s.Columns, RoutingKey: s.RoutingKey,
	})
	return nil
}

// Serve implements Handler.
func (l Local) Serve(frame wire.Frame, k *Call) error {
	c := l.c
	if frame.Opcode != primitive.OpCodeExecute {
		if err := c.session.CheckKeyspace(k.Message.Options.Keyspace); err != nil {
			return err
		}
	}
	k.Request.Trace = c.beginTrace(frame.Header)
	quick, err := k.plan(c.session)
	if err != nil {
		l.LogRefusal(k, err)
		return err
	}
	if k.Request.Trace != nil {
		k.tracePlans(k.Request.Trace)
	}
	return c.schedule(frame, k, quick)
}

// Run has a call whose Items have been found run on a goroutine, and answered.
func (l Local) Run(frame wire.Frame, k *Call) error { return l.c.schedule(frame, k, false) }

// LogRefusal shows the console a call whose Items stop short of the statement that was refused.
func (l Local) LogRefusal(k *Call, err error) {
	var text []byte
	if s := k.Message.Statements[len(k.Items)]; !s.IsPrepared {
		text = s.TextOrID
	}
	l.c.logRefusal(text, err)
}
