package read

import (
	"encoding/binary"

	"github.com/cassd/cassd/cql/expr"
)

// lengthBytes is the size of the length that comes before each value of a result.
const lengthBytes = 4

func (x *run) startSelectors() (err error) {
	unmask := x.masked && x.request.Unmasked(x.Table)
	for i, selector := range x.Selectors {
		var started *expr.Run
		if x.plain[i] == nil || x.Grouping != nil {
			if started, err = selector.Start(x.request, unmask); err != nil {
				return err
			}
		}
		x.selectors = append(x.selectors, started)
	}
	if x.Grouping != nil && x.Grouping.Function != nil {
		// Groups follow the stored values. Only what is shown of them is masked.
		x.group.function, err = x.Grouping.Function.Start(x.request, true)
	}
	return err
}

// writeRow appends the cells of the current row, or of the current group.
func (x *run) writeRow() error {
	if x.JSON {
		return x.writeJSON()
	}
	for i := range x.selectors {
		v, err := x.value(i)
		if err != nil {
			return err
		}
		if err := checkResultSize(len(x.result.Cells) + len(v)); err != nil {
			return err
		}
		x.result.AppendCell(v)
	}
	return nil
}

func (x *run) writeJSON() error {
	start := len(x.result.Cells)
	cells := binary.BigEndian.AppendUint32(x.result.Cells, 0)
	for i, selector := range x.Selectors {
		v, err := x.value(i)
		if err != nil {
			return err
		}
		if err := selector.Type.CheckJSON(v); err != nil {
			return err
		}
		cells = selector.Type.AppendJSON(append(cells, x.jsonKeys[i]...), v)
		if err := checkResultSize(len(cells)); err != nil {
			return err
		}
	}
	cells = append(cells, '}')
	binary.BigEndian.PutUint32(cells[start:], uint32(len(cells)-start-lengthBytes))
	x.result.Cells = cells
	return nil
}

func (x *run) value(selector int) ([]byte, error) {
	switch started := x.selectors[selector]; {
	case started == nil:
		return x.row.Value(x.plain[selector]), nil
	case x.Grouping != nil:
		return started.Result()
	case selector == x.markerSelector:
		return x.marker(), nil
	default:
		return started.Evaluate(&x.row)
	}
}
