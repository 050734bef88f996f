package frontend

import (
	"math/rand/v2"
	"strconv"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/frontend/wire"
)

// TraceProbability returns the share of requests that are traced unasked.
func (s *Server) TraceProbability() float64 {
	if probability := s.traceProbability.Load(); probability != nil {
		return *probability
	}
	return 0
}

// SetTraceProbability changes it.
func (s *Server) SetTraceProbability(probability float64) { s.traceProbability.Store(&probability) }

func (s *Server) samplesTrace() bool {
	probability := s.TraceProbability()
	return probability > 0 && rand.Float64() < probability
}

// beginTrace returns nil unless the client asked for a trace, or the request is picked for one.
func (c *connection) beginTrace(header wire.Header) *trace.Trace {
	if !header.Flags.Contains(primitive.HeaderFlagTracing) && !c.server.samplesTrace() {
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

// finishTrace publishes a trace, if there is one, before the reply, which names it if the client asked for it. An
// error's text is left out, since it may quote values.
func (c *connection) finishTrace(t *trace.Trace, header wire.Header, reply *wire.Reply, err error) {
	if t == nil {
		return
	}
	outcome := "Enqueuing the response"
	if err != nil {
		outcome = "Enqueuing an error"
	}
	c.server.config.Traces.Finish(t, outcome)
	if header.Flags.Contains(primitive.HeaderFlagTracing) {
		reply.TraceID = t.ID[:]
	}
}
