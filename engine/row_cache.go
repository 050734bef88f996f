package engine

import (
	"bytes"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// A read through Pebble seeks in every level and merges what it finds. The row cache spares that for the partitions that
// are read again and again, in tables whose partitions are single rows.
//
// It is never stale, because a partition is put only by the holder of its lock, and a writer takes it out before its
// commit and puts the new version after it. Readers take no lock. Storage IDs are never reused, so TRUNCATE and DROP
// need not tell it, and a restore takes out what it reverts. The cache libraries apply changes in the background, or keep
// memory for the whole process.

const (
	rowCacheShare     = 8   // cached rows may have one part in this of Config.CacheBytes
	cacheBytesPerSlot = 256 // about a small row, so that slots and bytes run out together
	cachedRowOverhead = 96
	maxCachedRowBytes = 4 << 10
)

// cachedRow is all that is stored of one partition. It is immutable.
type cachedRow struct {
	storage  schema.StorageID
	deletion mutation.Deletion
	key      []byte
	record   []byte // empty if there is no row
}

func newCachedRow(storage schema.StorageID, key []byte, deletion mutation.Deletion, record []byte) *cachedRow {
	both := append(append(make([]byte, 0, len(key)+len(record)), key...), record...)
	return &cachedRow{storage: storage, deletion: deletion, key: both[:len(key)], record: both[len(key):]}
}

func (r *cachedRow) size() int64 {
	if r == nil {
		return 0
	}
	return int64(cachedRowOverhead + len(r.key) + len(r.record))
}

// canBeCached leaves out views, which are written under the locks of their base's partitions.
func canBeCached(t *schema.Table) bool { return len(t.Clustering) == 0 && t.View == nil }

type cacheSlot struct {
	row atomic.Pointer[cachedRow]
	// lastPut is the tag of the row, which spares a miss the wait for the row's memory. Puts take turns and set it after
	// the row, so once it has changed, the row before is gone.
	lastPut  atomic.Uint32
	lastMiss atomic.Uint32 // the tag of the partition that was last looked for in vain, since the last hit
	putting  sync.Mutex
}

// holding returns the slot's row if it is that partition.
func (s *cacheSlot) holding(tag uint32, storage schema.StorageID, key []byte) *cachedRow {
	if s.lastPut.Load() != tag {
		return nil
	}
	if row := s.row.Load(); row != nil && row.storage == storage && bytes.Equal(row.key, key) {
		return row
	}
	return nil
}

type rowCache struct {
	seed  maphash.Seed
	slots []cacheSlot
	room  atomic.Int64  // in bytes
	hand  atomic.Uint64 // the slot that was last emptied to make room
}

func newRowCache(budget int64) *rowCache {
	c := &rowCache{seed: maphash.MakeSeed(), slots: make([]cacheSlot, max(budget/cacheBytesPerSlot, 1))}
	c.room.Store(budget)
	return c
}

func (c *rowCache) locate(storage schema.StorageID, key []byte) (slot *cacheSlot, tag uint32) {
	hash := maphash.Bytes(c.seed, key) + uint64(storage)
	return &c.slots[hash%uint64(len(c.slots))], uint32(hash >> 32)
}

// find returns a partition, or else whether it deserves to be put. It does on its slot's second miss in a row, so a pass
// over many cold rows pushes nothing out.
func (c *rowCache) find(storage schema.StorageID, key []byte) (row *cachedRow, deserves bool) {
	slot, tag := c.locate(storage, key)
	if row = slot.holding(tag, storage, key); row == nil {
		return nil, slot.lastMiss.Swap(tag) == tag
	}
	if slot.lastMiss.Load() != 0 {
		slot.lastMiss.Store(0)
	}
	return row, false
}

// take removes a locked partition, and returns it if it was there.
func (c *rowCache) take(storage schema.StorageID, key []byte) *cachedRow {
	slot, tag := c.locate(storage, key)
	row := slot.holding(tag, storage, key)
	if row == nil || !slot.row.CompareAndSwap(row, nil) {
		return nil
	}
	c.room.Add(row.size())
	return row
}

// put adds a locked partition, unless it is large.
func (c *rowCache) put(row *cachedRow) {
	if row.size() > maxCachedRowBytes {
		return
	}
	slot, tag := c.locate(row.storage, row.key)
	slot.putting.Lock()
	replaced := slot.row.Swap(row)
	slot.lastPut.Store(tag)
	slot.putting.Unlock()
	for room := c.room.Add(replaced.size() - row.size()); room < 0; {
		room = c.room.Add(c.slots[c.hand.Add(1)%uint64(len(c.slots))].row.Swap(nil).size())
	}
}
