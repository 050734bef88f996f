package engine

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

var (
	smallBatches = Config{maxBatchBytes: 64 << 10, pieceBytes: 4 << 10, sweepInterval: neverSweep}
	longKey      = mutation.PartitionKeyOf(bytes.Repeat([]byte("k"), 1000))
)

func TestALargeCollectionUnderALongKeyFitsNoBatchAndIsIndexed(t *testing.T) {
	const elements = 500
	f := newFixture(t, smallBatches, newTable())
	add := func(first, count int, stamp mutation.Stamp) {
		row := newRow(f.tables[0], 1, 0)
		for _, n := range rangeOfInts(first, count) {
			row.Cells = append(row.Cells, mutation.Cell{Column: colM, Stamp: stamp, Path: n, Key: n, Value: n})
		}
		f.must(f.apply(mutation.Update{Table: f.tables[0], Key: longKey, Rows: []mutation.Row{row}}))
	}
	expect := func(when string, entries int) {
		if found := f.storedKeys(101); found != entries {
			t.Fatalf("%s, the index has %d entries, and not %d", when, found, entries)
		}
	}
	add(0, elements, mutation.Stamp{Time: 1})
	indexed := withIndexes(f.tables[0], colM)
	indexed.Indexes[0].Target = schema.Values
	f.alter(indexed)
	f.AwaitBuilds(t.Context(), time.Minute)
	expect("after the build", elements)
	add(elements, 1, mutation.Stamp{Time: 3})
	expect("after one more element", elements+1)
	f.must(f.apply(mutation.Update{Table: indexed, Key: longKey, Deletion: mutation.Deletion{Present: true, Time: 2, At: f.now()}}))
	expect("after a deletion of the older ones", 1)
	add(0, elements, mutation.NewStamp(4, clock.TTL(10), f.now()))
	expect("after a large write", elements+1)
	f.config.Clock.Advance(2 * gcGrace * time.Second)
	f.must(f.Sweep(t.Context()))
	expect("after a sweep", 1)
}

func rangeOfInts(first, count int) (values [][]byte) {
	for n := range count {
		values = append(values, ints(first+n)...)
	}
	return values
}

func TestADeleteOfTooManyViewRowsIsRefusedWhole(t *testing.T) {
	const rows = 200
	table := withIndexes(newTable(), colV)
	f := newFixture(t, smallBatches, table, newView(table, 105, colV, colA, colB))
	for a := range rows {
		update := insertion(table, 0, a, a, mutation.Stamp{Time: 1})
		update.Key = longKey
		f.must(f.apply(update))
	}
	f.Store.config.maxBatchBytes = 1 << 10
	err := f.apply(mutation.Update{Table: table, Key: longKey, Deletion: mutation.Deletion{Present: true, Time: 2}})
	if left := f.storedKeys(100, 101, 105); err == nil || !strings.Contains(err.Error(), "fewer rows") || left != 3*rows {
		t.Errorf("got %v, and %d keys are left", err, left)
	}
}

func TestACrashInAStagedWriteChangesNoResult(t *testing.T) {
	const rows, cuts = 60, 16
	disk, table := vfs.NewCrashableMem(), withIndexes(newTable(), colV)
	config := Config{fs: disk, pieceBytes: 128, sweepInterval: neverSweep}
	f := newFixture(t, config, table)
	// Each version deletes the one before it, and leaves out one more of its rows.
	write := func(version int) {
		at := clock.Micros(2 * version)
		deletion := mutation.Deletion{Present: true, Time: at, At: f.now()}
		updates := []mutation.Update{{Table: table, Key: partitionKey(0), Deletion: deletion}}
		for a := range rows - version {
			updates = append(updates, insertion(table, 0, a, version, mutation.Stamp{Time: at + 1}))
		}
		f.must(f.apply(updates...))
		f.must(f.Sync())
	}
	write(0)
	_, before := newestLog(f, disk)
	write(1)
	name, after := newestLog(f, disk)

	withSurplus := map[int]bool{} // by the version that has survived
	for cut := range cuts + 1 {
		config.fs = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
		file, err := config.fs.Create(name, vfs.WriteCategoryUnspecified)
		f.must(err)
		_, err = file.Write(slices.Clone(after[:len(before)+(len(after)-len(before))*cut/cuts]))
		f.must(err)
		f.must(file.Close())

		crashed := newFixture(t, config, table)
		all := crashed.read(wholeTable(table), rows)
		survivor := rows - len(all)
		if survivor != 0 && survivor != 1 {
			t.Fatalf("cut %d leaves %d rows", cut, len(all))
		}
		for version := range 2 {
			got := crashed.read(searchOf(table, lookup(table.Indexes[0], schema.Equal, version)), 7)
			if version == survivor && !slices.Equal(got, all) || version != survivor && len(got) > 0 {
				t.Errorf("cut %d leaves version %d, and the index finds %d rows of version %d", cut, survivor, len(got), version)
			}
		}
		if crashed.storedKeys(table.Indexes[0].Storage) > len(all) {
			withSurplus[survivor] = true
		}
	}
	if len(withSurplus) != 2 {
		t.Errorf("the cuts should fall both before the rows and after them: %v", withSurplus)
	}
}

// newestLog returns the path and the bytes of Pebble's log. A crash leaves some prefix of them.
func newestLog(f *fixture, disk vfs.FS) (path string, content []byte) {
	names, err := disk.List(f.pebbleDir())
	f.must(err)
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") })
	path = disk.PathJoin(f.pebbleDir(), slices.Max(names))
	file, err := disk.Open(path)
	f.must(err)
	content, err = io.ReadAll(file)
	f.must(err)
	f.must(file.Close())
	return path, content
}
