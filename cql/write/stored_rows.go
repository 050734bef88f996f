package write

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// storedRows is a copy of some columns of some live rows of one partition.
type storedRows struct {
	static mutation.Row
	rows   []mutation.Row // in order
}

// copyStoredRows copies the wanted columns from a cursor's one partition. As in Cassandra, a row that has no marker
// and none of those columns counts as absent.
func copyStoredRows(cursor *mutation.Cursor, wanted func(schema.ColumnID) bool, firstRowOnly bool) (s storedRows) {
	partition := cursor.NextPartition()
	if partition == nil {
		return s
	}
	s.static = copyRow(&partition.Static, wanted)
	for row := cursor.NextRow(); row != nil; row = cursor.NextRow() {
		if kept := copyRow(row, wanted); !kept.IsEmpty() {
			s.rows = append(s.rows, kept)
			if firstRowOnly {
				break
			}
		}
	}
	return s
}

func copyRow(row *mutation.Row, wanted func(schema.ColumnID) bool) mutation.Row {
	copied := mutation.Row{Key: bytes.Clone(row.Key), Marker: row.Marker}
	for _, v := range row.Clustering {
		copied.Clustering = append(copied.Clustering, bytes.Clone(v))
	}
	for _, cell := range row.Cells {
		if wanted(cell.Column) {
			cell.Path, cell.Key, cell.Value = bytes.Clone(cell.Path), bytes.Clone(cell.Key), bytes.Clone(cell.Value)
			copied.Cells = append(copied.Cells, cell)
		}
	}
	return copied
}

// row returns the row with that key, or nil.
func (s *storedRows) row(key []byte) *mutation.Row {
	compare := func(row mutation.Row, key []byte) int { return bytes.Compare(row.Key, key) }
	if i, found := slices.BinarySearchFunc(s.rows, key, compare); found {
		return &s.rows[i]
	}
	return nil
}

func (s *storedRows) cells(column *schema.Column, rowKey []byte) []mutation.Cell {
	if column.Kind == schema.Static {
		return s.static.CellsOf(column.ID)
	}
	if row := s.row(rowKey); row != nil {
		return row.CellsOf(column.ID)
	}
	return nil
}

// slicesOf returns the slices that hold exactly these rows, which must differ.
func slicesOf(table *schema.Table, rows []mutation.Row) []mutation.Slice {
	exact := make([]mutation.Slice, len(rows))
	for i, row := range rows {
		exact[i] = mutation.NewSlice(table, row.Clustering)
	}
	slices.SortFunc(exact, func(a, b mutation.Slice) int { return bytes.Compare(a.Start.Key, b.Start.Key) })
	return exact
}
