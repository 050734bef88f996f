package backend

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
)

// Virtual serves the computed tables from the request's System and Controls, and leaves the stored ones to its backend.
type Virtual struct{ request.Backend }

// Write implements request.Backend.
func (v Virtual) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	if len(updates) == 0 || !updates[0].Table.Computed {
		return v.Backend.Write(r, updates, isLogged)
	}
	if updates[0].Table.Keyspace == request.ControlKeyspace {
		return r.Controls.Write(r, updates)
	}
	system, err := r.WritableSystem()
	if err != nil {
		return err
	}
	return system.Write(r, mutation.Coalesce(updates))
}

// CompareAndSet implements request.Backend.
func (v Virtual) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	if !query.Table.Computed {
		return v.Backend.CompareAndSet(r, query, decide)
	}
	system, err := r.WritableSystem()
	if err != nil {
		return err
	}
	return system.CompareAndSet(r, query, decide)
}

// Read implements request.Backend.
func (v Virtual) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	switch {
	case !query.Table.Computed:
		return v.Backend.Read(r, query, visit)
	case query.Table.Keyspace == request.ControlKeyspace:
		return ReadComputed(r, r.Controls, query, visit)
	default:
		return ReadComputed(r, r.System, query, visit)
	}
}
