package engine

import (
	"bytes"
	"cmp"
	"errors"
	"iter"

	"github.com/cassd/cassd/engine/mutation"
)

// Each index entry repeats its row's key, so a small write can change gigabytes of them: it may delete a wide partition, or
// a collection that has grown over many requests. Such a write is staged. Its new entries are committed first, in pieces,
// then its rows and view rows in one batch, and then the removal of its old entries, in pieces again.
//
// An index thus has every entry that its rows need at all times. Readers judge each row that an index names, so the entries
// that a crash leaves behind cost space and time, and change no result.

const (
	// pieceBytes bounds a batch of work that needs no atomicity.
	pieceBytes = 4 << 20
	// unstagedPieces is how many pieces' worth of derived keys a write may change before it is staged.
	unstagedPieces = 8
)

var errNeedsStaging = errors.New("the write changes too many derived keys for one batch")

func (s *Store) pieceBytes() int { return cmp.Or(s.config.pieceBytes, pieceBytes) }

func (w *writer) isFullPiece() bool { return w.batch.Len() >= w.store.pieceBytes() }

// commitPiece commits the batch and starts another.
func (w *writer) commitPiece() error {
	defer w.batch.Reset()
	return w.commit()
}

func (w *writer) putDerived(key, value []byte) {
	w.derivedBytes += len(key) + len(value)
	if !w.isStaged && w.derivedBytes > unstagedPieces*w.store.pieceBytes() {
		w.check(errNeedsStaging)
	}
	w.put(key, value)
}

// commitWork commits what fill adds to the empty batch. It calls fill again if the write must be staged.
func (w *writer) commitWork(fill func()) error {
	fill()
	if !errors.Is(w.err, errNeedsStaging) {
		return w.commit()
	}
	w.batch.Reset()
	clear(w.cached)
	w.err, w.cached, w.isStaged = nil, w.cached[:0], true
	fill()
	if w.err != nil {
		return w.err
	}
	s := w.store
	origin, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	before := clones{origin}
	if err := s.addEntries(w.staged, w.batch, before); err != nil {
		return errors.Join(err, s.removeEntries(w.staged, w.batch, before), origin.Close())
	}
	if err := w.commit(); err != nil {
		return errors.Join(err, origin.Close())
	}
	// The write is made, so its caller must not be told otherwise.
	if err := errors.Join(s.removeEntries(w.staged, before, s.db), origin.Close()); err != nil {
		s.config.Logger.Error("removing old index entries failed", "error", err)
	}
	return nil
}

// addEntries commits the entries that some regions have in one version of the store, and lack in another.
func (s *Store) addEntries(regions []region, having, lacking iterators) error {
	w := s.newWriter(false)
	defer w.release()
	for _, at := range regions {
		w.eachEntryOnlyIn(having, lacking, at, func(key, value []byte) {
			if w.isFullPiece() {
				w.check(cmp.Or(w.commitPiece(), s.checkRoom(forReplicas, 0)))
			}
			w.set(key, value)
		})
	}
	return w.commit()
}

// removeEntries deletes those that addEntries would add.
func (s *Store) removeEntries(regions []region, having, lacking iterators) error {
	w := s.newWriter(false)
	defer w.release()
	for _, at := range regions {
		w.eachEntryOnlyIn(having, lacking, at, func(key, _ []byte) {
			if w.isFullPiece() {
				w.check(w.commitPiece())
			}
			w.delete(key)
		})
	}
	return w.commit()
}

// eachEntryOnlyIn reads two versions of a region side by side. It holds no more than the terms of one row.
func (w *writer) eachEntryOnlyIn(having, lacking iterators, at region, emit emitter) {
	next, stop := iter.Pull(func(yield func(*mutation.LiveRow) bool) { w.eachLiveRow(lacking, at, yield) })
	defer stop()
	other, hasOther := next()
	w.eachLiveRow(having, at, func(row *mutation.LiveRow) bool {
		for hasOther && compareRows(other, row) < 0 {
			other, hasOther = next()
		}
		for _, index := range at.table.indexes {
			shared := map[string]bool{}
			if hasOther && compareRows(other, row) == 0 {
				w.eachTerm(index, other, func() { shared[string(w.key)] = true })
			}
			w.eachTerm(index, row, func() {
				if !shared[string(w.key)] {
					w.finishEntry(row, emit)
				}
			})
		}
		return true
	})
}

// compareRows orders the rows of one partition, the static one first.
func compareRows(a, b *mutation.LiveRow) int {
	switch {
	case a.Row != nil && b.Row != nil:
		return bytes.Compare(a.Row.Key, b.Row.Key)
	case a.Row != nil:
		return 1
	case b.Row != nil:
		return -1
	}
	return 0
}
