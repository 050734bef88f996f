package frontend

import (
	"bytes"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cassd/cassd/frontend/wire"
)

// The scheduler puts each request in a lane.
//
//	lane      for                               runs on                  its reply is sent
//	in line   a quick statement on a lone node  the reading goroutine    just before the next wait for input
//	quick     a quick statement in a ring       the crew                 by the outbox
//	slow      any other statement               the crew, in its turn    by its own goroutine
//	fault     one that a fault has struck       the crew                 by its own goroutine
//	deferred  one that its Handler answers      whatever that likes      by the outbox
//
// Replies that are sent together share one Sync. A request that leaves the reading goroutine weighs on its connection's
// backlog until its reply has been sent, and the connection is not read while that is full.
type lane uint8

const (
	quickLane lane = iota
	slowLane
	faultLane
	deferredLane
)

// laneDepth is how many small requests of a lane fill a backlog. Thousands can wait out a fault's delay while their
// connection serves others.
var laneDepth = [...]int{quickLane: 1024, slowLane: 64, faultLane: 4096, deferredLane: 2048}

const (
	maxBacklogBytes = 2 * wire.DefaultMaxRequestBytes
	// maxTurns is how many of a connection's slow calls run at once. That bounds the replies that a client can leave unread.
	maxTurns = 8
	// maxQuickCalls is how many calls of the quick lane run at once on a server, and maxSlowCalls how many others.
	maxQuickCalls = 2048
	maxSlowCalls  = 64
	// maxQuickBatch is the most statements in a quick batch.
	maxQuickBatch = 256
	// maxIdlePageBytes is the largest buffer for rows that is used again.
	maxIdlePageBytes = 12 << 20
)

func (l lane) weigh(frame wire.Frame) int64 {
	return int64(min(max(len(frame.Body), maxBacklogBytes/laneDepth[l]), maxBacklogBytes))
}

// scheduler is what a server's connections share.
type scheduler struct {
	largeRequests         requestBudget
	largeReplies          *semaphore.Weighted
	quickCalls, slowCalls *semaphore.Weighted
	crew                  crew
	idleCalls, idlePages  sync.Pool
}

func newScheduler() *scheduler {
	return &scheduler{
		largeReplies: semaphore.NewWeighted(maxLargeReplyBytes),
		quickCalls:   semaphore.NewWeighted(maxQuickCalls),
		slowCalls:    semaphore.NewWeighted(maxSlowCalls),
		crew:         crew{jobs: make(chan job)},
		idleCalls:    sync.Pool{New: func() any { return new(Call) }},
		idlePages:    sync.Pool{New: func() any { return new([]byte) }},
	}
}

// allowance is one connection's part of the scheduler.
type allowance struct {
	backlog *semaphore.Weighted
	turns   *semaphore.Weighted // one for each slow call that is running, or sending its reply
	// replyShare is what its replies may take of the server's largeReplies, so that a client that does not read leaves room for others.
	replyShare *semaphore.Weighted
	quick      sharedDeadline
	outbox     outbox
	workers    sync.WaitGroup
}

func newAllowance() allowance {
	return allowance{
		backlog:    semaphore.NewWeighted(maxBacklogBytes),
		turns:      semaphore.NewWeighted(maxTurns),
		replyShare: semaphore.NewWeighted(maxWaitingBytes),
	}
}

// schedule runs a planned call, or has it run.
func (c *connection) schedule(frame wire.Frame, k *Call, quick bool) error {
	k.strikeIfArmed(c.server.config.Faults)
	switch {
	case k.fault != nil:
		return c.enter(faultLane, frame, k, nil)
	case !quick:
		return c.enter(slowLane, frame, k, nil)
	case !c.server.config.Executor.HasPeers():
		c.run(c.quickDeadline(), k, &c.replies)
		if cap(k.Request.Result.Cells) > maxKeptBytes {
			k.Request.Result.Cells = nil
		}
		return c.runWithRoom(k, &c.replies)
	case c.reserved > 0: // the outbox could not give back a large request's memory
		return c.enter(slowLane, frame, k, nil)
	default:
		return c.enter(quickLane, frame, k, nil)
	}
}

// admit returns as soon as the backlog has room for that weight.
func (c *connection) admit(weight int64) error {
	if c.backlog.TryAcquire(weight) {
		return nil
	}
	c.send(&c.replies)
	if c.backlog.Acquire(c.server.context, weight) != nil {
		return errShuttingDown()
	}
	return nil
}

// enter gives a planned call to the crew, with its own copy of the frame.
func (c *connection) enter(l lane, frame wire.Frame, planned *Call, deferred *Deferred) error {
	if err := c.admit(l.weigh(frame)); err != nil {
		return err
	}
	frame.Body = bytes.Clone(frame.Body)
	k := c.server.idleCalls.Get().(*Call)
	k.Header, k.Items, k.Request.Trace = frame.Header, append(k.Items[:0], planned.Items...), planned.Request.Trace
	k.fault, k.deferred, k.hasTurn = planned.fault, deferred, false
	j := job{connection: c, lane: l, call: k, frame: frame, requestBytes: c.handOver()}
	if l == quickLane {
		j.ctx = c.quickDeadline()
	}
	c.workers.Add(1)
	c.server.crew.run(j)
	return nil
}

// awaitScheduled returns when every request has been answered, or the server will wait no longer.
func (c *connection) awaitScheduled() {
	c.workers.Wait()
	if c.quick.cancel != nil {
		c.quick.cancel()
	}
	_ = c.backlog.Acquire(c.server.context, maxBacklogBytes) // for the outbox
}

func (c *connection) withTimeout(parent context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(parent, c.server.RequestTimeout())
}

// sharedDeadline gives a connection's quick requests a deadline without a timer for each: a context serves
// all that start within a tenth of the timeout, and lasts that much longer.
type sharedDeadline struct {
	current context.Context
	cancel  context.CancelFunc
	made    time.Time
	timeout time.Duration
}

// quickDeadline returns the context for a request that starts now. An earlier one is left to expire, as it may be in use.
func (c *connection) quickDeadline() context.Context {
	d, timeout := &c.quick, c.server.RequestTimeout()
	if slack := timeout / 10; d.timeout != timeout || time.Since(d.made) > slack {
		d.made, d.timeout = time.Now(), timeout
		d.current, d.cancel = context.WithTimeout(c.server.context, timeout+slack)
	}
	return d.current
}
