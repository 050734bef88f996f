package expr

import (
	"cmp"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// ResolveSignature returns the types that a function declares, none of them frozen at its top level.
func ResolveSignature(keyspace *schema.Keyspace, written []*syntax.Type) ([]*value.Type, error) {
	types := make([]*value.Type, len(written))
	for i, t := range written {
		resolved, err := ResolveType(keyspace, t)
		if err != nil {
			return nil, err
		}
		types[i] = resolved.Unfreeze()
	}
	return types, nil
}

// FindFunctions returns the user's function or aggregate that has a name and those parameters, if there is one. If the
// parameters are nil it returns every overload.
func FindFunctions(keyspace *schema.Keyspace, name string, parameters []*syntax.Type) ([]*schema.Function, error) {
	if parameters == nil {
		return keyspace.Overloads(name), nil
	}
	types, err := ResolveSignature(keyspace, parameters)
	if err != nil {
		return nil, err
	}
	if f := keyspace.Functions[schema.Signature(name, types)]; f != nil {
		return []*schema.Function{f}, nil
	}
	return nil, nil
}

// ResolveMask chooses the overload that masks a column, which is the implied first argument of the call.
func ResolveMask(scope *request.Scope, table *schema.Table, column *schema.Column, call *syntax.Call) (*function.Function, error) {
	// The column may not be in its table yet, and the other arguments must not name any.
	alone := &schema.Table{Keyspace: table.Keyspace, Name: table.Name}
	alone.Columns = []*schema.Column{{Name: column.Name, Type: column.Type, Kind: schema.Regular}}
	b := &binder{scope: scope, keyspace: table.Keyspace, table: alone.Seal(), selected: map[syntax.Expr]*function.Function{}}
	arguments := append([]syntax.Expr{&syntax.Column{Name: column.Name}}, call.Arguments...)
	resolved, err := b.resolveNames(&syntax.Call{Function: call.Function, Arguments: arguments})
	return b.selected[resolved], err
}

// userCandidates returns the user's overloads of a name. A bare one is looked up in the keyspace of the statement's table.
func (b *binder) userCandidates(name syntax.Name) (candidates []*function.Function) {
	home := cmp.Or(name.Keyspace, b.keyspace)
	for _, defined := range b.scope.Schema[home].Overloads(name.Name) {
		keyspace, _ := b.scope.Keyspace(home) // it exists, and the plan now depends on it
		candidates = append(candidates, function.OfUser(keyspace, defined))
	}
	return candidates
}
