package engine

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// The sweeper works in rounds. Each makes the sweeps that are due, which purge, and then the audits, which give space back.

const (
	sweepInterval = 10 * time.Second
	// sweepRest is how many times the duration of its vain work a table rests, which bounds the share of a core that goes
	// on reading live data. The work on dead data is paid for by the writes that made it.
	sweepRest = 20
)

// Sweep purges now whatever is due.
func (s *Store) Sweep(ctx context.Context) error { return s.tidy(ctx, prompt) }

// urgency says how hard the upkeep tries.
type urgency int

const (
	leisurely urgency = iota // tables rest between visits
	prompt                   // sweeps do not wait, though audits do
	pressing                 // a store in memory is at its limit, so small gains count too
)

func (s *Store) tidy(ctx context.Context, pace urgency) error {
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
	live := 1 - min(max(float64(dead)/float64(max(all, 1)), 0), 1)
	return rest{began: time.Now(), vain: time.Duration(live * float64(time.Since(began)))}
}

func (r rest) isOver(factor int) bool { return time.Since(r.began) >= time.Duration(factor)*r.vain }

func (s *Store) sweepInBackground(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(s.config.sweepInterval, sweepInterval))
	defer ticker.Stop()
	var flushes int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.sweepWanted:
			s.relieve(ctx)
		case <-ticker.C:
			isCalm := s.Statistics().Flushes == flushes
			if err := s.keepTidy(ctx, isCalm); err != nil && ctx.Err() == nil && s.Fault() == nil {
				s.config.Logger.Error("purging dead data failed", "error", err)
			}
			flushes = s.Statistics().Flushes
		}
	}
}

// keepTidy is one round of the background sweeper. What a busy store would only take again is released in a calm one.
func (s *Store) keepTidy(ctx context.Context, isCalm bool) error {
	err := s.tidy(ctx, leisurely)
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
