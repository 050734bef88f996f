package write

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

var (
	errNotAWrite       = failure.Invalidf("Invalid statement in batch: only UPDATE, INSERT and DELETE statements are allowed.")
	errSystemTimestamp = failure.Invalidf("USING TIMESTAMP on a system table is not supported by cassd, which keeps no write times there")
)

// planner fills in one Statement. A statement with several mistakes is refused for the one that Cassandra meets first:
// it looks at USING, then IF, then the columns written, then WHERE.
type planner struct {
	scope *request.Scope
	*Statement
}

// Plan plans an INSERT, an UPDATE or a DELETE.
func Plan(scope *request.Scope, statement syntax.Statement) (*Statement, error) {
	p := planner{scope: scope, Statement: &Statement{}}
	var err error
	switch statement := statement.(type) {
	case *syntax.Insert:
		err = p.planInsert(statement)
	case *syntax.Update:
		err = p.planUpdate(statement)
	case *syntax.Delete:
		err = p.planDelete(statement)
	default:
		err = errNotAWrite
	}
	if err != nil {
		return nil, err
	}
	byColumn := func(a, b operation) int { return cmp.Compare(a.column.ID, b.column.ID) }
	slices.SortStableFunc(p.regular, byColumn)
	slices.SortStableFunc(p.static, byColumn)
	return p.Statement, nil
}

// begin plans the clauses that all three kinds of statement have. testsExistence stands for IF EXISTS or IF NOT EXISTS.
func (p planner) begin(kind Kind, name syntax.Name, using syntax.Using, testsExistence bool, conditions []syntax.Condition) (err error) {
	p.Table, err = p.scope.Table(name.Keyspace, name.Name)
	if err != nil {
		return err
	}
	p.Kind, p.virtual = kind, p.scope.Schema[p.Table.Keyspace].Virtual
	p.timestamp, err = bindOptional(p.scope, using.Timestamp, p.receiver("[timestamp]", value.Bigint))
	if err != nil {
		return err
	}
	p.ttl, err = bindOptional(p.scope, using.TTL, p.receiver("[ttl]", value.Int))
	if err != nil {
		return err
	}
	return p.planGuard(testsExistence, conditions)
}

func (p planner) receiver(name string, t *value.Type) resultset.Column {
	return resultset.Column{Keyspace: p.Table.Keyspace, Table: p.Table.Name, Name: name, Type: t}
}

func bindOptional(scope *request.Scope, e syntax.Expr, receiver resultset.Column) (term expr.Term, err error) {
	if e != nil {
		term, err = expr.Bind(scope, e, receiver)
	}
	return term, err
}

func (p planner) add(op operation) {
	op.place = len(p.regular) + len(p.static)
	if op.column.Kind == schema.Static {
		p.static = append(p.static, op)
	} else {
		p.regular = append(p.regular, op)
	}
	if op.action == setIndex || op.action == deleteIndex || op.action == removeValues {
		p.listsRead = append(p.listsRead, op.column)
	}
}

// onlyStatic reports whether the statement writes static columns, and neither writes nor tests any other.
func (p planner) onlyStatic() bool {
	return len(p.static) > 0 && len(p.regular) == 0 && !p.testsRegular()
}

func (p planner) testsRegular() bool {
	return len(p.conditions) > 0 && p.conditions[0].column.Kind == schema.Regular
}

func (p planner) planUpdate(update *syntax.Update) (err error) {
	if err = p.begin(Update, update.Table, update.Using, update.IfExists, update.Conditions); err != nil {
		return err
	}
	for _, assignment := range update.Assignments {
		op, err := p.planAssignment(assignment)
		if err != nil {
			return err
		}
		p.add(op)
	}
	options := where.Options{Statement: where.Update, OnlyStatic: p.onlyStatic()}
	p.Where, err = where.Plan(p.scope, p.Table, update.Where, options)
	return err
}

func (p planner) planDelete(deletion *syntax.Delete) (err error) {
	if err = p.begin(Delete, deletion.Table, deletion.Using, deletion.IfExists, deletion.Conditions); err != nil {
		return err
	}
	for _, target := range deletion.Targets {
		op, err := p.planDeletion(target)
		if err != nil {
			return err
		}
		p.add(op)
	}
	options := where.Options{Statement: where.Delete, OnlyStatic: p.onlyStatic()}
	p.Where, err = where.Plan(p.scope, p.Table, deletion.Where, options)
	if err != nil {
		return err
	}
	const partialKey = "DELETE statements must restrict all PRIMARY KEY columns with equality relations in order to %s"
	switch {
	case p.IsConditional() && p.Table.IsStaticCompact() && len(p.regular) == 0:
		return failure.Invalidf(partialKey, "delete non static columns")
	case !p.IsConditional() || p.Where.NamesRows():
		return nil
	case len(p.regular) > 0 || len(p.static) == 0:
		return failure.Invalidf(partialKey, "delete non static columns")
	case p.testsRegular():
		return failure.Invalidf(partialKey, "use IF condition on non static columns")
	default:
		return nil
	}
}

// check makes the refusals that Cassandra leaves until a statement is run, so that it can still be prepared.
func (s *Statement) check() error {
	table := s.Table
	switch {
	case s.IsConditional() && s.timestamp != nil:
		return failure.Invalidf("Cannot provide custom timestamp for conditional updates")
	case s.timestamp != nil && table.HasCounters():
		return failure.Invalidf("Cannot provide custom timestamp for counter updates")
	case s.ttl != nil && table.HasCounters():
		return failure.Invalidf("Cannot provide custom TTL for counter updates")
	case table.View != nil:
		return failure.Invalidf("Cannot directly modify a materialized view")
	case s.virtual && s.timestamp != nil:
		return failure.Invalidf("Custom timestamp is not supported by virtual tables")
	case s.virtual && s.ttl != nil:
		return failure.Invalidf("Expiring columns are not supported by virtual tables")
	case s.virtual && s.IsConditional():
		return failure.Invalidf("Conditional updates are not supported by virtual tables")
	case table.Computed && s.timestamp != nil:
		return errSystemTimestamp
	default:
		return nil
	}
}
