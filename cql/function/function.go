// Package function is the catalogue of CQL's native functions, operators and casts, and evaluates them on wire bytes.
// It knows no syntax: the caller chooses among the candidates that Lookup gives.
// It is a part of the server, not a supported API.
package function

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Keyspace holds every native function.
const Keyspace = "system"

// The names of the operators, and of count(*).
const (
	Add       = "_add"
	Subtract  = "_substract"
	Multiply  = "_multiply"
	Divide    = "_divide"
	Modulo    = "_modulo"
	Negate    = "_negate"
	CountRows = "count_rows"
)

// CastPrefix and a native type make the name of the functions that CAST to that type.
const CastPrefix = "cast_as_"

// Function is one overload. It is immutable. Exactly one of Call and NewAggregate is set.
type Function struct {
	Name   string // without the keyspace
	Params []*value.Type
	Result *value.Type
	// User is the definition of a user's function or aggregate, and nil for a native one.
	User *schema.Function
	// Pure is set if the result depends on the arguments alone. Only a function that is not pure reads the request.
	Pure bool
	// Monotonic is set if the result keeps the order of the first argument while the others stay the same.
	Monotonic bool
	// Generic is set on a function that was built for one call.
	Generic bool
	// Masks is set on the functions that may be attached to a column.
	Masks bool
	// Call takes a valid value or null for each parameter. It does not keep args, but the result may share their bytes.
	Call func(r *request.Request, args [][]byte) ([]byte, error)
	// NewAggregate starts a group.
	NewAggregate func() Aggregate
}

// Aggregate folds the rows of one group.
type Aggregate interface {
	// Add takes one row's argument, which it does not keep. For CountRows, pass nil.
	Add(v []byte) error
	// Result is the value of the rows so far.
	Result() []byte
}

// Keyspace returns the one that holds the function.
func (f *Function) Keyspace() string {
	if f.User != nil {
		return f.User.Keyspace
	}
	return Keyspace
}

// IsAggregate reports whether the function folds rows.
func (f *Function) IsAggregate() bool {
	return f.NewAggregate != nil || f.User != nil && f.User.Aggregate != nil
}

// String is the signature as errors show it: "system.abs : (int) -> int".
func (f *Function) String() string {
	name, params := value.QuoteIdentifier(f.Name), strings.Join(f.paramNames(), ", ")
	return fmt.Sprintf("%s.%s : (%s) -> %s", f.Keyspace(), name, params, f.Result)
}

func (f *Function) paramNames() []string {
	names := make([]string, len(f.Params))
	for i, param := range f.Params {
		names[i] = param.String()
	}
	return names
}

// failf reports a call that has no result.
func (f *Function) failf(format string, args ...any) error {
	return &failure.Error{
		Kind: failure.FunctionFailure, Message: fmt.Sprintf(format, args...),
		Keyspace: Keyspace, Name: f.Name, ArgumentTypes: f.paramNames(),
	}
}

// failed reports a call that has no result, in the words that Cassandra has for any function.
func (f *Function) failed(cause error) error {
	return f.failf("execution of '%s.%s[%s]' failed: %v", Keyspace, f.Name, strings.Join(f.paramNames(), ", "), cause)
}

// body computes a pure function.
type body func(args [][]byte) ([]byte, error)

// lenient returns a pure function whose body sees null and empty arguments.
func lenient(name string, result *value.Type, params []*value.Type, compute body) *Function {
	call := func(_ *request.Request, args [][]byte) ([]byte, error) { return compute(args) }
	return &Function{Name: name, Params: params, Result: result, Pure: true, Call: call}
}

// strict returns a pure function that gives null if any argument is absent.
func strict(name string, result *value.Type, params []*value.Type, compute body) *Function {
	f := &Function{Name: name, Params: params, Result: result, Pure: true}
	f.Call = func(_ *request.Request, args [][]byte) ([]byte, error) {
		for i, arg := range args {
			if isAbsent(params[i], arg) {
				return nil, nil
			}
		}
		v, err := compute(args)
		if cause, ok := errors.AsType[arithmeticError](err); ok {
			return nil, f.failedArithmetic(cause)
		}
		return v, err
	}
	return f
}

// unary returns a strict function of one argument.
func unary(name string, result, param *value.Type, compute func(v []byte) ([]byte, error)) *Function {
	return strict(name, result, []*value.Type{param}, func(args [][]byte) ([]byte, error) { return compute(args[0]) })
}

// isAbsent reports whether v is null, or is the empty value of a type in which that means nothing.
func isAbsent(t *value.Type, v []byte) bool {
	return v == nil || len(v) == 0 && !t.IsString() && t.Kind != value.KindBlob
}

// Site is what is known of a call before its function is chosen. Only generic functions look at it.
type Site struct {
	Arguments []Argument
	Receiver  *value.Type   // nil in a selection
	Table     *schema.Table // for token
}

// Argument is one argument of a call.
type Argument struct {
	// Type is the argument's own type, or the one that a literal prefers. It is nil if there is none, as for a marker.
	Type *value.Type
	Text string // as errors show it
	// Descending is set on a descending clustering column, whose type Cassandra wraps in one that it does not always
	// see through.
	Descending bool
	// IsBracketed is set on a literal in square brackets, which can be a vector of Length elements.
	IsBracketed bool
	Length      int
}
