package mutation

import (
	"encoding/binary"
	"sort"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// CellsOf returns the cells of one column.
func (r *Row) CellsOf(column schema.ColumnID) []Cell {
	start := sort.Search(len(r.Cells), func(i int) bool { return r.Cells[i].Column >= column })
	end := start
	for end < len(r.Cells) && r.Cells[end].Column == column {
		end++
	}
	return r.Cells[start:end]
}

// LiveRow is a row as CQL sees it, made of what a Cursor returned. Row is nil where only the static columns exist.
type LiveRow struct {
	Table     *schema.Table
	Partition *Partition
	Row       *Row
}

// Cells returns the cells of a static or regular column.
func (l *LiveRow) Cells(column *schema.Column) []Cell {
	if column.Kind == schema.Static {
		return l.Partition.Static.CellsOf(column.ID)
	}
	if l.Row == nil {
		return nil
	}
	return l.Row.CellsOf(column.ID)
}

// Value returns the value of any column, or nil. It allocates only for an unfrozen collection or user type.
func (l *LiveRow) Value(column *schema.Column) []byte {
	switch column.Kind {
	case schema.PartitionKey:
		return l.Partition.Key.Part(l.Table, column.Position)
	case schema.Clustering:
		if l.Row == nil || column.Position >= len(l.Row.Clustering) {
			return nil
		}
		return l.Row.Clustering[column.Position]
	default:
		return Assemble(column.Type, l.Cells(column))
	}
}

// Assemble returns the value that a column's live cells make, or nil if there are none.
func Assemble(t *value.Type, cells []Cell) []byte {
	if len(cells) == 0 {
		return nil
	}
	if !t.IsMultiCell() {
		return cells[0].Value
	}
	if t.Kind == value.KindUser {
		fields := make([][]byte, len(t.Params))
		for i := range cells {
			// A cell can be newer than the reader's definition of the type.
			if field := FieldOf(cells[i].Path); field < len(fields) {
				fields[field] = cells[i].Value
			}
		}
		return t.Join(fields)
	}
	parts := make([][]byte, 0, len(cells)*len(t.Params))
	for i := range cells {
		if t.Kind != value.KindList {
			parts = append(parts, cells[i].Key)
		}
		if t.Kind != value.KindSet {
			parts = append(parts, cells[i].Value)
		}
	}
	return t.Join(parts)
}

// AppendCells appends the cells that hold a value which is not null. For a list, position gives each element's path.
func AppendCells(cells []Cell, column *schema.Column, v []byte, stamp Stamp, position ListPosition) ([]Cell, error) {
	t, cell := column.Type, Cell{Column: column.ID, Stamp: stamp}
	if !t.IsMultiCell() {
		cell.Value = v
		return append(cells, cell), nil
	}
	parts, err := t.Split(v)
	for i := 0; i < len(parts); i++ {
		switch t.Kind {
		case value.KindList:
			cell.Path, cell.Value = position.path(i), parts[i]
		case value.KindSet:
			cell.Path, cell.Key, cell.Value = KeyPath(t, parts[i]), parts[i], []byte{}
		case value.KindMap:
			cell.Path, cell.Key, cell.Value = KeyPath(t, parts[i]), parts[i], parts[i+1]
			i++
		default:
			cell.Path, cell.Value = FieldPath(i), parts[i]
		}
		if cell.Value != nil {
			cells = append(cells, cell)
		}
	}
	return cells, err
}

// KeyPath is the path of a set's element or a map's key.
func KeyPath(collection *value.Type, key []byte) []byte {
	return collection.Key().AppendOrdered(nil, key)
}

// FieldPath is the path of a user type's field.
func FieldPath(field int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(field)) }

// FieldOf is the inverse of FieldPath.
func FieldOf(path []byte) int { return int(binary.BigEndian.Uint16(path)) }

// ListPosition places a run of elements in a list without reading it. Runs sort by time, which is negated for a
// prepend, so the latest prepend comes first and the latest append last.
type ListPosition struct {
	Time    clock.Micros // from Clock.WriteTime, so that no other run from this node has it
	Node    uint32       // keeps apart the runs that two nodes make at the same time
	Prepend bool
}

func (p ListPosition) path(index int) []byte {
	if p.Prepend {
		p.Time = -p.Time
	}
	path := binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(p.Time)^1<<63)
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(path, p.Node), uint32(index))
}
