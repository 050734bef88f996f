package expr

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// metadataType returns the type of WRITETIME, MAXWRITETIME or TTL: a list where the operand has many cells.
func metadataType(kind syntax.MetadataKind, operand *value.Type) *value.Type {
	t := value.Bigint
	if kind == syntax.TTL {
		t = value.Int
	}
	if kind != syntax.MaxWriteTime && operand != nil && operand.IsMultiCell() {
		return value.ListOf(t).Freeze()
	}
	return t
}

func (b *selectorBinder) metadata(e *syntax.CellMetadata, expected *value.Type) (*node, error) {
	if b.table.Column(e.Column).IsKey() {
		return nil, failure.Invalidf("Cannot use selection function %s on PRIMARY KEY part %s", e.Kind, e.Column)
	}
	b.inMetadata = true
	operand, err := b.bind(e.Operand, nil)
	b.inMetadata = false
	if err != nil {
		return nil, err
	}
	t := metadataType(e.Kind, operand.typ)
	// Cassandra takes the time of one element or field for the whole column's, and labels that number as a list.
	if expected != nil && expected.Kind == value.KindList && t.Kind != value.KindList {
		return nil, failure.Invalidf("%s is not of the expected type: %s; select it on its own", e, expected)
	}
	return &node{typ: t, evaluate: func(run *Run, row *mutation.LiveRow) ([]byte, error) {
		cells, err := operand.cells(run, row)
		switch {
		case len(cells) == 0:
			return nil, err
		case t.Kind == value.KindList:
			return t.Join(metadataOfEach(e.Kind, operand.typ, cells, run.request.Now)), nil
		default:
			return metadataOf(e.Kind, slices.MaxFunc(cells, byTime).Stamp, run.request.Now), nil
		}
	}}, nil
}

func byTime(a, b mutation.Cell) int { return cmp.Compare(a.Time, b.Time) }

// metadataOfEach has an entry for each element of a collection, or for each field of a user type, written or not.
func metadataOfEach(kind syntax.MetadataKind, t *value.Type, cells []mutation.Cell, now clock.Seconds) [][]byte {
	if t.Kind != value.KindUser {
		each := make([][]byte, len(cells))
		for i := range cells {
			each[i] = metadataOf(kind, cells[i].Stamp, now)
		}
		return each
	}
	each := make([][]byte, len(t.Fields))
	for i := range cells {
		// A cell can be newer than the plan's definition of the type.
		if field := mutation.FieldOf(cells[i].Path); field < len(each) {
			each[field] = metadataOf(kind, cells[i].Stamp, now)
		}
	}
	return each
}

func metadataOf(kind syntax.MetadataKind, stamp mutation.Stamp, now clock.Seconds) []byte {
	switch {
	case kind != syntax.TTL:
		return value.FromInt64(int64(stamp.Time))
	case stamp.TTL == 0:
		return nil
	default:
		return value.FromInt32(int32(stamp.Expiry - now))
	}
}
