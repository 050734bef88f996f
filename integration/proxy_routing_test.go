package integration

import (
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/server/node"
)

// member names others as its peers but shares no data with them, so a row shows which one a write was sent to.
type member struct {
	request.System
	ring    *ring.Ring
	clock   clock.Clock
	address string
	server  *frontend.Server
	peers   []*member
}

func newMember(t *testing.T, datacenter string, token mutation.Token) *member {
	m := &member{address: "127.0.0.1:0"}
	var err error
	m.ring, err = ring.Open(t.Context(), ring.Config{
		Store:      engine.Config{Memory: true, CacheBytes: 8 << 20, Clock: &m.clock, Logger: slog.New(slog.DiscardHandler)},
		Datacenter: datacenter, Rack: "rack1", Tokens: []mutation.Token{token}, SystemKeyspaces: system.Keyspaces(),
	})
	must(t, err)
	m.System = system.New(system.Config{Ring: m.ring})
	m.start(t)
	t.Cleanup(func() { must(t, m.server.Close()); must(t, m.ring.Close()) })
	startRaw(t, m.address, v4).run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)")
	return m
}

func (m *member) start(t *testing.T) {
	listener, err := net.Listen("tcp", m.address)
	must(t, err)
	if strings.HasSuffix(m.address, ":0") {
		m.address = listener.Addr().String()
	}
	m.server = frontend.New(listener, frontend.Config{
		Executor: cql.New(cql.Config{Backend: backend.Ring(m.ring), Clock: &m.clock, System: m}), Logger: slog.New(slog.DiscardHandler),
	})
	m.server.Start()
}

func (m *member) Rows(r *request.Request, table *schema.Table, keys []mutation.PartitionKey, emit func(...[]byte)) error {
	if table.Name != "peers_v2" {
		return m.System.Rows(r, table, keys, emit)
	}
	for _, peer := range m.peers {
		_, port, _ := net.SplitHostPort(peer.address)
		number, _ := strconv.Atoi(port)
		local := peer.ring.Local()
		row := map[string][]byte{
			"peer": {127, 0, 0, 1}, "peer_port": intBytes(number), "native_port": intBytes(number), "host_id": local.ID[:],
			"data_center": []byte(local.Datacenter), "rack": []byte(local.Rack),
			"tokens": value.SetOf(value.Text).Join([][]byte{fmt.Append(nil, int64(local.Tokens[0]))}),
		}
		values := make([][]byte, len(table.Columns))
		for i, column := range table.Columns {
			values[i] = row[column.Name]
		}
		emit(values...)
	}
	return nil
}

// collect returns the tokens of the member's rows, and empties it.
func (m *member) collect(t *testing.T) (tokens []int64) {
	c := startRaw(t, m.address, v4)
	for _, row := range ask[*message.RowsResult](c, rawQuery("SELECT token(k) FROM ks.t")).Data {
		tokens = append(tokens, value.ToInt64(row[0]))
	}
	c.run("TRUNCATE ks.t")
	return tokens
}

func awaitNodesUp(t *testing.T, front managed, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " nodes to be up"), func() bool {
		_, metrics := front.get("/metrics")
		return strings.Contains(metrics, fmt.Sprintf("cassd_proxy_nodes_up %d\n", count))
	})
}

const routedRows = 40

func insertRouted(c *rawClient, insert *message.PreparedResult) {
	for k := range routedRows / 2 {
		ask[*message.VoidResult](c, rawExecute(insert, intBytes(k)))
		c.run(fmt.Sprintf("INSERT INTO ks.t (k) VALUES (%d)", -1-k))
	}
}

func TestProxyRoutesByTokenAndDatacenterAndMovesOn(t *testing.T) {
	t.Parallel()
	low, high, far := newMember(t, "near", 0), newMember(t, "near", math.MaxInt64-1), newMember(t, "far", math.MaxInt64)
	low.peers, high.peers, far.peers = []*member{high, far}, []*member{low, far}, []*member{low, high}
	front := startProxy(t, node.Config{Proxy: &proxy.Config{Datacenter: "near"}}, far.address)
	awaitNodesUp(t, front, 3)
	c := startRaw(t, front.Addr(), v4)
	same(t, len(ask[*message.RowsResult](c, rawQuery("SELECT * FROM system.peers_v2")).Data), 0)
	insert := ask[*message.PreparedResult](c, &message.Prepare{Query: "INSERT INTO ks.t (k) VALUES (?)"})
	expectRouted := func() {
		insertRouted(c, insert)
		below, above := low.collect(t), high.collect(t)
		same(t, []any{len(below) + len(above), below[len(below)-1] <= 0, above[0] > 0}, []any{routedRows, true, true})
	}
	expectRouted()

	// A write that is sent as its connection breaks would time out, so a read finds the break first.
	stop := func(m *member, left int) {
		must(t, m.server.Close())
		eventually(t, "the node to be missed", func() bool {
			c.run("SELECT * FROM ks.t WHERE k = 1", "SELECT * FROM ks.t WHERE k = 3")
			_, metrics := front.get("/metrics")
			return strings.Contains(metrics, fmt.Sprintf("cassd_proxy_nodes_up %d\n", left))
		})
	}
	stop(low, 2)
	insertRouted(c, insert)
	same(t, len(high.collect(t)), routedRows)
	stop(high, 1)
	insertRouted(c, insert)
	same(t, len(far.collect(t)), routedRows)
	local := rawExecute(insert, intBytes(1))
	local.Options.Consistency = primitive.ConsistencyLevelLocalQuorum
	ask[*message.Unavailable](c, local)
	serial := primitive.ConsistencyLevelLocalSerial
	local.Options.Consistency, local.Options.SerialConsistency = primitive.ConsistencyLevelQuorum, &serial
	ask[*message.Unavailable](c, local)

	low.start(t)
	high.start(t)
	awaitNodesUp(t, front, 3)
	stop(far, 2) // the only one that the proxy was told of
	expectRouted()
}

func TestProxySendsNothingToAStrangerAtAPeersAddress(t *testing.T) {
	t.Parallel()
	seed, named, stranger := newMember(t, "dc", 0), newMember(t, "dc", math.MaxInt64), newMember(t, "dc", 1)
	named.address, seed.peers = stranger.address, []*member{named}
	front := startProxy(t, node.Config{}, seed.address)
	awaitNodesUp(t, front, 2)
	c := startRaw(t, front.Addr(), v4)
	insertRouted(c, ask[*message.PreparedResult](c, &message.Prepare{Query: "INSERT INTO ks.t (k) VALUES (?)"}))
	same(t, len(seed.collect(t)), routedRows)
}

func TestProxyNamesADatacenterThatIsNotThere(t *testing.T) {
	t.Parallel()
	front := startProxy(t, node.Config{Proxy: &proxy.Config{Datacenter: "typo"}}, newMember(t, "dc", 0).address)
	dialRaw(t, front.Addr(), v4).refused(message.NewStartup(), primitive.ErrorCodeUnavailable, `"typo", only in ["dc"]`)
}
