package expr

import (
	"fmt"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Bind makes a term that gives values of the receiver's type, and records its markers in scope.Variables.
// The receiver's keyspace is where user types are found, and its table is the one that token() refers to.
func Bind(scope *request.Scope, e syntax.Expr, receiver resultset.Column) (Term, error) {
	return termBinder(scope, receiver).term(e, receiver)
}

// Assignable reports whether a term has a form that the receiver takes. Bind may still refuse its value.
func Assignable(scope *request.Scope, e syntax.Expr, receiver resultset.Column) bool {
	return termBinder(scope, receiver).fit(e, receiver.Type) != misfit
}

// ColumnOf returns the column that a statement names.
func ColumnOf(table *schema.Table, name string) (*schema.Column, error) {
	if column := table.Column(name); column != nil {
		return column, nil
	}
	return nil, UndefinedColumn(table, name)
}

// UndefinedColumn is the error for a name that is no column's.
func UndefinedColumn(table *schema.Table, name string) error {
	return failure.Invalidf("Undefined column name %s in table %s", value.QuoteIdentifier(name), table.QuotedName())
}

// Receiver describes a column as the receiver of a term.
func Receiver(table *schema.Table, column *schema.Column) resultset.Column {
	return resultset.Column{Keyspace: table.Keyspace, Table: table.Name, Name: column.Name, Type: column.Type}
}

// KeyOf returns the receiver of what picks an element of a collection: a list's index, a set's element or a map's key.
func KeyOf(collection resultset.Column) resultset.Column {
	switch collection.Type.Kind {
	case value.KindList:
		return renamed(collection, "idx("+collection.Name+")", value.Int)
	case value.KindMap:
		return renamed(collection, "key("+collection.Name+")", collection.Type.Key())
	default:
		return ValueOf(collection)
	}
}

// ValueOf returns the receiver of an element of a list, set or vector, or of a map's value.
func ValueOf(collection resultset.Column) resultset.Column {
	return renamed(collection, "value("+collection.Name+")", collection.Type.Elem())
}

func renamed(receiver resultset.Column, name string, t *value.Type) resultset.Column {
	receiver.Name, receiver.Type = name, t
	return receiver
}

// binder holds what one term or selector is bound in.
type binder struct {
	scope    *request.Scope
	keyspace string
	table    *schema.Table // may be nil in a term
	// selected is set in a selector, where the rules of inference differ a little. It has the function of each call.
	selected map[syntax.Expr]*function.Function
	// resolved remembers the overloads chosen in a term. Each depends on the receiver, and every overload of the
	// enclosing call asks again, so without it the work would grow exponentially with the depth.
	resolved map[resolutionKey]*function.Function
	// overloads keeps the candidates of the names that have several, which are the same for every call.
	overloads map[string][]*function.Function
	// probing counts the probes under way. Their errors are dropped, so they need no texts.
	probing int
}

func termBinder(scope *request.Scope, receiver resultset.Column) *binder {
	return &binder{scope: scope, keyspace: receiver.Keyspace, table: scope.Schema.Table(receiver.Keyspace, receiver.Table)}
}

// isDescending reports a descending clustering column. To Cassandra its type is not equal to the plain one, which
// shows in a cast and in the choice of an operator.
func (b *binder) isDescending(name string) bool {
	return b.table != nil && b.table.Column(name) != nil && b.table.Column(name).Descending
}

func (b *binder) selectsDescending(e syntax.Expr) bool {
	column, ok := e.(*syntax.Column)
	return ok && b.isDescending(column.Name)
}

func (b *binder) isSelecting() bool { return b.selected != nil }

// text is an expression as messages show it.
func (b *binder) text(e syntax.Expr) string {
	switch {
	case b.probing > 0:
		return ""
	case b.isSelecting():
		return e.String()
	default:
		return syntax.TermString(e)
	}
}

func (b *binder) term(e syntax.Expr, receiver resultset.Column) (Term, error) {
	switch e := e.(type) {
	case *syntax.Constant:
		return bindConstant(e, receiver)
	case *syntax.Null:
		if receiver.Type.Kind == value.KindCounter {
			return nil, failure.Invalidf("Invalid null value for counter increment/decrement")
		}
		return Constant(nil), nil
	case *syntax.Marker:
		if e.Name != "" {
			receiver.Name = e.Name
		}
		b.scope.Variables[e.Index] = receiver
		return &marker{e.Index, receiver.Type}, nil
	case *syntax.ListLiteral:
		return b.listTerm(e, receiver)
	case *syntax.SetLiteral:
		return b.setTerm(e, receiver)
	case *syntax.MapLiteral:
		return b.mapTerm(e, receiver)
	case *syntax.TupleLiteral:
		return b.tupleTerm(e, receiver)
	case *syntax.UserTypeLiteral:
		return b.userTypeTerm(e, receiver)
	case *syntax.TypeHint:
		return b.hintedTerm(e, receiver)
	case *syntax.Call, *syntax.Arithmetic, *syntax.Negation, *syntax.Cast:
		return b.callTerm(e, receiver)
	default:
		return nil, failure.Invalidf("%s is allowed only in the selection clause", e)
	}
}

func (b *binder) hintedType(e *syntax.TypeHint) (*value.Type, error) {
	keyspace, err := b.scope.Keyspace(b.keyspace)
	if err != nil {
		return nil, err
	}
	t, err := ResolveType(keyspace, e.Type)
	if err == nil && b.isSelecting() {
		t = t.Freeze()
	}
	return t, err
}

// hintedTerm only checks the hint: the operand takes the receiver's type, so (int)? for a varint is a varint marker.
func (b *binder) hintedTerm(e *syntax.TypeHint, receiver resultset.Column) (Term, error) {
	hinted, err := b.hintedType(e)
	if err != nil {
		return nil, err
	}
	e = &syntax.TypeHint{Type: b.qualifiedType(e.Type), Operand: e.Operand}
	if b.fit(e.Operand, hinted) == misfit {
		return nil, failure.Invalidf("Cannot cast value %s to type %s", b.text(e.Operand), e.Type)
	}
	if fitType(hinted, receiver.Type) == misfit {
		return nil, failure.Invalidf("Cannot assign value %s to %s of type %s", b.text(e), receiver.Name, receiver.Type)
	}
	return b.term(e.Operand, receiver)
}

func (b *binder) callTerm(e syntax.Expr, receiver resultset.Column) (Term, error) {
	name, arguments := asCall(e)
	f, err := b.resolve(callSite{name, arguments, receiver.Type, b.isDescending(receiver.Name)})
	switch {
	case err != nil:
		return nil, err
	case f == nil:
		return nil, failure.Invalidf("Unknown function %s called", name)
	case f.IsAggregate():
		return nil, failure.Invalidf("Aggregation function are not supported in the where clause")
	case fitResult(f.Result, receiver.Type) == misfit:
		if operator := function.SymbolOf(f.Name); operator != 0 {
			return nil, failure.Invalidf("Type error: cannot assign result of operation %c (type %s) to %s (type %s)",
				operator, f.Result, receiver.Name, receiver.Type)
		}
		return nil, failure.Invalidf("Type error: cannot assign result of function %s (type %s) to %s (type %s)",
			qualified(f), f.Result, receiver.Name, receiver.Type)
	}
	terms := make([]Term, len(arguments))
	for i, argument := range arguments {
		parameter := renamed(receiver, fmt.Sprintf("arg%d(%s)", i, qualified(f)), f.Params[i])
		if terms[i], err = b.term(argument, parameter); err != nil {
			return nil, err
		}
	}
	if f.Result.Kind == value.KindTimeUUID {
		f = validating(f)
	}
	return newCall(f, terms), nil
}

// validating returns f with a check of its result: min_timeuuid of a far time can be selected, but is no timeuuid.
func validating(f *function.Function) *function.Function {
	checked := *f
	checked.Call = func(r *request.Request, arguments [][]byte) ([]byte, error) {
		v, err := f.Call(r, arguments)
		if err == nil && f.Result.Validate(v) != nil {
			return nil, failure.Invalidf("Return of function %s (%x) is not a valid value for its declared return type %s",
				f, v, f.Result)
		}
		return v, err
	}
	return &checked
}
