package read

import (
	"bytes"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/engine/mutation"
)

// group is the one being aggregated. Its running values are in the run's selectors.
type group struct {
	open     bool
	function *expr.Run
	// key is what its rows share, and candidate is the same of the row in hand.
	key, candidate []byte
	// lastRow is where the next page starts if this group ends the present one. A page never splits a group.
	lastRow []byte
}

func (x *run) warnOfAggregation() {
	switch {
	case x.Grouping == nil:
	case !x.Where.HasPartitionKey():
		x.result.Warnf("Aggregation query used without partition key")
	case x.Where.KeyIsIn():
		x.result.Warnf("Aggregation query used on multiple partition keys (IN restriction)")
	}
}

// aggregate adds the current row to its group.
func (x *run) aggregate(cursor *mutation.Cursor) error {
	if !x.Grouping.Everything {
		if entered, err := x.enterGroup(); !entered {
			return err
		}
	}
	for _, selector := range x.selectors {
		if err := selector.Add(&x.row); err != nil {
			return err
		}
	}
	// Cassandra feeds an aggregate with pages of the client's size, each of them a read of its own.
	if x.request.PageSize > 0 && cursor.LiveRows >= x.request.PageSize {
		x.countTombstones(cursor)
	}
	return nil
}

// enterGroup makes the current row's group the open one, unless a limit or the end of the page comes before it.
func (x *run) enterGroup() (entered bool, err error) {
	g := &x.group
	g.candidate = x.appendPrefix(g.candidate[:0], x.Grouping.Columns)
	if g.function != nil && x.row.Row != nil {
		v, err := g.function.Evaluate(&x.row)
		if err != nil {
			return false, err
		}
		g.candidate = append(g.candidate, v...)
	}
	if g.open && !bytes.Equal(g.key, g.candidate) {
		if err := x.closeGroup(); err != nil || x.done || x.page.leftInPartition == 0 {
			return false, err
		}
		if err := x.refuseIfTooLarge(); err != nil {
			return false, err
		}
		if x.page.overfull {
			x.done = true
			return false, nil
		}
	}
	if !g.open {
		g.open, g.key, g.candidate = true, g.candidate, g.key
		if x.SortColumns > 0 {
			x.noteSortKey()
		}
	}
	g.lastRow = append(g.lastRow[:0], x.rowKey()...)
	return true, nil
}

// closeGroup writes the row of the open group, if there is one.
func (x *run) closeGroup() error {
	if !x.group.open {
		return nil
	}
	x.group.open = false
	if err := x.writeRow(); err != nil {
		return err
	}
	for _, selector := range x.selectors {
		selector.Reset()
	}
	return x.countRow(x.group.lastRow)
}
