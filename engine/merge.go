package engine

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
)

func (w *writer) mergeUpdate(update *mutation.Update) {
	w.enter(update.Table.Storage, update.Key)
	if update.Deletion.Present {
		w.mergeRow(layout.PartitionDeletion, &mutation.Row{Deletion: update.Deletion})
	}
	if canBeCached(update.Table) {
		if old := w.store.rowCache.take(update.Table.Storage, update.Key.Bytes); old != nil {
			w.mergeCached(old, update)
			return
		}
	}
	w.mergeRow(layout.StaticRow, &update.Static)
	for i := range update.Ranges {
		w.mergeRange(&update.Ranges[i])
	}
	for i := range update.Rows {
		w.mergeRow(layout.Row, &update.Rows[i])
	}
}

// mergeCached writes the one row that an update of a cached partition can have, and makes the partition's next version.
func (w *writer) mergeCached(old *cachedRow, update *mutation.Update) {
	deletion := old.deletion.Merge(update.Deletion)
	if len(update.Rows) == 0 || update.Rows[0].IsEmpty() {
		w.cached = append(w.cached, newCachedRow(old.storage, old.key, deletion, old.record))
		return
	}
	row := &update.Rows[0]
	w.value = record.AppendRow(w.value[:0], row)
	written := len(w.value)
	if len(old.record) > 0 {
		w.mergeRecord(old.record, row)
	}
	w.cached = append(w.cached, newCachedRow(old.storage, old.key, deletion, w.value))
	if len(w.value) <= written*rewriteFactor {
		w.set(w.keyOf(layout.Row, row.Key), w.value)
	} else {
		w.mergeRow(layout.Row, row)
	}
}

// A write is normally a blind Pebble merge, which needs no read. But a read of a much written row would then have to
// merge thousands of operands, so now and then a write reads the row and replaces it, which ends the chain.
//
// Rows share a slot by hash, which has some more bits of the last writer's hash, and a debt. A row that follows itself
// pays for a rewrite in 16 writes. One that follows another row is probably new and adds little, though enough to bound
// the chains of rows that take turns. The debt restarts lower for a large row, so that rewriting costs a constant factor
// of what is written.
const (
	blindSlots     = 1 << 14
	repeatDebt     = 16
	rewriteDebt    = 16 * repeatDebt
	maxBlindWrites = 2000 // times repeatDebt, it fits the slot's 16 bits
	rewriteFactor  = 8
)

func (w *writer) mergeRow(kind byte, row *mutation.Row) {
	if row.IsEmpty() || !w.mayGrow() {
		return
	}
	key := w.keyOf(kind, row.Key)
	w.value = record.AppendRow(w.value[:0], row)
	hash := maphash.Bytes(w.store.seed, key)
	// A race between two rows of one slot only shifts a rewrite.
	slot, mark := &w.store.blindSlots[hash%blindSlots], uint32(hash>>48)
	last := slot.Load()
	debt := int16(last) + 1
	if last>>16 == mark {
		debt += repeatDebt - 1
	}
	if debt < rewriteDebt {
		w.check(w.batch.Merge(key, w.value, nil))
	} else {
		written := len(w.value)
		w.mergeStored(key, row)
		w.set(key, w.value)
		debt = int16(-repeatDebt * min(len(w.value)/written/rewriteFactor, maxBlindWrites))
	}
	slot.Store(mark<<16 | uint32(uint16(debt)))
}

// mergeStored makes w.value the merge of a row with its stored version. No batch holds a row twice, so the stored
// version is the whole truth.
func (w *writer) mergeStored(key []byte, row *mutation.Row) {
	stored, closer, err := w.store.db.Get(key)
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			w.check(nameCorruption(err))
		}
		return
	}
	w.mergeRecord(stored, row)
	w.check(closer.Close())
}

// mergeRecord makes w.value the merge of a record and a row.
func (w *writer) mergeRecord(stored []byte, row *mutation.Row) {
	w.check(record.ParseRow(stored, &w.stored))
	version := *row
	version.Clustering = slices.Clone(row.Clustering) // Merge may keep it, and w.stored is reused
	w.stored.Merge(version)
	w.value = record.AppendRow(w.value[:0], &w.stored)
}
