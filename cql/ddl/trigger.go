package ddl

import (
	"cmp"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
)

// Cassandra as shipped has no trigger classes, so no trigger can come to exist.

func (e *edit) createTrigger(s *syntax.CreateTrigger) error {
	switch table := e.table(); {
	case e.isNodeLocal():
		return e.protectNodeLocal()
	case e.keyspace == nil:
		return e.missingKeyspace()
	case table == nil:
		return failure.Invalidf("Table '%s' doesn't exist", e.name.Name)
	case table.View != nil:
		return failure.Invalidf("Cannot CREATE TRIGGER for a materialized view")
	default:
		return failure.Invalidf("Trigger class '%s' couldn't be loaded", s.Class)
	}
}

func (e *edit) dropTrigger(s *syntax.DropTrigger) error {
	return cmp.Or(e.protectNodeLocal(),
		unless(s.IfExists, failure.Invalidf("Trigger '%s' on '%s' doesn't exist", s.Trigger, e.name)))
}
