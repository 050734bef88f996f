package syntax

import "github.com/cassd/cassd/engine/value"

// Shape writes a SELECT, INSERT, UPDATE or DELETE with ? for every value and IN list, so that it shows none of a user's
// data and is the same for every run. Its table is put in that keyspace. It is CQL that can be prepared.
func Shape(statement Statement, keyspace string) string {
	out := &printer{cql: true, shape: true}
	table := func(name Name) string {
		return value.QuoteIdentifier(keyspace) + "." + value.QuoteIdentifier(name.Name)
	}
	switch s := statement.(type) {
	case *Select:
		out.selectShape(s, table(s.Table))
	case *Insert:
		out.insertShape(s, table(s.Table))
	case *Update:
		out.write("UPDATE ", table(s.Table), s.Using)
		printList(out, " SET ", s.Assignments, "")
		out.write(s.Where)
		out.guardShape(s.IfExists, s.Conditions)
	case *Delete:
		out.write("DELETE")
		printClause(out, " ", s.Targets, ", ")
		out.write(" FROM ", table(s.Table), s.Using, s.Where)
		out.guardShape(s.IfExists, s.Conditions)
	}
	return out.String()
}

// isValue reports whether a shape shows the node as a marker.
func isValue(node any) bool {
	switch node := node.(type) {
	case *Constant, *Null, *Marker, *ListLiteral, *SetLiteral, *MapLiteral, *UserTypeLiteral:
		return true
	case *Arithmetic:
		return isValue(node.Right) && isValue(node.Left)
	default:
		return false
	}
}

// operandTypes has a type for each kind of constant that an operator takes.
var operandTypes = map[ConstantKind]string{
	StringConstant: "text", IntegerConstant: "int", FloatConstant: "double", DurationConstant: "duration",
}

// hinted gives a constant operand a type, since an operator with a bare marker is ambiguous.
func hinted(operand Expr) Expr {
	if constant, ok := operand.(*Constant); ok && operandTypes[constant.Kind] != "" {
		return &TypeHint{Type: &Type{Kind: NativeType, Name: operandTypes[constant.Kind]}, Operand: operand}
	}
	return operand
}

func (out *printer) selectShape(s *Select, table string) {
	out.write("SELECT")
	out.when(s.JSON, " JSON")
	out.when(s.Distinct, " DISTINCT")
	out.when(s.Selectors == nil, " *")
	printClause(out, " ", s.Selectors, ", ")
	out.write(" FROM ", table, s.Where)
	printClause(out, " GROUP BY ", s.GroupBy, ", ")
	printClause(out, " ORDER BY ", s.OrderBy, ", ")
	out.when(s.PerPartitionLimit != nil, " PER PARTITION LIMIT ?")
	out.when(s.Limit != nil, " LIMIT ?")
	out.when(s.AllowFiltering, " ALLOW FILTERING")
}

func (out *printer) insertShape(s *Insert, table string) {
	out.write("INSERT INTO ", table)
	if s.JSON != nil {
		out.write(" JSON ?")
		out.when(s.DefaultUnset, " DEFAULT UNSET")
	} else {
		printList(out, " (", out.names(s.Columns), ")")
		printList(out, " VALUES (", s.Values, ")")
	}
	out.when(s.IfNotExists, " IF NOT EXISTS")
	out.write(s.Using)
}

func (out *printer) guardShape(ifExists bool, conditions []Condition) {
	out.when(ifExists, " IF EXISTS")
	printClause(out, " IF ", conditions, " AND ")
}

func (w Where) print(out *printer) { printClause(out, " WHERE ", w, " AND ") }

func (s Selector) print(out *printer) {
	if s.CountsRows() {
		out.write("count(*)")
	} else {
		out.write(s.Expr)
	}
	out.when(s.Alias != "", " AS ", out.name(s.Alias))
}

// CountsRows reports whether the selector is count(*), or count of a constant, which comes to the same.
func (s Selector) CountsRows() bool {
	if call, ok := s.Expr.(*Call); ok && call.Function.Name == "count" && len(call.Arguments) == 1 {
		_, isConstant := call.Arguments[0].(*Constant)
		return isConstant
	}
	_, counts := s.Expr.(*CountRows)
	return counts
}

func (o Ordering) print(out *printer) {
	out.write(out.name(o.Column))
	out.when(o.ANN != nil, " ANN OF ?")
	out.when(o.Descending, " DESC")
}

func (u Using) print(out *printer) {
	switch {
	case u.TTL != nil && u.Timestamp != nil:
		out.write(" USING TTL ? AND TIMESTAMP ?")
	case u.TTL != nil:
		out.write(" USING TTL ?")
	case u.Timestamp != nil:
		out.write(" USING TIMESTAMP ?")
	}
}

func (t Target) print(out *printer) {
	out.write(out.name(t.Column))
	out.when(t.Key != nil, "[", t.Key, "]")
	out.when(t.Field != "", ".", out.name(t.Field))
}

func (a Assignment) print(out *printer) {
	out.write(a.Target, " = ")
	out.when(a.Kind == Add, a.Target, " + ")
	out.when(a.Kind == Subtract, a.Target, " - ")
	out.write(a.Value)
	out.when(a.Kind == Prepend, " + ", a.Target)
}

func (c Condition) print(out *printer) {
	out.write(c.Target, " ", c.Operator.String(), " ", c.Value)
	out.when(c.Value == nil, "?")
}

// FirstWord returns a text's first token, whether or not the rest can be parsed.
func FirstWord(text string) string {
	t := source(text).next(0)
	return text[t.start:t.end]
}
