package cql

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// truncateControl is the plan of TRUNCATE on a table of system_cassd, which changes no schema.
type truncateControl struct{ table *schema.Table }

// planControl returns nil for any other statement.
func planControl(scope *request.Scope, statement syntax.Statement) request.Plan {
	truncate, ok := statement.(*syntax.Truncate)
	if !ok {
		return nil
	}
	if keyspace, _ := scope.KeyspaceName(truncate.Table.Keyspace); keyspace != request.ControlKeyspace {
		return nil
	}
	if table, err := scope.Table(request.ControlKeyspace, truncate.Table.Name); err == nil {
		return truncateControl{table}
	}
	return nil
}

func (truncateControl) Columns() []resultset.Column { return nil }

func (p truncateControl) Run(r *request.Request) error { return r.Controls.Truncate(r, p.table) }
