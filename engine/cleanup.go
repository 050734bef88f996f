package engine

import (
	"context"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// Evict removes a table's partitions from one token to another, inclusive, with what is derived from them, and leaves
// no tombstones: it is Cassandra's cleanup. allowed is asked before each step, while no Alter can run, and its error ends the work.
func (s *Store) Evict(ctx context.Context, definition *schema.Table, first, last mutation.Token, allowed func() error) (
	partitions int, err error,
) {
	err = s.walk(ctx, tokenRange(definition, first, last), func(partition *mutation.Partition, _ mutation.Stream) error {
		partitions++
		return s.rework(ctx, definition, partition.Key, func(w *writer, c *chunk) {
			w.check(allowed())
			w.evict(c)
		})
	})
	return partitions, err
}

// evict removes a chunk's rows. The tombstones go with the last chunk, so that an interruption uncovers nothing.
func (w *writer) evict(c *chunk) {
	w.rewrite(c, func(partition *mutation.Partition, stream mutation.Stream) {
		eachFragment(partition, stream, nil, func(row *mutation.Row, _ mutation.Deletion) bool {
			w.delete(w.keyOf(layout.Row, row.Key))
			return true
		})
		if c.last && c.table.state.has(hadPartitionHead) {
			w.takeRanges(&mutation.AllRows()[0])
			w.delete(w.keyOf(layout.StaticRow, nil))
			w.delete(w.keyOf(layout.PartitionDeletion, nil))
		}
	})
}
