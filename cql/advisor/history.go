package advisor

import (
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/engine/mutation"
)

// history is what is remembered of one table's requests. It has a fixed size: a newer entry takes an older one's slot.
// Forgetting can hide a mistake for a while, but never makes one up.
type history struct {
	// isBusy says that enough requests have been seen for a sample of the rest to do, which keeps them off the lock.
	isBusy       atomic.Bool
	bytesWritten atomic.Int64

	mutex sync.Mutex
	observations
}

// observations allocates each of its parts when a rule first needs it.
type observations struct {
	traffic    traffic
	unprepared map[string]int // runs, by shape
	writers    *[256]writers
	inserted   *[256]uint64 // hashes of the collections that INSERT wrote
	deletions  *[16]deletionRun
	growth     map[mutation.Token]*growth
}

func (h *history) clear() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.observations = observations{}
	h.isBusy.Store(false)
}

// ensure returns what a pointer points to, which it makes if need be.
func ensure[T any](pointer **T) *T {
	if *pointer == nil {
		*pointer = new(T)
	}
	return *pointer
}

func slotOf[T any](slots []T, hash uint64) *T { return &slots[hash%uint64(len(slots))] }
