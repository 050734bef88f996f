package frontend

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/rpc"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

const largeRead = "SELECT v FROM ks.t WHERE k = 1"

// newRingClient is a client of the first of two nodes. Its largeRead gives a value of that size.
func newRingClient(t testing.TB, size int) *client {
	world, addresses := simulated.NewWorld(1), []string{"127.0.0.1:7000", "127.0.0.2:7000"}
	var nodes []*ring.Ring
	for _, address := range addresses {
		own := netip.MustParseAddrPort(address)
		listen := func(func() bool) (rpc.Network, netip.AddrPort, error) { return world.Host(address), own, nil }
		node := openNode(t, ring.Config{TokenCount: 1, Discovery: membership.Discovery{Seeds: addresses[:1], Listen: listen}})
		node.Cluster().Serve(t.Context(), netip.AddrPortFrom(own.Addr(), 9042))
		nodes = append(nodes, node)
	}
	c := newClientOf(t, nodes[0], Config{}, nil)
	await(t, c.server.config.Executor.HasPeers)
	c.fill(size, 2)
	return c
}

// fill makes the table of largeRead.
func (c *client) fill(size, replicas int) {
	for _, change := range []string{
		"CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': " + strconv.Itoa(replicas) + "}",
		"CREATE TABLE ks.t (k int PRIMARY KEY, v text)",
		"INSERT INTO ks.t (k, v) VALUES (1, '" + strings.Repeat("v", size) + "')",
	} {
		c.query(change)
		expect[message.Result](c.t, c.socket)
	}
}

func TestInARingLargeRepliesWaitForMemory(t *testing.T) {
	c := newRingClient(t, maxGatheredBytes)
	budget := c.server.largeReplies
	must(t, budget.Acquire(t.Context(), maxLargeReplyBytes))
	const reads = 20
	for range reads {
		c.query(largeRead)
	}
	await(t, func() bool { return !budget.TryAcquire(0) })
	c.query("SELECT k FROM ks.t WHERE k = 1")
	expect[*message.RowsResult](t, c.socket)

	budget.Release(3 * maxGatheredBytes / 2) // room for one at a time
	for range reads {
		if rows := expect[*message.RowsResult](t, c.socket).Data; len(rows) != 1 || len(rows[0][0]) != maxGatheredBytes {
			t.Fatalf("after the wait, got %d rows", len(rows))
		}
	}

	// A client that goes ends its wait, so that the server can close at once.
	must(t, budget.Acquire(t.Context(), 3*maxGatheredBytes/2))
	c.query(largeRead)
	await(t, func() bool { return !budget.TryAcquire(0) })
	must(t, c.socket.Close())
	await(t, func() bool { return len(c.server.openConnections()) == 0 })
}

func TestInARingAClientThatDoesNotReadStallsOnlyItself(t *testing.T) {
	const size = 4 << 20
	stalled := newRingClient(t, size)
	must(t, stalled.socket.(*net.TCPConn).SetReadBuffer(4<<10))
	// What is left is more than one client may take, and less than this one asks for.
	server := stalled.server
	must(t, server.largeReplies.Acquire(t.Context(), maxLargeReplyBytes-maxWaitingBytes-2*size))
	share := server.openConnections()[0].replyShare
	for range maxWaitingBytes/size + 6 {
		stalled.query(largeRead)
	}
	await(t, func() bool { return !share.TryAcquire(0) || !server.largeReplies.TryAcquire(0) })
	other := stalled.another(throwOnOverloadOption, "1")
	other.query(largeRead)
	expect[*message.RowsResult](t, other.socket)
}
