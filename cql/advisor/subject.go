package advisor

import (
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/schema"
)

// Subject is what a statement shows without being run. It is good for as long as the statement's plan is.
type Subject struct {
	parts           []*part // more than one in a batch, and none on system tables
	accepted        ruleSet
	isPrepared      bool
	isUnloggedBatch bool
	definesTable    bool
}

// part is one SELECT, INSERT, UPDATE or DELETE.
type part struct {
	tree     syntax.Statement
	table    *schema.Table
	keyspace *schema.Keyspace
	history  *history
	accepted ruleSet // by the table's comment

	query  *read.Select     // nil in a write
	change *write.Statement // nil in a read
	writes writtenColumns
	// standing are the findings that every run of it hits.
	standing []Finding
	// expires is set on a write that gives a TTL to a table that needs one, until the table's finding has been retracted.
	expires atomic.Bool
	// bindsTTL is set on such a write if its TTL is not a literal, and so may turn out to be zero.
	bindsTTL bool

	shaping sync.Once
	shaped  string
}

// shape is put off until it is needed, which for a prepared statement with no findings is never.
func (p *part) shape() string {
	p.shaping.Do(func() { p.shaped = clip(syntax.Shape(p.tree, p.table.Keyspace)) })
	return p.shaped
}

func (p *part) finding(rule Rule, problem string, remedy ...string) Finding {
	return newFinding(rule, p.table, p.shape(), problem, remedy...)
}

// Study looks at a statement, given its text, its tree, and the plan that was made of it against that schema.
func (a *Advisor) Study(text string, tree syntax.Statement, plan request.Plan, isPrepared bool, current schema.Schema) *Subject {
	s := &Subject{accepted: acceptedIn(text), isPrepared: isPrepared}
	add := func(p *part) {
		p.keyspace = current[p.table.Keyspace]
		if p.keyspace == nil || p.keyspace.System {
			return
		}
		p.history, p.accepted = a.historyOf(p.table, current), acceptedBy(p.table.Options.Comment)
		if p.query != nil {
			p.studyQuery()
		} else {
			p.studyWrite()
		}
		s.parts = append(s.parts, p)
	}
	switch plan := plan.(type) {
	case *read.Select:
		add(&part{tree: tree, table: plan.Table, query: plan})
	case *write.Statement:
		add(&part{tree: tree, table: plan.Table, change: plan})
	case *write.Batch:
		s.isUnloggedBatch = plan.Kind == syntax.UnloggedBatch
		for i, tree := range tree.(*syntax.Batch).Statements {
			add(&part{tree: tree, table: plan.Statements[i].Table, change: plan.Statements[i]})
		}
	}
	switch tree.(type) {
	case *syntax.CreateTable, *syntax.AlterTable, *syntax.CreateView, *syntax.AlterView:
		s.definesTable = true
	}
	return s
}

// IsOfInterest reports whether any rule could apply to the statement.
func (s *Subject) IsOfInterest() bool { return len(s.parts) > 0 || s.definesTable }
