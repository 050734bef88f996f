// Package frontend serves the native protocol: connections, the handshake, statements and events.
//
// One goroutine reads each connection, and gives its requests to a Handler. The scheduler decides where each runs. Nothing
// that connections share is held while a socket is written, so a slow reader stalls only itself.
// It is a part of the server, not a supported API.
package frontend

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	defaultRequestTimeout = 12 * time.Second
	// drainTimeout is how long Close lets requests finish and clients collect their replies.
	drainTimeout = 5 * time.Second
	acceptPause  = 100 * time.Millisecond

	// maxLargeRequestBytes bounds, over all connections, the requests that outgrow a connection's own buffers.
	maxLargeRequestBytes = 256 << 20
	// maxLargeReplyBytes bounds, over all connections, the large results that wait for their clients to read them.
	maxLargeReplyBytes = 256 << 20
	maxConnections     = 10_000
)

// Config is what a Server needs.
type Config struct {
	// RequestCharge adds an estimate of its cost to the answer to each statement.
	RequestCharge bool
	Executor      *cql.Executor
	Logger        *slog.Logger
	// NewHandler, if set, gives each connection a Handler in the place of its Local one.
	NewHandler func(Local) Handler
	// Traces receives the trace of each request that asks for one.
	Traces *trace.Store
	// Faults, if set, are injected into the requests that they match.
	Faults *faults.Set
	// TLS, if set, is required of every client, unless TLSOptional lets them choose.
	TLS         *tls.Config
	TLSOptional bool
	// TLSListener, if set, is a second listener for the server to own. It requires TLS, and the first is then plain.
	TLSListener net.Listener
	// RequestTimeout is how long a statement may run. Zero means 12 seconds.
	RequestTimeout time.Duration
	// MaxRequestBytes bounds a request. Zero means wire.DefaultMaxRequestBytes.
	MaxRequestBytes int
	Admission       Admission

	maxConnections int // tests replace the constant
}

// Server answers CQL clients.
type Server struct {
	config Config
	// The listeners are replaced under mutex. tlsListener may be nil.
	listener, tlsListener net.Listener
	// context is the parent of every request's. It ends when a drain runs out of time.
	context context.Context
	abort   context.CancelFunc

	*scheduler

	goroutines      sync.WaitGroup
	mutex           sync.Mutex
	connections     map[*connection]struct{}
	connectionsFrom map[netip.Addr]int
	fullWarning     sync.Once
	draining        atomic.Bool // set under mutex, so that no connection is added unseen
	suspended       atomic.Bool // likewise

	requestTimeout   atomic.Int64            // a Duration
	traceProbability atomic.Pointer[float64] // nil for zero

	requests   measure.Requests
	activity   activity.Log
	unfinished unfinishedCalls
}

// New returns a server that owns the TCP listener, and accepts nothing before Start.
func New(listener net.Listener, config Config) *Server {
	config.RequestTimeout = cmp.Or(config.RequestTimeout, defaultRequestTimeout)
	config.MaxRequestBytes = cmp.Or(config.MaxRequestBytes, wire.DefaultMaxRequestBytes)
	// Storage needs descriptors too, and stops taking writes if it cannot make a file.
	config.maxConnections = cmp.Or(config.maxConnections, int(min(maxConnections, maxOpenFiles()/2)))
	if config.Admission.Max > 0 {
		config.maxConnections = min(config.maxConnections, config.Admission.Max)
	}
	config.Traces = cmp.Or(config.Traces, new(trace.Store))
	s := &Server{
		config:          config,
		listener:        listener,
		tlsListener:     config.TLSListener,
		scheduler:       newScheduler(),
		connections:     map[*connection]struct{}{},
		connectionsFrom: map[netip.Addr]int{},
	}
	s.SetRequestTimeout(config.RequestTimeout)
	s.context, s.abort = context.WithCancel(context.Background())
	config.Executor.OnSchemaChange(func(change protocol.SchemaChange) { s.SchemaChanged(wire.SchemaEvent(change)) })
	return s
}

// AddressOf returns a TCP address, with an IPv4 one in its four-byte form.
func AddressOf(tcp net.Addr) netip.AddrPort {
	address := tcp.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// Requests returns the counts of what clients have asked.
func (s *Server) Requests() *measure.Requests { return &s.requests }

// RequestTimeout returns how long a statement may run.
func (s *Server) RequestTimeout() time.Duration { return time.Duration(s.requestTimeout.Load()) }

// SetRequestTimeout changes that for the statements that start later.
func (s *Server) SetRequestTimeout(timeout time.Duration) { s.requestTimeout.Store(int64(timeout)) }

// IsServing is true until Close is called, except while the server is suspended.
func (s *Server) IsServing() bool { return !s.draining.Load() && !s.suspended.Load() }

// IsClosed reports whether Close has been called.
func (s *Server) IsClosed() bool { return s.draining.Load() }

// Start begins to accept clients, and returns.
func (s *Server) Start() {
	main, secure := s.listener, s.tlsListener
	s.goroutines.Go(func() { s.accept(main, s.config.encryptionOfMainPort()) })
	if secure != nil {
		s.goroutines.Go(func() { s.accept(secure, requiredTLS) })
	}
}

func (s *Server) accept(listener net.Listener, asked encryption) {
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(newConnection(s, socket), asked)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			s.config.Logger.Warn("Cannot accept a client", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

func (s *Server) admit(c *connection, asked encryption) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.IsServing() {
		c.disconnect()
		return
	}
	if !s.hasRoomFor(c) {
		c.disconnect()
		return
	}
	s.remember(c)
	s.goroutines.Go(func() {
		defer close(c.ended)
		c.serve(asked)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.forget(c)
	})
}

func (s *Server) openConnections() []*connection {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Keys(s.connections))
}

// Close stops reading requests, answers those already read, and closes every connection. Requests and clients that
// outlast the drain are cut off. When it returns, nothing uses the executor. It may be called again.
func (s *Server) Close() error {
	s.mutex.Lock()
	err := s.closeListeners()
	s.draining.Store(true)
	s.mutex.Unlock()
	for _, c := range s.openConnections() {
		c.stopReading()
	}
	impatience := time.AfterFunc(drainTimeout, func() {
		s.abort()
		for _, c := range s.openConnections() {
			c.disconnect()
		}
	})
	s.goroutines.Wait()
	impatience.Stop()
	s.abort()
	s.crew.dismiss()
	return err
}
