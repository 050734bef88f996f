package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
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
	RunningCompactions               int64
	// CompactedBytes is what compactions have written.
	CompactedBytes, AbortedCompactions int64
}

// Statistics reads no file.
func (s *Store) Statistics() Statistics {
	m := s.db.Metrics()
	return Statistics{
		Files: int64(m.Table.Local.LiveCount), FileBytes: int64(m.Table.Local.LiveSize),
		LogBytes: int64(m.WAL.Size), MemtableBytes: int64(m.MemTable.Size),
		CacheEntries: m.BlockCache.Count, CacheBytes: m.BlockCache.Size, CacheCapacity: s.pebbleOptions().CacheSize,
		CacheHits: m.BlockCache.Hits, CacheMisses: m.BlockCache.Misses,
		Flushes: m.Flush.Count, RunningFlushes: m.Flush.NumInProgress,
		Compactions: m.Compact.Count, CompactionDebtBytes: int64(m.Compact.EstimatedDebt), RunningCompactions: m.Compact.NumInProgress,
		CompactedBytes: int64(m.Total().TableBytesCompacted), AbortedCompactions: m.Compact.CancelledCount + m.Compact.FailedCount,
	}
}

// UncompressedBytes returns the size of the keys and values in all the store's files.
func (s *Store) UncompressedBytes() (total int64, err error) {
	levels, err := s.db.SSTables(pebble.WithProperties())
	for _, file := range slices.Concat(levels...) {
		total += int64(file.Properties.RawKeySize + file.Properties.RawValueSize)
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
	shares, err := s.fileShares(lower, upper)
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
	return shares, flushed.Close()
}

// fileShares returns the part of each file that lies between two keys.
func (s *Store) fileShares(lower, upper []byte) (shares []FileShare, err error) {
	levels, err := s.db.SSTables(pebble.WithKeyRangeFilter(lower, upper), pebble.WithApproximateSpanBytes(), pebble.WithProperties())
	for _, file := range slices.Concat(levels...) {
		part := func(whole uint64) int64 {
			return int64(float64(whole) * float64(file.ApproximateSpanBytes) / float64(file.Size))
		}
		shares = append(shares, FileShare{
			File: fileName(file), Bytes: int64(file.ApproximateSpanBytes),
			FilterBytes: part(file.Properties.FilterSize), DataBytes: part(file.Properties.DataSize),
			UncompressedBytes: part(file.Properties.RawKeySize + file.Properties.RawValueSize),
		})
	}
	return shares, err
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
