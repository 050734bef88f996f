package engine

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// maxLeaps bounds the search for a row that has every term. The row reached by then is given to the reader, whose
// filter drops it, so a query can time out or end at its last token even if no row has them all.
const maxLeaps = 256

// intersect narrows the chosen span by the other single terms, whose entries are in the table's order too. It leaves
// out static columns, whose entries stand for whole partitions, and named partitions, which leaps would overshoot.
func (m *matches) intersect(query *mutation.Query, chosen indexSpan, spans []indexSpan) error {
	ofRows := func(entries indexSpan) bool {
		return query.Table.ColumnByID(entries.index.Column).Kind != schema.Static
	}
	if !query.IsRange || !ofRows(chosen) {
		return nil
	}
	for _, entries := range spans {
		if !entries.oneTerm || !ofRows(entries) || bytes.Equal(entries.lower, m.term) {
			continue
		}
		bounds := &pebble.IterOptions{LowerBound: entries.lower, UpperBound: entries.upper}
		iter, err := m.iter.Clone(pebble.CloneOptions{IterOptions: bounds})
		if err != nil {
			return err
		}
		m.others = append(m.others, &matches{iter: iter, term: entries.lower})
	}
	return nil
}

// agree moves on to the first match that the other terms have too, leaping over each one's gaps.
func (m *matches) agree() {
	for i, leaps := 0, 0; i < len(m.others) && m.head != nil && leaps < maxLeaps; {
		other := m.others[i]
		other.jump(m.head)
		switch {
		case other.head == nil:
			m.head = nil
		case bytes.Equal(other.head, m.head):
			i++
		default:
			m.jump(other.head)
			i, leaps = 0, leaps+1
		}
	}
}
