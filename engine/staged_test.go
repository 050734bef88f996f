package engine

import (
	"bytes"
	"strings"
	"testing"
	"time"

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
