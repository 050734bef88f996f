package read

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// The bounds on the rows of one answer.
const (
	// MaxPageBytes ends a page early, with the row that passes it.
	MaxPageBytes = 8 << 20
	// MaxResultBytes refuses an answer that cannot be split: one that is unpaged, or a single row.
	MaxResultBytes = value.MaxBytes
)

// page tracks how much more may be returned.
type page struct {
	pagingState
	room      int // rows that the page can still take
	heldBytes int // memory that is held for the result, beyond its cells
	// overfull says that the page has passed MaxPageBytes. It ends only when a further row turns up, so that an answer
	// which is complete gets no paging state.
	overfull bool
}

func checkResultSize(size int) error {
	if size > MaxResultBytes {
		return resultTooLarge()
	}
	return nil
}

func resultTooLarge() error {
	return failure.Invalidf(
		"The result is larger than the maximum of %d MiB: turn paging on, or select less", MaxResultBytes>>20)
}

func (x *run) startPage() error {
	r, p := x.request, &x.page
	p.left, p.room = x.limit, unlimited
	if r.PageSize > 0 && (!x.Distinct || x.Grouping == nil) { // Cassandra gives distinct groups all in one page
		p.room = r.PageSize
	}
	if x.SortColumns > 0 {
		if r.PageSize > 0 && !x.isVacuous() {
			return failure.Invalidf("Cannot page queries with both ORDER BY and a IN restriction on the partition key; " +
				"you must either remove the ORDER BY or the IN and sort client side, or disable paging for this query")
		}
		if !x.Grouping.isEverything() {
			p.left = unlimited
		}
		// Each partition comes sorted, so it can give at most LIMIT rows. But a function can fail on one beyond those,
		// and they count towards the thresholds on size.
		if !slices.Contains(x.plain, nil) && r.Settings.ReadSize == nil {
			x.perPartition = min(x.perPartition, x.limit)
		}
	}
	if len(r.PagingState) == 0 {
		return nil
	}
	paging, ok := x.openPagingState(r.PagingState)
	if !ok || r.PageSize > 0 && !x.resume(paging) {
		return failure.Protocolf("Invalid value for the paging state")
	}
	return nil
}

// isVacuous reports whether Cassandra sees that named partitions can give no row, and so never gets as far as paging.
func (x *run) isVacuous() bool {
	return x.Grouping == nil && (len(x.keys) == 0 || x.needsNoRead())
}

// resume narrows the query to what follows the paging state, and reports whether it lies within the query. Clients can forge
// a paging state, so nothing here may widen the keys, the slices or the limits.
func (x *run) resume(paging pagingState) bool {
	q, p := &x.query, &x.page
	p.Position, p.left, p.leftInPartition = paging.Position, min(paging.left, x.limit), min(paging.leftInPartition, x.perPartition)
	if q.IsRange {
		q.Resume = &p.Position
		return q.First <= p.Partition.Token && p.Partition.Token <= q.Last
	}
	i := slices.IndexFunc(q.Keys, func(key mutation.PartitionKey) bool { return bytes.Equal(key.Bytes, p.Partition.Bytes) })
	switch {
	case i < 0:
		return false
	case p.InPartition:
		q.Keys, q.Resume = q.Keys[i:], &p.Position
	default:
		q.Keys = q.Keys[i+1:]
	}
	return true
}

// countRow counts the row that has just been written, which ends at the stored row with that key.
func (x *run) countRow(lastRow []byte) error {
	p := &x.page
	x.result.RowCount++
	p.left, p.leftInPartition, p.room = p.left-1, p.leftInPartition-1, p.room-1
	switch {
	case p.left == 0:
		x.done = true
	case p.room == 0:
		x.done = true
		x.leavePagingState(lastRow)
	case x.request.PageSize <= 0:
		return checkResultSize(len(x.result.Cells) + p.heldBytes)
	case len(x.result.Cells) > MaxPageBytes && !x.awaitsThreshold():
		p.overfull = true
		x.leavePagingState(lastRow)
	}
	return nil
}

// leavePagingState sets the paging state. Like Cassandra it does not look ahead, so a full last page gets one, unless it
// ends the last named partition by reaching the most rows that the partition could give.
func (x *run) leavePagingState(lastRow []byte) {
	paging, keys := x.page.pagingState, x.keys
	paging.Position = mutation.Position{Partition: x.row.Partition.Key}
	if paging.leftInPartition > 0 {
		paging.Row, paging.InPartition = lastRow, true
	} else if !x.query.IsRange && bytes.Equal(keys[len(keys)-1].Bytes, paging.Partition.Bytes) {
		return
	}
	x.result.PagingState = x.sealPagingState(&paging)
}

func (x *run) endPage() {
	if x.page.overfull && !x.done {
		x.result.PagingState = nil
	}
}
