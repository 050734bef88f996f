package mutation

import (
	"cmp"
	"context"
	"errors"
)

// DefaultMaxTombstones is how many tombstones Cassandra lets one read pass over.
const DefaultMaxTombstones = 100_000

// ErrTooManyTombstones ends a read that passes its query's MaxTombstones.
var ErrTooManyTombstones = errors.New("too many tombstones")

// Statistics counts what a read passed over.
type Statistics struct {
	LiveRows   int
	Tombstones int
	Bytes      int // of the live rows
	// DeadAtHead is how many rows had tombstones and nothing else, before the first live one.
	DeadAtHead int
}

// Add adds the counts of a later read.
func (s *Statistics) Add(other Statistics) {
	s.LiveRows += other.LiveRows
	s.Tombstones += other.Tombstones
	s.Bytes += other.Bytes
	s.DeadAtHead += other.DeadAtHead
}

// Cursor gives the live partitions and rows of a Stream. The zero value is ready for Open, and can be opened again
// after Close. What it returns is valid until the next call of the same method.
type Cursor struct {
	Statistics
	// Covered counts the rows that a partition or range deletion hid, and that no sweep has removed yet.
	Covered int

	ctx       context.Context
	stream    Stream
	judge     Judge
	deletion  Deletion
	tombstone *RangeTombstone
	limit     int // of tombstones
	err       error
}

// Open starts reading a stream made for that query. The read ends early if ctx does.
func (c *Cursor) Open(ctx context.Context, stream Stream, query *Query) {
	*c = Cursor{ctx: ctx, stream: stream, judge: Judge{Table: query.Table, Now: query.Now}}
	c.limit = cmp.Or(query.MaxTombstones, DefaultMaxTombstones)
}

// NextPartition returns nil at the end. Static has only live cells. The partition may prove to have no live data at all.
func (c *Cursor) NextPartition() *Partition {
	if !c.proceed() {
		return nil
	}
	partition := c.stream.NextPartition()
	if partition != nil {
		c.deletion, c.tombstone = partition.Deletion, nil
		if len(partition.Static.Cells) > 0 {
			c.keepLive(&partition.Static, c.deletion)
		}
	}
	return partition
}

// NextRow returns the partition's next row that exists, with only its live cells, or nil.
func (c *Cursor) NextRow() *Row {
	for c.proceed() {
		row, tombstone := c.stream.Next()
		if tombstone != nil {
			c.tombstone = tombstone
			if !c.judge.Purgeable(tombstone.Deletion) && !c.deletion.Covers(tombstone.Deletion.Time) {
				c.Tombstones += 2 // Cassandra counts each end
			}
			continue
		}
		if row == nil {
			return nil
		}
		before, outer := c.Tombstones, c.deletion.Over(row, c.tombstone)
		c.keepLive(row, outer)
		if !row.IsEmpty() {
			c.LiveRows++
			return row
		}
		if c.LiveRows == 0 && c.Tombstones > before {
			c.DeadAtHead++
		}
		if outer.Present && c.Tombstones == before {
			c.Covered++
		}
	}
	return nil
}

func (c *Cursor) keepLive(row *Row, outer Deletion) {
	c.Tombstones += c.judge.KeepLive(row, outer)
	if len(row.Cells) > 0 && row.Cells[0].Kind == Counter {
		for i := range row.Cells {
			row.Cells[i].Value = SumShards(row.Cells[i].Value)
		}
	}
	if !row.IsEmpty() {
		c.Bytes += row.Size()
	}
}

// proceed looks at the context before every step, since a single one can try a quarter of a million slices.
func (c *Cursor) proceed() bool {
	if c.err == nil {
		c.err = c.ctx.Err()
	}
	if c.Tombstones > c.limit {
		c.err = ErrTooManyTombstones
	}
	return c.err == nil
}

// Close frees the stream and returns the error that ended the read early, if any. Until it has returned nil, the
// caller cannot know that it has seen every row.
func (c *Cursor) Close() error { return cmp.Or(c.stream.Close(), c.err) }
