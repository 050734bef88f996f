package write

import (
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
)

// Run executes the statement.
func (s *Statement) Run(r *request.Request) error {
	if err := s.check(); err != nil {
		return err
	}
	if err := s.guardAlone(r); err != nil {
		return err
	}
	if s.IsConditional() {
		return runConditional(r, []step{{s, r.Values}}, false)
	}
	b := newBuilder(r)
	defer b.release()
	if err := b.addStatement(step{s, r.Values}, r.WriteTime()); err != nil {
		return err
	}
	if err := checkUpdates(r, b.updates); err != nil {
		return err
	}
	return r.Write(withoutEmpty(b.updates), false)
}

// Run executes the batch.
func (b *Batch) Run(r *request.Request) error {
	steps := make([]step, len(b.Statements))
	for i, statement := range b.Statements {
		steps[i] = step{statement, r.Values}
	}
	return b.run(r, steps)
}

// Item is one statement of the protocol's BATCH message, with a value for each of its bind markers.
type Item struct {
	Plan   request.Plan
	Values [][]byte
}

// RunBatch executes the protocol's BATCH message. It refuses a plan that is not a *Statement.
func RunBatch(r *request.Request, kind syntax.BatchKind, items []Item) error {
	batch, steps := Batch{Kind: kind, Statements: make([]*Statement, len(items))}, make([]step, len(items))
	for i, item := range items {
		statement, ok := item.Plan.(*Statement)
		if !ok {
			return errNotAWrite
		}
		batch.Statements[i], steps[i] = statement, step{statement, item.Values}
	}
	if err := batch.check(); err != nil {
		return err
	}
	return batch.run(r, steps)
}

// step is a statement with the values of its bind markers.
type step struct {
	*Statement
	bound [][]byte
}

func (b *Batch) run(r *request.Request, steps []step) error {
	for _, statement := range b.Statements {
		if err := statement.check(); err != nil {
			return err
		}
	}
	if err := b.guard(r); err != nil {
		return err
	}
	if b.IsConditional() {
		return runConditional(r, steps, true)
	}
	written, err := evaluateTimestamp(r, b.timestamp, r.WriteTime())
	if err != nil {
		return err
	}
	built := newBuilder(r)
	defer built.release()
	if err := built.checkKeysFirst(steps); err != nil {
		return err
	}
	for _, step := range steps {
		if err := built.addStatement(step, written); err != nil {
			return err
		}
	}
	updates := mutation.Coalesce(built.updates)
	if err := checkUpdates(r, updates); err != nil {
		return err
	}
	if err := checkBatch(r, b.Kind, updates); err != nil {
		return err
	}
	return r.Write(withoutEmpty(updates), b.Kind == syntax.LoggedBatch)
}

// withoutEmpty leaves out the updates that change nothing, as when every value is unset. They count towards a
// batch's limits, so they go last of all.
func withoutEmpty(updates []mutation.Update) []mutation.Update {
	for i := range updates {
		if updates[i].IsEmpty() {
			return slices.DeleteFunc(updates, func(u mutation.Update) bool { return u.IsEmpty() })
		}
	}
	return updates
}
