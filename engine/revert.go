package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// A restore reverts storage where it can: in the batch of its Alter, it gives each key in the journal the value that it has
// in the checkpoint's copy. The storage keeps its ID, so the row cache and the vector indexes are told of each key. Requests
// from before the restore are refused by the Incarnation of their table, as a copy's new storage ID would have them refused.
// A table that is equal to its copy keeps its definition, and its requests go on.

const (
	// maxRevertBytes bounds the one batch of a restore.
	maxRevertBytes = 32 << 20
	// Reverting leaves deleted keys, over which scans must step until a compaction meets them. So storage of up to smallKeys
	// is copied afresh once it has had wornKeys more keys reverted than it holds.
	smallKeys, wornKeys = 4096, 512
	// Reverting leaves old versions too, which go when the memtable is flushed. But every few flushes make Pebble rewrite
	// the table, so they come after minFlushKeys reverted keys, or one in flushShare of a large table's.
	minFlushKeys, flushShare = 2048, 128
)

// ErrCannotRevert says that some storage turned out to differ more than Compare had found, and that nothing has changed.
var ErrCannotRevert = errors.New("the storage differs too much from its copy")

// Compare reports whether AlterReverting should be given a pair, and whether the two are equal now. If the pair has no journal,
// as after a restart, that takes a reading of both. No Alter may run.
func (s *Store) Compare(ctx context.Context, pair Pair) (canRevert, isEqual bool, err error) {
	j, state := s.journals.find(pair)
	if j == nil {
		if err := s.journalDifferences(ctx, pair); err != nil {
			s.journals.forget(func(other Pair) bool { return other == pair })
			return false, false, err
		}
		_, state = s.journals.find(pair)
	}
	inForce := s.catalog.Load()
	live, t := inForce.states[pair.Live], inForce.tables[pair.Live]
	// A build cannot be taken back, for readers rely on an index that they have once found to be built.
	needsBuild := t == nil && live.vectors == nil || t != nil && t.View != nil
	isWhole := !needsBuild || live.has(built) && state.copied.flags&built != 0
	isWorn := state.copied.keys <= smallKeys && state.reverted > wornKeys+state.copied.keys
	canRevert = isWhole && !isWorn && !state.isAbandoned
	return canRevert, canRevert && state.bytes == 0, nil
}

// journalDifferences makes a pair's journal from nothing.
func (s *Store) journalDifferences(ctx context.Context, pair Pair) error {
	saved, err := s.loadState(pair.Copy)
	if err != nil {
		return err
	}
	facts := copyFacts{flags: storageFlags(saved.flags.Load())}
	// The copy may have tombstones or static rows that this storage never had.
	if live, flags := s.catalog.Load().states[pair.Live], facts.flags&^built; !live.has(flags) {
		if err := s.saveState(live, flags, mutation.MinToken); err != nil {
			return err
		}
	}
	j := s.beginJournals(pair)[0]
	differing := 0
	facts.keys, err = s.eachDifference(ctx, pair, func(key []byte, copiedKeys int) bool {
		// What has been read stands for the rest, so a truncated table is not read to its end before it is copied.
		differing++
		if areTooMany(differing, copiedKeys) {
			s.journals.abandon(j)
		}
		return s.journals.note(j, key)
	})
	s.journals.describe(j, facts)
	return err
}

// eachDifference lends visit the keys at which a pair differs, until it returns false. It counts the keys of the copy as it goes.
func (s *Store) eachDifference(ctx context.Context, pair Pair, visit func(key []byte, keys int) bool) (keys int, err error) {
	live, err := s.db.NewIter(spanOptions(pair.Live))
	if err != nil {
		return 0, err
	}
	saved, err := s.db.NewIter(spanOptions(pair.Copy))
	if err != nil {
		return 0, errors.Join(err, live.Close())
	}
	hasLive, hasSaved := live.First(), saved.First()
	for goesOn := true; goesOn && (hasLive || hasSaved) && ctx.Err() == nil; {
		order := -1
		if !hasLive {
			order = 1
		} else if hasSaved {
			order = bytes.Compare(live.Key()[layout.StorageSize:], saved.Key()[layout.StorageSize:])
		}
		if order < 0 {
			goesOn = visit(live.Key()[layout.StorageSize:], keys)
		} else if order > 0 || !bytes.Equal(live.Value(), saved.Value()) {
			goesOn = visit(saved.Key()[layout.StorageSize:], keys)
		}
		if order <= 0 {
			hasLive = live.Next()
		}
		if order >= 0 {
			hasSaved = saved.Next()
			keys++
		}
	}
	return keys, cmp.Or(nameCorruption(errors.Join(live.Close(), saved.Close())), ctx.Err())
}

// reversion is what a restore's batch does to one pair.
type reversion struct {
	journal    *journal
	copiedKeys int
	table      *table   // nil for an index
	keys       [][]byte // those that did differ, without the storage ID
}

// revert adds to the batch what makes each pair's storage equal to its copy. The caller holds all the partitions' locks.
func (w *writer) revert(pairs []Pair, next *catalog) (reversions []reversion) {
	all := &w.store.journals
	for _, pair := range pairs {
		j, state := all.find(pair)
		if j == nil || state.isAbandoned {
			w.check(ErrCannotRevert)
		}
		if w.err != nil {
			return nil
		}
		if state.bytes == 0 {
			continue
		}
		r := reversion{journal: j, copiedKeys: state.copied.keys, table: next.tables[pair.Live]}
		if r.table != nil && w.store.catalog.Load().current(r.table.Table) != nil { // it was equal, and has been written since
			w.check(ErrCannotRevert)
			return nil
		}
		for _, noted := range all.sortedKeys(j) {
			if key := []byte(noted); w.revertKey(pair, key) {
				r.keys = append(r.keys, key)
			}
			if w.batch.Len() > maxRevertBytes {
				all.abandon(j)
				w.check(ErrCannotRevert)
				return nil
			}
		}
		if r.table != nil && canBeCached(r.table.Table) {
			for _, key := range r.keys {
				w.store.rowCache.take(pair.Live, layout.ParsePartition(key, nil).Bytes)
			}
		}
		reversions = append(reversions, r)
	}
	return reversions
}

// revertKey reports whether the key differed. One that does not is left alone, or the journals of two checkpoints would hand
// it back and forth for ever.
func (w *writer) revertKey(pair Pair, key []byte) bool {
	saved, err := w.store.get(append(layout.AppendStorage(w.key[:0], pair.Copy), key...))
	w.check(err)
	w.key = append(layout.AppendStorage(w.key[:0], pair.Live), key...)
	live, err := w.store.get(w.key)
	w.check(err)
	if bytes.Equal(live, saved) { // no stored value is empty
		return false
	}
	w.put(w.key, saved)
	return true
}

// finishReversions follows their commit. The caller still holds the schema lock.
func (s *Store) finishReversions(reversions []reversion) {
	flushKeys := minFlushKeys
	for _, r := range reversions {
		s.journals.restart(r.journal, len(r.keys))
		s.unflushedReverts += len(r.keys)
		flushKeys = max(flushKeys, r.copiedKeys/flushShare)
		if r.table == nil || len(r.keys) == 0 {
			continue
		}
		r.table.state.markWritten()
		if r.table.mayHoldDead() { // what a sweep had purged may be back
			r.table.state.sweepBy(0)
		}
		for _, v := range r.table.vectors {
			for _, key := range r.keys {
				s.queueVectorWrite(v, placeOf(r.table.Table, key))
			}
		}
	}
	if len(reversions) > 0 && s.unflushedReverts >= flushKeys {
		s.unflushedReverts = 0
		// The restore is done whatever becomes of this, and a failure of the disk is kept as the store's Fault.
		_ = s.logged(func() error {
			_, err := s.db.AsyncFlush()
			return err
		})
	}
}

// placeOf returns an update that affects all the rows that a stored key can.
func placeOf(definition *schema.Table, key []byte) *mutation.Update {
	update := &mutation.Update{Table: definition, Key: layout.ParsePartition(key, nil)}
	switch rest := key[layout.Split(key):]; rest[0] {
	case layout.Row:
		update.Rows = []mutation.Row{{Key: rest[1:], Deletion: mutation.Deletion{Present: true}}}
	case layout.PartitionDeletion, layout.RangeTombstone:
		update.Deletion.Present = true
	}
	return update
}
