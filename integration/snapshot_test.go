package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/server/node"
)

// TestSnapshotIsRestored follows both ways in docs/reference/operations.md: into a new folder, and in place.
func TestSnapshotIsRestored(t *testing.T) {
	for _, command := range []string{"snapshot -t before ks", "snapshot -t before --skip-flush"} {
		dir := t.TempDir()
		m := startManaged(t, node.Config{Dir: dir})
		session := openKeyspace(t, m.Addr())
		execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, v int)")
		execute(t, session, "CREATE INDEX ON t (v) USING 'sai'")
		for k := range 20 {
			if execute(t, session, "INSERT INTO t (k, v) VALUES (?, ?)", k, k%2); k == 10 {
				m.nodetool("flush")
			}
		}
		m.expect(command, "Snapshot directory: before\n")
		execute(t, session, "INSERT INTO t (k, v) VALUES (100, 1)")
		m.nodetool("compact")
		execute(t, session, "DROP KEYSPACE ks")
		must(t, m.Close())

		restored := filepath.Join(t.TempDir(), "restored")
		must(t, os.CopyFS(restored, os.DirFS(filepath.Join(dir, "snapshots", "before"))))
		must(t, os.RemoveAll(filepath.Join(dir, "pebble")))
		must(t, os.CopyFS(filepath.Join(dir, "pebble"), os.DirFS(filepath.Join(dir, "snapshots", "before", "pebble"))))
		for _, folder := range []string{restored, dir} {
			session = connect(t, startNode(t, node.Config{Dir: folder}).Addr())
			same(t, countRows(t, session, "ks.t"), 20)
			same(t, countRows(t, session, "ks.t WHERE v = 1"), 10)
			execute(t, session, "INSERT INTO ks.t (k, v) VALUES (100, 1)")
			same(t, countRows(t, session, "ks.t WHERE v = 1"), 11)
		}
	}
}

func TestADamagedSnapshotIsNamed(t *testing.T) {
	dir := t.TempDir()
	startManaged(t, node.Config{Dir: dir}).nodetool("snapshot -t a")
	folder := filepath.Join(dir, "snapshots", "a")
	manifests, err := filepath.Glob(filepath.Join(folder, "pebble", "MANIFEST-*"))
	must(t, err)
	content, err := os.ReadFile(manifests[0])
	must(t, err)
	must(t, os.WriteFile(manifests[0], content[:len(content)-1], 0o600))
	_, err = engine.OpenStopped(folder)
	expectError(t, err, manifests[0]+" is damaged")
}

func TestSnapshotsAreListedAndCleared(t *testing.T) {
	dir := t.TempDir()
	m := startManaged(t, node.Config{Dir: dir})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE KEYSPACE other WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
	for _, table := range []string{"ks.t", "ks.u", "other.t"} {
		execute(t, session, "CREATE TABLE "+table+" (k int PRIMARY KEY)")
		execute(t, session, "INSERT INTO "+table+" (k) VALUES (1)")
	}
	listed := func() (tables []string) {
		for line := range strings.Lines(m.nodetool("listsnapshots")) {
			if fields := strings.Fields(line); strings.Contains(line, "Z ") {
				tables = append(tables, fields[0]+" "+fields[1]+"."+fields[2])
			}
		}
		return tables
	}
	m.nodetool("snapshot -t a")
	m.expect("snapshot -t b -cf t ks", "Snapshot directory: b\n")
	m.expect("snapshot -t b -kt ks.u,other.t", "Snapshot directory: b~2\n")
	same(t, m.try("snapshot -t b ks").Stderr, "error: Snapshot b already exists.\n")
	for _, name := range []string{"../out", "..", "a/b", `a\b`, strings.Repeat("x", 300)} {
		same(t, strings.Contains(m.try("snapshot -t "+name).Stderr, "a snapshot's name may have"), true)
	}
	same(t, listed(), []string{"a ks.t", "a ks.u", "a other.t", "b ks.t", "b ks.u", "b other.t"})

	// A partial snapshot is a copy. A full one costs nothing until the store replaces the files that it links to.
	copied := m.figure("listsnapshots", "TrueDiskSpaceUsed")
	same(t, copied > 0, true)
	execute(t, session, "INSERT INTO ks.t (k) VALUES (2)")
	m.nodetool("compact")
	same(t, m.figure("listsnapshots", "TrueDiskSpaceUsed") > copied, true)
	same(t, m.figure("tablestats ks.t", "Space used by snapshots (total)") > 0, true)

	must(t, m.Close())
	m = startManaged(t, node.Config{Dir: dir})
	m.nodetool("clearsnapshot -t a -- ks")
	m.nodetool("clearsnapshot -t b")
	same(t, listed(), []string{"a other.t"})
	m.expect("clearsnapshot --all", "for [all keyspaces] with [all snapshots]")
	left, err := os.ReadDir(filepath.Join(dir, "snapshots"))
	must(t, err)
	same(t, len(left), 0)
	same(t, countRows(t, connect(t, m.Addr()), "ks.t"), 2)
}

func TestSnapshotsAreShownWithTheirExpiry(t *testing.T) {
	m := startManaged(t, node.Config{Dir: t.TempDir()})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY)")
	execute(t, session, "INSERT INTO t (k) VALUES (1)")
	m.nodetool("snapshot -t kept")
	m.expect("snapshot -t brief --ttl 2h ks", "{skipFlush=false, ttl=2h}")

	const query = `SELECT created_at, expires_at, size_on_disk, true_size FROM system_views.snapshots
		WHERE name = ? AND keyspace_name = 'ks' AND table_name = 't'`
	var created, expires time.Time
	var size, ownSize int64
	must(t, session.Query(query, "kept").Scan(&created, &expires, &size, &ownSize))
	same(t, []bool{created.IsZero(), expires.IsZero(), size > 0, ownSize > 0}, []bool{false, true, true, false})
	must(t, session.Query(query, "brief").Scan(&created, &expires, &size, &ownSize))
	same(t, expires.Sub(created), 2*time.Hour)
	same(t, ownSize, size)

	m.expect("listsnapshots", expires.UTC().Format("2006-01-02T15:04:05.000Z"))
	lasting := m.nodetool("listsnapshots -nt")
	same(t, []bool{strings.Contains(lasting, "kept"), strings.Contains(lasting, "brief")}, []bool{true, false})
}
