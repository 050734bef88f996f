package auth

import (
	"cmp"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// functionResource is one overload. Its name, as in system_auth, has the classes of its arguments: plus[…Int32Type^…Int32Type].
func functionResource(f *schema.Function) resource {
	classes := make([]string, len(f.ArgumentTypes))
	for i, t := range f.ArgumentTypes {
		classes[i] = t.ClassName()
	}
	return resource{
		kind: syntax.FunctionResource, keyspace: f.Keyspace, name: f.Name + "[" + strings.Join(classes, "^") + "]",
		signature: f.Name + "(" + strings.Join(f.ArgumentTypeNames(), ", ") + ")",
	}
}

// writtenFunction is the resource that a statement names, whether or not it exists.
func writtenFunction(keyspace *schema.Keyspace, name string, parameters []*syntax.Type) (resource, error) {
	types, err := expr.ResolveSignature(keyspace, parameters)
	if err != nil {
		return resource{}, err
	}
	return functionResource(&schema.Function{Keyspace: keyspace.Name, Name: name, ArgumentTypes: types}), nil
}

func resolveFunction(scope *request.Scope, written syntax.Resource) (resource, error) {
	keyspace, err := scope.Keyspace(written.Keyspace)
	switch {
	case written.Keyspace == builtinKeyspace:
		return resource{}, errBuiltin
	case err != nil && len(written.Parameters) > 0:
		return resource{}, failure.Configf("Keyspace %s doesn't exist", written.Keyspace)
	}
	return writtenFunction(cmp.Or(keyspace, &schema.Keyspace{Name: written.Keyspace}), written.Name, written.Parameters)
}

// functionIn returns the function that the resource is, or nil.
func (r resource) functionIn(all schema.Schema) *schema.Function {
	if r.kind != syntax.FunctionResource {
		return nil
	}
	name, _, _ := strings.Cut(r.name, "[")
	for _, f := range all[r.keyspace].Overloads(name) {
		if functionResource(f).name == r.name {
			return f
		}
	}
	return nil
}

// shownIn names for people a resource that was read from a key, in which a function's types are only classes.
func (r resource) shownIn(all schema.Schema) string {
	if f := r.functionIn(all); f != nil {
		return functionResource(f).String()
	}
	return r.String()
}

// CheckExecute implements request.Rights.
func (r *Rights) CheckExecute(f *schema.Function) error {
	return r.require(syntax.PermissionExecute, functionResource(f))
}

// functionCheck asks for the permissions of a statement about a function. What it cannot resolve, the statement refuses.
type functionCheck struct {
	rights   *Rights
	keyspace *schema.Keyspace
	name     string
}

func (s *SchemaStatement) checkFunction(rights *Rights, state *meta.State) error {
	c := functionCheck{rights, cmp.Or(state.Schema[s.Name.Keyspace], &schema.Keyspace{Name: s.Name.Keyspace}), s.Name.Name}
	switch statement := s.Tree.(type) {
	case *syntax.CreateFunction:
		return c.create(statement.Parameters, statement.OrReplace)
	case *syntax.CreateAggregate:
		return cmp.Or(c.create(statement.Parameters, statement.OrReplace), c.execute(statement.StateFunction, statement.StateParameters()),
			c.execute(statement.FinalFunction, []*syntax.Type{statement.StateType}))
	case *syntax.DropFunction:
		return c.drop(statement.Parameters)
	default:
		return c.drop(statement.(*syntax.DropAggregate).Parameters)
	}
}

func (c functionCheck) create(parameters []*syntax.Type, orReplace bool) error {
	if existing, _ := expr.FindFunctions(c.keyspace, c.name, parameters); orReplace && len(existing) == 1 {
		return c.rights.require(syntax.PermissionAlter, functionResource(existing[0]))
	}
	return c.rights.require(syntax.PermissionCreate, functionsIn(c.keyspace.Name))
}

func (c functionCheck) execute(name string, parameters []*syntax.Type) error {
	if on, err := writtenFunction(c.keyspace, name, parameters); err == nil && name != "" {
		return c.rights.require(syntax.PermissionExecute, on)
	}
	return nil
}

func (c functionCheck) drop(parameters []*syntax.Type) (err error) {
	matches, _ := expr.FindFunctions(c.keyspace, c.name, parameters)
	for _, f := range matches {
		err = cmp.Or(err, c.rights.require(syntax.PermissionDrop, functionResource(f)))
	}
	return err
}

// followFunctions withdraws the grants on the functions that a change drops, and returns those that it creates. An ALTER
// TYPE changes the names of some resources, and their grants move with them; Cassandra strands those.
func (e *edit) followFunctions(change *meta.Change) (created []resource) {
	for name, next := range change.Keyspaces {
		before, after := cmp.Or(e.state.Schema[name], new(schema.Keyspace)).Functions, cmp.Or(next, new(schema.Keyspace)).Functions
		for signature, f := range before {
			if successor := after[signature]; successor == nil {
				e.forget(functionResource(f))
			} else if successor != f {
				e.moveGrants(functionResource(f).key(), functionResource(successor).key())
			}
		}
		for signature, f := range after {
			if before[signature] == nil {
				created = append(created, functionResource(f))
			}
		}
	}
	return created
}

func (e *edit) moveGrants(from, to string) {
	for name, role := range e.state.Roles {
		if held := role.Permissions[from]; held != nil && from != to {
			delete(e.role(name).Permissions, from)
			e.role(name).Permissions[to] = held
		}
	}
}
