package write

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func (p planner) planInsert(insert *syntax.Insert) (err error) {
	if err = p.begin(Insert, insert.Table, insert.Using, insert.IfNotExists, nil); err != nil {
		return err
	}
	if p.Table.HasCounters() {
		return failure.Invalidf("INSERT statements are not allowed on counter tables, use UPDATE instead")
	}
	bind := p.bindValues
	if insert.JSON != nil {
		bind = p.bindJSON
	}
	columns, terms, err := bind(insert)
	if err != nil {
		return err
	}
	namesRow := false
	for i, column := range columns {
		namesRow = namesRow || column.Kind == schema.Clustering
		if !column.IsKey() {
			p.add(operation{action: setColumn, column: column, value: terms[i]})
		}
	}
	if p.Table.IsStaticCompact() && len(p.regular) == 0 {
		return failure.Invalidf("Some clustering keys are missing: %s", p.Table.HiddenClustering())
	}
	p.Where, err = where.PlanInsert(p.Table, columns, terms, p.onlyStatic() && !namesRow)
	return err
}

func (p planner) bindValues(insert *syntax.Insert) ([]*schema.Column, []expr.Term, error) {
	if len(insert.Columns) != len(insert.Values) {
		return nil, nil, failure.Invalidf("Unmatched column names/values")
	}
	if len(slices.Compact(slices.Sorted(slices.Values(insert.Columns)))) != len(insert.Columns) {
		return nil, nil, failure.Invalidf("The column names contains duplicates")
	}
	columns, terms := make([]*schema.Column, len(insert.Columns)), make([]expr.Term, len(insert.Columns))
	for i, name := range insert.Columns {
		var err error
		columns[i], err = expr.ColumnOf(p.Table, name)
		if err != nil {
			return nil, nil, err
		}
		terms[i], err = expr.Bind(p.scope, insert.Values[i], expr.Receiver(p.Table, columns[i]))
		if err != nil {
			return nil, nil, err
		}
		if err = checkUserTypeLiteral(columns[i], insert.Values[i]); err != nil {
			return nil, nil, err
		}
	}
	return columns, terms, nil
}

// bindJSON gives every column a term: a constant if the document is known now, and otherwise a jsonMember.
func (p planner) bindJSON(insert *syntax.Insert) ([]*schema.Column, []expr.Term, error) {
	document, err := expr.Bind(p.scope, insert.JSON, p.receiver("[json]", value.Text))
	if err != nil {
		return nil, nil, err
	}
	if p.Table.IsStaticCompact() {
		_, err = expr.ColumnOf(p.Table, p.Table.HiddenClustering())
		return nil, nil, err
	}
	row := &jsonRow{document: document, columns: p.Table.Columns, defaultUnset: insert.DefaultUnset}
	terms := make([]expr.Term, len(row.columns))
	text, known := expr.ConstantValue(document)
	if !known {
		p.json = row
		for i := range terms {
			terms[i] = jsonMember(i)
		}
		return row.columns, terms, nil
	}
	values, err := row.decode(text)
	for i, v := range values {
		terms[i] = expr.Constant(v)
	}
	return row.columns, terms, err
}
