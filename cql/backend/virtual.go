package backend

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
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

// ReadComputed puts a system table's rows in the form of stored ones, so that the ordinary SELECT code reads them.
func ReadComputed(r *request.Request, source request.System, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	var updates []mutation.Update
	var malformed error
	keys := query.Keys
	if query.IsRange {
		keys = nil
	}
	err := source.Rows(r, query.Table, keys, func(values ...[]byte) {
		update, err := Insertion(query.Table, slices.Clone(values))
		updates, malformed = append(updates, update), cmp.Or(malformed, err)
	})
	if err = cmp.Or(err, malformed); err != nil {
		return err
	}
	updates = mutation.Coalesce(updates)
	if query.IsRange && query.Table.InKeyOrder {
		query = inKeyOrder(updates, *query)
	}
	return readUpdates(r, updates, query, visit)
}

// inKeyOrder turns a query for a range into one that names the partitions which are left of it, sorted by their keys.
func inKeyOrder(updates []mutation.Update, query mutation.Query) *mutation.Query {
	table := query.Table
	query.IsRange, query.Keys = false, nil
	for i := range updates {
		key := updates[i].Key
		isPassed := query.Resume != nil && compareKeys(table, key, query.Resume.Partition) < 0
		if !isPassed && query.First <= key.Token && key.Token <= query.Last {
			query.Keys = append(query.Keys, key)
		}
	}
	slices.SortFunc(query.Keys, func(a, b mutation.PartitionKey) int { return compareKeys(table, a, b) })
	return &query
}

// compareKeys takes any bytes for b, which can come from a forged paging state. The keys of these tables are texts and
// addresses, whose parts sort bytewise.
func compareKeys(table *schema.Table, a, b mutation.PartitionKey) int {
	if len(table.PartitionKey) == 1 {
		return bytes.Compare(a.Bytes, b.Bytes)
	}
	return slices.CompareFunc(partsOf(a.Bytes), partsOf(b.Bytes), bytes.Compare)
}

// partsOf splits a composite key, as far as it is well formed.
func partsOf(key []byte) (parts [][]byte) {
	for len(key) >= 2 {
		end := 2 + int(binary.BigEndian.Uint16(key))
		if end >= len(key) {
			break
		}
		parts, key = append(parts, key[2:end]), key[end+1:]
	}
	return parts
}

// readUpdates reads a table that holds just those updates.
func readUpdates(r *request.Request, updates []mutation.Update, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	var cursor mutation.Cursor
	cursor.Open(r.Context, mutation.NewMemoryStream(updates, query), query)
	return cmp.Or(visit(&cursor), cursor.Close())
}

// Insertion returns the update that writes one computed row, at the time zero.
func Insertion(table *schema.Table, values [][]byte) (mutation.Update, error) {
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
