package integration

import (
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

func TestTokenAwareRouting(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	execute(t, openKeyspace(t, address), "CREATE TABLE t (a text, b int, v int, PRIMARY KEY ((a, b)))")
	session := connect(t, address, func(c *gocql.ClusterConfig) {
		c.Keyspace = "ks"
		c.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.DCAwareRoundRobinPolicy("datacenter1"))
	})
	insert := session.Query("INSERT INTO t (v, b, a) VALUES (?, ?, ?)", 9, 1, "x")
	key, err := insert.GetRoutingKey()
	must(t, err)
	same(t, key, []byte("\x00\x01x\x00\x00\x04\x00\x00\x00\x01\x00"))
	must(t, insert.Exec())

	iter := session.Query("SELECT v FROM t WHERE a = ? AND b = ?", "x", 1).Iter()
	var v int
	iter.Scan(&v)
	must(t, iter.Close())
	same(t, []any{v, iter.Host().DataCenter(), len(iter.Host().Tokens()) > 0}, []any{9, "datacenter1", true})

	keyspace, err := session.KeyspaceMetadata("ks")
	must(t, err)
	same(t, len(keyspace.Tables["t"].PartitionKey), 2)
	var described string
	must(t, session.Query("DESCRIBE TABLE t").Scan(nil, nil, nil, &described))
	same(t, strings.Contains(described, "PRIMARY KEY ((a, b))"), true)
}

func TestPagingInEveryVersionAndCompression(t *testing.T) {
	const rows = 50
	for name, option := range map[string]func(*gocql.ClusterConfig){
		"v3":     func(c *gocql.ClusterConfig) { c.ProtoVersion = 3 },
		"v4":     func(c *gocql.ClusterConfig) { c.ProtoVersion = 4 },
		"snappy": func(c *gocql.ClusterConfig) { c.Compressor = gocql.SnappyCompressor{} },
	} {
		t.Run(name, func(t *testing.T) {
			session := openKeyspace(t, startNode(t, node.Config{}).Addr(), option)
			execute(t, session, "CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c))")
			text := strings.Repeat("compressible ", 500)
			for c := range rows {
				execute(t, session, "INSERT INTO t (k, c, v) VALUES (0, ?, ?)", c, text)
			}
			for _, read := range []string{"SELECT c, v FROM t WHERE k = 0", "SELECT c, v FROM t"} {
				iter := session.Query(read).PageSize(7).Iter()
				same(t, iter.NumRows(), 7)
				count, c, v := 0, 0, ""
				for ; iter.Scan(&c, &v); count++ {
					same(t, []any{c, v}, []any{count, text})
				}
				must(t, iter.Close())
				same(t, count, rows)
			}
		})
	}
}

func TestConcurrentCounters(t *testing.T) {
	const writers, rounds = 8, 100
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, n counter)")
	const add = "UPDATE t SET n = n + ? WHERE k = 0"
	failures := make(chan error, writers)
	for range writers {
		go func() {
			var err error
			for i := 0; i < rounds && err == nil; i++ {
				batch := session.NewBatch(gocql.CounterBatch)
				batch.Query(add, 3)
				batch.Query(add, -1)
				err = session.ExecuteBatch(batch)
			}
			failures <- err
		}()
	}
	for range writers {
		must(t, <-failures)
	}
	execute(t, session, add, 1)
	var n int
	must(t, session.Query("SELECT n FROM t WHERE k = 0").Scan(&n))
	same(t, n, 2*writers*rounds+1)
}

func TestPreparedStatementsSurviveAlter(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, z text)")
	execute(t, session, "INSERT INTO t (k, z) VALUES (?, ?)", 1, "last")
	read := func() map[string]any {
		row := map[string]any{}
		must(t, session.Query("SELECT * FROM t WHERE k = ?", 1).MapScan(row))
		return row
	}
	same(t, read(), map[string]any{"k": 1, "z": "last"})
	execute(t, session, "ALTER TABLE t ADD a int")
	execute(t, session, "UPDATE t SET a = ? WHERE k = ?", 5, 1)
	same(t, read(), map[string]any{"k": 1, "a": 5, "z": "last"})
}

func TestConditionalWritesDescribeTheirOwnColumns(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, v int)")
	for attempt, want := range []map[string]any{{}, {"k": 1, "v": 0}} {
		existing := map[string]any{}
		applied, err := session.Query("INSERT INTO t (k, v) VALUES (1, ?) IF NOT EXISTS", attempt).MapScanCAS(existing)
		must(t, err)
		same(t, []any{applied, existing}, []any{attempt == 0, want})
	}
}

func TestClientsAreListed(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	startRaw(t, address, v5, "DRIVER_NAME", "by hand")
	var version int
	must(t, connect(t, address).Query(
		"SELECT protocol_version FROM system_views.clients WHERE driver_name = 'by hand' ALLOW FILTERING").Scan(&version))
	same(t, version, 5)
}
