package mutation

import (
	"bytes"
	"slices"
)

// A version of a partition is an Update that holds what one replica has stored. It is coalesced, and its range tombstones
// are in order and never overlap.

// MergeVersions returns the outcome of two versions of a partition. It changes neither, and shares their bytes and cells.
func MergeVersions(a, b *Update) Update {
	merged := Update{
		Table: a.Table, Key: a.Key, Deletion: a.Deletion.Merge(b.Deletion), Static: mergedRow(&a.Static, &b.Static),
		Ranges: Overlay(a.Ranges, b.Ranges), Rows: make([]Row, 0, max(len(a.Rows), len(b.Rows))),
	}
	left, right := a.Rows, b.Rows
	for len(left) > 0 && len(right) > 0 {
		switch order := bytes.Compare(left[0].Key, right[0].Key); {
		case order < 0:
			merged.Rows, left = append(merged.Rows, left[0]), left[1:]
		case order > 0:
			merged.Rows, right = append(merged.Rows, right[0]), right[1:]
		default:
			merged.Rows, left, right = append(merged.Rows, mergedRow(&left[0], &right[0])), left[1:], right[1:]
		}
	}
	merged.Rows = append(append(merged.Rows, left...), right...)
	return merged
}

func mergedRow(a, b *Row) Row {
	merged := *a
	if !a.Equal(b) {
		merged.Cells = slices.Clone(a.Cells)
		merged.Merge(*b)
	}
	return merged
}

// Beyond returns what an older version, one that was merged into u, lacks of it. Rows that differ are given whole.
func (u *Update) Beyond(older *Update) Update {
	lacking := Update{Table: u.Table, Key: u.Key}
	if u.Deletion != older.Deletion {
		lacking.Deletion = u.Deletion
	}
	if !u.Static.Equal(&older.Static) {
		lacking.Static = u.Static
	}
	for _, tombstone := range u.Ranges {
		i, _ := slices.BinarySearchFunc(older.Ranges, tombstone.End.Key, func(t RangeTombstone, end []byte) int {
			return bytes.Compare(t.End.Key, end)
		})
		if i == len(older.Ranges) || older.Ranges[i].Deletion != tombstone.Deletion ||
			bytes.Compare(older.Ranges[i].Start.Key, tombstone.Start.Key) > 0 {
			lacking.Ranges = append(lacking.Ranges, tombstone)
		}
	}
	for i := range u.Rows {
		if held := older.Row(u.Rows[i].Key); held == nil || !held.Equal(&u.Rows[i]) {
			lacking.Rows = append(lacking.Rows, u.Rows[i])
		}
	}
	return lacking
}

// Row returns the row of a coalesced update that has that key, or nil.
func (u *Update) Row(key []byte) *Row {
	if i, found := slices.BinarySearchFunc(u.Rows, key, func(r Row, k []byte) int { return bytes.Compare(r.Key, k) }); found {
		return &u.Rows[i]
	}
	return nil
}

// IsEmpty reports whether the update changes nothing.
func (u *Update) IsEmpty() bool {
	return len(u.Rows) == 0 && len(u.Ranges) == 0 && len(u.Static.Cells) == 0 && !u.Deletion.Present
}

// Equal reports whether two versions of a row are the same.
func (r *Row) Equal(other *Row) bool {
	return r.Marker == other.Marker && r.Deletion == other.Deletion && slices.EqualFunc(r.Clustering, other.Clustering, bytes.Equal) &&
		slices.EqualFunc(r.Cells, other.Cells, func(a, b Cell) bool {
			return a.Column == b.Column && a.Kind == b.Kind && a.Stamp == b.Stamp &&
				bytes.Equal(a.Path, b.Path) && bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value)
		})
}

// Overlay merges two versions' range tombstones. Where they overlap the stronger deletion stays.
func Overlay(a, b []RangeTombstone) (merged []RangeTombstone) {
	a, b = slices.Clone(a), slices.Clone(b)
	for len(a) > 0 && len(b) > 0 {
		if bytes.Compare(a[0].Start.Key, b[0].Start.Key) > 0 {
			a, b = b, a
		}
		piece := a[0]
		if bytes.Equal(piece.Start.Key, b[0].Start.Key) {
			piece.End, piece.Deletion = earlier(piece.End, b[0].End), piece.Deletion.Merge(b[0].Deletion)
			b = rangesFrom(b, piece.End)
		} else {
			piece.End = earlier(piece.End, b[0].Start)
		}
		merged, a = AppendRange(merged, piece), rangesFrom(a, piece.End)
	}
	for _, rest := range slices.Concat(a, b) {
		merged = AppendRange(merged, rest)
	}
	return merged
}

func earlier(a, b Bound) Bound {
	if bytes.Compare(b.Key, a.Key) < 0 {
		return b
	}
	return a
}

func rangesFrom(ranges []RangeTombstone, start Bound) []RangeTombstone {
	ranges[0].Start = start
	if ranges[0].IsEmpty() {
		return ranges[1:]
	}
	return ranges
}

// AppendRange adds the next tombstone of a walk in either direction. It joins the pieces of one deletion, so that the
// result does not depend on the order in which a replica received its tombstones.
func AppendRange(ranges []RangeTombstone, next RangeTombstone) []RangeTombstone {
	if len(ranges) > 0 {
		switch last := &ranges[len(ranges)-1]; {
		case last.Deletion != next.Deletion:
		case bytes.Equal(last.End.Key, next.Start.Key):
			last.End = next.End
			return ranges
		case bytes.Equal(next.End.Key, last.Start.Key):
			last.Start = next.Start
			return ranges
		}
	}
	return append(ranges, next)
}

// Fragments gives the rows and range tombstones of a version as a Stream's Next does.
type Fragments struct {
	Rows     []Row
	Ranges   []RangeTombstone
	Reversed bool
}

// Next returns two nils at the end.
func (f *Fragments) Next() (*Row, *RangeTombstone) {
	row, tombstone := peek(f.Rows, f.Reversed), peek(f.Ranges, f.Reversed)
	if tombstone != nil && (row == nil || f.Reversed && bytes.Compare(tombstone.End.Key, row.Key) > 0 ||
		!f.Reversed && bytes.Compare(tombstone.Start.Key, row.Key) <= 0) {
		f.Ranges = dropOne(f.Ranges, f.Reversed)
		return nil, tombstone
	}
	if row != nil {
		f.Rows = dropOne(f.Rows, f.Reversed)
	}
	return row, nil
}

func peek[T any](items []T, last bool) *T {
	switch {
	case len(items) == 0:
		return nil
	case last:
		return &items[len(items)-1]
	}
	return &items[0]
}

func dropOne[T any](items []T, last bool) []T {
	if last {
		return items[:len(items)-1]
	}
	return items[1:]
}
