package integration

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cassdtest"
)

const (
	smallMemory = 2 << 20
	memoryTable = "CREATE TABLE IF NOT EXISTS t (k int, c int, v blob, PRIMARY KEY (k, c))"
	fullMemory  = "has reached its limit of 2.0 MiB"
)

func noise() []byte {
	blob := make([]byte, 32<<10)
	_, _ = rand.Read(blob)
	return blob
}

// fillMemory writes rows of one partition until it is refused, and returns how many were taken.
func fillMemory(t *testing.T, session *gocql.Session, k int, suffix string) (rows int) {
	t.Helper()
	for ; rows < 4*smallMemory/len(noise()); rows++ {
		if err := session.Query("INSERT INTO t (k, c, v) VALUES (?, ?, ?) "+suffix, k, rows, noise()).Exec(); err != nil {
			expectError(t, err, fullMemory)
			return rows
		}
	}
	t.Fatalf("%d rows were written, far past the limit", rows)
	return 0
}

func TestAFullMemoryRefusesWritesUntilThereIsRoom(t *testing.T) {
	server := cassdtest.Start(t, cassdtest.WithMemoryLimit(smallMemory))
	session := openKeyspace(t, server.Addr())
	execute(t, session, memoryTable)
	server.Checkpoint(t, "empty")
	for range 2 * smallMemory / len(noise()) { // garbage does not count
		execute(t, session, "INSERT INTO t (k, c, v) VALUES (-1, 0, ?)", noise())
	}
	for k, remedy := range []string{
		"DELETE FROM t WHERE k = 0", "DELETE FROM t WHERE k = 1 AND c >= 0", "TRUNCATE t", "DROP TABLE t",
		"UPDATE system_cassd.control SET value = 'empty' WHERE name = 'restore'",
		fmt.Sprintf("UPDATE system_cassd.control SET value = '%s' WHERE name = 'advance_clock'", time.Hour), "TRUNCATE t",
	} {
		rows := fillMemory(t, session, k, []string{"IF NOT EXISTS USING TTL 3000", "USING TTL 3000"}[k%2])
		if rows < 50 {
			t.Fatalf("before %s, only %d rows had room", remedy, rows)
		}
		same(t, countRows(t, session, fmt.Sprint("t WHERE k = ", k)), rows)
		expectError(t, session.Query("INSERT INTO system_cassd.checkpoints (name) VALUES ('full')").Exec(), fullMemory)
		execute(t, session, remedy)
		execute(t, session, memoryTable)
	}
}

func TestAFullClusterStaysUp(t *testing.T) {
	for _, copies := range []int{1, 3} {
		cluster := cassdtest.StartCluster(t, cassdtest.WithMemoryLimit(3*smallMemory), cassdtest.WithCQL(fmt.Sprintf(
			"CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': %d}; USE ks; %s;",
			copies, memoryTable)))
		session := connect(t, cluster.Addrs()[0], func(c *gocql.ClusterConfig) {
			c.Keyspace, c.Consistency, c.Dialer = "ks", gocql.All, cluster
		})
		for k, remedy := range []string{"DELETE FROM t WHERE k = 0", "TRUNCATE t", "DROP TABLE t"} {
			rows := fillMemory(t, session, k, "")
			if found := countRows(t, session, fmt.Sprint("t WHERE k = ", k)); rows < 50 || found < rows {
				t.Fatalf("with %d copies, before %s: %d rows had room, and %d are there", copies, remedy, rows, found)
			}
			execute(t, session, remedy)
		}
	}
}
