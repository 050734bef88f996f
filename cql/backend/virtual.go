package backend

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// Virtual serves the computed tables from the request's System and Controls, and leaves the stored ones to its backend.
type Virtual struct{ request.Backend }

// Write implements request.Backend.
func (v Virtual) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	if len(updates) > 0 && updates[0].Table.Computed {
		return r.Controls.Write(r, updates)
	}
	return v.Backend.Write(r, updates, isLogged)
}

// Read implements request.Backend.
func (v Virtual) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	switch {
	case !query.Table.Computed:
		return v.Backend.Read(r, query, visit)
	case query.Table.Keyspace == request.ControlKeyspace:
		return readComputed(r, r.Controls, query, visit)
	default:
		return readComputed(r, r.System, query, visit)
	}
}

// readComputed puts a system table's rows in the form of stored ones, so that the ordinary SELECT code reads them.
func readComputed(r *request.Request, source request.System, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	var updates []mutation.Update
	var malformed error
	keys := query.Keys
	if query.IsRange {
		keys = nil
	}
	err := source.Rows(r, query.Table, keys, func(values ...[]byte) {
		update, err := insertion(query.Table, slices.Clone(values))
		updates, malformed = append(updates, update), cmp.Or(malformed, err)
	})
	if err = cmp.Or(err, malformed); err != nil {
		return err
	}
	return readUpdates(r, mutation.Coalesce(updates), query, visit)
}

// readUpdates reads a table that holds just those updates.
func readUpdates(r *request.Request, updates []mutation.Update, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	var cursor mutation.Cursor
	cursor.Open(r.Context, mutation.NewMemoryStream(updates, query), query)
	return cmp.Or(visit(&cursor), cursor.Close())
}

func insertion(table *schema.Table, values [][]byte) (mutation.Update, error) {
	keyEnd := len(table.PartitionKey)
	row := mutation.Row{Clustering: values[keyEnd : keyEnd+len(table.Clustering)], Marker: mutation.Marker{Present: true}}
	row.Key = mutation.AppendClusteringKey(nil, table, row.Clustering)
	update := mutation.Update{Table: table, Key: mutation.PartitionKeyOf(mutation.AppendPartitionKey(nil, values[:keyEnd]))}
	for i, column := range table.Columns {
		if column.IsKey() || values[i] == nil {
			continue
		}
		target := &row
		if column.Kind == schema.Static {
			target = &update.Static
		}
		var err error
		target.Cells, err = mutation.AppendCells(target.Cells, column, values[i], mutation.Stamp{}, mutation.ListPosition{})
		if err != nil {
			return update, err
		}
	}
	update.Rows = []mutation.Row{row}
	return update, nil
}
