package frontend

import (
	"bytes"
	"context"
	"errors"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

// maxUnreservedBytes is the largest deferred reply that takes nothing from the server's largeReplies.
const maxUnreservedBytes = 4 << 10

// ErrLoginLapsed is in the chain of an error after which a client can be served only by connecting again.
var ErrLoginLapsed = errors.New("the connection's login has lapsed")

// Responder finds the reply to a deferred request.
type Responder interface {
	// Start leads to one call of the request's Finish. It may wait for room, until ctx ends, but not for the reply.
	Start(ctx context.Context)
	// Undelivered returns the error that the client gets when a reply is dropped, for that cause.
	Undelivered(cause error) error
}

// Deferred is a request that its Handler answers later, with a frame that is ready made. The scheduler bounds it, and
// faults, metrics and the console treat it as any other.
type Deferred struct {
	// Frame is a copy of the client's, and Items are its statements without their values. Neither may be changed.
	Frame wire.Frame
	Items []cql.BatchItem
	// Warnings are added to a reply that is no error. RowsWritten is for the console.
	Warnings    []string
	RowsWritten int

	client    *connection
	responder Responder
	began     measure.Instant
	weight    int64 // of its connection's backlog
	// divert, if set, takes the reply in the place of the outbox.
	divert func(reply wire.Frame, err error)
	only   [1]cql.BatchItem
}

// Open makes d the request in the frame that is being served.
func (l Local) Open(d *Deferred, responder Responder, frame wire.Frame, items []cql.BatchItem) {
	d.client, d.responder, d.began = l.c, responder, measure.Now()
	d.Frame, d.Items = l.c.reader.WithPayload(frame), d.only[:0]
	d.Frame.Body = bytes.Clone(d.Frame.Body)
	weighedAs := deferredLane
	for _, item := range items {
		d.Items = append(d.Items, cql.BatchItem{Statement: item.Statement})
		if item.Statement.OnlyReads() && !item.Statement.IsQuick() { // its reply may be large
			weighedAs = slowLane
		}
	}
	d.weight = weighedAs.weigh(d.Frame)
}

// Schedule starts the responder as soon as the connection has room, and any fault allows. k is nil for a PREPARE.
func (d *Deferred) Schedule(frame wire.Frame, k *Call) error {
	c := d.client
	if k != nil {
		k.strikeIfArmed(c.server.config.Faults)
		if k.fault != nil {
			return c.enter(faultLane, frame, k, d)
		}
	}
	if err := c.admit(d.weight); err != nil {
		return err
	}
	d.responder.Start(c.server.context)
	return nil
}

// LogRefusal counts a request that its Handler refuses instead of scheduling it.
func (d *Deferred) LogRefusal(err error) { d.record(wire.Outline{}, err) }

// Finish answers with a reply, which it does not keep, or else with an error. It does not block.
func (d *Deferred) Finish(reply wire.Frame, err error) {
	if d.divert != nil {
		d.divert(reply, err)
		return
	}
	d.client.outbox.post(d.client, d.weight, func(out *replies) { d.answer(out, reply, err) })
}

// await starts the responder, and leaves its answer in the replies of a call that a fault has struck.
func (d *Deferred) await(k *Call) error {
	var out replies
	server, failed := d.client.server, make(chan bool, 1)
	d.began, d.divert = measure.Now(), func(reply wire.Frame, err error) {
		d.answer(&out, reply, err)
		server.largeReplies.Release(out.reserved) // a fault may hold the reply, or drop it
		failed <- err != nil || wire.OutlineOf(reply).IsError
	}
	d.responder.Start(server.context)
	select {
	case k.failed = <-failed:
		k.replies.frames = out.frames
		return nil
	case <-server.context.Done():
		return errShuttingDown()
	}
}

// answer adds the reply to out, or else the error.
func (d *Deferred) answer(out *replies, frame wire.Frame, err error) {
	c, outline := d.client, wire.OutlineOf(frame)
	if size := int64(len(frame.Body)); size > maxUnreservedBytes {
		err = d.reserve(size, out)
	}
	d.record(outline, err)
	reply := wire.Reply{Version: d.Frame.Version, Stream: d.Frame.Stream}
	if err != nil {
		c.refuse(out, reply, err)
		if errors.Is(err, ErrLoginLapsed) {
			c.stopReading()
		}
		return
	}
	if outline.IsError {
		c.server.requests.AddError(outline.Err())
	} else {
		reply.Warnings = d.Warnings
	}
	out.frames = reply.AppendRelayed(out.frames, frame)
}

// reserve claims memory for a large reply. If there is none, it returns the error that the client gets instead.
func (d *Deferred) reserve(size int64, out *replies) (err error) {
	if out.reserved > 0 && out.reserved+size > maxWaitingBytes {
		err = failure.Newf(failure.Overloaded,
			"Server is in overloaded state: the replies that this connection has not read exceed %d bytes", maxWaitingBytes)
	} else {
		err = d.client.reserveReplyBytes(size, out)
	}
	if err != nil {
		return d.responder.Undelivered(err)
	}
	return nil
}

// record is for the metrics and the console, which show a PREPARE only if it fails.
func (d *Deferred) record(outline wire.Outline, err error) {
	c, ended, wasRun := d.client, measure.Now(), d.Frame.Opcode != primitive.OpCodePrepare
	if err == nil {
		err = outline.Err()
	}
	if wasRun {
		c.server.requests.Nanos[measure.OtherAccess].Add(int64(ended - d.began))
	}
	if len(d.Items) == 0 || !wasRun && err == nil || !c.server.activity.Admits(&c.budget, ended) {
		return
	}
	r := request.Request{Result: resultset.Result{RowCount: outline.RowCount()}, Work: request.Work{RowsWritten: d.RowsWritten}}
	c.logRun(d.Frame.Opcode, d.Items, &r, d.began, ended, err)
}
