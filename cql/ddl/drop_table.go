package ddl

import (
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/meta"
)

func (e *edit) dropTable(s *syntax.DropTable) error {
	if err := e.protectTable("DROP"); err != nil {
		return err
	}
	if err := e.allow(guardrail.DropOrTruncateTable); err != nil {
		return err
	}
	switch table := e.table(); {
	case table == nil:
		return unless(s.IfExists, failure.Invalidf("Table '%s' doesn't exist", e.name))
	case table.View != nil:
		return failure.Invalidf("Cannot use DROP TABLE on a materialized view. Please use DROP MATERIALIZED VIEW instead.")
	case len(e.keyspace.Views(table)) > 0:
		return failure.Invalidf("Cannot drop a table when materialized views still depend on it (%s)", e.name.Keyspace)
	}
	e.removeTable()
	return nil
}

func (e *edit) removeTable() {
	keyspace := e.keyspace.Clone()
	delete(keyspace.Tables, e.name.Name)
	e.commit(keyspace, protocol.Dropped, protocol.TargetTable, e.name.Name)
}

// truncate gives fresh storage to a table, its indexes and its views. Clients see no change of schema.
func (e *edit) truncate(*syntax.Truncate) error {
	base, err := e.scope().Table(e.name.Keyspace, e.name.Name)
	if err == nil {
		err = e.allow(guardrail.DropOrTruncateTable)
	}
	switch {
	case err != nil:
		return err
	case base.View != nil:
		return failure.Invalidf("Cannot TRUNCATE materialized view directly; must truncate base table instead")
	}
	keyspace := e.keyspace.Clone()
	for _, table := range append(keyspace.Views(base), base) {
		keyspace.Tables[table.Name] = table.WithNewStorage()
	}
	e.change = meta.PutKeyspace(keyspace)
	e.change.DataOnly = true
	return nil
}
