package auth

import (
	"cmp"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
)

// SchemaStatement is what a schema statement means for roles: who may run it, and which grants follow from it.
type SchemaStatement struct {
	Tree            syntax.Statement
	DefaultKeyspace string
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
	if rights, _ := r.Rights.(*Rights); rights != nil {
		e.grantAll(rights.name, s.created()...)
	}
	change.Roles = e.changed
}

func (s *SchemaStatement) keyspaceOf(name syntax.Name) string {
	return cmp.Or(name.Keyspace, s.DefaultKeyspace)
}

func (s *SchemaStatement) table(name syntax.Name) resource {
	return tableNamed(s.keyspaceOf(name), name.Name)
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
	switch statement := s.Tree.(type) {
	case *syntax.CreateKeyspace:
		return require(create, allKeyspaces())
	case *syntax.AlterKeyspace:
		return require(alter, keyspaceNamed(statement.Keyspace))
	case *syntax.DropKeyspace:
		return require(drop, keyspaceNamed(statement.Keyspace))
	case *syntax.CreateTable:
		return require(create, tablesIn(s.keyspaceOf(statement.Table)))
	case *syntax.AlterTable:
		return require(alter, s.table(statement.Table))
	case *syntax.DropTable:
		return require(drop, s.table(statement.Table))
	case *syntax.Truncate:
		return require(syntax.PermissionModify, s.table(statement.Table))
	case *syntax.CreateType:
		return require(create, tablesIn(s.keyspaceOf(statement.Type)))
	case *syntax.AlterType:
		return require(alter, tablesIn(s.keyspaceOf(statement.Type)))
	case *syntax.DropType:
		return require(drop, tablesIn(s.keyspaceOf(statement.Type)))
	case *syntax.CreateIndex:
		return require(alter, s.table(statement.Table))
	case *syntax.DropIndex:
		return s.checkIndex(rights, state.Schema, statement.Index)
	case *syntax.CreateView:
		return require(alter, tableNamed(s.keyspaceOf(statement.View), statement.Table.Name))
	case *syntax.AlterView:
		return s.checkView(rights, state.Schema, statement.View)
	case *syntax.DropView:
		return s.checkView(rights, state.Schema, statement.View)
	case *syntax.CreateFunction:
		return require(create, functionsIn(s.keyspaceOf(statement.Function)))
	case *syntax.CreateAggregate:
		return require(create, functionsIn(s.keyspaceOf(statement.Aggregate)))
	case *syntax.DropFunction, *syntax.DropAggregate:
		return nil // the permission is on the function, and none can exist
	default: // triggers
		return rights.reserve(true, "are allowed to perform this statement")
	}
}

// checkIndex and checkView ask for ALTER on the table behind a name. If there is none, the statement changes nothing.
func (s *SchemaStatement) checkIndex(rights *Rights, current schema.Schema, index syntax.Name) error {
	if keyspace := current[s.keyspaceOf(index)]; keyspace != nil {
		if table, _ := keyspace.Index(index.Name); table != nil {
			return rights.require(syntax.PermissionAlter, tableNamed(table.Keyspace, table.Name))
		}
	}
	return nil
}

func (s *SchemaStatement) checkView(rights *Rights, current schema.Schema, name syntax.Name) error {
	if view := current.Table(s.keyspaceOf(name), name.Name); view != nil && view.View != nil {
		return rights.require(syntax.PermissionAlter, tableNamed(view.Keyspace, view.View.Base))
	}
	return nil
}

func (s *SchemaStatement) created() []resource {
	switch statement := s.Tree.(type) {
	case *syntax.CreateKeyspace:
		return []resource{keyspaceNamed(statement.Keyspace), functionsIn(statement.Keyspace)}
	case *syntax.CreateTable:
		return []resource{s.table(statement.Table)}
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
