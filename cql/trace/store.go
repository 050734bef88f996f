package trace

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// A Store is bounded by the bytes of text that it holds, plus a fixed weight for each trace and each of its parts.
const (
	storeBytes  = 8 << 20
	traceWeight = 512
	partWeight  = 48
)

// Store holds the latest traces. The zero value is empty, and it is safe for concurrent use.
type Store struct {
	// Epoch, if set, gives each trace its own.
	Epoch func() uint64

	mutex  sync.Mutex
	byID   map[uuid.UUID]*Trace
	queue  []*Trace // the oldest first
	weight int
}

// Finish gives a trace its last step and its duration, and keeps it in the place of the oldest ones.
func (s *Store) Finish(t *Trace, outcome string) {
	t.end(outcome)
	if s.Epoch != nil {
		t.Epoch = s.Epoch()
	}
	t.weight = traceWeight
	for _, step := range t.Steps {
		t.weight += partWeight + len(step.Activity)
	}
	for _, text := range t.Parameters {
		t.weight += partWeight + len(text)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byID == nil {
		s.byID = map[uuid.UUID]*Trace{}
	}
	s.byID[t.ID], s.queue, s.weight = t, append(s.queue, t), s.weight+t.weight
	for s.weight > storeBytes {
		oldest := s.queue[0]
		delete(s.byID, oldest.ID)
		s.queue[0] = nil
		s.queue, s.weight = s.queue[1:], s.weight-oldest.weight
	}
}

// ForgetSince drops the traces of the requests that began at or after a moment.
func (s *Store) ForgetSince(moment time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(t *Trace) bool {
		if t.Started.Before(moment) {
			return false
		}
		delete(s.byID, t.ID)
		s.weight -= t.weight
		return true
	})
}

// Get returns a trace, or nil.
func (s *Store) Get(id uuid.UUID) *Trace {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.byID[id]
}

// All returns every trace, in no order.
func (s *Store) All() []*Trace {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.byID))
}
