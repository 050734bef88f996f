package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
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
	// maxInFlight bounds the requests that a node is to answer on one link. Further ones wait in the link's queue.
	maxInFlight = 8192
	// maxWriteBytes is the size at which queued requests are written though more are waiting.
	maxWriteBytes = 256 << 10
	// A link is given up when its node has answered nothing, heartbeats included, for silenceLimit, or has left one
	// request unanswered for answerLimit.
	silenceLimit = 12 * time.Second
	answerLimit  = 5 * time.Minute
)

// parcel is a frame on its way to a node.
type parcel struct {
	frame wire.Frame
	// settle is called once, with a reply that is good until it returns, or with an error. It must not block.
	settle func(reply wire.Frame, err error)
	// wasSent is set before the first byte is written. If it is false after an error, the node never saw the frame.
	wasSent bool
	sentAt  measure.Instant
}

// link is one connection to a node. One goroutine opens and writes it, so that nobody who posts waits for a socket.
type link struct {
	pool    *pool
	node    *node
	context context.Context
	fail    context.CancelCauseFunc
	wake    chan struct{}
	heard   atomic.Bool
	wasOpen atomic.Bool

	line   *client.Transport
	buffer []byte

	mutex      sync.Mutex
	queued     []*parcel
	sent       map[int16]*parcel
	lastStream int16
}

func newLink(p *pool, to *node) *link {
	l := &link{pool: p, node: to, wake: make(chan struct{}, 1), sent: map[int16]*parcel{}}
	l.context, l.fail = context.WithCancelCause(p.context)
	return l
}

func (l *link) post(item *parcel) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.context.Err() != nil {
		return context.Cause(l.context)
	}
	item.wasSent, l.queued = false, append(l.queued, item)
	nudge(l.wake)
	return nil
}

func (l *link) run() {
	var helpers sync.WaitGroup
	l.fail(l.serve(&helpers))
	helpers.Wait()
	cause := context.Cause(l.context)
	_, isRefusal := errors.AsType[*wire.ServerError](cause)
	if !l.wasOpen.Load() && l.pool.context.Err() == nil && !isRefusal && !errors.Is(cause, client.ErrLoginNeeded) {
		l.node.markDown(l.pool.cluster.logger, cause)
	}
	l.mutex.Lock()
	unsettled := l.queued
	for _, item := range l.sent {
		unsettled = append(unsettled, item)
	}
	l.queued, l.sent = nil, nil
	l.mutex.Unlock()
	for _, item := range unsettled {
		item.settle(wire.Frame{}, cause)
	}
	if isRefusal || errors.Is(cause, errImpostor) { // until it is forgotten it refuses requests, so that each does not log in anew
		select {
		case <-time.After(retryPause):
		case <-l.pool.context.Done():
		}
	}
	l.pool.forget(l)
}

func (l *link) serve(helpers *sync.WaitGroup) (err error) {
	ctx, cancel := context.WithTimeoutCause(l.context, connectTimeout, errNoAnswer(l.node.address))
	defer cancel()
	l.line, err = client.Open(ctx, l.pool.cluster.dialling(l.node.address, l.pool.version, l.pool.token))
	if err != nil {
		return err
	}
	context.AfterFunc(l.context, l.line.Close)
	helpers.Go(func() { l.fail(l.receive()) })
	helpers.Go(func() { l.fail(l.watch()) })
	if err := l.node.checkIdentity(l.query); err != nil {
		return err
	}
	l.wasOpen.Store(true)
	for lacksKeyspace := l.pool.keyspace != ""; err == nil; {
		select {
		case <-l.wake:
		case <-l.context.Done():
			return nil
		}
		// A keyspace may be dropped and made again under its clients, who meanwhile can still name others.
		if lacksKeyspace {
			_, err = l.query("USE " + value.QuoteIdentifier(l.pool.keyspace))
			refusal, refused := errors.AsType[*wire.ServerError](err)
			if lacksKeyspace = refused && refusal.Code == primitive.ErrorCodeInvalid; err != nil && !lacksKeyspace {
				return err
			}
		}
		err = l.write(l.takeQueued())
	}
	return err
}

// query goes ahead of the queue. Only the writing goroutine may call it.
func (l *link) query(text string) ([]row, error) {
	return rowsOf(await(l.context, ownQuery(text).Encode(l.pool.version), func(item *parcel) error {
		l.mutex.Lock()
		frames := l.number(l.buffer[:0], item, measure.Now())
		l.mutex.Unlock()
		return l.write(frames)
	}))
}

func (l *link) takeQueued() []byte {
	frames, now := l.buffer[:0], measure.Now()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	taken := 0
	for ; taken < len(l.queued) && len(l.sent) < maxInFlight && len(frames) < maxWriteBytes; taken++ {
		frames = l.number(frames, l.queued[taken], now)
	}
	left := copy(l.queued, l.queued[taken:])
	clear(l.queued[left:])
	l.queued = l.queued[:left]
	if left > 0 && len(l.sent) < maxInFlight {
		nudge(l.wake)
	}
	return frames
}

// number gives a parcel a free stream, and appends its frame. The caller holds the mutex.
func (l *link) number(frames []byte, item *parcel, now measure.Instant) []byte {
	l.lastStream = (l.lastStream + 1) & math.MaxInt16
	for l.sent[l.lastStream] != nil {
		l.lastStream = (l.lastStream + 1) & math.MaxInt16
	}
	frame := item.frame
	frame.Stream, l.sent[l.lastStream], item.wasSent, item.sentAt = l.lastStream, item, true, now
	return wire.AppendRequest(frames, frame)
}

func (l *link) write(frames []byte) error {
	if len(frames) == 0 {
		return nil
	}
	if cap(frames) <= 2*maxWriteBytes {
		l.buffer = frames
	}
	return l.line.Send(frames)
}

func (l *link) receive() error {
	for {
		reply, err := l.line.Receive()
		if err != nil {
			return fmt.Errorf("the connection to %s broke: %w", l.node.address, err)
		}
		l.heard.Store(true)
		l.mutex.Lock()
		item := l.sent[reply.Stream]
		delete(l.sent, reply.Stream)
		if len(l.queued) > 0 && len(l.sent) >= maxInFlight-1 {
			nudge(l.wake)
		}
		l.mutex.Unlock()
		if item == nil {
			continue
		}
		// No statement that cassd knows of can do this. Its client has its answer, and no other may use the link.
		if outline := wire.OutlineOf(reply); outline.Result == primitive.ResultTypeSetKeyspace && outline.Keyspace() != l.pool.keyspace {
			l.fail(errors.New("a statement changed the keyspace of a shared connection"))
		}
		item.settle(reply, nil)
	}
}

// watch ends a link whose node has stopped without closing it.
func (l *link) watch() error {
	heartbeat := wire.Frame{Header: wire.Header{Version: l.pool.version, Opcode: primitive.OpCodeOptions}}
	var silence time.Duration
	for ticks := time.Tick(heartbeatPause); ; {
		select {
		case <-ticks:
		case <-l.context.Done():
			return nil
		}
		if silence += heartbeatPause; l.heard.Swap(false) {
			silence = 0
		}
		switch {
		case silence == heartbeatPause:
			_ = l.post(&parcel{frame: heartbeat, settle: func(wire.Frame, error) {}}) // it fails only on a link that has ended
		case silence >= silenceLimit:
			l.node.markDown(l.pool.cluster.logger, errNoAnswer(l.node.address))
			return errNoAnswer(l.node.address)
		case l.isOverdue():
			return fmt.Errorf("%s left a request unanswered for %s", l.node.address, answerLimit)
		}
	}
}

func (l *link) isOverdue() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	due := measure.Now() - measure.Instant(answerLimit)
	for _, item := range l.sent {
		if item.sentAt < due {
			return true
		}
	}
	return false
}

// await posts a frame and waits for its reply.
func await(ctx context.Context, frame wire.Frame, post func(*parcel) error) (*wire.Response, error) {
	var reply wire.Frame
	settled := make(chan error, 1)
	err := post(&parcel{frame: frame, settle: func(got wire.Frame, err error) {
		reply = wire.Frame{Header: got.Header, Body: bytes.Clone(got.Body)}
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
