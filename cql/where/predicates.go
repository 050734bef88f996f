package where

import (
	"math"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// maxLookupBytes bounds a value that is looked up in a secondary or SASI index.
const maxLookupBytes = math.MaxUint16

func lookupTooLarge() error {
	return failure.Invalidf("Index expression values may not be larger than 64K")
}

// Predicates appends the tests that the rows of the slices must still pass. For a view, that is the whole clause.
func (w *Restrictions) Predicates(r *request.Request, dst []schema.Predicate) (_ []schema.Predicate, err error) {
	start := len(dst)
	for _, x := range w.filtered {
		if err = w.checkFilterable(x); err != nil {
			return nil, err
		}
		if dst, err = w.appendPredicates(r, dst, x); err != nil {
			return nil, err
		}
	}
	for i, end := start, len(dst); i < end; i++ {
		p := &dst[i]
		column := w.table.ColumnByID(p.Column)
		if err = checkOperands(p, column); err != nil {
			return nil, err
		}
		index := w.indexFor(p)
		if index == nil || p.Operator.IsLike() {
			continue
		}
		p.Analysis = index.Analysis
		switch {
		case !index.IsStorageAttached() && value.TotalSize(p.Values) > maxLookupBytes:
			return nil, lookupTooLarge()
		case admitsEmpty(p) && w.omitsEmpty(index, column):
			dst = append(dst, schema.Predicate{Column: p.Column, Operator: schema.Greater, Values: [][]byte{{}}})
		}
	}
	return dst, nil
}

// omitsEmpty reports whether an index takes the empty value of a column for null, and so never finds it.
func (w *Restrictions) omitsEmpty(index *schema.Index, column *schema.Column) bool {
	if !index.IsStorageAttached() || w.isLedBySecondary() {
		return index.IsSASI()
	}
	t := column.Type
	return t.IsNative() && (column.Descending || !t.IsString() && t.Kind != value.KindBlob)
}

func admitsEmpty(p *schema.Predicate) bool {
	return p.Operator == schema.Less || p.Operator == schema.LessOrEqual || len(p.Values[0]) == 0
}

// checkFilterable refuses the relations that Cassandra prepares but cannot run as a filter.
func (w *Restrictions) checkFilterable(x *restriction) error {
	switch {
	case !x.tuple || w.options.Statement == View:
		return nil
	case x.form == interval:
		return failure.Invalidf("Multi-column slice restrictions cannot be used for filtering.")
	case x.form == membership && len(x.columns) > 1:
		return failure.Invalidf("Multicolumn IN filters are not supported")
	}
	return nil
}

func (w *Restrictions) appendPredicates(r *request.Request, dst []schema.Predicate, x *restriction) ([]schema.Predicate, error) {
	switch x.form {
	case likeness:
		return w.appendLike(r, dst, x)
	case equality:
		values, err := x.choices(r)
		for i := range values {
			dst = append(dst, schema.Predicate{Column: x.columns[i].ID, Operator: schema.Equal, Values: values[i : i+1]})
		}
		return dst, err
	case membership:
		values, err := x.choices(r)
		if len(x.columns) == 1 {
			values = slices.DeleteFunc(values, func(v []byte) bool { return v == nil || value.IsUnset(v) })
		}
		return append(dst, x.predicate(schema.In, values, len(x.columns))), err
	}
	for _, c := range x.comparisons() {
		values, err := x.appendOperand(r, nil, &c.operand)
		if err != nil {
			return nil, err
		}
		// The end of an interval may cover only the first columns, and an entry has two values for its one column.
		dst = append(dst, x.predicate(c.operator, values, min(len(values), len(x.columns))))
	}
	return dst, nil
}

func (x *restriction) predicate(operator schema.Operator, values [][]byte, width int) schema.Predicate {
	p := schema.Predicate{Column: x.first().ID, Operator: operator, Values: values}
	if width > 1 {
		p.Width = width
	}
	return p
}

func checkOperands(p *schema.Predicate, column *schema.Column) error {
	for i, v := range p.Values {
		role := "value"
		if p.Operator == schema.EntryEqual {
			role = [...]string{"map key", "map value"}[i]
		}
		if v == nil {
			return failure.Invalidf("Unsupported null %s for column %s", role, column.Name)
		}
		if value.IsUnset(v) {
			return failure.Invalidf("Unsupported unset %s for column %s", role, column.Name)
		}
	}
	return nil
}
