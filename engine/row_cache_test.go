package engine

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// newFlatTable returns the test table without its clustering and static columns.
func newFlatTable() *schema.Table {
	table := newTable().Clone()
	table.Columns = slices.DeleteFunc(table.Columns, func(c *schema.Column) bool {
		return c.Kind == schema.Clustering || c.Kind == schema.Static
	})
	return table.Seal()
}

func flatUpdate(table *schema.Table, w write) mutation.Update {
	update := w.update(newTable())
	update.Table = table
	for i := range update.Rows {
		update.Rows[i].Clustering, update.Rows[i].Key = nil, nil
	}
	return update
}

func onePartition(table *schema.Table, p int) mutation.Query {
	return mutation.Query{Table: table, Keys: []mutation.PartitionKey{partitionKey(p)}, Slices: mutation.AllRows()}
}

func (f *fixture) isCached(table *schema.Table, p int) bool {
	slot, tag := f.rowCache.locate(table.Storage, partitionKey(p).Bytes)
	return slot.holding(tag, table.Storage, partitionKey(p).Bytes) != nil
}

// A token range is always read from Pebble, so it is the witness.
func TestCachedRowsEqualWhatIsStored(t *testing.T) {
	table := newFlatTable()
	r := &trial{fixture: newFixture(t, Config{}, table), Rand: rand.New(rand.NewPCG(1, 0))}
	cachedAnswers := 0
	for step := range 3000 {
		switch w := r.randomWrite(); {
		case step%40 == 0:
			r.config.Clock.Advance(400 * time.Second)
		case step%25 == 0:
			r.floor += 100
			r.must(r.Sweep(r.Context()))
		case w.kind != deleteRange && w.column != colS:
			r.must(r.apply(flatUpdate(table, w)))
		}
		p, witness := r.IntN(domain), wholeTable(table)
		witness.First, witness.Last = partitionKey(p).Token, partitionKey(p).Token
		wasCached := r.isCached(table, p)
		got, want := r.read(onePartition(table, p), 10), r.read(witness, 10)
		if !slices.Equal(got, want) {
			t.Fatalf("step %d: got %q, want %q", step, got, want)
		}
		if wasCached {
			cachedAnswers += len(got)
		}
	}
	if cachedAnswers < 1000 {
		t.Errorf("only %d rows came from the row cache", cachedAnswers)
	}
}

func TestAPurgedTombstoneLeavesTheRowCache(t *testing.T) {
	table := newFlatTable()
	f := newFixture(t, Config{}, table)
	f.must(f.apply(flatUpdate(table, write{kind: deletePartition, time: 10, at: f.now()})))
	for !f.isCached(table, 0) {
		f.read(onePartition(table, 0), 10)
	}
	f.config.Clock.Advance((gcGrace + 1) * time.Second)
	f.must(f.Sweep(t.Context()))
	f.must(f.apply(flatUpdate(table, write{kind: insertMarker, time: 5})))
	if rows := f.read(onePartition(table, 0), 10); len(rows) != 1 {
		t.Errorf("a purged deletion still hides an older write: got %q", rows)
	}
}

func TestCachedRowsAreNeverStale(t *testing.T) {
	table := newFlatTable()
	f := newFixture(t, Config{}, table)
	f.rowCache = newRowCache(2 * cacheBytesPerSlot) // so that rows keep pushing each other out
	var acknowledged [domain]atomic.Int32
	var workers sync.WaitGroup
	for p := range domain {
		workers.Go(func() {
			for v := 1; v <= 3000; v++ {
				update := flatUpdate(table, write{kind: setCell, p: p, column: colV, value: v, time: clock.Micros(v)})
				if err := f.apply(update); err != nil {
					t.Error(err)
				}
				acknowledged[p].Store(int32(v))
			}
		})
		workers.Go(func() {
			query := onePartition(table, p)
			for range 10_000 {
				least, got := acknowledged[p].Load(), int32(0)
				stream, err := f.Scan(&query)
				if err != nil {
					t.Error(err)
					return
				}
				stream.NextPartition()
				if row, _ := stream.Next(); row != nil {
					got = value.ToInt32(row.Cells[0].Value)
				}
				if err := stream.Close(); err != nil || got < least {
					t.Errorf("read %d after %d was acknowledged; error %v", got, least, err)
					return
				}
			}
		})
	}
	workers.Wait()
}

func TestCachedRowsKeepToTheirBudget(t *testing.T) {
	const budget = 64 << 10
	cache, random := newRowCache(budget), rand.New(rand.NewPCG(1, 0))
	for p := range 2000 {
		cache.put(newCachedRow(100, ints(p)[0], mutation.Deletion{}, make([]byte, random.IntN(2*maxCachedRowBytes))))
	}
	var held int64
	for i := range cache.slots {
		held += cache.slots[i].row.Load().size()
	}
	if held > budget || held < budget/2 || held != budget-cache.room.Load() {
		t.Errorf("%d bytes are held and %d are free, of %d", held, cache.room.Load(), budget)
	}
}
