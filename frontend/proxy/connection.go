package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/measure"
)

const (
	// maxInFlight bounds the requests that a node is to answer on one connection. Further ones wait in the connection's queue.
	maxInFlight = 8192
	// maxWriteBytes is the size at which queued requests are written though more are waiting.
	maxWriteBytes = 256 << 10
	// A connection is given up when its node has answered nothing, heartbeats included, for silenceLimit, or has left one
	// request unanswered for answerLimit.
	silenceLimit = 12 * time.Second
	answerLimit  = 5 * time.Minute
)

// pendingRequest is a frame on its way to a node, and what awaits its reply.
type pendingRequest struct {
	frame wire.Frame
	// settle is called once, with a reply that is good until it returns, or with an error. It must not block.
	settle func(reply wire.Frame, err error)
	// wasSent is set before the first byte is written. If it is false after an error, the node never saw the frame.
	wasSent bool
	sentAt  measure.Instant
}

// connection is one of a pool's, to one node. One goroutine opens and writes it, so that nobody who posts waits for a socket.
type connection struct {
	pool    *pool
	node    *node
	context context.Context
	fail    context.CancelCauseFunc
	wake    chan struct{}
	heard   atomic.Bool
	wasOpen atomic.Bool

	transport *client.Transport
	buffer    []byte

	mutex      sync.Mutex
	queued     []*pendingRequest
	sent       map[int16]*pendingRequest
	lastStream int16
}

func newConnection(p *pool, to *node) *connection {
	c := &connection{pool: p, node: to, wake: make(chan struct{}, 1), sent: map[int16]*pendingRequest{}}
	c.context, c.fail = context.WithCancelCause(p.context)
	return c
}

func (c *connection) post(item *pendingRequest) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.context.Err() != nil {
		return context.Cause(c.context)
	}
	item.wasSent, c.queued = false, append(c.queued, item)
	nudge(c.wake)
	return nil
}

func (c *connection) run() {
	var helpers sync.WaitGroup
	c.fail(c.serve(&helpers))
	helpers.Wait()
	cause := context.Cause(c.context)
	_, isRefusal := errors.AsType[*wire.ServerError](cause)
	if !c.wasOpen.Load() && c.pool.context.Err() == nil && !isRefusal && !errors.Is(cause, client.ErrLoginNeeded) {
		c.node.markDown(c.pool.cluster.logger, cause)
	}
	c.mutex.Lock()
	unsettled := slices.AppendSeq(c.queued, maps.Values(c.sent))
	c.queued, c.sent = nil, nil
	c.mutex.Unlock()
	for _, item := range unsettled {
		item.settle(wire.Frame{}, cause)
	}
	if isRefusal || errors.Is(cause, errImpostor) { // until it is forgotten it refuses requests, so that each does not log in anew
		_ = client.Pause(c.pool.context, retryPause)
	}
	c.pool.forget(c)
}

func (c *connection) serve(helpers *sync.WaitGroup) (err error) {
	ctx, cancel := context.WithTimeoutCause(c.context, connectTimeout, errNoAnswer(c.node.address))
	defer cancel()
	c.transport, err = client.Open(ctx, c.pool.cluster.dialling(c.node.address, c.pool.version, c.pool.token))
	if err != nil {
		return err
	}
	context.AfterFunc(c.context, c.transport.Close)
	helpers.Go(func() { c.fail(c.receive()) })
	helpers.Go(func() { c.fail(c.watch()) })
	if err := c.node.checkIdentity(c.query); err != nil {
		return err
	}
	c.wasOpen.Store(true)
	for lacksKeyspace := c.pool.keyspace != ""; err == nil; {
		select {
		case <-c.wake:
		case <-c.context.Done():
			return nil
		}
		// A keyspace may be dropped and made again under its clients, who meanwhile can still name others.
		if lacksKeyspace {
			_, err = c.query("USE " + value.QuoteIdentifier(c.pool.keyspace))
			lacksKeyspace = client.HasCode(err, primitive.ErrorCodeInvalid)
			if err != nil && !lacksKeyspace {
				return err
			}
		}
		err = c.write(c.takeQueued())
	}
	return err
}

// query goes ahead of the queue. Only the writing goroutine may call it.
func (c *connection) query(text string) ([]row, error) {
	return rowsOf(await(c.context, ownQuery(text).Encode(c.pool.version), func(item *pendingRequest) error {
		c.mutex.Lock()
		frames := c.number(c.buffer[:0], item, measure.Now())
		c.mutex.Unlock()
		return c.write(frames)
	}))
}

func (c *connection) takeQueued() []byte {
	frames, now := c.buffer[:0], measure.Now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	taken := 0
	for ; taken < len(c.queued) && len(c.sent) < maxInFlight && len(frames) < maxWriteBytes; taken++ {
		frames = c.number(frames, c.queued[taken], now)
	}
	c.queued = slices.Delete(c.queued, 0, taken)
	if len(c.queued) > 0 && len(c.sent) < maxInFlight {
		nudge(c.wake)
	}
	return frames
}

// number gives a request a free stream, and appends its frame. The caller holds the mutex.
func (c *connection) number(frames []byte, item *pendingRequest, now measure.Instant) []byte {
	c.lastStream = (c.lastStream + 1) & math.MaxInt16
	for c.sent[c.lastStream] != nil {
		c.lastStream = (c.lastStream + 1) & math.MaxInt16
	}
	frame := item.frame
	frame.Stream, c.sent[c.lastStream], item.wasSent, item.sentAt = c.lastStream, item, true, now
	return wire.AppendRequest(frames, frame)
}

func (c *connection) write(frames []byte) error {
	if len(frames) == 0 {
		return nil
	}
	if cap(frames) <= 2*maxWriteBytes {
		c.buffer = frames
	}
	return c.transport.Send(frames)
}

func (c *connection) receive() error {
	for {
		reply, err := c.transport.Receive()
		if err != nil {
			return fmt.Errorf("the connection to %s broke: %w", c.node.address, err)
		}
		c.heard.Store(true)
		c.mutex.Lock()
		item := c.sent[reply.Stream]
		delete(c.sent, reply.Stream)
		if len(c.queued) > 0 && len(c.sent) >= maxInFlight-1 {
			nudge(c.wake)
		}
		c.mutex.Unlock()
		if item == nil {
			continue
		}
		// No statement that cassd knows of can do this. Its client has its answer, and no other may use the connection.
		if outline := wire.OutlineOf(reply); outline.Result == primitive.ResultTypeSetKeyspace && outline.Keyspace() != c.pool.keyspace {
			c.fail(errors.New("a statement changed the keyspace of a shared connection"))
		}
		item.settle(reply, nil)
	}
}

// watch ends a connection whose node has stopped without closing it.
func (c *connection) watch() error {
	heartbeat := wire.Frame{Header: wire.Header{Version: c.pool.version, Opcode: primitive.OpCodeOptions}}
	var silence time.Duration
	for client.Pause(c.context, heartbeatPause) == nil {
		silence += heartbeatPause
		if c.heard.Swap(false) {
			silence = 0
		}
		switch {
		case silence == heartbeatPause:
			_ = c.post(&pendingRequest{frame: heartbeat, settle: func(wire.Frame, error) {}}) // it fails only after the end
		case silence >= silenceLimit:
			c.node.markDown(c.pool.cluster.logger, errNoAnswer(c.node.address))
			return errNoAnswer(c.node.address)
		case c.isOverdue():
			return fmt.Errorf("%s left a request unanswered for %s", c.node.address, answerLimit)
		}
	}
	return nil
}

func (c *connection) isOverdue() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	due := measure.Now() - measure.Instant(answerLimit)
	for _, item := range c.sent {
		if item.sentAt < due {
			return true
		}
	}
	return false
}

// await posts a frame and waits for its reply.
func await(ctx context.Context, frame wire.Frame, post func(*pendingRequest) error) (*wire.Response, error) {
	var reply wire.Frame
	settled := make(chan error, 1)
	err := post(&pendingRequest{frame: frame, settle: func(got wire.Frame, err error) {
		reply = kept(got)
		settled <- err
	}})
	if err != nil {
		return nil, err
	}
	select {
	case err = <-settled:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, err
	}
	return wire.DecodeResponse(reply)
}
