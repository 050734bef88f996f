package datacopy

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// pieceBytes bounds the part of a collection that one statement writes, since a collection can outgrow a request.
const pieceBytes = 256 << 10

// write is one statement with its values.
type write struct {
	*statement
	values [][]byte
	token  int64
	// bytes is near to what Cassandra counts against its limits on batches.
	bytes int
	// once is set if applying it twice would change the row.
	once bool
}

// writer has the statements that write a table's rows. A marker that is left unset leaves its column alone, so their
// number does not grow with the ways in which cells can share a stamp.
type writer struct {
	table             *table
	counters          bool
	insert, insertKey *statement
	statics, regulars cellStatements
}

type cellStatements struct {
	all, deleteRow *statement
	columns        []columnStatements
}

type columnStatements struct {
	// deleteAt takes a list's index, a set's element or a map's key.
	set, add, deleteAll, deleteAt *statement
	fields                        []*statement
}

// The TTL is always given, so that a table's default_time_to_live never applies.
const using = "USING TIMESTAMP ? AND TTL ?"

func newWriter(t *table) *writer {
	insert := func(columns []*column) *statement {
		return statementf("INSERT INTO %s (%s) VALUES (?%s) %s", t, each(columns, "", ", "), strings.Repeat(", ?", len(columns)-1), using)
	}
	return &writer{
		table: t, counters: t.hasCounters(),
		insert: insert(slices.Concat(t.primaryKey, t.regulars)), insertKey: insert(t.primaryKey),
		statics: newCellStatements(t, t.partitionKey, t.statics), regulars: newCellStatements(t, t.primaryKey, t.regulars),
	}
}

func newCellStatements(t *table, key, columns []*column) cellStatements {
	where := each(key, " = ?", " AND ")
	update := func(assignments string) *statement {
		if t.hasCounters() {
			return statementf("UPDATE %s SET %s WHERE %s", t, assignments, where)
		}
		return statementf("UPDATE %s %s SET %s WHERE %s", t, using, assignments, where)
	}
	remove := func(what string) *statement {
		if t.hasCounters() {
			return statementf("DELETE %s FROM %s WHERE %s", what, t, where)
		}
		return statementf("DELETE %s FROM %s USING TIMESTAMP ? WHERE %s", what, t, where)
	}
	s := cellStatements{all: update(each(columns, " = ?", ", ")), deleteRow: remove("")}
	for _, c := range columns {
		one := columnStatements{set: update(c.name + " = ?"), add: update(c.name + " = " + c.name + " + ?")}
		one.deleteAll, one.deleteAt = remove(c.name), remove(c.name+"[?]")
		for _, field := range c.typ.Fields {
			one.fields = append(one.fields, update(c.name+"."+quote(field)+" = ?"))
		}
		s.columns = append(s.columns, one)
	}
	return s
}

// rowWrites collects the writes of one row, in the order in which they must run.
type rowWrites struct {
	*writer
	cellStatements
	row    *row
	readAt clock.Seconds
	writes []write
}

// writesOf returns what makes the target's row equal to the source's, but for its later writes.
func (w *writer) writesOf(p *pair, readAt clock.Seconds) []write {
	out := rowWrites{writer: w, cellStatements: w.regulars, row: p.row(), readAt: readAt}
	if out.row.static {
		out.cellStatements = w.statics
	}
	if p.ours != nil {
		out.writeCells(p)
	}
	// These come last, since they would move the indexes of a list.
	if p.theirs != nil {
		out.deleteLeftovers(p)
	}
	return out.writes
}

func (o *rowWrites) writeCells(p *pair) {
	whole := make([]int, 0, len(o.row.cells))
	for i, c := range o.table.columnsOf(o.row) {
		ours, theirs := &o.row.cells[i], p.theirs.cell(i)
		switch {
		case ours.value == nil:
		case c.isCounter():
			o.topUp(i, theirs.value)
		case c.isList() && (theirs.value != nil || ours.restamped || p.theirDeletions.of(c) != noTime):
			// Each write makes new elements, which the target's deletions of the old ones would not hide.
			if p.judgeList(c, *ours, theirs).isLacking() {
				o.mendList(i, theirs.elements)
			}
		case !c.multiCell:
			whole = append(whole, i)
		case len(ours.value) <= pieceBytes && sharedRun(ours.elements) == len(ours.elements):
			ours.stamp, whole = ours.elements[0].stamp, append(whole, i)
		default:
			o.deleteOlder(i, theirs.elements)
			o.addElements(i, ours.elements)
		}
	}
	if !o.counters {
		o.setCells(whole)
	}
}

// deleteOlder does what an assignment would: it deletes the elements that are older than all of the source's.
func (o *rowWrites) deleteOlder(i int, theirs []element) {
	ours := o.row.cells[i]
	oldest, _ := writeTimes(ours.elements)
	if theirOldest, _ := writeTimes(theirs); theirOldest < oldest || ours.restamped {
		o.emitDeletion(o.columns[i].deleteAll, oldest-1)
	}
}

// deleteLeftovers deletes what the target still has, and the source has deleted or let expire.
func (o *rowWrites) deleteLeftovers(p *pair) {
	switch until := p.ourDeletions.ofRow(); {
	case until == noTime || o.row.static:
	case !o.counters:
		o.emitDeletion(o.deleteRow, until)
	case p.ours == nil && p.theirs.lastWrite() <= until: // A deletion of counters takes no time, and would hide later ones.
		o.emitDeletion(o.deleteRow, until)
		return
	}
	// Only another marker can replace one and spare the older cells, which keep the row through its one second.
	if expired := p.ourDeletions.ofMarker(o.table); expired > p.ourDeletions.ofRow() {
		o.emit(o.insertKey, false, 0, o.row.key, o.encode(stamp{expired, o.readAt + 1}))
	}
	for i, c := range o.table.columnsOf(o.row) {
		ours, until := p.ours.cell(i), p.ourDeletions.of(c)
		deleted := slices.DeleteFunc(leftovers(c, ours.parts(), p.theirs.cells[i].parts()), func(e element) bool {
			return until == noTime || e.written > until
		})
		if ours.value == nil && len(deleted) > 0 {
			o.emitDeletion(o.columns[i].deleteAll, until)
			continue
		}
		for _, e := range deleted {
			if c.typ.Kind == value.KindUser {
				o.emit(o.columns[i].fields[e.index], false, 0, o.encode(stamp{until, never}), [][]byte{nil}, o.row.key)
			} else {
				o.emit(o.columns[i].deleteAt, false, 0, [][]byte{e.key, value.FromInt64(int64(until))}, o.row.key)
			}
		}
	}
}

func (o *rowWrites) emitDeletion(s *statement, until clock.Micros) {
	if o.counters {
		o.emit(s, false, 0, o.row.key)
	} else {
		o.emit(s, false, 0, [][]byte{value.FromInt64(int64(until))}, o.row.key)
	}
}

func (o *rowWrites) emit(s *statement, once bool, elements int, values ...[][]byte) {
	const cellBytes, elementBytes = 24, 40
	w := write{statement: s, values: slices.Concat(values...), token: o.row.token, bytes: elements * elementBytes, once: once}
	for _, v := range w.values {
		if !value.IsUnset(v) {
			w.bytes += cellBytes + len(v)
		}
	}
	o.writes = append(o.writes, w)
}

func (o *rowWrites) encode(s stamp) [][]byte {
	var ttl clock.Seconds
	if s.expires != never {
		ttl = min(max(s.expires-o.readAt, 1), maxTTL)
	}
	return [][]byte{value.FromInt64(int64(s.written)), value.FromInt32(int32(ttl))}
}

// setCells writes whole columns, those of one stamp together, and the row's marker.
func (o *rowWrites) setCells(whole []int) {
	cells, columns := o.row.cells, o.table.columnsOf(o.row)
	slices.SortFunc(whole, func(a, b int) int { return compareStamps(cells[a].stamp, cells[b].stamp) })
	marker, needsMarker := o.row.marker.stamp, o.row.marker.present
	for len(whole) > 0 {
		shared, n := cells[whole[0]].stamp, 1
		for n < len(whole) && cells[whole[n]].stamp == shared {
			n++
		}
		group := whole[:n]
		whole = whole[n:]
		// A statement for all the columns is worth its unset markers only if it sets a fair share of them.
		const fairShare = 16
		marks := needsMarker && shared == marker
		if n*fairShare < len(cells) || n == 1 && !marks {
			for _, i := range group {
				o.emit(o.columns[i].set, columns[i].isList(), len(cells[i].elements), o.encode(shared), [][]byte{cells[i].value}, o.row.key)
			}
			continue
		}
		values, once, elements := slices.Repeat([][]byte{value.Unset}, len(cells)), false, 0
		for _, i := range group {
			values[i], once, elements = cells[i].value, once || columns[i].isList(), elements+len(cells[i].elements)
		}
		if marks {
			o.emit(o.insert, once, elements, o.row.key, values, o.encode(shared))
			needsMarker = false
		} else {
			o.emit(o.all, once, elements, o.encode(shared), values, o.row.key)
		}
	}
	if needsMarker {
		o.emit(o.insertKey, false, 0, o.row.key, o.encode(marker))
	}
}

func compareStamps(a, b stamp) int {
	return cmp.Or(cmp.Compare(a.written, b.written), cmp.Compare(a.expires, b.expires))
}

// sharedRun counts the elements at the start that have one stamp and fit in one piece. The first always does.
func sharedRun(elements []element) int {
	n, size := 1, len(elements[0].key)+len(elements[0].value)
	for ; n < len(elements) && elements[n].stamp == elements[0].stamp; n++ {
		if size += len(elements[n].key) + len(elements[n].value); size > pieceBytes {
			break
		}
	}
	return n
}

// addElements writes elements with their own stamps. Those of a list are appended in their order.
func (o *rowWrites) addElements(i int, elements []element) {
	c := o.table.columnsOf(o.row)[i]
	if c.typ.Kind == value.KindUser {
		for _, e := range elements {
			o.emit(o.columns[i].fields[e.index], false, 0, o.encode(e.stamp), [][]byte{e.value}, o.row.key)
		}
		return
	}
	if !c.isList() {
		elements = slices.SortedStableFunc(slices.Values(elements), func(a, b element) int { return compareStamps(a.stamp, b.stamp) })
	}
	for len(elements) > 0 {
		n := sharedRun(elements)
		var parts [][]byte
		for _, e := range elements[:n] {
			if c.typ.Kind == value.KindMap {
				parts = append(parts, e.key)
			}
			parts = append(parts, e.value)
		}
		o.emit(o.columns[i].add, c.isList(), n, o.encode(elements[0].stamp), [][]byte{c.typ.Join(parts)}, o.row.key)
		elements = elements[n:]
	}
}

// mendList turns the target's list into the source's.
//
// To assign the list would not do. That deletes only what is older than the assignment, so it keeps the elements of an
// earlier attempt, which have the same write time. A deletion late enough for those would hide the new ones too. But an
// element can be deleted by its index at its own write time, which hides nothing else.
func (o *rowWrites) mendList(i int, theirs []element) {
	ours := o.row.cells[i].elements
	oldest, _ := writeTimes(ours)
	recent := slices.DeleteFunc(slices.Clone(theirs), func(e element) bool { return e.written < oldest })
	kept := 0
	for kept < min(len(ours), len(recent)) &&
		ours[kept].written == recent[kept].written && bytes.Equal(ours[kept].value, recent[kept].value) {
		kept++
	}
	// From the end, so that no deletion moves the index of a later one.
	for _, e := range slices.Backward(recent[kept:]) {
		o.emit(o.columns[i].deleteAt, true, 0, [][]byte{value.FromInt32(int32(e.index)), value.FromInt64(int64(e.written))}, o.row.key)
	}
	o.deleteOlder(i, theirs)
	o.addElements(i, ours[kept:])
}

// topUp adds what the target's counter lacks. Adding zero makes a counter that is zero and not null.
func (o *rowWrites) topUp(i int, theirs []byte) {
	if lack := value.ToInt64(o.row.cells[i].value) - value.ToInt64(theirs); lack != 0 || theirs == nil {
		o.emit(o.columns[i].add, true, 0, [][]byte{value.FromInt64(lack)}, o.row.key)
	}
}
