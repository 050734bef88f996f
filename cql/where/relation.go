package where

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func (w *Restrictions) addRelation(scope *request.Scope, relation *syntax.Relation) error {
	statement, operator := w.options.Statement, relation.Operator
	switch {
	case relation.Kind == syntax.CustomRelation:
		return nil
	case statement.writes() && (operator == syntax.Contains || operator == syntax.ContainsKey):
		return failure.Invalidf("Cannot use %s with %s", statement, operator)
	case operator == syntax.IsNot && statement != View:
		return failure.Invalidf("Unsupported restriction: %s", relation)
	case operator == syntax.NotEqual:
		return failure.Invalidf(`Unsupported "!=" relation: %s`, relation)
	case relation.Kind == syntax.TokenRelation:
		return w.addToken(scope, relation)
	case relation.Kind == syntax.TupleRelation:
		return w.addTuple(scope, relation)
	}
	column, err := w.column(relation.Column)
	if err != nil {
		return err
	}
	if operator == syntax.IsNot {
		w.notNull = append(w.notNull, column)
		return nil
	}
	if err := checkOperator(column, relation); err != nil {
		return err
	}
	if relation.Kind == syntax.ElementRelation || operator == syntax.Contains || operator == syntax.ContainsKey {
		return w.addElementTest(scope, column, relation)
	}
	return w.addColumn(scope, column, relation)
}

func (w *Restrictions) column(name string) (*schema.Column, error) {
	if column := w.table.Column(name); column != nil && !column.Type.Equal(value.Empty) {
		return column, nil
	}
	return nil, expr.UndefinedColumn(w.table, name)
}

func isInequality(operator syntax.Operator) bool {
	return operator >= syntax.Less && operator <= syntax.GreaterOrEqual
}

// checkOperator refuses an operator that the column's type does not have.
func checkOperator(column *schema.Column, relation *syntax.Relation) error {
	t, operator := column.Type, relation.Operator
	// Cassandra does not see that a descending column is a collection.
	if column.Descending {
		t = value.Blob
	}
	switch {
	case isInequality(operator) && t.HasDuration():
		return failure.Invalidf("Slice restrictions are not supported on %s", durationHolder(t))
	case operator == syntax.ContainsKey && t.Kind != value.KindMap:
		return failure.Invalidf("Cannot use CONTAINS KEY on non-map column %s", column.Name)
	case operator == syntax.Contains && !t.IsCollection():
		return failure.Invalidf("Cannot use CONTAINS on non-collection column %s", column.Name)
	case relation.Kind == syntax.ElementRelation:
		return checkEntry(column.Name, t, operator)
	case t.IsMultiCell() && t.Kind == value.KindUser:
		return failure.Invalidf("Non-frozen UDT column '%s' (%s) cannot be restricted by any relation", column.Name, t)
	case t.IsMultiCell() && operator != syntax.Contains && operator != syntax.ContainsKey:
		return failure.Invalidf("Collection column '%s' (%s) cannot be restricted by a '%s' relation", column.Name, t, operator)
	}
	return nil
}

func durationHolder(t *value.Type) string {
	switch {
	case t.IsCollection():
		return "collections containing durations"
	case t.Kind == value.KindTuple:
		return "tuples containing durations"
	case t.Kind == value.KindUser:
		return "UDTs containing durations"
	default:
		return "duration columns"
	}
}

func checkEntry(name string, t *value.Type, operator syntax.Operator) error {
	switch {
	case t.Kind == value.KindList:
		return failure.Invalidf("Indexes on list entries (%s[index] = value) are not currently supported.", name)
	case t.Kind != value.KindMap:
		return failure.Invalidf("Column %s cannot be used as a map", name)
	case t.Frozen:
		return failure.Invalidf("Map-entry equality predicates on frozen map column %s are not supported", name)
	case operator != syntax.Equal:
		return failure.Invalidf("Only EQ relations are supported on map entries")
	}
	return nil
}

func (w *Restrictions) addElementTest(scope *request.Scope, column *schema.Column, relation *syntax.Relation) error {
	collection := expr.Receiver(w.table, column)
	test, receiver := &comparison{operator: schema.Contains}, expr.ValueOf(collection)
	if relation.Operator == syntax.ContainsKey {
		test.operator, receiver = schema.ContainsKey, expr.KeyOf(collection)
	}
	if relation.Key != nil {
		key, err := expr.Bind(scope, relation.Key, expr.KeyOf(collection))
		if err != nil {
			return err
		}
		test.operator, test.terms = schema.EntryEqual, []expr.Term{key}
	}
	term, err := expr.Bind(scope, relation.Value, receiver)
	if err != nil {
		return err
	}
	test.terms = append(test.terms, term)
	return w.add(&restriction{form: containment, columns: []*schema.Column{column}, tests: []*comparison{test}})
}

func (w *Restrictions) addColumn(scope *request.Scope, column *schema.Column, relation *syntax.Relation) error {
	x := &restriction{columns: []*schema.Column{column}}
	if err := w.bind(scope, x, relation, expr.Receiver(w.table, column)); err != nil {
		return err
	}
	for _, o := range x.operands {
		w.noteRouting(column, o.terms[0])
	}
	if relation.Operator == syntax.Like {
		return w.addLike(x, relation)
	}
	return w.add(x)
}

// bind sets the form and the operands of x from a relation's right side. receiver describes one operand.
func (w *Restrictions) bind(scope *request.Scope, x *restriction, relation *syntax.Relation, receiver resultset.Column) (err error) {
	written := relation.Values
	if relation.Operator != syntax.In {
		written = []syntax.Expr{relation.Value}
	} else if marker, ok := relation.Value.(*syntax.Marker); ok {
		receiver.Name, receiver.Type = "in("+joinNames(x.columns, ",")+")", value.ListOf(receiver.Type)
		x.form = membership
		x.list, err = bindPacked(scope, marker, receiver)
		return err
	}
	x.operands = make([]operand, len(written))
	for i, e := range written {
		x.operands[i], err = w.bindOperand(scope, x, e, receiver)
		if err != nil {
			return err
		}
	}
	switch relation.Operator {
	case syntax.Greater:
		x.form, x.lower = interval, &comparison{x.operands[0], schema.Greater}
	case syntax.GreaterOrEqual:
		x.form, x.lower = interval, &comparison{x.operands[0], schema.GreaterOrEqual}
	case syntax.Less:
		x.form, x.upper = interval, &comparison{x.operands[0], schema.Less}
	case syntax.LessOrEqual:
		x.form, x.upper = interval, &comparison{x.operands[0], schema.LessOrEqual}
	default:
		if len(written) != 1 {
			x.form = membership
		}
	}
	return nil
}

func (w *Restrictions) addTuple(scope *request.Scope, relation *syntax.Relation) error {
	columns, err := w.tupleColumns(relation)
	if err != nil {
		return err
	}
	types := make([]*value.Type, len(columns))
	for i, column := range columns {
		types[i] = column.Type
	}
	receiver := expr.Receiver(w.table, columns[0])
	receiver.Name, receiver.Type = "("+joinNames(columns, ",")+")", value.TupleOf(types...)
	x := &restriction{columns: columns, tuple: true}
	if err := w.bind(scope, x, relation, receiver); err != nil {
		return err
	}
	return w.add(x)
}

func (w *Restrictions) tupleColumns(relation *syntax.Relation) ([]*schema.Column, error) {
	var columns []*schema.Column
	for i, name := range relation.Columns {
		column, err := w.column(name)
		switch {
		case err != nil:
			return nil, err
		case column.Kind != schema.Clustering:
			return nil, failure.Invalidf(
				"Multi-column relations can only be applied to clustering columns but was applied to: %s", name)
		case slices.Contains(columns, column):
			return nil, failure.Invalidf(`Column "%s" appeared twice in a relation: %s`, name, relation)
		case i > 0 && column.Position != columns[i-1].Position+1:
			return nil, failure.Invalidf(
				"Clustering columns must appear in the PRIMARY KEY order in multi-column relations: %s", relation)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func (w *Restrictions) bindOperand(scope *request.Scope, x *restriction, e syntax.Expr, receiver resultset.Column,
) (bound operand, err error) {
	if !x.tuple {
		term, err := expr.Bind(scope, e, receiver)
		return operand{terms: []expr.Term{term}}, err
	}
	literal, ok := e.(*syntax.TupleLiteral)
	if !ok {
		bound.tuple, err = bindPacked(scope, e.(*syntax.Marker), receiver)
		return bound, err
	}
	if len(literal.Elements) != len(x.columns) {
		return bound, failure.Invalidf("Expected %d elements in value tuple, but got %d: %s",
			len(x.columns), len(literal.Elements), syntax.TermString(literal))
	}
	bound.terms = make([]expr.Term, len(x.columns))
	for i := 0; i < len(x.columns) && err == nil; i++ {
		bound.terms[i], err = expr.Bind(scope, literal.Elements[i], expr.Receiver(w.table, x.columns[i]))
	}
	return bound, err
}

func (w *Restrictions) addToken(scope *request.Scope, relation *syntax.Relation) error {
	if w.options.Statement == View {
		return failure.Invalidf("Cannot use token relation when defining a materialized view")
	}
	if err := w.checkTokenColumns(relation.Columns); err != nil {
		return err
	}
	x := &restriction{columns: w.table.PartitionKey}
	receiver := resultset.Column{Keyspace: w.table.Keyspace, Table: w.table.Name, Name: "partition key token", Type: value.Bigint}
	err := w.bind(scope, x, relation, receiver)
	names := joinNames(x.columns, ", ")
	switch {
	case err != nil:
		return err
	case w.token == nil:
		w.token = x
		return nil
	case w.token.form == equality:
		return failure.Invalidf("%s cannot be restricted by more than one relation if it includes an Equal", names)
	case x.form == equality:
		return failure.Invalidf(`Columns "%s" cannot be restricted by both an equality and an inequality relation`, names)
	}
	return w.token.mergeLimits(x, names)
}

func (w *Restrictions) checkTokenColumns(names []string) error {
	key := w.table.PartitionKey
	columns, distinct := make([]*schema.Column, len(names)), map[*schema.Column]bool{}
	for i, name := range names {
		column, err := w.column(name)
		if err != nil {
			return err
		}
		columns[i], distinct[column] = column, true
	}
	switch {
	case slices.Equal(columns, key):
		return nil
	case slices.ContainsFunc(key, func(column *schema.Column) bool { return !distinct[column] }):
		return failure.Invalidf("The token() function must be applied to all partition key components or none of them")
	case len(distinct) < len(columns):
		return failure.Invalidf("The token() function contains duplicate partition key components")
	case len(columns) > len(key):
		return failure.Invalidf("The token() function must contains only partition key components")
	}
	return failure.Invalidf("The token function arguments must be in the partition key order: %s", joinNames(key, ", "))
}

// add files a restriction. A clustering column after an interval is refused at once, so the message depends on the
// order in which the relations were written.
func (w *Restrictions) add(x *restriction) error {
	set := w.setOf(x.first())
	if set != &w.clustering || len(*set) == 0 || w.options.AllowFiltering || w.isIndexed(x) {
		return set.add(x)
	}
	last := (*set)[len(*set)-1]
	if err := set.add(x); err != nil {
		return err
	}
	const afterInterval = `%s column "%s" cannot be restricted (preceding column "%s" is restricted by a non-EQ relation)`
	if last.form == interval && x.first().Position > last.first().Position {
		return failure.Invalidf(afterInterval, "Clustering", x.first().Name, last.first().Name)
	}
	if x.form == interval && x.first().Position < last.first().Position {
		next := (*set)[slices.Index(*set, set.on(x.first()))+1]
		return failure.Invalidf(afterInterval, "PRIMARY KEY", next.first().Name, x.first().Name)
	}
	return nil
}
