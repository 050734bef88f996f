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
		Role: c.role(), RoleID: c.session.RoleID(),
	}
}

// logRun adds a call that has run, and that the connection's budget has admitted.
func (c *connection) logRun(k *call, began, ended measure.Instant, err error) {
	if len(k.items) == 0 {
		return
	}
	entry := c.newEntry(began, ended)
	if entry.Describe(k.items[0].Statement, &k.request); k.header.Opcode == primitive.OpCodeBatch {
		entry.BatchSize = len(k.items)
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
func (k *call) unplannedText() []byte {
	if s := k.message.Statements[len(k.items)]; !s.IsPrepared {
		return s.TextOrID
	}
	return nil
}
