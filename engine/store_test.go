package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

func TestOpenRefusesByName(t *testing.T) {
	f := newFixture(t, Config{Dir: t.TempDir()})
	if _, err := Open(f.config); err == nil || !strings.Contains(err.Error(), "locked by another cassd") {
		t.Errorf("a second open gave %v", err)
	}
	newer := f.config
	newer.Dir = t.TempDir()
	f.must(os.WriteFile(filepath.Join(newer.Dir, "cassd-format-3"), nil, 0o600))
	if _, err := Open(newer); err == nil || !strings.Contains(err.Error(), "format version 3") {
		t.Errorf("a newer store gave %v", err)
	}
	if entries, _ := os.ReadDir(newer.Dir); len(entries) != 1 {
		t.Errorf("the newer store was touched: %v", entries)
	}
}

// tableBytes is the size of the sstables in force.
func (f *fixture) tableBytes() int64 {
	f.must(f.Flush())
	return f.db.Metrics().Total().TablesSize
}

func TestSpaceReturnsAfterGrace(t *testing.T) {
	const rows = 2*chunkRows + 500
	for name, kill := range map[string]func(*mutation.Update, mutation.Deletion){
		"cell": func(u *mutation.Update, d mutation.Deletion) {
			u.Rows[0].Cells[0] = mutation.Cell{Column: colV, Kind: mutation.Tombstone, Stamp: mutation.Stamp{Time: d.Time, Expiry: d.At}}
		},
		"ttl": func(u *mutation.Update, d mutation.Deletion) {
			u.Rows[0].Cells[0].Stamp = mutation.NewStamp(d.Time, 5, d.At)
		},
		"row":       func(u *mutation.Update, d mutation.Deletion) { u.Rows[0].Deletion = d },
		"partition": func(u *mutation.Update, d mutation.Deletion) { u.Deletion = d },
		"range": func(u *mutation.Update, d mutation.Deletion) {
			u.Ranges = []mutation.RangeTombstone{{Slice: mutation.AllRows()[0], Deletion: d}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := newTable()
			f := newFixture(t, Config{}, table)
			for i := range rows {
				f.must(f.apply(insertion(table, 1, i, i, mutation.Stamp{Time: 1})))
			}
			full := f.tableBytes()
			for i := range rows {
				update := insertion(table, 1, i, i, mutation.Stamp{Time: 1})
				kill(&update, mutation.Deletion{Present: true, Time: 2, At: f.now()})
				f.must(f.apply(update))
			}
			f.config.Clock.Advance((gcGrace - 100) * time.Second)
			if f.must(f.Sweep(t.Context())); f.storedKeys(table.Storage) == 0 {
				t.Fatal("the tombstones went before gc_grace_seconds")
			}
			f.restart()
			f.config.Clock.Advance(200 * time.Second)
			f.must(f.Sweep(t.Context()))
			if keys, size := f.storedKeys(table.Storage), f.tableBytes(); keys != 0 || size > full/10 {
				t.Errorf("%d keys and %d of %d bytes are left", keys, size, full)
			}
		})
	}
}

func TestSweeperRunsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := newTable()
		table.Options.GCGraceSeconds = 30
		f := newFixture(t, Config{Memory: true}, table)
		f.must(f.apply(insertion(table, 1, 1, 1, mutation.NewStamp(1, 5, f.now()))))
		time.Sleep(time.Minute) // the bubble's clock, not the real one
		if keys := f.storedKeys(table.Storage); keys != 0 {
			t.Errorf("%d keys are left", keys)
		}
	})
}

func TestRetiredStorageIsEmptiedAndRefusesWrites(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{}, table)
	f.must(f.apply(insertion(table, 1, 1, 1, mutation.Stamp{})))
	truncated := table.Clone()
	truncated.Storage++
	f.alter(truncated)
	if err := f.apply(insertion(table, 1, 1, 1, mutation.Stamp{})); !errors.Is(err, ErrStaleSchema) {
		t.Errorf("a write to the old storage gave %v", err)
	}
	if keys := f.storedKeys(table.Storage, truncated.Storage); keys != 0 {
		t.Errorf("%d keys are left", keys)
	}
}

func TestConcurrentWritersLoseNoCell(t *testing.T) {
	const writers, each = 4, 300
	table := newTable()
	f := newFixture(t, Config{Memory: true}, table)
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range each {
				if err := f.apply(write{kind: setCell, column: colM, key: writer*each + i}.update(table)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if got := strings.Count(f.read(wholeTable(table), 10)[0], ":"); got != writers*each {
		t.Errorf("the map has %d entries of %d", got, writers*each)
	}
}

// A power cut keeps a random part of what was not synced. The store must open with a prefix of the writes, which with
// SyncEveryCommit holds all that were acknowledged.
func TestPowerCutKeepsAPrefix(t *testing.T) {
	for seed := range uint64(20) {
		random, files, table := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem(), newTable()
		config := Config{fs: files, SyncEveryCommit: seed%2 == 0}
		f := newFixture(t, config, table)
		written := 1 + random.IntN(1500)
		for i := range written {
			f.must(f.apply(insertion(table, 1, i, i, mutation.Stamp{Time: clock.Micros(i)})))
		}
		f.must(f.Sync())
		config.fs = files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: random.IntN(100), RNG: random})
		got := newFixture(t, config, table).read(wholeTable(table), 5000)
		if all := f.read(wholeTable(table), 5000); strings.Join(got, "") != strings.Join(all[:len(got)], "") {
			t.Errorf("seed %d: the %d rows that are left are not the first", seed, len(got))
		}
		if config.SyncEveryCommit && len(got) != written {
			t.Errorf("seed %d: %d of %d acknowledged rows are left", seed, len(got), written)
		}
	}
}

func TestAReadStopsAsSoonAsItsContextEnds(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{Memory: true}, table)
	query := mutation.Query{Table: table, Keys: []mutation.PartitionKey{partitionKey(1), partitionKey(2)}, Slices: mutation.AllRows()}
	stream, err := f.Scan(&query)
	f.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	var cursor mutation.Cursor
	cursor.Open(ctx, stream, &query)
	first := cursor.NextPartition()
	cancel()
	if second, err := cursor.NextPartition(), cursor.Close(); first == nil || second != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("the read gave %v, then %v, and ended with %v", first, second, err)
	}
}
