package datacopy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// never is the expiry of what has no TTL.
const never = clock.Seconds(math.MaxInt64)

// noTime is before every write. It also stands for the write time of an element that its server cannot show.
const noTime = clock.Micros(math.MinInt64)

// stamp is all that one statement gives to its cells. The expiry is by our own clock.
type stamp struct {
	written clock.Micros
	expires clock.Seconds
}

// row is a row, or the static cells of a partition, which come before its rows and have only the partition's key.
type row struct {
	token  int64
	key    [][]byte
	static bool
	// counts is false for static cells that share a row of the answer with a row of the table.
	counts bool
	cells  []cell // one for each static column, or one for each regular column
	// ends is when the row stops being selected. Its marker can put that after its last cell.
	ends   clock.Seconds
	marker marker
}

// marker is what INSERT leaves, so that a row is there with no cells.
type marker struct {
	// shown is false if the server cannot show markers. The rest is then a guess, made by markerFinder.
	shown, present bool
	stamp
}

// cell is a column's value in a row. The stamps of an unfrozen collection or user type are in its elements.
type cell struct {
	value []byte
	stamp
	elements []element
	// restamped says that a list has been given a later write time than it has on the source.
	restamped bool
}

// element is a member of a collection, or a field that is not null.
type element struct {
	key, value []byte // the key is a map's key, a set's element or a field's name
	index      int
	stamp
}

func (t *table) columnsOf(r *row) []*column {
	if r.static {
		return t.statics
	}
	return t.regulars
}

// emptied returns a row of the same key that holds nothing.
func (r *row) emptied() *row {
	return &row{token: r.token, key: r.key, static: r.static, cells: make([]cell, len(r.cells)), marker: marker{shown: true}}
}

// cell returns null for a row that is not there.
func (r *row) cell(i int) cell {
	if r == nil {
		return cell{}
	}
	return r.cells[i]
}

// parts returns a cell's elements, or its whole value as one.
func (c cell) parts() []element {
	if c.elements == nil && c.value != nil {
		return []element{{value: c.value, stamp: c.stamp}}
	}
	return c.elements
}

// stamps yields the stamp of every live cell and element.
func (r *row) stamps(yield func(stamp) bool) {
	for _, c := range r.cells {
		if c.value != nil && c.elements == nil && !yield(c.stamp) {
			return
		}
		for _, e := range c.elements {
			if !yield(e.stamp) {
				return
			}
		}
	}
}

// lastExpiry is that of the row's longest-lived cell, or zero if it has no cells.
func (r *row) lastExpiry() (last clock.Seconds) {
	for s := range r.stamps {
		last = max(last, s.expires)
	}
	return last
}

// lastWrite is the time of the row's latest write that is known.
func (r *row) lastWrite() clock.Micros {
	last := noTime
	if r.marker.shown && r.marker.present {
		last = r.marker.written
	}
	for s := range r.stamps {
		last = max(last, s.written)
	}
	return last
}

func writeTimes(elements []element) (oldest, newest clock.Micros) {
	oldest, newest = math.MaxInt64, noTime
	for _, e := range elements {
		oldest, newest = min(oldest, e.written), max(newest, e.written)
	}
	return oldest, newest
}

const (
	nothing           = "(blob)null"
	markerSelector    = nothing + ` AS "` + read.MarkerAlias + `"`
	deletionsSelector = nothing + ` AS "` + read.DeletionsAlias + `"`
	// selectorsPerColumn are its value, its write time and its TTL.
	selectorsPerColumn = 3
)

// selection is what decodeCells reads.
func (s *side) selection(columns []*column) string {
	var text strings.Builder
	for _, c := range columns {
		if c.multiCell && !s.showsElements {
			fmt.Fprintf(&text, ", %s, %s, %[2]s", c.name, nothing)
		} else {
			fmt.Fprintf(&text, ", %s, WRITETIME(%[1]s), TTL(%[1]s)", c.name)
		}
	}
	return text.String()
}

func decodeMarker(shown []byte, readAt clock.Seconds) marker {
	const timeBytes = 8
	switch {
	case len(shown) < timeBytes:
		return marker{shown: shown != nil}
	case len(shown) == timeBytes:
		return marker{shown: true, present: true, stamp: decodeStamp(shown, nil, readAt)}
	}
	return marker{shown: true, present: true, stamp: decodeStamp(shown[:timeBytes], shown[timeBytes:], readAt)}
}

var errStamps = errors.New("its write times do not match its elements")

func (s *side) decodeCells(columns []*column, values [][]byte, readAt clock.Seconds) ([]cell, error) {
	cells := make([]cell, len(columns))
	for i, c := range columns {
		selected := values[selectorsPerColumn*i:]
		v, written, ttl := selected[0], selected[1], selected[2]
		switch {
		case v == nil:
		case c.multiCell:
			elements, err := s.decodeElements(c.typ, v, written, ttl, readAt)
			if err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", c.name, err)
			}
			if len(elements) > 0 {
				cells[i] = cell{value: v, elements: elements}
			}
		case written == nil:
			return nil, fmt.Errorf("cannot read %s: it has a value and no write time", c.name)
		default:
			cells[i] = cell{value: v, stamp: decodeStamp(written, ttl, readAt)}
		}
	}
	return cells, nil
}

func decodeStamp(written, ttl []byte, readAt clock.Seconds) stamp {
	s := stamp{written: clock.Micros(value.ToInt64(written)), expires: never}
	if ttl != nil {
		s.expires = readAt + clock.Seconds(value.ToInt32(ttl))
	}
	return s
}

// decodeElements reads WRITETIME and TTL as lists, with an entry for each element or field.
func (s *side) decodeElements(t *value.Type, v, written, ttls []byte, readAt clock.Seconds) ([]element, error) {
	parts, err := t.Split(v)
	if err != nil {
		return nil, err
	}
	width := 1
	if t.Kind == value.KindMap {
		width = 2
	}
	const countBytes = 4
	written, ttls = written[min(countBytes, len(written)):], ttls[min(countBytes, len(ttls)):]
	elements := make([]element, 0, len(parts)/width)
	for i := range len(parts) / width {
		var time, ttl []byte
		time, written = cutEntry(written)
		ttl, ttls = cutEntry(ttls)
		e := element{value: parts[(i+1)*width-1], index: i, stamp: decodeStamp(time, ttl, readAt)}
		switch t.Kind {
		case value.KindMap:
			e.key = parts[i*width]
		case value.KindSet:
			e.key = e.value
		case value.KindUser:
			e.key = []byte(t.Fields[i])
		}
		if e.value == nil {
			continue
		}
		if !s.showsElements {
			e.written = noTime
		} else if time == nil {
			return nil, errStamps
		}
		elements = append(elements, e)
	}
	if len(written) > 0 {
		return nil, errStamps
	}
	return elements, nil
}

// cutEntry takes the first entry off a list that, unlike a value, may hold nulls.
func cutEntry(list []byte) (entry, rest []byte) {
	const lengthBytes = 4
	if len(list) < lengthBytes {
		return nil, nil
	}
	length, rest := int(int32(binary.BigEndian.Uint32(list))), list[lengthBytes:]
	if length < 0 || length > len(rest) {
		return nil, rest
	}
	return rest[:length], rest[length:]
}

// compareRows is the order in which a server scans a table.
func (t *table) compareRows(a, b *row) int {
	if order := t.comparePartitions(a, b); order != 0 {
		return order
	}
	for i := len(t.partitionKey); i < min(len(a.key), len(b.key)); i++ {
		c := t.primaryKey[i]
		if order := c.typ.Compare(a.key[i], b.key[i]); order != 0 && c.descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a.key), len(b.key))
}

// comparePartitions orders the keys of one token by their bytes, in which each part of a composite follows its length.
func (t *table) comparePartitions(a, b *row) int {
	n := len(t.partitionKey)
	switch {
	case a.token != b.token:
		return cmp.Compare(a.token, b.token)
	case n == 1:
		return bytes.Compare(a.key[0], b.key[0])
	}
	return slices.CompareFunc(a.key[:n], b.key[:n], func(x, y []byte) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), bytes.Compare(x, y))
	})
}
