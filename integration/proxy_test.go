package integration

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/pemfile"
	"github.com/cassd/cassd/server/node"
)

func startProxy(t *testing.T, config node.Config, seeds ...string) managed {
	t.Helper()
	if config.Proxy == nil {
		config.Proxy = new(proxy.Config)
	}
	config.Proxy.ContactPoints = seeds
	return startManaged(t, config)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func (c *rawClient) firstValue(statement string) []byte {
	c.t.Helper()
	return ask[*message.RowsResult](c, rawQuery(statement)).Data[0][0]
}

func (c *rawClient) refused(m message.Message, code primitive.ErrorCode, phrase string) {
	c.t.Helper()
	c.write(c.wrap(c.encode(1, m)))
	c.expectError(code, phrase)
}

func TestProxyShowsOneNodeAtItsOwnAddress(t *testing.T) {
	t.Parallel()
	server := startNode(t, node.Config{Datacenter: "east", ClusterName: "Real"})
	front := startProxy(t, node.Config{}, server.Addr())
	session := connect(t, front.Addr())
	var cluster, datacenter, address, port string
	must(t, session.Query("SELECT cluster_name, data_center, rpc_address, rpc_port FROM system.local").
		Scan(&cluster, &datacenter, &address, &port))
	same(t, []string{cluster, datacenter, net.JoinHostPort(address, port)}, []string{"Real", "east", front.Addr()})
	expectFailure(t, session, "SELECT nope FROM system.peers", "Undefined column name nope")
	expectFailure(t, session, "INSERT INTO system.local (key) VALUES ('x')", "This change to system.local is not supported")
}

func TestProxyCarriesEveryVersionAndCompression(t *testing.T) {
	t.Parallel()
	files := selfSigned(t)
	authorities, err := pemfile.Authorities(files.Certificate)
	must(t, err)
	server := startNode(t, node.Config{TLS: files, RequestCharge: true})
	behind := &proxy.Config{TLS: &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}, Compression: wire.LZ4}
	plain := startProxy(t, node.Config{Proxy: behind}, server.Addr())
	secure := startProxy(t, node.Config{Proxy: behind, TLS: files}, server.Addr())
	session := openKeyspace(t, secure.Addr(), withTLS(files, node.TLSFiles{}), func(c *gocql.ClusterConfig) {
		c.Compressor, c.PageSize = gocql.SnappyCompressor{}, 2
	})
	execute(t, session, "CREATE TABLE t (k int, c int, v blob, PRIMARY KEY (k, c))")
	large := bytes.Repeat([]byte("0123456789"), 30_000)
	for i, version := range []primitive.ProtocolVersion{v3, v4, v5} {
		c := startRaw(t, plain.Addr(), version)
		c.run("USE ks")
		ask[*message.VoidResult](c, rawExecute(ask[*message.PreparedResult](c, &message.Prepare{
			Query: "INSERT INTO t (k, c, v) VALUES (1, ?, ?)",
		}), intBytes(i), large))
		same(t, c.firstValue(fmt.Sprintf("SELECT v FROM t WHERE k = 1 AND c = %d", i)), large)
		reply := c.traced(rawQuery("SELECT k FROM t"))
		same(t, string(c.firstValue(fmt.Sprintf(
			"SELECT parameters['query'] FROM system_traces.sessions WHERE session_id = %s", reply.Body.TracingId))), "SELECT k FROM t")
		same(t, reply.Body.CustomPayload["RequestCharge"] != nil, version > v3)
		c.refused(rawQuery("SELECT what cassd cannot parse"), primitive.ErrorCodeSyntaxError, "cassd")
	}
	same(t, firstColumn(t, session, "SELECT c FROM t WHERE k = 1"), "0 1 2")
	same(t, session.Query("SELECT count(*) FROM t").Iter().Warnings(), []string{"Aggregation query used without partition key"})

	c, withPayload := startRaw(t, plain.Addr(), v4), frame.NewFrame(v4, 1, rawQuery("SELECT c FROM ks.t LIMIT 1"))
	withPayload.SetCustomPayload(map[string][]byte{"for": []byte("the cluster")})
	must(t, frame.NewCodec().EncodeFrame(withPayload, c.socket))
	same(t, len(expect[*message.RowsResult](c).Data), 1)
}

// With -reference, it runs on a Cassandra that has logins.
func TestProxyClientsKeepTheirOwnRightsAndKeyspace(t *testing.T) {
	t.Parallel()
	front := startProxy(t, node.Config{}, cmp.Or(*reference, startNode(t, node.Config{Auth: true}).Addr()))
	challenged(t, front.Addr()).refused(rawQuery("SELECT * FROM system.local"), primitive.ErrorCodeProtocolError, "expecting SASL_RESPONSE")
	root, names := logIn(t, front.Addr(), "cassandra", "cassandra"), []string{"ann", "bob"}
	for _, name := range names {
		root.run("DROP ROLE IF EXISTS "+name, "DROP KEYSPACE IF EXISTS "+name)
		root.run("CREATE KEYSPACE "+name+oneReplica, "CREATE TABLE "+name+".t (owner text PRIMARY KEY)",
			fmt.Sprintf("INSERT INTO %s.t (owner) VALUES ('%[1]s')", name),
			fmt.Sprintf("CREATE ROLE %s WITH PASSWORD = '%[1]s' AND LOGIN = true", name),
			fmt.Sprintf("GRANT SELECT ON KEYSPACE %s TO %[1]s", name))
	}
	var clients sync.WaitGroup
	for i := range 4 {
		own, other := names[i%2], names[1-i%2]
		c := logIn(t, front.Addr(), own, own)
		theirs := rawExecute(ask[*message.PreparedResult](root, &message.Prepare{Query: "SELECT * FROM " + other + ".t"}))
		clients.Go(func() {
			for range 20 {
				c.run("USE " + own)
				c.refused(rawQuery("USE missing"), primitive.ErrorCodeInvalid, "does not exist")
				same(t, string(c.firstValue("SELECT owner FROM t")), own)
				c.expectUnauthorized(theirs)
				c.run("USE " + other)
				c.expectUnauthorized(rawQuery("SELECT owner FROM t"))
			}
		})
	}
	clients.Wait()
	root.refused(rawQuery("SELECT owner FROM t"), primitive.ErrorCodeInvalid, "No keyspace")

	// A connection that is open under the old password lets nobody in.
	root.run("SELECT * FROM system_cassd.findings")
	eventually(t, "Cassandra to take a new password, and its cache to expire", func() bool {
		ask[message.Message](root, rawQuery("ALTER ROLE ann WITH PASSWORD = 'new'"))
		c := challenged(t, front.Addr())
		_, refused := ask[message.Message](c, credentials("ann", "ann")).(*message.AuthenticationError)
		return refused
	})
	logIn(t, front.Addr(), "bob", "bob").
		refused(rawQuery("SELECT * FROM system_cassd.findings"), primitive.ErrorCodeUnauthorized, "superusers")

	console := func(route, body, token string) (int, string) {
		request, err := http.NewRequest(http.MethodPost, "http://"+front.AdminAddr()+"/console/api/"+route, strings.NewReader(body))
		must(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		must(t, err)
		return response.StatusCode, string(text)
	}
	anonymous, _ := console("statements", "null", "")
	ordinary, _ := console("login", `{"role": "bob", "password": "bob"}`, "")
	_, token := console("login", `{"role": "cassandra", "password": "cassandra"}`, "")
	token = strings.Trim(token, "\"\n")
	_, statements := console("statements", "null", token)
	query, _ := console("query", `{"text": "CREATE KEYSPACE x"}`, token)
	same(t, []int{anonymous, ordinary, query}, []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusBadRequest})
	if !strings.Contains(statements, `"role":"bob"`) || strings.Contains(statements, "PASSWORD") {
		t.Errorf("the statements lack a role, or show a password: %s", statements)
	}
}

func TestProxyClientsShareConnections(t *testing.T) {
	t.Parallel()
	server := startNode(t, node.Config{})
	front, direct := startProxy(t, node.Config{}, server.Addr()), connect(t, server.Addr())
	execute(t, direct, createKeyspace)
	connections := func() int {
		return strings.Count(firstColumn(t, direct, "SELECT driver_name FROM system_views.clients"), "cassd proxy")
	}
	var clients []*rawClient
	for i := range 40 {
		clients = append(clients, startRaw(t, front.Addr(), v4))
		clients[i].run("DESCRIBE KEYSPACES", "USE ks")
	}
	same(t, connections(), 3) // the control, and one for each keyspace
	for _, c := range clients {
		must(t, c.socket.Close())
	}
	eventually(t, "unused connections to close", func() bool { return connections() == 1 })
}

func TestProxyPassesSchemaEventsAndFollowsAKeyspaceThatIsMadeAgain(t *testing.T) {
	t.Parallel()
	server := startNode(t, node.Config{})
	front, direct := startProxy(t, node.Config{}, server.Addr()), startRaw(t, server.Addr(), v4)
	listener, c := startRaw(t, front.Addr(), v3), startRaw(t, front.Addr(), v5)
	ask[*message.Ready](listener, &message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}})
	c.refused(rawQuery("USE ks"), primitive.ErrorCodeInvalid, "does not exist")
	direct.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)")
	same(t, expect[*message.SchemaChangeEvent](listener).Keyspace, "ks")
	same(t, expect[*message.SchemaChangeEvent](listener).Object, "t")
	c.run("USE ks", "SELECT * FROM t")
}

func TestProxyAdvisesAndInjectsFaults(t *testing.T) {
	t.Parallel()
	server, direct := startControlled(t, usersTable)
	front := startProxy(t, node.Config{Advise: advisor.Warn, TestControls: true}, server.Addr())
	session := openKeyspace(t, front.Addr())
	rows := session.Query(scanUsers).Iter()
	same(t, len(rows.Warnings()), 1)
	must(t, rows.Close())
	execute(t, session, "CREATE TABLE log (id int, at timeuuid, PRIMARY KEY (id, at))")
	execute(t, session, "INSERT INTO users (id, name) VALUES (?, ?)", 1, nil)
	same(t, firstColumn(t, session,
		"SELECT rule FROM system_cassd.findings WHERE rule IN ('full-scan', 'null-insert', 'unbounded-partition')"),
		"full-scan null-insert unbounded-partition")

	for id, applied := range map[int]bool{2: false, 3: true} {
		execute(t, session, injectFault, "INSERT INTO users", "write_timeout", nil, 1, applied)
		expectFailure(t, session, "INSERT INTO users (id) VALUES (?)", "timed out", id)
	}
	same(t, firstColumn(t, direct, "SELECT id FROM users WHERE id IN (1, 2, 3)"), "1 3")
	same(t, firstColumn(t, direct, "SELECT name FROM system_cassd.faults"), "")
	expectFailure(t, session, "INSERT INTO system_cassd.checkpoints (name) VALUES ('a')", "not supported by cassd proxy")
	expectFailure(t, session, "BEGIN UNLOGGED BATCH DELETE FROM system_cassd.faults WHERE name = 'f'; "+
		"INSERT INTO ks.users (id) VALUES (4); APPLY BATCH", "Cannot include")
	expectFailure(t, session, "SELECT * FROM missing", "does not exist")
	_, metrics := front.get("/metrics")
	for _, line := range []string{`errors_total{kind="write_timeout"} 2`, `errors_total{kind="invalid"} 3`, "cassd_proxy_nodes_up 1"} {
		if !strings.Contains(metrics, line) {
			t.Errorf("the metrics lack %s:\n%s", line, metrics)
		}
	}
	same(t, strings.Contains(front.try("flush").Stderr, "holds no data"), true)

	strict := startRaw(t, startProxy(t, node.Config{Advise: advisor.Strict}, server.Addr()).Addr(), v4)
	strict.refused(rawQuery("INSERT INTO ks.users (id, name) VALUES (5, null)"), primitive.ErrorCodeInvalid, "null-insert")
	same(t, firstColumn(t, direct, "SELECT id FROM users WHERE id = 5"), "")
}

func TestProxyRepeatsAReadButNeverAWriteThatMayHaveBeenApplied(t *testing.T) {
	t.Parallel()
	server, direct := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY, n counter)")
	c := startRaw(t, startProxy(t, node.Config{}, server.Addr()).Addr(), v4)
	execute(t, direct, injectFault, "ks.t", "disconnect", nil, 1, true)
	same(t, ask[*message.WriteTimeout](c, rawQuery("UPDATE ks.t SET n = n + 1 WHERE k = 1")).WriteType, primitive.WriteTypeCounter)
	execute(t, direct, injectFault, "ks.t", "disconnect", nil, 1, false)
	same(t, c.firstValue("SELECT n FROM ks.t WHERE k = 1")[7], byte(1))
	execute(t, direct, injectFault, "ks.t", "disconnect", nil, nil, false)
	ask[*message.ReadTimeout](c, rawQuery("SELECT n FROM ks.t WHERE k = 1"))
}

func TestProxyOutlastsARestartOfItsCluster(t *testing.T) {
	t.Parallel()
	config, log := node.Config{Dir: t.TempDir()}, new(logBuffer)
	server := startNode(t, config)
	config.Listen = server.Addr()
	front := startProxy(t, node.Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, server.Addr())
	c := startRaw(t, front.Addr(), v4)
	c.run(createKeyspace, "USE ks", "CREATE TABLE t (k int PRIMARY KEY, n counter)")
	add := rawExecute(ask[*message.PreparedResult](c, &message.Prepare{Query: "UPDATE t SET n = n + 1 WHERE k = 1"}))
	all := rawExecute(ask[*message.PreparedResult](c, &message.Prepare{Query: "SELECT * FROM t"}))
	c.run("USE system")
	health := func() int { status, _ := front.get("/healthz"); return status }
	same(t, health(), http.StatusOK)

	must(t, server.Close())
	eventually(t, "the health to fail", func() bool { return health() == http.StatusServiceUnavailable })
	log.await(t, "connection refused")
	c.refused(add, primitive.ErrorCodeUnavailable, "cannot reach the cluster at "+config.Listen)
	dialRaw(t, front.Addr(), v4).refused(message.NewStartup(), primitive.ErrorCodeUnavailable, "connection refused")

	startRaw(t, startNode(t, config).Addr(), v4).run("ALTER TABLE ks.t ADD m counter")
	eventually(t, "the health to return", func() bool { return health() == http.StatusOK })
	ask[*message.VoidResult](c, add) // prepared again, in the keyspace that it had
	same(t, c.firstValue("SELECT n FROM ks.t")[7], byte(1))
	ask[*message.Unprepared](c, all) // its client must learn of the new column
}

// startProxyForBlob returns a proxy whose cluster has a value of that size in row 1 of ks.t.
func startProxyForBlob(t *testing.T, size int) managed {
	server, direct := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY, v blob)")
	execute(t, direct, "INSERT INTO t (k, v) VALUES (1, ?)", make([]byte, size))
	return startProxy(t, node.Config{}, server.Addr())
}

func TestAProxyClientThatDoesNotReadHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	front := startProxyForBlob(t, 256<<10)
	stalled, other := startRaw(t, front.Addr(), v4), startRaw(t, front.Addr(), v4)
	const asked = 100
	for i := range asked {
		stalled.write(stalled.encode(i, rawQuery("SELECT v FROM ks.t WHERE k = 1")))
	}
	for range asked {
		same(t, other.firstValue("SELECT k FROM ks.t WHERE k = 1"), intBytes(1))
	}
	for range asked {
		same(t, len(expect[*message.RowsResult](stalled).Data[0][0]), 256<<10)
	}
}

func TestProxyBoundsWhatOneClientLeavesUnread(t *testing.T) {
	t.Parallel()
	front := startProxyForBlob(t, 1<<20)
	stalled, other := startRaw(t, front.Addr(), v4), startRaw(t, front.Addr(), v4)
	const asked = 200
	for i := range asked { // each loser is told the row
		stalled.write(stalled.encode(i, rawQuery("INSERT INTO ks.t (k) VALUES (1) IF NOT EXISTS")))
	}
	eventually(t, "replies to be dropped", func() bool {
		_, metrics := front.get("/metrics")
		return !strings.Contains(metrics, `errors_total{kind="write_timeout"} 0`) && strings.Contains(metrics, `kind="write_timeout"`)
	})
	same(t, len(other.firstValue("SELECT v FROM ks.t WHERE k = 1")), 1<<20)
	dropped := 0
	for range asked {
		if timeout, ok := expect[message.Message](stalled).(*message.WriteTimeout); ok {
			same(t, timeout.WriteType, primitive.WriteTypeCas)
			dropped++
		}
	}
	same(t, dropped > 0 && dropped < asked, true)
}

func TestProxyRefusesWhatItCannotPassOnSafely(t *testing.T) {
	t.Parallel()
	server, direct := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY)")
	c := startRaw(t, startProxy(t, node.Config{}, server.Addr()).Addr(), v4)
	own := ask[*message.PreparedResult](c, &message.Prepare{Query: "SELECT * FROM system.local"})
	c.refused(&message.Batch{Children: []*message.BatchChild{{Id: own.PreparedQueryId}, {Query: "INSERT INTO ks.t (k) VALUES (1)"}}},
		primitive.ErrorCodeInvalid, "Invalid statement in batch")
	same(t, firstColumn(t, direct, "SELECT k FROM t"), "")

	must(t, server.Close()) // so that the refusal is the proxy's
	c.refused(rawQuery("/* which? */ use ks extra"), primitive.ErrorCodeSyntaxError, "extra")
}
