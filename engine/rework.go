package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// chunkRows and chunkBytes bound what background work handles under one hold of a partition's lock.
const chunkRows, chunkBytes = 1000, 4 << 20

// chunk is a part of a partition that is locked for background work.
type chunk struct {
	table *table
	key   mutation.PartitionKey
	slice mutation.Slice
	rows  int
	last  bool
}

// errLimitReached ends a walk early.
var errLimitReached = errors.New("the walk has reached its limit")

// tokenRange asks for whole partitions from one token to another, inclusive.
func tokenRange(definition *schema.Table, first, last mutation.Token) *mutation.Query {
	return &mutation.Query{Table: definition, IsRange: true, First: first, Last: last, Slices: mutation.AllRows()}
}

func allPartitions(definition *schema.Table) *mutation.Query {
	return tokenRange(definition, mutation.MinToken, mutation.MaxToken)
}

// walk lends visit each partition of a query, taking no lock. A restore does not refuse it, so that vector indexes outlast one.
func (s *Store) walk(ctx context.Context, query *mutation.Query, visit func(*mutation.Partition, mutation.Stream) error) error {
	stream, err := s.scan(s.db, query)
	if err != nil {
		return err
	}
	for partition := stream.NextPartition(); partition != nil && err == nil; partition = stream.NextPartition() {
		err = cmp.Or(visit(partition, stream), ctx.Err())
	}
	return cmp.Or(err, stream.Close())
}

// rework gives a whole partition to work, a chunk at a time, and commits what it writes to each. A chunk may come twice.
func (s *Store) rework(ctx context.Context, definition *schema.Table, key mutation.PartitionKey, work func(*writer, *chunk)) error {
	for next := (chunk{key: key}); !next.last; {
		next.slice = mutation.Slice{Start: next.slice.End, End: mutation.AllRows()[0].End}
		if err := cmp.Or(ctx.Err(), s.reworkChunk(definition, &next, work)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) reworkChunk(definition *schema.Table, c *chunk, work func(*writer, *chunk)) error {
	locked := s.LockPartition(c.key)
	defer locked.Unlock()
	c.table = locked.catalog.current(definition)
	if c.table == nil {
		return ErrStaleSchema
	}
	w := s.newWriter(true)
	defer w.release()
	c.rows, c.last = 0, true
	size := 0
	w.read(c.table, c.key, []mutation.Slice{c.slice}, func(partition *mutation.Partition, stream mutation.Stream) {
		eachFragment(partition, stream, nil, func(row *mutation.Row, _ mutation.Deletion) bool {
			c.rows++
			if c.rows > chunkRows || size > chunkBytes {
				c.slice.End, c.last = mutation.Bound{Key: slices.Clone(row.Key)}, false
			}
			size += len(c.key.Bytes) + row.Size()
			return c.last
		})
	})
	defer c.table.state.markWritten()
	return w.commitWork(func() { work(w, c) })
}

// rewrite lends a chunk to change, which removes or replaces its rows, and keeps the row cache, indexes and views in step.
func (w *writer) rewrite(c *chunk, change func(*mutation.Partition, mutation.Stream)) {
	wanted := []mutation.Slice{c.slice}
	w.enter(c.table.Storage, c.key)
	w.store.rowCache.take(c.table.Storage, c.key.Bytes)
	if c.table.hasDerived() {
		w.keepDerived(c.table, c.key, wanted, func() { w.read(c.table, c.key, wanted, change) })
	} else {
		w.read(c.table, c.key, wanted, change)
	}
}
