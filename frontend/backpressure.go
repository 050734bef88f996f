package frontend

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

// Large requests and large replies each share a budget of memory. As in Cassandra, a client that finds one spent waits,
// unless it asked in STARTUP for an error instead.
const (
	throwOnOverloadOption = "THROW_ON_OVERLOAD"
	// maxBackpressure is the longest wait. It outlasts a client that has stalled with a share of the budget.
	maxBackpressure = 2 * largeFrameTimeout
	// maxWaitingBytes is one connection's share of maxLargeReplyBytes. A single larger result takes all of the share.
	maxWaitingBytes = maxLargeReplyBytes / 4
)

func (c *connection) throwsOnOverload() bool {
	agreed := c.startup.Load()
	return agreed != nil && c.asksForErrors(agreed)
}

func (c *connection) asksForErrors(agreed *startup) bool {
	if asked, given := agreed.options[throwOnOverloadOption]; given {
		return asked == "1"
	}
	return agreed.version >= wire.V5 && c.server.config.Executor.Settings().ThrowOnOverload
}

func errOverBudget(excess string) error {
	return failure.Newf(failure.Overloaded, "Request breached limit on bytes in flight: %s. "+
		"Server is currently in an overloaded state and cannot accept more requests.", excess)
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
	c.send(&c.replies) // first, for a client that does not read them must not stall with the right to overdraw
	// The time spent waiting is not the client's, even if all that is left is to skip a refused request.
	defer func() { c.setReadDeadline(time.Now().Add(largeFrameTimeout)) }()
	budget, waits := &c.server.largeRequests, !c.throwsOnOverload()
	ctx, cancel := context.WithTimeout(c.server.context, maxBackpressure)
	defer cancel()
	for {
		retry := budget.take(c, int64(bytes), waits)
		if retry == nil {
			break
		}
		if !waits || ctx.Err() != nil {
			return errOverBudget(fmt.Sprintf("large requests exceed %d bytes", maxLargeRequestBytes))
		}
		select {
		case <-retry:
		case <-ctx.Done():
		}
	}
	c.reserved += bytes
	return nil
}

// readBody reads a request's body. Whatever the request then waits for, it keeps no other reader from overdrawing.
func (c *connection) readBody(header wire.Header) (body []byte, refusal, err error) {
	body, refusal, err = c.reader.Body(header)
	if c.reserved > 0 {
		c.server.largeRequests.endRead(c)
	}
	if c.reserved > 0 || refusal != nil {
		c.setReadDeadline(time.Time{})
	}
	return body, refusal, err
}

// handOver lets go of everything that points into a large request, and returns its claim for the caller to release.
func (c *connection) handOver() (reserved int64) {
	reserved = int64(c.reserved)
	if reserved > 0 {
		c.reserved, c.inline = 0, new(Call)
	}
	return reserved
}

// errAwaitsRoom says that a read is to be run again, by runWithRoom. No client sees it.
var errAwaitsRoom = errors.New("there is no memory for the reply yet")

// reserveReply claims memory for a call's result until it has been sent, if it is large. A result that finds none is
// dropped, for to keep it during the wait would take the very memory that is lacking.
func (c *connection) reserveReply(k *Call, out *replies) error {
	result := &k.Request.Result
	size := int64(len(result.Cells))
	if size < maxGatheredBytes || size <= k.room || result.Wrote {
		return nil
	}
	if c.tryClaim(size-k.room, out) {
		return nil
	}
	if c.throwsOnOverload() || size > maxLargeReplyBytes {
		return errUnreadReplies()
	}
	k.lacking, k.Request.Result = size, resultset.Result{}
	return errAwaitsRoom
}

// tryClaim takes memory for a reply from the connection's share and from the server, if both have it now.
func (c *connection) tryClaim(size int64, out *replies) bool {
	share := min(size, maxWaitingBytes)
	if !c.replyShare.TryAcquire(share) {
		return false
	}
	if c.reserveReplyBytes(size, out) != nil {
		c.replyShare.Release(share)
		return false
	}
	out.share += share
	return true
}

// claim waits for that memory. The share comes first, so that no connection fills the server's queue.
func (c *connection) claim(ctx context.Context, size int64, out *replies) bool {
	share := min(size, maxWaitingBytes)
	if c.replyShare.Acquire(ctx, share) != nil {
		return false
	}
	if c.server.largeReplies.Acquire(ctx, size) != nil {
		c.replyShare.Release(share)
		return false
	}
	out.reserved, out.share = out.reserved+size, out.share+share
	return true
}

// unclaim gives back all the memory that the replies have claimed.
func (c *connection) unclaim(r *replies) {
	c.server.largeReplies.Release(r.reserved)
	c.replyShare.Release(r.share)
	r.reserved, r.share = 0, 0
}

func (c *connection) reserveReplyBytes(size int64, out *replies) error {
	if !c.server.largeReplies.TryAcquire(size) {
		return errUnreadReplies()
	}
	out.reserved += size
	return nil
}

func errUnreadReplies() error {
	return errOverBudget(fmt.Sprintf("large replies that wait to be read exceed %d bytes, or %d on this connection",
		maxLargeReplyBytes, maxWaitingBytes))
}

// runWithRoom answers a read whose result found no memory, once there is some. It does nothing for any other call.
// The caller must hold nothing that other connections need.
func (c *connection) runWithRoom(k *Call, out *replies) error {
	if k.lacking == 0 {
		return nil
	}
	patience, cancel := context.WithTimeout(c.present, maxBackpressure)
	defer cancel()
	defer func() { k.room = 0 }()
	for k.lacking > 0 { // more than once if the result has grown meanwhile
		k.room, k.lacking = k.lacking, 0
		c.send(out) // which gives back any earlier claim
		if !c.claim(patience, k.room, out) {
			return errUnreadReplies()
		}
		ctx, stop := c.withTimeout(c.present)
		err := c.runWhenFree(ctx, slowLane, k, out)
		stop()
		if err != nil {
			return err
		}
	}
	return nil
}
