package engine

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// storageFlags say what has become true of a table or an index for good. The numbers are stored.
type storageFlags uint32

const (
	hadTombstones    storageFlags = 1 << iota // it has had a TTL or a tombstone, so it needs sweeping
	hadPartitionHead                          // it has had something before a partition's rows, so a read must look there
	built                                     // an index or a view covers all of its base table
)

// storageState is what the engine knows about one storage ID. Two of its fields are stored, big-endian:
//
//	| stateTable's ID (5) | storage ID (5) |  ->  | flags (4) | builtBelow (8) |
type storageState struct {
	id    schema.StorageID
	flags atomic.Uint32

	mutex      sync.Mutex // orders the writes of the stored form
	builtBelow mutation.Token

	sweepDue  atomic.Int64 // the earliest time at which something can be purged
	sweepRest rest         // the background sweeper's own
	audit                  // of a table, for its indexes and views too

	vectors *vectorIndex // set for an index on a vector column
}

func stateKey(id schema.StorageID) []byte { return stateTable.key(layout.AppendStorage(nil, id)) }

func (s *Store) loadState(id schema.StorageID) (*storageState, error) {
	state := &storageState{id: id, builtBelow: mutation.MinToken}
	state.sweepDue.Store(int64(mutation.Never))
	stored, err := s.GetLocal(stateTable, layout.AppendStorage(nil, id))
	if err != nil || stored == nil {
		return state, err
	}
	if len(stored) != 4+8 {
		return nil, record.ErrMalformed
	}
	state.flags.Store(binary.BigEndian.Uint32(stored))
	state.builtBelow = mutation.Token(binary.BigEndian.Uint64(stored[4:]))
	return state, nil
}

func (state *storageState) has(flags storageFlags) bool {
	return storageFlags(state.flags.Load())&flags == flags
}

// saveState stores flags, and how far a build has come. The caller holds the schema lock. The flags are in the log before anyone
// can act on them, so no write that depends on one outlives it in a crash.
func (s *Store) saveState(state *storageState, flags storageFlags, builtBelow mutation.Token) error {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	all, below := state.flags.Load()|uint32(flags), max(state.builtBelow, builtBelow)
	stored := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, all), uint64(below))
	if err := s.logged(func() error { return s.db.Set(stateKey(state.id), stored, pebble.NoSync) }); err != nil {
		return err
	}
	state.flags.Store(all)
	state.builtBelow = below
	return nil
}

func (state *storageState) buildFrom() mutation.Token {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	return state.builtBelow
}

// sweepBy brings the next sweep forward to that time.
func (state *storageState) sweepBy(when clock.Seconds) {
	for due := state.sweepDue.Load(); int64(when) < due && !state.sweepDue.CompareAndSwap(due, int64(when)); {
		due = state.sweepDue.Load()
	}
}
