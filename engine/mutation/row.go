// Package mutation is the data model: cells, rows, tombstones and the queries that read them. It has the one Merge
// and the one rule for what is dead. It is a part of the server, not a supported API.
package mutation

import (
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// Deletion is a tombstone: it kills whatever in its scope was written up to and including Time.
// The zero value deletes nothing.
type Deletion struct {
	Present bool
	Time    clock.Micros
	At      clock.Seconds // when it was made, from which gc_grace_seconds counts
}

// Covers reports whether d kills a write made at that time.
func (d Deletion) Covers(written clock.Micros) bool { return d.Present && written <= d.Time }

// Stamp says when something was written and for how long it lives.
type Stamp struct {
	Time clock.Micros
	TTL  clock.TTL
	// Expiry is when it dies if it has a TTL, and when it was made if it is a tombstone. Otherwise it is zero.
	Expiry clock.Seconds
}

// NewStamp stamps a write made now.
func NewStamp(written clock.Micros, ttl clock.TTL, now clock.Seconds) Stamp {
	if ttl == 0 {
		return Stamp{Time: written}
	}
	return Stamp{Time: written, TTL: ttl, Expiry: now + clock.Seconds(ttl)}
}

func (s Stamp) expired(now clock.Seconds) bool { return s.TTL != 0 && s.Expiry <= now }

// Marker is what INSERT leaves, so that a row exists although all its other columns are null.
type Marker struct {
	Present bool
	Stamp
}

// CellKind tells values from tombstones, for Merge sees no schema. The numbers are stored: never change one.
type CellKind uint8

// The kinds of cell.
const (
	Plain               CellKind = iota
	Tombstone                    // kills one cell
	CollectionTombstone          // has no path, and kills the older cells of its column
	Counter                      // holds a shard for each node; a Cursor gives it as a bigint
	CounterTombstone             // kills a counter for good, whatever the write times
	CounterDelta                 // a bigint to add; the replica that leads the write turns it into a Counter
)

// Cell is a column's value, or one element or field of an unfrozen collection or user type.
type Cell struct {
	Column schema.ColumnID
	Kind   CellKind
	Stamp
	// Path orders the cells of one column bytewise. It is empty for a column that has a single cell.
	Path []byte
	// Key is a set's element or a map's key, as written.
	Key   []byte
	Value []byte
}

// IsTombstone reports whether the cell is a deletion of any kind.
func (c *Cell) IsTombstone() bool {
	return c.Kind == Tombstone || c.Kind == CollectionTombstone || c.Kind == CounterTombstone
}

// IsShed reports whether the cell is what Purge leaves of an expired value: a Tombstone that keeps the value's stamp,
// and so its place in every merge and its grace. No other tombstone has a TTL.
func (c *Cell) IsShed() bool { return c.Kind == Tombstone && c.TTL != 0 }

// Row is a row, or the static columns of a partition, or a change to either.
type Row struct {
	// Key is ClusteringKey of Clustering. Both are empty in a static row.
	Key        []byte
	Clustering [][]byte
	Marker     Marker
	Deletion   Deletion
	// Cells is sorted by column and path, with no two alike. Only an Update that awaits Coalesce may break that.
	Cells []Cell
}

// IsEmpty reports whether the row holds neither data nor tombstones.
func (r *Row) IsEmpty() bool { return len(r.Cells) == 0 && !r.Marker.Present && !r.Deletion.Present }

// Size is the bytes of the row's key and of its cells' keys and values.
func (r *Row) Size() int {
	size := len(r.Key)
	for i := range r.Cells {
		size += len(r.Cells[i].Key) + len(r.Cells[i].Value)
	}
	return size
}

// RangeTombstone deletes the rows of a slice.
type RangeTombstone struct {
	Slice
	Deletion Deletion
}

// Update is a change to one partition.
type Update struct {
	Table    *schema.Table
	Key      PartitionKey
	Deletion Deletion
	Static   Row
	Ranges   []RangeTombstone
	Rows     []Row
}

// Size is the bytes of the update's key and rows.
func (u *Update) Size() int {
	size := len(u.Key.Bytes) + u.Static.Size()
	for i := range u.Rows {
		size += u.Rows[i].Size()
	}
	return size
}

// Over returns the strongest deletion over a row, given its partition's and the last range tombstone read, if any.
func (d Deletion) Over(row *Row, last *RangeTombstone) Deletion {
	if last != nil && last.Contains(row.Key) {
		return d.Merge(last.Deletion)
	}
	return d
}
