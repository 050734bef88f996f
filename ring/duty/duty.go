// Package duty runs a node's background work, and wakes it when anything that it may wait for has changed.
// It is a part of the server, not a supported API.
package duty

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// Group is a node's duties. It is safe for concurrent use.
type Group struct {
	Logger *slog.Logger

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mutex sync.Mutex
	next  chan struct{}
}

// NewGroup returns a group with no duties yet.
func NewGroup(logger *slog.Logger) *Group {
	ctx, stop := context.WithCancel(context.Background())
	return &Group{Logger: logger, ctx: ctx, stop: stop}
}

// Context ends when the group is stopped.
func (g *Group) Context() context.Context { return g.ctx }

// Go starts work, which must return soon after the group is stopped.
func (g *Group) Go(work func()) { g.running.Go(work) }

// Stop tells the duties to end. A duty may call it.
func (g *Group) Stop() { g.stop() }

// Wait returns when all have ended.
func (g *Group) Wait() { g.running.Wait() }

// upcoming returns a channel that the next change closes. Take it before looking at what may change.
func (g *Group) upcoming() <-chan struct{} {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.next == nil {
		g.next = make(chan struct{})
	}
	return g.next
}

// Notify wakes whoever waits for a change: of the state, of Raft's standing or of a peer's status.
func (g *Group) Notify() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.next != nil {
		close(g.next)
		g.next = nil
	}
}

// Await returns when the condition holds, or with an error when ctx ends or the group is stopped.
func (g *Group) Await(ctx context.Context, holds func() bool) error {
	for {
		changed := g.upcoming()
		if holds() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-g.ctx.Done():
			return g.ctx.Err()
		}
	}
}

// AwaitFor reports whether the condition came to hold within the time.
func (g *Group) AwaitFor(ctx context.Context, patience time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return g.Await(ctx, holds) == nil
}

// Sleep reports whether ctx outlasted the time.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// Period is the longest that a duty rests, and how long it does after an error.
const Period = time.Second

// Repeat runs a duty until the group is stopped: after each change, and at least once a period.
func (g *Group) Repeat(name string, duty func() error) {
	g.Go(func() {
		lastError := ""
		for g.ctx.Err() == nil {
			changed := g.upcoming()
			err := g.Contained(duty)
			if err != nil {
				changed = nil
			}
			if err == nil {
				lastError = ""
			} else if g.ctx.Err() == nil && err.Error() != lastError {
				lastError = err.Error()
				g.Logger.Warn(name+" is held up, and will be tried again", "cause", err)
			}
			select {
			case <-changed:
			case <-time.After(Period):
			case <-g.ctx.Done():
			}
		}
	})
}

// Contained turns a panic into an error, since what another node sends must not end the process.
func (g *Group) Contained(work func() error) (err error) {
	defer g.Contain(&err)
	return work()
}

// Contain is Contained for the function that defers it.
func (g *Group) Contain(err *error) {
	if cause := recover(); cause != nil {
		g.Logger.Error("Work for the ring panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error: %v", cause)
	}
}

// Acquire takes a lock, which is a channel with room for one, unless ctx ends first.
func Acquire(ctx context.Context, lock chan struct{}) error {
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
