package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// A new index or view is kept up by writers from the moment it is in the catalog, so a build has only to derive each
// partition once, under its lock. Until it has, queries read the table instead of the index.

const (
	// promptRows is the size of table whose new index or view is complete when CREATE returns.
	promptRows = 10_000
	// saveEveryRows is how much work a build can lose to a restart.
	saveEveryRows = 10_000
	buildPoll     = 5 * time.Millisecond
	buildRetry    = 5 * time.Second
)

// IsBuilt reports whether an index or a view covers all of its base table.
func (s *Store) IsBuilt(id schema.StorageID) bool {
	state := s.catalog.Load().states[id]
	return state != nil && (state.has(built) || state.vectors != nil)
}

// AwaitView returns once a table is not a view, or is one that has all its rows. An index that is being built is done
// without, but nothing can stand in for a view.
func (s *Store) AwaitView(ctx context.Context, table *schema.Table, patience time.Duration) error {
	isPartial := func() bool {
		state := s.catalog.Load().states[table.Storage]
		return state != nil && !state.has(built)
	}
	if table.View == nil || !isPartial() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ticker := time.NewTicker(buildPoll)
	defer ticker.Stop()
	for isPartial() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return failure.Newf(failure.Overloaded, "The materialized view %s.%s is still being built, and would lack rows. "+
				"Try again once system.built_views lists it", table.Keyspace, table.Name)
		}
	}
	return nil
}

// AwaitBuilds waits, for so long at most, until every index and view is complete.
func (s *Store) AwaitBuilds(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for len(s.catalog.Load().builds()) > 0 && s.Fault() == nil {
		select {
		case <-time.After(buildPoll):
		case <-ctx.Done():
			return
		}
	}
}

// build is the part of what a table derives that is not yet complete.
type build struct {
	base    *schema.Table
	pending *table // the base, as if it had only the incomplete indexes and views
	states  []*storageState
	from    mutation.Token
}

func (c *catalog) isBuilt(t *table) bool {
	return !slices.ContainsFunc(t.indexes, func(index *schema.Index) bool { return !c.states[index.Storage].has(built) }) &&
		!slices.ContainsFunc(t.views, func(view *schema.Table) bool { return !c.states[view.Storage].has(built) })
}

func (c *catalog) builds() []build {
	var builds []build
	for _, t := range c.tables {
		if c.isBuilt(t) {
			continue
		}
		b := build{base: t.Table, from: mutation.MaxToken}
		isComplete := func(id schema.StorageID) bool {
			state := c.states[id]
			if !state.has(built) {
				b.states, b.from = append(b.states, state), min(b.from, state.buildFrom())
			}
			return state.has(built)
		}
		b.pending = &table{Table: t.Table, state: t.state}
		b.pending.indexes = slices.DeleteFunc(slices.Clone(t.indexes), func(i *schema.Index) bool { return isComplete(i.Storage) })
		b.pending.views = slices.DeleteFunc(slices.Clone(t.views), func(v *schema.Table) bool { return isComplete(v.Storage) })
		if len(b.states) > 0 {
			builds = append(builds, b)
		}
	}
	return builds
}

// startBuilds completes the small new builds, and leaves the rest, and any that fail, to the background.
func (s *Store) startBuilds() {
	for _, b := range s.catalog.Load().builds() {
		if b.from != mutation.MinToken || s.runBuild(context.Background(), b, promptRows) != nil {
			wake(s.buildWanted)
		}
	}
}

func (s *Store) buildInBackground(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.buildWanted:
		case <-retry:
		}
		for _, b := range s.catalog.Load().builds() {
			// A stale build needs no retry: the change that made it so has asked for another round.
			if err := s.runBuild(ctx, b, math.MaxInt); err != nil && ctx.Err() == nil && !errors.Is(err, ErrStaleSchema) {
				s.config.Logger.Error("building an index or view failed", "keyspace", b.base.Keyspace, "table", b.base.Name, "error", err)
				retry = time.After(buildRetry)
			}
		}
	}
}

func (s *Store) runBuild(ctx context.Context, b build, maxRows int) error {
	rows, nextSave := 0, saveEveryRows
	err := s.walk(ctx, tokenRange(b.base, b.from, mutation.MaxToken), func(partition *mutation.Partition, _ mutation.Stream) error {
		if rows >= nextSave {
			nextSave = rows + saveEveryRows
			if err := s.saveBuildProgress(b, 0, partition.Key.Token); err != nil {
				return err
			}
		}
		if err := s.checkRoom(forReplicas, 0); err != nil {
			return err
		}
		return s.rework(ctx, b.base, partition.Key, func(w *writer, c *chunk) {
			if slices.ContainsFunc(b.pending.views, func(view *schema.Table) bool { return !slices.Contains(c.table.views, view) }) {
				w.check(ErrStaleSchema) // a view can be dropped with no change to its base
			}
			rows += max(c.rows, 1)
			// Nobody reads what is not yet built, so a chunk's keys need not come in one batch.
			w.derive(s.db, region{b.pending, c.key, []mutation.Slice{c.slice}}, func(key, value []byte) {
				if w.isFullPiece() {
					rows += chunkRows
					w.check(cmp.Or(w.commitPiece(), ctx.Err(), s.checkRoom(forReplicas, 0)))
				}
				if rows > maxRows {
					w.check(errLimitReached)
				}
				w.set(key, value)
			})
			if rows > maxRows {
				w.check(errLimitReached)
			}
		})
	})
	if err != nil {
		return err
	}
	return s.saveBuildProgress(b, built, mutation.MinToken)
}

func (s *Store) saveBuildProgress(b build, flags storageFlags, below mutation.Token) error {
	s.schemaLock.RLock()
	defer s.schemaLock.RUnlock()
	for _, state := range b.states {
		if s.catalog.Load().states[state.id] == nil {
			return ErrStaleSchema
		}
		if err := s.saveState(state, flags, below); err != nil {
			return err
		}
	}
	return nil
}
