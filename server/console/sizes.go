package console

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
)

const (
	namedPartitions = 10
	// The limit on bytes is well above the size at which a partition is too large, so that one such is seen whole.
	maxSizedFragments, maxSizedBytes = 1_000_000, 256 << 20
)

type tableSizes struct {
	// Buckets counts, at index i, the partitions of at least 2^i bytes and less than twice that.
	Buckets    []int64 `json:"buckets"`
	Partitions int64   `json:"partitions"`
	extent
	Largest []namedPartition `json:"largest"`
	// IsSample says that only Share of the ring was read.
	IsSample bool    `json:"isSample"`
	Share    float64 `json:"share"`
	// IsMasked says that the keys have been through their masks, and so name no partition.
	IsMasked bool `json:"isMasked"`
}

type extent struct {
	Bytes      int64 `json:"bytes"`
	Rows       int64 `json:"rows"`
	Tombstones int64 `json:"tombstones"`
}

type namedPartition struct {
	Key []string `json:"key"`
	extent
	IsCut bool `json:"isCut"`

	stored mutation.PartitionKey
}

func (k *call) sizes(name tableName) (*tableSizes, error) {
	table, err := k.findReadable(name, (*auth.Rights).CheckRead)
	if err != nil {
		return nil, err
	}
	sizes := &tableSizes{Buckets: []int64{}, Largest: []namedPartition{}, IsMasked: k.hides(table, table.PartitionKey)}
	limit := engine.ReadLimit{Fragments: maxSizedFragments, Bytes: maxSizedBytes}
	isWhole, err := k.Ring.Store().PartitionSizes(k.ctx, table, limit, sizes.add)
	if err != nil {
		return nil, err
	}
	// Where a sample ends is the token of a stored key, so it is given only roughly.
	sizes.IsSample, sizes.Share = !isWhole, roughly(sizes.Share)
	if isWhole {
		sizes.Share = 1
	}
	for i := range sizes.Largest {
		large := &sizes.Largest[i]
		large.Key, err = keyTexts(table, large.stored, sizes.IsMasked)
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func roughly(share float64) float64 { return float64(int(share*1000)) / 1000 }

func (s *tableSizes) add(size *engine.PartitionSize) {
	bucket := bits.Len64(uint64(size.Bytes)|1) - 1
	for len(s.Buckets) <= bucket {
		s.Buckets = append(s.Buckets, 0)
	}
	s.Buckets[bucket]++
	s.Partitions, s.Share = s.Partitions+1, shareUpTo(size.Key.Token)
	s.extent = extent{s.Bytes + size.Bytes, s.Rows + size.LiveRows, s.Tombstones + size.Tombstones}

	rank := len(s.Largest)
	for rank > 0 && s.Largest[rank-1].Bytes < size.Bytes {
		rank--
	}
	if rank < namedPartitions {
		s.Largest = slices.Insert(s.Largest[:min(len(s.Largest), namedPartitions-1)], rank, namedPartition{
			extent: extent{size.Bytes, size.LiveRows, size.Tombstones}, IsCut: size.IsCut,
			stored: mutation.PartitionKey{Token: size.Key.Token, Bytes: bytes.Clone(size.Key.Bytes)},
		})
	}
}
