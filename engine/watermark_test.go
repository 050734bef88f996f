package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
)

func TestDamageToASyncedRecordIsNamedAfterACrash(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{Dir: t.TempDir()}, table)
	for i := range 200 {
		f.must(f.apply(insertion(table, i, i, i, mutation.Stamp{Time: 1})))
		if i == 100 {
			f.must(f.Flush())
		}
	}
	f.must(f.SyncToDisk())
	for _, pattern := range []string{"*.log", "MANIFEST-*"} {
		crashed := f.config
		crashed.Dir = t.TempDir()
		f.must(os.CopyFS(crashed.Dir, os.DirFS(f.config.Dir)))
		paths, err := filepath.Glob(filepath.Join(crashed.Dir, "pebble", pattern))
		f.must(err)
		newest := slices.Max(paths)
		content, err := os.ReadFile(newest)
		f.must(err)
		content[len(content)-20] ^= 1
		f.must(os.WriteFile(newest, content, 0o600))
		store, err := Open(crashed)
		if err == nil {
			f.must(store.Close())
		}
		if err == nil || !strings.Contains(err.Error(), newest+" is damaged") {
			t.Errorf("with a bad record in %s, the start gave %v", pattern, err)
		}
	}
}
