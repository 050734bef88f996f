package cql

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
)

// A caller can learn what a statement is and what it would do, without running it or judging whether it is valid.

// unplanned is the plan of a statement that cassd cannot parse or plan.
type unplanned struct {
	cause          error
	systemKeyspace string
}

func (u unplanned) Run(*request.Request) error { return u.cause }

// Study is Plan, but a text that cannot be planned gives a statement that knows only what its tree shows.
func (s *Session) Study(text []byte, keyspace string) *Statement {
	statement, err := s.Plan(text, keyspace)
	if err != nil {
		return s.unplannedStatement(string(text), cmp.Or(keyspace, s.Keyspace()), err)
	}
	return statement
}

// StudyAs is Study for a text that has been prepared under that ID, in exactly that keyspace. The result is not cached.
func (s *Session) StudyAs(id []byte, text, keyspace string) *Statement {
	statement, err := newStatement(text, keyspace, s.schema())
	if err != nil {
		statement = s.unplannedStatement(text, keyspace, err)
	}
	statement.ID = id
	return statement
}

func (s *Session) unplannedStatement(text, keyspace string, cause error) *Statement {
	statement, plan := &Statement{Text: text, Keyspace: keyspace, parsed: new(syntax.Parsed)}, unplanned{cause: cause}
	if parsed, err := syntax.Parse(text); err == nil {
		statement.parsed = parsed
	}
	if home := s.schema()[statement.Table().Keyspace]; home != nil && home.System {
		plan.systemKeyspace = home.Name
	}
	statement.plan = plan
	return statement
}

// Refusal returns the reason why a studied statement could not be planned, or nil.
func (s *Statement) Refusal() error {
	unknown, _ := s.plan.(unplanned)
	return unknown.cause
}

// DryRun has run note what a statement would do, or those of a BATCH message, and shows that to the advisor. It leaves only
// the advisor's warnings in r.Result, and returns only its refusal.
func (s *Session) DryRun(run *backend.DryRun, items []BatchItem, isBatch bool, kind syntax.BatchKind, r *request.Request) error {
	r.Backend, r.Work, r.PagingState = run.Begin(s.executor.base), request.Work{}, nil
	r.Result.Reset()
	var err error
	switch {
	case slices.ContainsFunc(items, func(item BatchItem) bool { return !item.Statement.hasDryRun() }):
	case isBatch:
		err = s.batch(kind, items, r)
	default:
		err = s.execute(items[0].Statement, r)
	}
	r.Result.Warnings = r.Result.Warnings[len(r.Result.Warnings)-r.Result.Advice:]
	if _, refused := errors.AsType[advisor.RefusalError](err); refused {
		return err
	}
	return nil
}

func (s *Statement) hasDryRun() bool {
	switch s.plan.(type) {
	case unplanned:
		return false
	case *read.Select, *write.Statement, *write.Batch:
		return s.SystemKeyspace() == ""
	}
	switch s.parsed.Statement.(type) {
	case *syntax.CreateTable, *syntax.AlterTable, *syntax.CreateView, *syntax.AlterView:
		return true
	default:
		return false
	}
}
