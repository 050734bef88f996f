package auth

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
)

// SchemaStatement is what a schema statement means for roles: who may run it, and which grants follow from it.
type SchemaStatement struct {
	Tree syntax.Statement
	Name syntax.Name // what it is about, with its keyspace
}

// Authorize refuses the statement unless the request's role may run it in that state.
func (s *SchemaStatement) Authorize(r *request.Request, state *meta.State) error {
	rights, _ := r.Rights.(*Rights)
	if rights == nil {
		return nil
	}
	return s.check(rights.At(state), state)
}

// ProtectedError is a refusal that concerns a system keyspace, where the statement may be forbidden to every role.
type ProtectedError struct{ error }

func (e ProtectedError) Unwrap() error { return e.error }

// Regrant adds to the statement's change the grant of what it creates to the request's role, and the withdrawal of every
// grant on what it drops. The second holds without logins too.
func (s *SchemaStatement) Regrant(r *request.Request, state *meta.State, change *meta.Change) {
	e := &edit{state: state}
	e.forget(dropped(state.Schema, change)...)
	created := append(e.followFunctions(change), s.created()...)
	if rights, _ := r.Rights.(*Rights); rights != nil {
		e.grantAll(rights.name, created...)
	}
	change.Roles, change.Strays = e.changed, e.strays
}

func (s *SchemaStatement) check(rights *Rights, state *meta.State) error {
	const create, alter, drop = syntax.PermissionCreate, syntax.PermissionAlter, syntax.PermissionDrop
	require := func(permission syntax.Permission, on resource) error {
		denied := rights.require(permission, on)
		if denied != nil && permission != syntax.PermissionModify && on.isIn(storedSystemKeyspaces) {
			return ProtectedError{denied}
		}
		return denied
	}
	keyspace, name := s.Name.Keyspace, s.Name.Name
	switch statement := s.Tree.(type) {
	case *syntax.CreateKeyspace:
		return require(create, allKeyspaces())
	case *syntax.AlterKeyspace:
		return require(alter, keyspaceNamed(keyspace))
	case *syntax.DropKeyspace:
		return require(drop, keyspaceNamed(keyspace))
	case *syntax.CreateTable, *syntax.CreateType:
		return require(create, tablesIn(keyspace))
	case *syntax.AlterTable, *syntax.CreateIndex:
		return require(alter, tableNamed(keyspace, name))
	case *syntax.DropTable:
		return require(drop, tableNamed(keyspace, name))
	case *syntax.Truncate:
		return require(syntax.PermissionModify, tableNamed(keyspace, name))
	case *syntax.AlterType:
		return require(alter, tablesIn(keyspace))
	case *syntax.DropType:
		return require(drop, tablesIn(keyspace))
	case *syntax.CreateView:
		return require(alter, tableNamed(keyspace, statement.Table.Name))
	// The next two ask for ALTER on the table behind a name. If there is none, the statement changes nothing.
	case *syntax.DropIndex:
		if home := state.Schema[keyspace]; home != nil {
			if table, _ := home.Index(name); table != nil {
				return rights.require(alter, tableNamed(keyspace, table.Name))
			}
		}
		return nil
	case *syntax.AlterView, *syntax.DropView:
		if view := state.Schema.Table(keyspace, name); view != nil && view.View != nil {
			return rights.require(alter, tableNamed(keyspace, view.View.Base))
		}
		return nil
	case *syntax.CreateFunction, *syntax.CreateAggregate, *syntax.DropFunction, *syntax.DropAggregate:
		return s.checkFunction(rights, state)
	default: // triggers
		return rights.reserve(true, "are allowed to perform this statement")
	}
}

func (s *SchemaStatement) created() []resource {
	switch statement := s.Tree.(type) {
	case *syntax.CreateKeyspace:
		return []resource{keyspaceNamed(statement.Keyspace), functionsIn(statement.Keyspace)}
	case *syntax.CreateTable:
		return []resource{tableNamed(s.Name.Keyspace, s.Name.Name)}
	default:
		return nil
	}
}

func dropped(old schema.Schema, change *meta.Change) (gone []resource) {
	for name, next := range change.Keyspaces {
		if old[name] == nil {
			continue
		}
		if next == nil {
			gone = append(gone, keyspaceNamed(name), tablesIn(name), functionsIn(name))
		}
		for table := range old[name].Tables {
			if next == nil || next.Tables[table] == nil {
				gone = append(gone, tableNamed(name, table))
			}
		}
	}
	return gone
}
