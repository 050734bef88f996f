package frontend

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

// another connects to the same server, with options for STARTUP given as names and values in turn.
func (c *client) another(options ...string) *client {
	socket, err := net.Dial("tcp", c.socket.RemoteAddr().String())
	must(c.t, err)
	c.t.Cleanup(func() { _ = socket.Close() })
	must(c.t, socket.SetDeadline(time.Now().Add(30*time.Second)))
	other := &client{t: c.t, server: c.server, socket: socket}
	other.send(message.NewStartup(options...))
	expect[*message.Ready](c.t, socket)
	return other
}

// queryMeanwhile does not wait for the server to read the request.
func (c *client) queryMeanwhile(text string) {
	var encoded bytes.Buffer
	query := &message.Query{Query: text, Options: &message.QueryOptions{Consistency: primitive.ConsistencyLevelOne}}
	must(c.t, frame.NewCodec().EncodeFrame(frame.NewFrame(primitive.ProtocolVersion4, 1, query), &encoded))
	go func() { _, _ = encoded.WriteTo(c.socket) }() // a failure shows as a missing reply
}

func (b *requestBudget) hasWaiters() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.changed != nil
}

func await(t testing.TB, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); runtime.Gosched() {
		if time.Since(began) > 30*time.Second {
			t.Fatal("the server never began to wait")
		}
	}
}

func TestLargeRequestsShareABudget(t *testing.T) {
	patient := newClient(t, Config{}, func(context.Context) error { return nil })
	c, budget := patient.another(throwOnOverloadOption, "1"), &patient.server.largeRequests
	large := scan + strings.Repeat(" ", 1<<20)
	budget.take(nil, maxLargeRequestBytes-3<<19, false)
	for range 3 {
		c.query(large)
		expect[*message.RowsResult](t, c.socket)
	}
	c.query(large + strings.Repeat(" ", 1<<20))
	expect[*message.Overloaded](t, c.socket)
	c.query(large)
	expect[*message.RowsResult](t, c.socket)

	// Each of these needs more than is left, and none may wait for ever on what another has half read.
	others := []*client{patient, c.another(), c.another(throwOnOverloadOption, "0")}
	for _, other := range others {
		other.queryMeanwhile(large + strings.Repeat(" ", 1<<20))
	}
	for _, other := range others {
		expect[*message.RowsResult](t, other.socket)
	}
}

func TestALargeRequestWaitsForMemory(t *testing.T) {
	c := newClient(t, Config{}, func(context.Context) error { return nil })
	budget, hog := &c.server.largeRequests, new(connection)
	budget.take(hog, maxLargeRequestBytes+1, true)
	budget.endRead(hog)
	c.queryMeanwhile(scan + strings.Repeat(" ", 1<<20))
	await(t, budget.hasWaiters)
	small := c.another()
	small.query(scan)
	expect[*message.RowsResult](t, small.socket)
	budget.release(maxLargeRequestBytes + 1)
	expect[*message.RowsResult](t, c.socket)
}

func TestARequestThatWaitsToRunKeepsNoOtherFromOverdrawing(t *testing.T) {
	c := newClient(t, Config{}, func(context.Context) error { return nil })
	budget, backlog := &c.server.largeRequests, c.server.openConnections()[0].backlog
	large := scan + strings.Repeat(" ", 1<<20)
	must(t, backlog.Acquire(t.Context(), maxBacklogBytes)) // as for a client that reads no replies
	budget.take(nil, maxLargeRequestBytes, false)
	c.queryMeanwhile(large)
	await(t, func() bool { return !backlog.TryAcquire(0) })
	budget.release(3 << 19)
	other := c.another()
	other.queryMeanwhile(large)
	expect[*message.RowsResult](t, other.socket)
	backlog.Release(maxBacklogBytes)
	expect[*message.RowsResult](t, c.socket)
}

func TestLargeRepliesShareABudget(t *testing.T) {
	patient := newClient(t, Config{}, nil)
	c, budget := patient.another(throwOnOverloadOption, "1"), patient.server.largeReplies
	for _, change := range []string{
		"CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE ks.t (k int PRIMARY KEY, v text)",
		"INSERT INTO ks.t (k, v) VALUES (1, '" + strings.Repeat("v", maxGatheredBytes) + "')",
	} {
		c.query(change)
		expect[message.Result](t, c.socket)
	}
	const taken = maxLargeReplyBytes - 3*maxGatheredBytes/2
	for _, read := range []string{" FROM ks.t WHERE k = 1", " FROM ks.t WHERE k = 1", " FROM ks.t"} {
		must(t, budget.Acquire(t.Context(), maxLargeReplyBytes)) // all has been given back
		budget.Release(maxLargeReplyBytes - taken)
		c.query("SELECT v, v" + read)
		expect[*message.Overloaded](t, c.socket)
		c.query("SELECT v" + read)
		expect[*message.RowsResult](t, c.socket)

		patient.query("SELECT v, v" + read)
		await(t, func() bool { return !budget.TryAcquire(0) }) // which fails only behind a waiter
		budget.Release(taken)
		if rows := expect[*message.RowsResult](t, patient.socket).Data; len(rows) != 1 || len(rows[0][1]) != maxGatheredBytes {
			t.Errorf("after the wait, got %d rows", len(rows))
		}
	}
}
