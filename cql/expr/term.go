// Package expr gives types to expressions and evaluates them: terms, which stand for a value that a column or an
// argument receives, and selectors, which compute a result from rows.
//
// Most expressions have no type of their own: 1 may be a float or a date, and [1] a list or a vector. So binding goes
// from the receiver inwards, and a call first asks how well its arguments would fit each overload. It is a part of
// the server, not a supported API.
package expr

import (
	"slices"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Term is an expression that is bound to a type and reads no row. It is immutable.
type Term interface {
	// Evaluate returns nil for null, value.Unset for a bare marker that was left unset, or else a valid value with its
	// sets and maps in order. The bytes may belong to the term or to the request: do not change them.
	Evaluate(r *request.Request) ([]byte, error)
}

// Constant returns the term that always gives v.
func Constant(v []byte) Term { return &constant{v} }

// ConstantValue returns the value of a term that is the same in every request.
func ConstantValue(t Term) ([]byte, bool) {
	if c, ok := t.(*constant); ok {
		return c.value, true
	}
	return nil, false
}

// MarkerIndex returns the index of a term that is a bind marker and nothing more.
func MarkerIndex(t Term) (int, bool) {
	if m, ok := t.(*marker); ok {
		return m.index, true
	}
	return 0, false
}

type constant struct{ value []byte }

func (c *constant) Evaluate(*request.Request) ([]byte, error) { return c.value, nil }

type marker struct {
	index int
	typ   *value.Type
}

func (m *marker) Evaluate(r *request.Request) ([]byte, error) {
	v := r.Values[m.index]
	if v == nil || value.IsUnset(v) {
		return v, nil
	}
	if err := m.typ.Validate(v); err != nil {
		return nil, err
	}
	return m.typ.Normalize(v), nil
}

// composite is a literal of a collection, tuple, user type or vector. Its parts are in the order of Type.Join.
type composite struct {
	typ   *value.Type
	parts []Term
}

func (c *composite) Evaluate(r *request.Request) ([]byte, error) {
	parts, err := evaluateAll(r, c.parts)
	if err != nil {
		return nil, err
	}
	if err := charge(r, value.TotalSize(parts)); err != nil {
		return nil, err
	}
	t := c.typ
	for i, part := range parts {
		switch {
		case part == nil && t.IsCollection():
			return nil, errNullInCollection()
		case !value.IsUnset(part):
		case t.Kind == value.KindTuple:
			return nil, failure.Invalidf("Invalid unset value for tuple field number %d", i)
		case t.Kind == value.KindVector:
			return nil, failure.Invalidf("unset is not supported inside vectors")
		case t.Frozen:
			return nil, failure.Invalidf("Invalid unset value for field '%s' of user defined type %s", t.Fields[i], t.Name)
		default:
			// Assigning a whole unfrozen user type clears it first, so a field that is left alone ends up null.
			parts[i] = nil
		}
	}
	return join(t, parts)
}

func errNullInCollection() error { return failure.Invalidf("null is not supported inside collections") }

func join(t *value.Type, parts [][]byte) ([]byte, error) {
	if t.Kind == value.KindVector {
		for _, element := range parts {
			if err := t.ValidateElement(element); err != nil {
				return nil, err
			}
		}
	}
	return t.Join(t.Sort(parts)), nil
}

type call struct {
	function  *function.Function
	arguments []Term
}

func (c *call) Evaluate(r *request.Request) ([]byte, error) {
	arguments, err := evaluateAll(r, c.arguments)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(arguments, value.IsUnset) {
		return nil, errUnsetArgument(c.function)
	}
	v, err := callBounded(r, c.function, arguments)
	if err != nil {
		return nil, err
	}
	return v, charge(r, len(v))
}

func errUnsetArgument(f *function.Function) error {
	return failure.Invalidf("Invalid unset value for argument in call to function %s", f.Name)
}

func evaluateAll(r *request.Request, terms []Term) ([][]byte, error) {
	values := make([][]byte, len(terms))
	for i, term := range terms {
		var err error
		if values[i], err = term.Evaluate(r); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// constantSize returns the bytes of some terms, if all are constants.
func constantSize(terms []Term) (size int, all bool) {
	for _, term := range terms {
		v, ok := ConstantValue(term)
		if !ok {
			return 0, false
		}
		size += len(v)
	}
	return size, true
}

// newCall computes a cheap, pure call of constants once. If that fails the call is kept, since Cassandra prepares
// 1 / 0 and fails only when it is run.
func newCall(f *function.Function, arguments []Term) Term {
	c := &call{f, arguments}
	if size, all := constantSize(arguments); f.Pure && all && size <= smallBytes {
		if v, err := c.Evaluate(nil); err == nil && len(v) <= smallBytes {
			return Constant(v)
		}
	}
	return c
}

func newComposite(t *value.Type, parts []Term) (Term, error) {
	c := &composite{t, parts}
	if _, all := constantSize(parts); !all {
		return c, nil
	}
	v, err := c.Evaluate(nil)
	return Constant(v), err
}
