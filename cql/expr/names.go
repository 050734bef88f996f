package expr

import (
	"strings"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// resolveNames checks a selector's columns and types, and chooses its functions, which in a selector depend on the
// arguments alone. It returns a copy of the tree whose String is the name of the result column.
func (b *binder) resolveNames(e syntax.Expr) (syntax.Expr, error) {
	var err error
	child := func(e syntax.Expr) syntax.Expr {
		if err == nil {
			e, err = b.resolveNames(e)
		}
		return e
	}
	children := func(written []syntax.Expr) []syntax.Expr {
		resolved := make([]syntax.Expr, len(written))
		for i, e := range written {
			resolved[i] = child(e)
		}
		return resolved
	}
	switch written := e.(type) {
	case *syntax.Column:
		_, err = ColumnOf(b.table, written.Name)
	case *syntax.ListLiteral:
		e = &syntax.ListLiteral{Elements: children(written.Elements)}
	case *syntax.SetLiteral:
		e = &syntax.SetLiteral{Elements: children(written.Elements)}
	case *syntax.TupleLiteral:
		e = &syntax.TupleLiteral{Elements: children(written.Elements)}
	case *syntax.MapLiteral:
		e = mapEntries(written, child)
	case *syntax.Field:
		e = &syntax.Field{Operand: child(written.Operand), Name: written.Name}
	case *syntax.Element:
		e = &syntax.Element{Operand: child(written.Operand), Key: written.Key}
	case *syntax.Slice:
		e = &syntax.Slice{Operand: child(written.Operand), From: written.From, To: written.To}
	case *syntax.CellMetadata:
		e = &syntax.CellMetadata{Kind: written.Kind, Column: written.Column, Operand: child(written.Operand)}
	case *syntax.TypeHint:
		_, err = b.hintedType(written)
		e = &syntax.TypeHint{Type: b.qualifiedType(written.Type), Operand: child(written.Operand)}
	case *syntax.Call, *syntax.Arithmetic, *syntax.Negation, *syntax.Cast, *syntax.CountRows:
		name, arguments := asCall(e)
		if arguments = children(arguments); err == nil {
			return b.resolveCall(e, name, arguments)
		}
	}
	return e, err
}

// mapEntries leaves a key that is a bare name alone, since it may be a field's.
func mapEntries(e *syntax.MapLiteral, resolve func(syntax.Expr) syntax.Expr) *syntax.MapLiteral {
	entries := make([]syntax.MapEntry, len(e.Entries))
	for i, entry := range e.Entries {
		if _, isName := entry.Key.(*syntax.Column); !isName {
			entry.Key = resolve(entry.Key)
		}
		entries[i] = syntax.MapEntry{Key: entry.Key, Value: resolve(entry.Value)}
	}
	return &syntax.MapLiteral{Entries: entries}
}

func (b *binder) qualifiedType(written *syntax.Type) *syntax.Type {
	t := *written
	if t.Kind == syntax.UserType {
		t.Keyspace = b.keyspace
	}
	t.Parameters = make([]*syntax.Type, len(written.Parameters))
	for i, parameter := range written.Parameters {
		t.Parameters[i] = b.qualifiedType(parameter)
	}
	return &t
}

func (b *binder) resolveCall(written syntax.Expr, name syntax.Name, arguments []syntax.Expr) (syntax.Expr, error) {
	cast, isCast := written.(*syntax.Cast)
	if isCast {
		from := b.exactType(arguments[0])
		if from == nil {
			return nil, b.errUntyped(arguments[0])
		}
		if to, _ := value.Native(cast.Type.Name); from.Equal(to) && !b.selectsDescending(arguments[0]) {
			return arguments[0], nil
		}
	}
	if isCountOfConstant(name, arguments) {
		name, arguments = native(function.CountRows), nil
	}
	f, err := b.resolve(callSite{name: name, arguments: arguments})
	switch {
	case err != nil:
		return nil, err
	case f == nil && isCast:
		return nil, failure.Invalidf("%s cannot be cast to %s", arguments[0], cast.Type)
	case f == nil:
		return nil, failure.Invalidf("Unknown function '%s'", name)
	}
	resolved := spell(f, arguments)
	b.selected[resolved] = f
	return resolved, nil
}

// errUntyped explains why a selector has no type of its own.
func (b *binder) errUntyped(e syntax.Expr) error {
	if _, err := (&selectorBinder{binder: b, selector: &Selector{}}).bind(e, nil); err != nil {
		return err
	}
	return errCannotInfer(e)
}

func isCountOfConstant(name syntax.Name, arguments []syntax.Expr) bool {
	if name != native("count") && name != (syntax.Name{Name: "count"}) || len(arguments) != 1 {
		return false
	}
	_, ok := arguments[0].(*syntax.Constant)
	return ok
}

// spell returns a call in the form that names a result column, however it was written.
func spell(f *function.Function, arguments []syntax.Expr) syntax.Expr {
	switch operator := function.SymbolOf(f.Name); {
	case f.User != nil:
		return &syntax.Call{Function: qualified(f), Arguments: arguments}
	case operator != 0:
		return &syntax.Arithmetic{Operator: operator, Left: arguments[0], Right: arguments[1]}
	case f.Name == function.Negate:
		return &syntax.Negation{Operand: arguments[0]}
	case f.Name == function.CountRows:
		return &syntax.CountRows{}
	case strings.HasPrefix(f.Name, function.CastPrefix):
		return &syntax.Cast{Operand: arguments[0], Type: &syntax.Type{Name: f.Result.String()}}
	default:
		return &syntax.Call{Function: qualified(f), Arguments: arguments}
	}
}
