package replica

import (
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

// tableUsage is kept under the table's ID, which outlasts ALTER and TRUNCATE, and is made at the table's first use.
type tableUsage struct {
	keyspace, name string
	measure.Table
}

// Usage returns the reads and writes of a table since the node started, or nil if there have been none.
func (r *Replica) Usage(table *schema.Table) *measure.Table {
	if found, known := r.usage.Load(table.ID); known {
		return &found.(*tableUsage).Table
	}
	return nil
}

func (r *Replica) use(table *schema.Table) *measure.Table {
	if usage := r.Usage(table); usage != nil {
		return usage
	}
	found, _ := r.usage.LoadOrStore(table.ID, &tableUsage{keyspace: table.Keyspace, name: table.Name})
	return &found.(*tableUsage).Table
}

func (r *Replica) countRead(query *mutation.Query, began measure.Instant, rows, tombstones int) {
	usage, ended := r.use(query.Table), measure.Now()
	usage.AddRead(began, ended, rows, tombstones)
	if query.IsRange {
		usage.ScanNanos.Add(int64(ended - began))
	}
}

// countWrites counts each partition that was written, with the time that all of them took.
func (r *Replica) countWrites(updates []mutation.Update, began measure.Instant) {
	took := int64(measure.Now() - began)
	for i := range updates {
		r.use(updates[i].Table).WriteNanos.Add(took)
	}
}

// ForgetDropped frees the figures of the tables that a schema does not have.
func (r *Replica) ForgetDropped(current schema.Schema) {
	for id, found := range r.usage.Range {
		usage := found.(*tableUsage)
		if table := current.Table(usage.keyspace, usage.name); table == nil || table.ID != id {
			r.usage.Delete(id)
		}
	}
}
