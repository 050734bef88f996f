package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

// Function is one overload of a user's function or aggregate. It is kept as schema, and never run. Its types are not
// frozen at their top level.
type Function struct {
	Keyspace      string        `json:"keyspace"`
	Name          string        `json:"name"`
	ArgumentTypes []*value.Type `json:"argument_types,omitempty"`
	ReturnType    *value.Type   `json:"return_type"`
	// Exactly one of Code and Aggregate is set.
	Code      *Code      `json:"code,omitempty"`
	Aggregate *Aggregate `json:"aggregate,omitempty"`
}

// Code is what defines a function that is not an aggregate.
type Code struct {
	ArgumentNames []string `json:"argument_names,omitempty"`
	CalledOnNull  bool     `json:"called_on_null,omitempty"`
	Language      string   `json:"language"`
	Body          string   `json:"body"`
}

// Aggregate is what defines an aggregate. It names functions of its own keyspace.
type Aggregate struct {
	StateFunction string      `json:"state_function"`
	StateType     *value.Type `json:"state_type"`
	FinalFunction string      `json:"final_function,omitempty"`
	InitialState  []byte      `json:"initial_state"` // null and the empty value differ
}

// Signature tells an overload from the others of its keyspace, as in "plus(int, int)". No ALTER TYPE changes it.
func Signature(name string, argumentTypes []*value.Type) string {
	names := make([]string, len(argumentTypes))
	for i, t := range argumentTypes {
		names[i] = SignatureType(t)
	}
	return value.QuoteIdentifier(name) + "(" + strings.Join(names, ", ") + ")"
}

// SignatureType spells a type as a function declares it, which is without frozen<> at its top level.
func SignatureType(t *value.Type) string {
	if t.Kind == value.KindTuple {
		return strings.TrimSuffix(strings.TrimPrefix(t.String(), "frozen<"), ">")
	}
	return t.Unfreeze().String()
}

// Signature is the function's key in its keyspace.
func (f *Function) Signature() string { return Signature(f.Name, f.ArgumentTypes) }

// QualifiedName is the function's name after its keyspace's, without quotes, as errors show it.
func (f *Function) QualifiedName() string { return f.Keyspace + "." + f.Name }

// ArgumentTypeNames spells the arguments' types as system_schema and events do.
func (f *Function) ArgumentTypeNames() []string {
	names := make([]string, len(f.ArgumentTypes))
	for i, t := range f.ArgumentTypes {
		names[i] = t.String()
	}
	return names
}

// Types lists every type that the definition names.
func (f *Function) Types() []*value.Type {
	types := append(slices.Clone(f.ArgumentTypes), f.ReturnType)
	if f.Aggregate != nil {
		types = append(types, f.Aggregate.StateType)
	}
	return types
}

// Uses returns the signatures of an aggregate's state function and final function. Other functions use none.
func (f *Function) Uses() []string {
	a := f.Aggregate
	if a == nil {
		return nil
	}
	state := []*value.Type{a.StateType}
	uses := []string{Signature(a.StateFunction, append(state, f.ArgumentTypes...))}
	if a.FinalFunction != "" {
		uses = append(uses, Signature(a.FinalFunction, state))
	}
	return uses
}

// References reports whether the definition names a user type, at any depth.
func (f *Function) References(userType *value.Type) bool {
	return slices.ContainsFunc(f.Types(), func(t *value.Type) bool { return t.References(userType.Keyspace, userType.Name) })
}

// WithUserType returns a copy in which each use of a user type is of its updated definition.
func (f *Function) WithUserType(updated *value.Type) *Function {
	changed := *f
	changed.ArgumentTypes, changed.ReturnType = nil, f.ReturnType.WithUserType(updated)
	for _, t := range f.ArgumentTypes {
		changed.ArgumentTypes = append(changed.ArgumentTypes, t.WithUserType(updated))
	}
	if f.Aggregate != nil {
		changed.Aggregate = new(*f.Aggregate)
		changed.Aggregate.StateType = f.Aggregate.StateType.WithUserType(updated)
	}
	return &changed
}

// FunctionsWhere returns the functions and aggregates that pass a test, in the order of their signatures.
func (k *Keyspace) FunctionsWhere(passes func(*Function) bool) []*Function {
	found := map[string]*Function{}
	for signature, f := range k.Functions {
		if passes(f) {
			found[signature] = f
		}
	}
	var functions []*Function
	for _, signature := range slices.Sorted(maps.Keys(found)) {
		functions = append(functions, found[signature])
	}
	return functions
}

// Overloads returns the functions and aggregates of one name. The keyspace may be nil.
func (k *Keyspace) Overloads(name string) []*Function {
	if k == nil || len(k.Functions) == 0 {
		return nil
	}
	return k.FunctionsWhere(func(f *Function) bool { return f.Name == name })
}

// IsMaskedWith reports whether a user's function masks one of the table's columns.
func (t *Table) IsMaskedWith(f *Function) bool {
	return slices.ContainsFunc(t.Columns, func(c *Column) bool {
		return c.Mask != nil && c.Mask.Keyspace == f.Keyspace && c.Mask.Signature == f.Signature()
	})
}
