package mutation

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// Query says which rows of a table to read. Filters and limits are the reader's affair: they can be applied only after
// the replicas' answers are merged.
type Query struct {
	Table *schema.Table
	// Keys are the partitions to read, in this order. If IsRange, they are instead those from First to Last inclusive.
	Keys        []PartitionKey
	IsRange     bool
	First, Last Token
	// Slices are the rows wanted from each partition: in storage order, not empty and not overlapping.
	// With none, only the static row is read.
	Slices   []Slice
	Reversed bool
	// Resume, if set, skips everything up to and including that position. Keys must then start at its partition or later.
	Resume *Position
	// Lookups lets a replica leave out rows that fail one of these predicates. It may return such rows all the same.
	Lookups []Lookup
	// Nearest, if set, lets a replica leave out the rows that are far from a vector.
	Nearest *Nearest
	Now     clock.Seconds
	// Horizon is that of the Judge by which a replica makes its page. The replica sets it.
	Horizon clock.Seconds
	// MaxTombstones is how many the read may pass over. Zero means DefaultMaxTombstones.
	MaxTombstones int
	// ExpectedRows, if not zero, is how many rows the reader is likely to take. It only sizes the replicas' first pages.
	ExpectedRows int
}

// Nearest asks for the rows that may be nearest to a vector. They come in the table's order, for the reader to rank.
type Nearest struct {
	Index  *schema.Index
	Vector []byte
	// Candidates is how many rows are enough, at least one. Some may prove dead, or fail the reader's filter.
	Candidates int
	// Approximate is set by a replica that leaves rows out. Asked for ever more candidates, it ends by leaving out none.
	Approximate bool
}

// Position is a place in a query's results.
type Position struct {
	Partition PartitionKey
	// Row is the key of the last row that was read, if InPartition. Otherwise the whole partition was read.
	Row         []byte
	InPartition bool
}

// Lookup is a predicate and an index that can serve it.
type Lookup struct {
	Index     *schema.Index
	Predicate schema.Predicate
}

// SlicesOf returns what the query wants of one partition, and false if Resume has passed it.
func (q *Query) SlicesOf(key PartitionKey) ([]Slice, bool) {
	if q.Resume == nil {
		return q.Slices, true
	}
	if order := key.Compare(q.Resume.Partition); order != 0 {
		return q.Slices, order > 0 || !q.IsRange
	}
	if !q.Resume.InPartition {
		return nil, false
	}
	last := q.Resume.Row
	var rest []Slice
	for _, slice := range q.Slices {
		if q.Reversed && bytes.Compare(slice.End.Key, last) > 0 {
			slice.End = Bound{Key: last}
		} else if !q.Reversed && bytes.Compare(slice.Start.Key, last) <= 0 {
			slice.Start = Bound{Key: append(slices.Clip(last), 0)}
		}
		if !slice.IsEmpty() {
			rest = append(rest, slice)
		}
	}
	return rest, true
}

// Partition is the head of a partition: what applies to all its rows.
type Partition struct {
	Key      PartitionKey
	Deletion Deletion
	Static   Row
}

// A Stream gives what is stored for a Query, tombstones included. What it returns belongs to the caller, who may edit
// it, until the next call of the same method. A range tombstone is the caller's for good.
type Stream interface {
	// NextPartition returns nil at the end. A partition that holds nothing may be left out.
	NextPartition() *Partition
	// Next returns the partition's next row or range tombstone in the query's direction, or two nils at its end.
	// Range tombstones never overlap, and each comes before the rows that it covers and after those that precede it.
	Next() (*Row, *RangeTombstone)
	// Close frees the stream, and returns the error that ended it early, if any.
	Close() error
}
