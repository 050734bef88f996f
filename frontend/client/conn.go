// Package client talks to one Cassandra node, or to cassd, at the level of frames. A Transport is a socket that has been
// through its handshake, a Conn matches its replies to requests, and a Session replaces a Conn that has ended.
// It is a part of the server, not a supported API.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cassd/cassd/frontend/wire"
)

// maxInFlight bounds the requests that await a reply. Further ones wait for a stream.
const maxInFlight = 1024

// ErrClosed is wrapped by the error of every request on a connection that has ended.
var ErrClosed = errors.New("the connection is closed")

// Conn is safe for concurrent use.
type Conn struct {
	transport *Transport
	onEvent   func(wire.Frame)

	// A stream is freed by its reply, never by its sender, who may have given up: so a late reply reaches no other request.
	free    chan int16
	mutex   sync.Mutex
	waiting map[int16]chan<- wire.Frame

	ended chan struct{}
	cause error // set before ended is closed
}

// Dial connects and logs in. The context bounds only that.
func Dial(ctx context.Context, config Config) (*Conn, error) {
	transport, err := Open(ctx, config)
	if err != nil {
		return nil, err
	}
	c := &Conn{
		transport: transport, onEvent: config.OnEvent,
		free: make(chan int16, maxInFlight), waiting: map[int16]chan<- wire.Frame{}, ended: make(chan struct{}),
	}
	for stream := range int16(maxInFlight) {
		c.free <- stream
	}
	go c.deliver()
	return c, nil
}

// Version is the protocol version that was agreed.
func (c *Conn) Version() wire.Version { return c.transport.version }

// RemoteAddr is the server's address.
func (c *Conn) RemoteAddr() net.Addr { return c.transport.socket.RemoteAddr() }

// Close ends the connection and the requests in flight.
func (c *Conn) Close() {
	c.transport.Close()
	<-c.ended
}

// Ended is closed when the connection ends.
func (c *Conn) Ended() <-chan struct{} { return c.ended }

// Err is nil until the connection ends.
func (c *Conn) Err() error {
	select {
	case <-c.ended:
		return c.cause
	default:
		return nil
	}
}

// Exchange sends a frame on a stream of its own choice, and returns the reply, which the caller may keep.
func (c *Conn) Exchange(ctx context.Context, frame wire.Frame) (wire.Frame, error) {
	if err := context.Cause(ctx); err != nil {
		return wire.Frame{}, err
	}
	select {
	case frame.Stream = <-c.free:
	case <-c.ended:
		return wire.Frame{}, c.cause
	case <-ctx.Done():
		return wire.Frame{}, context.Cause(ctx)
	}
	replies := make(chan wire.Frame, 1)
	c.mutex.Lock()
	c.waiting[frame.Stream] = replies
	c.mutex.Unlock()
	deadline, _ := ctx.Deadline()
	if err := c.send(frame, deadline); err != nil {
		c.Close() // A part of the frame may have gone out.
		return wire.Frame{}, fmt.Errorf("%w: %w", ErrClosed, err)
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return wire.Frame{}, context.Cause(ctx)
	case <-c.ended:
		if len(replies) > 0 {
			return <-replies, nil
		}
		return wire.Frame{}, c.cause
	}
}

func (c *Conn) send(frame wire.Frame, deadline time.Time) error {
	if err := c.transport.socket.SetWriteDeadline(deadline); err != nil {
		return err
	}
	return c.transport.Send(wire.AppendRequest(nil, frame))
}

// deliver hands replies to their senders until the connection ends.
func (c *Conn) deliver() {
	defer close(c.ended)
	for {
		reply, err := c.transport.Receive()
		if err != nil {
			c.cause = fmt.Errorf("%w: %w", ErrClosed, err)
			c.transport.Close()
			return
		}
		reply.Body = bytes.Clone(reply.Body)
		if reply.Stream == wire.EventStream && c.onEvent != nil {
			c.onEvent(reply)
		}
		c.mutex.Lock()
		replies, awaited := c.waiting[reply.Stream]
		delete(c.waiting, reply.Stream)
		c.mutex.Unlock()
		if awaited {
			replies <- reply
			c.free <- reply.Stream
		}
	}
}
