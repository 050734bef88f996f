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

// A checkpoint is saved by copying tables to storage IDs that nothing names yet, and what a restore cannot revert is copied
// back in the same way. The Alter that then names the IDs is the one atomic step: it follows the copies in the log, and
// copies that no Alter follows are discarded.
//
// Swapping Pebble's files would copy less for a large store. But it takes milliseconds for the smallest one, stops every
// reader, and would bring back storage IDs that have been retired, on which plans and caches rely.

// copyBatchBytes bounds the memory of a copy.
const copyBatchBytes = 256 << 10

// Save gives each pair's Copy the keys and the state that its Live has at one point in time. Writes go on meanwhile. No Alter
// may run, and the copies must be empty and in no schema. Unless an Alter then names them, DiscardAbove must follow.
func (s *Store) Save(ctx context.Context, pairs []Pair) error {
	begun := s.beginJournals(pairs...)
	facts, err := s.copyEach(ctx, pairs, func(pair Pair) (from, to schema.StorageID) { return pair.Live, pair.Copy })
	for i := range facts {
		s.journals.describe(begun[i], facts[i])
	}
	return err
}

// CopyBack is Save in the other direction: it fills each pair's Live, which must be empty and in no schema.
func (s *Store) CopyBack(ctx context.Context, pairs []Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	facts, err := s.copyEach(ctx, pairs, func(pair Pair) (from, to schema.StorageID) { return pair.Copy, pair.Live })
	if err != nil {
		return err
	}
	for i, j := range s.beginJournals(pairs...) {
		s.journals.describe(j, facts[i])
	}
	return nil
}

func (s *Store) copyEach(ctx context.Context, pairs []Pair, direction func(Pair) (from, to schema.StorageID)) ([]copyFacts, error) {
	iter, err := s.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	w := s.newWriter(false)
	defer w.release()
	facts := make([]copyFacts, len(pairs))
	for i := 0; i < len(pairs) && w.err == nil; i++ {
		from, to := direction(pairs[i])
		w.copyKeys(ctx, iter, stateKey(from), stateKey(from+1), stateKey(to))
		lower, upper := layout.Span(from)
		facts[i].keys = w.copyKeys(ctx, iter, lower, upper, layout.AppendStorage(nil, to))
	}
	if err := errors.Join(w.commit(), iter.Close()); err != nil {
		return nil, err
	}
	for i, pair := range pairs {
		saved, err := s.loadState(pair.Copy)
		if err != nil {
			return nil, err
		}
		facts[i].flags = storageFlags(saved.flags.Load())
	}
	return facts, nil
}

// copyKeys writes the keys from lower to upper again, with prefix in the place of lower, and counts them.
func (w *writer) copyKeys(ctx context.Context, iter *pebble.Iterator, lower, upper, prefix []byte) (keys int) {
	iter.SetBounds(lower, upper)
	for valid := iter.First(); valid && w.err == nil; valid = iter.Next() {
		w.key = append(append(w.key[:0], prefix...), iter.Key()[len(lower):]...)
		w.set(w.key, iter.Value())
		keys++
		if w.batch.Len() >= copyBatchBytes {
			w.check(cmp.Or(w.commitPiece(), ctx.Err()))
		}
	}
	w.check(iter.Error())
	return keys
}

// DiscardAbove removes what an unfinished copy left in the storage IDs that have not been given out.
func (s *Store) DiscardAbove(last schema.StorageID) error {
	s.journals.forget(func(pair Pair) bool { return max(pair.Live, pair.Copy) > last })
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
