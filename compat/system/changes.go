package system

import (
	"bytes"
	"maps"
	"slices"

	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// rowChange is what a write would do to one row. before is nil if it adds the row, and after if it deletes it.
type rowChange struct {
	table         *schema.Table
	before, after row
}

// either returns a form of the row, for its key.
func (c rowChange) either() row {
	if c.after != nil {
		return c.after
	}
	return c.before
}

// changesBy merges coalesced updates with the present rows by the rules of stored ones, and returns the rows that then differ.
func (now snapshot) changesBy(r *request.Request, updates []mutation.Update) (changes []rowChange, err error) {
	var present []mutation.Update
	for i, update := range updates {
		if slices.ContainsFunc(update.Rows, expires) {
			return nil, failure.Invalidf("A TTL in a system table is not supported by cassd")
		}
		if i == 0 || update.Table != updates[i-1].Table {
			present, err = backend.ComputedPartitions(r, now, update.Table)
			if err != nil {
				return nil, err
			}
		}
		versions := []mutation.Update{update}
		var before map[string]row
		if at, found := slices.BinarySearchFunc(present, update.Key, compareKey); found {
			before, versions = liveRows(present[at]), append(versions, present[at])
		}
		after := liveRows(mutation.Coalesce(versions)[0])
		for key, old := range before {
			if after[key] == nil {
				changes = append(changes, rowChange{table: update.Table, before: old})
			}
		}
		for key, fresh := range after {
			if !maps.EqualFunc(before[key], fresh, bytes.Equal) {
				changes = append(changes, rowChange{update.Table, before[key], fresh})
			}
		}
	}
	return changes, nil
}

func compareKey(update mutation.Update, key mutation.PartitionKey) int {
	return update.Key.Compare(key)
}

func expires(r mutation.Row) bool {
	return r.Marker.TTL != 0 || slices.ContainsFunc(r.Cells, func(cell mutation.Cell) bool { return cell.TTL != 0 })
}

// liveRows returns the rows that a partition would have if it held just that update, by their clustering keys.
func liveRows(update mutation.Update) map[string]row {
	rows, table := map[string]row{}, update.Table
	for i := range update.Rows {
		stored, covering := &update.Rows[i], update.Deletion
		for j := range update.Ranges {
			covering = covering.Over(stored, &update.Ranges[j])
		}
		mutation.Judge{Table: table}.KeepLive(stored, covering)
		if stored.IsEmpty() {
			continue
		}
		live := mutation.LiveRow{Table: table, Partition: &mutation.Partition{Key: update.Key}, Row: stored}
		values := row{}
		for _, column := range table.Columns {
			values[column.Name] = live.Value(column)
		}
		rows[string(stored.Key)] = values
	}
	return rows
}

func rowOf(table *schema.Table, values [][]byte) row {
	r := row{}
	for i, column := range table.Columns {
		r[column.Name] = values[i]
	}
	return r
}
