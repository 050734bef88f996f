package advisor

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// The rules in this file are about what no single request shows.

const (
	// unpreparedRuns is how often a shape may be sent as text.
	unpreparedRuns   = 20
	maxShapesCounted = 256
	// runOfRows is how many neighbouring rows are better deleted as a range.
	runOfRows = 8
	// maxRunKeyBytes keeps long clustering keys out of a history.
	maxRunKeyBytes = 256
)

func (v *Review) checkUnprepared(p *part) {
	h, shape := p.history, p.shape()
	h.mutex.Lock()
	if h.unprepared == nil || len(h.unprepared) == maxShapesCounted && h.unprepared[shape] == 0 {
		h.unprepared = map[string]int{}
	}
	h.unprepared[shape]++
	runs := h.unprepared[shape]
	h.mutex.Unlock()
	if runs >= unpreparedRuns {
		v.raise(p, p.finding(UnpreparedStatement, "This is sent as text again and again. Cassandra parses it each time, the "+
			"driver cannot take it straight to a replica, and values that are pasted into it invite injection. Prepare it "+
			"once, and bind the values:", shape+";"))
	}
}

// writers has the columns of one partition that each kind of write has touched.
type writers struct {
	token              mutation.Token
	plain, conditional columnMask
}

// pendingWriters waits for its request to succeed, since a write that is refused mixes with nothing.
type pendingWriters struct {
	writers
	history *history
}

func (w *pendingWriters) remember() {
	w.history.mutex.Lock()
	defer w.history.mutex.Unlock()
	slot := slotOf(ensure(&w.history.writers)[:], uint64(w.token))
	if slot.token != w.token {
		*slot = writers{token: w.token}
	}
	slot.plain, slot.conditional = slot.plain|w.plain, slot.conditional|w.conditional
}

func (v *Review) checkMixing(p *part, key mutation.PartitionKey) {
	h := p.history
	if v.sender == InitScript || !h.samples(key) || len(v.wrote) == maxParts {
		return
	}
	var touched columnMask
	for _, other := range v.parts {
		if other.table == p.table && (v.isConditional || !other.deletesRange()) {
			touched |= other.writes.touched
		}
	}
	own := writers{token: key.Token, plain: touched}
	if v.isConditional {
		own.plain, own.conditional = 0, touched
	}
	v.wrote = append(v.wrote, pendingWriters{own, h})
	h.mutex.Lock()
	known := *slotOf(ensure(&h.writers)[:], uint64(key.Token))
	h.mutex.Unlock()
	isMixed := known.token == key.Token && known.plain&own.conditional|known.conditional&own.plain != 0
	if isMixed {
		v.raise(p, p.finding(MixedConditionalWrites, "The same columns of a partition are written both with and without IF. "+
			"A plain write bypasses Paxos and carries the client's clock, so on a cluster it can slip between a condition and "+
			"its write, or silently lose to an older one. Give every write of these columns a condition, if only IF EXISTS or "+
			"IF NOT EXISTS, or move what needs no condition to other columns."))
	}
}

// deletesRange reports whether a write deletes a run of rows or all of them, and so can be given no condition.
func (p *part) deletesRange() bool {
	return p.change.Kind == write.Delete && p.writes.touched == everyColumn && !p.change.Where.NamesRows()
}

var rowSeed = maphash.MakeSeed()

// insertsAgain reports whether an INSERT has lately written this collection of this row. The first does no harm.
func (v *Review) insertsAgain(p *part, key mutation.PartitionKey, row *mutation.Row, column *schema.Column) bool {
	if v.sender == InitScript || v.isConditional || !p.history.samples(key) {
		return false
	}
	h := p.history
	hash := maphash.Bytes(rowSeed, row.Key) ^ maphash.String(rowSeed, p.shape()) + uint64(key.Token) + uint64(column.ID)
	if len(v.inserted) < maxParts {
		v.inserted = append(v.inserted, pendingInsert{hash, h})
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return *slotOf(ensure(&h.inserted)[:], hash) == hash
}

// pendingInsert waits for its request to succeed, so that the INSERT that mends a refused one is still the first.
type pendingInsert struct {
	hash    uint64
	history *history
}

func (i pendingInsert) remember() {
	i.history.mutex.Lock()
	defer i.history.mutex.Unlock()
	*slotOf(ensure(&i.history.inserted)[:], i.hash) = i.hash
}

// deletionRun is the span of the rows that were deleted one by one from a partition.
type deletionRun struct {
	token       mutation.Token
	first, last []byte
	count       int
}

// add reports whether it is time to look at the span: at each deletion at first, and then whenever their count doubles.
func (d *deletionRun) add(key []byte) bool {
	if d.count == 0 || bytes.Compare(key, d.first) < 0 {
		d.first = bytes.Clone(key)
	}
	if d.count == 0 || bytes.Compare(key, d.last) > 0 {
		d.last = bytes.Clone(key)
	}
	d.count++
	return d.count >= runOfRows && (d.count < 4*runOfRows || bits.OnesCount(uint(d.count)) == 1)
}

func (v *Review) checkRowDeletes(update *mutation.Update) {
	deleter := slices.IndexFunc(v.parts, func(p *part) bool {
		return p.table == update.Table && p.change.Kind == write.Delete && p.writes.touched == everyColumn
	})
	if deleter < 0 || v.sender == InitScript || len(update.Table.Clustering) == 0 {
		return
	}
	p, pending, isDue := v.parts[deleter], map[string]bool{}, false
	h := p.history
	h.mutex.Lock()
	slot := slotOf(ensure(&h.deletions)[:], uint64(update.Key.Token))
	before := *slot
	for i := range update.Rows {
		if row := &update.Rows[i]; row.Deletion.Present && len(row.Key) <= maxRunKeyBytes {
			if slot.token != update.Key.Token {
				*slot = deletionRun{token: update.Key.Token}
			}
			pending[string(row.Key)], isDue = true, slot.add(row.Key) || isDue
		}
	}
	run := *slot
	h.mutex.Unlock()
	if !isDue || v.hasRaised(p, RowDeletes) || !v.isAllDeleted(update, run, pending) {
		return
	}
	v.raise(p, p.finding(RowDeletes, fmt.Sprintf("%d neighbouring rows of a partition were deleted one by one. Each leaves "+
		"a tombstone that reads pass over for gc_grace_seconds; a query fails at 100,000 of them. One deletion of the range, "+
		"or of the whole partition, leaves a single tombstone:", run.count), rangeDeletion(p.table)...))
	if v.refusal() != nil { // these deletions will not happen
		h.mutex.Lock()
		*slot = before
		h.mutex.Unlock()
	}
}

// isAllDeleted reports whether a run's span has enough deleted rows and no others, once the pending deletions are stored.
func (v *Review) isAllDeleted(update *mutation.Update, run deletionRun, pending map[string]bool) bool {
	span := mutation.Slice{Start: mutation.RowSlice(run.first).Start, End: mutation.RowSlice(run.last).End}
	deleted := 0
	err := v.peek(update.Table, update.Key, span, func(cursor *mutation.Cursor) {
		for row := cursor.NextRow(); row != nil; row = cursor.NextRow() {
			if !pending[string(row.Key)] {
				return
			}
		}
		deleted = cursor.Tombstones + len(pending)
	})
	return err == nil && deleted >= runOfRows
}

// peek reads a slice of a partition for the advisor's own ends. It is no part of the request's work or trace.
func (v *Review) peek(table *schema.Table, key mutation.PartitionKey, slice mutation.Slice, visit func(*mutation.Cursor)) error {
	r := v.request
	query := mutation.Query{Table: table, Keys: []mutation.PartitionKey{key}, Slices: []mutation.Slice{slice}, Now: r.Now}
	return v.Peek(r.Context, &query, func(cursor *mutation.Cursor) error {
		if cursor.NextPartition() != nil {
			visit(cursor)
		}
		return nil
	})
}

// rangeDeletion is the statement that deletes a run of rows, if the table has any such thing.
func rangeDeletion(table *schema.Table) []string {
	if len(table.Clustering) == 0 || table.View != nil {
		return nil
	}
	from, to := compareAll(table.Clustering, syntax.GreaterOrEqual), compareAll(table.Clustering, syntax.LessOrEqual)
	deletion := &syntax.Delete{Table: syntax.Name{Name: table.Name}, Where: append(equalities(table.PartitionKey), from, to)}
	return []string{syntax.Shape(deletion, table.Keyspace) + ";"}
}
