// Package hints keeps what a node owes to the others, and hands it over: hints, logged batches, and arrears, which record
// the missed writes that only a repair can make up for.
// It is a part of the server, not a supported API.
package hints

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
)

// A hint is a write that a replica has not acknowledged. It holds the horizon back, so it is safe at any age.
//
//	key:    node's number (8) | serial (8) | topology epoch that it was made for (8; not in format 1)
//	value:  expiry (8) | updates

// defaultBound is for the hints of one node. What it misses beyond that becomes arrears.
const defaultBound = 256 << 20

// Policy says which missed writes get no hint, and no repair until one is asked for. The zero value skips none.
type Policy struct {
	Disabled bool
	// Window, unless it is zero, is how long a node that is down gets hints.
	Window time.Duration
	// SkippedDatacenters get no hints. The slice is never changed.
	SkippedDatacenters []string
	// IsPaused holds back the delivery of hints, and skips none.
	IsPaused bool
}

// Write is one that a node may fail to take. It outlasts the request, unlike the updates.
type Write struct {
	Encoded  []byte
	Tables   []schema.StorageID
	Topology uint64
	// IsReplay overrides the policy and the bound, since there may be no other copy. It only moves within the store.
	IsReplay bool
}

// Store holds the hints, and counts their bytes for each node. It is safe for concurrent use.
type Store struct {
	// Bound is the most bytes for one node.
	Bound      atomic.Int64
	store      *engine.Store
	lastSerial atomic.Uint64

	mutex  sync.Mutex
	policy Policy
	bytes  map[uint64]int64
	// isUnsynced says that a hint may have been stored after its write was acknowledged.
	isUnsynced bool
	downSince  map[uint64]time.Time
}

// NewStore returns one that must be loaded before it is used.
func NewStore(store *engine.Store, policy Policy) *Store {
	s := &Store{store: store, policy: policy, bytes: map[uint64]int64{}}
	s.Bound.Store(defaultBound)
	return s
}

// Load counts the hints of earlier runs.
func (s *Store) Load() error {
	return s.store.ScanLocal(localtable.Hints, nil, func(key, value []byte) bool {
		s.count(binary.BigEndian.Uint64(key), len(key)+len(value))
		s.lastSerial.Store(max(s.lastSerial.Load(), binary.BigEndian.Uint64(key[8:])))
		return true
	})
}

// count reports whether the new total is within the bound.
func (s *Store) count(number uint64, bytes int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	total := s.bytes[number] + int64(bytes)
	s.bytes[number], s.isUnsynced = total, true
	if total == 0 {
		delete(s.bytes, number)
	}
	return total <= s.Bound.Load()
}

// BytesFor returns the size of the hints for a node.
func (s *Store) BytesFor(number uint64) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.bytes[number]
}

// IsEmpty reports whether there is no hint for any.
func (s *Store) IsEmpty() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.bytes) == 0
}

// review notes who is down. It returns the nodes that have hints, and whether any have been added since the last review.
func (s *Store) review(down []uint64) (numbers []uint64, needsSync bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	earlier := s.downSince
	s.downSince = map[uint64]time.Time{}
	for _, number := range down {
		s.downSince[number] = cmp.Or(earlier[number], time.Now())
	}
	needsSync, s.isUnsynced = s.isUnsynced, false
	return slices.Collect(maps.Keys(s.bytes)), needsSync
}

// Policy returns the one in force.
func (s *Store) Policy() Policy {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.policy
}

// EditPolicy changes it. edit must take no lock.
func (s *Store) EditPolicy(edit func(*Policy)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	edit(&s.policy)
}

func (s *Store) skips(number uint64, datacenter string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	since, isDown := s.downSince[number]
	isPastWindow := s.policy.Window > 0 && isDown && time.Since(since) >= s.policy.Window
	return s.policy.Disabled || isPastWindow || slices.Contains(s.policy.SkippedDatacenters, datacenter)
}

var errHintBound = errors.New("the hints for it are at their bound")

// Add stores a hint for a node, unless those for it are at their bound.
func (s *Store) Add(number uint64, missed *Write) error {
	key := make([]byte, 0, hintKeyBytes)
	serial := s.lastSerial.Add(1)
	for _, part := range []uint64{number, serial, missed.Topology} {
		key = binary.BigEndian.AppendUint64(key, part)
	}
	size, err := len(key)+8+len(missed.Encoded), errHintBound
	fits := s.count(number, size)
	if fits || missed.IsReplay {
		value := append(packed.AppendFixed(make([]byte, 0, size), mutation.Never), missed.Encoded...)
		err = s.store.PutLocal(localtable.Hints, engine.Entry{Key: key, Value: value})
	}
	if err != nil {
		s.count(number, -size)
	}
	return err
}

const hintKeyBytes = 24

// hintTopology is zero for a hint of format 1, which does not say.
func hintTopology(key []byte) uint64 {
	if len(key) < hintKeyBytes {
		return 0
	}
	return binary.BigEndian.Uint64(key[16:])
}

// Forget removes some hints.
func (s *Store) Forget(hints []engine.Entry) error {
	keys := make([]engine.Entry, len(hints))
	for i, hint := range hints {
		keys[i].Key = hint.Key
	}
	if err := s.store.PutLocal(localtable.Hints, keys...); err != nil {
		return err
	}
	for _, hint := range hints {
		s.count(binary.BigEndian.Uint64(hint.Key), -len(hint.Key)-len(hint.Value))
	}
	return nil
}
