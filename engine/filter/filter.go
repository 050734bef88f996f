// Package filter tests rows against the predicates of a query or of a view.
// It is a part of the server, not a supported API.
package filter

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// Matches reports whether the row passes every predicate. Null passes none, and the empty value is the least of its type.
func Matches(predicates []schema.Predicate, row *mutation.LiveRow) bool {
	for i := range predicates {
		column := row.Table.ColumnByID(predicates[i].Column)
		if column == nil || !passes(&predicates[i], column, row) {
			return false
		}
	}
	return true
}

// MatchesPartition tests only the predicates on the partition key and on static columns. If it is false, no row of the
// partition matches.
func MatchesPartition(predicates []schema.Predicate, table *schema.Table, partition *mutation.Partition) bool {
	row := mutation.LiveRow{Table: table, Partition: partition}
	for i := range predicates {
		column := table.ColumnByID(predicates[i].Column)
		if column == nil || isShared(column) && !passes(&predicates[i], column, &row) {
			return false
		}
	}
	return true
}

func isShared(column *schema.Column) bool {
	return column.Kind == schema.PartitionKey || column.Kind == schema.Static
}

func passes(p *schema.Predicate, column *schema.Column, row *mutation.LiveRow) bool {
	switch {
	case p.Operator.IsLike():
		return isLike(p, row.Value(column))
	case p.Operator >= schema.Contains && column.Type.IsMultiCell():
		return cellsHold(p, column.Type, row.Cells(column))
	case p.Width > 1:
		return tuplePasses(p, column.Position, row)
	}
	found := row.Value(column)
	switch {
	case found == nil:
		return false
	case p.Operator >= schema.Contains:
		return frozenHolds(p, column.Type, found)
	case p.Operator == schema.Equal || p.Operator == schema.In:
		return slices.ContainsFunc(p.Values, func(v []byte) bool { return equal(column.Type, p.Analysis, found, v) })
	default:
		return Satisfies(p.Operator, column.Type.Compare(found, p.Values[0]))
	}
}

// tuplePasses compares consecutive clustering columns with each operand, as a dictionary orders words.
func tuplePasses(p *schema.Predicate, first int, row *mutation.LiveRow) bool {
	if row.Row == nil {
		return false
	}
	for operand := range slices.Chunk(p.Values, p.Width) {
		order := 0
		for i := 0; i < len(operand) && order == 0; i++ {
			column := row.Table.Clustering[first+i]
			order = column.Type.Compare(row.Value(column), operand[i])
		}
		if Satisfies(p.Operator, order) {
			return true
		}
	}
	return false
}

// Satisfies reports whether a value passes a comparison, given its order against the operand. Equal and In ask for equality.
func Satisfies(operator schema.Operator, order int) bool {
	switch operator {
	case schema.Less:
		return order < 0
	case schema.LessOrEqual:
		return order <= 0
	case schema.Greater:
		return order > 0
	case schema.GreaterOrEqual:
		return order >= 0
	default:
		return order == 0
	}
}

func equal(t *value.Type, analysis schema.Analysis, a, b []byte) bool {
	if analysis != (schema.Analysis{}) && t.IsString() {
		return bytes.Equal(a, b) || bytes.Equal(Analyze(analysis, a), Analyze(analysis, b))
	}
	return t.Compare(a, b) == 0
}

func cellsHold(p *schema.Predicate, t *value.Type, cells []mutation.Cell) bool {
	for i := range cells {
		if elementPasses(p, t, cells[i].Key, cells[i].Value) {
			return true
		}
	}
	return false
}

func frozenHolds(p *schema.Predicate, t *value.Type, collection []byte) bool {
	parts, err := t.Split(collection)
	if err != nil {
		return false
	}
	byBytes := p.Operator == schema.Contains && IsMatchedAsWritten(t.Params[len(t.Params)-1])
	for element := range slices.Chunk(parts, len(t.Params)) {
		last := element[len(element)-1]
		if elementPasses(p, t, element[0], last) && (!byBytes || bytes.Equal(last, p.Values[0])) {
			return true
		}
	}
	return false
}

// IsMatchedAsWritten reports the types of which CONTAINS, in a frozen collection, finds only the same spelling. Cassandra
// uses Java's equality there, which tells 1.5 from 1.50, and sees a tuple as its bytes.
func IsMatchedAsWritten(t *value.Type) bool {
	return t.Kind == value.KindDecimal || t.Kind == value.KindTuple || t.Kind == value.KindUser ||
		slices.ContainsFunc(t.Params, IsMatchedAsWritten)
}

// elementPasses tests one element of a collection: a set's is its key, a list's is its item, and a map's has both.
func elementPasses(p *schema.Predicate, t *value.Type, key, item []byte) bool {
	switch {
	case p.Operator == schema.EntryEqual:
		return t.Key().Compare(key, p.Values[0]) == 0 && t.Elem().Compare(item, p.Values[1]) == 0
	case p.Operator == schema.ContainsKey || t.Kind == value.KindSet:
		return equal(t.Key(), p.Analysis, key, p.Values[0])
	default:
		return equal(t.Elem(), p.Analysis, item, p.Values[0])
	}
}
