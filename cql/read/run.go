package read

import (
	"bytes"
	"errors"
	"math"
	"sync"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// unlimited stands for an absent limit or page size. No read can count it down to zero.
const unlimited = math.MaxInt

// run is the state of one execution.
type run struct {
	*Select
	request *request.Request
	result  *resultset.Result
	query   mutation.Query
	row     mutation.LiveRow

	// The limits count rows of the result, which are groups if there is a Grouping.
	limit, perPartition int
	page                page
	done                bool

	tombstones tombstoneCount
	group      group
	sorted     []sortedRow
	search     *search

	buffers
}

// buffers is the part of a run that the next one reuses.
type buffers struct {
	visit      func(*mutation.Cursor) error // scan, bound once so that passing it allocates nothing
	keys       []mutation.PartitionKey
	slices     []mutation.Slice
	predicates []schema.Predicate
	lookups    []mutation.Lookup
	selectors  []*expr.Run // nil for a column that is only copied
}

var runs = sync.Pool{New: func() any { return new(run) }}

// Run reads one page into r.Result.
func (s *Select) Run(r *request.Request) error {
	x := runs.Get().(*run)
	defer x.release()
	if x.visit == nil {
		x.visit = x.scan
	}
	x.Select, x.request, x.result = s, r, &r.Result
	if err := x.execute(); err != nil {
		warnings := r.Result.Warnings // which go with a refusal too
		r.Result.Reset()
		r.Result.Warnings = warnings
		return err
	}
	return nil
}

func (x *run) release() {
	*x = run{buffers: buffers{
		visit: x.visit, keys: recycle(x.keys), slices: recycle(x.slices), predicates: recycle(x.predicates),
		lookups: recycle(x.lookups), selectors: recycle(x.selectors),
	}}
	runs.Put(x)
}

// recycle empties a buffer, and gives up one that a long IN list has grown.
func recycle[T any](buffer []T) []T {
	const maxKept = 256
	if cap(buffer) > maxKept {
		return nil
	}
	clear(buffer)
	return buffer[:0]
}

func (x *run) execute() error {
	if err := x.guardStatement(); err != nil {
		return err
	}
	if err := x.start(); err != nil {
		return err
	}
	x.result.Columns = x.columns
	if x.showsDeletions() {
		return x.writeDeletions()
	}
	x.warnOfAggregation()
	if err := x.read(); err != nil {
		return err
	}
	x.endPage()
	if err := x.writeHeldRows(); err != nil {
		return err
	}
	x.warnIfLarge()
	if x.SortColumns > 0 && x.search == nil && !x.Grouping.isEverything() {
		x.sortRows()
	}
	return nil
}

// writeHeldRows writes the rows that are known only when the read has ended.
func (x *run) writeHeldRows() error {
	switch {
	case x.Grouping.isEverything():
		x.result.RowCount++
		return x.writeRow()
	case x.search != nil:
		return x.writeNearest()
	default:
		return nil
	}
}

// read runs the query. A serial read may name only one partition, but Cassandra gets round that whenever the answer
// could need pages, for then it takes the partitions one by one.
func (x *run) read() error {
	if x.search != nil {
		return x.readNearest()
	}
	r, keys := x.request, x.query.Keys
	if x.Grouping == nil && len(x.predicates) == 0 && (x.perPartition > 1 || len(x.Table.Clustering) == 0) {
		x.query.ExpectedRows = min(x.page.left, x.page.room)
	}
	mayPage := x.Grouping != nil || r.PageSize > 0 && x.limit > r.PageSize
	if len(keys) < 2 || !mayPage || !r.Consistency.IsSerial() {
		return r.Read(&x.query, x.visit)
	}
	for i := 0; i < len(keys) && !x.done; i++ {
		x.query.Keys = keys[i : i+1]
		if err := r.Read(&x.query, x.visit); err != nil {
			return err
		}
	}
	return nil
}

// start evaluates all that depends on the request's values.
func (x *run) start() (err error) {
	x.limit, err = x.evaluateLimit(x.Limit)
	if err != nil {
		return err
	}
	x.perPartition, err = x.evaluateLimit(x.PerPartitionLimit)
	if err != nil {
		return err
	}
	if x.Distinct || len(x.Table.Clustering) == 0 {
		x.perPartition = 1
	}
	if err = x.startSelectors(); err != nil {
		return err
	}
	if err = x.buildQuery(); err != nil {
		return err
	}
	if x.Nearest != nil {
		return x.startSearch()
	}
	if err = x.guardPageSize(); err != nil {
		return err
	}
	return x.startPage()
}

func (x *run) evaluateLimit(term expr.Term) (int, error) {
	if term == nil {
		return unlimited, nil
	}
	v, err := term.Evaluate(x.request)
	switch {
	case err != nil:
		return 0, err
	case value.IsUnset(v):
		return unlimited, nil
	case len(v) == 0:
		return 0, failure.Invalidf("Invalid null value of limit")
	case value.ToInt32(v) <= 0:
		return 0, failure.Invalidf("LIMIT must be strictly positive")
	}
	return int(value.ToInt32(v)), nil
}

// buildQuery leaves a query of no keys if nothing can match. That is still run, for its consistency level to be checked.
// The steps are in Cassandra's order, since values that come after one that finds nothing are never looked at.
func (x *run) buildQuery() (err error) {
	q := &x.query
	q.Table, q.Reversed = x.Table, x.Reversed
	if x.Where.Filters() {
		x.predicates, err = x.Where.Predicates(x.request, x.predicates)
		if err != nil {
			return err
		}
		x.lookups = x.Where.Lookups(x.predicates, x.lookups)
	}
	if err = x.guardFilter(); err != nil {
		return err
	}
	var keyErr error
	if !x.Where.IsKeyRange() {
		if err = x.Where.GuardKeys(x.request); err != nil {
			return err
		}
		x.keys, keyErr = x.Where.PartitionKeys(x.request, x.keys)
		if (keyErr != nil || len(x.keys) == 0) && !errors.Is(keyErr, mutation.ErrEmptyKey) {
			return keyErr
		}
	}
	if err = x.guardKeys(); err != nil {
		return err
	}
	x.slices, err = x.Where.Slices(x.request, x.slices)
	if err != nil || x.needsNoRead() {
		return err
	}
	if x.Where.IsKeyRange() {
		q.First, q.Last, q.IsRange, keyErr = x.Where.TokenRange(x.request)
	}
	if len(x.slices) == 0 {
		q.IsRange = false
	} else {
		q.Keys, q.Slices, q.Lookups = x.keys, x.slices, x.lookups
	}
	return keyErr
}

// needsNoRead reports whether Cassandra sees that the clustering restrictions admit no row. It may go on to read static
// columns, though these alone give no result.
func (x *run) needsNoRead() bool {
	switch {
	case len(x.slices) > 0 || x.Where.SeemsToAdmitRows(x.request):
		return false
	case x.Where.NamesRows():
		asks := func(kind schema.ColumnKind) bool {
			return hasKind(x.Selected(), kind) || hasKind(x.Where.NonKeyColumns(), kind)
		}
		// Asked for keys alone, Cassandra fetches every column.
		return len(x.Table.Static) == 0 || asks(schema.Regular) && !asks(schema.Static)
	default:
		return !x.Where.IsKeyRange() || !hasKind(x.Selected(), schema.Static)
	}
}

func (x *run) scan(cursor *mutation.Cursor) error {
	x.row.Table = x.Table
	defer x.settleTombstones(cursor)
	for !x.done {
		x.row.Partition = cursor.NextPartition()
		if x.row.Partition == nil {
			break
		}
		x.tombstones.token = x.row.Partition.Key.Token
		if err := x.scanPartition(cursor); err != nil {
			return err
		}
		if !x.query.IsRange {
			x.countTombstones(cursor)
		}
	}
	return nil
}

func (x *run) scanPartition(cursor *mutation.Cursor) error {
	partition, filtered := x.row.Partition, len(x.predicates) > 0
	if filtered && !filter.MatchesPartition(x.predicates, x.Table, partition) {
		return nil
	}
	hasRows := x.query.Resume != nil && x.query.Resume.InPartition &&
		bytes.Equal(x.query.Resume.Partition.Bytes, partition.Key.Bytes)
	if !hasRows {
		x.page.leftInPartition = x.perPartition
	}
	for !x.done && x.page.leftInPartition > 0 {
		x.row.Row = cursor.NextRow()
		if x.row.Row == nil {
			break
		}
		hasRows = true
		if filtered && !filter.Matches(x.predicates, &x.row) {
			continue
		}
		if err := x.accept(cursor); err != nil {
			return err
		}
		if x.Distinct { // even an aggregate sees one row of each partition
			break
		}
	}
	if !hasRows && x.staticRows && len(partition.Static.Cells) > 0 {
		x.page.leftInPartition = 1
		if err := x.accept(cursor); err != nil {
			return err
		}
	}
	return x.closeGroup()
}

// accept takes x.row, which has passed the filter.
func (x *run) accept(cursor *mutation.Cursor) error {
	if err := x.refuseIfTooLarge(); err != nil {
		return err
	}
	switch {
	case x.page.overfull:
		x.done = true
		return nil
	case x.Grouping != nil:
		return x.aggregate(cursor)
	case x.search != nil:
		return x.consider()
	}
	if x.SortColumns > 0 {
		x.noteSortKey()
	}
	if err := x.writeRow(); err != nil {
		return err
	}
	return x.countRow(x.rowKey())
}

func (x *run) rowKey() []byte {
	if x.row.Row == nil {
		return nil
	}
	return x.row.Row.Key
}

// appendPrefix appends the ordered form of the current row's first clustering values. A static row has none, and a row
// of a compact table may have fewer.
func (x *run) appendPrefix(dst []byte, columns int) []byte {
	if x.row.Row == nil {
		return dst
	}
	clustering := x.row.Row.Clustering
	return mutation.AppendClusteringKey(dst, x.Table, clustering[:min(columns, len(clustering))])
}
