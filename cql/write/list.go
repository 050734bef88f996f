package write

import (
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// readLists reads the lists that a statement's operations depend on, from the rows that it names in one partition.
// As in Cassandra, another write can come between this and the statement's own.
func (b *builder) readLists(s *Statement, key mutation.PartitionKey) error {
	if b.r.Consistency == protocol.Any {
		return failure.Invalidf("Write operation require a read but consistency ANY is not supported on reads")
	}
	query := mutation.Query{Table: s.Table, Keys: []mutation.PartitionKey{key}, Slices: slicesOf(s.Table, b.named)}
	wanted := func(id schema.ColumnID) bool { return hasColumn(s.listsRead, id) }
	return b.r.Read(&query, func(cursor *mutation.Cursor) error {
		b.stored = copyStoredRows(cursor, wanted, false)
		b.r.Work.Read.Add(cursor.Statistics)
		return nil
	})
}

func hasColumn(columns []*schema.Column, id schema.ColumnID) bool {
	return slices.ContainsFunc(columns, func(column *schema.Column) bool { return column.ID == id })
}

// list returns a list's elements as the statement's earlier operations on this row have left them.
func (b *builder) list(column *schema.Column, row rowInHand) []mutation.Cell {
	stored := b.stored.cells(column, row.key)
	var pending mutation.Row
	for _, cell := range b.cells[row.start:] {
		if cell.Column == column.ID {
			pending.Cells = append(pending.Cells, cell)
		}
	}
	if len(pending.Cells) == 0 {
		return stored
	}
	pending.Merge(mutation.Row{Cells: stored})
	return slices.DeleteFunc(pending.Cells, func(cell mutation.Cell) bool { return cell.IsTombstone() })
}

// removeValues deletes the elements that have the same bytes as any of a list's.
func (b *builder) removeValues(column *schema.Column, row rowInHand, list []byte) error {
	if len(list) == 0 || value.IsUnset(list) {
		return nil
	}
	values, err := column.Type.Split(list)
	unwanted := make(map[string]bool, len(values))
	for _, v := range values {
		unwanted[string(v)] = true
	}
	for _, cell := range b.list(column, row) {
		if unwanted[string(cell.Value)] {
			b.put(column, cell.Path, nil, nil)
		}
	}
	return err
}

func (b *builder) setIndex(op *operation, row rowInHand, index, v []byte) error {
	elements := b.list(op.column, row)
	switch {
	case len(index) == 0:
		return failure.Invalidf("Invalid null value for list index")
	case value.IsUnset(index) && op.action == deleteIndex:
		return nil
	case value.IsUnset(index):
		return failure.Invalidf("Invalid unset value for list index")
	case !b.r.Backend.HasRows(): // the list is elsewhere
		return nil
	case len(elements) == 0 && op.action == deleteIndex:
		return failure.Invalidf("Attempted to delete an element from a list which is null")
	case len(elements) == 0:
		return failure.Invalidf("Attempted to set an element on a list which is null")
	}
	i := int(value.ToInt32(index))
	if i < 0 || i >= len(elements) {
		return failure.Invalidf("List index %d out of bound, list has size %d", i, len(elements))
	}
	b.put(op.column, elements[i].Path, nil, v)
	return nil
}
