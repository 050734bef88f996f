package engine

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

func withIndexes(table *schema.Table, columns ...schema.ColumnID) *schema.Table {
	indexed := table.Clone()
	for i, column := range columns {
		indexed.Indexes = append(indexed.Indexes, &schema.Index{Storage: schema.StorageID(101 + i), Column: column})
	}
	return indexed
}

func lookup(index *schema.Index, operator schema.Operator, operand int) mutation.Lookup {
	return mutation.Lookup{Index: index, Predicate: schema.Predicate{Column: index.Column, Operator: operator, Values: ints(operand)}}
}

func searchOf(table *schema.Table, lookups ...mutation.Lookup) mutation.Query {
	query := wholeTable(table)
	query.Lookups = lookups
	return query
}

// rowsRead counts the stored rows that a scan gives, before any filter.
func (f *fixture) rowsRead(query mutation.Query) (count int) {
	stream, err := f.Scan(&query)
	f.must(err)
	for partition := stream.NextPartition(); partition != nil; partition = stream.NextPartition() {
		eachFragment(partition, stream, nil, func(*mutation.Row, mutation.Deletion) bool {
			count++
			return true
		})
	}
	f.must(stream.Close())
	return count
}

// await returns when background work has made something true. Only a failing test reaches the deadline.
func (f *fixture) await(what string, holds func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); runtime.Gosched() {
		if time.Now().After(deadline) {
			f.Fatalf("still waiting for %s", what)
		}
	}
}

func TestAnIndexQueryReadsWhatMatches(t *testing.T) {
	const rows, wide = 6000, 3000
	table := withIndexes(newTable(), colV, colA)
	f := newFixture(t, Config{Memory: true}, table)
	for i := range rows { // partition 0 is wide, and the others have 5 rows
		if i < wide {
			f.must(f.apply(insertion(table, 0, i+5, i, mutation.Stamp{})))
		} else {
			f.must(f.apply(insertion(table, i/5, i%5, i, mutation.Stamp{})))
		}
	}
	v, a := table.Indexes[0], table.Indexes[1]
	within := func(p int, query mutation.Query) mutation.Query {
		query.IsRange, query.Keys = false, []mutation.PartitionKey{partitionKey(p)}
		return query
	}
	for name, c := range map[string]struct {
		query mutation.Query
		want  int
	}{
		"no lookup":                   {wholeTable(table), rows},
		"one value":                   {searchOf(table, lookup(v, schema.Equal, 4000)), 1},
		"an absent value":             {searchOf(table, lookup(v, schema.Equal, -1)), 0},
		"a clustering value":          {searchOf(table, lookup(a, schema.Equal, 2)), 600},
		"a range":                     {searchOf(table, lookup(v, schema.Greater, 3989), lookup(v, schema.Less, 4010)), 20},
		"the narrower of two values":  {searchOf(table, lookup(a, schema.Equal, 0), lookup(v, schema.Equal, 4000)), 1},
		"two values that no row has":  {searchOf(table, lookup(a, schema.Equal, 0), lookup(a, schema.Equal, 1)), 2}, // by maxLeaps
		"a range narrower than value": {searchOf(table, lookup(a, schema.Equal, 0), lookup(v, schema.Less, 100)), 0},
		"a range and a value":         {searchOf(table, lookup(a, schema.Equal, 0), lookup(v, schema.Greater, 5899)), 20},
		"a value narrower than range": {searchOf(table, lookup(v, schema.Greater, 0), lookup(a, schema.Equal, 0)), 600},
		"the narrower of two ranges":  {searchOf(table, lookup(v, schema.Greater, 0), lookup(a, schema.Less, 5)), 3000},
		"a value in a wide partition": {within(0, searchOf(table, lookup(v, schema.Equal, 7))), 1},
		"a range in a wide partition": {within(0, searchOf(table, lookup(v, schema.Less, 500))), 500},
		// Here the index would cost more than the partition does.
		"a range in a small partition": {within(1000, searchOf(table, lookup(v, schema.Less, 5001))), 5},
	} {
		if got := f.rowsRead(c.query); got != c.want {
			t.Errorf("%s: %d rows were read, want %d", name, got, c.want)
		}
	}
}

func TestStaleEntriesGo(t *testing.T) {
	for name, c := range map[string]struct {
		change      write
		atOnce, end int // entries
	}{
		"overwrite":        {write{kind: setCell, value: 2, time: 20}, 1, 1},
		"older overwrite":  {write{kind: setCell, value: 2, time: 5}, 1, 1},
		"ttl":              {write{kind: setCell, value: 1, time: 20, ttl: 5}, 1, 0},
		"cell delete":      {write{kind: deleteCell, time: 20}, 0, 0},
		"row delete":       {write{kind: deleteRow, time: 20}, 0, 0},
		"older row delete": {write{kind: deleteRow, time: 5}, 1, 1},
		"range delete":     {write{kind: deleteRange, time: 20, rows: interval{end: bound{after: true}}}, 0, 0},
		"partition delete": {write{kind: deletePartition, time: 20}, 0, 0},
	} {
		table := withIndexes(newTable(), colV)
		f, index := newFixture(t, Config{Memory: true}, table), table.Indexes[0]
		f.must(f.apply(insertion(table, 0, 0, 1, mutation.Stamp{Time: 10})))
		c.change.column, c.change.at = colV, f.now()
		f.must(f.apply(c.change.update(table)))
		atOnce := f.storedKeys(index.Storage)
		f.config.Clock.Advance(10 * time.Second)
		answers := len(f.read(searchOf(table, lookup(index, schema.Greater, 0)), 10))
		f.config.Clock.Advance(gcGrace * time.Second)
		f.must(f.Sweep(t.Context()))
		if end := f.storedKeys(index.Storage); atOnce != c.atOnce || answers != c.end || end != c.end {
			t.Errorf("%s: %d entries at once, %d answers, and %d entries after the grace", name, atOnce, answers, end)
		}
	}
}

func TestDeletingMoreThanIsComparedLeavesTheRestDerived(t *testing.T) {
	const rows = maxComparedBytes / 50 // an entry and a view row together are longer
	table := withIndexes(newTable(), colV)
	view := newView(table, 105, colV, colP, colA, colB)
	f := newFixture(t, Config{Memory: true}, table, view)
	updates := make([]mutation.Update, rows)
	for a := range updates {
		updates[a] = insertion(table, 0, a, a, mutation.Stamp{Time: clock.Micros(a % 2 * 10)})
	}
	f.must(f.apply(updates...))
	f.must(f.apply(write{kind: deletePartition, time: 5, at: f.now()}.update(table)))
	if entries, viewRows := f.storedKeys(table.Indexes[0].Storage), f.storedKeys(view.Storage); entries != rows/2 || viewRows != rows/2 {
		t.Errorf("%d entries and %d view rows for %d rows", entries, viewRows, rows/2)
	}
}

func TestALargeBuildLetsWritesPassAndResumesAfterARestart(t *testing.T) {
	const partitions, width = 250, 100
	table := newTable()
	f := newFixture(t, Config{SyncEveryCommit: true}, table)
	ring := make([]int, partitions)
	for p := range ring {
		ring[p] = p
		var updates []mutation.Update
		for a := range width {
			updates = append(updates, insertion(table, p, a, a%7, mutation.Stamp{Time: 1}))
		}
		f.must(f.apply(updates...))
	}
	slices.SortFunc(ring, func(a, b int) int { return partitionKey(a).Compare(partitionKey(b)) })

	// The build is held up by the lock of a late partition, which no other partition shares.
	var free []int
	held := -1
	for _, p := range slices.Backward(ring[:partitions-20]) {
		free = slices.DeleteFunc(slices.Clone(ring), func(q int) bool { return stripeOf(partitionKey(q)) == stripeOf(partitionKey(p)) })
		if held = p; len(free) == partitions-1 {
			break
		}
	}
	lock := &f.locks[stripeOf(partitionKey(held))]
	lock.Lock()
	table = withIndexes(table, colV)
	index, view := table.Indexes[0], newView(table, 105, colV, colP, colA, colB)
	f.alter(table, view)
	progress := f.catalog.Load().states[index.Storage]
	f.await("a checkpoint", func() bool { return progress.buildFrom() > mutation.MinToken })

	for _, p := range free { // on both sides of where the build has come to
		f.must(f.apply(insertion(table, p, 0, 99, mutation.Stamp{Time: 2})))
	}
	query := searchOf(table, lookup(index, schema.Equal, 99))
	if got := len(f.read(query, 5000)); got != len(free) || f.IsBuilt(index.Storage) || f.IsBuilt(view.Storage) {
		t.Errorf("during the build: %d rows match of %d, and built is %v", got, len(free), f.IsBuilt(index.Storage))
	}

	f.stop()
	lock.Unlock()
	f.must(f.Close())
	var err error
	f.Store, err = Open(f.config)
	f.must(err)
	stored, err := f.loadState(index.Storage)
	if f.must(err); stored.has(built) || stored.buildFrom() == mutation.MinToken {
		t.Errorf("after the restart: built is %v, from token %d", stored.has(built), stored.buildFrom())
	}
	f.alter(table, view)
	f.await("the build's end", func() bool { return f.IsBuilt(index.Storage) && f.IsBuilt(view.Storage) })
	if got := f.rowsRead(query); got != len(free) {
		t.Errorf("%d rows are read for %d matches", got, len(free))
	}
	if entries, viewRows := f.storedKeys(index.Storage), f.storedKeys(view.Storage); entries != partitions*width || viewRows != entries {
		t.Errorf("%d entries and %d view rows for %d rows", entries, viewRows, partitions*width)
	}
}

func TestASmallBuildIsCompleteAtOnce(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{Memory: true}, table)
	for i := range 500 {
		f.must(f.apply(insertion(table, i/10, i%10, i, mutation.Stamp{})))
	}
	table = withIndexes(table, colV)
	f.alter(table)
	if got := f.rowsRead(searchOf(table, lookup(table.Indexes[0], schema.Equal, 7))); got != 1 {
		t.Errorf("%d rows are read for one match", got)
	}
}

func TestAWriteUnderATombstoneThatIsBeingPurgedDoesNotReappearUnindexed(t *testing.T) {
	everyRow := interval{end: bound{after: true}}
	for _, tombstone := range []write{{kind: deletePartition}, {kind: deleteRange, rows: everyRow}} {
		table := withIndexes(newTable(), colV)
		f := newFixture(t, Config{Memory: true, sweepInterval: neverSweep}, table)
		updates := make([]mutation.Update, chunkRows+1)
		for a := range updates {
			updates[a] = insertion(table, 0, a, a, mutation.Stamp{Time: 10})
		}
		tombstone.time, tombstone.at = 5, f.now()
		f.must(f.apply(slices.Concat(updates, []mutation.Update{tombstone.update(table)})...))
		judge := mutation.Judge{Table: table, Now: f.now() + gcGrace + 1}
		for next := (chunk{key: partitionKey(0)}); !next.last; {
			next.slice = mutation.Slice{Start: next.slice.End, End: mutation.AllRows()[0].End}
			f.must(f.reworkChunk(table, &next, func(w *writer, c *chunk) { w.purge(judge, c) }))
			if !next.last {
				f.must(f.apply(insertion(table, 0, -1, -1, mutation.Stamp{Time: 1})))
			}
		}
		if rows, entries := f.storedKeys(table.Storage), f.storedKeys(table.Indexes[0].Storage); rows != len(updates) || entries != rows {
			t.Errorf("%d stored keys and %d entries for %d live rows", rows, entries, len(updates))
		}
	}
}
