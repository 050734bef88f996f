package frontend

import (
	"strconv"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/frontend/wire"
)

// beginTrace returns nil unless the client asked for a trace.
func (c *connection) beginTrace(header wire.Header) *trace.Trace {
	if !header.Flags.Contains(primitive.HeaderFlagTracing) {
		return nil
	}
	request := "Execute CQL3 query"
	switch header.Opcode {
	case primitive.OpCodePrepare:
		request = "Preparing CQL3 query"
	case primitive.OpCodeExecute:
		request = "Execute CQL3 prepared query"
	case primitive.OpCodeBatch:
		request = "Execute batch of CQL3 queries"
	}
	return trace.Begin(request, c.session.RoleID(), c.remote(), c.local)
}

// tracePlans records a call that has just been planned. Text that failed to plan is never recorded, since nothing knows
// where a password might be in it.
func (k *Call) tracePlans(t *trace.Trace) {
	options := &k.Message.Options
	t.Set("consistency_level", options.Consistency.String())
	if options.PageSize > 0 {
		t.Set("page_size", strconv.Itoa(options.PageSize))
	}
	if k.Header.Opcode != primitive.OpCodeBatch {
		t.Set("query", k.Items[0].Statement.PublicText())
	}
	switch k.Header.Opcode {
	case primitive.OpCodeQuery:
		t.Stepf("Planned %s", k.Items[0].Statement.PublicText())
	case primitive.OpCodeExecute:
		t.Stepf("Found the prepared statement's plan")
	default:
		t.Stepf("Planned a batch of %d statements", len(k.Items))
	}
}

// finishTrace publishes a trace, if there is one, before the reply that will name it. An error's text is left out,
// since it may quote values.
func (c *connection) finishTrace(t *trace.Trace, reply *wire.Reply, err error) {
	if t == nil {
		return
	}
	outcome := "Enqueuing the response"
	if err != nil {
		outcome = "Enqueuing an error"
	}
	c.server.config.Traces.Finish(t, outcome)
	reply.TraceID = t.ID[:]
}
