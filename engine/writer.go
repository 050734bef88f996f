package engine

import (
	"cmp"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

const (
	// pooledBytes is the largest buffer that a writer or a scan keeps for its next use.
	pooledBytes = 256 << 10
	// maxBatchBytes bounds what cannot be split, such as the view rows of a partition that is deleted.
	maxBatchBytes = 512 << 20
)

// writer builds one batch. It keeps its first error, which commit returns.
type writer struct {
	store *Store
	batch *pebble.Batch
	err   error

	prefix []byte // of the partition being written
	key    []byte
	value  []byte
	stored mutation.Row
	cached []*cachedRow // to be put once the batch is in

	derivedBytes int      // what keepDerived has added to the batch
	isStaged     bool     // index entries stay out of the batch
	staged       []region // and these are where they may change
}

// newWriter starts a batch. Only a readable one can be scanned, which costs an index over its keys.
func (s *Store) newWriter(readable bool) *writer {
	w, _ := s.writers.Get().(*writer)
	if w == nil {
		w = &writer{store: s}
	}
	w.err, w.derivedBytes, w.isStaged = nil, 0, false
	if readable {
		w.batch = s.db.NewIndexedBatch()
	} else {
		w.batch = s.db.NewBatch()
	}
	return w
}

func (w *writer) release() {
	w.check(w.batch.Close())
	clear(w.cached)
	w.batch, w.cached, w.staged = nil, w.cached[:0], nil
	if cap(w.value) <= pooledBytes {
		w.store.writers.Put(w)
	}
}

func (w *writer) enter(id schema.StorageID, key mutation.PartitionKey) {
	w.prefix = layout.AppendPrefix(w.prefix[:0], id, key)
}

// keyOf returns a key in the partition that was entered last. It is valid until the next call.
func (w *writer) keyOf(kind byte, rest []byte) []byte {
	w.key = append(append(append(w.key[:0], w.prefix...), kind), rest...)
	return w.key
}

func (w *writer) check(err error) { w.err = cmp.Or(w.err, err) }

// mayGrow reports whether the batch takes another key. A full one fails.
func (w *writer) mayGrow() bool {
	if limit := cmp.Or(w.store.config.maxBatchBytes, maxBatchBytes); w.err == nil && w.batch.Len() > limit {
		w.err = failure.Invalidf("A request may change at most %d bytes of stored keys and values, those of materialized views "+
			"included: write or delete fewer rows at a time", limit)
	}
	return w.err == nil
}

func (w *writer) set(key, value []byte) {
	if w.mayGrow() {
		w.check(w.batch.Set(key, value, nil))
	}
}

func (w *writer) delete(key []byte) {
	if w.mayGrow() {
		w.check(w.batch.Delete(key, nil))
	}
}

// put deletes the key if the value is nil.
func (w *writer) put(key, value []byte) {
	if value == nil {
		w.delete(key)
	} else {
		w.set(key, value)
	}
}

func (w *writer) commit() error {
	if w.err != nil || w.batch.Empty() {
		return w.err
	}
	if w.store.journals.isKeeping.Load() {
		if err := w.store.journals.noteBatch(w.batch); err != nil {
			return err
		}
	}
	w.store.room.countWritten(w.batch.Len())
	if err := w.store.logged(func() error { return w.batch.Commit(pebble.NoSync) }); err != nil {
		return err
	}
	for _, row := range w.cached {
		w.store.rowCache.put(row)
	}
	return nil
}
