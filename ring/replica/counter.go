package replica

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// UseShard has later deltas added to another shard than the host's.
func (r *Replica) UseShard(shard uuid.UUID) { r.shard.Store(&shard) }

// leadCounters turns an update's deltas into this node's next shards. The caller holds the partition's lock.
func (r *Replica) leadCounters(update *mutation.Update, now clock.Seconds) error {
	if err := r.leadRow(update, &update.Static, nil, now); err != nil {
		return err
	}
	for i := range update.Rows {
		row := &update.Rows[i]
		if err := r.leadRow(update, row, []mutation.Slice{mutation.RowSlice(row.Key)}, now); err != nil {
			return err
		}
	}
	return nil
}

// leadRow leads the static row if it is given no slice.
func (r *Replica) leadRow(update *mutation.Update, row *mutation.Row, slice []mutation.Slice, now clock.Seconds) error {
	if !slices.ContainsFunc(row.Cells, func(cell mutation.Cell) bool { return cell.Kind == mutation.CounterDelta }) {
		return nil
	}
	stream, err := r.Store.Scan(&mutation.Query{Table: update.Table, Keys: []mutation.PartitionKey{update.Key}, Slices: slice})
	if err != nil {
		return err
	}
	stored := liveCounters(stream, mutation.Judge{Table: update.Table, Now: now}, slice == nil)
	for i := range row.Cells {
		if cell := &row.Cells[i]; cell.Kind == mutation.CounterDelta {
			var shards []byte
			if found := stored.CellsOf(cell.Column); len(found) > 0 {
				shards = found[0].Value
			}
			cell.Lead(*cmp.Or(r.shard.Load(), &r.Host), shards, r.Clock.WriteTime())
		}
	}
	return stream.Close()
}

// liveCounters returns the stream's static row or its only row, with its counters still in shards.
func liveCounters(stream mutation.Stream, judge mutation.Judge, static bool) *mutation.Row {
	partition := stream.NextPartition()
	if partition == nil {
		return &mutation.Row{}
	}
	row, outer := &partition.Static, partition.Deletion
	if !static {
		var covering *mutation.RangeTombstone
		row, covering = stream.Next()
		if covering != nil {
			row, _ = stream.Next()
		}
		if row == nil {
			return &mutation.Row{}
		}
		outer = outer.Over(row, covering)
	}
	judge.KeepLive(row, outer)
	return row
}
