// Package controls gives tests power over a node: checkpoints, the clock and faults, as Go methods and as the tables of
// system_cassd. It is a part of the server, not a supported API.
package controls

import (
	"context"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring"
)

const (
	maxNameBytes = 256
	// maxClockOffset keeps the clock well inside what a time.Duration and an expiry time can hold.
	maxClockOffset = 50 * 365 * 24 * time.Hour
)

// Controls are one node's. They are safe for concurrent use.
type Controls struct {
	// Ring is nil in a proxy. That leaves only the faults and the findings: the data and the clock are a cluster's.
	Ring    *ring.Ring
	Clock   *clock.Clock
	Advisor *advisor.Advisor
	Traces  *trace.Store
	// Enabled opens the tables, other than findings, to clients.
	Enabled bool
	Faults  faults.Set

	mutex        sync.Mutex // keeps a move of the clock apart from a checkpoint's record of it
	lastRestored string
}

func checkName(kind, name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) {
		return failure.Invalidf("The name of a %s must be from 1 to %d bytes of UTF-8", kind, maxNameBytes)
	}
	return nil
}

// Save adds or replaces a checkpoint.
func (c *Controls) Save(ctx context.Context, name string) error {
	if err := checkName("checkpoint", name); err != nil {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.Ring.SaveCheckpoint(ctx, name)
}

// Restore goes back to a checkpoint, ends the requests that faults are holding, and forgets the traces made since.
func (c *Controls) Restore(ctx context.Context, name string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	err := c.Faults.Restore(func() error { return c.Ring.RestoreCheckpoint(ctx, name) })
	if err != nil {
		return err
	}
	c.lastRestored = name
	c.Advisor.ForgetRequests()
	if saved := c.Ring.State().Checkpoints[name]; saved != nil { // another client may just have dropped it
		c.Traces.ForgetSince(saved.Saved)
	}
	return nil
}

// AdvanceClock moves expiry and now() on, and purges what that makes due.
func (c *Controls) AdvanceClock(ctx context.Context, step time.Duration) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch err := c.Ring.Cluster().CheckAlone("Moving the clock is"); {
	case err != nil:
		return err
	case step < 0:
		return failure.Invalidf("The clock cannot go back, for expired data would return: restore a checkpoint instead")
	case step > maxClockOffset-c.Clock.Offset():
		return failure.Invalidf("The clock cannot be more than 50 years ahead")
	}
	c.Clock.Advance(step)
	// The clock has moved, so running out of time is no failure: the background sweeper does the rest.
	if err := c.Ring.Store().Sweep(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
