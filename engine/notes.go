package engine

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// fact is something that has become true of a table or an index for good. The numbers are stored.
type fact uint32

const (
	mortal fact = 1 << iota // it has had a TTL or a tombstone, so it needs sweeping
	headed                  // it has had something before a partition's rows, so a read must look there
	built                   // an index or a view covers all of its base table
)

// notes is what the engine knows about one storage ID. The facts and builtBelow are stored.
type notes struct {
	id    schema.StorageID
	facts atomic.Uint32

	mutex      sync.Mutex // orders the writes of the stored form
	builtBelow mutation.Token

	sweepDue  atomic.Int64 // the earliest moment at which something can be purged
	sweepRest rest         // the background sweeper's own
	audit                  // of a table, for its indexes and views too

	vectors *vectorIndex // set for an index on a vector column
}

func notesKey(id schema.StorageID) []byte {
	return layout.AppendStorage(layout.AppendStorage(nil, notesStorage), id)
}

func (s *Store) loadNotes(id schema.StorageID) (*notes, error) {
	n := &notes{id: id, builtBelow: mutation.MinToken}
	n.sweepDue.Store(int64(mutation.Never))
	stored, closer, err := s.db.Get(notesKey(id))
	if errors.Is(err, pebble.ErrNotFound) {
		return n, nil
	} else if err != nil {
		return nil, nameDamage(err)
	}
	if len(stored) != 4+8 {
		return nil, errors.Join(record.ErrMalformed, closer.Close())
	}
	n.facts.Store(binary.BigEndian.Uint32(stored))
	n.builtBelow = mutation.Token(binary.BigEndian.Uint64(stored[4:]))
	return n, closer.Close()
}

func (n *notes) has(facts fact) bool { return fact(n.facts.Load())&facts == facts }

// note stores facts, and how far a build has come. The caller holds the gate. The facts are in the log before anyone
// can act on them, so no write that depends on one outlives it in a crash.
func (s *Store) note(n *notes, facts fact, builtBelow mutation.Token) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	all, below := n.facts.Load()|uint32(facts), max(n.builtBelow, builtBelow)
	stored := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, all), uint64(below))
	if err := s.logged(func() error { return s.db.Set(notesKey(n.id), stored, pebble.NoSync) }); err != nil {
		return err
	}
	n.facts.Store(all)
	n.builtBelow = below
	return nil
}

func (n *notes) buildFrom() mutation.Token {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.builtBelow
}

// sweepBy brings the next sweep forward to that moment.
func (n *notes) sweepBy(moment clock.Seconds) {
	for due := n.sweepDue.Load(); int64(moment) < due && !n.sweepDue.CompareAndSwap(due, int64(moment)); {
		due = n.sweepDue.Load()
	}
}
