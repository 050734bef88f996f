package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/packed"
)

// Check refuses updates that no statement could have made. What is stored is later read by sweeps and builds, which
// trust it. Counter deltas pass only if mayLead.
func Check(updates []mutation.Update, mayLead bool) error {
	for i := range updates {
		u := &updates[i]
		if i > 0 && cmp.Or(cmp.Compare(updates[i-1].Table.Storage, u.Table.Storage), updates[i-1].Key.Compare(u.Key)) >= 0 ||
			!isSound(u, mayLead) {
			return fmt.Errorf("%w: an update does not fit %s.%s", packed.ErrMalformed, u.Table.Keyspace, u.Table.Name)
		}
	}
	return nil
}

func isSound(u *mutation.Update, mayLead bool) bool {
	if u.Table.View != nil || !IsKeyOf(u.Table, u.Key) || !areCellsSound(u.Table, u.Static.Cells, schema.Static, mayLead) {
		return false
	}
	for i := range u.Ranges {
		if t := &u.Ranges[i]; t.IsEmpty() || !isBoundSound(u.Table, &t.Start) || !isBoundSound(u.Table, &t.End) {
			return false
		}
	}
	var buffer [64]byte
	for i := range u.Rows {
		row := &u.Rows[i]
		if i > 0 && bytes.Compare(u.Rows[i-1].Key, row.Key) >= 0 || !isPrefixSound(u.Table, row.Clustering) ||
			len(row.Clustering) < len(u.Table.Clustering) && !u.Table.Compact ||
			!bytes.Equal(row.Key, mutation.AppendClusteringKey(buffer[:0], u.Table, row.Clustering)) ||
			!areCellsSound(u.Table, row.Cells, schema.Regular, mayLead) {
			return false
		}
	}
	return true
}

// IsKeyOf reports whether a partition of the table can have that key.
func IsKeyOf(table *schema.Table, key mutation.PartitionKey) bool {
	rest := key.Bytes
	if len(rest) == 0 || len(rest) > mutation.MaxKeyBytes {
		return false
	}
	if len(table.PartitionKey) == 1 {
		return table.PartitionKey[0].Type.Validate(rest) == nil
	}
	for _, column := range table.PartitionKey {
		if len(rest) < 2 {
			return false
		}
		end := 2 + int(binary.BigEndian.Uint16(rest))
		if end >= len(rest) || column.Type.Validate(rest[2:end]) != nil {
			return false
		}
		rest = rest[end+1:]
	}
	return len(rest) == 0
}

func isPrefixSound(table *schema.Table, values [][]byte) bool {
	for i, v := range values {
		if i == len(table.Clustering) || v != nil && table.Clustering[i].Type.Validate(v) != nil {
			return false
		}
	}
	return true
}

func isBoundSound(table *schema.Table, bound *mutation.Bound) bool {
	return isPrefixSound(table, bound.Values) && bytes.Equal(bound.Key, mutation.NewBound(table, bound.Values, bound.After).Key)
}

func areCellsSound(table *schema.Table, cells []mutation.Cell, kind schema.ColumnKind, mayLead bool) bool {
	for i := range cells {
		cell := &cells[i]
		if i > 0 && cmp.Or(cmp.Compare(cells[i-1].Column, cell.Column), bytes.Compare(cells[i-1].Path, cell.Path)) >= 0 ||
			cell.Kind > mutation.CounterDelta || cell.Kind == mutation.CounterDelta && (!mayLead || len(cell.Value) != 8) {
			return false
		}
		// A dropped column's cells, which may have had another type, are never read.
		column := table.ColumnByID(cell.Column)
		if column != nil && !table.HasDropped(cell.Column, cell.Time) && (column.Kind != kind || !fits(column.Type, cell)) {
			return false
		}
	}
	return true
}

func fits(t *value.Type, cell *mutation.Cell) bool {
	switch {
	case t.Kind == value.KindCounter:
		return cell.Kind > mutation.Counter || cell.Kind == mutation.Counter && mutation.AreShards(cell.Value)
	case cell.Kind != mutation.Plain:
		return cell.Kind == mutation.Tombstone || cell.Kind == mutation.CollectionTombstone
	case !t.IsMultiCell():
		return t.Validate(cell.Value) == nil
	case t.Kind == value.KindUser:
		if len(cell.Path) != len(mutation.FieldPath(0)) {
			return false
		}
		field := mutation.FieldOf(cell.Path)
		return field < len(t.Params) && t.Params[field].Validate(cell.Value) == nil
	}
	return (t.Kind == value.KindList || cell.Key != nil && t.Key().Validate(cell.Key) == nil) &&
		(t.Kind == value.KindSet || t.Elem().Validate(cell.Value) == nil)
}
