package engine

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// These bound the work of one Estimate. Counting a partition costs one seek, and weighing it a step for each row.
const (
	countedPartitions = 4096
	// No further partition is weighed after the first of these limits, and none is finished after the second.
	enoughKeys, enoughBytes = 4096, 2 << 20
	mostKeys, mostBytes     = 1 << 16, 16 << 20
)

// Estimate returns the number of stored partitions from one token to another, inclusive, and their size before
// compression. It is exact for a small range. For a large one it scales up a sample, as tokens are spread evenly.
func (s *Store) Estimate(table *schema.Table, first, last mutation.Token) (partitions, size int64, err error) {
	if first > last {
		return 0, 0, nil
	}
	lower := layout.AppendToken(layout.AppendStorage(nil, table.Storage), first)
	upper := layout.AppendAfterToken(layout.AppendStorage(nil, table.Storage), last)
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return 0, 0, err
	}
	sample := partitionSample{iter: iter}
	iter.First()
	for iter.Valid() && sample.counted < countedPartitions {
		sample.takePartition()
	}
	partitions = sample.counted
	if iter.Valid() {
		reached := layout.ParsePartition(sample.prefix[layout.StorageSize:], nil).Token
		partitions = int64(float64(partitions) * (float64(last) - float64(first)) / max(float64(reached)-float64(first), 1))
	}
	if err := iter.Close(); err != nil || partitions == 0 {
		return 0, 0, nameCorruption(err)
	}
	size = int64(float64(sample.bytes) * float64(partitions) / float64(sample.weighed))
	if !sample.isCut {
		return partitions, size, nil
	}
	stored, err := s.storedBytes(lower, upper)
	return partitions, max(size, stored), err
}

type partitionSample struct {
	iter             *pebble.Iterator
	prefix           []byte
	counted, weighed int64
	keys, bytes      int64 // of those weighed
	isCut            bool  // one was too wide to weigh whole
}

// takePartition moves the iterator from the start of one partition to that of the next.
func (p *partitionSample) takePartition() {
	p.prefix = append(p.prefix[:0], p.iter.Key()[:layout.Split(p.iter.Key())]...)
	p.counted++
	if p.keys < enoughKeys && p.bytes < enoughBytes {
		p.weighed++
		for p.isInPartition() && p.keys < mostKeys && p.bytes < mostBytes {
			p.keys++
			p.bytes += int64(len(p.iter.Key()) - len(p.prefix) + len(p.iter.Value()))
			p.iter.Next()
		}
		p.isCut = p.isInPartition()
	} else {
		p.iter.Next() // much cheaper than a seek, if the partition is one row
	}
	if p.isInPartition() {
		p.iter.SeekGE(append(p.prefix, layout.PartitionEnd))
	}
}

func (p *partitionSample) isInPartition() bool {
	return p.iter.Valid() && bytes.HasPrefix(p.iter.Key(), p.prefix)
}
