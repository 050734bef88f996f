package engine

import (
	"bytes"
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
	// dyingSeconds is how soon data must expire for its reading to earn no rest. So each row is read a few more times at most.
	dyingSeconds = 60
	// sparedBytes is how much a sweep leaves of expired values that are still in their grace. So a small table is not
	// rewritten for nothing, and its dump goes on showing what has expired.
	sparedBytes = 64 << 10
	// A sweep compacts the table if it has purged more than one part in compactShare of the rows or bytes, since
	// Pebble's own compactions would not get to it while the table is idle.
	compactShare = 10
	// rowBytes is about what a stored row takes beside its clustering key and its values. Without it, tombstones would
	// seem to cost nothing to read or to compact.
	rowBytes = 64
	// maxCoveredRows is how many covered rows one read must meet to bring a sweep forward.
	maxCoveredRows = 1000
)

// SetHorizon keeps the tombstones that were made from that moment on, whatever their grace, since another replica may
// not have them yet. Zero, which a store starts with, keeps none.
func (s *Store) SetHorizon(horizon clock.Seconds) { s.horizon.Store(int64(horizon)) }

// Horizon returns what SetHorizon was last given.
func (s *Store) Horizon() clock.Seconds { return clock.Seconds(s.horizon.Load()) }

// ReportCovered is told how many covered rows a read passed over. Those that were written after their tombstone
// have made no sweep due, so one is brought forward if they slow reads down.
func (s *Store) ReportCovered(definition *schema.Table, rows int) {
	if rows < maxCoveredRows {
		return
	}
	if t := s.catalog.Load().tables[definition.Storage]; t != nil {
		t.state.sweepBy(0)
	}
}

func (s *Store) sweepDue(ctx context.Context, pace urgency) error {
	var failures error
	// A restore puts the clock back as it publishes, and its tables must not be judged by the time before that.
	inForce := s.publishedCatalog()
	restFactor := sweepRest * inForce.crowd()
	for _, t := range inForce.tables {
		began, now := time.Now(), s.now()
		if t.View != nil || t.state.sweepDue.Load() > int64(now) || pace <= leisurely && !t.state.sweepRest.isOver(restFactor) {
			continue
		}
		t.state.sweepDue.Store(int64(mutation.Never))
		found, err := s.sweepTable(ctx, t, now, sparedBytes)
		if err != nil {
			t.state.sweepBy(now)
			if !errors.Is(err, ErrStaleSchema) {
				failures = errors.Join(failures, fmt.Errorf("table %s.%s: %w", t.Keyspace, t.Name, err))
			}
		}
		t.state.sweepRest = restAfter(began, found.deadBytes+found.dyingBytes, found.bytes)
	}
	return failures
}

func (s *Store) sweepTable(ctx context.Context, t *table, now clock.Seconds, spared int64) (*survey, error) {
	found := &survey{judge: mutation.Judge{Table: t.Table, Now: now, Horizon: s.Horizon()}, next: mutation.Never, spared: spared}
	err := s.walk(ctx, allPartitions(t.Table), func(partition *mutation.Partition, stream mutation.Stream) error {
		if !found.needsPurge(partition, stream) {
			return nil
		}
		return s.rework(ctx, t.Table, partition.Key, func(w *writer, c *chunk) { w.purge(found.judge, c) })
	})
	t.state.sweepBy(found.next)
	for _, v := range t.vectors {
		v.respite.Add(-int64(found.purgeable)) // only a new build frees the entries of expired vectors
	}
	if err != nil || !found.isWorthCompacting() {
		return found, err
	}
	return found, s.compact(ctx, t)
}

// storage lists the storage IDs of the table and of what is derived from it.
func (t *table) storage() []schema.StorageID {
	ids := storageOf(t.Table)
	for _, view := range t.views {
		ids = append(ids, view.Storage)
	}
	return ids
}

func (s *Store) compact(ctx context.Context, t *table) error {
	for _, id := range t.storage() {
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
	bytes, deadBytes     int64
	dyingBytes           int64         // of the values that expire within dyingSeconds
	spared               int64         // what is left of sparedBytes
	next                 clock.Seconds // when the first of what must stay falls due
}

func (v *survey) needsPurge(partition *mutation.Partition, stream mutation.Stream) bool {
	before := v.purgeable
	count := func(purgeable bool, due clock.Seconds) {
		v.fragments++
		if purgeable {
			v.purgeable++
		}
		if due > v.judge.Now {
			v.next = min(v.next, due)
		}
	}
	onRow := func(row *mutation.Row, outer mutation.Deletion) bool {
		isWorthIt := v.isWorthPurging(row, outer)
		count(isWorthIt, v.judge.FirstPurge(row))
		for i := range row.Cells {
			if cell := &row.Cells[i]; cell.TTL != 0 && cell.Expiry < v.judge.Now+dyingSeconds {
				v.dyingBytes += int64(len(cell.Value))
			}
		}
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

func (v *survey) isWorthCompacting() bool {
	return v.purgeable*compactShare > v.fragments || v.deadBytes > max(v.bytes/compactShare, sparedBytes)
}

// isWorthPurging purges a copy of a stored row, and reports whether the stored one should follow.
func (v *survey) isWorthPurging(row *mutation.Row, outer mutation.Deletion) bool {
	size, cells, marker, deletion := int64(rowBytes+row.Size()), len(row.Cells), row.Marker, row.Deletion
	v.bytes += size
	if !v.judge.Purge(row, outer) {
		return false
	}
	freed := size - int64(rowBytes+row.Size())
	if row.IsEmpty() {
		freed = size
	}
	v.deadBytes += freed
	if len(row.Cells) != cells || row.Marker != marker || row.Deletion != deletion {
		return true
	}
	v.spared -= freed
	return v.spared <= 0
}

// purge removes what is due from a chunk. A tombstone goes only with or after the last row that it covers.
func (w *writer) purge(judge mutation.Judge, c *chunk) {
	w.rewrite(c, func(partition *mutation.Partition, stream mutation.Stream) {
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
