package engine

import (
	"bytes"
	"cmp"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

// Statistics is the state of the whole store. The counts are since it was opened.
type Statistics struct {
	Files, FileBytes int64 // of the sorted tables in use
	LogBytes         int64
	MemtableBytes    int64 // reserved, which may be more than is filled

	CacheEntries, CacheBytes, CacheCapacity int64
	CacheHits, CacheMisses                  int64

	Flushes, RunningFlushes          int64
	Compactions, CompactionDebtBytes int64
}

// Statistics reads no file.
func (s *Store) Statistics() Statistics {
	m := s.db.Metrics()
	return Statistics{
		Files: int64(m.Table.Local.LiveCount), FileBytes: int64(m.Table.Local.LiveSize),
		LogBytes: int64(m.WAL.Size), MemtableBytes: int64(m.MemTable.Size),
		CacheEntries: m.BlockCache.Count, CacheBytes: m.BlockCache.Size, CacheCapacity: pebbleOptions(s.config).CacheSize,
		CacheHits: m.BlockCache.Hits, CacheMisses: m.BlockCache.Misses,
		Flushes: m.Flush.Count, RunningFlushes: m.Flush.NumInProgress,
		Compactions: m.Compact.Count, CompactionDebtBytes: int64(m.Compact.EstimatedDebt),
	}
}

// UncompressedBytes returns the size of the keys and values in all the store's files.
func (s *Store) UncompressedBytes() (total int64, err error) {
	levels, err := s.db.SSTables(pebble.WithProperties())
	for _, level := range levels {
		for _, file := range level {
			total += int64(file.Properties.RawKeySize + file.Properties.RawValueSize)
		}
	}
	return total, err
}

// FileShare is one table's part of a file. A file can hold several tables, and is divided by its blocks: a block that
// two tables share counts for both.
type FileShare struct {
	File                         string
	Bytes                        int64
	FilterBytes                  int64
	DataBytes, UncompressedBytes int64 // after and before compression
}

// Files returns a table's share of each file that holds some of it.
func (s *Store) Files(table *schema.Table) ([]FileShare, error) {
	lower, upper := layout.Span(table.Storage)
	levels, err := s.db.SSTables(pebble.WithKeyRangeFilter(lower, upper), pebble.WithApproximateSpanBytes(), pebble.WithProperties())
	if err != nil {
		return nil, err
	}
	// A file's bounds can enclose a table of which it holds nothing.
	flushed, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper, OnlyReadGuaranteedDurable: true})
	if err != nil {
		return nil, err
	}
	if !flushed.First() {
		return nil, flushed.Close()
	}
	var shares []FileShare
	for _, level := range levels {
		for _, file := range level {
			part := func(whole uint64) int64 {
				return int64(float64(whole) * float64(file.ApproximateSpanBytes) / float64(file.Size))
			}
			shares = append(shares, FileShare{
				File: fileName(file), Bytes: int64(file.ApproximateSpanBytes),
				FilterBytes: part(file.Properties.FilterSize), DataBytes: part(file.Properties.DataSize),
				UncompressedBytes: part(file.Properties.RawKeySize + file.Properties.RawValueSize),
			})
		}
	}
	return shares, flushed.Close()
}

func fileName(file pebble.SSTableInfo) string { return file.BackingSSTNum.String() + ".sst" }

// Unflushed returns the cells and the size of a table's rows and deletions that have changed since the last flush.
// Pebble cannot read its memtables alone, so this compares the table with what the files hold, at no cost to writes.
func (s *Store) Unflushed(ctx context.Context, table *schema.Table) (cells, size int64, err error) {
	lower, upper := layout.Span(table.Storage)
	flushed, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper, OnlyReadGuaranteedDurable: true})
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = cmp.Or(err, flushed.Close()) }()
	all, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return 0, 0, err
	}
	var row mutation.Row
	flushed.First()
	for valid := all.First(); valid && err == nil; valid = all.Next() {
		key, value := all.Key(), all.Value()
		for flushed.Valid() && bytes.Compare(flushed.Key(), key) < 0 {
			flushed.Next()
		}
		if err = ctx.Err(); flushed.Valid() && bytes.Equal(flushed.Key(), key) && bytes.Equal(flushed.Value(), value) {
			continue
		}
		if size += int64(len(key) + len(value)); key[layout.Split(key)] != layout.RangeTombstone {
			err = cmp.Or(err, record.ParseRow(value, &row))
			cells += int64(len(row.Cells))
		}
	}
	return cells, size, cmp.Or(err, all.Close())
}

// Census describes every stored partition of a table, flushed or not. Sizes are before compression.
type Census struct {
	PartitionBytes, PartitionCells measure.Histogram
	MinBytes, MaxBytes             int64
	// Items counts cells and deletions, and Droppable those of them that Compact would remove.
	Items, Droppable int64
}

// Census reads the whole table, and takes no lock.
func (s *Store) Census(ctx context.Context, table *schema.Table) (*Census, error) {
	c := censusTaker{Census: new(Census), judge: mutation.Judge{Table: table, Now: s.now()}}
	const first, last = mutation.MinToken, mutation.MaxToken
	return c.Census, s.walk(ctx, table, first, last, func(partition *mutation.Partition, stream mutation.Stream) error {
		c.bytes, c.cells = int64(len(partition.Key.Bytes)), 0
		c.addDeletion(partition.Deletion)
		if !partition.Static.IsEmpty() {
			c.addRow(&partition.Static, partition.Deletion)
		}
		eachFragment(partition, stream, func(tombstone *mutation.RangeTombstone) {
			c.bytes += int64(len(tombstone.Start.Key) + len(tombstone.End.Key))
			c.addDeletion(tombstone.Deletion)
		}, func(row *mutation.Row, outer mutation.Deletion) bool {
			c.addRow(row, outer)
			return ctx.Err() == nil
		})
		c.PartitionBytes.Add(c.bytes)
		c.PartitionCells.Add(c.cells)
		c.MaxBytes = max(c.MaxBytes, c.bytes)
		if c.MinBytes == 0 || c.bytes < c.MinBytes {
			c.MinBytes = c.bytes
		}
		return nil
	})
}

type censusTaker struct {
	*Census
	judge        mutation.Judge
	bytes, cells int64 // of the partition being read
	encoded      []byte
}

func (c *censusTaker) addDeletion(deletion mutation.Deletion) {
	if deletion.Present {
		c.Items++
		if c.judge.Purgeable(deletion) {
			c.Droppable++
		}
	}
}

func (c *censusTaker) addRow(row *mutation.Row, outer mutation.Deletion) {
	c.encoded = record.AppendRow(c.encoded[:0], row)
	cells := int64(len(row.Cells))
	c.bytes, c.cells, c.Items = c.bytes+int64(len(c.encoded)), c.cells+cells, c.Items+cells
	c.addDeletion(row.Deletion)
	c.judge.Purge(row, outer)
	c.Droppable += cells - int64(len(row.Cells))
}
