package engine

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// A checkpoint is saved, and restored, by copying tables to storage IDs that nothing names yet. The Alter that then
// names them is the one atomic step: it follows the copies in the log, and copies that no Alter follows are discarded.
//
// Swapping Pebble's files would copy less for a large store. But it takes milliseconds for the smallest one, stops every
// reader, and would bring back storage IDs that have been retired, on which plans and caches rely.

// copyBatchBytes bounds the memory of a copy.
const copyBatchBytes = 256 << 10

// Copy gives each ID of to the keys and the state that its counterpart in from has at one point in time. Writes go on
// meanwhile. No Alter may run, and the IDs of to must be empty and in no schema.
func (s *Store) Copy(ctx context.Context, from, to []schema.StorageID) error {
	iter, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	w := s.newWriter(false)
	defer w.release()
	for i := 0; i < len(from) && w.err == nil; i++ {
		w.copyKeys(ctx, iter, stateKey(from[i]), stateKey(from[i]+1), stateKey(to[i]))
		lower, upper := layout.Span(from[i])
		w.copyKeys(ctx, iter, lower, upper, layout.AppendStorage(nil, to[i]))
	}
	return errors.Join(w.commit(), iter.Close())
}

// copyKeys writes the keys from lower to upper again, with prefix in the place of lower.
func (w *writer) copyKeys(ctx context.Context, iter *pebble.Iterator, lower, upper, prefix []byte) {
	iter.SetBounds(lower, upper)
	for valid := iter.First(); valid && w.err == nil; valid = iter.Next() {
		w.key = append(append(w.key[:0], prefix...), iter.Key()[len(lower):]...)
		w.set(w.key, iter.Value())
		if w.batch.Len() >= copyBatchBytes {
			w.check(cmp.Or(w.commit(), ctx.Err()))
			w.batch.Reset()
		}
	}
	w.check(iter.Error())
}

// DiscardAbove removes what an unfinished Copy left in the storage IDs that have not been given out.
func (s *Store) DiscardAbove(last schema.StorageID) error {
	_, firstData := layout.Span(last)
	_, endOfData := layout.Span(math.MaxUint32)
	_, endOfStates := layout.Span(stateTable.ID)
	defer s.retiredAudit.markWritten()
	return errors.Join(s.discardIfAny(firstData, endOfData), s.discardIfAny(stateTable.key(firstData), endOfStates))
}

// discardIfAny looks first, since a range deletion slows reads until it has been flushed.
func (s *Store) discardIfAny(lower, upper []byte) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	found := iter.First()
	if err := iter.Close(); err != nil || !found {
		return err
	}
	return s.db.DeleteRange(lower, upper, pebble.NoSync)
}
