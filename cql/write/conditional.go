package write

import (
	"maps"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// transaction is a conditional statement or batch, on one partition.
type transaction struct {
	table *schema.Table
	key   mutation.PartitionKey

	static expectation
	rows   map[string]*expectation // by the rows' keys

	// Cassandra reads all the regular columns if any is written, all the static ones if a conditional statement writes
	// any, and otherwise only those that such a statement needs. That shows in a loser's answer, where the others are null.
	readsRegular, readsStatic bool
	needed                    []*schema.Column
	// tested are the columns of a loser's answer, unless showsAll.
	tested   []*schema.Column
	showsAll bool

	steps        []step
	expectations []*expectation
	applied      bool
	warnings     int // how many the request had before any attempt
}

// expectation is what the IF clauses ask of one row, or of the static columns.
type expectation struct {
	row   mutation.Row
	guard guard
	tests []test
}

func runConditional(r *request.Request, steps []step, isBatch bool) error {
	b := newBuilder(r)
	defer b.release()
	t := &b.transaction
	t.table, t.steps = steps[0].Table, append(t.steps, steps...)
	if t.rows == nil {
		t.rows = map[string]*expectation{}
	}
	for _, s := range t.steps {
		if err := t.add(b, s); err != nil {
			return err
		}
	}
	query := t.order()
	t.warnings = len(r.Result.Warnings)
	if err := r.CompareAndSet(query, b.decide); err != nil {
		return err
	}
	return t.answer(r, isBatch, &b.stored)
}

// decideTransaction is the request.Decision of the builder's transaction.
func (b *builder) decideTransaction(cursor *mutation.Cursor, at clock.Micros) (_ []mutation.Update, err error) {
	t := &b.transaction
	b.r.Result.Warnings = b.r.Result.Warnings[:t.warnings]
	b.stored, b.isLocked = copyStoredRows(cursor, t.reads, len(t.rows) == 0), true
	t.applied, err = t.isMet(&b.stored)
	if !t.applied || err != nil {
		return nil, err
	}
	return b.buildConditional(t.steps, t.key, at)
}

// emptied returns a transaction that has only this one's buffers.
func (t *transaction) emptied() transaction {
	if len(t.rows) > maxPooledItems {
		return transaction{}
	}
	clear(t.rows)
	return transaction{rows: t.rows, steps: emptied(t.steps)}
}

func (t *transaction) add(b *builder, s step) error {
	verb := "updates"
	if s.Kind == Delete {
		verb = "deletions"
	}
	if err := b.locate(s); err != nil {
		return err
	}
	switch {
	case s.Where.KeyIsIn() && s.IsConditional():
		return failure.Invalidf("IN on the partition key is not supported with conditional %s", verb)
	case s.Where.KeyIsIn():
		return failure.Invalidf("Batch with conditions cannot span multiple partitions (you cannot use IN on the partition key)")
	case t.key.Bytes != nil && t.key.Compare(b.keys[0]) != 0:
		return failure.Invalidf("Batch with conditions cannot span multiple partitions")
	case s.Where.ClusteringIsIn():
		return failure.Invalidf("IN on the clustering key columns is not supported with conditional %s", verb)
	}
	t.key = b.keys[0]
	t.readsRegular = t.readsRegular || s.touchesRows()
	if !s.IsConditional() {
		return nil
	}
	t.readsStatic, t.needed = t.readsStatic || len(s.static) > 0, append(t.needed, s.listsRead...)
	target := &t.static
	if len(b.named) > 0 && (s.guard != ifColumns || s.conditions[0].column.Kind == schema.Regular) {
		row := b.named[0]
		if target = t.rows[string(row.Key)]; target == nil {
			target = &expectation{row: row}
			t.rows[string(row.Key)] = target
		}
	}
	if s.guard == ifColumns {
		return t.addConditions(b.r, s.conditions, target)
	}
	t.showsAll = true
	return target.require(s.guard)
}

func (t *transaction) addConditions(r *request.Request, conditions []condition, target *expectation) error {
	for i := range conditions {
		column := conditions[i].column
		if column.Kind == schema.Static {
			target = &t.static
		}
		if err := target.require(ifColumns); err != nil {
			return err
		}
		test, err := conditions[i].evaluate(r)
		if err != nil {
			return err
		}
		target.tests = append(target.tests, test)
		if !hasColumn(t.tested, column.ID) {
			t.tested = append(t.tested, column)
		}
	}
	return nil
}

func (e *expectation) require(next guard) error {
	switch {
	case e.guard == unconditional || e.guard == next:
		e.guard = next
		return nil
	case e.guard != ifColumns && next != ifColumns:
		return failure.Invalidf("Cannot mix IF EXISTS and IF NOT EXISTS conditions for the same row")
	case next == ifExists:
		return failure.Invalidf("Cannot mix IF conditions and IF EXISTS for the same row")
	default:
		return failure.Invalidf("Cannot mix IF conditions and IF NOT EXISTS for the same row")
	}
}

// order lists the expectations, the static one first, and returns the query that reads their rows. If there are no rows
// it reads from the start, since a loser is told whether the partition has any.
func (t *transaction) order() *mutation.Query {
	query := &mutation.Query{Table: t.table, Keys: []mutation.PartitionKey{t.key}, Slices: mutation.AllRows()}
	t.expectations = []*expectation{&t.static}
	var rows []mutation.Row
	for _, key := range slices.Sorted(maps.Keys(t.rows)) {
		t.expectations, rows = append(t.expectations, t.rows[key]), append(rows, t.rows[key].row)
	}
	if len(rows) > 0 {
		query.Slices = slicesOf(t.table, rows)
	}
	return query
}

func (t *transaction) reads(id schema.ColumnID) bool {
	column := t.table.ColumnByID(id)
	return column != nil && (column.Kind == schema.Static && t.readsStatic ||
		column.Kind == schema.Regular && t.readsRegular || hasColumn(t.tested, id) || hasColumn(t.needed, id))
}

func (t *transaction) isMet(stored *storedRows) (bool, error) {
	for _, e := range t.expectations {
		exists := !stored.static.IsEmpty()
		if e != &t.static {
			exists = stored.row(e.row.Key) != nil
		}
		met := (e.guard != ifExists || exists) && (e.guard != ifNotExists || !exists)
		// Cassandra takes a row's tests in no fixed order, so any of them can be the one that proves invalid.
		for i := range e.tests {
			holds, err := e.tests[i].holds(stored.cells(e.tests[i].column, e.row.Key))
			if err != nil {
				return false, err
			}
			met = met && holds
		}
		if !met {
			return false, nil
		}
	}
	return true, nil
}

// buildConditional returns a winner's updates. They are merged first, by their own times. Then values take the
// transaction's time and tombstones the microsecond before, so a batch can delete a partition or a range and refill it.
func (b *builder) buildConditional(steps []step, key mutation.PartitionKey, at clock.Micros) ([]mutation.Update, error) {
	b.updates, b.ballot = emptied(b.updates), at
	for _, s := range steps {
		if err := b.addStatement(s, at); err != nil {
			return nil, err
		}
	}
	for i := range b.updates {
		b.updates[i].Key = key // a function such as uuid() has now given another, which is not the one that was read
	}
	updates := withoutEmpty(mutation.Coalesce(b.updates))
	for i := range updates {
		update := &updates[i]
		restampDeletion(&update.Deletion, at)
		for j := range update.Ranges {
			restampDeletion(&update.Ranges[j].Deletion, at)
		}
		for row := range rowsOf(update) {
			restampRow(row, at)
		}
	}
	return updates, checkUpdates(b.r, updates)
}

func restampDeletion(deletion *mutation.Deletion, at clock.Micros) {
	if deletion.Present {
		deletion.Time = at - 1
	}
}

func restampRow(row *mutation.Row, at clock.Micros) {
	restampDeletion(&row.Deletion, at)
	if row.Marker.Present {
		row.Marker.Time = at
	}
	for i := range row.Cells {
		cell := &row.Cells[i]
		cell.Time = at
		if cell.IsTombstone() {
			cell.Time--
		}
	}
}
