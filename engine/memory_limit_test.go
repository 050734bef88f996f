package engine

import (
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// The manifest names each new file by its first and last key, and no limit counts it.
func TestTheManifestOfAStoreInMemoryStaysSmall(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{Memory: true, Disk: NewDisk()}, table)
	for i := range 100 {
		update := insertion(table, 1, 1, i, mutation.Stamp{Time: clock.Micros(i)})
		update.Key = mutation.PartitionKeyOf(make([]byte, 16<<10))
		f.must(f.apply(update))
		f.must(f.Flush())
	}
	files := f.config.Disk.files
	names, err := files.List("memory/pebble")
	f.must(err)
	for _, name := range names {
		if info, err := files.Stat("memory/pebble/" + name); err == nil && info.Size() > 2<<20 { // an old file may have gone
			t.Errorf("%s takes %d bytes", name, info.Size())
		}
	}
}
