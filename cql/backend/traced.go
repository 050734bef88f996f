package backend

import (
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// Traced records the steps of a request that has a Trace.
type Traced struct{ request.Backend }

// Read implements request.Backend.
func (t Traced) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	traceQuery(r, query)
	return t.Backend.Read(r, query, func(cursor *mutation.Cursor) error {
		err := visit(cursor)
		r.Trace.Stepf("Read %d live rows and %d tombstone cells", cursor.LiveRows, cursor.Tombstones)
		return err
	})
}

func traceQuery(r *request.Request, query *mutation.Query) {
	table := query.Table
	switch {
	case query.IsRange:
		r.Trace.Stepf("Executing range query on %s.%s", table.Keyspace, table.Name)
	case len(query.Keys) == 1:
		r.Trace.Stepf("Executing single-partition query on %s.%s", table.Keyspace, table.Name)
	default:
		r.Trace.Stepf("Executing query for %d partitions on %s.%s", len(query.Keys), table.Keyspace, table.Name)
	}
	for _, lookup := range query.Lookups {
		r.Trace.Stepf("Index %s can serve the query", lookup.Index.Name)
	}
}

// Write implements request.Backend.
func (t Traced) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	traceUpdates(r, updates)
	err := t.Backend.Write(r, updates, isLogged)
	if err == nil {
		r.Trace.Stepf("Applied the write")
	}
	return err
}

// CompareAndSet implements request.Backend.
func (t Traced) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	traceQuery(r, query)
	return t.Backend.CompareAndSet(r, query, func(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error) {
		r.Trace.Stepf("Reading existing values for CAS precondition")
		updates, err := decide(rows, at)
		if len(updates) > 0 {
			r.Trace.Stepf("CAS precondition is met")
			traceUpdates(r, updates)
		} else if err == nil {
			r.Trace.Stepf("CAS precondition does not match current values")
		}
		return updates, err
	})
}

func traceUpdates(r *request.Request, updates []mutation.Update) {
	var tables []string
	for i := range updates {
		tables = append(tables, updates[i].Table.Keyspace+"."+updates[i].Table.Name)
	}
	slices.Sort(tables)
	r.Trace.Stepf("Writing %d partition updates to %v", len(updates), slices.Compact(tables))
}
