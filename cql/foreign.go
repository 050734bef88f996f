package cql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
)

// In a proxy, statements are run by a cluster elsewhere. They are planned here too, against a copy of its schema, for
// the advisor and to find their replicas. Whether they are valid is for the cluster alone to say.

// foreign is what a cluster said of a statement that it prepared.
type foreign struct {
	variables, columns []resultset.Column
	epoch              uint64 // of the schema that it was planned against here
}

// unplanned is the plan of a statement that cassd cannot parse or plan.
type unplanned struct {
	cause          error
	systemKeyspace string
}

func (unplanned) Columns() []resultset.Column { return nil }

func (u unplanned) Run(*request.Request) error { return u.cause }

// Use sets the keyspace, as a cluster has confirmed it.
func (s *Session) Use(keyspace string) { s.keyspace.Store(&keyspace) }

// Study is Plan for a proxy: a text that cannot be planned gives a statement that knows only what its tree shows.
func (s *Session) Study(text []byte, keyspace string) *Statement {
	statement, err := s.Plan(text, keyspace)
	if err != nil {
		return s.unplannedStatement(string(text), cmp.Or(keyspace, s.Keyspace()), err)
	}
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

// IsUnreadableUse reports whether a studied statement begins like a USE, but names no keyspace that cassd can make out.
func (s *Statement) IsUnreadableUse() bool {
	return s.parsed.Statement == nil && strings.EqualFold(syntax.FirstWord(s.Text), "use")
}

// Adopt remembers a studied statement under the ID that a cluster has given it, with the metadata that clients were told.
func (s *Session) Adopt(studied *Statement, id []byte, variables, columns []resultset.Column) {
	// The schema may have moved on since it was studied, so no epoch is claimed, and its first use plans it again.
	adopted := &Statement{
		ID: slices.Clone(id), Text: studied.Text, Keyspace: studied.Keyspace, parsed: studied.parsed, plan: unplanned{},
		foreign: &foreign{variables: variables, columns: columns},
	}
	adopted.recent.Store(true)
	s.executor.prepared.put(id, adopted)
}

// Recall is Lookup for a proxy.
func (s *Session) Recall(id []byte) (*Statement, error) {
	known := s.executor.prepared.get(id)
	switch {
	case known == nil || known.foreign == nil:
		return s.Lookup(id)
	case known.foreign.epoch != s.executor.environment.Ring.State().Epoch:
		return s.adoptAfresh(known), nil
	default:
		return known, nil
	}
}

func (s *Session) adoptAfresh(old *Statement) *Statement {
	state := s.executor.environment.Ring.State()
	fresh, err := newStatement(old.Text, old.Keyspace, state.Schema)
	if err != nil {
		fresh = s.unplannedStatement(old.Text, old.Keyspace, err)
	}
	fresh.ID, fresh.foreign = old.ID, &foreign{old.foreign.variables, old.foreign.columns, state.Epoch}
	fresh.recent.Store(true)
	s.executor.prepared.replace(old, fresh)
	return fresh
}

// WasDescribedAs reports whether that is the metadata which clients were told for an adopted statement.
func (s *Statement) WasDescribedAs(variables, columns []resultset.Column) bool {
	return s.foreign != nil && (&Statement{Variables: variables, Columns: columns}).readsLike(&Statement{
		Variables: s.foreign.variables, Columns: s.foreign.columns,
	})
}

// Rehearse fills in r.Rehearsal, and shows the advisor a statement, or those of a BATCH message. It leaves only the
// advisor's warnings in r.Result, and returns only its refusal.
func (s *Session) Rehearse(items []BatchItem, isBatch bool, kind syntax.BatchKind, r *request.Request) error {
	*r.Rehearsal, r.Work, r.PagingState = request.Rehearsal{}, request.Work{}, nil
	r.Result.Reset()
	var err error
	switch {
	case slices.ContainsFunc(items, func(item BatchItem) bool { return !item.Statement.canBeRehearsed() }):
	case isBatch:
		err = s.Batch(kind, items, r)
	default:
		err = s.Execute(items[0].Statement, r)
	}
	r.Result.Warnings = slices.DeleteFunc(r.Result.Warnings, func(w string) bool { return !strings.HasPrefix(w, advisor.WarningPrefix) })
	if _, refused := errors.AsType[advisor.RefusalError](err); refused {
		return err
	}
	return nil
}

func (s *Statement) canBeRehearsed() bool {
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
