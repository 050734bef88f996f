// Package driver does for the shell what Python's driver does for stock cqlsh: it stamps writes, reads the schema and
// words errors. It is a part of the server, not a supported API.
package driver

import (
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

// Config says how to connect, and how long to wait.
type Config struct {
	client.Config
	ConnectTimeout, RequestTimeout time.Duration
}

// Node is what a server says of itself.
type Node struct {
	Cluster, Datacenter, Release, CQLVersion string
}

// Session adds write times to a client's session, and stock cqlsh's words to its errors. It is safe for concurrent use.
type Session struct {
	*client.Session
	Config Config
	Node   Node
	// Clock gives the write times.
	Clock clock.Clock

	lagging map[string]bool // peers that were waited for in vain
}

// Open connects, and enters the keyspace unless it is "".
func Open(ctx context.Context, config Config, keyspace string) (*Session, error) {
	s := &Session{Config: config, Session: client.NewSession(config.Config, config.ConnectTimeout, keyspace), lagging: map[string]bool{}}
	rows, err := s.Rows(ctx, "SELECT cluster_name, data_center, release_version, cql_version FROM system.local")
	if err == nil && len(rows) != 1 {
		err = errors.New("the server has no row in system.local")
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Node = Node{string(rows[0][0]), string(rows[0][1]), string(rows[0][2]), string(rows[0][3])}
	return s, nil
}

// Call runs a statement within the request timeout.
func (s *Session) Call(ctx context.Context, call *wire.Call, traced bool) (*wire.Response, error) {
	return s.CallWithin(ctx, s.Config.RequestTimeout, call, traced)
}

// CallWithin runs a statement that has a timeout of its own.
func (s *Session) CallWithin(ctx context.Context, timeout time.Duration, call *wire.Call, traced bool) (*wire.Response, error) {
	call.Options.Timestamp, call.Options.HasTimestamp = s.Clock.WriteTime(), true
	response, err := s.Session.Call(ctx, timeout, call, traced)
	return response, s.reword(err)
}

// Prepare prepares a statement.
func (s *Session) Prepare(ctx context.Context, text string) (prepared *wire.Prepared, err error) {
	err = s.Try(ctx, s.Config.RequestTimeout, func(ctx context.Context, conn *client.Conn) error {
		prepared, err = conn.Prepare(ctx, text)
		return err
	})
	return prepared, s.reword(err)
}

// Rows runs one of the shell's own queries, whose answer is small. Its arguments are text or bytes.
func (s *Session) Rows(ctx context.Context, query string, arguments ...string) ([][][]byte, error) {
	options := protocol.Options{Consistency: protocol.One}
	for _, argument := range arguments {
		options.Values = append(options.Values, value.FromString(argument))
	}
	response, err := s.Call(ctx, client.Query(query, options), false)
	if err != nil {
		return nil, err
	}
	return response.Rows, nil
}
