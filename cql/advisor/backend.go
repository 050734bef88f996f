package advisor

import (
	"context"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/meta"
)

// A review sees what a request is about to ask of its backend, and in strict mode can refuse it.

// Read implements request.Backend.
func (v *Review) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	if err := v.reading(query); err != nil {
		return err
	}
	return v.Backend.Read(r, query, visit)
}

// Write implements request.Backend.
func (v *Review) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	if err := v.writing(updates); err != nil {
		return err
	}
	return v.Backend.Write(r, updates, isLogged)
}

// CompareAndSet implements request.Backend.
func (v *Review) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	if err := v.reading(query); err != nil {
		return err
	}
	v.decide = decide
	return v.Backend.CompareAndSet(r, query, v.reviewDecision)
}

func (v *Review) decideAndReview(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error) {
	updates, err := v.decide(rows, at)
	if err != nil {
		return nil, err
	}
	return updates, v.writing(updates)
}

// Alter implements request.Backend.
func (v *Review) Alter(ctx context.Context, decide request.Alteration) error {
	return v.Backend.Alter(ctx, func(state *meta.State) (*meta.Change, error) {
		change, err := decide(state)
		event := v.request.Result.SchemaChange
		if err != nil || change == nil || event == nil || event.Target != protocol.TargetTable || event.Change == protocol.Dropped {
			return change, err
		}
		if err := v.defining(change.Keyspaces[event.Keyspace].Tables[event.Name], event.Change == protocol.Created); err != nil {
			v.request.Result.Reset()
			return nil, err
		}
		return change, nil
	})
}

func (v *Review) reading(query *mutation.Query) error {
	p := v.partFor(query.Table)
	switch {
	case p == nil || len(query.Keys) == 0:
	case p.query != nil:
		v.checkKeyCount(p, len(query.Keys))
		v.checkTraffic(p, query.Keys[0])
		v.readsHead = p.readsHead(query)
	case v.isConditional:
		v.checkMixing(p, query.Keys[0])
	}
	return v.refusal()
}

func (v *Review) writing(updates []mutation.Update) error {
	if len(updates) > 1 {
		v.checkSpread(updates)
	}
	for i := range updates {
		update := &updates[i]
		p := v.partFor(update.Table)
		if p == nil {
			continue
		}
		v.checkTombstonesWritten(update)
		v.checkBoundTTL(p, update)
		v.checkTraffic(p, update.Key)
		v.noteGrowth(p, update)
		if !v.isConditional {
			v.checkMixing(p, update.Key)
			v.checkRowDeletes(update)
		}
	}
	return v.refusal()
}

// defining is given a table or a view as it is about to be created or altered.
func (v *Review) defining(table *schema.Table, isNew bool) error {
	if !isNew {
		v.altered = table
		return nil
	}
	keyspace := v.State().Schema[table.Keyspace]
	about := &part{accepted: acceptedBy(table.Options.Comment)}
	if growsForEver(table) {
		found := unboundedFinding(keyspace, table)
		found.presumed = true
		v.raise(about, found)
	}
	if hasFewPartitions(table) {
		v.raise(about, fewPartitionsFinding(keyspace, table))
	}
	return v.refusal()
}
