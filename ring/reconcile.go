package ring

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/ring/replica"
)

// version is one replica's page.
type version struct {
	place int
	codec.Page
}

// errFetchAgain has a page fetched again, since the reading has found that it must ask differently.
var errFetchAgain = errors.New("the page must be fetched again")

func appendVersions(versions []version, pages []reply, part *mutation.Query) ([]version, error) {
	for _, page := range pages {
		parsed, err := codec.ParsePage(page.body, part)
		if err != nil {
			return nil, err
		}
		versions = append(versions, version{page.place, parsed})
	}
	return versions, nil
}

// take makes the replicas' pages the next that the reader gets, unless it returns an error.
func (g *reading) take(request *replica.PageRequest, pages []reply) error {
	part := request.Query
	differs := func(other reply) bool { return !bytes.Equal(other.body, pages[0].body) }
	if part.Table.View == nil && !slices.ContainsFunc(pages[1:], differs) {
		pages = pages[:1]
	}
	var buffer [1]version
	versions, err := appendVersions(buffer[:0], pages, part)
	if err != nil {
		return err
	}
	if request.Pin.Use != replica.Pinned {
		g.notePin(request.Pin, versions)
	}
	end := trimToNearestEnd(versions, part.Reversed)
	if end != nil && end.InPartition {
		if err := g.assurePinned(); err != nil {
			return err
		}
	}
	merged, err := g.resolve(part, end, versions)
	if err != nil {
		return err
	}
	g.merged = merged
	for i := range merged {
		g.rowsFetched += max(len(merged[i].Rows), 1)
	}
	if end == nil {
		g.finish(part)
	} else {
		g.rest.Resume, g.pageRows = end, min(g.pageRows*pageGrowth, codec.MaxPageRows)
	}
	return nil
}

func (g *reading) resolve(part *mutation.Query, end *mutation.Position, versions []version) ([]mutation.Update, error) {
	if part.Table.View != nil {
		return g.reconcileView(part.Table, versions)
	}
	if len(versions) == 1 {
		return versions[0].Partitions, nil
	}
	merged, lacking := reconcile(versions)
	switch {
	case !slices.ContainsFunc(lacking, func(missed []mutation.Update) bool { return len(missed) > 0 }):
		return merged, nil
	case matchesWholePartitions(part):
		g.rest.Lookups = nil
		return nil, errFetchAgain
	case len(part.Lookups) > 0:
		return merged, g.completeMatches(merged, lacking)
	case part.Table.Options.ReadRepair == "NONE":
		return merged, nil
	}
	return merged, g.repair(part, end, versions, lacking)
}

// trimToNearestEnd drops what not every replica has reached, and returns where that begins.
func trimToNearestEnd(versions []version, reversed bool) (end *mutation.Position) {
	direction := 1
	if reversed {
		direction = -1
	}
	for _, v := range versions {
		if v.End != nil && (end == nil || isBefore(v.End, end, direction)) {
			end = v.End
		}
	}
	for i := range versions {
		if v := &versions[i]; end != nil && v.End != end {
			v.Partitions = slices.DeleteFunc(v.Partitions, func(u mutation.Update) bool { return u.Key.Compare(end.Partition) > 0 })
			if last := len(v.Partitions) - 1; last >= 0 && end.InPartition && v.Partitions[last].Key.Compare(end.Partition) == 0 {
				trimPartition(&v.Partitions[last], end.Row, direction)
			}
		}
	}
	return end
}

func isBefore(a, b *mutation.Position, direction int) bool {
	if order := a.Partition.Compare(b.Partition); order != 0 {
		return order < 0
	}
	return a.InPartition && (!b.InPartition || bytes.Compare(a.Row, b.Row)*direction < 0)
}

func trimPartition(u *mutation.Update, lastRow []byte, direction int) {
	u.Rows = slices.DeleteFunc(u.Rows, func(row mutation.Row) bool { return bytes.Compare(row.Key, lastRow)*direction > 0 })
	u.Ranges = slices.DeleteFunc(u.Ranges, func(t mutation.RangeTombstone) bool {
		return direction > 0 && bytes.Compare(t.Start.Key, lastRow) > 0 || direction < 0 && bytes.Compare(t.End.Key, lastRow) <= 0
	})
}

// eachPartition visits the partitions that any version has, in order. held is parallel to versions, and empty for one
// that lacks the partition.
func eachPartition(versions []version, visit func(held []mutation.Update)) {
	next, held := make([]int, len(versions)), make([]mutation.Update, len(versions))
	for {
		var least *mutation.Update
		for i, v := range versions {
			if next[i] < len(v.Partitions) && (least == nil || v.Partitions[next[i]].Key.Compare(least.Key) < 0) {
				least = &v.Partitions[next[i]]
			}
		}
		if least == nil {
			return
		}
		for i, v := range versions {
			held[i] = mutation.Update{Table: least.Table, Key: least.Key}
			if next[i] < len(v.Partitions) && v.Partitions[next[i]].Key.Compare(least.Key) == 0 {
				held[i] = v.Partitions[next[i]]
				next[i]++
			}
		}
		visit(held)
	}
}

func mergeAll(held []mutation.Update) mutation.Update {
	merged := held[0]
	for i := range held[1:] {
		merged = mutation.MergeVersions(&merged, &held[i+1])
	}
	return merged
}

// reconcile returns the merged partitions, and what each version lacks of them.
func reconcile(versions []version) (merged []mutation.Update, lacking [][]mutation.Update) {
	lacking = make([][]mutation.Update, len(versions))
	eachPartition(versions, func(held []mutation.Update) {
		whole := mergeAll(held)
		for i := range held {
			if missed := whole.Beyond(&held[i]); !missed.IsEmpty() {
				lacking[i] = append(lacking[i], missed)
			}
		}
		merged = append(merged, whole)
	})
	return merged, lacking
}
