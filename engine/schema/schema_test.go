package schema

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/cassd/cassd/engine/value"
)

func regular(name string) *Column { return &Column{Name: name, Type: value.Int, Kind: Regular} }

func newTable(others ...*Column) *Table {
	key := &Column{Name: "p", Type: value.Int, Kind: PartitionKey}
	return (&Table{Keyspace: "ks", Name: "t", Storage: 100, Columns: append(others, key)}).Seal()
}

func expectNames(t *testing.T, columns []*Column, want ...string) {
	t.Helper()
	var got []string
	for _, column := range columns {
		got = append(got, column.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the columns are %q, not %q", got, want)
	}
}

func TestColumnsAreInTheOrderOfSelectStar(t *testing.T) {
	table := newTable(regular("b"), regular("A"), regular("É"), &Column{Name: "s", Kind: Static},
		&Column{Name: "second", Kind: Clustering, Position: 1}, &Column{Name: "top", Kind: Clustering})
	expectNames(t, table.Columns, "p", "top", "second", "s", "É", "A", "b")
	expectNames(t, table.Clustering, "top", "second")
	expectNames(t, table.Regular, "É", "A", "b")
}

func TestADroppedColumnsIDGoesOnlyToItsName(t *testing.T) {
	table := newTable(regular("v"))
	old := *table.Column("v")
	table.Columns, table.Dropped = []*Column{table.Column("p"), regular("other")}, []DroppedColumn{{Column: old, Time: 10}}
	if found := table.Seal().ColumnByID(old.ID); found != nil {
		t.Errorf("%s has the dropped column's ID", found.Name)
	}
	table.Columns = append(table.Columns, regular("v"))
	if id := table.Seal().Column("v").ID; id != old.ID {
		t.Errorf("added again, the column has ID %d, not %d", id, old.ID)
	}
	if !table.HasDropped(old.ID, 10) || table.HasDropped(old.ID, 11) || table.HasDropped(table.Column("other").ID, 0) {
		t.Error("a drop must kill its own column's writes up to its time, and no others")
	}
}

func TestEditingACloneLeavesTheOriginal(t *testing.T) {
	table := newTable(regular("v"))
	table.Indexes = []*Index{{Name: "i", Storage: 101}}
	clone := table.WithNewStorage()
	if clone.Storage != 0 || clone.Indexes[0].Storage != 0 || !clone.SameButForStorage(table) {
		t.Errorf("the clone must differ only in having no storage: %+v", clone)
	}
	clone.Column("v").Name = "w"
	if table.Indexes[0].Storage != 101 || table.Column("v").Name != "v" || clone.SameButForStorage(table) {
		t.Errorf("the original has changed with its clone: %+v", table)
	}
}

func TestATableSurvivesItsStoredForm(t *testing.T) {
	table := newTable(regular("v"), &Column{Name: "c", Type: value.Text, Kind: Clustering, Descending: true})
	stored, err := json.Marshal(table)
	if err != nil {
		t.Fatal(err)
	}
	var read Table
	if err := json.Unmarshal(stored, &read); err != nil {
		t.Fatal(err)
	}
	c := read.Seal().Column("c")
	if read.Storage != table.Storage || c.ID != table.Column("c").ID || c.Kind != Clustering || !c.Descending || !c.Type.IsString() {
		t.Errorf("%s was read as %+v, with %+v", stored, read, c)
	}
}

func TestCompactStorageHasHiddenColumns(t *testing.T) {
	static, dense := newTable(regular("value")), newTable(&Column{Name: "c", Type: value.Int, Kind: Clustering})
	expectNames(t, static.InternalColumns(), "p", "value")
	static.Compact, dense.Compact = true, true
	expectNames(t, static.InternalColumns(), "p", "column1", "value", "value1")
	expectNames(t, dense.InternalColumns(), "p", "c", "value")
}
