package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/server/node"
)

const (
	saveCheckpoint    = "INSERT INTO system_cassd.checkpoints (name) VALUES (?)"
	restoreCheckpoint = "UPDATE system_cassd.control SET value = ? WHERE name = 'restore'"
	advanceClock      = "UPDATE system_cassd.control SET value = ? WHERE name = 'advance_clock'"
)

// startControlled starts a server with test controls, and runs some statements in its keyspace ks.
func startControlled(t testing.TB, statements ...string) (*node.Node, *gocql.Session) {
	t.Helper()
	server := startNode(t, node.Config{TestControls: true})
	session := openKeyspace(t, server.Addr())
	executeAll(t, session, statements...)
	return server, session
}

func executeAll(t testing.TB, session *gocql.Session, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		execute(t, session, statement)
	}
}

// firstColumn returns the first value of each row, with spaces between them.
func firstColumn(t testing.TB, session *gocql.Session, query string) string {
	t.Helper()
	iter := session.Query(query).Iter()
	rows, err := iter.SliceMap()
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	shown := make([]string, len(rows))
	for i, row := range rows {
		shown[i] = fmt.Sprint(row[iter.Columns()[0].Name])
	}
	return strings.Join(shown, " ")
}

func expectFailure(t testing.TB, session *gocql.Session, statement, phrase string, values ...any) {
	t.Helper()
	if err := session.Query(statement, values...).Exec(); err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s %v: got %v, want an error with %q", statement, values, err, phrase)
	}
}

var controlStatements = []string{
	"INSERT INTO system_cassd.checkpoints (name) VALUES ('a')",
	"UPDATE system_cassd.control SET value = 'a' WHERE name = 'restore'",
	"UPDATE system_cassd.control SET value = '1h' WHERE name = 'advance_clock'",
	"INSERT INTO system_cassd.faults (name, pattern, error) VALUES ('f', 'x', 'overloaded')",
	"SELECT * FROM system_cassd.faults",
	"DELETE FROM system_cassd.checkpoints WHERE name = 'a'",
	"TRUNCATE system_cassd.faults",
}

func TestControlsNeedTheirFlag(t *testing.T) {
	c := startRaw(t, startNode(t, node.Config{}).Addr(), v4)
	for _, statement := range controlStatements {
		c.write(c.encode(1, rawQuery(statement)))
		c.expectError(primitive.ErrorCodeInvalid, "--test-controls")
	}
	c.run("SELECT rule, keyspace_name, table_name, statement, advice, hits FROM system_cassd.findings",
		"TRUNCATE system_cassd.findings", "USE system_cassd", "TRUNCATE findings")
}

func TestControlsAreForSuperusers(t *testing.T) {
	server := startNode(t, node.Config{TestControls: true, Auth: true})
	as := func(role string) *gocql.Session {
		return connect(t, server.Addr(), func(c *gocql.ClusterConfig) {
			c.Authenticator, c.NumConns = gocql.PasswordAuthenticator{Username: role, Password: role}, 1
		})
	}
	root := as("cassandra")
	executeAll(t, root, "CREATE ROLE app WITH PASSWORD = 'app' AND LOGIN = true", "GRANT ALL ON ALL KEYSPACES TO app")
	app := as("app")
	for _, statement := range append(controlStatements, "SELECT * FROM system_cassd.findings", "TRUNCATE system_cassd.findings") {
		expectFailure(t, app, statement, "Only superusers")
		execute(t, root, statement)
	}

	execute(t, root, saveCheckpoint, "roles")
	executeAll(t, root, "CREATE ROLE later", "REVOKE ALL ON ALL KEYSPACES FROM app")
	execute(t, root, restoreCheckpoint, "roles")
	same(t, firstColumn(t, root, "LIST ROLES"), "app cassandra")
	execute(t, app, createKeyspace)
}

func TestBadControlsChangeNothing(t *testing.T) {
	_, session := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY)")
	const fault = "INSERT INTO system_cassd.faults "
	for statement, phrase := range map[string]string{
		"UPDATE system_cassd.control SET value = 'none' WHERE name = 'restore'":    "Checkpoint 'none' does not exist",
		"UPDATE system_cassd.control SET value = 'a' WHERE name = 'reset'":         "Unknown control 'reset'",
		"DELETE FROM system_cassd.control WHERE name = 'restore'":                  "needs a value",
		"TRUNCATE system_cassd.control":                                            "not supported",
		"TRUNCATE system_cassd.nothing":                                            "does not exist",
		"DROP TABLE system_cassd.faults":                                           "not user-modifiable",
		"DELETE FROM system_cassd.findings WHERE rule = 'r'":                       "TRUNCATE clears it",
		"DELETE saved_at FROM system_cassd.checkpoints WHERE name = 'a'":           "saved by INSERT",
		"INSERT INTO system_cassd.checkpoints (name, saved_at) VALUES ('a', 1)":    "kept by the server",
		"INSERT INTO system_cassd.checkpoints (name) VALUES ('a') USING TTL 5":     "Expiring columns",
		"INSERT INTO system_cassd.checkpoints (name) VALUES ('a') IF NOT EXISTS":   "Conditional updates",
		fault + "(name, error) VALUES ('f', 'overloaded')":                         "needs a pattern",
		fault + "(name, pattern) VALUES ('f', 'x')":                                "needs an error, a delay or both",
		fault + "(name, pattern, error) VALUES ('f', '(', 'overloaded')":           "missing closing )",
		fault + "(name, pattern, error) VALUES ('f', 'x', 'timeout')":              "read_timeout",
		fault + "(name, pattern, error) VALUES ('f', 'x', 'unprepared')":           "needs times",
		fault + "(name, pattern, error, times) VALUES ('f', 'x', 'overloaded', 0)": "at least 1",
		fault + "(name, pattern, delay) VALUES ('f', 'x', '2h')":                   "from 0s to 1h",
		fault + "(name, pattern, delay) VALUES ('f', 'x', '200')":                  "length of time",

		"BEGIN UNLOGGED BATCH INSERT INTO t (k) VALUES (1); " +
			"INSERT INTO system_cassd.checkpoints (name) VALUES ('a') APPLY BATCH": "in a batch",
	} {
		expectFailure(t, session, statement, phrase)
	}
	for step, phrase := range map[string]string{
		"-1s": "cannot go back", "soon": "length of time", "1mo": "no fixed length", "20000d": "50 years", "2000000000d": "too long",
	} {
		expectFailure(t, session, advanceClock, phrase, step)
	}
	expectFailure(t, session, saveCheckpoint, "256 bytes", strings.Repeat("x", 257))
	same(t, firstColumn(t, session, "SELECT value FROM system_cassd.control WHERE name = 'advance_clock'"), "0s")
	for _, table := range []string{"t", "system_cassd.checkpoints", "system_cassd.faults"} {
		same(t, firstColumn(t, session, "SELECT count(*) FROM "+table), "0")
	}
}

func TestControlsAreBounded(t *testing.T) {
	_, session := startControlled(t)
	for table, insert := range map[string]string{
		"checkpoints": saveCheckpoint,
		"faults":      "INSERT INTO system_cassd.faults (name, pattern, error) VALUES (?, 'x', 'overloaded')",
	} {
		for i := range 100 {
			execute(t, session, insert, fmt.Sprint(i))
		}
		expectFailure(t, session, insert, "the most allowed", "another")
		execute(t, session, insert, "7")
		execute(t, session, "TRUNCATE system_cassd."+table)
		execute(t, session, insert, "another")
		same(t, firstColumn(t, session, "SELECT name FROM system_cassd."+table), "another")
	}
}

func TestTheClockMovesExpiryButNotWriteTimes(t *testing.T) {
	_, session := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY, v int)", "INSERT INTO t (k, v) VALUES (1, 1) USING TTL 172800")
	execute(t, session, advanceClock, "36h")
	began := time.Now()
	var ttl int
	var now, current time.Time
	must(t, session.Query("SELECT ttl(v), toTimestamp(now()), currentTimestamp() FROM t").Scan(&ttl, &now, &current))
	if ttl > 12*3600 || ttl < 12*3600-int(patience.Seconds()) {
		t.Errorf("%d seconds are left of 48 hours after 36", ttl)
	}
	for _, moment := range []time.Time{now, current} {
		if ahead := moment.Sub(began); (ahead - 36*time.Hour).Abs() > patience {
			t.Errorf("the clock is %v ahead", ahead)
		}
	}
	execute(t, session, advanceClock, "1d")
	same(t, firstColumn(t, session, "SELECT k FROM t"), "")
	same(t, firstColumn(t, session, "SELECT value FROM system_cassd.control WHERE name = 'advance_clock'"), "60h0m0s")

	// Neither of these has the driver's timestamp, and neither may shadow a later write that has.
	must(t, session.Query("INSERT INTO t (k, v) VALUES (2, 1)").DefaultTimestamp(false).Exec())
	execute(t, session, "INSERT INTO t (k, v) VALUES (3, 1) IF NOT EXISTS")
	execute(t, session, "UPDATE t SET v = 2 WHERE k IN (2, 3)")
	same(t, firstColumn(t, session, "SELECT v FROM t"), "2 2")
}

func TestTheClockMovesPurging(t *testing.T) {
	server, session := startControlled(t, "CREATE TABLE t (k int PRIMARY KEY, v int) WITH gc_grace_seconds = 86400",
		"DELETE FROM t WHERE k = 1", "INSERT INTO t (k, v) VALUES (2, 2) USING TTL 60", "INSERT INTO t (k, v) VALUES (3, 3)")
	stored := func() int64 {
		ring := server.Controls().Ring
		partitions, _, err := ring.Estimate(ring.State().Schema.Table("ks", "t"), mutation.MinToken, mutation.MaxToken)
		must(t, err)
		return partitions
	}
	execute(t, session, advanceClock, "23h")
	same(t, stored(), int64(3))
	execute(t, session, advanceClock, "2h")
	same(t, stored(), int64(1))
}
