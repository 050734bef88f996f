package engine

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
)

// Range tombstones are stored as fragments that never overlap, each keyed by its end. So the first fragment that ends
// after a row is the only one that can cover it, and a read finds it with one seek.
//
//	| the partition's prefix | layout.RangeTombstone | the end bound's key |  ->  | range record |

// fragments walks one partition's range tombstones in either direction.
type fragments struct {
	iter     *pebble.Iterator
	prefix   []byte // up to and including the kind
	reversed bool
	started  bool
	head     *mutation.RangeTombstone // the next one, or nil
	err      error
}

func fragmentBounds(partition []byte) *pebble.IterOptions {
	return &pebble.IterOptions{
		LowerBound: slices.Concat(partition, []byte{layout.RangeTombstone}),
		UpperBound: slices.Concat(partition, []byte{layout.RangeTombstone + 1}),
	}
}

// enter skips the fragments that lie wholly before a slice. Slices must be entered in the walk's order.
func (f *fragments) enter(slice *mutation.Slice) {
	if f.started && (f.head == nil || !f.isBefore(f.head, slice)) {
		return
	}
	f.started = true
	if !f.reversed {
		f.load(f.iter.SeekGE(f.firstKeyAfter(slice.Start)))
		return
	}
	end := slices.Concat(f.prefix, slice.End.Key)
	f.load(f.iter.SeekGE(end))
	if f.err == nil && (f.head == nil || f.isBefore(f.head, slice)) {
		f.load(f.iter.SeekLT(end))
	}
}

// firstKeyAfter returns the least key of a fragment that ends after a bound.
func (f *fragments) firstKeyAfter(bound mutation.Bound) []byte {
	return slices.Concat(f.prefix, bound.Key, []byte{0})
}

func (f *fragments) isBefore(fragment *mutation.RangeTombstone, slice *mutation.Slice) bool {
	if f.reversed {
		return bytes.Compare(fragment.Start.Key, slice.End.Key) >= 0
	}
	return bytes.Compare(fragment.End.Key, slice.Start.Key) <= 0
}

// takeWithin returns the next fragment if the walk meets it before it leaves the slice.
func (f *fragments) takeWithin(slice *mutation.Slice) *mutation.RangeTombstone {
	if f.head == nil {
		return nil
	}
	if f.reversed {
		return f.takeIf(bytes.Compare(f.head.End.Key, slice.Start.Key) > 0)
	}
	return f.takeIf(bytes.Compare(f.head.Start.Key, slice.End.Key) < 0)
}

// takeUpTo returns the next fragment if the walk meets it no later than that row.
func (f *fragments) takeUpTo(row []byte) *mutation.RangeTombstone {
	if f.head == nil {
		return nil
	}
	if f.reversed {
		return f.takeIf(bytes.Compare(f.head.End.Key, row) > 0)
	}
	return f.takeIf(bytes.Compare(f.head.Start.Key, row) <= 0)
}

func (f *fragments) takeIf(reached bool) *mutation.RangeTombstone {
	if !reached {
		return nil
	}
	taken := f.head
	if f.reversed {
		f.load(f.iter.Prev())
	} else {
		f.load(f.iter.Next())
	}
	return taken
}

func (f *fragments) load(valid bool) {
	f.head = nil
	if valid {
		f.head, f.err = record.ParseRange(f.iter.Value())
	} else {
		f.err = f.iter.Error()
	}
}

// maxWastedSteps is how many replaced fragments a write may step over before it has them cleared away.
const maxWastedSteps = 512

// mergeRange adds a range tombstone. Where it overlaps a stored fragment the stronger deletion stays.
func (w *writer) mergeRange(added *mutation.RangeTombstone) {
	from := added.Start
	for _, old := range w.takeFragments(&added.Slice) {
		if old.Deletion.Merge(added.Deletion) == old.Deletion {
			w.putFragment(from, old.Start, added.Deletion)
			w.putFragment(old.Start, old.End, old.Deletion)
			from = old.End
			continue
		}
		w.putFragment(old.Start, added.Start, old.Deletion)
		w.putFragment(added.End, old.End, old.Deletion)
	}
	w.putFragment(from, added.End, added.Deletion)
}

// takeFragments removes and returns the fragments that overlap a slice.
//
// Deleting up to a bound that keeps moving replaces a fragment each time. Pebble would step over all the earlier ones
// until a compaction reached them, which is quadratic. Under a range deletion they go at the next flush, which it hastens.
func (w *writer) takeFragments(slice *mutation.Slice) (taken []*mutation.RangeTombstone) {
	bounds := fragmentBounds(w.prefix)
	iter, err := w.batch.NewIter(bounds) // it does not see what is added to the batch from here on
	if err != nil {
		w.check(err)
		return nil
	}
	stored := fragments{iter: iter, prefix: bounds.LowerBound}
	stored.enter(slice)
	for old := stored.takeWithin(slice); old != nil; old = stored.takeWithin(slice) {
		taken = append(taken, old)
		w.delete(w.keyOf(layout.RangeTombstone, old.End.Key))
	}
	if iter.Stats().ForwardStepCount[pebble.InternalIterCall]-len(taken) > maxWastedSteps {
		end := bounds.UpperBound
		if stored.head != nil {
			end = iter.Key()
		}
		w.check(w.batch.DeleteRange(stored.firstKeyAfter(slice.Start), end, nil))
	}
	w.check(stored.err)
	w.check(iter.Close())
	return taken
}

func (w *writer) putFragment(start, end mutation.Bound, deletion mutation.Deletion) {
	fragment := mutation.RangeTombstone{Slice: mutation.Slice{Start: start, End: end}, Deletion: deletion}
	if !fragment.IsEmpty() {
		w.value = record.AppendRange(w.value[:0], &fragment)
		w.set(w.keyOf(layout.RangeTombstone, end.Key), w.value)
	}
}
