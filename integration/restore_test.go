package integration

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/server/node"
)

var seeding = []string{
	"CREATE TYPE point (x int)",
	"CREATE TABLE t (p int, c int, s int static, v int, w text, at frozen<point>, PRIMARY KEY (p, c))",
	"CREATE INDEX by_v ON t (v)",
	"CREATE INDEX by_w ON t (w) USING 'sai'",
	"CREATE TABLE users (id int PRIMARY KEY, name text, near vector<float, 2>)",
	"CREATE INDEX by_near ON users (near) USING 'sai'",
	"CREATE MATERIALIZED VIEW by_name AS SELECT id, name FROM users WHERE name IS NOT NULL AND id IS NOT NULL PRIMARY KEY (name, id)",
	"CREATE TABLE visits (k int PRIMARY KEY, n counter)",
	"INSERT INTO t (p, c, s, v, w) VALUES (1, 1, 9, 10, 'a')",
	"INSERT INTO t (p, c, v, w) VALUES (1, 2, 10, 'b')",
	"INSERT INTO t (p, c, v, w) VALUES (1, 7, 10, 'a')",
	"DELETE FROM t WHERE p = 1 AND c > 5",
	"INSERT INTO users (id, name, near) VALUES (1, 'ann', [1, 0])",
	"INSERT INTO users (id, name, near) VALUES (2, 'bob', [0, 1]) USING TTL 3600",
	"UPDATE visits SET n = n + 5 WHERE k = 1",
}

// checkSeeded reads through prepared statements, as gocql does.
func checkSeeded(t *testing.T, session *gocql.Session) {
	t.Helper()
	for query, want := range map[string]string{
		"SELECT c FROM t WHERE p = 1":                                            "1 2",
		"SELECT s FROM t WHERE p = 1 LIMIT 1":                                    "9",
		"SELECT c FROM t WHERE v = 10":                                           "1 2",
		"SELECT c FROM t WHERE w = 'a'":                                          "1",
		"SELECT id FROM by_name WHERE name IN ('ann', 'bob', 'cy')":              "1 2",
		"SELECT id FROM users ORDER BY near ANN OF [0.1, 1] LIMIT 1":             "2",
		"SELECT n FROM visits WHERE k = 1":                                       "5",
		"SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'ks'": "t users visits",
	} {
		if got := firstColumn(t, session, query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestRestoreIsRepeatable(t *testing.T) {
	_, session := startControlled(t, seeding...)
	execute(t, session, saveCheckpoint, "seeded")
	checkSeeded(t, session)
	for _, damage := range [][]string{
		{
			"UPDATE t SET v = 11, w = 'a' WHERE p = 1 AND c = 2", "INSERT INTO users (id, name, near) VALUES (3, 'cy', [0.1, 1])",
			"UPDATE visits SET n = n + 1 WHERE k = 1",
		},
		{"DELETE FROM t WHERE p = 1", "DELETE FROM visits WHERE k = 1", "TRUNCATE users"},
		{"DROP INDEX by_v", "ALTER TABLE t DROP v", "ALTER TYPE point ADD y int", "DROP MATERIALIZED VIEW by_name"},
		{"DROP TABLE visits", "CREATE TABLE visits (k text PRIMARY KEY)", "CREATE TABLE extra (k int PRIMARY KEY)"},
		{"UPDATE system_cassd.control SET value = '2h' WHERE name = 'advance_clock'"},
		{"DROP KEYSPACE ks"},
	} {
		executeAll(t, session, damage...)
		execute(t, session, restoreCheckpoint, "seeded")
		checkSeeded(t, session)
	}
	executeAll(t, session, "UPDATE visits SET n = n + 1 WHERE k = 1", "UPDATE t SET v = 11 WHERE p = 1 AND c = 2",
		"UPDATE users SET name = 'al' WHERE id = 1")
	same(t, firstColumn(t, session, "SELECT n FROM visits WHERE k = 1"), "6")
	same(t, firstColumn(t, session, "SELECT c FROM t WHERE v = 11"), "2")
	same(t, firstColumn(t, session, "SELECT id FROM by_name WHERE name IN ('al', 'ann')"), "1")
}

func TestCheckpointsOutliveARestart(t *testing.T) {
	config := node.Config{TestControls: true, Dir: t.TempDir()}
	server := startNode(t, config)
	session := openKeyspace(t, server.Addr())
	execute(t, session, saveCheckpoint, "seeded") // and replaced below
	executeAll(t, session, seeding...)
	execute(t, session, saveCheckpoint, "seeded")
	execute(t, session, saveCheckpoint, "dropped")
	ring := server.Controls().Ring
	dropped := *ring.State().Checkpoints["dropped"].Schema.Table("ks", "users")
	executeAll(t, session, "DELETE FROM system_cassd.checkpoints WHERE name = 'dropped'", "TRUNCATE t")
	left, _, err := ring.Estimate(&dropped, -1<<63, 1<<63-1)
	must(t, err)
	same(t, left, int64(0))

	// This is what a crash leaves between a restore's copying and its commit.
	users := ring.State().Schema.Table("ks", "users")
	store := ring.Store().(*engine.Store)
	must(t, store.CopyBack(t.Context(), []engine.Pair{{Copy: users.Storage, Live: ring.State().LastStorage + 1}}))
	session.Close()
	must(t, server.Close())

	server = startNode(t, config)
	session = openKeyspace(t, server.Addr())
	execute(t, session, "CREATE TABLE fresh (id int PRIMARY KEY)")
	same(t, firstColumn(t, session, "SELECT id FROM fresh"), "")
	same(t, firstColumn(t, session, "SELECT name FROM system_cassd.checkpoints"), "seeded")
	execute(t, session, "DROP TABLE fresh")
	before := server.Controls().Ring.State()
	execute(t, session, restoreCheckpoint, "seeded")
	checkSeeded(t, session)
	after := server.Controls().Ring.State()
	same(t, after.SchemaVersion(), before.SchemaVersion())
	same(t, len(meta.StorageOf(after.Schema)), 7)
}

func TestRestoreAnnouncesWhatChanged(t *testing.T) {
	server, session := startControlled(t, seeding...)
	execute(t, session, saveCheckpoint, "seeded")
	executeAll(t, session, "DROP TABLE visits", "CREATE TABLE extra (k int PRIMARY KEY)", "ALTER TABLE t ADD x int")
	c := startRaw(t, server.Addr(), v4)
	ask[*message.Ready](c, &message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}})
	const version = "SELECT schema_version FROM system.local"
	before := firstColumn(t, session, version)
	execute(t, session, restoreCheckpoint, "seeded")
	restored := firstColumn(t, session, version)
	if restored == before {
		t.Error("the schema version did not change with the schema")
	}
	execute(t, session, restoreCheckpoint, "seeded")
	same(t, firstColumn(t, session, version), restored)
	execute(t, session, "CREATE TABLE last (k int PRIMARY KEY)")
	for _, want := range []string{"DROPPED extra", "UPDATED t", "CREATED visits", "CREATED last"} {
		event := expect[*message.SchemaChangeEvent](c)
		same(t, string(event.ChangeType)+" "+event.Object, want)
	}
}

const pairedRows = 300

// seedPairs fills two tables with rows that writePair keeps equal.
func seedPairs(t *testing.T, session *gocql.Session, v int) {
	executeAll(t, session, "CREATE TABLE IF NOT EXISTS a (k int PRIMARY KEY, v int)",
		"CREATE TABLE IF NOT EXISTS b (k int PRIMARY KEY, v int)")
	for k := range pairedRows {
		must(t, writePair(session, k, v))
	}
}

func writePair(session *gocql.Session, k, v int) error {
	const batch = "BEGIN BATCH INSERT INTO a (k, v) VALUES (?, ?); INSERT INTO b (k, v) VALUES (?, ?) APPLY BATCH"
	return session.Query(batch, k, v, k, v).Exec()
}

func TestCheckpointsAreAtomicUnderTraffic(t *testing.T) {
	_, session := startControlled(t)
	seedPairs(t, session, 0)
	var stop atomic.Bool
	var traffic sync.WaitGroup
	repeat := func(step func(i int) error) {
		traffic.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if err := step(i); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	repeat(func(i int) error { return writePair(session, i%pairedRows, i) })
	repeat(func(i int) error {
		var v int
		return session.Query("SELECT v FROM a WHERE k = ?", i%pairedRows).Scan(&v)
	})
	repeat(func(int) (err error) {
		var count int
		if err = session.Query("SELECT count(*) FROM b").Scan(&count); err == nil && count != pairedRows {
			err = fmt.Errorf("a scan saw %d rows", count)
		}
		return err
	})
	const checkpoints = 20
	for i := range checkpoints {
		execute(t, session, saveCheckpoint, fmt.Sprint(i))
		for range 5 {
			execute(t, session, restoreCheckpoint, fmt.Sprint(i))
		}
	}
	stop.Store(true)
	traffic.Wait()
	for i := range checkpoints {
		same(t, firstColumn(t, session, "SELECT v FROM a"), firstColumn(t, session, "SELECT v FROM b"))
		execute(t, session, restoreCheckpoint, fmt.Sprint(i))
	}
}

// testKillsDuringRestores kills a server that is going back and forth between two checkpoints.
func (p program) testKillsDuringRestores(t *testing.T) {
	args := []string{"--data", t.TempDir(), "--test-controls"}
	server := p.start(t, nil, args...)
	session := openKeyspace(t, server.address)
	for v := range 2 {
		seedPairs(t, session, v)
		execute(t, session, saveCheckpoint, fmt.Sprint(v))
	}
	for round := range 5 {
		restored := make(chan struct{}, 1000)
		var restoring sync.WaitGroup
		for v := range 2 { // so that one is always under way
			restoring.Go(func() {
				for i := 0; i < cap(restored)/2 && session.Query(restoreCheckpoint, fmt.Sprint(v)).Exec() == nil; i++ {
					restored <- struct{}{}
				}
			})
		}
		go func() { restoring.Wait(); close(restored) }()
		for range 3 + round {
			if _, ok := <-restored; !ok {
				t.Fatal("the restores failed")
			}
		}
		server.kill()
		session.Close()
		restoring.Wait()

		server = p.start(t, nil, args...)
		session = openKeyspace(t, server.address)
		v := firstColumn(t, session, "SELECT v FROM a WHERE k = 0")
		for _, table := range []string{"a", "b"} {
			same(t, firstColumn(t, session, "SELECT count(*) FROM "+table+" WHERE v = "+v+" ALLOW FILTERING"), fmt.Sprint(pairedRows))
		}
		execute(t, session, fmt.Sprintf("CREATE TABLE fresh%d (k int PRIMARY KEY)", round))
		same(t, firstColumn(t, session, fmt.Sprintf("SELECT k FROM fresh%d", round)), "")
	}
}
