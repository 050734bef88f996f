package engine

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
)

// Range tombstones are stored as pieces that never overlap, each keyed by its end. So the first piece that ends
// after a row is the only one that can cover it, and a read finds it with one seek.
//
//	| the partition's prefix | layout.RangeTombstone | the end bound's key |  ->  | range record |

// storedRanges walks one partition's range tombstones in either direction.
type storedRanges struct {
	iter     *pebble.Iterator
	prefix   []byte // up to and including the kind
	reversed bool
	started  bool
	head     *mutation.RangeTombstone // the next one, or nil
	err      error
}

func rangeKeyBounds(partition []byte) *pebble.IterOptions {
	return &pebble.IterOptions{
		LowerBound: slices.Concat(partition, []byte{layout.RangeTombstone}),
		UpperBound: slices.Concat(partition, []byte{layout.RangeTombstone + 1}),
	}
}

// enter skips the pieces that lie wholly before a slice. Slices must be entered in the walk's order.
func (r *storedRanges) enter(slice *mutation.Slice) {
	if r.started && (r.head == nil || !r.isBefore(r.head, slice)) {
		return
	}
	r.started = true
	if !r.reversed {
		r.load(r.iter.SeekGE(r.firstKeyAfter(slice.Start)))
		return
	}
	end := slices.Concat(r.prefix, slice.End.Key)
	r.load(r.iter.SeekGE(end))
	if r.err == nil && (r.head == nil || r.isBefore(r.head, slice)) {
		r.load(r.iter.SeekLT(end))
	}
}

// firstKeyAfter returns the least key of a piece that ends after a bound.
func (r *storedRanges) firstKeyAfter(bound mutation.Bound) []byte {
	return slices.Concat(r.prefix, bound.Key, []byte{0})
}

func (r *storedRanges) isBefore(piece *mutation.RangeTombstone, slice *mutation.Slice) bool {
	if r.reversed {
		return bytes.Compare(piece.Start.Key, slice.End.Key) >= 0
	}
	return bytes.Compare(piece.End.Key, slice.Start.Key) <= 0
}

// takeWithin returns the next piece if the walk meets it before it leaves the slice.
func (r *storedRanges) takeWithin(slice *mutation.Slice) *mutation.RangeTombstone {
	if r.head == nil {
		return nil
	}
	if r.reversed {
		return r.takeIf(bytes.Compare(r.head.End.Key, slice.Start.Key) > 0)
	}
	return r.takeIf(bytes.Compare(r.head.Start.Key, slice.End.Key) < 0)
}

// takeUpTo returns the next piece if the walk meets it no later than that row.
func (r *storedRanges) takeUpTo(row []byte) *mutation.RangeTombstone {
	if r.head == nil {
		return nil
	}
	if r.reversed {
		return r.takeIf(bytes.Compare(r.head.End.Key, row) > 0)
	}
	return r.takeIf(bytes.Compare(r.head.Start.Key, row) <= 0)
}

func (r *storedRanges) takeIf(reached bool) *mutation.RangeTombstone {
	if !reached {
		return nil
	}
	taken := r.head
	if r.reversed {
		r.load(r.iter.Prev())
	} else {
		r.load(r.iter.Next())
	}
	return taken
}

func (r *storedRanges) load(valid bool) {
	r.head = nil
	if valid {
		r.head, r.err = record.ParseRange(r.iter.Value())
	} else {
		r.err = r.iter.Error()
	}
}

// maxWastedSteps is how many replaced pieces a write may step over before it has them cleared away.
const maxWastedSteps = 512

// mergeRange adds a range tombstone. Where it overlaps a stored piece the stronger deletion stays.
func (w *writer) mergeRange(added *mutation.RangeTombstone) {
	from := added.Start
	for _, old := range w.takeRanges(&added.Slice) {
		if old.Deletion.Merge(added.Deletion) == old.Deletion {
			w.putRange(from, old.Start, added.Deletion)
			w.putRange(old.Start, old.End, old.Deletion)
			from = old.End
			continue
		}
		w.putRange(old.Start, added.Start, old.Deletion)
		w.putRange(added.End, old.End, old.Deletion)
	}
	w.putRange(from, added.End, added.Deletion)
}

// takeRanges removes and returns the pieces that overlap a slice.
//
// Deleting up to a bound that keeps moving replaces a piece each time. Pebble would step over all the earlier ones
// until a compaction reached them, which is quadratic. Under a range deletion they go at the next flush, which it hastens.
func (w *writer) takeRanges(slice *mutation.Slice) (taken []*mutation.RangeTombstone) {
	bounds := rangeKeyBounds(w.prefix)
	iter, err := w.batch.NewIter(bounds) // it does not see what is added to the batch from here on
	if err != nil {
		w.check(err)
		return nil
	}
	stored := storedRanges{iter: iter, prefix: bounds.LowerBound}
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
		// Every piece in there has been deleted singly, on which journals rely.
		w.check(w.batch.DeleteRange(stored.firstKeyAfter(slice.Start), end, nil))
	}
	w.check(stored.err)
	w.check(iter.Close())
	return taken
}

func (w *writer) putRange(start, end mutation.Bound, deletion mutation.Deletion) {
	piece := mutation.RangeTombstone{Slice: mutation.Slice{Start: start, End: end}, Deletion: deletion}
	if !piece.IsEmpty() {
		w.value = record.AppendRange(w.value[:0], &piece)
		w.set(w.keyOf(layout.RangeTombstone, end.Key), w.value)
	}
}
