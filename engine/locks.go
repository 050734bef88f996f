package engine

import (
	"slices"

	"github.com/spaolacci/murmur3"

	"github.com/cassd/cassd/engine/mutation"
)

// The lock order. Whoever holds one of these may wait only for those below it:
//
//  1. Store.maintenance, for a sweep, an audit or Compact.
//  2. Store.schemaLock: exclusively in Alter, shared by writers. It is never taken twice, since an Alter may wait in between.
//  3. Store.locks, the partitions' stripes, in ascending order. The row cache's reader only tries one, and so needs nothing above.
//  4. generation.lock, of a vector index. Writers never take it.
//  5. One of storageState.mutex, room.measuring, cacheSlot.putting, journals.mutex, generation.mutex and vectorIndex.mutex.
//
// Store.snapshotting is held with none of them. The callbacks of Alter (publish) and Evict (allowed) run under the schema lock.

const lockStripes = 1024

func stripeOf(key mutation.PartitionKey) int { return int(murmur3.Sum64(key.Bytes) % lockStripes) }

// Locked is the right to write some partitions, and to read them knowing that nobody else is writing.
type Locked struct {
	store   *Store
	catalog *catalog
	first   int
	others  []int
}

// LockPartition waits for one partition's lock. The caller must call Unlock, and take no other lock until then.
func (s *Store) LockPartition(key mutation.PartitionKey) Locked {
	return s.lock(stripeOf(key), nil)
}

// LockUpdates is LockPartition for all the partitions that some updates, at least one, touch.
func (s *Store) LockUpdates(updates []mutation.Update) Locked {
	if len(updates) == 1 {
		return s.LockPartition(updates[0].Key)
	}
	stripes := make([]int, len(updates))
	for i := range updates {
		stripes[i] = stripeOf(updates[i].Key)
	}
	slices.Sort(stripes) // everyone locks in one order, so there is no deadlock
	stripes = slices.Compact(stripes)
	return s.lock(stripes[0], stripes[1:])
}

func (s *Store) lock(first int, others []int) Locked {
	s.schemaLock.RLock()
	s.locks[first].Lock()
	for _, stripe := range others {
		s.locks[stripe].Lock()
	}
	return Locked{store: s, catalog: s.catalog.Load(), first: first, others: others}
}

// lockAllPartitions is for the holder of the schema lock. It keeps the row cache's readers from putting what is about to change.
func (s *Store) lockAllPartitions() (unlock func()) {
	for i := range s.locks {
		s.locks[i].Lock()
	}
	return func() {
		for i := range s.locks {
			s.locks[i].Unlock()
		}
	}
}

// Unlock gives the locks up.
func (l Locked) Unlock() {
	for _, stripe := range l.others {
		l.store.locks[stripe].Unlock()
	}
	l.store.locks[l.first].Unlock()
	l.store.schemaLock.RUnlock()
}
