package initdb

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestScriptsAreFoundInOrder(t *testing.T) {
	folder := t.TempDir()
	var want []string
	for _, name := range []string{"1.CQL", "2/a.sh", "3.cql.gz", "V2__a.cql", "V10__a.cql", "R__a.cql"} {
		want = append(want, save(t, filepath.Join(folder, name), ""))
	}
	for _, name := range []string{"..data/1.cql", "._1.cql", "README.md", "4.down.cql", "U2__a.cql"} {
		save(t, filepath.Join(folder, name), "")
	}
	if got, err := Find(folder, slog.New(slog.DiscardHandler)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.cql")
	for _, saved := range []string{"é;", "\uFEFFé;", "\xff\xfe\xe9\x00;\x00"} {
		if got, err := read(save(t, path, saved)); string(got) != "é;" || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{"a;\n\xe9;": "a.cql:2: it is not UTF-8", "a\x00;\x00": "a.cql:1: it is not UTF-8"} {
		if _, err := read(save(t, path, saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", saved, err)
		}
	}
}
