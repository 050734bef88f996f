package frontend

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

// Call is a QUERY, EXECUTE or BATCH on its way from a frame to a reply. It is reused, with its buffers.
type Call struct {
	Header  wire.Header
	Message wire.Call
	// Items are parallel to Message.Statements. The Handler fills them in.
	Items   []cql.BatchItem
	Request request.Request

	replies  replies // of a call that has its own goroutine
	fault    *faults.Hit
	deferred *Deferred   // set if a fault holds a call that its Handler will answer
	listed   *unfinished // set while the server lists it among its Queries
	hasTurn  bool        // one of its connection's, to be given back when the reply has been sent
	failed   bool        // its last run answered with an error
	// lacking is the size of a result that was dropped for want of memory, and room what has been claimed for the next.
	lacking, room int64
}

func (k *Call) plan(session *cql.Session) (quick bool, err error) {
	k.Items = k.Items[:0]
	quick = len(k.Message.Statements) <= maxQuickBatch
	for _, s := range k.Message.Statements {
		item := cql.BatchItem{Values: s.Values}
		if s.IsPrepared {
			item.Statement, err = session.Lookup(s.TextOrID)
		} else {
			item.Statement, err = session.Plan(s.TextOrID, k.Message.Options.Keyspace)
		}
		if err != nil {
			return false, err
		}
		quick = quick && item.Statement.IsQuick()
		k.Items = append(k.Items, item)
	}
	return quick, nil
}

// decodeAgain points a planned call at its own copy of the frame.
func (k *Call) decodeAgain(frame wire.Frame) error {
	if err := k.Message.Decode(frame); err != nil {
		return err
	}
	for i, s := range k.Message.Statements {
		k.Items[i].Values = s.Values
	}
	return nil
}

// run executes a planned call and adds its reply, which may be an error, to out. If it sets k.lacking there is none
// yet, and runWithRoom must follow.
func (c *connection) run(ctx context.Context, k *Call, out *replies) {
	r := &k.Request
	r.Options, r.Context, r.Address = k.Message.Options, ctx, c.local
	r.Result.Reset()
	r.Work = request.Work{}
	began := measure.Now()
	var err error
	if k.Header.Opcode == primitive.OpCodeBatch {
		err = c.session.Batch(k.Message.BatchKind, k.Items, r)
	} else {
		err = c.session.Execute(k.Items[0].Statement, r)
	}
	ended := measure.Now()
	c.server.requests.Nanos[r.Work.Access].Add(int64(ended - began))
	if err != nil {
		err = c.explain(err, r)
	} else {
		err = c.reserveReply(k, out)
	}
	if errors.Is(err, errAwaitsRoom) {
		return
	}
	if c.server.activity.Admits(&c.budget, ended) && len(k.Items) > 0 {
		c.logRun(k.Header.Opcode, k.Items, r, began, ended, err)
	}
	reply := wire.Reply{Version: k.Header.Version, Stream: k.Header.Stream, Warnings: r.Result.Warnings}
	if c.server.config.RequestCharge {
		reply.Charge = activity.Charge(&r.Work)
	}
	c.finishTrace(r.Trace, k.Header, &reply, err)
	k.failed = err != nil
	if k.failed {
		c.refuse(out, reply, err)
		if c.session.HasLapsed() {
			c.stopReading() // a driver logs in again only on a new connection
		}
		return
	}
	out.addResult(reply, &r.Result, k.metadata())
}

// explain gives an ended context its error code, and logs what is the server's own fault.
func (c *connection) explain(err error, r *request.Request) error {
	switch {
	case failure.From(err).Kind != failure.Server:
		return err
	case errors.Is(err, context.Canceled):
		return errShuttingDown()
	case errors.Is(err, context.DeadlineExceeded):
		timeout := &failure.Error{
			Kind:     failure.ReadTimeout,
			Message:  "Operation timed out - received only 0 responses.",
			Replicas: failure.Replicas{Consistency: uint16(r.Consistency), Required: 1},
		}
		if r.Result.Wrote {
			timeout.Kind, timeout.Replicas.WriteType = failure.WriteTimeout, string(primitive.WriteTypeSimple)
		}
		return timeout
	}
	c.server.config.Logger.Error("A request failed", "error", err)
	return err
}

func errShuttingDown() error { return failure.Newf(failure.Overloaded, "Server is shutting down") }

// metadata leaves the columns out of a result only if the client asked for that, and can know them.
func (k *Call) metadata() wire.Metadata {
	if k.Header.Opcode != primitive.OpCodeExecute {
		return wire.Metadata{Skip: k.Message.SkipMetadata && k.Header.Opcode == primitive.OpCodeQuery}
	}
	statement := k.Items[0].Statement
	switch {
	case len(statement.Columns) == 0 || !sameColumns(statement.Columns, k.Request.Result.Columns):
		return wire.Metadata{}
	case k.Header.Version >= wire.V5 && !bytes.Equal(k.Message.ResultID, statement.ResultID):
		return wire.Metadata{NewID: statement.ResultID}
	}
	return wire.Metadata{Skip: k.Message.SkipMetadata}
}

// sameColumns compares two lists, the first of which is not empty. They are nearly always one slice.
func sameColumns(a, b []resultset.Column) bool {
	return len(a) == len(b) && (&a[0] == &b[0] || slices.Equal(a, b))
}
