package auth

import (
	"cmp"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// Supervise returns a plan that runs a schema statement if the role may. In the same change it grants the role what
// was created, and withdraws every grant on what was dropped, which it does without logins too.
func Supervise(scope *request.Scope, statement syntax.Statement, plan request.Altering) request.Plan {
	return &supervised{plan, statement, scope.DefaultKeyspace}
}

type supervised struct {
	plan            request.Altering
	statement       syntax.Statement
	defaultKeyspace string
}

func (*supervised) Columns() []resultset.Column { return nil }

func (s *supervised) Run(r *request.Request) error {
	if r.Rehearsal != nil {
		_, err := s.plan.Decide(r, r.Ring.State())
		return err
	}
	rights, _ := r.Rights.(*Rights)
	earlierWarnings := len(r.Result.Warnings)
	return r.Ring.Alter(r.Context, func(state *meta.State) (*meta.Change, error) {
		r.Result.Warnings = r.Result.Warnings[:earlierWarnings] // another node's change may have come first
		if rights != nil {
			if err := s.check(r, rights.At(state), state); err != nil {
				return nil, err
			}
		}
		change, err := s.plan.Decide(r, state)
		if err != nil || change == nil {
			return nil, err
		}
		e := &edit{state: state}
		e.forget(dropped(state.Schema, change)...)
		if rights != nil {
			e.grantAll(rights.name, s.created()...)
		}
		change.Roles = e.changed
		return change, nil
	})
}

func (s *supervised) keyspaceOf(name syntax.Name) string {
	return cmp.Or(name.Keyspace, s.defaultKeyspace)
}

func (s *supervised) table(name syntax.Name) resource {
	return tableNamed(s.keyspaceOf(name), name.Name)
}

func (s *supervised) check(r *request.Request, rights *Rights, state *meta.State) error {
	const create, alter, drop = syntax.PermissionCreate, syntax.PermissionAlter, syntax.PermissionDrop
	require := func(permission syntax.Permission, on resource) error {
		denied := rights.require(permission, on)
		if denied != nil && permission != syntax.PermissionModify && on.isIn(storedSystemKeyspaces) {
			// What nobody may do to a system keyspace is refused in its own words, before any permission is asked for.
			if _, err := s.plan.Decide(r, state); err != nil && failure.From(err).Kind == failure.Unauthorized {
				return err
			}
			r.Result.Reset()
		}
		return denied
	}
	switch statement := s.statement.(type) {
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
func (s *supervised) checkIndex(rights *Rights, current schema.Schema, index syntax.Name) error {
	if keyspace := current[s.keyspaceOf(index)]; keyspace != nil {
		if table, _ := keyspace.Index(index.Name); table != nil {
			return rights.require(syntax.PermissionAlter, tableNamed(table.Keyspace, table.Name))
		}
	}
	return nil
}

func (s *supervised) checkView(rights *Rights, current schema.Schema, name syntax.Name) error {
	if view := current.Table(s.keyspaceOf(name), name.Name); view != nil && view.View != nil {
		return rights.require(syntax.PermissionAlter, tableNamed(view.Keyspace, view.View.Base))
	}
	return nil
}

func (s *supervised) created() []resource {
	switch statement := s.statement.(type) {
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
