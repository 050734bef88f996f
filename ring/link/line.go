package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

const (
	// expiryPeriod is how late a call may time out. One timer for a line is far cheaper than one for each call.
	expiryPeriod = 50 * time.Millisecond
	// DialTimeout bounds the making of a pipe.
	DialTimeout = 5 * time.Second
)

// Done is told a call's outcome, exactly once. It runs on one of the line's goroutines, and must not wait for another call.
// The reply is its own to keep.
type Done func(reply []byte, err error)

type waiting struct {
	done     Done
	deadline time.Time
}

// Line makes calls to one node. It dials when it has something to send and no pipe. It is safe for concurrent use.
type Line struct {
	network Network
	address func() string
	broken  func()

	wake       chan struct{}
	ctx        context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	mutex      sync.Mutex
	pipe       Pipe     // nil while there is none
	frames     [][]byte // that wait to be sent
	queued     int      // their bytes
	lastFrame  int      // the size of the one sent last, which is a guess at the next one's
	last, sent uint64   // the numbers of the latest call, and of the latest to have been taken for sending
	calls      map[uint64]waiting
	isExpiring bool
	abortDial  context.CancelCauseFunc // of the latest dial
}

// NewLine returns a line to the node that is at address. broken is told whenever a pipe fails or cannot be made.
func NewLine(network Network, address func() string, broken func()) *Line {
	l := &Line{network: network, address: address, broken: broken, wake: make(chan struct{}, 1), calls: map[uint64]waiting{}}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.goroutines.Go(l.keepSending)
	return l
}

// Call sends a request made of two parts, which it does not keep, and never waits. With no done it asks for no reply.
func (l *Line) Call(head, body []byte, timeout time.Duration, done Done) {
	if err := l.enqueue(head, body, timeout, done); err != nil && done != nil {
		done(nil, err)
	}
}

func (l *Line) enqueue(head, body []byte, timeout time.Duration, done Done) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch size := len(head) + len(body); {
	case l.ctx.Err() != nil:
		return ErrNotSent
	case l.queued >= maxQueuedBytes:
		return fmt.Errorf("%w: %d MiB are waiting for it", ErrNotSent, l.queued>>20)
	case size > MaxMessageBytes:
		return fmt.Errorf("%w: a message of %d MiB is too large", ErrNotSent, size>>20)
	}
	number := uint64(oneWay)
	if done != nil {
		l.last++
		number, l.calls[l.last] = l.last, waiting{done, time.Now().Add(timeout)}
		if !l.isExpiring {
			l.isExpiring = true
			l.goroutines.Go(l.keepExpiring)
		}
	}
	if len(l.frames) == 0 || len(l.frames[len(l.frames)-1]) >= fullFrameBytes {
		l.frames = append(l.frames, make([]byte, 0, min(l.lastFrame+l.lastFrame/4, fullFrameBytes/16)))
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
	frame := &l.frames[len(l.frames)-1]
	*frame, l.queued = appendMessage(*frame, number, head, body), l.queued+len(head)+len(body)
	return nil
}

func (l *Line) keepSending() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.wake:
		}
		runtime.Gosched() // so that the requests that are ready to run join this frame
		pipe, err := l.connect()
		if err != nil {
			l.fail(nil, err)
			continue
		}
		for _, frame := range l.take(pipe) {
			if err := pipe.Send(frame); err != nil {
				l.fail(pipe, err)
				break
			}
		}
	}
}

var errRedirected = errors.New("the address has changed")

func (l *Line) connect() (Pipe, error) {
	for {
		if pipe, err := l.dial(); !errors.Is(err, errRedirected) {
			return pipe, err
		}
	}
}

func (l *Line) dial() (Pipe, error) {
	l.mutex.Lock()
	if pipe := l.pipe; pipe != nil {
		l.mutex.Unlock()
		return pipe, nil
	}
	wanted, abort := context.WithCancelCause(l.ctx)
	defer abort(nil)
	l.abortDial = abort
	l.mutex.Unlock()
	ctx, cancel := context.WithTimeout(wanted, DialTimeout)
	defer cancel()
	pipe, err := l.network.Dial(ctx, l.address())
	if err != nil {
		return nil, cmp.Or(context.Cause(wanted), err)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := context.Cause(wanted); err != nil {
		pipe.Close()
		return nil, err
	}
	l.pipe = pipe
	l.goroutines.Go(func() { l.fail(pipe, l.keepReceiving(pipe)) })
	return pipe, nil
}

func (l *Line) take(pipe Pipe) (frames [][]byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.pipe == pipe && len(l.frames) > 0 {
		frames, l.frames, l.queued, l.sent, l.lastFrame = l.frames, nil, 0, l.last, len(l.frames[0])
	}
	return frames
}

func (l *Line) keepReceiving(pipe Pipe) error {
	deliver := func(number uint64, reply []byte) {
		l.mutex.Lock()
		call, isAwaited := l.calls[number]
		delete(l.calls, number)
		l.mutex.Unlock()
		if isAwaited {
			call.done(reply, nil)
		}
	}
	for {
		frame, err := pipe.Receive()
		if err == nil {
			err = eachMessage(frame, deliver)
		}
		if err != nil {
			return err
		}
	}
}

func (l *Line) keepExpiring() {
	ticker := time.NewTicker(expiryPeriod)
	defer ticker.Stop()
	for more := true; more; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		var expired []Done
		l.mutex.Lock()
		now := time.Now()
		for number, call := range l.calls {
			if now.After(call.deadline) {
				expired = append(expired, call.done)
				delete(l.calls, number)
			}
		}
		more = len(l.calls) > 0
		l.isExpiring = more
		l.mutex.Unlock()
		for _, done := range expired {
			done(nil, ErrNoReply)
		}
	}
}

// fail ends every call, unless that pipe has been replaced already.
func (l *Line) fail(pipe Pipe, cause error) {
	l.mutex.Lock()
	if l.pipe != pipe {
		l.mutex.Unlock()
		return
	}
	calls, sent := l.calls, l.sent
	l.pipe, l.calls, l.frames, l.queued = nil, map[uint64]waiting{}, nil, 0
	l.mutex.Unlock()
	if pipe != nil {
		pipe.Close()
	}
	l.broken()
	unsent := fmt.Errorf("%w: %w", ErrNotSent, cause)
	for number, call := range calls {
		if number > sent {
			call.done(nil, unsent)
		} else {
			call.done(nil, ErrNoReply)
		}
	}
}

// HangUp ends the pipe and its calls. After a partition, a new pipe works at once where TCP would still be backing off.
func (l *Line) HangUp() {
	l.mutex.Lock()
	pipe := l.pipe
	l.mutex.Unlock()
	l.fail(pipe, context.Canceled)
}

// Redirect is for a change of address. It ends the pipe and its calls; calls that wait for a pipe go to the new address.
func (l *Line) Redirect() {
	l.mutex.Lock()
	pipe := l.pipe
	if l.abortDial != nil {
		l.abortDial(errRedirected)
	}
	l.mutex.Unlock()
	if pipe != nil {
		l.fail(pipe, errRedirected)
	}
}

// Close ends every call, and returns when each has been told.
func (l *Line) Close() {
	l.mutex.Lock()
	l.stop()
	l.mutex.Unlock()
	l.HangUp()
	l.goroutines.Wait()
	l.HangUp()
}
