package datacopy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

// Endpoint is one side of a copy.
type Endpoint struct {
	client.Config
	// Consistency is for rows. Zero takes it from each keyspace's replication.
	Consistency protocol.Consistency
}

// server is the one node that a side is reached through. It is safe for concurrent use.
type server struct {
	Endpoint
	side    string
	timeout time.Duration
	report  *reporter

	// process tells one running node from another that has a copy of its files, and so its host id.
	process, hostID string
	peerIDs         []string
	alone           bool
	// showsMarkers is true of cassd, which also shows deletions. showsElements is false before Cassandra 5.0, where the
	// elements of a collection or a user type have no WRITETIME or TTL.
	showsMarkers, showsElements bool
	// metAt is the end of the millisecond, by its own clock, in which it was first asked.
	metAt clock.Micros
	// ahead is how far its clock is ahead of ours. Expiry is kept in our time, and each request tells the server what
	// time it is in its own. So a TTL means the same instant however long the request takes, and however often it is sent.
	ahead clock.Seconds

	sessions []*client.Session // taken in turn
	turn     atomic.Uint32
}

func now() clock.Seconds { return clock.Seconds(time.Now().Unix()) }

func (j *job) connect(ctx context.Context, side string, endpoint Endpoint) (*server, error) {
	const maxSessions = 4
	s := &server{Endpoint: endpoint, side: side, timeout: j.Timeout, report: j.report}
	s.DriverName = "cassd copy"
	for range min(j.Parallel, maxSessions) {
		s.sessions = append(s.sessions, client.NewSession(s.Config, s.timeout, ""))
	}
	conn, err := s.nextSession().Connect(ctx)
	switch {
	case err != nil:
		return nil, s.blame(err)
	case conn.Version() < wire.V5:
		err = s.blame(errors.New("it lacks version 5 of the protocol, which a copy needs"))
	default:
		err = s.introduce(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *server) introduce(ctx context.Context) error {
	before := time.Now()
	local, err := s.rows(ctx,
		"SELECT host_id, partitioner, toUnixTimestamp(now()), gossip_generation, release_version FROM system.local"+proxy.PassOn)
	if err != nil {
		return err
	}
	if len(local) != 1 || !strings.HasSuffix(string(local[0][1]), "Murmur3Partitioner") {
		return s.blame(errors.New("its partitioner is not Murmur3Partitioner, and no other is supported"))
	}
	// It read its clock at some moment during the request. Only what that cannot explain is a difference.
	theirs := time.UnixMilli(value.ToInt64(local[0][2]))
	difference := max(time.Until(theirs), 0) + min(theirs.Sub(before), 0)
	s.hostID, s.ahead = string(local[0][0]), clock.Seconds(difference.Round(time.Second)/time.Second)
	s.process = s.hostID + string(local[0][3])
	s.metAt = clock.Micros(theirs.Add(time.Millisecond).UnixMicro() - 1)
	s.showsElements = !strings.HasPrefix(string(local[0][4]), "4.")
	peers, err := s.rows(ctx, "SELECT host_id FROM system.peers_v2"+proxy.PassOn)
	if err != nil {
		return err
	}
	for _, peer := range peers {
		s.peerIDs = append(s.peerIDs, string(peer[0]))
	}
	s.alone = len(peers) == 0
	markers, err := s.rows(ctx, "SELECT "+markerSelector+" FROM system_schema.keyspaces LIMIT 1")
	s.showsMarkers = len(markers) == 1 && markers[0][0] != nil
	return err
}

func (s *server) close() {
	for _, session := range s.sessions {
		session.Close()
	}
}

func (s *server) blame(err error) error { return fmt.Errorf("the %s %s: %w", s.side, s.Address, err) }

func (s *server) nextSession() *client.Session {
	return s.sessions[s.turn.Add(1)%uint32(len(s.sessions))]
}

// try gives one connection and the timeout to one attempt at a request.
func (s *server) try(ctx context.Context, attempt func(context.Context, *client.Conn) error) error {
	return s.nextSession().Try(ctx, s.timeout, func(ctx context.Context, conn *client.Conn) error {
		err := attempt(ctx, conn)
		if errors.Is(err, client.ErrTimeout) {
			conn.Close() // A tunnel can die without a word.
		}
		return err
	})
}

// rows runs a statement whose answer is small, and which may run twice. Its arguments are text.
func (s *server) rows(ctx context.Context, text string, arguments ...string) ([][][]byte, error) {
	options := protocol.Options{Consistency: protocol.One}
	for _, argument := range arguments {
		options.Values = append(options.Values, value.FromString(argument))
	}
	return s.ask(ctx, func(ctx context.Context, conn *client.Conn) (*wire.Response, error) {
		return conn.Call(ctx, client.Query(text, options), false)
	})
}

// ask retries a request whose answer needs no pages.
func (s *server) ask(ctx context.Context, send func(context.Context, *client.Conn) (*wire.Response, error)) (rows [][][]byte, err error) {
	err = s.retry(ctx, func(ctx context.Context, conn *client.Conn) error {
		response, err := send(ctx, conn)
		if err == nil {
			rows = response.Rows
		}
		return err
	})
	return rows, err
}

// statement is prepared on one server when it is first used.
type statement struct {
	text     string
	prepared atomic.Pointer[wire.Prepared]
}

func statementf(format string, args ...any) *statement {
	return &statement{text: fmt.Sprintf(format, args...)}
}

func (s *statement) prepare(ctx context.Context, conn *client.Conn) (*wire.Prepared, error) {
	if prepared := s.prepared.Load(); prepared != nil {
		return prepared, nil
	}
	prepared, err := conn.Prepare(ctx, s.text)
	if err == nil {
		s.prepared.Store(prepared)
	}
	return prepared, err
}

func (s *statement) execute(ctx context.Context, conn *client.Conn, options protocol.Options) (*wire.Response, error) {
	prepared, err := s.prepare(ctx, conn)
	if err != nil {
		return nil, err
	}
	call := &wire.Call{
		Statements: []wire.Statement{{IsPrepared: true, TextOrID: prepared.ID}}, ResultID: prepared.ResultID, Options: options,
	}
	response, err := conn.Call(ctx, call, false)
	if isUnprepared(err) {
		s.prepared.Store(nil)
	}
	return response, err
}

// awaitSchema waits until the node's peers have its schema. One that stays behind is probably down, and the consistency
// level decides whether the copy can do without it.
func (s *server) awaitSchema(ctx context.Context) error {
	if s.alone {
		return nil
	}
	ask := func(query string) ([][][]byte, error) { return s.rows(ctx, query+proxy.PassOn) }
	_, err := client.AwaitAgreement(ctx, 100*time.Millisecond, func() (bool, error) {
		behind, err := client.PeersBehind("system.peers_v2", ask)
		return len(behind) == 0, err
	})
	return err
}
