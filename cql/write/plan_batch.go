package write

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// PlanBatch plans a BATCH.
func PlanBatch(scope *request.Scope, written *syntax.Batch) (*Batch, error) {
	batch := &Batch{Kind: written.Kind, Statements: make([]*Statement, len(written.Statements))}
	var err error
	for i, statement := range written.Statements {
		batch.Statements[i], err = Plan(scope, statement)
		if err != nil {
			return nil, err
		}
	}
	receiver := resultset.Column{Keyspace: "[batch]", Table: "[batch]", Name: "[timestamp]", Type: value.Bigint}
	batch.timestamp, err = bindOptional(scope, written.Using.Timestamp, receiver)
	if err != nil {
		return nil, err
	}
	if written.Using.TTL != nil {
		return nil, failure.Invalidf("Global TTL on the BATCH statement is not supported.")
	}
	return batch, batch.check()
}

// check refuses statements that cannot share a batch of this kind.
func (b *Batch) check() error {
	counters := b.has(func(s *Statement) bool { return s.Table.HasCounters() })
	others := b.has(func(s *Statement) bool { return !s.Table.HasCounters() })
	virtual := b.has(func(s *Statement) bool { return s.virtual })
	system := b.has(func(s *Statement) bool { return s.Table.Computed })
	stamped, conditional := b.timestamp != nil, b.IsConditional()
	switch {
	case stamped && conditional:
		return failure.Invalidf("Cannot provide custom timestamp for conditional BATCH")
	case stamped && b.Kind == syntax.CounterBatch:
		return failure.Invalidf("Cannot provide custom timestamp for counter BATCH")
	case stamped && b.has(func(s *Statement) bool { return s.timestamp != nil }):
		return failure.Invalidf("Timestamp must be set either on BATCH or individual statements")
	case stamped && counters:
		return failure.Invalidf("Cannot provide custom timestamp for a BATCH containing counters")
	case others && b.Kind == syntax.CounterBatch:
		return failure.Invalidf("Cannot include non-counter statement in a counter batch")
	case counters && others:
		return failure.Invalidf("Counter and non-counter mutations cannot exist in the same batch")
	case counters && b.Kind == syntax.LoggedBatch:
		return failure.Invalidf("Cannot include a counter statement in a logged batch")
	case virtual && b.Kind == syntax.LoggedBatch:
		return failure.Invalidf("Cannot include a virtual table statement in a logged batch")
	case b.has(func(s *Statement) bool { return s.Table.Keyspace == request.ControlKeyspace }):
		return failure.Invalidf("Cannot include a statement on system_cassd in a batch: send each on its own")
	case system && b.has(func(s *Statement) bool { return !s.Table.Computed }):
		return failure.Invalidf("A batch that mixes system tables with others is not supported by cassd: send two batches")
	case system && stamped && !virtual:
		return errSystemTimestamp
	case conditional && b.spansTables():
		return failure.Invalidf("Batch with conditions cannot span multiple tables")
	default:
		return nil
	}
}
