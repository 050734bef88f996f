package frontend

import (
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/internal/measure"
)

// Activity returns the log of the latest statements.
func (s *Server) Activity() *activity.Log { return &s.activity }

func (c *connection) newEntry(began, ended measure.Instant) activity.Entry {
	return activity.Entry{
		Ended: ended, Took: time.Duration(ended - began), Client: AddressOf(c.socket.RemoteAddr()),
		Role: c.handler.Role(), RoleID: c.session.RoleID(),
	}
}

// logRun adds a call that has run, and that the connection's budget has admitted.
func (c *connection) logRun(k *Call, began, ended measure.Instant, err error) {
	if len(k.Items) == 0 {
		return
	}
	entry := c.newEntry(began, ended)
	entry.Describe(k.Items[0].Statement, &k.Request)
	if k.Header.Opcode == primitive.OpCodeBatch {
		entry.BatchSize = len(k.Items)
	}
	c.server.activity.Add(&entry, err)
}

// logRefusal adds a statement that could not be planned. text is nil if the client sent an ID in its place.
func (c *connection) logRefusal(text []byte, err error) {
	if now := measure.Now(); c.server.activity.Admits(&c.budget, now) {
		entry := c.newEntry(now, now)
		entry.DescribeRefusal(string(text), err)
		c.server.activity.Add(&entry, err)
	}
}

// unplannedText returns the text of the statement at which planning stopped, if it has one.
func (k *Call) unplannedText() []byte {
	if s := k.Message.Statements[len(k.Items)]; !s.IsPrepared {
		return s.TextOrID
	}
	return nil
}
