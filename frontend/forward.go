package frontend

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	// minForwardedBytes replaces minCallBytes for a forwarded request whose reply is likely to be small.
	minForwardedBytes = maxBacklogBytes / 2048
	// maxUnreservedBytes is the largest reply that takes nothing from the server's largeReplies.
	maxUnreservedBytes = 4 << 10
)

// forwarding is a request that a proxy passes on, from its frame to its reply.
type forwarding struct {
	proxy.Request
	client  *connection
	began   measure.Instant
	weight  int64    // of its connection's backlog
	advice  []string // the advisor's warnings
	written int      // rows
	only    [1]cql.BatchItem
}

// relay is call for a proxy, whose frame has been decoded into k.
func (c *connection) relay(frame wire.Frame, k *call) error {
	isLocal, err := c.study(k)
	if err != nil {
		c.logRefusal(k.unplannedText(), err)
		return err
	}
	if isLocal {
		return c.answerItself(frame, k)
	}
	f := c.newForwarding(frame, k.items)
	f.BatchKind = k.message.BatchKind
	f.Consistency, f.SerialConsistency = k.message.Options.Consistency, k.message.Options.SerialConsistency
	r := &k.request
	r.Options, r.Context, r.Rehearsal = k.message.Options, c.server.context, &f.Place
	err = c.session.Rehearse(k.items, frame.Opcode == primitive.OpCodeBatch, k.message.BatchKind, r)
	if f.advice, f.written, r.Rehearsal = r.Result.Warnings, r.Work.RowsWritten, nil; err != nil {
		f.record(wire.Outline{}, err)
		return err
	}
	if k.strikeIfArmed(c.server.config.Faults); k.fault != nil {
		return c.detach(frame, k, f)
	}
	return c.forward(f)
}

// study finds a call's statements, and reports whether all are for the proxy itself.
func (c *connection) study(k *call) (isLocal bool, err error) {
	local := 0
	k.items = k.items[:0]
	for _, s := range k.message.Statements {
		item := cql.BatchItem{Values: s.Values}
		if !s.IsPrepared {
			item.Statement = c.session.Study(s.TextOrID, k.message.Options.Keyspace)
		} else if item.Statement, err = c.session.Recall(s.TextOrID); err != nil {
			return false, err
		}
		// Only the cluster can make a trace that its client will find.
		isTraced := k.header.Flags.Contains(primitive.HeaderFlagTracing) && !s.IsPrepared && classOf(item.Statement) != faults.Control
		if k.items = append(k.items, item); proxy.AnswersItself(item.Statement) && !isTraced {
			local++
		}
	}
	if local > 0 && local < len(k.items) {
		k.items = k.items[:0] // the first statement stands for the batch in the console
		return false, failure.Invalidf(
			"Invalid statement in batch: one that cassd proxy answers itself cannot be included with others for the cluster")
	}
	return local > 0, nil
}

func (c *connection) answerItself(frame wire.Frame, k *call) error {
	for _, item := range k.items {
		if err := item.Statement.Refusal(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(k.items, func(item cql.BatchItem) bool { return classOf(item.Statement) == faults.Control }) {
		ctx, cancel := context.WithTimeout(c.server.context, c.server.config.RequestTimeout)
		defer cancel()
		if err := c.upstream.RequireSuperuser(ctx, "use "+request.ControlKeyspace); err != nil {
			return err
		}
	}
	return c.runPlanned(frame, k, false)
}

// relayPrepare reports whether a PREPARE is for the cluster, and if so forwards it.
func (c *connection) relayPrepare(frame wire.Frame, m *message.Prepare) (bool, error) {
	statement := c.session.Study([]byte(m.Query), m.Keyspace)
	if proxy.AnswersItself(statement) {
		return false, nil
	}
	f := c.newForwarding(frame, []cql.BatchItem{{Statement: statement}})
	f.Consistency = protocol.One
	return true, c.forward(f)
}

func (c *connection) newForwarding(frame wire.Frame, items []cql.BatchItem) *forwarding {
	f := &forwarding{client: c, began: measure.Now()}
	f.Frame, f.Items = c.reader.WithPayload(frame), f.only[:0]
	f.Frame.Body = bytes.Clone(f.Frame.Body)
	least := minForwardedBytes
	for _, item := range items {
		if f.Items = append(f.Items, cql.BatchItem{Statement: item.Statement}); item.Statement.OnlyReads() && !item.Statement.IsQuick() {
			least = minCallBytes
		}
	}
	f.weight = int64(min(max(len(f.Frame.Body), least), maxBacklogBytes))
	return f
}

// forward returns as soon as the connection has room for another request.
func (c *connection) forward(f *forwarding) error {
	if err := c.enterBacklog(f.weight); err != nil {
		return err
	}
	f.Done = func(reply wire.Frame, err error) {
		c.outbox.post(c, f.weight, func(out *replies) { f.answer(out, reply, err) })
	}
	c.upstream.Send(c.server.context, &f.Request)
	return nil
}

// forwardAndWait is run for a forwarded call that a fault has struck.
func (c *connection) forwardAndWait(k *call) error {
	var out replies
	failed, f := make(chan bool, 1), k.forwarding
	f.began, f.Done = measure.Now(), func(reply wire.Frame, err error) {
		f.answer(&out, reply, err)
		c.server.largeReplies.Release(out.reserved) // a fault may hold the reply, or drop it
		failed <- err != nil || wire.OutlineOf(reply).IsError
	}
	c.upstream.Send(c.server.context, &f.Request)
	select {
	case k.failed = <-failed:
		k.replies.frames = out.frames
		return nil
	case <-c.server.context.Done():
		return errShuttingDown()
	}
}

// answer adds the cluster's reply to out, or else the error.
func (f *forwarding) answer(out *replies, frame wire.Frame, err error) {
	c, outline := f.client, wire.OutlineOf(frame)
	if size := int64(len(frame.Body)); size > maxUnreservedBytes {
		err = f.reserve(size, out)
	}
	f.record(outline, err)
	reply := wire.Reply{Version: f.Frame.Version, Stream: f.Frame.Stream}
	if err != nil {
		if c.refuse(out, reply, err); errors.Is(err, proxy.ErrLoginLapsed) {
			c.stopReading()
		}
		return
	}
	if outline.IsError {
		c.server.requests.AddError(outline.Err())
	} else {
		reply.Warnings = f.advice
	}
	out.frames = reply.AppendRelayed(out.frames, frame)
}

// reserve claims memory for a large reply. If there is none, it returns the error that the client gets instead.
func (f *forwarding) reserve(size int64, out *replies) (err error) {
	if out.reserved > 0 && out.reserved+size > maxWaitingBytes {
		err = failure.Newf(failure.Overloaded,
			"Server is in overloaded state: the replies that this connection has not read exceed %d bytes", maxWaitingBytes)
	} else {
		err = f.client.reserveReplyBytes(size, out)
	}
	if err != nil && !f.ChangesNothing() { // Overloaded would tell its driver that it has not run
		return f.OutcomeUnknown(err)
	}
	return err
}

// record is for the metrics and the console, which as in a server show a PREPARE only if it fails.
func (f *forwarding) record(outline wire.Outline, err error) {
	c, ended, wasRun := f.client, measure.Now(), f.Frame.Opcode != primitive.OpCodePrepare
	if err == nil {
		err = outline.Err()
	}
	if wasRun {
		c.server.requests.StatementNanos.Add(int64(ended - f.began))
	}
	if len(f.Items) == 0 || !wasRun && err == nil || !c.server.activity.Admits(&c.budget, ended) {
		return
	}
	entry := c.newEntry(f.began, ended)
	entry.Describe(f.Items[0].Statement, &request.Request{
		Result: resultset.Result{RowCount: outline.RowCount()}, Work: request.Work{RowsWritten: f.written},
	})
	if entry.WasRun = wasRun; f.Frame.Opcode == primitive.OpCodeBatch {
		entry.BatchSize = len(f.Items)
	}
	c.server.activity.Add(&entry, err)
}
