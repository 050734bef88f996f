package engine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// maxSortedMatches and maxSortedBytes bound the entries of a range of terms, which must be sorted into the table's order for each page.
// Beyond it so many rows match that reading the table is the better way.
const maxSortedMatches, maxSortedBytes = 100_000, 32 << 20

// maxTriedTerms bounds the terms and entries that a pattern is tried on. That walk cannot be interrupted, as a read of
// the table can.
const maxTriedTerms = 1_000_000

// matches walks the rows that an index names, in the table's order. Each is a base key without its storage ID.
type matches struct {
	iter   *pebble.Iterator // nil if a vector index has proposed the rows
	term   []byte           // set if the entries are those of one term, and read as needed
	sorted [][]byte         // otherwise, all of them
	next   int
	head   []byte // nil at the end
	err    error
	others []*matches // further terms that a row must have

	started        bool
	wholePartition bool // the partition matched by its static row
	row            mutation.Slice
}

// openMatches reads the narrowest span at the point in time that parent sees. It returns nil if the table should be read instead.
func openMatches(parent *pebble.Iterator, query *mutation.Query, spans []indexSpan) (*matches, error) {
	iter, err := parent.Clone(pebble.CloneOptions{})
	if err != nil {
		return nil, err
	}
	m := &matches{iter: iter}
	chosen, useful := m.choose(query, spans)
	if !useful {
		return nil, m.close()
	}
	if chosen.oneTerm {
		m.term = chosen.lower
		iter.SetBounds(chosen.lower, chosen.upper)
		return m, m.intersect(query, chosen, spans)
	}
	size := 0
	hasRoom := func() bool { return len(m.sorted) < maxSortedMatches && size < maxSortedBytes }
	steps := m.walk(chosen, maxTriedTerms, func() bool {
		match := bytes.Clone(iter.Key()[m.termEnd():])
		m.sorted, size = append(m.sorted, match), size+len(match)
		return hasRoom()
	})
	if !hasRoom() || steps == maxTriedTerms {
		return nil, m.close()
	}
	slices.SortFunc(m.sorted, bytes.Compare)
	m.sorted = slices.CompactFunc(m.sorted, bytes.Equal) // several terms of one text may match
	return m, m.intersect(query, chosen, spans)
}

// walk visits a span's entries until visit returns false, or it has taken limit steps. Passing over a term that does not
// fit the span's pattern is a step too.
func (m *matches) walk(entries indexSpan, limit int, visit func() bool) (steps int) {
	if bytes.Compare(entries.lower, entries.upper) >= 0 {
		return 0
	}
	m.iter.SetBounds(entries.lower, entries.upper)
	var next []byte
	for more := m.iter.First(); more && steps < limit; steps++ {
		if entries.pattern != nil && !entries.pattern.fits(m.iter.Key()[:m.termEnd()]) {
			next = append(append(next[:0], m.iter.Key()[:m.termEnd()]...), afterTerm)
			more = m.iter.SeekGE(next)
		} else {
			more = visit() && m.iter.Next()
		}
	}
	m.err = cmp.Or(m.err, m.iter.Error())
	return steps
}

// termEnd is where the base key starts in the current entry's key.
func (m *matches) termEnd() int {
	termSize, _ := binary.Uvarint(m.iter.Value())
	return layout.StorageSize + int(termSize)
}

func (m *matches) seek(parts ...[]byte) {
	m.jump(slices.Concat(parts...))
	m.agree()
}

func (m *matches) jump(key []byte) {
	target := slices.Concat(m.term, key)
	if m.term != nil {
		m.iter.SeekGE(target)
	} else {
		m.next, _ = slices.BinarySearchFunc(m.sorted, target, bytes.Compare)
	}
	m.load()
}

func (m *matches) step() {
	m.next++
	if m.term != nil {
		m.iter.Next()
	}
	m.load()
	m.agree()
}

func (m *matches) load() {
	m.head = nil
	switch {
	case m.next < len(m.sorted):
		m.head = m.sorted[m.next]
	case m.term != nil && m.iter.Valid():
		m.head = m.iter.Key()[len(m.term):]
	case m.iter != nil:
		m.err = cmp.Or(m.err, m.iter.Error())
	}
}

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

// nextRow returns the slice of the partition's next match that is wanted, or nil.
func (m *matches) nextRow(partition []byte, wanted []mutation.Slice) *mutation.Slice {
	for bytes.HasPrefix(m.head, partition) {
		key := m.head[len(partition)+1:]
		i, _ := slices.BinarySearchFunc(wanted, key, func(slice mutation.Slice, key []byte) int {
			return cmp.Or(bytes.Compare(slice.End.Key, key), -1)
		})
		if i == len(wanted) {
			break
		}
		if wanted[i].Contains(key) {
			m.row = mutation.RowSlice(key)
			m.step()
			return &m.row
		}
		m.seek(partition, []byte{layout.Row}, wanted[i].Start.Key)
	}
	return nil
}

func (m *matches) close() error {
	if m.iter == nil {
		return nil
	}
	for _, other := range m.others {
		m.err = cmp.Or(m.err, other.close())
	}
	return cmp.Or(m.err, m.iter.Close())
}

// advanceToMatch is advancePartition for a scan that an index leads.
func (c *scan) advanceToMatch() bool {
	m := c.matches
	switch {
	case !c.query.IsRange:
		m.head = nil
		for m.head == nil && len(c.keys) > 0 {
			partition := layout.AppendPartition(nil, c.keys[0])
			c.keys = c.keys[1:]
			m.seek(partition)
			if !bytes.HasPrefix(m.head, partition) {
				m.head = nil
			}
		}
	case !m.started:
		m.started = true
		m.seek(appendRangeStart(nil, c.query))
	case bytes.HasPrefix(m.head, c.prefix[layout.StorageSize:]):
		m.seek(c.prefix[layout.StorageSize:], []byte{layout.PartitionEnd})
	}
	if m.head == nil {
		return false
	}
	end := layout.Split(m.head)
	c.setPartition(m.head[:end])
	m.wholePartition = m.head[end] == layout.StaticRow
	return !c.query.IsRange || c.partition.Key.Token <= c.query.Last
}
