package mutation

import (
	"math"
	"slices"

	"github.com/cassd/cassd/engine/schema"
)

// Deletions says up to which write times a row has lost data, by tombstones or by expiry.
type Deletions struct {
	// Row covers nothing that is alive.
	Row Deletion
	// Marker is present if the row's has expired.
	Marker Deletion
	// Columns has the newest dead cell of each. In a collection it may be one element, beside older ones that are alive.
	Columns map[schema.ColumnID]Deletion
}

// Deletions reads those of the query's one row, or of its static row if it has no slices. It takes the place of
// NextPartition and NextRow.
func (c *Cursor) Deletions(static bool) Deletions {
	partition := c.stream.NextPartition()
	if partition == nil {
		return Deletions{}
	}
	outer := partition.Deletion
	if static {
		return c.judge.deletionsOf(&partition.Static, outer)
	}
	for {
		switch row, tombstone := c.stream.Next(); {
		case tombstone != nil:
			outer = outer.Merge(tombstone.Deletion)
		case row != nil:
			return c.judge.deletionsOf(row, outer)
		default:
			return Deletions{Row: outer}
		}
	}
}

func (j Judge) deletionsOf(row *Row, outer Deletion) Deletions {
	d := Deletions{Row: outer.Merge(row.Deletion), Columns: map[schema.ColumnID]Deletion{}}
	for i := range row.Cells {
		cell := &row.Cells[i]
		if cell.Kind == CounterTombstone {
			d.Columns[cell.Column] = Deletion{Present: true, Time: math.MaxInt64}
		} else if j.dead(cell) {
			d.Columns[cell.Column] = d.Columns[cell.Column].Merge(Deletion{Present: true, Time: cell.Time})
		}
	}
	if !row.Marker.Present || !row.Marker.expired(j.Now) {
		return d
	}
	// An expired marker has taken the place of every older one. If no cell is as old, a deletion of the row would do the same.
	d.Marker = Deletion{Present: true, Time: row.Marker.Time}
	if !slices.ContainsFunc(row.Cells, func(cell Cell) bool { return d.Marker.Covers(cell.Time) && !j.dead(&cell) }) {
		d.Row = d.Row.Merge(d.Marker)
	}
	return d
}
