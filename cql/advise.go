package cql

import (
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
)

// SetSender tells the advisor who sends the session's statements. It must come before the first of them.
func (s *Session) SetSender(sender advisor.Sender) { s.sender = sender }

// subjectOf studies a statement when it first runs.
func (s *Session) subjectOf(statement *Statement) *advisor.Subject {
	subject := statement.subject.Load()
	if subject == nil {
		subject = s.executor.advisor.Study(statement.Text, statement.Tree(), statement.plan, statement.ID != nil, s.schema())
		statement.subject.Store(subject)
	}
	return subject
}

// runAdvised runs a statement's plan, under review if the advisor has an interest in it.
func (s *Session) runAdvised(statement *Statement, r *request.Request) error {
	if s.executor.advisor == nil || !s.subjectOf(statement).IsOfInterest() {
		return statement.plan.Run(r)
	}
	review := s.executor.advisor.Begin(r, s.sender, false)
	review.Add(s.subjectOf(statement))
	return review.Run(func() error { return statement.plan.Run(r) })
}

// runBatchAdvised is runAdvised for the statements of a BATCH message.
func (s *Session) runBatchAdvised(kind syntax.BatchKind, statements []*Statement, r *request.Request, run func() error) error {
	if s.executor.advisor == nil {
		return run()
	}
	review := s.executor.advisor.Begin(r, s.sender, kind == syntax.UnloggedBatch)
	for _, statement := range statements {
		review.Add(s.subjectOf(statement))
	}
	return review.Run(run)
}
