package engine

import "github.com/cassd/cassd/internal/clock"

// SetHorizon keeps the tombstones that were made from that moment on, whatever their grace, since another replica may
// not have them yet. Zero, which a store starts with, keeps none.
func (s *Store) SetHorizon(horizon clock.Seconds) { s.horizon.Store(int64(horizon)) }

// Horizon returns what SetHorizon was last given.
func (s *Store) Horizon() clock.Seconds { return clock.Seconds(s.horizon.Load()) }
