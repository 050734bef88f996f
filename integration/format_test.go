package integration

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

var writeStore = flag.String("write-store", "", "add a store of this `name` to testdata/stores, for a new format version")

const storesFolder = "testdata/stores"

// laterWrites are older than the stored tombstones, or must land on stored keys and counters.
const laterWrites = `USE ks;
UPDATE graves USING TIMESTAMP 100 SET s = 9, v = 9 WHERE k IN (1, 2) AND c IN (1, 2, 3, 4, 5, 6, 7, 8);
UPDATE composites USING TIMESTAMP 98 SET s = s + {8}, gone = 8 WHERE k = 1;
UPDATE composites USING TIMESTAMP 100 SET s = s + {3, 4}, l = l + ['d'] WHERE k = 1;
UPDATE counts SET n = n + 1, deleted = deleted + 1 WHERE k = 1;
UPDATE people USING TIMESTAMP 102 SET town = 'Elm' WHERE id = 1;
DELETE FROM keys WHERE a = '' AND b = 0x0001 AND c = -1.5 AND d = -0.0 AND e = 50554d6e-29bb-11e5-b345-feff819cdc9f
	AND f = 123e4567-e89b-42d3-a456-556642440000 AND g = 256 AND h = {'k': 1} AND i = ('10.0.0.1', '2030-01-01') AND j = {name: 'n'}
	AND l = '01:02:03' AND m = -1 AND n = false AND o = {1, 2};`

func filledNode(t *testing.T, config node.Config) *node.Node {
	script, err := os.ReadFile(filepath.Join(storesFolder, "fill.cql"))
	must(t, err)
	config.Auth = true
	server := startNode(t, config)
	must(t, server.RunCQL(t.Context(), "fill.cql", string(script)))
	return server
}

func storedAnswers(t *testing.T, server *node.Node) (answers []message.RowSet) {
	c := dialRaw(t, server.Addr(), v4)
	ask[*message.Authenticate](c, message.NewStartup())
	ask[*message.AuthSuccess](c, &message.AuthResponse{Token: []byte("\x00cassandra\x00cassandra")})
	c.run("USE ks")
	for _, query := range []string{
		"DESCRIBE KEYSPACE ks", "LIST ALL PERMISSIONS OF reader", "SELECT * FROM natives", "SELECT * FROM keys", "SELECT * FROM counts",
		"SELECT * FROM composites WHERE m CONTAINS KEY 'x'", "SELECT writetime(l) FROM composites ORDER BY v ANN OF [1, 1] LIMIT 1",
		"SELECT k, c, s, v, writetime(v) FROM graves", "SELECT c FROM graves WHERE v > 1", "SELECT * FROM people_by_town",
	} {
		answers = append(answers, ask[*message.RowsResult](c, rawQuery(query)).Data)
	}
	return answers
}

// TestReleasedStoresOpen compares each committed store with a new one that the same statements have filled.
func TestReleasedStoresOpen(t *testing.T) {
	if *writeStore != "" {
		addStore(t, filepath.Join(storesFolder, *writeStore))
	}
	stores, err := filepath.Glob(filepath.Join(storesFolder, "format-*"))
	if must(t, err); len(stores) == 0 {
		t.Fatal("found no store")
	}
	for _, store := range stores {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(store)))
		old, fresh := startNode(t, node.Config{Dir: dir, Auth: true}), filledNode(t, node.Config{})
		for _, script := range []string{"", laterWrites} {
			for _, server := range []*node.Node{old, fresh} {
				must(t, server.Controls().AdvanceClock(t.Context(), time.Minute))
				must(t, server.RunCQL(t.Context(), "later writes", script))
			}
			same(t, storedAnswers(t, old), storedAnswers(t, fresh))
		}
		must(t, old.Controls().Restore(t.Context(), "filled"))
		must(t, old.Controls().AdvanceClock(t.Context(), time.Minute))
		reader := connect(t, old.Addr(), func(c *gocql.ClusterConfig) {
			c.Authenticator = gocql.PasswordAuthenticator{Username: "reader", Password: "a stored password"}
		})
		var masked string
		must(t, reader.Query("SELECT m FROM ks.natives WHERE k = 1").Scan(&masked))
		same(t, masked, "h***n")
		if _, err := os.Stat(filepath.Join(dir, "cassd-format-1")); err == nil {
			t.Error("an earlier release would still open the store, and misread it")
		}
	}
}

// addStore copies a running server's folder, as kill -9 would leave it, with the tables in files and a checkpoint in the log.
func addStore(t *testing.T, target string) {
	dir := t.TempDir()
	must(t, filledNode(t, node.Config{Dir: dir}).Close())
	server := startNode(t, node.Config{Dir: dir, Auth: true})
	must(t, server.Controls().Save(t.Context(), "filled"))
	must(t, os.CopyFS(target, os.DirFS(dir)))
}
