package write

import (
	"encoding/binary"
	"math"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// apply appends the cells of one operation.
func (b *builder) apply(op *operation, row rowInHand) (err error) {
	var key, v []byte
	if op.key != nil {
		if key, err = op.key.Evaluate(b.r); err != nil {
			return err
		}
	}
	if op.value != nil {
		if v, err = op.value.Evaluate(b.r); err != nil {
			return err
		}
	}
	switch op.action {
	case setColumn:
		return b.setColumn(op.column, v)
	case deleteColumn:
		b.deleteColumn(op.column, b.stamp.Time)
	case increment, decrement:
		return b.count(op, v)
	case addElements, prependValues:
		return b.addElements(op.column, v, op.action == prependValues)
	case removeValues:
		return b.removeValues(op.column, row, v)
	case removeKeys:
		return b.removeKeys(op.column, v)
	case setIndex, deleteIndex:
		return b.setIndex(op, row, key, v)
	case setKey, deleteElement:
		return b.setKey(op, key, v)
	case setField:
		b.put(op.column, mutation.FieldPath(op.field), nil, v)
	}
	return nil
}

// put appends one cell: a tombstone if v is null, and nothing if it is unset.
func (b *builder) put(column *schema.Column, path, key, v []byte) {
	if value.IsUnset(v) {
		return
	}
	cell := mutation.Cell{Column: column.ID, Stamp: b.stamp, Path: path, Key: key, Value: v}
	if v == nil {
		cell.Kind, cell.Stamp = mutation.Tombstone, mutation.Stamp{Time: b.stamp.Time, Expiry: b.r.Now}
	}
	b.cells = append(b.cells, cell)
}

func (b *builder) setColumn(column *schema.Column, v []byte) error {
	if !column.Type.IsMultiCell() || value.IsUnset(v) {
		b.put(column, nil, nil, v)
		return nil
	}
	// The tombstone is a microsecond older than the new elements, or it would kill them too.
	b.deleteColumn(column, b.stamp.Time-1)
	return b.addElements(column, v, false)
}

func (b *builder) deleteColumn(column *schema.Column, written clock.Micros) {
	kind := mutation.Tombstone
	if column.Type.IsMultiCell() {
		kind = mutation.CollectionTombstone
	} else if column.Type.Kind == value.KindCounter {
		kind = mutation.CounterTombstone
	}
	stamp := mutation.Stamp{Time: written, Expiry: b.r.Now}
	b.cells = append(b.cells, mutation.Cell{Column: column.ID, Kind: kind, Stamp: stamp})
}

func (b *builder) count(op *operation, delta []byte) error {
	switch {
	case value.IsUnset(delta):
		return nil
	case len(delta) == 0:
		return failure.Invalidf("Invalid null value for counter increment")
	case op.action == decrement:
		n := value.ToInt64(delta)
		if n == math.MinInt64 {
			return failure.Invalidf("The negation of %d overflows supported counter precision (signed 8 bytes integer)", n)
		}
		delta = value.FromInt64(-n)
	}
	stamp := mutation.Stamp{Time: b.stamp.Time}
	b.cells = append(b.cells, mutation.Cell{Column: op.column.ID, Kind: mutation.CounterDelta, Stamp: stamp, Value: delta})
	return nil
}

func (b *builder) addElements(column *schema.Column, v []byte, prepend bool) (err error) {
	if len(v) == 0 || value.IsUnset(v) {
		return nil
	}
	var position mutation.ListPosition
	if column.Type.Kind == value.KindList {
		position = b.nextListPosition(prepend)
	}
	b.cells, err = mutation.AppendCells(b.cells, column, v, b.stamp, position)
	return err
}

// nextListPosition places a conditional write's elements by its ballot, since the coordinators' clocks may not agree on the
// order of two such writes. No other write has that time, so the node's part is free to number the runs.
func (b *builder) nextListPosition(prepend bool) mutation.ListPosition {
	if !b.isLocked {
		host := b.r.Backend.HostID()
		return mutation.ListPosition{Time: b.r.Clock.WriteTime(), Node: binary.BigEndian.Uint32(host[:]), Prepend: prepend}
	}
	b.listRuns++
	if prepend {
		return mutation.ListPosition{Time: b.ballot, Node: ^b.listRuns, Prepend: true}
	}
	return mutation.ListPosition{Time: b.ballot, Node: b.listRuns}
}

func (b *builder) removeKeys(column *schema.Column, set []byte) error {
	if len(set) == 0 || value.IsUnset(set) {
		return nil
	}
	keys, err := value.SetOf(column.Type.Key()).Split(set)
	for _, key := range keys {
		b.put(column, mutation.KeyPath(column.Type, key), key, nil)
	}
	return err
}

func (b *builder) setKey(op *operation, key, v []byte) error {
	switch {
	case op.action == deleteElement && key == nil:
		return failure.Invalidf("Invalid null set element")
	case op.action == deleteElement && value.IsUnset(key):
		return nil
	case key == nil:
		return failure.Invalidf("Invalid null map key")
	case value.IsUnset(key):
		return failure.Invalidf("Invalid unset map key")
	}
	b.put(op.column, mutation.KeyPath(op.column.Type, key), key, v)
	return nil
}
