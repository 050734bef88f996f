package engine

import (
	"math"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// Index entries and view rows are derived: each is a function of one stored base row and of the tombstones over it.
// The function ignores the clock, so what has expired stays derived until the sweeper purges its base row. Every change
// to a base row, the sweeper's included, therefore goes through keepDerived, and no derived key is left stale, but for
// the one case in staged.go.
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

// region is the static row and some slices of one partition.
type region struct {
	table  *table
	key    mutation.PartitionKey
	slices []mutation.Slice
}

// keepDerived runs change, which may write only the static row and those slices of one partition, and writes the
// difference that it makes to the table's indexes and views. The batch must be readable, and be committed by commitWork.
func (w *writer) keepDerived(t *table, key mutation.PartitionKey, affected []mutation.Slice, change func()) {
	at := region{t, key, affected}
	if w.isStaged && len(t.indexes) > 0 {
		w.staged = append(w.staged, at)
		at.table = &table{Table: t.Table, state: t.state, views: t.views}
	}
	if !at.table.hasDerived() {
		change()
		return
	}
	before, held := map[string]string{}, 0
	w.derive(w.batch, at, func(key, value []byte) {
		if held += len(key) + len(value); held <= maxComparedBytes {
			before[string(key)] = string(value)
		} else {
			w.putDerived(key, nil)
		}
	})
	change()
	w.derive(w.batch, at, func(key, value []byte) {
		if old, existed := before[string(key)]; !existed || old != string(value) {
			w.putDerived(key, value)
		}
		delete(before, string(key))
	})
	for key := range before {
		w.putDerived([]byte(key), nil)
	}
}

func (w *writer) derive(from iterators, at region, emit emitter) {
	w.eachLiveRow(from, at, func(row *mutation.LiveRow) bool {
		w.deriveRow(at.table, row, emit)
		return true
	})
}

// eachLiveRow lends visit the static row and then the others, without what is deleted, until it returns false or the writer fails.
func (w *writer) eachLiveRow(from iterators, at region, visit func(*mutation.LiveRow) bool) {
	timeless := mutation.Judge{Table: at.table.Table, Now: math.MinInt64}
	w.readFrom(from, at, func(partition *mutation.Partition, stream mutation.Stream) {
		live := mutation.LiveRow{Table: at.table.Table, Partition: partition}
		timeless.KeepLive(&partition.Static, partition.Deletion)
		if !partition.Static.IsEmpty() && !visit(&live) {
			return
		}
		eachFragment(partition, stream, nil, func(row *mutation.Row, outer mutation.Deletion) bool {
			timeless.KeepLive(row, outer)
			live.Row = row
			return w.err == nil && (row.IsEmpty() || visit(&live))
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
	w.readFrom(w.batch, region{t, key, wanted}, visit)
}

func (w *writer) readFrom(from iterators, at region, visit func(*mutation.Partition, mutation.Stream)) {
	stream, err := w.store.scan(from, &mutation.Query{Table: at.table.Table, Keys: []mutation.PartitionKey{at.key}, Slices: at.slices})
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
