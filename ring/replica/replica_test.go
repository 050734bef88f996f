package replica

import (
	"log/slog"
	"testing"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

func TestRowsThatSlowAReadGoBeforeTheirTombstone(t *testing.T) {
	const rows = 1500
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	r := &Replica{Clock: new(clock.Clock)}
	var err error
	r.Store, err = engine.Open(engine.Config{Memory: true, Clock: r.Clock, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer func() { must(r.Store.Close()) }()
	table := (&schema.Table{Name: "t", Storage: 100, Options: schema.Options{GCGraceSeconds: 1000}, Columns: []*schema.Column{
		{Name: "k", Type: value.Int, Kind: schema.PartitionKey}, {Name: "c", Type: value.Int, Kind: schema.Clustering},
	}}).Seal()
	must(r.Store.Alter(schema.Schema{"ks": {Tables: map[string]*schema.Table{"t": table}}}, nil, func() {}))

	key, now := mutation.PartitionKeyOf(value.FromInt32(1)), clock.Seconds(r.Clock.Now().Unix())
	insert := func(c int32) {
		row := mutation.Row{Clustering: [][]byte{value.FromInt32(c)}, Marker: mutation.Marker{Present: true}}
		row.Key = mutation.AppendClusteringKey(nil, table, row.Clustering)
		must(r.Write([]mutation.Update{{Table: table, Key: key, Rows: []mutation.Row{row}}}, now, 0))
	}
	expectCovered := func(want int) {
		t.Helper()
		query := &mutation.Query{Table: table, Keys: []mutation.PartitionKey{key}, Slices: mutation.AllRows(), Now: now}
		must(r.Read(t.Context(), query, func(cursor *mutation.Cursor) error {
			cursor.NextPartition()
			if cursor.NextRow() != nil || cursor.Covered != want {
				t.Errorf("%d rows are live and %d covered, want 0 and %d", cursor.LiveRows, cursor.Covered, want)
			}
			return nil
		}))
	}
	for c := range int32(rows) {
		insert(c)
	}
	must(r.Write([]mutation.Update{{Table: table, Key: key, Deletion: mutation.Deletion{Present: true, Time: 1, At: now}}}, now, 0))
	expectCovered(rows)
	must(r.Store.Sweep(t.Context()))
	expectCovered(0)
	insert(0)
	expectCovered(1)
}
