package backend

import (
	"context"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
)

// Partition names one by its token. Table is nil for none.
type Partition struct {
	Table *schema.Table
	Token mutation.Token
}

// DryRun lets a plan show what it would do. It finds every table empty and changes nothing. It serves one request at a time.
type DryRun struct {
	// First is the first partition that the request has named.
	First Partition

	rowless
	source  request.Backend
	metered Metered
}

// Begin returns the backend for the next request, which sees the state of source.
func (d *DryRun) Begin(source request.Backend) request.Backend {
	*d = DryRun{source: source, metered: Metered{d}}
	return &d.metered
}

// State implements request.Backend.
func (d *DryRun) State() *meta.State { return d.source.State() }

// Alter implements request.Backend.
func (d *DryRun) Alter(_ context.Context, decide request.Alteration) error {
	_, err := decide(d.State())
	return err
}

// Read implements request.Backend.
func (d *DryRun) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	d.noteQuery(query)
	return d.rowless.Read(r, query, visit)
}

// Write implements request.Backend.
func (d *DryRun) Write(_ *request.Request, updates []mutation.Update, _ bool) error {
	if len(updates) > 0 {
		d.note(updates[0].Table, updates[0].Key)
	}
	return nil
}

// CompareAndSet implements request.Backend.
func (d *DryRun) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	d.noteQuery(query)
	return d.rowless.CompareAndSet(r, query, decide)
}

func (d *DryRun) noteQuery(query *mutation.Query) {
	if !query.IsRange && len(query.Keys) > 0 {
		d.note(query.Table, query.Keys[0])
	}
}

func (d *DryRun) note(table *schema.Table, key mutation.PartitionKey) {
	if d.First.Table == nil {
		d.First = Partition{table, key.Token}
	}
}
