package engine

import (
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
)

// scanCached answers a query for one partition from the row cache, or returns nil.
func (s *Store) scanCached(query *mutation.Query) mutation.Stream {
	inForce := s.catalog.Load()
	if len(query.Keys) != 1 || query.IsRange || len(query.Slices) == 0 || query.Resume != nil || !canBeCached(query.Table) ||
		inForce.current(query.Table) == nil {
		return nil
	}
	row, deserves := s.rowCache.find(query.Table.Storage, query.Keys[0].Bytes)
	if deserves {
		row = s.warm(query)
	}
	if row == nil || s.catalog.Load() != inForce { // the row may be from after a restore
		return nil
	}
	c, _ := s.cachedScans.Get().(*cachedScan)
	if c == nil {
		c = &cachedScan{store: s}
	}
	c.partition = mutation.Partition{Key: query.Keys[0], Deletion: row.deletion}
	c.entered, c.record, c.err = false, row.record, nil
	return c
}

// warm reads a partition into the row cache. It gives up if the lock is held, perhaps by its own caller, and on an error,
// which the ordinary read then meets.
func (s *Store) warm(query *mutation.Query) *cachedRow {
	key := query.Keys[0]
	lock := &s.locks[stripeOf(key)]
	if !lock.TryLock() {
		return nil
	}
	defer lock.Unlock()
	stream, err := s.scan(s.db, &mutation.Query{Table: query.Table, Keys: query.Keys, Slices: mutation.AllRows()})
	if err != nil {
		return nil
	}
	var deletion mutation.Deletion
	var stored []byte
	if partition := stream.NextPartition(); partition != nil {
		deletion = partition.Deletion
		if row, _ := stream.Next(); row != nil {
			stored = record.AppendRow(make([]byte, 0, cacheBytesPerSlot), row)
		}
	}
	if stream.Close() != nil {
		return nil
	}
	row := newCachedRow(query.Table.Storage, key.Bytes, deletion, stored)
	s.rowCache.put(row)
	return row
}

// cachedScan is the Stream over one cached row.
type cachedScan struct {
	store     *Store
	partition mutation.Partition
	entered   bool
	record    []byte // empty once it has been returned
	row       mutation.Row
	err       error
}

func (c *cachedScan) NextPartition() *mutation.Partition {
	if c.entered {
		return nil
	}
	c.entered = true
	return &c.partition
}

func (c *cachedScan) Next() (*mutation.Row, *mutation.RangeTombstone) {
	if len(c.record) == 0 {
		return nil, nil
	}
	c.err, c.record, c.row.Key = record.ParseRow(c.record, &c.row), nil, []byte{}
	if c.err != nil {
		return nil, nil
	}
	return &c.row, nil
}

func (c *cachedScan) Close() error {
	err := c.err
	if cap(c.row.Cells) <= pooledCells {
		c.store.cachedScans.Put(c)
	}
	return err
}
