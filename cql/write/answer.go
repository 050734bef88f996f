package write

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// answer writes the result of a conditional write: [applied], and for a loser what was found, if anything was.
func (t *transaction) answer(r *request.Request, isBatch bool, found *storedRows) error {
	result := &r.Result
	result.Columns = []resultset.Column{
		{Keyspace: t.table.Keyspace, Table: t.table.Name, Name: "[applied]", Type: value.Boolean},
	}
	if t.applied || len(found.rows) == 0 && found.static.IsEmpty() {
		result.AppendRow(value.FromBool(t.applied))
		return nil
	}
	columns := t.shownColumns(isBatch)
	for _, column := range columns {
		result.Columns = append(result.Columns, expr.Receiver(t.table, column))
	}
	row := mutation.LiveRow{Table: t.table, Partition: &mutation.Partition{Key: t.key, Static: found.static}}
	for i := range max(1, len(found.rows)) {
		if len(found.rows) > 0 {
			row.Row = &found.rows[i]
		}
		result.AppendCell(value.FromBool(false))
		for _, column := range columns {
			shown, err := shownValue(r, &row, column)
			if err != nil {
				return err
			}
			result.AppendCell(shown)
		}
		result.RowCount++
	}
	return nil
}

// shownValue is what a SELECT would give the same role. Cassandra shows a loser the clear value of a masked column.
func shownValue(r *request.Request, row *mutation.LiveRow, column *schema.Column) ([]byte, error) {
	switch {
	case column.Kind == schema.Clustering && len(row.Table.Clustering) == 0:
		return nil, nil
	case column.Mask == nil || r.Unmasked(row.Table):
		return row.Value(column), nil
	}
	mask, err := function.Mask(column)
	if err != nil {
		return nil, err
	}
	return mask(row.Value(column))
}

func (t *transaction) shownColumns(isBatch bool) []*schema.Column {
	switch {
	case t.showsAll:
		return t.table.Columns
	case isBatch:
		// Cassandra lets slip the clustering column with which it pads a compact table.
		isOther := func(column *schema.Column) bool { return !column.IsKey() }
		return append(slices.DeleteFunc(slices.Clone(t.table.InternalColumns()), isOther), t.tested...)
	default:
		return t.tested
	}
}
