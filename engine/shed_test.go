package engine

import (
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
)

// A restart puts an advanced clock back, and a client may ask about the past.
func TestShedValuesSeenFromBeforeTheirExpiry(t *testing.T) {
	table := newTable()
	view := newView(table, table.Storage+1, colA, colP, colB)
	f := newFixture(t, Config{Memory: true}, table, view)
	insert := func(stamp mutation.Stamp, cells ...mutation.Cell) {
		row := newRow(table, 1, 0)
		row.Marker, row.Cells = mutation.Marker{Present: true, Stamp: stamp}, cells
		f.must(f.apply(mutation.Update{Table: table, Key: partitionKey(1), Rows: []mutation.Row{row}}))
	}
	expect := func(when string, rows int) {
		if inTable, inView := f.read(wholeTable(table), 10), f.read(wholeTable(view), 10); len(inTable) != rows || len(inView) != rows {
			t.Errorf("%s, the table has %q and its view %q", when, inTable, inView)
		}
	}
	stamp := mutation.NewStamp(1, 500, f.now())
	insert(stamp, mutation.Cell{Column: colW, Stamp: stamp, Value: ints(7)[0]})
	_, err := f.sweepTable(t.Context(), f.catalog.Load().tables[table.Storage], stamp.Expiry, 0)
	f.must(err)
	expect("after the sweep", 0)
	insert(mutation.NewStamp(2, clock.TTL(100), f.now()))
	expect("after a later INSERT", 1)
}
