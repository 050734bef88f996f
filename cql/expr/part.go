package expr

import (
	"bytes"
	"slices"
	"sort"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// extraction takes a field, an element or a slice from a value, or from the cells that hold an unfrozen one.
type extraction struct {
	typ       *value.Type
	fromParts func(run *Run, parts [][]byte) []byte
	narrow    func(run *Run, cells []mutation.Cell) []mutation.Cell
	fromCells func(cells []mutation.Cell) []byte // of those that narrow returns, if there are any
	isSlice   bool
}

// extract reads an unfrozen column's cells directly, so that one element does not cost the whole collection.
func (b *selectorBinder) extract(operand *node, x extraction) *node {
	if operand.cells == nil || !operand.typ.IsMultiCell() {
		return b.extractFromValue(operand, x)
	}
	if operand.column != nil && operand.column.Mask != nil {
		return b.extractMasked(operand, x)
	}
	n := &node{typ: x.typ}
	n.cells = func(run *Run, row *mutation.LiveRow) ([]mutation.Cell, error) {
		cells, err := operand.cells(run, row)
		return x.narrow(run, cells), err
	}
	n.evaluate = func(run *Run, row *mutation.LiveRow) ([]byte, error) {
		cells, err := n.cells(run, row)
		if len(cells) == 0 {
			return nil, err
		}
		return x.fromCells(cells), err
	}
	return n
}

// extractMasked looks for the part in the value that the client may see. Otherwise a write time would tell which keys a
// masked collection has.
func (b *selectorBinder) extractMasked(operand *node, x extraction) *node {
	n := b.extractFromValue(operand, x)
	allIfShown := n.cells
	n.cells = func(run *Run, row *mutation.LiveRow) ([]mutation.Cell, error) {
		cells, err := allIfShown(run, row)
		if run.unmask || operand.typ.Kind == value.KindUser {
			cells = x.narrow(run, cells)
		}
		return cells, err
	}
	return n
}

func (b *selectorBinder) extractFromValue(operand *node, x extraction) *node {
	n := b.combine(x.typ, []*node{operand}, func(run *Run, values [][]byte) ([]byte, error) {
		if values[0] == nil {
			return nil, nil
		}
		parts, err := operand.typ.Split(values[0])
		if err != nil {
			return nil, err
		}
		return x.fromParts(run, parts), nil
	})
	if operand.cells != nil {
		// A part of a frozen value was written with the whole, if it exists.
		n.cells = func(run *Run, row *mutation.LiveRow) ([]mutation.Cell, error) {
			v, err := n.evaluate(run, row)
			if v == nil || x.isSlice && bytes.Equal(v, x.typ.Join(nil)) {
				return nil, err
			}
			return operand.cells(run, row)
		}
	}
	return n
}

func (b *selectorBinder) field(e *syntax.Field) (*node, error) {
	operand, err := b.bind(withoutParentheses(e.Operand), nil)
	if err != nil {
		return nil, err
	}
	t := operand.typ
	if t.Kind != value.KindUser {
		return nil, failure.Invalidf("Invalid field selection: %s of type %s is not a user type", e.Operand, t)
	}
	field := t.FieldIndex(e.Name)
	if field < 0 {
		return nil, failure.Invalidf("%s of type %s has no field %s", e.Operand, t, e.Name)
	}
	path := mutation.FieldPath(field)
	return b.extract(operand, extraction{
		typ:       t.Params[field],
		fromParts: func(_ *Run, parts [][]byte) []byte { return parts[field] },
		narrow: func(_ *Run, cells []mutation.Cell) []mutation.Cell {
			i := slices.IndexFunc(cells, func(cell mutation.Cell) bool { return bytes.Equal(cell.Path, path) })
			if i < 0 {
				return nil
			}
			return cells[i : i+1]
		},
		fromCells: func(cells []mutation.Cell) []byte { return cells[0].Value },
	}), nil
}

// keyRange is the keys of a set or map between two terms, both included. A term that is unset leaves its end open.
type keyRange struct {
	collection *value.Type
	from, to   int // in Run.terms
}

// within returns the positions that the range takes among count keys in order.
func (k keyRange) within(run *Run, count int, key func(i int) []byte) (start, end int) {
	t, from, to := k.collection.Key(), run.terms[k.from], run.terms[k.to]
	end = count
	if !value.IsUnset(from) {
		start = sort.Search(count, func(i int) bool { return t.Compare(key(i), from) >= 0 })
	}
	if !value.IsUnset(to) {
		end = sort.Search(count, func(i int) bool { return t.Compare(key(i), to) > 0 })
	}
	return start, max(start, end)
}

func (k keyRange) ofCells(run *Run, cells []mutation.Cell) []mutation.Cell {
	start, end := k.within(run, len(cells), func(i int) []byte { return cells[i].Key })
	return cells[start:end]
}

func (k keyRange) ofParts(run *Run, parts [][]byte) [][]byte {
	width := len(k.collection.Params)
	start, end := k.within(run, len(parts)/width, func(i int) []byte { return parts[i*width] })
	return parts[start*width : end*width]
}

func (b *selectorBinder) element(e *syntax.Element) (*node, error) {
	operand, err := b.bind(e.Operand, nil)
	if err != nil {
		return nil, err
	}
	t, name := operand.typ, e.Operand.String()
	if !t.IsCollection() {
		return nil, failure.Invalidf("Invalid element selection: %s is of type %s is not a collection", name, t)
	}
	if t.Kind == value.KindList {
		return nil, failure.Invalidf("Element selection is only allowed on sets and maps, but %s is a list", name)
	}
	key, err := Bind(b.scope, e.Key, KeyOf(b.receiver(name, t)))
	if err != nil {
		return nil, err
	}
	slot := b.addTerm(&required{term: key, purpose: "element selection on " + name})
	keys := keyRange{t, slot, slot}
	return b.extract(operand, extraction{
		typ: t.Elem(),
		fromParts: func(run *Run, parts [][]byte) []byte {
			if parts = keys.ofParts(run, parts); len(parts) == 0 {
				return nil
			}
			return parts[len(parts)-1]
		},
		narrow: keys.ofCells,
		fromCells: func(cells []mutation.Cell) []byte {
			if t.Kind == value.KindSet {
				return cells[0].Key
			}
			return cells[0].Value
		},
	}), nil
}

func (b *selectorBinder) slice(e *syntax.Slice) (*node, error) {
	operand, err := b.bind(e.Operand, nil)
	if err != nil {
		return nil, err
	}
	t, name := operand.typ, e.Operand.String()
	if !t.IsCollection() {
		return nil, failure.Invalidf("Invalid slice selection: %s of type %s is not a collection", name, t)
	}
	if t.Kind == value.KindList {
		return nil, failure.Invalidf("Slice selection is only allowed on sets and maps, but %s is a list", name)
	}
	from, err := b.sliceBound(e.From, b.receiver(name, t))
	if err != nil {
		return nil, err
	}
	to, err := b.sliceBound(e.To, b.receiver(name, t))
	if err != nil {
		return nil, err
	}
	keys := keyRange{t, from, to}
	return b.extract(operand, extraction{
		typ: t,
		fromParts: func(run *Run, parts [][]byte) []byte {
			if parts = keys.ofParts(run, parts); len(parts) == 0 && t.IsMultiCell() {
				return nil
			}
			return t.Join(parts)
		},
		narrow:    keys.ofCells,
		fromCells: func(cells []mutation.Cell) []byte { return mutation.Assemble(t, cells) },
		isSlice:   true,
	}), nil
}

func (b *selectorBinder) sliceBound(e syntax.Expr, collection resultset.Column) (slot int, err error) {
	if e == nil {
		return b.addTerm(Constant(value.Unset)), nil
	}
	bound, err := Bind(b.scope, e, KeyOf(collection))
	if err != nil {
		return 0, err
	}
	return b.addTerm(&required{term: bound, purpose: "slice selection on " + collection.Name, allowsUnset: true}), nil
}
