package frontend

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

// Large requests and large replies each share a budget of memory. As in Cassandra, a client that finds one spent waits,
// unless it asked in STARTUP for an error instead.
const (
	throwOnOverloadOption = "THROW_ON_OVERLOAD"
	// maxBackpressure is the longest wait. It outlasts a client that has stalled with a share of the budget.
	maxBackpressure = 2 * largeFrameTimeout
)

func (c *connection) throwsOnOverload() bool {
	agreed := c.startup.Load()
	if agreed == nil {
		return false
	}
	if asked, given := agreed.options[throwOnOverloadOption]; given {
		return asked == "1"
	}
	return agreed.version >= wire.V5 && c.server.config.Executor.Settings().ThrowOnOverload
}

func errOverBudget(what string, limit int) error {
	return failure.Newf(failure.Overloaded, "Request breached limit on bytes in flight: %s exceed %d bytes. "+
		"Server is currently in an overloaded state and cannot accept more requests.", what, limit)
}

// requestBudget is the memory of the requests that outgrow their connections' own buffers. They take it step by step, as
// their bytes arrive, so half-read requests could spend it all and then wait for each other. To prevent that, one reader
// at a time may overdraw it for the rest of its request.
type requestBudget struct {
	mutex     sync.Mutex
	used      int64
	overdrawn *connection
	changed   chan struct{} // closed when waiting readers should try again; nil if there are none
}

// take returns nil if it has claimed the bytes, and otherwise a channel that is closed when it is worth trying again.
func (b *requestBudget) take(reader *connection, bytes int64, mayOverdraw bool) (retry <-chan struct{}) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	fits := b.used+bytes <= maxLargeRequestBytes
	if !fits && mayOverdraw && b.overdrawn == nil && b.used <= maxLargeRequestBytes {
		b.overdrawn = reader
	}
	if fits || b.overdrawn == reader {
		b.used += bytes
		return nil
	}
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

// endRead says that a reader will take no more for its present request.
func (b *requestBudget) endRead(reader *connection) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.overdrawn == reader {
		b.overdrawn = nil
		b.wake()
	}
}

func (b *requestBudget) release(bytes int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.used -= bytes
	b.wake()
}

func (b *requestBudget) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// reserve claims memory for the large request that is being read. The connection is not read while it waits.
func (c *connection) reserve(bytes int) error {
	budget, waits := &c.server.largeRequests, !c.throwsOnOverload()
	ctx, cancel := context.WithTimeout(c.server.context, maxBackpressure)
	defer cancel()
	for {
		retry := budget.take(c, int64(bytes), waits)
		if retry == nil {
			break
		}
		if !waits || ctx.Err() != nil {
			return errOverBudget("large requests", maxLargeRequestBytes)
		}
		c.send(&c.replies)
		select {
		case <-retry:
		case <-ctx.Done():
		}
	}
	c.reserved += bytes
	c.setReadDeadline(time.Now().Add(largeFrameTimeout))
	return nil
}

// handOver lets go of everything that points into a large request, and returns its claim for the caller to release.
func (c *connection) handOver() (reserved int64) {
	if reserved = int64(c.reserved); reserved > 0 {
		c.server.largeRequests.endRead(c)
		c.reserved, c.inline = 0, new(call)
		c.setReadDeadline(time.Time{})
	}
	return reserved
}

// errAwaitsRoom says that a read is to be run again, by runWithRoom. No client sees it.
var errAwaitsRoom = errors.New("there is no memory for the reply yet")

// reserveReply claims memory for a call's result until it has been sent, if it is large. A result that finds none is
// dropped, for to keep it during the wait would take the very memory that is lacking.
func (c *connection) reserveReply(k *call, out *replies) error {
	result := &k.request.Result
	size := int64(len(result.Cells))
	if size < maxGatheredBytes || size <= k.room || result.Wrote {
		return nil
	}
	err := c.reserveReplyBytes(size-k.room, out)
	if err == nil || c.throwsOnOverload() || size > maxLargeReplyBytes {
		return err
	}
	k.lacking, k.request.Result = size, request.Result{}
	return errAwaitsRoom
}

func (c *connection) reserveReplyBytes(size int64, out *replies) error {
	if !c.server.largeReplies.TryAcquire(size) {
		return errUnreadReplies()
	}
	out.reserved += size
	return nil
}

func errUnreadReplies() error {
	return errOverBudget("large replies that wait to be read", maxLargeReplyBytes)
}

// runWithRoom answers a read whose result found no memory, once there is some. It does nothing for any other call.
// The caller must hold nothing that other connections need.
func (c *connection) runWithRoom(k *call, out *replies) error {
	if k.lacking == 0 {
		return nil
	}
	c.send(out)
	patience, cancel := context.WithTimeout(c.present, maxBackpressure)
	defer cancel()
	for k.lacking > 0 {
		room := k.lacking
		k.lacking = 0
		if c.server.largeReplies.Acquire(patience, room) != nil {
			return errUnreadReplies()
		}
		out.reserved += room
		ctx, stop := context.WithTimeout(c.present, c.server.config.RequestTimeout)
		k.room = room
		err := c.runWhenFree(ctx, k, out)
		k.room = 0
		stop()
		if err != nil {
			return err
		}
		if k.lacking > 0 { // the result has grown meanwhile
			out.reserved -= room
			c.server.largeReplies.Release(room)
		}
	}
	return nil
}
