package frontend

import (
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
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

// logRun adds a request that has statements, and that the connection's budget has admitted.
func (c *connection) logRun(opcode primitive.OpCode, items []cql.BatchItem, r *request.Request, began, ended measure.Instant, err error) {
	entry := c.newEntry(began, ended)
	entry.Describe(items[0].Statement, r)
	entry.WasRun = opcode != primitive.OpCodePrepare
	if opcode == primitive.OpCodeBatch {
		entry.BatchSize = len(items)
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
