package ddl

import (
	"cmp"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
)

// Cassandra as shipped has functions switched off and no trigger classes, so no function, aggregate or trigger can come to exist.

func checkDirectives(orReplace, ifNotExists bool) error {
	if orReplace && ifNotExists {
		return failure.Invalidf("Cannot use both 'OR REPLACE' and 'IF NOT EXISTS' directives")
	}
	return nil
}

func (e *edit) createFunction(s *syntax.CreateFunction) error {
	return cmp.Or(e.protectNodeLocal(), checkDirectives(s.OrReplace, s.IfNotExists), failure.Invalidf(
		"User-defined functions are disabled in cassandra.yaml - set user_defined_functions_enabled=true to enable"))
}

func (e *edit) createAggregate(s *syntax.CreateAggregate) error {
	if e.keyspace == nil {
		return failure.Configf("Keyspace %s doesn't exist", e.name.Keyspace)
	}
	return cmp.Or(
		e.protectNodeLocal(),
		checkDirectives(s.OrReplace, s.IfNotExists),
		e.checkRoutineTypes("Argument", s.Parameters...),
		e.checkRoutineTypes("State type", s.StateType),
		failure.Invalidf("State function %s.%s%s doesn't exist",
			e.name.Keyspace, s.StateFunction, signature(append([]*syntax.Type{s.StateType}, s.Parameters...))))
}

func (e *edit) dropRoutine(noun string, parameters []*syntax.Type, ifExists bool) error {
	missing := unless(ifExists, failure.Invalidf("%s '%s%s' doesn't exist", noun, e.name, signature(parameters)))
	if e.keyspace == nil {
		return missing
	}
	return cmp.Or(e.protectNodeLocal(), e.checkRoutineTypes("Argument", parameters...), missing)
}

func (e *edit) checkRoutineTypes(noun string, types ...*syntax.Type) error {
	for _, t := range types {
		if t.Frozen && t.Kind != syntax.TupleType && t.Kind != syntax.VectorType {
			return failure.Invalidf("%s '%s' cannot be frozen; remove frozen<> modifier from '%[2]s'", noun, t)
		}
		if _, err := expr.ResolveType(e.keyspace, t); err != nil {
			return err
		}
	}
	return nil
}

func signature(parameters []*syntax.Type) string {
	if parameters == nil {
		return ""
	}
	names := make([]string, len(parameters))
	for i, parameter := range parameters {
		names[i] = parameter.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}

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
