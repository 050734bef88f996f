// Package lint gives the advisor's findings on files of CQL, with no server. It has no rules of its own about models: it
// runs each statement, and notes where the advisor spoke. It is a part of the server, not a supported API.
//
// Files that write no rows run on a schema alone. The others need a ring with a store in memory, since a dry run finds every
// table empty: tombstone-read, queue-pattern, row-deletes and large-partition judge what earlier statements have left, and
// a conditional write shows the advisor its cells only if the stored row meets its condition.
package lint

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
)

// The rules that only lint has.
const (
	Refused          = "refused"
	NoJoins          = "no-joins"
	RelationalSchema = "relational-schema"
	Template         = "template"
)

// Finding is a mistake at a place in a file.
type Finding struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Rule     string `json:"rule"`
	Keyspace string `json:"keyspace,omitempty"`
	Table    string `json:"table,omitempty"`
	Problem  string `json:"problem"`
	Remedy   string `json:"remedy,omitempty"` // CQL
}

// Report is the outcome for a set of files.
type Report struct {
	Findings   []Finding `json:"findings"`
	Statements int       `json:"statements"`
	// Unchecked counts the statements that were not run: the shell's commands, those about roles and user code, those
	// with placeholders, the rest of a relational schema, and those that need something which could not be created.
	Unchecked int `json:"unchecked"`
}

const (
	datacenter = "datacenter1"
	cacheBytes = 32 << 20
)

type linter struct {
	Report
	ctx      context.Context
	backend  request.Backend
	executor *cql.Executor
	advisor  *advisor.Advisor

	script *script // the one in hand
	line   int
	// hasSamples says that the statement in hand runs with values that lint made up.
	hasSamples bool

	keyspaces
	lost    map[string]bool // the names of what a file defines and lint could not create
	inserts map[string]int  // by shape, how often an INSERT has been given samples
	hits    map[findingID][]hit
}

type findingID struct {
	rule                       advisor.Rule
	keyspace, table, statement string
}

func idOf(f *advisor.Finding) findingID { return findingID{f.Rule, f.Keyspace, f.Table, f.Statement} }

type hit struct {
	script *script
	line   int
}

// Check lints the files as one application. An error is lint's own failure, never a file's.
func Check(ctx context.Context, files []File) (report Report, err error) {
	l := &linter{ctx: ctx, lost: map[string]bool{}, inserts: map[string]int{}, hits: map[findingID][]hit{}}
	scripts := make([]*script, len(files))
	for i, file := range files {
		scripts[i] = parseScript(file)
	}
	linkRelational(scripts)
	now := new(clock.Clock)
	l.backend = backend.SchemaOnly(system.Keyspaces(), datacenter)
	if slices.ContainsFunc(scripts, (*script).writesRows) {
		stored, openErr := ring.Open(context.Background(), ring.Config{
			Store:      engine.Config{Memory: true, CacheBytes: cacheBytes, Clock: now, Logger: slog.New(slog.DiscardHandler)},
			Datacenter: datacenter, Rack: "rack1", SystemKeyspaces: system.Keyspaces(),
		})
		if openErr != nil {
			return report, openErr
		}
		defer func() { err = errors.Join(err, stored.Close()) }()
		l.backend = backend.Ring(stored)
	}
	l.advisor = advisor.New(advisor.Config{MaxPerRule: math.MaxInt, OnHit: l.noteHit})
	settings := request.DefaultSettings()
	settings.SASI = true // see reportSASI
	settings.Functions, settings.ScriptedFunctions = true, true
	l.executor = cql.New(cql.Config{Backend: l.backend, Clock: now, Advisor: l.advisor, Settings: &settings})

	l.keyspaces = newKeyspaces(scripts)
	for _, script := range inRunningOrder(scripts) {
		l.script = script
		l.inUse = ""
		for _, s := range l.script.statements {
			l.line, l.Statements = s.Line, l.Statements+1
			l.check(s)
			if ctx.Err() != nil {
				return report, ctx.Err()
			}
		}
		l.script.after = l.schema()
	}
	l.addSketches(scripts)
	l.addAdvice()
	l.sortFindings(files)
	return l.Report, nil
}

func (s *script) writesRows() bool {
	return slices.ContainsFunc(s.statements, func(s *statement) bool {
		return s.tree != nil && s.startsWith("insert", "update", "delete", "begin")
	})
}

func (l *linter) schema() schema.Schema { return l.backend.State().Schema }

func (l *linter) report(f Finding) {
	f.File, f.Line = l.script.name, cmp.Or(f.Line, l.line)
	l.Findings = append(l.Findings, f)
}

func (l *linter) noteHit(f advisor.Finding) {
	// Among many rows, a plain write with markers may be meant for another row, or for a batch that has a condition.
	if f.Rule == advisor.MixedConditionalWrites && l.hasSamples && len(l.schema().Table(f.Keyspace, f.Table).Clustering) > 0 {
		return
	}
	known := l.hits[idOf(&f)]
	if len(known) == 0 || !f.IsAboutTable() && known[len(known)-1].script != l.script {
		l.hits[idOf(&f)] = append(known, hit{l.script, l.line})
	}
}

// addAdvice waits for the end, since a later statement can withdraw a finding.
func (l *linter) addAdvice() {
	for _, f := range l.advisor.Findings() {
		for _, at := range l.hits[idOf(&f)] {
			// A later migration has dropped the table. A script that cleans up after itself has mended nothing.
			if f.IsAboutTable() && at.script.after.Table(f.Keyspace, f.Table) != nil && l.schema().Table(f.Keyspace, f.Table) == nil {
				continue
			}
			l.script, l.line = at.script, at.line
			l.report(Finding{Rule: f.Rule.String(), Keyspace: f.Keyspace, Table: f.Table, Problem: f.Problem, Remedy: f.Remedy})
		}
	}
}

func (l *linter) sortFindings(files []File) {
	order := map[string]int{}
	for i, file := range files {
		order[file.Name] = i
	}
	slices.SortStableFunc(l.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(order[a.File], order[b.File]), cmp.Compare(a.Line, b.Line))
	})
}

func (l *linter) check(s *statement) {
	switch {
	case s.isCommand:
		l.Unchecked++
	case s.relational != nil && !l.isCQL(s):
		l.standIn(s)
	case s.isConstraint: // its table has taken it
	case s.parseError != nil:
		l.refuse(s, "", s.parseError)
	case !isRunnable(s.tree):
		l.Unchecked++
		l.lose(s)
	default:
		keyspace, err := l.enterKeyspace(s)
		if err == nil {
			err = l.run(s, keyspace)
		}
		if err != nil {
			l.refuse(s, keyspace, err)
		} else {
			l.reportSASI(s)
		}
	}
}

// isRunnable is false for what depends on a cluster's logins or on its Java classes.
func isRunnable(tree syntax.Statement) bool {
	switch tree.(type) {
	case *syntax.CreateRole, *syntax.AlterRole, *syntax.DropRole, *syntax.GrantRole, *syntax.RevokeRole,
		*syntax.GrantPermission, *syntax.RevokePermission, *syntax.ListRoles, *syntax.ListUsers, *syntax.ListPermissions,
		*syntax.AddIdentity, *syntax.DropIdentity, *syntax.CreateTrigger, *syntax.DropTrigger:
		return false
	default:
		return true
	}
}

func (l *linter) run(s *statement, keyspace string) error {
	switch tree := s.tree.(type) {
	case *syntax.CreateKeyspace:
		return l.createKeyspace(tree)
	case *syntax.AlterKeyspace:
		return l.setOptions("ALTER", tree.Keyspace, tree.Properties)
	}
	session := l.newSession()
	planned, err := session.Plan([]byte(s.Text), keyspace)
	if err != nil || l.namesSystemTable(s, keyspace) { // whose rows come from a running node
		return err
	}
	values, complete := l.samplesFor(s.tree, planned)
	if !complete {
		l.Unchecked++
		return nil
	}
	l.hasSamples = len(values) > 0
	err = session.Execute(planned, l.newRequest(values))
	if function.IsNotRun(err) {
		l.Unchecked++
		return nil
	}
	if err != nil && isArtefact(err, l.hasSamples) {
		return nil
	}
	return err
}

func (l *linter) namesSystemTable(s *statement, keyspace string) bool {
	return !s.altersSchema() && slices.ContainsFunc(s.needs, func(name syntax.Name) bool {
		home := l.schema()[cmp.Or(name.Keyspace, keyspace)]
		return name.Name != "" && home != nil && home.System
	})
}

func (l *linter) newSession() *cql.Session {
	session := l.executor.NewSession()
	session.SetSender(advisor.Person)
	return session
}

// newRequest has paging off, since some queries are refused only with it on.
func (l *linter) newRequest(values [][]byte) *request.Request {
	return &request.Request{Context: l.ctx, Options: protocol.Options{
		Values: values, Consistency: protocol.One, SerialConsistency: protocol.Serial,
	}}
}

// plans reports whether a text would be prepared.
func (l *linter) plans(text string) bool {
	_, err := l.newSession().Plan([]byte(text), "")
	return err == nil
}

// execute runs a statement of lint's own.
func (l *linter) execute(text string) error {
	session := l.newSession()
	planned, err := session.Plan([]byte(text), "")
	if err != nil {
		return err
	}
	return session.Execute(planned, l.newRequest(nil))
}
