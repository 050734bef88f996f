package ring

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// A view's row is stored with its base row, in the same batch, and not at its own token. So a view never lags or drifts,
// and needs no hints, repair or streaming of its own. The price is that a read of it must meet its level for every span
// of the base table. Where the replicas of a base row differ, that row is read, which repairs it, and decides.

func demandsOfAll(topo *membership.Topology, keyspace *schema.Keyspace, t terms) (demands placement.Demands) {
	layout := topo.Layout(keyspace)
	for i := range layout {
		demands = withoutRepeats(appendReadDemands(topo, demands, keyspace, &layout[i], t), len(demands))
	}
	return demands
}

func (g *reading) reconcileView(derived *schema.Table, versions []version) (merged []mutation.Update, err error) {
	topo, again := g.last.Topology, g.newRereads()
	keyspace := topo.Schema[derived.Keyspace]
	base := keyspace.Tables[derived.View.Base]
	eachPartition(versions, func(held []mutation.Update) {
		all := mergeAll(held)
		all.Rows = slices.Clone(all.Rows) // each is replaced by what is decided, which may be an empty row
		for i := range all.Rows {
			row := &all.Rows[i]
			key, slice := baseRowOf(base, &mutation.LiveRow{Table: derived, Partition: &mutation.Partition{Key: all.Key}, Row: row})
			if agreed, agree := agreedRow(versions, held, row.Key, topo.Readers(topo.SpanOf(keyspace, key.Token))); agree {
				*row = *cmp.Or(agreed, &mutation.Row{})
				continue
			}
			again.start(base, key, []mutation.Slice{slice}, func(whole mutation.Update) { *row = g.derive(&whole, &all, row.Key) })
		}
		merged = append(merged, all)
	})
	err = again.Wait()
	for i := range merged {
		merged[i].Rows = slices.DeleteFunc(merged[i].Rows, func(row mutation.Row) bool { return row.IsEmpty() })
	}
	return merged, err
}

func baseRowOf(base *schema.Table, row *mutation.LiveRow) (mutation.PartitionKey, mutation.Slice) {
	values := make([][]byte, len(base.PartitionKey)+len(base.Clustering))
	for i := range values {
		values[i] = row.Value(row.Table.ColumnByID(base.Columns[i].ID))
	}
	key := mutation.AppendPartitionKey(nil, values[:len(base.PartitionKey)])
	return mutation.PartitionKeyOf(key), mutation.NewSlice(base, values[len(base.PartitionKey):])
}

// agreedRow returns the row, or nil, that all the versions of its base row's replicas have. Other nodes may have one
// from before a move, which counts for nothing.
func agreedRow(versions []version, held []mutation.Update, key []byte, replicas placement.Set) (agreed *mutation.Row, agree bool) {
	isFirst := true
	for i := range held {
		if !replicas.Has(versions[i].place) {
			continue
		}
		row := held[i].Row(key)
		if !isFirst && ((row == nil) != (agreed == nil) || row != nil && !row.Equal(agreed)) {
			return nil, false
		}
		agreed, isFirst = row, false
	}
	return agreed, true
}

// derive returns the row that a version of one base row gives a partition of the view under that key, or an empty one.
func (g *reading) derive(version, view *mutation.Update, key []byte) mutation.Row {
	if len(version.Rows) == 0 {
		return mutation.Row{}
	}
	base := mutation.LiveRow{Table: version.Table, Partition: &mutation.Partition{Key: version.Key}, Row: &version.Rows[0]}
	outer := version.Deletion
	for i := range version.Ranges {
		outer = outer.Over(base.Row, &version.Ranges[i])
	}
	mutation.Judge{Table: base.Table, Now: g.rest.Now}.KeepLive(base.Row, outer)
	if base.Row.IsEmpty() {
		return mutation.Row{}
	}
	partition, row, exists := engine.ViewRow(view.Table, &base)
	row.Key = mutation.AppendClusteringKey(nil, view.Table, row.Clustering)
	if !exists || partition.Compare(view.Key) != 0 || !bytes.Equal(row.Key, key) {
		return mutation.Row{}
	}
	return row
}
