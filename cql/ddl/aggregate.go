package ddl

import (
	"cmp"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func (e *edit) createAggregate(s *syntax.CreateAggregate) error {
	if e.keyspace == nil {
		return failure.Configf("Keyspace %s doesn't exist", e.name.Keyspace)
	}
	if err := cmp.Or(e.protectNodeLocal(), checkDirectives(s.OrReplace, s.IfNotExists), e.checkFunctionName(aggregateNoun),
		checkUnfrozen("Argument", s.Parameters...), checkUnfrozen("State type", s.StateType)); err != nil {
		return err
	}
	step, err := e.partOfAggregate("State", s.StateFunction, s.StateParameters())
	if err != nil {
		return err
	}
	aggregate := &schema.Aggregate{StateFunction: s.StateFunction, StateType: step.ArgumentTypes[0], FinalFunction: s.FinalFunction}
	if !step.ReturnType.Equal(aggregate.StateType) {
		return failure.Invalidf("State function %s%s return type must be the same as the first argument type - "+
			"check STYPE, argument and return types", step.QualifiedName(), signature(s.StateParameters()))
	}
	last := step
	if s.FinalFunction != "" {
		if last, err = e.partOfAggregate("Final", s.FinalFunction, []*syntax.Type{s.StateType}); err != nil {
			return err
		}
	}
	aggregate.InitialState, err = e.initialState(s.InitialState, aggregate.StateType)
	if err != nil {
		return err
	}
	if aggregate.InitialState == nil && !step.Code.CalledOnNull {
		return failure.Invalidf("Cannot create aggregate '%s' without INITCOND because state function %s does not accept 'null' arguments",
			e.name.Name, step.QualifiedName())
	}
	return e.putFunction(&schema.Function{
		Keyspace: e.name.Keyspace, Name: e.name.Name, ArgumentTypes: step.ArgumentTypes[1:], ReturnType: last.ReturnType,
		Aggregate: aggregate,
	}, s.OrReplace, s.IfNotExists)
}

// partOfAggregate finds the state function or the final function.
func (e *edit) partOfAggregate(part, name string, parameters []*syntax.Type) (*schema.Function, error) {
	switch found, err := expr.FindFunctions(e.keyspace, name, parameters); {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, failure.Invalidf("%s function %s.%s%s doesn't exist", part, e.name.Keyspace, name, signature(parameters))
	case found[0].Aggregate != nil:
		return nil, failure.Invalidf("%s function %s.%s%s isn't a scalar function", part, e.name.Keyspace, name, signature(parameters))
	default:
		return found[0], nil
	}
}

// initialState evaluates INITCOND, which may be absent. It must have a literal, since that is how clients see it.
func (e *edit) initialState(written syntax.Expr, t *value.Type) ([]byte, error) {
	if _, isNull := written.(*syntax.Null); isNull || written == nil {
		return nil, nil
	}
	const unnamed = "(dummy)"
	term, err := expr.Bind(e.scope(), written, resultset.Column{Keyspace: e.name.Keyspace, Table: unnamed, Name: unnamed, Type: t.Freeze()})
	if err != nil {
		return nil, err
	}
	v, err := term.Evaluate(e.request)
	switch {
	case err != nil:
		return nil, err
	case t.Validate(v) != nil:
		return nil, failure.Invalidf("Invalid value for INITCOND of type %s", t)
	case v == nil || len(v) == 0 && !t.IsString() && t.Kind != value.KindBlob:
		return nil, failure.Invalidf("INITCOND must not be empty for all types except TEXT, ASCII, BLOB")
	}
	return v, nil
}
