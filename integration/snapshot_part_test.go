package integration

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/server/node"
)

func withPassword(role, password string) func(*gocql.ClusterConfig) {
	return func(c *gocql.ClusterConfig) {
		c.Authenticator = gocql.PasswordAuthenticator{Username: role, Password: password}
	}
}

// unrepeated is text that compression leaves as it is, so that it can be sought in files.
const unrepeated = "Zq8XvK3wPj7LmN2bRt5YcH9dFg4S"

// startWithSecrets returns a node that has unrepeated in a row of private.t, and in a checkpoint.
func startWithSecrets(t *testing.T) (m managed, snapshots string) {
	dir := t.TempDir()
	m = startManaged(t, node.Config{Dir: dir, Auth: true, TestControls: true})
	session := openKeyspace(t, m.Addr(), withPassword("cassandra", "cassandra"))
	for _, statement := range []string{
		"CREATE KEYSPACE private WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TYPE used (a int)", "CREATE TYPE unused (a int)",
		"CREATE TABLE t (k int PRIMARY KEY, v int, u list<frozen<used>>)", "CREATE INDEX ON t (v)",
		"CREATE MATERIALIZED VIEW by_v AS SELECT * FROM t WHERE v IS NOT NULL AND k IS NOT NULL PRIMARY KEY (v, k)",
		"CREATE TABLE other (k text PRIMARY KEY)", "CREATE TABLE private.t (k text PRIMARY KEY)",
		"INSERT INTO t (k, v) VALUES (1, 7)", "DELETE FROM t WHERE k = 2",
		"INSERT INTO other (k) VALUES ('o')", "INSERT INTO private.t (k) VALUES ('" + unrepeated + "')",
		"CREATE ROLE clerk WITH HASHED PASSWORD = '$2a$04$" + strings.Repeat("a", 53) + "'",
		"INSERT INTO system_cassd.checkpoints (name) VALUES ('all')",
	} {
		execute(t, session, statement)
	}
	return m, filepath.Join(dir, "snapshots")
}

func holdsSecret(t *testing.T, snapshot string) (found bool) {
	files, err := filepath.Glob(filepath.Join(snapshot, "pebble", "*"))
	must(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		found = found || strings.Contains(string(content), unrepeated)
	}
	return found
}

func TestASnapshotHoldsOnlyWhatItNames(t *testing.T) {
	m, snapshots := startWithSecrets(t)
	m.nodetool("snapshot -t full")
	same(t, holdsSecret(t, filepath.Join(snapshots, "full")), true)
	m.nodetool("snapshot -t keyspace ks")
	m.nodetool("snapshot -t table -cf t ks")
	m.nodetool("snapshot -t definitions ks system_schema")
	m.nodetool("snapshot -t cleared")
	m.nodetool("clearsnapshot -t cleared -- private")
	m.refuses("snapshot -t view -cf by_v ks", 2, "name ks.t too")
	for name, want := range map[string]struct{ keyspaces, tables, views, types int }{
		"keyspace": {0, 2, 1, 2}, "table": {0, 1, 0, 1}, "definitions": {1, 2, 1, 2}, "cleared": {0, 2, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			folder, log := filepath.Join(snapshots, name), new(logBuffer)
			same(t, holdsSecret(t, folder), false)
			restored := startNode(t, node.Config{Dir: folder, TestControls: true, Logger: slog.New(slog.NewTextHandler(log, nil))})
			log.await(t, "partial snapshot")
			session := connect(t, restored.Addr())
			same(t, countRows(t, session, "system_schema.keyspaces WHERE keyspace_name = 'private'"), want.keyspaces)
			same(t, countRows(t, session, "system_schema.tables WHERE keyspace_name = 'ks'"), want.tables)
			same(t, countRows(t, session, "system_schema.views WHERE keyspace_name = 'ks'"), want.views)
			same(t, countRows(t, session, "system_schema.types WHERE keyspace_name = 'ks'"), want.types)
			same(t, countRows(t, session, "system_cassd.checkpoints"), 0)
			execute(t, session, "INSERT INTO ks.t (k, v) VALUES (2, 7) USING TIMESTAMP 1") // the tombstone came along
			same(t, countRows(t, session, "ks.t WHERE v = 7"), 1)
		})
	}
}

func TestAPartialSnapshotHasNoDefaultSuperuser(t *testing.T) {
	m, snapshots := startWithSecrets(t)
	m.nodetool("snapshot -t bare ks")
	m.nodetool("snapshot -t roles ks system_auth")
	bare := node.Config{Dir: filepath.Join(snapshots, "bare")}
	must(t, startNode(t, bare).Close()) // a start without logins does not make it forget
	bare.Auth = true
	for _, password := range []string{"", "cassandra"} {
		bare.Logins = auth.Options{Password: password}
		_, err := node.Start(bare)
		expectError(t, err, "CASSANDRA_PASSWORD")
	}
	bare.Logins = auth.Options{Password: "own"}
	same(t, countRows(t, connect(t, startNode(t, bare).Addr(), withPassword("cassandra", "own")), "system_auth.roles"), 1)

	withRoles := startNode(t, node.Config{Dir: filepath.Join(snapshots, "roles"), Auth: true})
	same(t, countRows(t, connect(t, withRoles.Addr(), withPassword("cassandra", "cassandra")), "system_auth.roles"), 2)
}
