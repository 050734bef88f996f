package syntax

import (
	"strconv"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

func alwaysQuoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteString writes text as a CQL string literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// printer writes a tree in one pass. Cassandra's messages leave names and strings unescaped; with cql set, the text
// parses back to the same tree.
type printer struct {
	strings.Builder
	cql    bool
	shape  bool // values show as markers
	term   bool // operators and casts show as the functions behind them
	frozen bool // inside a type that freezes its parameters
}

// write takes strings and nodes.
func (out *printer) write(parts ...any) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			out.WriteString(part)
		case interface{ print(*printer) }:
			if out.shape && isValue(part) {
				out.WriteString("?")
			} else {
				part.print(out)
			}
		}
	}
}

func (out *printer) when(present bool, parts ...any) {
	if present {
		out.write(parts...)
	}
}

func (out *printer) name(name string) string {
	if out.cql {
		return value.QuoteIdentifier(name)
	}
	return name
}

func (out *printer) names(names []string) []string {
	written := make([]string, len(names))
	for i, name := range names {
		written[i] = out.name(name)
	}
	return written
}

func (n Name) quotedFunction() string {
	name := value.QuoteIdentifier(n.Name)
	if name == "expr" || name != "count" && classify(name).kind == nonFunctionWord {
		name = alwaysQuoted(name)
	}
	if n.Keyspace == "" {
		return name
	}
	return value.QuoteIdentifier(n.Keyspace) + "." + name
}

// subscript writes a selector, and the terms that follow it in square brackets.
func (out *printer) subscript(operand Expr, parts ...any) {
	out.write(operand, "[")
	outer := out.term
	out.term = !out.cql
	out.write(parts...)
	out.term = outer
	out.write("]")
}

// printClause writes nothing if there are no items.
func printClause[T any](out *printer, opening string, items []T, separator string) {
	for _, item := range items {
		out.write(opening, item)
		opening = separator
	}
}

func printList[T any](out *printer, opening string, items []T, closing string) {
	out.write(opening)
	printClause(out, "", items, ", ")
	out.write(closing)
}

func (out *printer) text(node any) string {
	out.write(node)
	return out.String()
}

func show(node any) string { return new(printer).text(node) }

// TermString is a term's text in Cassandra's messages. It differs from String, which treats the expression as a
// selector, in showing 1 + 2 as system."_add"(1, 2), and likewise negations and casts.
func TermString(e Expr) string { return (&printer{term: true}).text(e) }

func (e *Constant) print(out *printer) {
	switch {
	case e.Kind != StringConstant:
		out.write(e.Text)
	case out.cql:
		out.write(QuoteString(e.Text))
	default:
		out.write("'", e.Text, "'")
	}
}

func (e *Marker) print(out *printer) {
	if out.cql && e.Name != "" {
		out.write(":", out.name(e.Name))
		return
	}
	out.write("?")
}

func (e *Call) print(out *printer) {
	name := e.Function.String()
	if (out.cql || out.term) && name != "token" {
		name = e.Function.quotedFunction()
	}
	printList(out, name+"(", e.Arguments, ")")
}

func (e *Negation) print(out *printer) {
	switch {
	case out.term:
		out.write(`system."_negate"(`, e.Operand, ")")
	case out.cql:
		// A sign that touched its operand could join a number, or start a comment.
		out.write("- ", e.Operand)
	default:
		out.write("-", e.Operand)
	}
}

func (e *Arithmetic) print(out *printer) {
	switch {
	case out.shape:
		out.write(hinted(e.Left), " ", string(e.Operator), " ", hinted(e.Right))
	case out.term:
		names := map[byte]string{'+': "add", '-': "substract", '*': "multiply", '/': "divide", '%': "modulo"}
		out.write(`system."_`, names[e.Operator], `"(`, e.Left, ", ", e.Right, ")")
	default:
		out.write(e.Left, " ", string(e.Operator), " ", e.Right)
	}
}

func (e *Cast) print(out *printer) {
	if out.term {
		out.write("system.cast_as_", e.Type, "(", e.Operand, ")")
		return
	}
	out.write("cast(", e.Operand, " as ", e.Type, ")")
}

func (e *CountRows) print(out *printer) {
	out.write("count")
	out.when(out.cql, "(*)")
}

func (*Null) print(out *printer)              { out.write("NULL") }
func (e *ListLiteral) print(out *printer)     { printList(out, "[", e.Elements, "]") }
func (e *SetLiteral) print(out *printer)      { printList(out, "{", e.Elements, "}") }
func (e *MapLiteral) print(out *printer)      { printList(out, "{", e.Entries, "}") }
func (e MapEntry) print(out *printer)         { out.write(e.Key, ": ", e.Value) }
func (e *UserTypeLiteral) print(out *printer) { printList(out, "{", e.Fields, "}") }
func (e FieldValue) print(out *printer)       { out.write(out.name(e.Name), ": ", e.Value) }
func (e *TupleLiteral) print(out *printer)    { printList(out, "(", e.Elements, ")") }
func (e *TypeHint) print(out *printer)        { out.write("(", e.Type, ")", e.Operand) }
func (e *Column) print(out *printer)          { out.write(out.name(e.Name)) }
func (e *Field) print(out *printer)           { out.write(e.Operand, ".", out.name(e.Name)) }
func (e *Element) print(out *printer)         { out.subscript(e.Operand, e.Key) }
func (e *Slice) print(out *printer)           { out.subscript(e.Operand, e.From, "..", e.To) }
func (e *CellMetadata) print(out *printer)    { out.write(e.Kind.String(), "(", e.Operand, ")") }

func (e *Constant) String() string        { return show(e) }
func (e *Null) String() string            { return show(e) }
func (e *Marker) String() string          { return show(e) }
func (e *ListLiteral) String() string     { return show(e) }
func (e *SetLiteral) String() string      { return show(e) }
func (e *MapLiteral) String() string      { return show(e) }
func (e *UserTypeLiteral) String() string { return show(e) }
func (e *TupleLiteral) String() string    { return show(e) }
func (e *TypeHint) String() string        { return show(e) }
func (e *Call) String() string            { return show(e) }
func (e *CountRows) String() string       { return show(e) }
func (e *Arithmetic) String() string      { return show(e) }
func (e *Negation) String() string        { return show(e) }
func (e *Cast) String() string            { return show(e) }
func (e *Column) String() string          { return show(e) }
func (e *Field) String() string           { return show(e) }
func (e *Element) String() string         { return show(e) }
func (e *Slice) String() string           { return show(e) }
func (e *CellMetadata) String() string    { return show(e) }

// String is the type as Cassandra's messages show it, with names unquoted.
func (t *Type) String() string { return show(t) }

func (t *Type) print(out *printer) {
	// Cassandra shows what freezing implies, and no frozen<> around what is always frozen.
	outer := out.frozen
	frozen := t.Frozen
	if !out.cql {
		frozen = (t.Frozen || outer) && t.Kind != NativeType && t.Kind != CustomType && t.Kind != TupleType &&
			t.Kind != VectorType
	}
	if frozen {
		out.write("frozen<")
		defer out.write(">")
	}
	out.frozen = frozen || t.Kind == TupleType
	t.printUnfrozen(out)
	out.frozen = outer
}

func (t *Type) printUnfrozen(out *printer) {
	switch t.Kind {
	case NativeType:
		out.write(t.Name)
	case ListType, SetType, MapType, TupleType:
		openings := [...]string{ListType: "list<", SetType: "set<", MapType: "map<", TupleType: "tuple<"}
		printList(out, openings[t.Kind], t.Parameters, ">")
	case VectorType:
		out.write("vector<", t.Parameters[0], ", ", strconv.Itoa(t.Dimension), ">")
	case UserType:
		out.when(t.Keyspace != "", out.name(t.Keyspace), ".")
		if out.cql && (!isUserTypeName(source(t.Name).next(0)) || isHeldBack(t.Name)) {
			out.write(alwaysQuoted(t.Name))
			return
		}
		out.write(out.name(t.Name))
	case CustomType:
		if out.cql || strings.Contains(t.Name, ".") {
			out.write(QuoteString(t.Name))
			return
		}
		out.write("'org.apache.cassandra.db.marshal.", t.Name, "'")
	}
}

// String is the clause as CQL, without WHERE. ParseWhere reads it back.
func (w Where) String() string {
	out := &printer{cql: true}
	printClause(out, "", w, " AND ")
	return out.String()
}

// String is the relation as CQL.
func (r Relation) String() string { return (&printer{cql: true}).text(r) }

func (r Relation) print(out *printer) {
	switch r.Kind {
	case ColumnRelation:
		out.write(out.name(r.Column))
	case ElementRelation:
		out.write(out.name(r.Column), "[", r.Key, "]")
	case TupleRelation:
		printList(out, "(", out.names(r.Columns), ")")
	case TokenRelation:
		printList(out, "token(", out.names(r.Columns), ")")
	case CustomRelation:
		out.write("expr(", out.name(r.Index), ", ", r.Value, ")")
		return
	}
	out.write(" ", r.Operator.String(), " ", r.Value)
	switch {
	case r.Value != nil:
	case out.shape:
		out.write("?")
	default:
		printList(out, "(", r.Values, ")")
	}
}
