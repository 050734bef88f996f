package cql

import (
	"errors"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// alteration is the plan of a schema statement. Its permission, its effect on the schema and its effect on grants are all
// decided against one state, and made as one change.
type alteration struct {
	schema *ddl.Statement
	roles  auth.SchemaStatement
}

func planAlteration(scope *request.Scope, statement syntax.Statement) (request.Plan, error) {
	plan, err := ddl.Plan(scope, statement)
	if err != nil {
		return nil, err
	}
	roles := auth.SchemaStatement{Tree: statement, Name: plan.Name}
	if _, ok := statement.(*syntax.Truncate); ok {
		if table := scope.Schema.Table(plan.Name.Keyspace, plan.Name.Name); table.Computed {
			return &truncateComputed{table, roles}, nil
		}
	}
	return &alteration{plan, roles}, nil
}

func (a *alteration) Run(r *request.Request) error {
	earlierWarnings := len(r.Result.Warnings)
	return r.Backend.Alter(r.Context, func(state *meta.State) (*meta.Change, error) {
		r.Result.Warnings = r.Result.Warnings[:earlierWarnings] // another node's change may have come first
		if err := a.authorize(r, state); err != nil {
			return nil, err
		}
		change, err := a.schema.Decide(r, state)
		if err != nil || change == nil {
			return nil, err
		}
		a.roles.Regrant(r, state, change)
		return change, nil
	})
}

// authorize refuses what nobody may do to a system keyspace in its own words, before any permission is asked for.
func (a *alteration) authorize(r *request.Request, state *meta.State) error {
	denied := a.roles.Authorize(r, state)
	if _, isProtected := errors.AsType[auth.ProtectedError](denied); isProtected {
		if _, err := a.schema.Decide(r, state); err != nil && failure.From(err).Kind == failure.Unauthorized {
			return err
		}
		r.Result.Reset()
	}
	return denied
}

// truncateComputed is the plan of TRUNCATE on a system table, which changes no schema.
type truncateComputed struct {
	table *schema.Table
	roles auth.SchemaStatement
}

func (p *truncateComputed) Run(r *request.Request) error {
	if p.table.Keyspace == request.ControlKeyspace {
		return r.Controls.Truncate(r, p.table)
	}
	if err := p.roles.Authorize(r, r.Backend.State()); err != nil {
		return err
	}
	system, err := r.WritableSystem()
	if err != nil {
		return err
	}
	return system.Truncate(r, p.table)
}
