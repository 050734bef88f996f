package advisor

import (
	"slices"
	"sync"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// Sender is who sends a session's statements.
type Sender uint8

// The senders.
const (
	Application Sender = iota
	// Person is a shell or a file of statements, which nobody would prepare.
	Person
	// InitScript fills the server before its clients come. It is not counted as their traffic.
	InitScript
)

// maxParts bounds the different statements of one batch that are reviewed, and its partitions that are followed.
const maxParts = 64

// Review follows one request. While that runs, it wraps its backend.
type Review struct {
	request.Backend
	decide request.Decision // of a conditional write
	// reviewDecision is the method decideAndReview, bound once for all requests.
	reviewDecision request.Decision

	advisor *Advisor
	request *request.Request
	sender  Sender

	parts           []*part // one for each shape
	statements      int
	accepted        ruleSet
	isUnloggedBatch bool
	isConditional   bool

	found []Finding
	// These are for the checks that wait for the request's end.
	readsHead bool
	altered   *schema.Table
	probes    []sizeProbe
	wrote     []pendingWriters
	inserted  []pendingInsert
}

var reviews = sync.Pool{New: func() any {
	v := new(Review)
	v.reviewDecision = v.decideAndReview
	return v
}}

// Begin starts the review of a request. Add its statements, and then call Run. isUnloggedBatch is for the protocol's BATCH
// message, which a person sends only through a shell's COPY.
func (a *Advisor) Begin(r *request.Request, sender Sender, isUnloggedBatch bool) *Review {
	v := reviews.Get().(*Review)
	v.advisor, v.request, v.sender, v.isUnloggedBatch = a, r, sender, isUnloggedBatch && sender != Person
	return v
}

// Add adds a statement of the request.
func (v *Review) Add(s *Subject) {
	v.accepted, v.isUnloggedBatch = v.accepted|s.accepted, v.isUnloggedBatch || s.isUnloggedBatch
	v.statements += len(s.parts)
	for _, p := range s.parts {
		v.isConditional = v.isConditional || p.change != nil && p.change.IsConditional()
		if len(v.parts) == maxParts || slices.ContainsFunc(v.parts, func(other *part) bool { return other.shape() == p.shape() }) {
			continue
		}
		v.parts = append(v.parts, p)
		for i := range p.standing {
			v.raise(p, p.standing[i])
		}
		// Stock cqlsh does not name itself, and its COPY sends each token range as text.
		if !s.isPrepared && v.sender == Application && (p.query == nil || !p.query.Where.HasToken()) {
			v.checkUnprepared(p)
		}
	}
}

// Run calls run under review, and returns its error or the advisor's refusal. It ends the review.
func (v *Review) Run(run func() error) error {
	defer v.release()
	v.Backend, v.request.Backend = v.request.Backend, v
	err := v.refusal()
	if err == nil {
		err = run()
	}
	// A read that fails for its tombstones is the worst case of those rules.
	if len(v.parts) == 1 && v.parts[0].query != nil && (err == nil || failure.From(err).Kind == failure.ReadFailure) {
		v.checkTombstonesRead(v.parts[0])
		if err == nil {
			err = v.refusal()
		}
		v.publish()
		return err
	}
	if err == nil {
		v.settle()
	}
	if err == nil || v.refusal() != nil {
		v.publish()
	}
	return err
}

func (v *Review) release() {
	v.request.Backend = v.Backend
	clear(v.parts)
	clear(v.wrote)
	*v = Review{parts: v.parts[:0], wrote: v.wrote[:0], reviewDecision: v.reviewDecision}
	reviews.Put(v)
}

// raise notes a finding, unless it is accepted or already noted.
func (v *Review) raise(about *part, found Finding) {
	isNoted := slices.ContainsFunc(v.found, func(other Finding) bool { return other.identity == found.identity })
	if !isNoted && !(v.accepted | about.accepted).has(found.Rule) {
		v.found = append(v.found, found)
	}
}

// hasRaised lets a rule that a large batch could hit for each row skip the wording of its finding.
func (v *Review) hasRaised(about *part, rule Rule) bool {
	return (v.accepted | about.accepted).has(rule) ||
		slices.ContainsFunc(v.found, func(f Finding) bool { return f.Rule == rule && f.Statement == about.shape() })
}

func (v *Review) hasFound(rule Rule) bool {
	return slices.ContainsFunc(v.found, func(f Finding) bool { return f.Rule == rule })
}

// RefusalError is the advisor's own, as opposed to an error of the statement under review.
type RefusalError struct{ error }

func (e RefusalError) Unwrap() error { return e.error }

// refusal is the error that strict mode gives for what has been found so far, or nil.
func (v *Review) refusal() error {
	if v.advisor.config.Mode != Strict {
		return nil
	}
	for i := range v.found {
		if found := &v.found[i]; !found.measured {
			return RefusalError{failure.Invalidf(
				"Refused by cassd --advise strict, as %s: %s\nTo allow it, put /* %s %[1]s */ in the statement.",
				found.Rule, found.Advice(), acceptMark)}
		}
	}
	return nil
}

func (v *Review) publish() {
	warns := v.advisor.config.Mode != Record && v.refusal() == nil
	for i := range v.found {
		found := &v.found[i]
		v.advisor.record(found)
		if warns {
			v.request.Result.Warnf("cassd advisor, %s: %s", found.Rule, found.Advice())
			v.request.Result.Advice++
		}
	}
}

// settle draws the conclusions that need a write or a schema change to have succeeded.
func (v *Review) settle() {
	for _, p := range v.parts {
		if p.expires.Load() && !v.hasFound(UnboundedPartition) && p.expires.Swap(false) {
			v.advisor.retract(p.table, func(f *Finding) bool { return f.presumed })
		}
	}
	for i := range v.wrote {
		v.wrote[i].remember()
	}
	for _, insert := range v.inserted {
		insert.remember()
	}
	for _, probe := range v.probes {
		v.checkSize(probe)
	}
	if table := v.altered; table != nil {
		accepted := acceptedBy(table.Options.Comment)
		v.advisor.retract(table, func(f *Finding) bool {
			return accepted.has(f.Rule) || f.Rule == UnboundedPartition && !growsForEver(table)
		})
	}
}

// partFor returns the request's first statement on a table, or nil.
func (v *Review) partFor(table *schema.Table) *part {
	for _, p := range v.parts {
		if p.table == table {
			return p
		}
	}
	return nil
}
