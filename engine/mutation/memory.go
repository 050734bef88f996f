package mutation

import "slices"

// memoryStream is a Stream over rows that are already in memory.
type memoryStream struct {
	query      *Query
	partitions []*Update
	Fragments  // of the partition being read
}

// NewMemoryStream answers a query from coalesced updates of one table that hold no range tombstones. It takes them over.
func NewMemoryStream(updates []Update, query *Query) Stream {
	stream := &memoryStream{query: query, Fragments: Fragments{Reversed: query.Reversed}}
	if query.IsRange {
		for i := range updates {
			if token := updates[i].Key.Token; query.First <= token && token <= query.Last {
				stream.partitions = append(stream.partitions, &updates[i])
			}
		}
		return stream
	}
	for _, key := range query.Keys {
		i, found := slices.BinarySearchFunc(updates, key, func(u Update, k PartitionKey) int { return u.Key.Compare(k) })
		if found {
			stream.partitions = append(stream.partitions, &updates[i])
		}
	}
	return stream
}

func (s *memoryStream) NextPartition() *Partition {
	for len(s.partitions) > 0 {
		update := s.partitions[0]
		s.partitions = s.partitions[1:]
		wanted, ahead := s.query.SlicesOf(update.Key)
		if !ahead {
			continue
		}
		s.Rows = slices.DeleteFunc(update.Rows, func(row Row) bool {
			return !slices.ContainsFunc(wanted, func(slice Slice) bool { return slice.Contains(row.Key) })
		})
		return &Partition{Key: update.Key, Deletion: update.Deletion, Static: update.Static}
	}
	return nil
}

func (s *memoryStream) Close() error { return nil }
