package node

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const schema = "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy'};\nUSE ks;\n" +
	"CREATE TABLE t (k int PRIMARY KEY);\n"

func TestInitRunsOnceAndAfreshAfterAFailure(t *testing.T) {
	dir, runs := t.TempDir(), 0
	start := func(script string) (*Node, error) {
		return Start(Config{Dir: dir, Auth: true, Init: func(n *Node) error {
			runs++
			return n.RunCQL(t.Context(), "seed.cql", script)
		}})
	}
	if _, err := start(schema + "CREATE ROLE r;\nSELECT v\nFROM t"); err == nil ||
		!strings.Contains(err.Error(), "seed.cql:5: Undefined column name v") {
		t.Fatalf("got %v", err)
	}
	for range 2 {
		n, err := start(schema + "CREATE ROLE r")
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(n.RunCQL(t.Context(), "check", "SELECT k FROM ks.t"), n.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if runs != 2 {
		t.Errorf("Init ran %d times", runs)
	}
}

func TestStartWithoutInitDropsHalfASchemaAndKeepsWhatFollows(t *testing.T) {
	dir := t.TempDir()
	failing := func(n *Node) error { return n.RunCQL(t.Context(), "seed.cql", schema+"oops") }
	if _, err := Start(Config{Dir: dir, Init: failing}); err == nil {
		t.Fatal("a failing script was accepted")
	}
	for _, script := range []string{schema, "SELECT k FROM ks.t"} {
		n, err := Start(Config{Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(n.RunCQL(t.Context(), "later", script), n.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCassandrasFolderIsLeftAlone(t *testing.T) {
	for _, file := range []string{
		"data/system/local-7ad54392/nb-1-big-Data.db", "commitlog/CommitLog-7-1.log", "shop/orders-1f/nb-1-big-Data.db",
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := Start(Config{Dir: dir})
		if err == nil || !strings.Contains(err.Error(), dir+" holds Apache Cassandra's own files") {
			t.Errorf("%s: got %v", file, err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("%s: the folder now holds %v", file, entries)
		}
	}
}
