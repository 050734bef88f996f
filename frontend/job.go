package frontend

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

// job is a call that has left the reading goroutine.
type job struct {
	*connection
	lane         lane
	ctx          context.Context // set in the quick lane; in the others, time counts from the wait for a turn
	call         *Call
	frame        wire.Frame
	requestBytes int64 // what it holds of the server's largeRequests
}

// finish runs the call, has its reply sent, and gives back all that it holds.
func (j *job) finish() {
	c, k, weight := j.connection, j.call, j.lane.weigh(j.frame)
	defer c.workers.Done()
	if err := j.execute(); err != nil {
		c.refuse(&k.replies, c.replyTo(k.Header), err)
	}
	hadTurn, requestBytes, l := k.hasTurn, j.requestBytes, j.lane
	*j = job{}
	if requestBytes > 0 { // nothing may point into a large request once its memory is given back
		k = &Call{replies: k.replies}
		c.server.largeRequests.release(requestBytes)
	}
	if l == quickLane {
		c.outbox.post(c, weight, k.replies.moveTo)
	} else {
		c.send(&k.replies)
		c.backlog.Release(weight)
	}
	if hadTurn {
		c.turns.Release(1)
	}
	if cap(k.Request.Result.Cells) > maxGatheredBytes {
		k.Request.Result.Cells = nil
	}
	c.server.idleCalls.Put(k)
}

// execute answers into the call's own replies, unless it returns the error to answer with.
func (j *job) execute() (err error) {
	defer j.contain(&err)
	if err := j.call.decodeAgain(j.frame); err != nil {
		return err
	}
	if j.lane != quickLane {
		k := j.call
		k.listed = j.server.unfinished.add(k, j.session.RoleID())
		defer func() {
			j.server.unfinished.remove(k.listed)
			k.listed = nil
		}()
	}
	if j.lane == faultLane {
		j.call.listed.begin() // a delay stands for a slow run
		return j.runWithFault(j.call, j.runInTurn)
	}
	return j.runInTurn()
}

// runInTurn runs the call when the server has room for it. A slow read stops when its client goes, but a change is made
// whether or not anyone waits for it.
func (j *job) runInTurn() error {
	k, ctx := j.call, j.ctx
	if k.deferred != nil {
		return k.deferred.await(k)
	}
	if j.lane != quickLane {
		parent := j.server.context
		if len(k.Items) == 1 && len(k.Items[0].Statement.Columns) > 0 {
			parent = j.present
		}
		var cancel context.CancelFunc
		ctx, cancel = j.withTimeout(parent)
		defer cancel()
	}
	k.hasTurn = j.lane == slowLane && j.turns.Acquire(ctx, 1) == nil
	if err := j.runWhenFree(ctx, j.lane, k, &k.replies); err != nil {
		return err
	}
	return j.runWithRoom(k, &k.replies)
}

// runWhenFree runs a call as one of those that the server allows its lane at once.
func (c *connection) runWhenFree(ctx context.Context, l lane, k *Call, out *replies) error {
	running := c.server.slowCalls
	if l == quickLane {
		running = c.server.quickCalls
	}
	if running.Acquire(ctx, 1) != nil { // also if the context has ended already
		return failure.Newf(failure.Overloaded, "Server is in overloaded state: the request timed out before it could start")
	}
	defer running.Release(1)
	if l == quickLane {
		c.run(ctx, k, out)
		return nil
	}
	k.listed.begin()
	// Growing a buffer afresh for each page of a scan would make five times the page in garbage.
	page := c.server.idlePages.Get().(*[]byte)
	k.Request.Result.Cells = *page
	c.run(ctx, k, out)
	*page, k.Request.Result.Cells = k.Request.Result.Cells, nil
	if cap(*page) <= maxIdlePageBytes {
		c.server.idlePages.Put(page)
	}
	return nil
}

// maxIdleWorkers is how many goroutines wait for a further job. A new one would have to grow its stack all over again.
const maxIdleWorkers = 256

// crew runs jobs, on idle goroutines if it has any.
type crew struct {
	jobs      chan job
	idle      atomic.Int32
	dismissal sync.Once
}

func (w *crew) run(first job) {
	select {
	case w.jobs <- first:
	default:
		go w.work(first)
	}
}

func (w *crew) work(next job) {
	for isOpen := true; isOpen; {
		next.finish()
		idle := w.idle.Add(1)
		isOpen = idle <= maxIdleWorkers
		if isOpen {
			next, isOpen = <-w.jobs
		}
		w.idle.Add(-1)
	}
}

// dismiss ends the idle goroutines. No job may follow.
func (w *crew) dismiss() { w.dismissal.Do(func() { close(w.jobs) }) }
