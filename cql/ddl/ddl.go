// Package ddl runs the schema statements and TRUNCATE.
//
// A plan resolves only its keyspace's name, or the table of a TRUNCATE. Every other check is made as it runs, against the
// state that it is about to change, and in Cassandra's order: which of two mistakes is reported decides the error's code.
//
// It is a part of the server, not a supported API.
package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/meta"
)

// Plan plans a schema statement or a TRUNCATE.
func Plan(scope *request.Scope, statement syntax.Statement) (*Statement, error) {
	p := dispatch(statement)
	if p == nil {
		return nil, fmt.Errorf("%T is not a schema statement", statement)
	}
	var err error
	p.Name.Keyspace, err = scope.KeyspaceName(p.Name.Keyspace)
	if err != nil {
		return nil, err
	}
	switch s := statement.(type) {
	case *syntax.CreateView:
		err = checkViewSyntax(s, p.Name.Keyspace, len(scope.Variables))
	case *syntax.CreateTable:
		if len(s.PrimaryKey.Partition) == 0 {
			err = failure.Invalidf("No PRIMARY KEY specifed for table '%s' (exactly one required)", s.Table)
		}
	case *syntax.Truncate:
		_, err = scope.Table(p.Name.Keyspace, p.Name.Name)
	}
	if err != nil {
		return nil, err
	}
	if len(scope.Variables) > 0 {
		return nil, failure.Invalidf("Bind variables are not allowed in schema statements")
	}
	return p, nil
}

func dispatch(statement syntax.Statement) *Statement {
	switch s := statement.(type) {
	case *syntax.CreateKeyspace:
		return planOf(syntax.Name{Keyspace: s.Keyspace}, s, (*edit).createKeyspace)
	case *syntax.AlterKeyspace:
		return planOf(syntax.Name{Keyspace: s.Keyspace}, s, (*edit).alterKeyspace)
	case *syntax.DropKeyspace:
		return planOf(syntax.Name{Keyspace: s.Keyspace}, s, (*edit).dropKeyspace)
	case *syntax.CreateTable:
		return planOf(s.Table, s, (*edit).createTable)
	case *syntax.AlterTable:
		return planOf(s.Table, s, (*edit).alterTable)
	case *syntax.DropTable:
		return planOf(s.Table, s, (*edit).dropTable)
	case *syntax.Truncate:
		return planOf(s.Table, s, (*edit).truncate)
	case *syntax.CreateType:
		return planOf(s.Type, s, (*edit).createType)
	case *syntax.AlterType:
		return planOf(s.Type, s, (*edit).alterType)
	case *syntax.DropType:
		return planOf(s.Type, s, (*edit).dropType)
	case *syntax.CreateIndex:
		return planOf(s.Table, s, (*edit).createIndex)
	case *syntax.DropIndex:
		return planOf(s.Index, s, (*edit).dropIndex)
	case *syntax.CreateView:
		return planOf(s.View, s, (*edit).createView)
	case *syntax.AlterView:
		return planOf(s.View, s, (*edit).alterView)
	case *syntax.DropView:
		return planOf(s.View, s, (*edit).dropView)
	case *syntax.CreateFunction:
		return planOf(s.Function, s, (*edit).createFunction)
	case *syntax.DropFunction:
		return &Statement{s.Function, func(e *edit) error { return e.dropFunction(functionNoun, s.Parameters, s.IfExists) }}
	case *syntax.CreateAggregate:
		return planOf(s.Aggregate, s, (*edit).createAggregate)
	case *syntax.DropAggregate:
		return &Statement{s.Aggregate, func(e *edit) error { return e.dropFunction(aggregateNoun, s.Parameters, s.IfExists) }}
	case *syntax.CreateTrigger:
		return planOf(s.Table, s, (*edit).createTrigger)
	case *syntax.DropTrigger:
		return planOf(s.Table, s, (*edit).dropTrigger)
	default:
		return nil
	}
}

// Statement is the plan of a schema statement. Whoever runs it makes the change.
type Statement struct {
	Name  syntax.Name // what it is about, with its keyspace
	apply func(*edit) error
}

func planOf[S any](name syntax.Name, statement S, apply func(*edit, S) error) *Statement {
	return &Statement{Name: name, apply: func(e *edit) error { return apply(e, statement) }}
}

// Decide returns the change that the statement makes to a state, or nil, and leaves the answer in r.Result.
// It has no other effect.
func (p *Statement) Decide(r *request.Request, state *meta.State) (*meta.Change, error) {
	e := edit{request: r, state: state, name: p.Name, keyspace: state.Schema[p.Name.Keyspace]}
	if err := p.apply(&e); err != nil {
		return nil, err
	}
	if e.event != nil && e.event.Change != protocol.Dropped {
		if err := checkTypeSizes(e.change.Keyspaces[e.event.Keyspace]); err != nil {
			return nil, err
		}
	}
	r.Result.SchemaChange, r.Result.Warnings = e.event, append(r.Result.Warnings, e.warnings...)
	return e.change, nil
}

// edit is one attempt to apply a statement to a state. If it leaves change nil, there was nothing to do.
type edit struct {
	request  *request.Request
	state    *meta.State
	name     syntax.Name      // what the statement is about, with its keyspace
	keyspace *schema.Keyspace // nil if there is none of that name

	change   *meta.Change
	event    *protocol.SchemaChange
	warnings []string
}

// commit makes keyspace, which is nil for a drop, the edit's outcome.
func (e *edit) commit(keyspace *schema.Keyspace, kind protocol.ChangeKind, target protocol.ChangeTarget, name string) {
	e.change = &meta.Change{Keyspaces: map[string]*schema.Keyspace{e.name.Keyspace: keyspace}}
	e.event = &protocol.SchemaChange{Change: kind, Target: target, Keyspace: e.name.Keyspace, Name: name}
}

// commitTables adds or replaces a table, and with it any views that change too.
func (e *edit) commitTables(kind protocol.ChangeKind, table *schema.Table, views ...*schema.Table) {
	keyspace := e.keyspace.Clone()
	keyspace.Tables[table.Name] = table.Seal()
	for _, view := range views {
		keyspace.Tables[view.Name] = view.Seal()
	}
	e.commit(keyspace, kind, protocol.TargetTable, table.Name)
}

func (e *edit) warnf(format string, args ...any) {
	e.warnings = append(e.warnings, fmt.Sprintf(format, args...))
}

// warnSwitchedOff tells of a setting that Cassandra will need, unless cassd was given it too.
func (e *edit) warnSwitchedOff(state request.Feature, feature, setting string) {
	warning := fmt.Sprintf("Cassandra ships with %s switched off: it will need %s: true in cassandra.yaml.",
		feature, setting)
	if state == request.Unconfigured && !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}

// table returns the table or view that the statement names, or nil.
func (e *edit) table() *schema.Table { return e.state.Schema.Table(e.name.Keyspace, e.name.Name) }

// scope is for the terms in a statement, which has no bind markers.
func (e *edit) scope() *request.Scope {
	return &request.Scope{Schema: e.state.Schema, DefaultKeyspace: e.name.Keyspace}
}

func (e *edit) missingKeyspace() error {
	return failure.Invalidf("Keyspace '%s' doesn't exist", e.name.Keyspace)
}

// systemKeyspace returns the one whose name the statement has, in any letter case, or nil.
func (e *edit) systemKeyspace() *schema.Keyspace {
	if k := e.state.Schema[strings.ToLower(e.name.Keyspace)]; k != nil && k.System {
		return k
	}
	return nil
}

// isNodeLocal tells the system keyspaces that nothing may change from those whose replication may be altered.
func (e *edit) isNodeLocal() bool {
	k := e.systemKeyspace()
	return k != nil && (k.Virtual || k.Replication.Strategy == schema.LocalStrategy)
}

// protect refuses a statement that needs a permission on a part of a system keyspace.
func (e *edit) protect(permission, resourceKind string, resource any) error {
	switch {
	case e.isNodeLocal():
		return failure.Unauthorizedf("%s keyspace is not user-modifiable.", e.name.Keyspace)
	case e.keyspace != nil && e.keyspace.System:
		return failure.Unauthorizedf("Cannot %s <%s %s>", permission, resourceKind, resource)
	default:
		return nil
	}
}

func (e *edit) protectTable(permission string) error { return e.protect(permission, "table", e.name) }

func (e *edit) protectAllTables(permission string) error {
	return e.protect(permission, "all tables in", e.name.Keyspace)
}

// protectNodeLocal is the refusal for the statements that Cassandra's check of permissions lets through.
func (e *edit) protectNodeLocal() error {
	if e.isNodeLocal() {
		return failure.Invalidf("System keyspace '%s' is not user-modifiable", e.name.Keyspace)
	}
	return nil
}

// unless drops an error that IF EXISTS or IF NOT EXISTS excuses.
func unless(excused bool, err error) error {
	if excused {
		return nil
	}
	return err
}

// isWord reports whether a name is fit for a keyspace, a table or an index.
func isWord(name string) bool { return name != "" && !strings.ContainsFunc(name, isNotWordCharacter) }

func isNotWordCharacter(c rune) bool {
	return c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
}
