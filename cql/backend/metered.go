package backend

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// Metered adds up in a request's Work what reaches its backend.
type Metered struct{ request.Backend }

// Read implements request.Backend. The rows are counted by the plan, which knows when it has done with the cursor.
func (m Metered) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	r.Work.PartitionsRead += max(1, len(query.Keys))
	return m.Backend.Read(r, query, visit)
}

// Write implements request.Backend.
func (m Metered) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	countUpdates(&r.Work, updates)
	return m.Backend.Write(r, updates, isLogged)
}

// CompareAndSet implements request.Backend.
func (m Metered) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	r.Work.PartitionsRead += max(1, len(query.Keys))
	return m.Backend.CompareAndSet(r, query, func(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error) {
		updates, err := decide(rows, at)
		r.Work.Read.Add(rows.Statistics)
		if err != nil {
			return nil, err
		}
		countUpdates(&r.Work, updates)
		return updates, nil
	})
}

func countUpdates(work *request.Work, updates []mutation.Update) {
	for i := range updates {
		update := &updates[i]
		work.RowsWritten += max(1, len(update.Rows)+len(update.Ranges))
		work.BytesWritten += update.Size()
	}
}
