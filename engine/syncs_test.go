package engine

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestSyncsReachTheDiskAfterASnapshot(t *testing.T) {
	dir := t.TempDir()
	var syncs atomic.Int64
	files := errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		isLiveLog := filepath.Dir(op.Path) == filepath.Join(dir, "pebble") && strings.HasSuffix(op.Path, ".log")
		if isLiveLog && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			syncs.Add(1)
		}
		return nil
	}))
	f := newFixture(t, Config{Dir: dir, fs: files}, newTable())
	_, err := f.TakeSnapshot("a", 0, nil)
	f.must(err)
	for i := range 5 {
		before := syncs.Load()
		f.must(f.PutLocal(LocalTable{ID: firstLocalStorage}, Entry{Key: []byte("vote"), Value: []byte{byte(i)}}))
		f.must(f.SyncToDisk())
		if syncs.Load() == before {
			t.Fatalf("promise %d did not wait for the disk", i)
		}
	}
}
