package engine

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

// Census describes every stored partition of a table, flushed or not. Sizes are before compression.
type Census struct {
	PartitionBytes, PartitionCells measure.Histogram
	MinBytes, MaxBytes             int64
	// Items counts cells and deletions, and Droppable those of them that Compact would remove.
	Items, Droppable int64
}

// Census reads the whole table, and takes no lock.
func (s *Store) Census(ctx context.Context, table *schema.Table) (*Census, error) {
	c := new(Census)
	_, err := s.PartitionSizes(ctx, table, ReadLimit{Fragments: math.MaxInt64, Bytes: math.MaxInt64}, func(size *PartitionSize) {
		c.PartitionBytes.Add(size.Bytes)
		c.PartitionCells.Add(size.cells)
		c.MinBytes, c.MaxBytes = min(cmp.Or(c.MinBytes, size.Bytes), size.Bytes), max(c.MaxBytes, size.Bytes)
		c.Items += size.cells + size.deletions
		c.Droppable += size.droppable
	})
	return c, err
}

// PartitionSize describes one stored partition. Bytes is before compression.
type PartitionSize struct {
	Key                         mutation.PartitionKey
	Bytes, LiveRows, Tombstones int64
	// IsCut says that reading stopped inside the partition, so that the figures are lower bounds.
	IsCut bool

	cells, deletions, droppable int64 // for a Census
}

// ReadLimit bounds a walk. Fragments are partitions, rows and range tombstones, dead or alive.
type ReadLimit struct{ Fragments, Bytes int64 }

// PartitionSizes visits a table's partitions in token order until the limit is spent, and reports whether it saw them
// all. As tokens are hashes, those that it did see are a fair sample. visit may not keep a key's bytes.
func (s *Store) PartitionSizes(ctx context.Context, table *schema.Table, limit ReadLimit, visit func(*PartitionSize),
) (isWhole bool, err error) {
	w := weigher{judge: mutation.Judge{Table: table, Now: s.now()}}
	hasRoom := func() bool {
		limit.Fragments--
		return limit.Fragments >= 0 && w.Bytes < limit.Bytes && ctx.Err() == nil
	}
	err = s.walk(ctx, allPartitions(table), func(partition *mutation.Partition, stream mutation.Stream) error {
		w.PartitionSize = PartitionSize{Key: partition.Key}
		if !hasRoom() {
			return cmp.Or(ctx.Err(), errLimitReached)
		}
		w.addPartition(partition, stream, hasRoom)
		limit.Bytes -= w.Bytes
		visit(&w.PartitionSize)
		if w.IsCut {
			return cmp.Or(ctx.Err(), errLimitReached)
		}
		return nil
	})
	if errors.Is(err, errLimitReached) {
		return false, nil
	}
	return err == nil, err
}

// weigher adds up the partition that is being read.
type weigher struct {
	PartitionSize
	judge   mutation.Judge
	encoded []byte
}

func (w *weigher) addPartition(partition *mutation.Partition, stream mutation.Stream, hasRoom func() bool) {
	w.Bytes += int64(len(partition.Key.Bytes))
	w.addDeletion(partition.Deletion, mutation.Deletion{})
	if !partition.Static.IsEmpty() {
		w.addRow(&partition.Static, partition.Deletion)
	}
	var lastRange *mutation.RangeTombstone
	for row, tombstone := stream.Next(); row != nil || tombstone != nil; row, tombstone = stream.Next() {
		w.IsCut = !hasRoom()
		if w.IsCut {
			return
		}
		if tombstone != nil {
			w.Bytes, lastRange = w.Bytes+int64(len(tombstone.Start.Key)+len(tombstone.End.Key)), tombstone
			w.addDeletion(tombstone.Deletion, mutation.Deletion{})
			continue
		}
		outer := partition.Deletion.Over(row, lastRange)
		w.addRow(row, outer)
		w.judge.KeepLive(row, outer)
		if !row.IsEmpty() {
			w.LiveRows++
		}
	}
}

func (w *weigher) addDeletion(deletion, outer mutation.Deletion) {
	if !deletion.Present {
		return
	}
	w.deletions++
	if w.judge.Purgeable(deletion) {
		w.droppable++
	} else if !outer.Covers(deletion.Time) {
		w.Tombstones++
	}
}

// addRow purges the row, so a value that has expired counts as a tombstone, and what a newer tombstone covers does not.
func (w *weigher) addRow(row *mutation.Row, outer mutation.Deletion) {
	w.encoded = record.AppendRow(w.encoded[:0], row)
	w.addDeletion(row.Deletion, outer)
	cells := int64(len(row.Cells))
	w.judge.Purge(row, outer)
	w.Bytes += int64(len(w.encoded))
	w.cells += cells
	w.droppable += cells - int64(len(row.Cells))
	for i := range row.Cells {
		if cell := &row.Cells[i]; cell.IsTombstone() || cell.TTL != 0 && cell.Expiry <= w.judge.Now {
			w.Tombstones++
		}
	}
}
