package engine

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// A journal lists the keys at which some storage in force may differ from a checkpoint's copy of it. It holds no values,
// since the copy has them, so a blind write stays blind. What must hold is that no differing key is missing:
//   - Every batch is noted as it commits, whoever made it: a client, the sweeper, a build or another checkpoint's restore.
//   - A journal is begun while nobody writes, and before the copy or the comparison that it starts from reads anything.
//   - Range deletions are not noted. One either retires the storage, or covers only keys that are deleted singly too.
//
// Journals are kept in memory only. One that a restart has lost is made again by comparing the storage with its copy.

const (
	// maxJournalBytes bounds all the journals together. Beyond it, the largest is abandoned.
	maxJournalBytes    = 16 << 20
	journalKeyOverhead = 48
	// Reverting a key costs about as much as copying revertCost of them, and any copy as much as reverting freeKeys.
	revertCost, freeKeys = 4, 128
)

// Pair is a table's or an index's storage, and a checkpoint's copy of it.
type Pair struct{ Live, Copy schema.StorageID }

// journal's fields are guarded by the mutex of its journals.
type journal struct {
	Pair
	keys map[string]struct{} // without the storage ID
	journalState
}

type journalState struct {
	bytes int
	// isAbandoned says that keys are missing, so that the copy must be copied again.
	isAbandoned bool

	copied   copyFacts
	reverted int // keys, over all restores
}

// copyFacts never change, as a copy does not.
type copyFacts struct {
	keys  int
	flags storageFlags
}

type journals struct {
	isKeeping atomic.Bool // all that a store without checkpoints looks at

	mutex  sync.Mutex
	byLive map[schema.StorageID][]*journal
	bytes  int
}

// beginJournals starts an empty journal for each pair. Each must then be told its copyFacts.
func (s *Store) beginJournals(pairs ...Pair) []*journal {
	s.schemaLock.Lock()
	defer s.schemaLock.Unlock()
	all := &s.journals
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.byLive == nil {
		all.byLive = map[schema.StorageID][]*journal{}
	}
	begun := make([]*journal, len(pairs))
	for i, pair := range pairs {
		begun[i] = &journal{Pair: pair}
		begun[i].copied.keys = math.MaxInt
		all.byLive[pair.Live] = append(all.byLive[pair.Live], begun[i])
	}
	all.isKeeping.Store(len(all.byLive) > 0)
	return begun
}

func (all *journals) describe(j *journal, copied copyFacts) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	j.copied = copied
	if j.isLong() {
		all.empty(j, true)
	}
}

func (j *journal) isLong() bool { return areTooMany(len(j.keys), j.copied.keys) }

// areTooMany reports whether it is quicker to copy all of a copy's keys than to revert those that differ.
func areTooMany(differing, copied int) bool { return differing > freeKeys+copied/revertCost }

// find returns a pair's journal or nil, and how it stands now.
func (all *journals) find(pair Pair) (found *journal, now journalState) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for _, j := range all.byLive[pair.Live] {
		if j.Pair == pair {
			return j, j.journalState
		}
	}
	return nil, now
}

// noteBatch enters the keys of a batch that is about to commit.
func (all *journals) noteBatch(batch *pebble.Batch) error {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for reader := batch.Reader(); ; {
		kind, key, _, found, err := reader.Next()
		if !found {
			return err
		}
		if kind == pebble.InternalKeyKindRangeDelete {
			continue
		}
		for _, j := range all.byLive[layout.ParseStorage(key)] {
			all.add(j, key[layout.StorageSize:])
		}
	}
}

// note enters one key, and reports whether the journal is still kept.
func (all *journals) note(j *journal, key []byte) bool {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.add(j, key)
	return !j.isAbandoned
}

func (all *journals) add(j *journal, key []byte) {
	if _, isKnown := j.keys[string(key)]; isKnown || j.isAbandoned {
		return
	}
	if j.keys == nil {
		j.keys = map[string]struct{}{}
	}
	j.keys[string(key)] = struct{}{}
	j.bytes += journalKeyOverhead + len(key)
	all.bytes += journalKeyOverhead + len(key)
	if j.isLong() {
		all.empty(j, true)
	}
	for all.bytes > maxJournalBytes {
		all.empty(all.largest(), true)
	}
}

func (all *journals) largest() (largest *journal) {
	for _, ofStorage := range all.byLive {
		for _, j := range ofStorage {
			if largest == nil || j.bytes > largest.bytes {
				largest = j
			}
		}
	}
	return largest
}

func (all *journals) empty(j *journal, isAbandoned bool) {
	all.bytes -= j.bytes
	j.keys, j.bytes, j.isAbandoned = nil, 0, isAbandoned
}

func (all *journals) abandon(j *journal) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.empty(j, true)
}

// sortedKeys returns a journal's keys in the order in which they are quickest to read.
func (all *journals) sortedKeys(j *journal) []string {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	return slices.Sorted(maps.Keys(j.keys))
}

// restart follows a restore that has made the storage equal to the copy, by reverting that many keys.
func (all *journals) restart(j *journal, reverted int) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.empty(j, false)
	j.reverted += reverted
}

// forget drops the journals of some pairs.
func (all *journals) forget(isGone func(Pair) bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	for live, ofStorage := range all.byLive {
		all.byLive[live] = slices.DeleteFunc(ofStorage, func(j *journal) bool {
			if isGone(j.Pair) {
				all.empty(j, true)
			}
			return isGone(j.Pair)
		})
		if len(all.byLive[live]) == 0 {
			delete(all.byLive, live)
		}
	}
	all.isKeeping.Store(len(all.byLive) > 0)
}
