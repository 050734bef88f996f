package engine

import (
	"context"
	"errors"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// PartitionSize describes one stored partition. Bytes is counted as in a Census.
type PartitionSize struct {
	Key                         mutation.PartitionKey
	Bytes, LiveRows, Tombstones int64
	// IsCut says that reading stopped inside the partition, so that the figures are lower bounds.
	IsCut bool
}

// ReadLimit bounds a walk. Fragments are partitions, rows and range tombstones, dead or alive.
type ReadLimit struct{ Fragments, Bytes int64 }

var errLimitReached = errors.New("the walk has reached its limit")

// PartitionSizes visits a table's partitions in token order until the limit is spent, and reports whether it saw them
// all. As tokens are hashes, those that it did see are a fair sample. visit may not keep a key's bytes.
func (s *Store) PartitionSizes(ctx context.Context, table *schema.Table, limit ReadLimit, visit func(*PartitionSize),
) (isWhole bool, err error) {
	c := censusTaker{Census: new(Census), judge: mutation.Judge{Table: table, Now: s.now()}}
	hasRoom := func() bool {
		limit.Fragments--
		return limit.Fragments >= 0 && c.bytes < limit.Bytes
	}
	var size PartitionSize
	err = s.walk(ctx, table, mutation.MinToken, mutation.MaxToken, func(partition *mutation.Partition, stream mutation.Stream) error {
		c.bytes = 0
		if !hasRoom() {
			return errLimitReached
		}
		c.bytes, size = int64(len(partition.Key.Bytes)), PartitionSize{Key: partition.Key}
		size.addDeletion(c.judge, partition.Deletion)
		if !partition.Static.IsEmpty() {
			c.addRow(&partition.Static, partition.Deletion)
			size.addTombstonesOf(c.judge, &partition.Static)
		}
		var lastRange *mutation.RangeTombstone
		for row, tombstone := stream.Next(); row != nil || tombstone != nil; row, tombstone = stream.Next() {
			size.IsCut = !hasRoom()
			if size.IsCut {
				break
			}
			if tombstone != nil {
				c.bytes, lastRange = c.bytes+int64(len(tombstone.Start.Key)+len(tombstone.End.Key)), tombstone
				size.addDeletion(c.judge, tombstone.Deletion)
				continue
			}
			outer := partition.Deletion.Over(row, lastRange)
			c.addRow(row, outer)
			size.addTombstonesOf(c.judge, row)
			c.judge.KeepLive(row, outer)
			if !row.IsEmpty() {
				size.LiveRows++
			}
		}
		size.Bytes, limit.Bytes = c.bytes, limit.Bytes-c.bytes
		visit(&size)
		if size.IsCut {
			return errLimitReached
		}
		return nil
	})
	if errors.Is(err, errLimitReached) {
		return false, nil
	}
	return err == nil, err
}

func (p *PartitionSize) addDeletion(judge mutation.Judge, deletion mutation.Deletion) {
	if deletion.Present && !judge.Purgeable(deletion) {
		p.Tombstones++
	}
}

// addTombstonesOf takes a row that has been purged. A value that has expired counts as a tombstone.
func (p *PartitionSize) addTombstonesOf(judge mutation.Judge, row *mutation.Row) {
	p.addDeletion(judge, row.Deletion)
	for i := range row.Cells {
		if cell := &row.Cells[i]; cell.IsTombstone() || cell.TTL != 0 && cell.Expiry <= judge.Now {
			p.Tombstones++
		}
	}
}
