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
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

const (
	// A connection is not read while its unanswered slow requests weigh maxBacklogBytes. Each weighs its size, and at
	// least minCallBytes, which allows 64 of them.
	maxBacklogBytes = 2 * wire.DefaultMaxRequestBytes
	minCallBytes    = maxBacklogBytes / 64
	// maxTurns is how many of them run at once. That bounds the replies that a client can leave unread.
	maxTurns = 8
	// maxQuickBatch is the most statements in a batch that runs in line.
	maxQuickBatch = 256
	// maxIdlePageBytes is the largest buffer for rows that is used again.
	maxIdlePageBytes = 12 << 20
)

// call is a QUERY, EXECUTE or BATCH on its way from a frame to a reply. It is reused, with its buffers.
type call struct {
	header  wire.Header
	message wire.Call
	items   []cql.BatchItem // parallel to message.Statements
	request request.Request
	replies replies // of a call that has its own goroutine
	fault   *faults.Hit
	hasTurn bool // one of its connection's, to be given back when the reply has been sent
	failed  bool // its last run answered with an error
	// lacking is the size of a result that was dropped for want of memory, and room what has been claimed for the next.
	lacking, room int64

	forwarding *forwarding // set if it is a proxy's, and has its own goroutine
}

// call runs a statement or a batch, in line if it is quick.
func (c *connection) call(frame wire.Frame) error {
	k := c.inline
	k.header = frame.Header
	if err := k.message.Decode(frame); err != nil {
		return err
	}
	if c.upstream != nil {
		return c.relay(frame, k)
	}
	if frame.Opcode != primitive.OpCodeExecute {
		if err := c.session.CheckKeyspace(k.message.Options.Keyspace); err != nil {
			return err
		}
	}
	k.request.Trace = c.beginTrace(frame.Header)
	quick, err := k.plan(c.session)
	if err != nil {
		c.logRefusal(k.unplannedText(), err)
		return err
	}
	if k.request.Trace != nil {
		k.tracePlans(k.request.Trace)
	}
	return c.runPlanned(frame, k, quick)
}

func (c *connection) runPlanned(frame wire.Frame, k *call, quick bool) error {
	if k.strikeIfArmed(c.server.config.Faults); !quick || k.fault != nil {
		return c.detach(frame, k, nil)
	}
	if c.server.config.Executor.HasPeers() {
		if c.reserved > 0 {
			return c.detach(frame, k, nil)
		}
		return c.overlap(frame, k)
	}
	c.run(c.quickContext.next(c.server.context, c.server.config.RequestTimeout), k, &c.replies)
	if cap(k.request.Result.Cells) > maxKeptBytes {
		k.request.Result.Cells = nil
	}
	return c.runWithRoom(k, &c.replies)
}

func (k *call) plan(session *cql.Session) (quick bool, err error) {
	k.items = k.items[:0]
	quick = len(k.message.Statements) <= maxQuickBatch
	for _, s := range k.message.Statements {
		item := cql.BatchItem{Values: s.Values}
		if s.IsPrepared {
			item.Statement, err = session.Lookup(s.TextOrID)
		} else {
			item.Statement, err = session.Plan(s.TextOrID, k.message.Options.Keyspace)
		}
		if err != nil {
			return false, err
		}
		quick = quick && item.Statement.IsQuick()
		k.items = append(k.items, item)
	}
	return quick, nil
}

// detach gives planned statements a goroutine, and their own copy of the frame. f is nil unless they are to be forwarded.
func (c *connection) detach(frame wire.Frame, planned *call, f *forwarding) error {
	weight := int64(max(len(frame.Body), minCallBytes))
	if planned.fault != nil {
		weight = int64(max(len(frame.Body), minFaultBytes))
	}
	weight = min(weight, maxBacklogBytes)
	if err := c.enterBacklog(weight); err != nil {
		return err
	}
	frame.Body = bytes.Clone(frame.Body)
	reserved := c.handOver()
	k := c.server.idleCalls.Get().(*call)
	k.header, k.items, k.request.Trace = frame.Header, append(k.items[:0], planned.items...), planned.request.Trace
	k.fault, k.forwarding, k.hasTurn = planned.fault, f, false
	c.workers.Go(func() {
		defer c.backlog.Release(weight)
		if err := c.runDetached(k, frame); err != nil {
			c.refuse(&k.replies, c.replyTo(k.header), err)
		}
		hadTurn := k.hasTurn
		if reserved > 0 {
			k, frame.Body = &call{replies: k.replies}, nil
			c.server.largeRequests.release(reserved)
		}
		c.send(&k.replies)
		if hadTurn {
			c.turns.Release(1)
		}
		c.server.idleCalls.Put(k)
	})
	return nil
}

func (c *connection) enterBacklog(weight int64) error {
	if c.backlog.TryAcquire(weight) {
		return nil
	}
	if c.send(&c.replies); c.backlog.Acquire(c.server.context, weight) != nil {
		return errShuttingDown()
	}
	return nil
}

// runDetached answers into the call's own replies, unless it returns the error to answer with.
func (c *connection) runDetached(k *call, frame wire.Frame) (err error) {
	defer c.contain(&err)
	if err := k.decodeAgain(frame); err != nil {
		return err
	}
	if k.fault != nil {
		return c.runWithFault(k)
	}
	return c.runInTurn(k)
}

// decodeAgain points a planned call at its own copy of the frame.
func (k *call) decodeAgain(frame wire.Frame) error {
	if err := k.message.Decode(frame); err != nil {
		return err
	}
	for i, s := range k.message.Statements {
		k.items[i].Values = s.Values
	}
	return nil
}

// runInTurn runs a detached call when the server has room for it. A read stops when its client goes, but a change is made
// whether or not anyone waits for it.
func (c *connection) runInTurn(k *call) error {
	if k.forwarding != nil {
		return c.forwardAndWait(k)
	}
	parent := c.server.context
	if len(k.items) == 1 && len(k.items[0].Statement.Columns) > 0 {
		parent = c.present
	}
	ctx, cancel := context.WithTimeout(parent, c.server.config.RequestTimeout)
	defer cancel()
	k.hasTurn = k.fault == nil && c.turns.Acquire(ctx, 1) == nil
	if err := c.runWhenFree(ctx, k, &k.replies); err != nil {
		return err
	}
	return c.runWithRoom(k, &k.replies)
}

// runWhenFree runs a call as one of the server's runningCalls.
func (c *connection) runWhenFree(ctx context.Context, k *call, out *replies) error {
	if c.server.runningCalls.Acquire(ctx, 1) != nil { // also if the context has ended already
		return errNoTurn()
	}
	defer c.server.runningCalls.Release(1)
	// Growing a buffer afresh for each page of a scan would make five times the page in garbage.
	page := c.server.idlePages.Get().(*[]byte)
	k.request.Result.Cells = *page
	c.run(ctx, k, out)
	if *page, k.request.Result.Cells = k.request.Result.Cells, nil; cap(*page) <= maxIdlePageBytes {
		c.server.idlePages.Put(page)
	}
	return nil
}

// run executes a planned call and adds its reply, which may be an error, to out. If it sets k.lacking there is none
// yet, and runWithRoom must follow.
func (c *connection) run(ctx context.Context, k *call, out *replies) {
	r := &k.request
	r.Options, r.Context, r.Address = k.message.Options, ctx, c.local
	r.Result.Reset()
	r.Work = request.Work{}
	began := measure.Now()
	var err error
	if k.header.Opcode == primitive.OpCodeBatch {
		err = c.session.Batch(k.message.BatchKind, k.items, r)
	} else {
		err = c.session.Execute(k.items[0].Statement, r)
	}
	ended := measure.Now()
	c.server.requests.StatementNanos.Add(int64(ended - began))
	if err != nil {
		err = c.explain(err, r)
	} else {
		err = c.reserveReply(k, out)
	}
	if errors.Is(err, errAwaitsRoom) {
		return
	}
	if c.server.activity.Admits(&c.budget, ended) {
		c.logRun(k, began, ended, err)
	}
	reply := wire.Reply{Version: k.header.Version, Stream: k.header.Stream, Warnings: r.Result.Warnings}
	if c.server.config.RequestCharge {
		reply.Charge = r.Work.Charge()
	}
	c.finishTrace(r.Trace, &reply, err)
	if k.failed = err != nil; k.failed {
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
func (k *call) metadata() wire.Metadata {
	if k.header.Opcode != primitive.OpCodeExecute {
		return wire.Metadata{Skip: k.message.SkipMetadata && k.header.Opcode == primitive.OpCodeQuery}
	}
	statement := k.items[0].Statement
	switch {
	case len(statement.Columns) == 0 || !sameColumns(statement.Columns, k.request.Result.Columns):
		return wire.Metadata{}
	case k.header.Version >= wire.V5 && !bytes.Equal(k.message.ResultID, statement.ResultID):
		return wire.Metadata{NewID: statement.ResultID}
	}
	return wire.Metadata{Skip: k.message.SkipMetadata}
}

// sameColumns compares two lists, the first of which is not empty. They are nearly always one slice.
func sameColumns(a, b []resultset.Column) bool {
	return len(a) == len(b) && (&a[0] == &b[0] || slices.Equal(a, b))
}
