package faults

import (
	"context"
	"time"

	"github.com/cassd/cassd/internal/failure"
)

// Hit is one request's share of a fault.
type Hit struct {
	*Armed
	set        *Set
	preparedID []byte
	// restored is closed by the first restore after the fault struck.
	restored <-chan struct{}
}

// Wait returns after the fault's delay, or as soon as the fault is removed or replaced, or the context ends. After a
// restore it returns the error that ends the request.
func (h *Hit) Wait(ctx context.Context) error {
	if h.Delay == 0 {
		return nil
	}
	defer h.set.held.Add(-1)
	if h.set.held.Add(1) > maxHeld {
		return failure.Newf(failure.Overloaded, "Server is in overloaded state: faults are delaying %d requests", maxHeld)
	}
	select {
	case <-time.After(h.Delay):
	case <-h.removed:
	case <-h.restored:
	case <-ctx.Done():
	}
	return h.checkNotRestored()
}

// Apply calls run, which gives the request its effect, unless there has been a restore since the fault struck. So a
// request that is let go just before a restore is either undone by it or never applied.
func (h *Hit) Apply(run func() error) error {
	h.set.applying.RLock()
	defer h.set.applying.RUnlock()
	if err := h.checkNotRestored(); err != nil {
		return err
	}
	return run()
}

// checkNotRestored gives Invalid, because no driver tries that again: a second try would land in the restored state.
func (h *Hit) checkNotRestored() error {
	select {
	case <-h.restored:
		return failure.Invalidf(
			"A checkpoint was restored while the request was held, so it has no effect (injected by fault '%s')", h.Name)
	default:
		return nil
	}
}

// Restore calls restore while no struck request is being applied. If that succeeds, it ends all that have been struck.
func (s *Set) Restore(restore func() error) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := restore(); err != nil {
		return err
	}
	if ended := s.restored.Swap(new(make(chan struct{}))); ended != nil {
		close(*ended)
	}
	return nil
}

// nextRestore returns the channel that the next restore closes.
func (s *Set) nextRestore() <-chan struct{} {
	if s.restored.Load() == nil {
		s.restored.CompareAndSwap(nil, new(make(chan struct{})))
	}
	return *s.restored.Load()
}
