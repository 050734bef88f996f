package mutation

import (
	"bytes"
	"cmp"
	"slices"
)

// Merge adds other versions of the same row to r, which then shares their bytes, and puts its cells in order.
//
// Merge is commutative, associative and idempotent, and never looks at the clock. That lets writes, compactions and
// repairs combine versions in any order and any number of times. Only CounterDelta cells, never stored, are exempt.
func (r *Row) Merge(others ...Row) {
	for i := range others {
		other := &others[i]
		// Equal keys can be written with different bytes, like 1.5 and 1.50. Any fixed choice will do.
		if slices.CompareFunc(other.Clustering, r.Clustering, bytes.Compare) < 0 {
			r.Clustering = other.Clustering
		}
		r.Deletion = r.Deletion.Merge(other.Deletion)
		if other.Marker.Present && (!r.Marker.Present || compareStamps(other.Marker.Stamp, r.Marker.Stamp) > 0) {
			r.Marker = other.Marker
		}
		r.Cells = append(r.Cells, other.Cells...)
	}
	if !isStrictlySorted(r.Cells) {
		slices.SortFunc(r.Cells, func(a, b Cell) int { return comparePlaces(&a, &b) })
		r.Cells = reconcileRuns(r.Cells)
	}
	r.dropShadowed()
}

// Merge returns the deletion that kills more.
func (d Deletion) Merge(other Deletion) Deletion {
	if !other.Present || d.Present && (d.Time > other.Time || d.Time == other.Time && d.At >= other.At) {
		return d
	}
	return other
}

func comparePlaces(a, b *Cell) int {
	if a.Column != b.Column {
		return cmp.Compare(a.Column, b.Column)
	}
	return bytes.Compare(a.Path, b.Path)
}

func isStrictlySorted(cells []Cell) bool {
	for i := 1; i < len(cells); i++ {
		if comparePlaces(&cells[i-1], &cells[i]) >= 0 {
			return false
		}
	}
	return true
}

func reconcileRuns(sorted []Cell) []Cell {
	kept := sorted[:1]
	for i := 1; i < len(sorted); i++ {
		if last := &kept[len(kept)-1]; comparePlaces(last, &sorted[i]) == 0 {
			last.reconcile(&sorted[i])
		} else {
			kept = append(kept, sorted[i])
		}
	}
	return kept
}

// reconcile makes c the outcome of two versions of one cell.
func (c *Cell) reconcile(other *Cell) {
	switch {
	case c.Kind == Counter && other.Kind == Counter:
		c.Time, c.Value = max(c.Time, other.Time), mergeShards(c.Value, other.Value)
	case c.Kind == CounterDelta && other.Kind == CounterDelta:
		c.Time, c.Value = max(c.Time, other.Time), addDeltas(c.Value, other.Value)
	case compareVersions(other, c) > 0:
		*c = *other
	}
}

// compareVersions is a total order in which the winner is the greater. A counter's tombstone beats any count. Then the
// later write wins, and on a tie a tombstone, then a cell with a TTL, then the later expiry, then the greater bytes.
// A shed cell ranks just below the value that it was, so a replica whose clock ran ahead takes nothing from the others.
func compareVersions(a, b *Cell) int {
	return cmp.Or(
		compareBools(a.Kind == CounterTombstone, b.Kind == CounterTombstone),
		cmp.Compare(a.Time, b.Time),
		compareBools(a.IsTombstone() && !a.IsShed(), b.IsTombstone() && !b.IsShed()),
		compareStamps(a.Stamp, b.Stamp),
		compareBools(!a.IsShed(), !b.IsShed()),
		bytes.Compare(a.Value, b.Value),
		bytes.Compare(b.Key, a.Key),
	)
}

func compareStamps(a, b Stamp) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), compareBools(a.TTL != 0, b.TTL != 0),
		cmp.Compare(a.Expiry, b.Expiry), cmp.Compare(b.TTL, a.TTL))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

// dropShadowed removes what the row's own tombstones kill. Counters stay: their outcome is not decided by write time
// alone, so dropping one early would make the result depend on the order of merging.
func (r *Row) dropShadowed() {
	if r.Marker.Present && r.Deletion.Covers(r.Marker.Time) {
		r.Marker = Marker{}
	}
	r.filterCells(r.Deletion, func(cell *Cell, shadowed bool) bool {
		return !shadowed || cell.Kind == Counter || cell.Kind == CounterTombstone
	})
}

// filterCells keeps the cells that keep accepts. It tells keep whether outer or a collection tombstone kills the cell.
func (r *Row) filterCells(outer Deletion, keep func(cell *Cell, shadowed bool) bool) {
	var collection Cell
	kept := 0
	for i := range r.Cells {
		cell := &r.Cells[i]
		shadowed := outer.Covers(cell.Time) || cell.Column == collection.Column && cell.Time <= collection.Time
		if cell.Kind == CollectionTombstone {
			collection = *cell
		}
		if keep(cell, shadowed) {
			if kept != i {
				r.Cells[kept] = *cell
			}
			kept++
		}
	}
	r.Cells = r.Cells[:kept]
}

// Coalesce puts updates in the form that storage takes: one for each partition, with its rows in order, no row twice,
// and each row's cells in order. It works in place and appends to the slices, so no two may share spare capacity.
func Coalesce(updates []Update) []Update {
	slices.SortFunc(updates, func(a, b Update) int { return comparePartitions(&a, &b) })
	kept := updates[:0]
	for i := range updates {
		next := &updates[i]
		if len(kept) == 0 || comparePartitions(&kept[len(kept)-1], next) != 0 {
			kept = append(kept, *next)
			continue
		}
		last := &kept[len(kept)-1]
		last.Deletion = last.Deletion.Merge(next.Deletion)
		last.Static.Cells = append(last.Static.Cells, next.Static.Cells...)
		last.Ranges = append(last.Ranges, next.Ranges...)
		last.Rows = append(last.Rows, next.Rows...)
	}
	for i := range kept {
		kept[i].Static.Merge()
		kept[i].Rows = coalesceRows(kept[i].Rows)
	}
	return kept
}

func comparePartitions(a, b *Update) int {
	if a.Table.Computed && b.Table.Computed && a.Table != b.Table { // they have no storage
		return bytes.Compare(a.Table.ID[:], b.Table.ID[:])
	}
	return cmp.Or(cmp.Compare(a.Table.Storage, b.Table.Storage), a.Key.Compare(b.Key))
}

func coalesceRows(rows []Row) []Row {
	slices.SortFunc(rows, func(a, b Row) int { return bytes.Compare(a.Key, b.Key) })
	kept := rows[:0]
	for start := 0; start < len(rows); {
		end := start + 1
		for end < len(rows) && bytes.Equal(rows[start].Key, rows[end].Key) {
			end++
		}
		rows[start].Merge(rows[start+1 : end]...)
		kept = append(kept, rows[start])
		start = end
	}
	return kept
}
