package mutation

import (
	"math"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// Judge applies the one rule that says what is dead, for queries and for the sweeper alike.
//
// What a newer tombstone covers, or a dropped column held, is gone at once. A tombstone, or a value whose TTL has run
// out, is dead but must be kept until gc_grace_seconds have passed, since it may still have to kill an older write.
// Only its stamp is needed for that, so an expired value sheds its bytes.
type Judge struct {
	Table *schema.Table
	Now   clock.Seconds
	// Horizon, unless it is zero, prolongs the grace of whatever was written from that moment on. Whoever purges, or sends
	// rows to be merged with another replica's, must set it to the store's.
	Horizon clock.Seconds
}

func (j Judge) dead(cell *Cell) bool { return cell.IsTombstone() || cell.expired(j.Now) }

func (j Judge) dropped(cell *Cell) bool { return j.Table.HasDropped(cell.Column, cell.Time) }

// KeepLive cuts a row down to what a query sees, given the partition or range deletion that covers it. The row exists
// if it is not empty afterwards. It returns the number of tombstones read, as Cassandra counts them.
func (j Judge) KeepLive(row *Row, outer Deletion) (tombstones int) {
	deleted := row.Deletion.Present && !outer.Covers(row.Deletion.Time) && !j.Purgeable(row.Deletion)
	outer, row.Deletion = outer.Merge(row.Deletion), Deletion{}
	if row.Marker.Present && (outer.Covers(row.Marker.Time) || row.Marker.expired(j.Now) || row.hasShedPastMarker()) {
		row.Marker = Marker{}
	}
	if j.Table.View != nil && !row.Marker.Present { // a view's row lives exactly as long as its marker
		row.Cells = row.Cells[:0]
	}
	if !outer.Present && len(j.Table.Dropped) == 0 && allPermanent(row.Cells) {
		return 0
	}
	row.filterCells(outer, func(cell *Cell, shadowed bool) bool {
		switch {
		case shadowed || j.dropped(cell):
			return false
		case !j.dead(cell):
			return true
		case j.purgeable(cell.Stamp):
		case cell.Kind == CollectionTombstone:
			deleted = true
		default:
			tombstones++
		}
		return false
	})
	if tombstones == 0 && deleted && !row.Marker.Present {
		return 1
	}
	return tombstones
}

func allPermanent(cells []Cell) bool {
	for i := range cells {
		if cells[i].Kind != Plain || cells[i].TTL != 0 {
			return false
		}
	}
	return true
}

// Purge cuts a row down to what must still be stored, given the partition or range deletion that covers it, and
// reports whether that changed it.
func (j Judge) Purge(row *Row, outer Deletion) bool {
	cells, marker, deletion := len(row.Cells), row.Marker, row.Deletion
	if deletion.Present && (outer.Covers(deletion.Time) || j.Purgeable(deletion)) {
		row.Deletion = Deletion{}
	}
	outer = outer.Merge(deletion)
	if marker.Present && (outer.Covers(marker.Time) || marker.expired(j.Now) && j.purgeable(marker.Stamp)) {
		row.Marker = Marker{}
	}
	hasShed := false
	row.filterCells(outer, func(cell *Cell, shadowed bool) bool {
		if cell.Kind == Plain && cell.expired(j.Now) {
			cell.Kind, cell.Value, hasShed = Tombstone, nil, true
		}
		return !shadowed && !j.dropped(cell) && (!j.dead(cell) || !j.purgeable(cell.Stamp))
	})
	return hasShed || len(row.Cells) != cells || row.Marker != marker || row.Deletion != deletion
}

// hasShedPastMarker reports whether a value that was to live as long as the row's marker has been shed. A reader whose
// clock is behind the sweeper's must then take the marker for dead too, or it would see a row of nulls that never was.
// A marker that was written after the value is another write's, and keeps its own life.
func (r *Row) hasShedPastMarker() bool {
	isPast := func(cell Cell) bool {
		return cell.IsShed() && cell.Time >= r.Marker.Time && cell.Expiry >= r.Marker.Expiry
	}
	return r.Marker.TTL != 0 && slices.ContainsFunc(r.Cells, isPast)
}

// Never is later than every moment.
const Never clock.Seconds = math.MaxInt64

// FirstPurge returns the earliest moment at which Purge can remove something that the update writes or covers, or Never.
func (u *Update) FirstPurge() clock.Seconds {
	if u.Deletion.Present || len(u.Ranges) > 0 {
		return 0 // the rows under them need no grace
	}
	j := Judge{Table: u.Table}
	first := j.FirstPurge(&u.Static)
	for i := range u.Rows {
		first = min(first, j.FirstPurge(&u.Rows[i]))
	}
	return first
}

// FirstPurge returns the earliest moment at which one of a row's tombstones or expired values can go, or Never.
func (j Judge) FirstPurge(row *Row) clock.Seconds {
	first := j.PurgeTime(row.Deletion)
	if row.Marker.TTL != 0 {
		first = min(first, j.stampPurgeTime(row.Marker.Stamp))
	}
	for i := range row.Cells {
		if cell := &row.Cells[i]; cell.IsTombstone() {
			first = min(first, j.stampPurgeTime(cell.Stamp))
		} else if cell.TTL != 0 {
			first = min(first, cell.Expiry)
		}
	}
	return first
}

// PurgeTime returns the moment from which a deletion need no longer be kept, or Never if it is absent.
func (j Judge) PurgeTime(deletion Deletion) clock.Seconds {
	if !deletion.Present {
		return Never
	}
	return j.stampPurgeTime(Stamp{Expiry: deletion.At})
}

// stampPurgeTime counts an expired value's grace from when it was written, since every replica that has the value sees
// it expire by itself.
func (j Judge) stampPurgeTime(s Stamp) clock.Seconds {
	written := s.Expiry - clock.Seconds(s.TTL)
	due := max(s.Expiry, written+clock.Seconds(j.Table.Options.GCGraceSeconds)+1)
	if j.Horizon != 0 && written >= j.Horizon {
		return max(due, j.Now+1)
	}
	return due
}

// Purgeable reports whether a deletion need no longer be kept.
func (j Judge) Purgeable(deletion Deletion) bool { return j.PurgeTime(deletion) <= j.Now }

func (j Judge) purgeable(s Stamp) bool { return j.stampPurgeTime(s) <= j.Now }
