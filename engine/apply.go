package engine

import (
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// InForce reports whether a table still has that definition. It stays so until Unlock.
func (l Locked) InForce(definition *schema.Table) bool { return l.catalog.current(definition) != nil }

// Apply merges coalesced updates of the locked partitions into the store, all or none.
func (l Locked) Apply(updates []mutation.Update) error {
	if err := l.store.checkRoomFor(updates, forReplicas); err != nil {
		return err
	}
	readable := false
	for i := range updates {
		t := l.catalog.current(updates[i].Table)
		if t == nil {
			return ErrStaleSchema
		}
		readable = readable || len(updates[i].Ranges) > 0 || t.hasDerived()
	}
	w := l.store.newWriter(readable)
	defer w.release()
	err := w.commitWork(func() {
		for i := range updates {
			w.apply(l.catalog.current(updates[i].Table), &updates[i])
		}
	})
	if err != nil {
		return err
	}
	// A sweep or a build that began before the commit may have missed these, so they are reported after it.
	for i := range updates {
		t := l.catalog.current(updates[i].Table)
		t.state.sweepBy(updates[i].FirstPurge())
		t.state.markWritten()
		for _, v := range t.vectors {
			l.store.queueVectorWrite(v, &updates[i])
		}
	}
	return nil
}

func (w *writer) apply(t *table, update *mutation.Update) {
	if flags := flagsOf(update); !t.state.has(flags) {
		w.check(w.store.saveState(t.state, flags, mutation.MinToken))
	}
	if !t.derivesFrom(update) {
		w.mergeUpdate(update)
		return
	}
	w.keepDerived(t, update.Key, affectedSlices(update), func() { w.mergeUpdate(update) })
}

func flagsOf(update *mutation.Update) (flags storageFlags) {
	if update.FirstPurge() != mutation.Never {
		flags |= hadTombstones
	}
	if update.Deletion.Present || len(update.Ranges) > 0 || !update.Static.IsEmpty() {
		flags |= hadPartitionHead
	}
	return flags
}

func affectedSlices(update *mutation.Update) []mutation.Slice {
	if update.Deletion.Present {
		return mutation.AllRows()
	}
	affected := make([]mutation.Slice, 0, len(update.Ranges)+len(update.Rows))
	for i := range update.Ranges {
		affected = append(affected, update.Ranges[i].Slice)
	}
	for i := range update.Rows {
		affected = append(affected, mutation.RowSlice(update.Rows[i].Key))
	}
	return mutation.Union(affected)
}
