package expr

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func native(name string) syntax.Name { return syntax.Name{Keyspace: function.Keyspace, Name: name} }

func qualified(f *function.Function) syntax.Name {
	return syntax.Name{Keyspace: f.Keyspace(), Name: f.Name}
}

// asCall returns the function and the arguments of a call, an operation or a cast.
func asCall(e syntax.Expr) (syntax.Name, []syntax.Expr) {
	switch e := e.(type) {
	case *syntax.Call:
		return e.Function, e.Arguments
	case *syntax.Arithmetic:
		return native(function.OperatorName(e.Operator)), []syntax.Expr{e.Left, e.Right}
	case *syntax.Negation:
		return native(function.Negate), []syntax.Expr{e.Operand}
	case *syntax.Cast:
		// The name is as written: there is a cast to text, but none to varchar.
		return native(function.CastPrefix + e.Type.Name), []syntax.Expr{e.Operand}
	case *syntax.CountRows:
		return native(function.CountRows), nil
	default:
		return syntax.Name{}, nil
	}
}

// callSite is a call whose overload is yet to be chosen.
type callSite struct {
	name       syntax.Name
	arguments  []syntax.Expr
	receiver   *value.Type // nil if it is not known
	descending bool        // the receiver is a descending clustering column
}

type resolutionKey struct {
	call     syntax.Expr
	receiver string
}

// probe returns the overload that a call inside a term would get for a receiver, or nil if it would be refused.
func (b *binder) probe(e syntax.Expr, receiver *value.Type) *function.Function {
	key := resolutionKey{call: e}
	if receiver != nil {
		key.receiver = receiver.String()
	}
	if f, ok := b.resolved[key]; ok {
		return f
	}
	name, arguments := asCall(e)
	b.probing++
	f, err := b.resolve(callSite{name: name, arguments: arguments, receiver: receiver})
	b.probing--
	if err != nil {
		f = nil
	}
	if b.resolved == nil {
		b.resolved = map[resolutionKey]*function.Function{}
	}
	b.resolved[key] = f
	return f
}

// resolve chooses the overload for a call. It returns nil if no function has the name.
func (b *binder) resolve(c callSite) (*function.Function, error) {
	arguments, receiver := c.arguments, c.receiver
	candidates, err := b.candidates(c)
	if own := b.userCandidates(c.name); own != nil {
		candidates = append(own, candidates...) // so an exact fit of the user's hides a native one
	}
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	if len(candidates) == 1 {
		return candidates[0], b.checkArguments(candidates[0], arguments)
	}
	var possible []*function.Function
	for _, f := range candidates {
		if len(f.Params) != len(arguments) || receiver != nil && fitValue(f.Result, receiver) == misfit {
			continue
		}
		switch b.fitAll(arguments, func(i int) *value.Type { return f.Params[i] }) {
		case exactFit:
			return f, nil
		case weakFit:
			possible = append(possible, f)
		case misfit:
		}
	}
	switch len(possible) {
	case 0:
		return nil, b.errNoOverload(c.name, arguments, candidates)
	case 1:
		return possible[0], nil
	default:
		return b.breakTie(c, possible)
	}
}

func (b *binder) candidates(c callSite) ([]*function.Function, error) {
	name, arguments := c.name, c.arguments
	if name.Keyspace != "" && name.Keyspace != function.Keyspace {
		return nil, nil
	}
	if known := b.overloads[name.Name]; known != nil {
		return known, nil
	}
	site := function.Site{Arguments: make([]function.Argument, len(arguments)), Receiver: c.receiver}
	if b.isSelecting() || c.receiver != nil {
		site.Table = b.table // in a term, token() knows its table only through the receiver
	}
	for i, argument := range arguments {
		site.Arguments[i].Type, site.Arguments[i].Descending = b.preferredType(argument), b.selectsDescending(argument)
		if list, ok := argument.(*syntax.ListLiteral); ok {
			site.Arguments[i].IsBracketed, site.Arguments[i].Length = true, len(list.Elements)
		}
	}
	candidates, err := function.Lookup(name.Name, site)
	if len(candidates) > 1 {
		if b.overloads == nil {
			b.overloads = map[string][]*function.Function{}
		}
		b.overloads[name.Name] = candidates
	}
	if err == nil {
		return candidates, nil
	}
	// Only an error needs the arguments' texts, and in a deep expression each repeats all those below it.
	for i, argument := range arguments {
		site.Arguments[i].Text = b.text(argument)
	}
	return function.Lookup(name.Name, site)
}

func (b *binder) checkArguments(f *function.Function, arguments []syntax.Expr) error {
	if len(arguments) != len(f.Params) {
		return failure.Invalidf("Invalid number of arguments in call to function %s: %d required but %d provided",
			qualified(f), len(f.Params), len(arguments))
	}
	if f.Name == "token" {
		b.scope.CallsToken = true
	}
	for i, argument := range arguments {
		fits := b.isCollectionOfType(argument, f.Params[i]) || b.fit(argument, f.Params[i]) != misfit
		if !fits || qualified(f) == native("token") && b.table.PartitionKey[i].Descending && needsPlainType(argument) {
			return failure.Invalidf("Type error: %s cannot be passed as argument %d of function %s of type %s",
				b.text(argument), i, qualified(f), f.Params[i])
		}
	}
	return nil
}

// needsPlainType reports a literal that Cassandra cannot match with the type of a descending column, which a view can
// have in its partition key.
func needsPlainType(e syntax.Expr) bool {
	switch e.(type) {
	case *syntax.ListLiteral, *syntax.SetLiteral, *syntax.UserTypeLiteral:
		return true
	default:
		return false
	}
}

// isCollectionOfType reports a selected list or set literal whose own type is t. It suits t even if it holds an unfrozen
// column, which a tuple literal does not.
func (b *binder) isCollectionOfType(e syntax.Expr, t *value.Type) bool {
	switch e.(type) {
	case *syntax.ListLiteral, *syntax.SetLiteral:
		own := b.exactType(e)
		return b.isSelecting() && own != nil && own.Freeze().Equal(t.Freeze())
	default:
		return false
	}
}

func (b *binder) errNoOverload(name syntax.Name, arguments []syntax.Expr, candidates []*function.Function) error {
	if operator := function.SymbolOf(name.Name); operator != 0 && len(arguments) == 2 {
		return failure.Invalidf("the '%c' operation is not supported between %s and %s",
			operator, b.text(arguments[0]), b.text(arguments[1]))
	}
	return failure.Invalidf("Invalid call to function %s, none of its type signatures match (known type signatures: %s)",
		name, signatures(candidates))
}

// breakTie computes an operation in its receiver's type, unless an operand is a marker. Any other tie is an error.
func (b *binder) breakTie(c callSite, tied []*function.Function) (*function.Function, error) {
	name, arguments, receiver := c.name, c.arguments, c.receiver
	if name.Name == function.Negate {
		return nil, failure.Invalidf("Ambiguous negation: use type casts to disambiguate")
	}
	operator := function.SymbolOf(name.Name)
	if operator == 0 {
		return nil, failure.Invalidf("Ambiguous call to function %s (can be matched by following signatures: %s): "+
			"use type casts to disambiguate", name, signatures(tied))
	}
	if receiver != nil && !c.descending && !slices.ContainsFunc(arguments, isMarker) {
		for _, f := range tied {
			if receiver.Equal(f.Params[0]) && receiver.Equal(f.Params[1]) {
				return f, nil
			}
		}
	}
	return nil, failure.Invalidf("Ambiguous '%c' operation with args %s and %s: use type hint to disambiguate, "+
		"example '(int) ?'", operator, b.text(arguments[0]), b.text(arguments[1]))
}

func isMarker(e syntax.Expr) bool {
	_, ok := e.(*syntax.Marker)
	return ok
}

func signatures(functions []*function.Function) string {
	texts := make([]string, len(functions))
	for i, f := range functions {
		texts[i] = f.String()
	}
	return strings.Join(texts, ", ")
}
