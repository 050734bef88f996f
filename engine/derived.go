package engine

import (
	"math"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// Index entries and view rows are derived: each is a function of one stored base row and of the tombstones over it.
// The function ignores the clock, so what has expired stays derived until the sweeper purges its base row. Every change
// to a base row, the sweeper's included, therefore goes through keepDerived, and no derived key is ever left stale.
//
// The alternative is to add index entries blindly, as Cassandra does. That saves a read per write, but a column that
// changes often then slows every query on its old values, and the index needs a sweeper and a lock order of its own.

// maxComparedBytes bounds what keepDerived remembers in order to leave unchanged keys alone. It deletes the rest, and
// writes again those that stay, so deleting a wide partition does not hold its view rows in memory.
const maxComparedBytes = 1 << 20

// emitter receives a derived key and its value, which are valid only during the call.
type emitter func(key, value []byte)

func (t *table) hasDerived() bool { return len(t.indexes) > 0 || len(t.views) > 0 }

// derivesFrom reports whether an update can change what is derived from the table.
func (t *table) derivesFrom(update *mutation.Update) bool {
	if !t.hasDerived() {
		return false
	}
	if len(t.views) > 0 || update.Deletion.Present || len(update.Ranges) > 0 {
		return true
	}
	return slices.ContainsFunc(t.indexes, func(index *schema.Index) bool {
		touches := func(row mutation.Row) bool { return row.Deletion.Present || len(row.CellsOf(index.Column)) > 0 }
		return t.ColumnByID(index.Column).IsKey() || touches(update.Static) || slices.ContainsFunc(update.Rows, touches)
	})
}

// keepDerived runs change, which may write only the static row and those slices of one partition, and writes the
// difference that it makes to the table's indexes and views. The batch must be readable.
func (w *writer) keepDerived(t *table, key mutation.PartitionKey, affected []mutation.Slice, change func()) {
	before, held := map[string]string{}, 0
	w.derive(t, key, affected, func(key, value []byte) {
		if held += len(key) + len(value); held <= maxComparedBytes {
			before[string(key)] = string(value)
		} else {
			w.delete(key)
		}
	})
	change()
	w.derive(t, key, affected, func(key, value []byte) {
		if old, existed := before[string(key)]; !existed || old != string(value) {
			w.set(key, value)
		}
		delete(before, string(key))
	})
	for key := range before {
		w.delete([]byte(key))
	}
}

func (w *writer) derive(t *table, key mutation.PartitionKey, affected []mutation.Slice, emit emitter) {
	timeless := mutation.Judge{Table: t.Table, Now: math.MinInt64}
	w.read(t, key, affected, func(partition *mutation.Partition, stream mutation.Stream) {
		live := mutation.LiveRow{Table: t.Table, Partition: partition}
		timeless.KeepLive(&partition.Static, partition.Deletion)
		if !partition.Static.IsEmpty() {
			w.deriveRow(t, &live, emit)
		}
		eachFragment(partition, stream, nil, func(row *mutation.Row, outer mutation.Deletion) bool {
			timeless.KeepLive(row, outer)
			if !row.IsEmpty() {
				live.Row = row
				w.deriveRow(t, &live, emit)
			}
			return true
		})
	})
}

func (w *writer) deriveRow(t *table, row *mutation.LiveRow, emit emitter) {
	for _, index := range t.indexes {
		w.indexEntries(index, row, emit)
	}
	if row.Row != nil {
		for _, view := range t.views {
			w.viewRow(view, row, emit)
		}
	}
}

// read lends visit some slices of a partition, as the batch has them so far.
func (w *writer) read(t *table, key mutation.PartitionKey, wanted []mutation.Slice,
	visit func(*mutation.Partition, mutation.Stream),
) {
	stream, err := w.store.scan(w.batch, &mutation.Query{Table: t.Table, Keys: []mutation.PartitionKey{key}, Slices: wanted})
	if err != nil {
		w.check(err)
		return
	}
	if partition := stream.NextPartition(); partition != nil {
		visit(partition, stream)
	}
	w.check(stream.Close())
}

// eachFragment reads the rest of a partition, until onRow returns false. Each row comes with the strongest partition or
// range deletion that covers it. onRange may be nil.
func eachFragment(partition *mutation.Partition, stream mutation.Stream, onRange func(*mutation.RangeTombstone),
	onRow func(row *mutation.Row, outer mutation.Deletion) bool,
) {
	var last *mutation.RangeTombstone
	for {
		row, tombstone := stream.Next()
		if tombstone != nil {
			if last = tombstone; onRange != nil {
				onRange(tombstone)
			}
		} else if row == nil || !onRow(row, partition.Deletion.Over(row, last)) {
			return
		}
	}
}
