package write

import (
	"slices"
	"sync"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// builder collects the updates of one request. Their rows and cells are windows on two pooled arrays. Each window is
// clipped, so that appending to it, as Coalesce does, copies it and cannot reach its neighbour.
type builder struct {
	r           *request.Request
	outerValues [][]byte // r.Values as it was before any statement's took its place

	updates []mutation.Update
	rows    []mutation.Row
	cells   []mutation.Cell
	bytes   int // in the keys and values
	deleted int // ranges

	// stored is what list operations see. A conditional write sets it once, and isLocked.
	stored   storedRows
	isLocked bool
	// ballot is a conditional write's time, and listRuns counts what it has added to lists.
	ballot      clock.Micros
	listRuns    uint32
	transaction transaction
	decide      request.Decision // decideTransaction, bound once so that passing it allocates nothing

	// These are about the statement in hand.
	stamp  mutation.Stamp
	keys   []mutation.PartitionKey
	named  []mutation.Row // only the keys of the rows that it names
	ranges []mutation.Slice
}

// maxPooledItems keeps the arrays of a huge request out of the pool.
const maxPooledItems = 4096

var builders = sync.Pool{New: func() any {
	b := new(builder)
	b.decide = b.decideTransaction
	return b
}}

func newBuilder(r *request.Request) *builder {
	b := builders.Get().(*builder)
	b.r, b.outerValues = r, r.Values
	return b
}

func (b *builder) release() {
	b.r.Values = b.outerValues
	*b = builder{
		updates: emptied(b.updates), rows: emptied(b.rows), cells: emptied(b.cells),
		keys: emptied(b.keys), named: emptied(b.named), transaction: b.transaction.emptied(), decide: b.decide,
	}
	builders.Put(b)
}

func emptied[T any](items []T) []T {
	if cap(items) > maxPooledItems {
		return nil
	}
	clear(items)
	return items[:0]
}

// addStatement adds an update for each partition that a statement names.
func (b *builder) addStatement(s step, written clock.Micros) (err error) {
	b.r.Values = s.bound
	b.stamp, err = s.stamp(b.r, written)
	if err != nil {
		return err
	}
	if err = b.locate(s); err != nil {
		return err
	}
	if len(b.named) == 0 && len(b.ranges) == 0 && s.touchesRows() {
		return nil
	}
	for _, key := range b.keys {
		if s.ReadsFirst() && !b.isLocked {
			if err = b.readLists(s.Statement, key); err != nil {
				return err
			}
		}
		b.updates = append(b.updates, mutation.Update{Table: s.Table, Key: key})
		if err = b.fill(s.Statement, &b.updates[len(b.updates)-1]); err != nil {
			return err
		}
		if err = b.checkGrowth(); err != nil {
			return err
		}
	}
	return nil
}

// locate finds the partitions, and the rows or ranges, that a statement names. It leaves its values in the request.
func (b *builder) locate(s step) (err error) {
	r := b.r
	b.named, b.ranges = emptied(b.named), nil
	if err = b.locateKeys(s); err != nil {
		return err
	}
	if err = s.Where.GuardRows(r); err != nil {
		return err
	}
	if s.deletesRanges() {
		b.ranges, err = s.Where.Slices(r, nil)
	} else if s.touchesRows() {
		b.named, err = s.Where.Clusterings(r, b.named)
	}
	return err
}

func (b *builder) locateKeys(s step) (err error) {
	r := b.r
	r.Values = s.bound
	r.Values, err = s.values(r)
	if err != nil {
		return err
	}
	if err = s.Where.GuardKeys(r); err != nil {
		return err
	}
	b.keys, err = s.Where.PartitionKeys(r, emptied(b.keys))
	return err
}

func hasEmptyClustering(row mutation.Row) bool {
	return len(row.Clustering) == 1 && len(row.Clustering[0]) == 0
}

func (b *builder) fill(s *Statement, update *mutation.Update) error {
	if s.Table.Compact && len(s.Table.Clustering) == 1 && slices.ContainsFunc(b.named, hasEmptyClustering) {
		return failure.Invalidf("Invalid empty or null value for column %s", s.Table.Clustering[0].Name)
	}
	if s.Kind == Delete && len(s.regular)+len(s.static) == 0 {
		b.deleteRows(s, update)
		return nil
	}
	if s.deletesRanges() || len(s.regular) > 0 && !s.touchesRows() {
		return failure.Invalidf("Range deletions are not supported for specific columns")
	}
	// A compact table has no row markers, unless it has no other way to hold a row.
	marked := s.Kind == Insert && (!s.Table.Compact || len(s.Table.Regular) == 0)
	if s.Table.Compact && !marked && len(s.regular) == 0 {
		return failure.Invalidf("Column %s is mandatory for this COMPACT STORAGE table", s.Table.Regular[0].Name)
	}
	for _, row := range b.named {
		if marked {
			row.Marker = mutation.Marker{Present: true, Stamp: b.stamp}
		}
		var err error
		row.Cells, err = b.applyAll(s.regular, row.Key)
		if err != nil {
			return err
		}
		b.addRow(update, &row)
	}
	// As in Cassandra, the static operations are repeated for each row of an IN. Lists and counters show it.
	for i := 0; len(s.static) > 0 && i < max(1, len(b.named)); i++ {
		cells, err := b.applyAll(s.static, nil)
		if err != nil {
			return err
		}
		update.Static.Cells = append(update.Static.Cells, cells...)
	}
	return nil
}

func (b *builder) deleteRows(s *Statement, update *mutation.Update) {
	deletion := mutation.Deletion{Present: true, Time: b.stamp.Time, At: b.r.Now}
	if !s.Where.HasClustering() {
		update.Deletion = deletion
		return
	}
	for _, slice := range b.ranges {
		update.Ranges = append(update.Ranges, mutation.RangeTombstone{Slice: slice, Deletion: deletion})
		b.deleted, b.bytes = b.deleted+1, b.bytes+len(update.Key.Bytes)+len(slice.Start.Key)+len(slice.End.Key)
	}
	for _, row := range b.named {
		row.Deletion = deletion
		b.addRow(update, &row)
	}
}

// addRow adds a row to the latest update.
func (b *builder) addRow(update *mutation.Update, row *mutation.Row) {
	if !row.IsEmpty() {
		b.rows, b.bytes = append(b.rows, *row), b.bytes+len(update.Key.Bytes)+len(row.Key)
		update.Rows = slices.Clip(b.rows[len(b.rows)-len(update.Rows)-1:])
	}
}

// applyAll returns the cells that operations write to one row. Its key does not matter for static columns.
func (b *builder) applyAll(operations []operation, rowKey []byte) ([]mutation.Cell, error) {
	row := rowInHand{key: rowKey, start: len(b.cells)}
	if err := b.applyEach(operations, row); err != nil {
		return nil, err
	}
	cells := slices.Clip(b.cells[row.start:])
	for i := range cells {
		b.bytes += len(cells[i].Key) + len(cells[i].Value)
	}
	return cells, b.checkGrowth()
}

func (b *builder) applyEach(operations []operation, row rowInHand) error {
	if b.r.Guard.WatchesCells() {
		return b.applyGuarded(operations, row)
	}
	for i := range operations {
		if err := b.apply(&operations[i], row); err != nil {
			return err
		}
	}
	return nil
}

// rowInHand is the row being built. Its cells so far are the builder's from start on.
type rowInHand struct {
	key   []byte
	start int
}
