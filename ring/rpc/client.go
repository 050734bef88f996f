package rpc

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
	// expiryPeriod is how late a call may time out. One timer for a client is far cheaper than one for each call.
	expiryPeriod = 50 * time.Millisecond
	// dialTimeout bounds the making of a connection.
	dialTimeout = 5 * time.Second
)

// Done is told a call's outcome, exactly once. It runs on one of the client's goroutines, and must not wait for another call.
// The reply is its own to keep.
type Done func(reply []byte, err error)

type waiting struct {
	done     Done
	deadline time.Time
}

// Client makes calls to one node. It dials when it has something to send and no connection. It is safe for concurrent use.
type Client struct {
	network Network
	address func() string
	broken  func()

	wake       chan struct{}
	ctx        context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	mutex      sync.Mutex
	conn       Connection // nil while there is none
	frames     [][]byte   // that wait to be sent
	queued     int        // their bytes
	lastFrame  int        // the size of the one sent last, which is a guess at the next one's
	last, sent uint64     // the numbers of the latest call, and of the latest to have been taken for sending
	calls      map[uint64]waiting
	isExpiring bool
	abortDial  context.CancelCauseFunc // of the latest dial
}

// NewClient returns a client to the node that is at address. broken is told whenever a connection fails or cannot be made.
func NewClient(network Network, address func() string, broken func()) *Client {
	c := &Client{network: network, address: address, broken: broken, wake: make(chan struct{}, 1), calls: map[uint64]waiting{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.goroutines.Go(c.keepSending)
	return c
}

// Call sends a request made of two parts, which it does not keep, and never waits. With no done it asks for no reply.
func (c *Client) Call(head, body []byte, timeout time.Duration, done Done) {
	if err := c.enqueue(head, body, timeout, done); err != nil && done != nil {
		done(nil, err)
	}
}

func (c *Client) enqueue(head, body []byte, timeout time.Duration, done Done) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch size := len(head) + len(body); {
	case c.ctx.Err() != nil:
		return ErrNotSent
	case c.queued >= maxQueuedBytes:
		return fmt.Errorf("%w: %d MiB are waiting for it", ErrNotSent, c.queued>>20)
	case size > MaxMessageBytes:
		return fmt.Errorf("%w: a message of %d MiB is too large", ErrNotSent, size>>20)
	}
	number := uint64(oneWay)
	if done != nil {
		c.last++
		number, c.calls[c.last] = c.last, waiting{done, time.Now().Add(timeout)}
		if !c.isExpiring {
			c.isExpiring = true
			c.goroutines.Go(c.keepExpiring)
		}
	}
	if len(c.frames) == 0 || len(c.frames[len(c.frames)-1]) >= fullFrameBytes {
		c.frames = append(c.frames, make([]byte, 0, min(c.lastFrame+c.lastFrame/4, fullFrameBytes/16)))
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	frame := &c.frames[len(c.frames)-1]
	*frame, c.queued = appendMessage(*frame, number, head, body), c.queued+len(head)+len(body)
	return nil
}

func (c *Client) keepSending() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.wake:
		}
		runtime.Gosched() // so that the requests that are ready to run join this frame
		conn, err := c.connect()
		if err != nil {
			c.fail(nil, err)
			continue
		}
		for _, frame := range c.take(conn) {
			if err := conn.Send(frame); err != nil {
				c.fail(conn, err)
				break
			}
		}
	}
}

var errRedirected = errors.New("the address has changed")

func (c *Client) connect() (Connection, error) {
	for {
		if conn, err := c.dial(); !errors.Is(err, errRedirected) {
			return conn, err
		}
	}
}

func (c *Client) dial() (Connection, error) {
	c.mutex.Lock()
	if conn := c.conn; conn != nil {
		c.mutex.Unlock()
		return conn, nil
	}
	wanted, abort := context.WithCancelCause(c.ctx)
	defer abort(nil)
	c.abortDial = abort
	c.mutex.Unlock()
	ctx, cancel := context.WithTimeout(wanted, dialTimeout)
	defer cancel()
	conn, err := c.network.Dial(ctx, c.address())
	if err != nil {
		return nil, cmp.Or(context.Cause(wanted), err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := context.Cause(wanted); err != nil {
		conn.Close()
		return nil, err
	}
	c.conn = conn
	c.goroutines.Go(func() { c.fail(conn, c.keepReceiving(conn)) })
	return conn, nil
}

func (c *Client) take(conn Connection) (frames [][]byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.conn == conn && len(c.frames) > 0 {
		frames, c.frames, c.queued, c.sent, c.lastFrame = c.frames, nil, 0, c.last, len(c.frames[0])
	}
	return frames
}

func (c *Client) keepReceiving(conn Connection) error {
	deliver := func(number uint64, reply []byte) {
		c.mutex.Lock()
		call, isAwaited := c.calls[number]
		delete(c.calls, number)
		c.mutex.Unlock()
		if isAwaited {
			call.done(reply, nil)
		}
	}
	for {
		frame, err := conn.Receive()
		if err == nil {
			err = eachMessage(frame, deliver)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) keepExpiring() {
	ticker := time.NewTicker(expiryPeriod)
	defer ticker.Stop()
	for more := true; more; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
		}
		var expired []Done
		c.mutex.Lock()
		now := time.Now()
		for number, call := range c.calls {
			if now.After(call.deadline) {
				expired = append(expired, call.done)
				delete(c.calls, number)
			}
		}
		more = len(c.calls) > 0
		c.isExpiring = more
		c.mutex.Unlock()
		for _, done := range expired {
			done(nil, ErrNoReply)
		}
	}
}

// fail ends every call, unless that connection has been replaced already.
func (c *Client) fail(conn Connection, cause error) {
	c.mutex.Lock()
	if c.conn != conn {
		c.mutex.Unlock()
		return
	}
	calls, sent := c.calls, c.sent
	c.conn, c.calls, c.frames, c.queued = nil, map[uint64]waiting{}, nil, 0
	c.mutex.Unlock()
	if conn != nil {
		conn.Close()
	}
	c.broken()
	unsent := fmt.Errorf("%w: %w", ErrNotSent, cause)
	for number, call := range calls {
		if number > sent {
			call.done(nil, unsent)
		} else {
			call.done(nil, ErrNoReply)
		}
	}
}

// HangUp ends the connection and its calls. After a partition, a new connection works at once where TCP would still be backing off.
func (c *Client) HangUp() {
	c.mutex.Lock()
	conn := c.conn
	c.mutex.Unlock()
	c.fail(conn, context.Canceled)
}

// Redirect is for a change of address. It ends the connection and its calls; calls that wait for a connection go to the new address.
func (c *Client) Redirect() {
	c.mutex.Lock()
	conn := c.conn
	if c.abortDial != nil {
		c.abortDial(errRedirected)
	}
	c.mutex.Unlock()
	if conn != nil {
		c.fail(conn, errRedirected)
	}
}

// Close ends every call, and returns when each has been told.
func (c *Client) Close() {
	c.mutex.Lock()
	c.stop()
	c.mutex.Unlock()
	c.HangUp()
	c.goroutines.Wait()
	c.HangUp()
}
