package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// Pebble's compactions cannot purge: they show the merge operator only rows that are still being merged. So a sweeper
// reads each table when something in it falls due, and rewrites the partitions that need it. Queries never depend on
// it, for they leave out what is dead by the same rule.

const (
	sweepInterval = 10 * time.Second
	// sweepRest is how many times its own duration a table rests after a sweep, which bounds the sweeper's share of a core.
	sweepRest = 20
	// A sweep compacts the table if it has purged more than one part in compactShare of the rows, since Pebble's own
	// compactions would not get to it while the table is idle.
	compactShare = 10
	// maxCoveredRows is how many covered rows one read must meet to bring a sweep forward.
	maxCoveredRows = 1000
)

// Sweep purges now whatever is past gc_grace_seconds, and gives its disk space back.
func (s *Store) Sweep(ctx context.Context) error { return s.sweepDue(ctx, false) }

// NoteCovered is told how many covered rows a read passed over. They need no grace, so if they slow reads down, the
// table's sweep does not wait for that of their tombstone to end.
func (s *Store) NoteCovered(definition *schema.Table, rows int) {
	if rows < maxCoveredRows {
		return
	}
	if t := s.catalog.Load().tables[definition.Storage]; t != nil {
		t.notes.sweepBy(0)
	}
}

func (s *Store) sweepInBackground(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(s.config.sweepInterval, sweepInterval))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := s.sweepDue(ctx, true); err != nil && ctx.Err() == nil {
				s.config.Logger.Error("purging tombstones failed", "error", err)
			}
		}
	}
}

func (s *Store) sweepDue(ctx context.Context, mayRest bool) error {
	s.maintenance.Lock()
	defer s.maintenance.Unlock()
	var failures error
	// A restore puts the clock back as it publishes, and its tables must not be judged by the time before that.
	for _, t := range s.publishedCatalog().tables {
		began, now := time.Now(), s.now()
		if t.View != nil || t.notes.sweepDue.Load() > int64(now) || mayRest && began.Before(t.notes.restsUntil) {
			continue
		}
		t.notes.sweepDue.Store(int64(mutation.Never))
		if err := s.sweepTable(ctx, t, now); err != nil {
			if t.notes.sweepBy(now); !errors.Is(err, ErrStaleSchema) {
				failures = errors.Join(failures, fmt.Errorf("table %s.%s: %w", t.Keyspace, t.Name, err))
			}
		}
		t.notes.restsUntil = time.Now().Add(sweepRest * time.Since(began))
	}
	return failures
}

func (s *Store) sweepTable(ctx context.Context, t *table, now clock.Seconds) error {
	found := survey{judge: mutation.Judge{Table: t.Table, Now: now, Horizon: s.Horizon()}, next: mutation.Never}
	err := s.walk(ctx, t.Table, mutation.MinToken, mutation.MaxToken, func(partition *mutation.Partition, stream mutation.Stream) error {
		if !found.needsPurge(partition, stream) {
			return nil
		}
		return s.rework(ctx, t.Table, partition.Key, func(w *writer, c *chunk) { w.sweep(found.judge, c) })
	})
	t.notes.sweepBy(found.next)
	for _, v := range t.vectors {
		v.respite.Add(-int64(found.purgeable)) // only a new build frees the entries of expired vectors
	}
	if err != nil || found.purgeable*compactShare <= found.fragments {
		return err
	}
	return s.compact(ctx, t)
}

func (s *Store) compact(ctx context.Context, t *table) error {
	ids := []schema.StorageID{t.Storage}
	for _, index := range t.indexes {
		ids = append(ids, index.Storage)
	}
	for _, view := range t.views {
		ids = append(ids, view.Storage)
	}
	for _, id := range ids {
		lower, upper := layout.Span(id)
		if err := s.logged(func() error { return s.db.Compact(ctx, lower, upper, false) }); err != nil {
			return err
		}
	}
	return nil
}

// survey is what a sweep has seen of a table without taking locks.
type survey struct {
	judge                mutation.Judge
	fragments, purgeable int
	next                 clock.Seconds // when the first of what must stay falls due
}

func (v *survey) needsPurge(partition *mutation.Partition, stream mutation.Stream) bool {
	before := v.purgeable
	count := func(purgeable bool, due clock.Seconds) {
		if v.fragments++; purgeable {
			v.purgeable++
		}
		if due > v.judge.Now {
			v.next = min(v.next, due)
		}
	}
	onRow := func(row *mutation.Row, outer mutation.Deletion) bool {
		purged := v.judge.Purge(row, outer)
		count(purged, v.judge.FirstPurge(row))
		return true
	}
	if partition.Deletion.Present {
		count(v.judge.Purgeable(partition.Deletion), v.judge.PurgeTime(partition.Deletion))
	}
	if !partition.Static.IsEmpty() {
		onRow(&partition.Static, partition.Deletion)
	}
	eachFragment(partition, stream, func(tombstone *mutation.RangeTombstone) {
		count(v.judge.Purgeable(tombstone.Deletion), v.judge.PurgeTime(tombstone.Deletion))
	}, onRow)
	return v.purgeable > before
}

func (w *writer) sweep(judge mutation.Judge, c *chunk) {
	if c.table.hasDerived() {
		w.keepDerived(c.table, c.key, []mutation.Slice{c.slice}, func() { w.purge(judge, c) })
	} else {
		w.purge(judge, c)
	}
}

// purge removes what is due from a chunk. A tombstone goes only with or after the last row that it covers.
func (w *writer) purge(judge mutation.Judge, c *chunk) {
	w.enter(c.table.Storage, c.key)
	w.store.hot.take(c.table.Storage, c.key.Bytes)
	w.read(c.table, c.key, []mutation.Slice{c.slice}, func(partition *mutation.Partition, stream mutation.Stream) {
		w.purgeRow(judge, layout.StaticRow, &partition.Static, partition.Deletion)
		eachFragment(partition, stream, func(tombstone *mutation.RangeTombstone) {
			if judge.Purgeable(tombstone.Deletion) && bytes.Compare(tombstone.End.Key, c.slice.End.Key) <= 0 {
				w.purgeLatecomers(c, tombstone.Start)
				w.delete(w.keyOf(layout.RangeTombstone, tombstone.End.Key))
			}
		}, func(row *mutation.Row, outer mutation.Deletion) bool {
			w.purgeRow(judge, layout.Row, row, outer)
			return true
		})
		if c.last && judge.Purgeable(partition.Deletion) {
			w.purgeLatecomers(c, mutation.AllRows()[0].Start)
			w.delete(w.keyOf(layout.PartitionDeletion, nil))
		}
	})
}

// purgeLatecomers removes what was written under a tombstone since the sweep passed its earlier chunks. Nothing is derived
// from covered cells, so if they outlived the tombstone, indexes and views would lack them.
func (w *writer) purgeLatecomers(c *chunk, from mutation.Bound) {
	if !c.table.hasDerived() || bytes.Compare(from.Key, c.slice.Start.Key) >= 0 {
		return
	}
	timeless := mutation.Judge{Table: c.table.Table, Now: math.MinInt64}
	w.read(c.table, c.key, []mutation.Slice{{Start: from, End: c.slice.Start}}, func(p *mutation.Partition, stream mutation.Stream) {
		eachFragment(p, stream, nil, func(row *mutation.Row, outer mutation.Deletion) bool {
			w.purgeRow(timeless, layout.Row, row, outer)
			return true
		})
	})
}

func (w *writer) purgeRow(judge mutation.Judge, kind byte, row *mutation.Row, outer mutation.Deletion) {
	switch {
	case !judge.Purge(row, outer):
	case row.IsEmpty():
		w.delete(w.keyOf(kind, row.Key))
	default:
		w.value = record.AppendRow(w.value[:0], row)
		w.set(w.keyOf(kind, row.Key), w.value)
	}
}
