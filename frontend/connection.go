package frontend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

const (
	handshakeTimeout = 10 * time.Second
	// largeFrameTimeout ends a connection that stalls in a large request or reply, which holds memory that others may need.
	largeFrameTimeout = time.Minute
	lingerTimeout     = 250 * time.Millisecond
)

// errHangUp ends a connection whose client has been told why.
var errHangUp = errors.New("the connection cannot go on")

// connection is one client. Its reading goroutine owns every field that is not safe for concurrent use.
type connection struct {
	server  *Server
	socket  net.Conn
	stream  net.Conn // the socket, or TLS over it
	local   netip.Addr
	reader  *wire.Reader
	writer  *wire.Writer
	session *cql.Session
	handler Handler

	startup   atomic.Pointer[startup] // nil until STARTUP succeeds
	requests  atomic.Int64
	events    atomic.Pointer[subscription]
	budget    activity.Budget
	isStopped atomic.Bool

	replies     replies
	inline      *Call
	reserved    int // what the current frame holds of the server's largeRequests
	failedLogin bool

	allowance
	// present ends when the client has gone.
	present context.Context
	// ended is closed when the server has forgotten the connection.
	ended chan struct{}
}

func newConnection(s *Server, socket net.Conn) *connection {
	c := &connection{
		server:    s,
		socket:    socket,
		stream:    socket,
		local:     AddressOf(socket.LocalAddr()).Addr(),
		session:   s.config.Executor.NewSession(),
		inline:    new(Call),
		allowance: newAllowance(),
		ended:     make(chan struct{}),
	}
	c.handler = Local{c}
	if s.config.NewHandler != nil {
		c.handler = s.config.NewHandler(Local{c})
	}
	c.reader, c.writer = wire.NewReader(c, c.reserve), wire.NewWriter(c.stream)
	c.reader.MaxExpandedBytes = s.config.MaxRequestBytes
	return c
}

func (c *connection) remote() netip.Addr { return AddressOf(c.socket.RemoteAddr()).Addr() }

func (c *connection) serve(asked encryption) {
	defer c.disconnect()
	if !c.secure(asked) {
		return
	}
	var leave context.CancelFunc
	c.present, leave = context.WithCancel(c.server.context)
	defer leave()
	var err error
	for err == nil {
		err = c.serveFrame()
		if reserved := c.handOver(); reserved > 0 {
			c.server.largeRequests.release(reserved)
		}
	}
	if broken, ok := errors.AsType[*failure.Error](err); ok {
		c.server.config.Logger.Warn("Closing a connection", "client", c.socket.RemoteAddr(), "error", broken)
		c.refuse(&c.replies, c.replyTo(wire.Header{}), broken)
	} else if c.server.IsServing() {
		leave()
	}
	c.send(&c.replies)
	c.unsubscribe()
	c.awaitScheduled()
	c.handler.Close()
	c.linger()
}

// Read feeds the frame reader, which asks only when it has no whole request left: that is the moment to reply.
func (c *connection) Read(p []byte) (int, error) {
	c.send(&c.replies)
	return c.stream.Read(p)
}

// serveFrame reads one request and answers it, or hands it on. An error ends the connection.
func (c *connection) serveFrame() (err error) {
	defer c.contain(&err)
	header, err := c.reader.Header()
	if err != nil {
		return err
	}
	c.requests.Add(1)
	if refusal := c.checkHeader(header); refusal != nil {
		c.refuse(&c.replies, c.replyTo(header), refusal)
		if !header.CanSkip() {
			return errHangUp
		}
		return c.reader.Skip(header.Length)
	}
	body, refusal, err := c.readBody(header)
	if err != nil {
		return err
	}
	if refusal == nil {
		if refusal = c.checkTurn(header.Opcode); refusal != nil && c.startup.Load() == nil {
			err = errHangUp
		}
	}
	if refusal == nil {
		refusal = c.dispatch(wire.Frame{Header: header, Body: body})
	}
	if refusal != nil {
		c.refuse(&c.replies, c.replyTo(header), refusal)
	}
	if len(c.replies.frames) >= maxGatheredBytes {
		c.send(&c.replies)
	}
	return err
}

// dispatch answers a request, unless it returns the error to answer with.
func (c *connection) dispatch(frame wire.Frame) (err error) {
	defer c.contain(&err)
	switch frame.Opcode {
	case primitive.OpCodeQuery, primitive.OpCodeExecute, primitive.OpCodeBatch:
		k := c.inline
		k.Header = frame.Header
		if err := k.Message.Decode(frame); err != nil {
			return err
		}
		return c.handler.Serve(frame, k)
	default:
		return c.converse(frame)
	}
}

// contain, when deferred, logs a panic and turns it into the function's error.
func (c *connection) contain(err *error) {
	if cause := recover(); cause != nil {
		c.server.config.Logger.Error("A request panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = failure.Newf(failure.Server, "Internal error: %v", cause)
	}
}

// replyTo addresses a reply. A client of a version that is too new hears in the newest one served, and drivers take
// their next try from that.
func (c *connection) replyTo(header wire.Header) wire.Reply {
	reply := wire.Reply{Version: header.Version, Stream: header.Stream}
	if agreed := c.startup.Load(); agreed != nil {
		reply.Version = agreed.version
	} else if header.Version > wire.V6 || header.Version == 0 {
		reply.Version = wire.V5
	}
	return reply
}

// send makes the writes among the replies durable, and then sends them all.
func (c *connection) send(r *replies) {
	if r.reserved > 0 {
		defer c.unclaim(r)
		defer time.AfterFunc(largeFrameTimeout, c.disconnect).Stop()
	}
	if len(r.frames) == 0 {
		return
	}
	if len(r.writes) > 0 {
		if err := c.server.config.Executor.Sync(); err != nil {
			c.server.config.Logger.Error("Cannot make writes durable", "error", err)
			r.retractWrites(err)
		}
	}
	if c.writer.Send(r.frames) != nil {
		c.disconnect()
	}
	r.reset()
}

// setReadDeadline never undoes stopReading. It fails only on a closed socket, which the next read reports.
func (c *connection) setReadDeadline(deadline time.Time) {
	_ = c.socket.SetReadDeadline(deadline)
	if c.isStopped.Load() {
		c.stopReading()
	}
}

// stopReading ends the connection once the requests that have been read are answered.
func (c *connection) stopReading() {
	c.isStopped.Store(true)
	_ = c.socket.SetReadDeadline(time.Unix(0, 1))
}

// disconnect ends all reads and writes at once. Any goroutine may call it, any number of times.
func (c *connection) disconnect() { _ = c.socket.Close() }

// linger lets the client read the last replies: closing a socket with unread input would reset it and lose them.
func (c *connection) linger() {
	if stream, ok := c.stream.(interface{ CloseWrite() error }); ok && stream.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}
