package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// A range that grows at either end must spare its neighbours, and leave no trail for later reads and writes to cross.
func TestAGrowingRangeDeletionLeavesNoTrail(t *testing.T) {
	const deletions, far = 2 * maxWastedSteps, 10_000
	for _, direction := range []int{1, -1} {
		table := newTable()
		f := newFixture(t, Config{}, table)
		deleteBetween := func(a, b int, at clock.Micros) {
			slice := mutation.Slice{
				Start: mutation.NewBound(table, ints(min(a, b)), false), End: mutation.NewBound(table, ints(max(a, b)), true),
			}
			f.must(f.apply(mutation.Update{Table: table, Key: partitionKey(1), Ranges: []mutation.RangeTombstone{
				{Slice: slice, Deletion: mutation.Deletion{Present: true, Time: at, At: f.now()}},
			}}))
		}
		deleteBetween(-direction, -far*direction, 1)
		deleteBetween(far*direction, far*direction, 1)
		deleteBetween(5*direction, 5*direction, far)
		for i := range deletions {
			deleteBetween(0, i*direction, clock.Micros(1+i))
		}
		for a, written := range map[int]clock.Micros{-1: 1, 0: 1, 5: far, deletions - 1: 1, deletions: 1, far: 1} {
			f.must(f.apply(insertion(table, 1, a*direction, 0, mutation.Stamp{Time: written})))
		}
		want := []string{fmt.Sprintf("p=1 a=%d b=0 v=0 ", deletions*direction)}
		if got := f.read(wholeTable(table), 10); !slices.Equal(got, want) {
			t.Errorf("direction %d: got %q, want %q", direction, got, want)
		}

		f.must(f.Flush())
		iter, err := f.db.NewIter(rangeKeyBounds(layout.AppendPrefix(nil, table.Storage, partitionKey(1))))
		f.must(err)
		live := 0
		for iter.First(); iter.Valid(); iter.Next() {
			live++
		}
		if steps := iter.Stats().ForwardStepCount[pebble.InternalIterCall]; live != 5 || steps > live+maxWastedSteps {
			t.Errorf("direction %d: %d pieces take %d steps", direction, live, steps)
		}
		f.must(iter.Close())
	}
}
