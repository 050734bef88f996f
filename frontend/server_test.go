package frontend

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring"
)

const (
	pointRead = "SELECT key FROM system.local WHERE key = 'local'"
	scan      = "SELECT key FROM system.local"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scriptedTables lets a test decide what a read of any system table does.
type scriptedTables func(context.Context) error

func (s scriptedTables) Rows(r *request.Request, _ *schema.Table, _ []mutation.PartitionKey, _ func(...[]byte)) error {
	return s(r.Context)
}

// client is a started connection to a server of its own.
type client struct {
	t      testing.TB
	server *Server
	socket net.Conn
}

func newClient(t testing.TB, config Config, tables scriptedTables) *client {
	return newClientOf(t, openNode(t, ring.Config{}), config, tables)
}

var quiet = slog.New(slog.DiscardHandler)

func openNode(t testing.TB, config ring.Config) *ring.Ring {
	config.Store = engine.Config{Memory: true, CacheBytes: 8 << 20, Clock: new(clock.Clock), Logger: quiet}
	config.Datacenter, config.Rack, config.SystemKeyspaces = "dc", "rack", system.Keyspaces()
	node, err := ring.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	return node
}

func newClientOf(t testing.TB, node *ring.Ring, config Config, tables scriptedTables) *client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	config.Executor = cql.New(cql.Config{
		Backend: backend.Ring(node), Clock: new(clock.Clock), System: tables, Advisor: advisor.New(advisor.Config{}),
	})
	if config.Logger == nil {
		config.Logger = quiet
	}
	c := &client{t: t, server: New(listener, config)}
	c.server.Start()
	c.socket, err = net.Dial("tcp", listener.Addr().String())
	must(t, err)
	t.Cleanup(func() { _, _ = c.socket.Close(), c.server.Close() })
	must(t, c.socket.SetDeadline(time.Now().Add(30*time.Second)))
	c.send(message.NewStartup())
	expect[*message.Ready](t, c.socket)
	return c
}

func (c *client) send(m message.Message) {
	must(c.t, frame.NewCodec().EncodeFrame(frame.NewFrame(primitive.ProtocolVersion4, 1, m), c.socket))
}

func (c *client) query(text string) {
	c.send(&message.Query{Query: text, Options: &message.QueryOptions{Consistency: primitive.ConsistencyLevelOne}})
}

func expect[M message.Message](t testing.TB, source io.Reader) M {
	t.Helper()
	f, err := frame.NewCodec().DecodeFrame(source)
	must(t, err)
	m, ok := f.Body.Message.(M)
	if !ok {
		t.Fatalf("got %v, want a %T", f.Body.Message, m)
	}
	return m
}

func TestAPanicCostsOneRequest(t *testing.T) {
	var log bytes.Buffer
	c := newClient(t, Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(context.Context) error { panic("a bug") })
	for _, text := range []string{pointRead, scan, pointRead} {
		c.query(text)
		expect[*message.ServerError](t, c.socket)
	}
	must(t, errors.Join(c.socket.Close(), c.server.Close()))
	if got := strings.Count(log.String(), `panic="a bug"`); got != 3 {
		t.Errorf("logged %d panics:\n%s", got, &log)
	}
}

func TestRequestsTimeOut(t *testing.T) {
	c := newClient(t, Config{RequestTimeout: 10 * time.Millisecond}, func(ctx context.Context) error {
		if ctx.Err() != nil {
			return errors.New("the request was given a spent context")
		}
		<-ctx.Done()
		return ctx.Err()
	})
	for _, text := range []string{pointRead, pointRead, scan} {
		c.query(text)
		expect[*message.ReadTimeout](t, c.socket)
	}
}

func TestASlowRequestBlocksNothingAndOutlivesTheDrain(t *testing.T) {
	finish := make(chan struct{})
	c := newClient(t, Config{}, func(ctx context.Context) error {
		<-finish
		return ctx.Err()
	})
	c.query(scan)
	c.send(&message.Options{})
	expect[*message.Supported](t, c.socket)

	closed := make(chan error)
	go func() { closed <- c.server.Close() }()
	for !c.server.draining.Load() {
		time.Sleep(time.Millisecond)
	}
	close(finish)
	expect[*message.RowsResult](t, c.socket)
	if _, err := c.socket.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after the drain: %v", err)
	}
	must(t, errors.Join(c.socket.Close(), <-closed))
}

func TestAReadStopsWhenItsClientGoes(t *testing.T) {
	running, stopped := make(chan struct{}), make(chan error)
	c := newClient(t, Config{}, func(ctx context.Context) error {
		close(running)
		<-ctx.Done()
		stopped <- ctx.Err()
		return ctx.Err()
	})
	c.query(scan)
	<-running
	must(t, c.socket.Close())
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	c := newClient(t, Config{maxConnections: 1}, func(context.Context) error { return nil })
	extra, err := net.Dial("tcp", c.socket.RemoteAddr().String())
	must(t, err)
	must(t, extra.SetDeadline(time.Now().Add(30*time.Second)))
	if _, err := extra.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a connection past the limit: %v", err)
	}
	must(t, extra.Close())
	c.query(scan)
	expect[*message.RowsResult](t, c.socket)
}

func TestTheWaitForATurnTimesOut(t *testing.T) {
	c := newClient(t, Config{RequestTimeout: 10 * time.Millisecond}, nil)
	must(t, c.server.openConnections()[0].turns.Acquire(t.Context(), maxTurns))
	c.query(scan)
	expect[*message.Overloaded](t, c.socket)
}

func TestAFailedSyncAcknowledgesNoWrite(t *testing.T) {
	var r replies
	for stream, result := range []*resultset.Result{{Wrote: true}, {}, {ReadSerially: true}, {}} {
		r.addResult(wire.Reply{Version: wire.V4, Stream: int16(stream)}, result, wire.Metadata{})
	}
	r.retractWrites(errors.New("disk full"))
	source := bytes.NewReader(r.frames)
	for stream := range int16(4) {
		f, err := frame.NewCodec().DecodeFrame(source)
		must(t, err)
		if _, failed := f.Body.Message.(*message.ServerError); f.Header.StreamId != stream || failed != (stream%2 == 0) {
			t.Errorf("reply %d is %v", stream, f)
		}
	}
}
