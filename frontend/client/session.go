package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// ErrTimeout says that the server did not answer in time.
var ErrTimeout = errors.New("the server did not answer in time")

// ConnectError says that a request was not sent, for want of a connection.
type ConnectError struct {
	Keyspace string // set if the node was reached, and the keyspace could not be entered
	Cause    error
}

func (e *ConnectError) Error() string { return "cannot connect: " + e.Cause.Error() }
func (e *ConnectError) Unwrap() error { return e.Cause }

// Session is a connection that is opened when it is needed, and again after a loss. It never sends a request twice: only
// its user knows which may be, and says so with a RetryPolicy.
// It is safe for concurrent use.
type Session struct {
	open func(context.Context) (*Conn, error) // called with the mutex held

	mutex    sync.Mutex
	conn     *Conn
	keyspace string
}

// NewSession returns a session with one node, which returns to the keyspace that it was in. That may be "" at first.
func NewSession(config Config, connectTimeout time.Duration, keyspace string) *Session {
	s := &Session{keyspace: keyspace}
	s.open = func(ctx context.Context) (*Conn, error) { return s.dial(ctx, config, connectTimeout) }
	return s
}

// NewSessionThrough returns a session whose user chooses the node for each connection, and makes the connection ready.
func NewSessionThrough(open func(context.Context) (*Conn, error)) *Session {
	return &Session{open: open}
}

// Close ends the connection, if there is one.
func (s *Session) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.conn != nil {
		s.conn.Close()
	}
}

// Keyspace is the current one, or "".
func (s *Session) Keyspace() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.keyspace
}

// Version is the protocol's, on the latest connection. There must have been one.
func (s *Session) Version() wire.Version {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.conn.Version()
}

// Connect returns a connection that has not ended. With one node, its error is a *ConnectError.
func (s *Session) Connect(ctx context.Context) (*Conn, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.conn != nil && s.conn.Err() == nil {
		return s.conn, nil
	}
	conn, err := s.open(ctx)
	if err == nil {
		s.conn = conn
	}
	return conn, err
}

func (s *Session) dial(ctx context.Context, config Config, timeout time.Duration) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrTimeout)
	defer cancel()
	conn, err := Dial(ctx, config)
	if err != nil {
		return nil, &ConnectError{Cause: err}
	}
	if keyspace := s.keyspace; keyspace != "" {
		if _, err := conn.Call(ctx, Query("USE "+value.QuoteIdentifier(keyspace), protocol.Options{}), false); err != nil {
			conn.Close()
			if _, refused := errors.AsType[*wire.ServerError](err); refused {
				s.keyspace = "" // It is gone, and must not bar every later statement.
			}
			return nil, &ConnectError{keyspace, err}
		}
	}
	return conn, nil
}

// Try gives an attempt one connection, and a context that ends with ErrTimeout.
func (s *Session) Try(ctx context.Context, timeout time.Duration, attempt func(context.Context, *Conn) error) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrTimeout)
	defer cancel()
	return attempt(ctx, conn)
}

// Call tries a statement or a batch, and remembers the keyspace of a USE.
func (s *Session) Call(ctx context.Context, timeout time.Duration, call *wire.Call, traced bool) (response *wire.Response, err error) {
	err = s.Try(ctx, timeout, func(ctx context.Context, conn *Conn) error {
		response, err = conn.Call(ctx, call, traced)
		return err
	})
	if err == nil && response.Keyspace != "" {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.keyspace = response.Keyspace
	}
	return response, err
}
