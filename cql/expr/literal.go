package expr

import (
	"slices"
	"strconv"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func (b *binder) listTerm(e *syntax.ListLiteral, receiver resultset.Column) (Term, error) {
	switch t := receiver.Type; t.Kind {
	case value.KindList:
		return b.collectionTerm("list", e.Elements, receiver)
	case value.KindVector:
		if err := checkDimension(len(e.Elements), receiver); err != nil {
			return nil, err
		}
		return b.collectionTerm("vector", e.Elements, receiver)
	default:
		return nil, failure.Invalidf("Unexpected receiver type '%s'; only list and vector are expected", t)
	}
}

func checkDimension(given int, vector resultset.Column) error {
	if given == vector.Type.Dimension {
		return nil
	}
	return failure.Invalidf("Invalid vector literal for %s of type %s; expected %d elements, but given %d",
		vector.Name, vector.Type, vector.Type.Dimension, given)
}

func (b *binder) setTerm(e *syntax.SetLiteral, receiver resultset.Column) (Term, error) {
	if !takesSet(receiver.Type, e) {
		return nil, errWrongLiteral("set", receiver)
	}
	return b.collectionTerm("set", e.Elements, receiver)
}

// takesSet allows for {}, which is also the empty map.
func takesSet(t *value.Type, e *syntax.SetLiteral) bool {
	return t.Kind == value.KindSet || t.Kind == value.KindMap && len(e.Elements) == 0
}

func (b *binder) mapTerm(e *syntax.MapLiteral, receiver resultset.Column) (Term, error) {
	if receiver.Type.Kind != value.KindMap {
		return nil, errWrongLiteral("map", receiver)
	}
	return b.collectionTerm("map", keysAndValues(e), receiver)
}

// keysAndValues returns a map's parts in the order of Type.Part.
func keysAndValues(e *syntax.MapLiteral) []syntax.Expr {
	parts := make([]syntax.Expr, 0, 2*len(e.Entries))
	for _, entry := range e.Entries {
		parts = append(parts, entry.Key, entry.Value)
	}
	return parts
}

func errWrongLiteral(noun string, receiver resultset.Column) error {
	return failure.Invalidf("Invalid %s literal for %s of type %s", noun, receiver.Name, receiver.Type)
}

func (b *binder) collectionTerm(noun string, parts []syntax.Expr, receiver resultset.Column) (Term, error) {
	t := receiver.Type
	roles, receivers := []string{"value"}, []resultset.Column{ValueOf(receiver)}
	if t.Kind == value.KindMap {
		roles, receivers = []string{"key", "value"}, []resultset.Column{KeyOf(receiver), ValueOf(receiver)}
	}
	for i, part := range parts {
		if b.fit(part, t.Part(i)) == misfit {
			return nil, failure.Invalidf("Invalid %s literal for %s: %s %s is not of type %s",
				noun, receiver.Name, roles[i%len(roles)], b.text(part), t.Part(i))
		}
	}
	terms, size := make([]Term, len(parts)), 0
	for i, part := range parts {
		var err error
		if terms[i], err = b.term(part, receivers[i%len(receivers)]); err != nil {
			return nil, err
		}
		v, _ := ConstantValue(terms[i])
		size += len(v)
		if err := value.CheckSize(size); err != nil {
			return nil, err
		}
		if t.IsCollection() && hasMarker(terms[i]) {
			return nil, failure.Invalidf("Invalid %s literal for %s: bind variables are not supported inside "+
				"collection literals", noun, receiver.Name)
		}
	}
	return newComposite(t, terms)
}

func hasMarker(t Term) bool {
	switch t := t.(type) {
	case *marker:
		return true
	case *composite:
		return slices.ContainsFunc(t.parts, hasMarker)
	case *call:
		return slices.ContainsFunc(t.arguments, hasMarker)
	default:
		return false
	}
}

// takesTuple reports whether (a, b) can be a value of t. In a term that includes user types.
func (b *binder) takesTuple(t *value.Type) bool {
	return t.Kind == value.KindTuple || t.Kind == value.KindUser && !b.isSelecting()
}

// isParentheses reports whether (a), given to t, is just a.
func (b *binder) isParentheses(e *syntax.TupleLiteral, t *value.Type) bool {
	return len(e.Elements) == 1 && !b.takesTuple(t)
}

func (b *binder) tupleTerm(e *syntax.TupleLiteral, receiver resultset.Column) (Term, error) {
	t := receiver.Type
	if b.isParentheses(e, t) {
		return b.term(e.Elements[0], receiver)
	}
	if !b.takesTuple(t) {
		return nil, errWrongLiteral("tuple type", receiver)
	}
	for i, element := range e.Elements {
		if i == len(t.Params) {
			return nil, failure.Invalidf("Invalid tuple literal for %s: too many elements. Type %s expects %d but got %d",
				receiver.Name, t, len(t.Params), len(e.Elements))
		}
		if b.fit(element, t.Params[i]) == misfit {
			return nil, failure.Invalidf("Invalid tuple literal for %s: component %d is not of type %s",
				receiver.Name, i, t.Params[i])
		}
	}
	return b.fieldsTerm(e.Elements, receiver, func(i int) string { return "[" + strconv.Itoa(i) + "]" })
}

func (b *binder) userTypeTerm(e *syntax.UserTypeLiteral, receiver resultset.Column) (Term, error) {
	t := receiver.Type
	if t.Kind != value.KindUser {
		return nil, errWrongLiteral("user type", receiver)
	}
	fields, unknown := arrangeFields(t, e.Fields)
	for i, field := range fields {
		if b.fit(field, t.Params[i]) == misfit {
			return nil, failure.Invalidf("Invalid user type literal for %s: field %s is not of type %s",
				receiver.Name, t.Fields[i], t.Params[i])
		}
	}
	if unknown != nil {
		return nil, unknown
	}
	return b.fieldsTerm(fields, receiver, func(i int) string { return "." + t.Fields[i] })
}

// fieldsTerm binds the fields of a tuple or a user type. Each is named by the receiver's name and a suffix.
func (b *binder) fieldsTerm(fields []syntax.Expr, receiver resultset.Column, suffix func(i int) string) (Term, error) {
	terms := make([]Term, len(fields))
	for i, field := range fields {
		var err error
		if terms[i], err = b.term(field, renamed(receiver, receiver.Name+suffix(i), receiver.Type.Params[i])); err != nil {
			return nil, err
		}
	}
	return newComposite(receiver.Type, terms)
}

// arrangeFields returns an expression for each field of t: the last one written, or null. If a name is not a field's,
// it returns that error as well.
func arrangeFields(t *value.Type, written []syntax.FieldValue) (fields []syntax.Expr, unknown error) {
	fields = slices.Repeat([]syntax.Expr{&syntax.Null{}}, len(t.Fields))
	for _, field := range written {
		if i := t.FieldIndex(field.Name); i >= 0 {
			fields[i] = field.Value
		} else if unknown == nil {
			unknown = failure.Invalidf("Unknown field '%s' in value of user defined type %s", field.Name, t.Name)
		}
	}
	return fields, unknown
}

// selectedFields is arrangeFields for a selector, where {a: 1} parses as a map with a column for its key.
func selectedFields(t *value.Type, e *syntax.MapLiteral) ([]syntax.Expr, error) {
	written := make([]syntax.FieldValue, len(e.Entries))
	for i, entry := range e.Entries {
		name, ok := entry.Key.(*syntax.Column)
		if !ok {
			return nil, failure.Invalidf("%s is not a valid field identifier of type %s", entry.Key, t.Name)
		}
		written[i] = syntax.FieldValue{Name: name.Name, Value: entry.Value}
	}
	return arrangeFields(t, written)
}
