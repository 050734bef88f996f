package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/engine/schema"
)

// The sweeper works in rounds. Each makes the sweeps that are due, which purge, and then the audits, which give space back.

const (
	sweepInterval = 10 * time.Second
	// sweepRest is how many times the duration of its vain work a table rests, which bounds the share of a core that goes
	// on reading live data. The work on dead data is paid for by the writes that made it.
	sweepRest = 20
	// Dead data pays for a second of work with that many bytes. A compaction rewrites whole files, so that of a small
	// table may be mostly of its neighbours.
	paidBytesPerSecond = 4 << 20
	// costlyWork is the vain work from which a table counts among those that share the sweeper's time.
	costlyWork = 20 * time.Millisecond
	// A store that never stops flushing still has a leisurely round once in that many.
	maxBusyRounds = 30
)

// Sweep purges now whatever is due.
func (s *Store) Sweep(ctx context.Context) error { return s.maintain(ctx, prompt) }

// Compact purges from a table what is covered, expired or past gc_grace_seconds, and merges its files, with those of its indexes
// and views. It does nothing to a table that has been dropped or truncated.
func (s *Store) Compact(ctx context.Context, definition *schema.Table) error {
	s.maintenance.Lock()
	defer s.maintenance.Unlock()
	t := s.publishedCatalog().tables[definition.Storage]
	if t == nil {
		return nil
	}
	if t.View == nil && t.mayHoldDead() {
		if _, err := s.sweepTable(ctx, t, s.now(), 0); err != nil {
			return err
		}
	}
	compactSpan := func(lower, upper []byte) error { return s.db.Compact(ctx, lower, upper, false) }
	return errors.Join(s.compact(ctx, t), s.eachLocalSpan(t.Storage, compactSpan))
}

// urgency says how hard maintenance tries.
type urgency int

const (
	busy      urgency = iota // Pebble is flushing, and so compacting by itself: tables that never had a tombstone are not audited
	leisurely                // tables rest between visits
	prompt                   // sweeps do not wait, though audits do
	pressing                 // a store in memory is at its limit, so small gains count too
)

func (s *Store) maintain(ctx context.Context, pace urgency) error {
	s.maintenance.Lock()
	defer s.maintenance.Unlock()
	return errors.Join(s.sweepDue(ctx, pace), s.reclaim(ctx, pace))
}

// rest bounds the work that is spent on live data.
type rest struct {
	began time.Time
	vain  time.Duration
}

// restAfter starts the rest after work that began then, and found a part of some bytes to be dead.
func restAfter(began time.Time, dead, all int64) rest {
	took := time.Since(began)
	share := min(max(float64(dead)/float64(max(all, 1)), 0), 1)
	paid := min(share*took.Seconds(), float64(max(dead, 0))/paidBytesPerSecond)
	return rest{began: time.Now(), vain: took - time.Duration(paid*float64(time.Second))}
}

// crowd returns how many tables are costly to visit and are being written, or 1. Each rests that many times as long, so
// that together they take what one would. The caller holds the maintenance lock.
func (c *catalog) crowd() int {
	count := 0
	for _, t := range c.tables {
		if t.state.isWritten.Load() && t.state.sweepRest.vain+t.state.auditRest.vain >= costlyWork {
			count++
		}
	}
	return max(count, 1)
}

func (r rest) isOver(factor int) bool { return time.Since(r.began) >= time.Duration(factor)*r.vain }

func (s *Store) sweepInBackground(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(s.config.sweepInterval, sweepInterval))
	defer ticker.Stop()
	var flushes, rounds int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.sweepWanted:
			s.relieve(ctx)
		case <-ticker.C:
			rounds++
			isCalm, pace := s.Statistics().Flushes == flushes, busy
			if isCalm || rounds%maxBusyRounds == 0 {
				pace = leisurely
			}
			if err := s.maintainInBackground(ctx, pace, isCalm); err != nil && ctx.Err() == nil && s.Fault() == nil {
				s.config.Logger.Error("purging dead data failed", "error", err)
			}
			flushes = s.Statistics().Flushes
		}
	}
}

// maintainInBackground is one round of the background sweeper. What a busy store would only take again is released in a calm one.
func (s *Store) maintainInBackground(ctx context.Context, pace urgency, isCalm bool) error {
	err := s.maintain(ctx, pace)
	s.relieve(ctx)
	switch {
	case err != nil || !isCalm:
		return err
	case s.config.Memory:
		s.releaseMemory()
		return nil
	default:
		return s.releaseLogs()
	}
}
