package read

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// maxTombstoneWarnings bounds the warnings of one answer, which could otherwise have one for each partition.
const maxTombstoneWarnings = 100

// tombstoneCount adds up a run's reads. Cassandra's thresholds apply to each read by itself, and a statement makes one
// for each named partition and for each page of an aggregate's input.
type tombstoneCount struct {
	total    mutation.Statistics
	token    mutation.Token // of the latest partition
	warnings int
}

// countTombstones ends what Cassandra would take for one read, and starts the cursor's count afresh.
func (x *run) countTombstones(cursor *mutation.Cursor) {
	count, read := &x.tombstones, cursor.Statistics
	if read.Tombstones > x.request.Settings.TombstonesFail {
		return // the cursor fails by this count
	}
	if read.Tombstones > x.request.Settings.TombstonesWarn && count.warnings < maxTombstoneWarnings {
		count.warnings++
		x.result.Warnf("Read %d live rows and %d tombstone cells for query %.512s%s (see tombstone_warn_threshold)",
			read.LiveRows, read.Tombstones, x.describeRead(), x.describeToken())
	}
	count.total.Add(read)
	cursor.Statistics = mutation.Statistics{}
}

// settleTombstones ends the last read, and leaves the statistics of all the cursor's reads in it for its owner.
func (x *run) settleTombstones(cursor *mutation.Cursor) {
	x.countTombstones(cursor)
	cursor.Add(x.tombstones.total)
	x.request.Work.Read.Add(cursor.Statistics)
	x.tombstones.total = mutation.Statistics{}
}

// describeToken leaves out that of a masked key, which could be worked back from it.
func (x *run) describeToken() string {
	if x.hides(x.Table.PartitionKey) {
		return ""
	}
	return fmt.Sprintf("; token %d", x.tombstones.token)
}

// describeRead puts the read in progress back into CQL, in the manner of Cassandra's warnings.
func (x *run) describeRead() string {
	text := "SELECT " + x.describeColumns() + " FROM " + x.Table.QuotedName()
	if relations := slices.Concat(x.describePartitions(), x.describeSlices(), x.describePredicates()); len(relations) > 0 {
		text += " WHERE " + strings.Join(relations, " AND ")
	}
	if x.Reversed {
		text += " ORDER BY " + joinColumns(x.Table.Clustering, func(_ int, column *schema.Column) string {
			if column.Descending {
				return column.QuotedName() + " ASC"
			}
			return column.QuotedName() + " DESC"
		})
	}
	limit := x.limit
	if x.request.PageSize > 0 {
		limit = min(limit, x.request.PageSize)
	}
	if limit != unlimited {
		text += fmt.Sprintf(" LIMIT %d", limit)
	}
	if x.Distinct || x.PerPartitionLimit != nil && x.perPartition != unlimited {
		text += fmt.Sprintf(" PER PARTITION LIMIT %d", x.perPartition)
	}
	return text + " ALLOW FILTERING"
}

func (x *run) describeColumns() string {
	used, stored := append(x.Selected(), x.Where.NonKeyColumns()...), slices.Concat(x.Table.Static, x.Table.Regular)
	read := slices.DeleteFunc(slices.Clone(stored), func(column *schema.Column) bool { return !slices.Contains(used, column) })
	if len(read) == 0 || len(read) == len(stored) {
		return "*"
	}
	return schema.QuotedNames(read)
}

func (x *run) describePartitions() (relations []string) {
	if !x.query.IsRange {
		for _, key := range x.query.Keys {
			if key.Token == x.tombstones.token {
				for i, column := range x.Table.PartitionKey {
					relations = append(relations, column.QuotedName()+" = "+column.Type.Literal(key.Part(x.Table, i)))
				}
				break
			}
		}
		return relations
	}
	token := "token(" + schema.QuotedNames(x.Table.PartitionKey) + ")"
	if x.query.First > mutation.MinToken+1 {
		relations = append(relations, fmt.Sprintf("%s > %d", token, x.query.First-1))
	}
	if x.query.Last < mutation.MaxToken {
		relations = append(relations, fmt.Sprintf("%s <= %d", token, x.query.Last))
	}
	return relations
}

// describeSlices gives the outermost bounds of the slices.
func (x *run) describeSlices() (relations []string) {
	start, end := x.slices[0].Start, x.slices[len(x.slices)-1].End
	shared := 0
	for ; shared < min(len(start.Values), len(end.Values)); shared++ {
		column, v := x.Table.Clustering[shared], start.Values[shared]
		if !slices.Equal(v, end.Values[shared]) {
			break
		}
		relations = append(relations, column.QuotedName()+" = "+column.Type.Literal(v))
	}
	relations = x.appendBound(relations, start.Values, shared, true, !start.After)
	return x.appendBound(relations, end.Values, shared, false, end.After)
}

func (x *run) appendBound(relations []string, values [][]byte, from int, isStart, inclusive bool) []string {
	if from == len(values) {
		return relations
	}
	columns, operator := x.Table.Clustering[from:len(values)], "<"
	if isStart != columns[0].Descending {
		operator = ">"
	}
	if inclusive {
		operator += "="
	}
	form := "%s %s %s"
	if len(columns) > 1 {
		form = "(%s) %s (%s)"
	}
	literals := joinColumns(columns, func(i int, column *schema.Column) string { return column.Type.Literal(values[from+i]) })
	return append(relations, fmt.Sprintf(form, schema.QuotedNames(columns), operator, literals))
}

func (x *run) describePredicates() (relations []string) {
	for _, predicate := range x.predicates {
		column, operands := x.Table.ColumnByID(predicate.Column), predicate.Values
		relation, t := column.QuotedName(), column.Type
		switch predicate.Operator {
		case schema.In:
			literals := make([]string, len(operands))
			for i, operand := range operands {
				literals[i] = t.Literal(operand)
			}
			relation += " IN (" + strings.Join(literals, ", ") + ")"
		case schema.Contains:
			relation += " CONTAINS " + t.Elem().Literal(operands[0])
		case schema.ContainsKey:
			relation += " CONTAINS KEY " + t.Key().Literal(operands[0])
		case schema.EntryEqual:
			relation += "[" + t.Key().Literal(operands[0]) + "] = " + t.Elem().Literal(operands[1])
		default:
			relation += [...]string{" = ", " < ", " <= ", " > ", " >= "}[predicate.Operator] + t.Literal(operands[0])
		}
		relations = append(relations, relation)
	}
	return relations
}

func joinColumns(columns []*schema.Column, text func(int, *schema.Column) string) string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		texts[i] = text(i, column)
	}
	return strings.Join(texts, ", ")
}
