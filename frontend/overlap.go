package frontend

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

// In a ring of several nodes even a quick statement waits for the network. So it gets a goroutine, and its reply goes out
// with the others that are ready by then.
const (
	// minOverlappedBytes is the least weight of such a statement in a connection's backlog, which allows 1,024 of them.
	minOverlappedBytes = maxBacklogBytes / 1024
	// maxOverlappedCalls is how many run at once on a server.
	maxOverlappedCalls = 2048
)

// overlapped is a planned call with its own copy of the frame.
type overlapped struct {
	*connection
	ctx    context.Context
	call   *call
	frame  wire.Frame
	weight int64
}

func (c *connection) overlap(frame wire.Frame, planned *call) error {
	weight := min(int64(max(len(frame.Body), minOverlappedBytes)), maxBacklogBytes)
	if err := c.enterBacklog(weight); err != nil {
		return err
	}
	frame.Body = bytes.Clone(frame.Body)
	k := c.server.idleCalls.Get().(*call)
	k.header, k.items, k.request.Trace = frame.Header, append(k.items[:0], planned.items...), planned.request.Trace
	ctx := c.quickContext.next(c.server.context, c.server.config.RequestTimeout)
	c.workers.Add(1)
	c.server.crew.run(overlapped{c, ctx, k, frame, weight})
	return nil
}

func (o overlapped) finish() {
	c, k := o.connection, o.call
	defer c.workers.Done()
	if err := o.execute(); err != nil {
		c.refuse(&k.replies, c.replyTo(k.header), err)
	}
	c.outbox.post(c, o.weight, k.replies.moveTo)
	if cap(k.request.Result.Cells) > maxGatheredBytes {
		k.request.Result.Cells = nil
	}
	c.server.idleCalls.Put(k)
}

func (o overlapped) execute() (err error) {
	defer o.contain(&err)
	if err := o.call.decodeAgain(o.frame); err != nil {
		return err
	}
	if err := o.runOnce(); err != nil {
		return err
	}
	return o.runWithRoom(o.call, &o.call.replies)
}

func (o overlapped) runOnce() error {
	if o.server.overlappedCalls.Acquire(o.ctx, 1) != nil {
		return errNoTurn()
	}
	defer o.server.overlappedCalls.Release(1)
	o.run(o.ctx, o.call, &o.call.replies)
	return nil
}

func errNoTurn() error {
	return failure.Newf(failure.Overloaded, "Server is in overloaded state: the request timed out before it could start")
}

// maxIdleWorkers is how many goroutines wait for a further call. A new one would have to grow its stack all over again.
const maxIdleWorkers = 256

// crew runs overlapped calls, on idle goroutines if it has any.
type crew struct {
	calls chan overlapped
	idle  atomic.Int32
}

func (w *crew) run(first overlapped) {
	select {
	case w.calls <- first:
	default:
		go w.work(first)
	}
}

func (w *crew) work(next overlapped) {
	for isOpen := true; isOpen; w.idle.Add(-1) {
		next.finish()
		if next = (overlapped{}); w.idle.Add(1) > maxIdleWorkers {
			isOpen = false
		} else {
			next, isOpen = <-w.calls
		}
	}
}
