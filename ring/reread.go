package ring

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// A replica whose newer row no longer matches an index, or no longer belongs in a view, leaves that row out of its page.
// So where such pages disagree, the rows in doubt are read again by their keys, from the same points in time.

// concurrentRereads is how many of one page's are under way at once. After an outage there may be one for each row.
const concurrentRereads = 64

// rereads runs them. Each also repairs what it reads.
type rereads struct {
	*errgroup.Group
	parent *reading
	ctx    context.Context
}

func (g *reading) newRereads() rereads {
	group, ctx := errgroup.WithContext(g.ctx)
	group.SetLimit(concurrentRereads)
	return rereads{group, g, ctx}
}

// start has take given the merged version of some rows of a partition, on another goroutine.
func (s rereads) start(table *schema.Table, key mutation.PartitionKey, rows []mutation.Slice, take func(mutation.Update)) {
	query := &mutation.Query{Table: table, Keys: []mutation.PartitionKey{key}, Slices: rows, Now: s.parent.rest.Now}
	if err := s.parent.assurePinned(); err != nil {
		s.Go(func() error { return err })
		return
	}
	s.Go(func() (err error) {
		defer s.parent.ring.duties.Contain(&err)
		g, whole := s.parent.ring.newReading(s.ctx, query, s.parent.terms), mutation.Update{Table: table, Key: key}
		g.pin, g.isReread = s.parent.pin, true
		for !g.isFetched && g.err == nil {
			g.fetch()
			if len(g.merged) > 0 {
				whole, g.merged = mutation.MergeVersions(&whole, &g.merged[0]), nil
			}
		}
		take(whole)
		return g.err
	})
}

// completeMatches replaces the partitions of an index's page that any replica lacks something of.
func (g *reading) completeMatches(merged []mutation.Update, lacking [][]mutation.Update) error {
	again := g.newRereads()
	for i := range merged {
		partition := &merged[i]
		if len(partition.Rows) == 0 || !slices.ContainsFunc(lacking, func(missed []mutation.Update) bool {
			_, found := slices.BinarySearchFunc(missed, partition.Key, func(u mutation.Update, k mutation.PartitionKey) int {
				return u.Key.Compare(k)
			})
			return found
		}) {
			continue
		}
		rows := make([]mutation.Slice, len(partition.Rows))
		for j := range rows {
			rows[j] = mutation.RowSlice(partition.Rows[j].Key)
		}
		again.start(partition.Table, partition.Key, mutation.Union(rows), func(whole mutation.Update) { *partition = whole })
	}
	return again.Wait()
}

// matchesWholePartitions reports whether a lookup is on a static column. A replica with a stale one leaves out rows that
// no other may know of.
func matchesWholePartitions(query *mutation.Query) bool {
	return slices.ContainsFunc(query.Lookups, func(lookup mutation.Lookup) bool {
		return query.Table.ColumnByID(lookup.Index.Column).Kind == schema.Static
	})
}
