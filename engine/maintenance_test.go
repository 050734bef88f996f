package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// A table of short-lived rows is mostly what is left of them, for gc_grace_seconds.
func TestTombstonesCountAsWhatASweepReadsInVain(t *testing.T) {
	table := newTable()
	f := newFixture(t, Config{Memory: true}, table)
	stamp := mutation.NewStamp(1, 10, f.now()-20)
	var updates []mutation.Update
	for i := range 20_000 {
		update := insertion(table, 1, i, 0, stamp)
		update.Rows[0].Cells[0] = mutation.Cell{Column: colV, Kind: mutation.Tombstone, Stamp: stamp}
		updates = append(updates, update)
	}
	for i := range 5 {
		updates = append(updates, blobWrite(table, 2, i, stamp))
	}
	f.must(f.apply(updates...))
	found, err := f.sweepTable(t.Context(), f.catalog.Load().tables[table.Storage], f.now(), 0)
	f.must(err)
	if found.isWorthCompacting() || found.deadBytes*10 > found.bytes {
		t.Errorf("5 rows among 20,000 count as %d of %d bytes", found.deadBytes, found.bytes)
	}
}

func TestWorkOnDeadDataIsFreeOnlyInProportionToIt(t *testing.T) {
	began := time.Now().Add(-time.Second)
	if restAfter(began, 100, 100).vain < time.Second/2 {
		t.Error("a second for 100 dead bytes earns no rest")
	}
	if restAfter(began, 400<<20, 400<<20).vain > time.Millisecond {
		t.Error("a second for 400 MiB of dead data earns a rest")
	}
}

func TestBusyTablesShareOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tables []*schema.Table
		for i, name := range []string{"a", "b", "c"} {
			table := newTable()
			table.Name, table.Storage = name, table.Storage+schema.StorageID(i)
			tables = append(tables, table)
		}
		f := newFixture(t, Config{Memory: true, sweepInterval: time.Hour}, tables...)
		for _, table := range tables {
			f.must(f.apply(insertion(table, 1, 1, 1, mutation.NewStamp(1, 9999, f.now()))))
			f.catalog.Load().states[table.Storage].auditRest = restAfter(time.Now().Add(-time.Second), 0, 1)
		}
		for round := 1; round <= len(tables); round++ {
			time.Sleep(sweepRest * time.Second) // the bubble's clock, not the real one
			f.must(f.maintain(t.Context(), leisurely))
			for _, table := range f.catalog.Load().tables {
				if isAudited := !table.state.isWritten.Load(); isAudited != (round == len(tables)) {
					t.Errorf("in round %d, table %s is audited: %t", round, table.Name, isAudited)
				}
			}
		}
	})
}
