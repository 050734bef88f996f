package write

import (
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

func planned(t *testing.T, text string) *Statement {
	t.Helper()
	table := (&schema.Table{Keyspace: "ks", Name: "t", Columns: []*schema.Column{
		{Name: "k", Type: value.Int, Kind: schema.PartitionKey},
		{Name: "c", Type: value.Int, Kind: schema.Clustering},
		{Name: "a", Type: value.Blob, Kind: schema.Regular},
		{Name: "b", Type: value.Blob, Kind: schema.Regular},
	}}).Seal()
	parsed, err := syntax.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	scope := &request.Scope{
		Schema:          schema.Schema{"ks": {Name: "ks", Tables: map[string]*schema.Table{"t": table}}},
		DefaultKeyspace: "ks",
		Variables:       make([]resultset.Column, len(parsed.Markers)),
	}
	statement, err := Plan(scope, parsed.Statement)
	if err != nil {
		t.Fatal(err)
	}
	return statement
}

func TestInsertBuildsSortedCellsWithFewAllocations(t *testing.T) {
	insert := step{
		planned(t, "INSERT INTO t (b, a, c, k) VALUES (?, ?, ?, ?)"),
		[][]byte{[]byte("b"), []byte("a"), value.FromInt32(2), value.FromInt32(1)},
	}
	b := &builder{r: &request.Request{Environment: &request.Environment{Settings: request.DefaultSettings()}}}
	allocations := testing.AllocsPerRun(100, func() {
		b.updates, b.rows, b.cells = emptied(b.updates), emptied(b.rows), emptied(b.cells)
		if err := b.addStatement(insert, 7); err != nil {
			t.Fatal(err)
		}
		if err := checkUpdates(b.r, b.updates); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 2 {
		t.Errorf("%v allocations, want only the clustering values and their key", allocations)
	}
	row := b.updates[0].Rows[0]
	if got := string(row.Cells[0].Value) + string(row.Cells[1].Value); got != "ab" || row.Marker.Time != 7 {
		t.Errorf("got cells %q and marker %+v", got, row.Marker)
	}
}

func TestTheProductOfINListsIsBounded(t *testing.T) {
	numbers := make([][]byte, 30)
	for i := range numbers {
		numbers[i] = value.FromInt32(int32(i))
	}
	list := value.ListOf(value.Int).Join(numbers)
	update := step{planned(t, "UPDATE t SET a = ? WHERE k IN ? AND c IN ?"), [][]byte{make([]byte, 1<<20), list, list}}
	b := &builder{r: &request.Request{Environment: &request.Environment{Settings: request.DefaultSettings()}}}
	if err := b.addStatement(update, 1); err == nil || !strings.Contains(err.Error(), "may write at most") {
		t.Errorf("900 rows of 1 MiB gave %v", err)
	}
}

func TestEachRangeCountsItsPartitionKey(t *testing.T) {
	b := &builder{r: &request.Request{}, ranges: make([]mutation.Slice, 5000)}
	b.deleteRows(planned(t, "DELETE FROM t WHERE k = 1 AND c > 1"), &mutation.Update{Key: mutation.PartitionKeyOf(make([]byte, 60_000))})
	if b.checkGrowth() == nil {
		t.Error("300 MB of stored keys are accepted")
	}
}
