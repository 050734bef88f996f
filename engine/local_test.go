package engine

import (
	"slices"
	"testing"
)

func TestLocalKeysOfATableGoWithIt(t *testing.T) {
	byTable, other := LocalTable{ID: firstLocalStorage}, LocalTable{ID: LastReservedStorage}
	table := newTable()
	f := newFixture(t, Config{LocalByTable: []LocalTable{byTable}}, table)
	own, neighbours := append(TablePrefix(table.Storage), 'k'), TablePrefix(table.Storage+1)
	for _, local := range []LocalTable{byTable, other} {
		f.must(f.PutLocal(local, Entry{Key: own, Value: []byte("own")}, Entry{Key: neighbours, Value: []byte("neighbour's")}))
	}
	expect := func(local LocalTable, want ...string) {
		t.Helper()
		var got []string
		f.must(f.ScanLocal(local, nil, func(_, value []byte) bool {
			got = append(got, string(value))
			return true
		}))
		if !slices.Equal(got, want) {
			t.Errorf("local table %d holds %q, not %q", local.ID, got, want)
		}
	}
	f.must(f.Compact(t.Context(), table))
	expect(byTable, "own", "neighbour's")
	f.alter()
	expect(byTable, "neighbour's")
	expect(other, "own", "neighbour's")
	f.must(f.ClearLocal())
	expect(byTable)
	expect(other)
}
