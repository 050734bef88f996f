package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/packed"
)

var table = (&schema.Table{Keyspace: "ks", Name: "t", Storage: 100, Columns: []*schema.Column{
	{ID: 1, Name: "p", Type: value.Int, Kind: schema.PartitionKey},
	{ID: 2, Name: "c", Type: value.Int, Kind: schema.Clustering},
	{ID: 3, Name: "s", Type: value.Int, Kind: schema.Static},
	{ID: 4, Name: "v", Type: value.Int, Kind: schema.Regular},
}}).Seal()

func tables(id schema.StorageID) *schema.Table {
	if id != table.Storage {
		return nil
	}
	return table
}

func clustering(c int32) [][]byte { return [][]byte{value.FromInt32(c)} }

// newUpdate has an item of each kind, and that many rows.
func newUpdate(rows int32) mutation.Update {
	cells := func(column schema.ColumnID) []mutation.Cell {
		return []mutation.Cell{{Column: column, Stamp: mutation.Stamp{Time: 9}, Value: value.FromInt32(7)}}
	}
	u := mutation.Update{Table: table, Key: mutation.PartitionKeyOf(value.FromInt32(1)), Static: mutation.Row{Cells: cells(3)}}
	u.Ranges = []mutation.RangeTombstone{{
		Slice: mutation.NewSlice(table, clustering(-1)), Deletion: mutation.Deletion{Present: true, Time: 5, At: 2},
	}}
	for c := range rows {
		key := mutation.AppendClusteringKey(nil, table, clustering(c))
		u.Rows = append(u.Rows, mutation.Row{Key: key, Clustering: clustering(c), Cells: cells(4)})
	}
	return u
}

func TestTheStoredFormNeverChanges(t *testing.T) {
	want := strings.ReplaceAll("01 64 0400000001"+
		"02 9180808000 00 00 03 08 0000000000000009 0400000007"+
		"04 02400a 9680808000 00 01 0500000000 04 08 0000000000000009 0400000007"+
		"03 20 0000000000000005 04 00 034009ff 01 05ffffffff 01 044009ffff 01 05ffffffff", " ", "")
	if got := hex.EncodeToString(AppendUpdate(nil, new(newUpdate(1)))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUpdatesSurviveTheirEncoding(t *testing.T) {
	encoded := AppendUpdate(nil, new(newUpdate(2*maxCarved)))
	parsed, err := ParseUpdates(encoded, tables)
	if err != nil || Check(parsed, false) != nil || !bytes.Equal(AppendUpdates(nil, parsed), encoded) {
		t.Errorf("the update has changed; the errors are %v and %v", err, Check(parsed, false))
	}
	if _, err := ParseUpdates(encoded[:len(encoded)-1], tables); !errors.Is(err, packed.ErrMalformed) {
		t.Errorf("cut short, it gave %v", err)
	}
}

func TestAnUnknownTableSparesTheOthers(t *testing.T) {
	gone := newUpdate(3)
	gone.Table = table.WithNewStorage()
	parsed, err := ParseUpdates(AppendUpdates(nil, []mutation.Update{gone, newUpdate(1), gone}), tables)
	if !errors.Is(err, ErrUnknownTable) || len(parsed) != 1 || len(parsed[0].Rows) != 1 {
		t.Errorf("got %+v, %v", parsed, err)
	}
}

func TestCheckRefusesWhatNoStatementMakes(t *testing.T) {
	for name, spoil := range map[string]func(*mutation.Update){
		"a key of another type":     func(u *mutation.Update) { u.Key = mutation.PartitionKeyOf([]byte{1}) },
		"rows out of order":         func(u *mutation.Update) { slices.Reverse(u.Rows) },
		"a key that is another's":   func(u *mutation.Update) { u.Rows[0].Clustering = clustering(5) },
		"a value of another type":   func(u *mutation.Update) { u.Rows[0].Cells[0].Value = []byte{1} },
		"a static cell in a row":    func(u *mutation.Update) { u.Rows[0].Cells = u.Static.Cells },
		"a range that holds no row": func(u *mutation.Update) { u.Ranges[0].End = u.Ranges[0].Start },
	} {
		u := newUpdate(2)
		spoil(&u)
		if err := Check([]mutation.Update{u}, false); !errors.Is(err, packed.ErrMalformed) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAQuerySurvivesItsEncoding(t *testing.T) {
	u := newUpdate(1)
	for _, q := range []*mutation.Query{
		{Table: table, IsRange: true, First: -5, Last: 5, Now: 3, Slices: mutation.AllRows()},
		{
			Table: table, Keys: []mutation.PartitionKey{u.Key}, Reversed: true, Slices: []mutation.Slice{u.Ranges[0].Slice},
			Resume: &mutation.Position{Partition: u.Key, Row: u.Rows[0].Key, InPartition: true},
		},
	} {
		encoded := AppendQuery(nil, q)
		parsed, err := ParseQuery(&packed.Reader{Rest: encoded}, tables)
		if err != nil || !bytes.Equal(AppendQuery(nil, parsed), encoded) {
			t.Errorf("%+v became %+v, %v", q, parsed, err)
		}
	}
}

func TestPagesGiveEachRowOnce(t *testing.T) {
	const rows = 10
	q := &mutation.Query{Table: table, Keys: []mutation.PartitionKey{newUpdate(0).Key}, Slices: mutation.AllRows()}
	var got []mutation.Row
	pages := 0
	for more := true; more && pages < rows; pages++ {
		stored := []mutation.Update{{Table: table, Key: q.Keys[0], Rows: newUpdate(rows).Rows}}
		encoded, _, err := AppendPage(t.Context(), nil, mutation.NewMemoryStream(stored, q), q, 3)
		if err != nil {
			t.Fatal(err)
		}
		page, err := ParsePage(encoded, q)
		if err != nil {
			t.Fatal(err)
		}
		got, q.Resume, more = append(got, page.Partitions[0].Rows...), page.End, page.End != nil
	}
	sameKey := func(a, b mutation.Row) bool { return bytes.Equal(a.Key, b.Key) }
	if pages != 4 || !slices.EqualFunc(got, newUpdate(rows).Rows, sameKey) {
		t.Errorf("%d pages held %+v", pages, got)
	}
}
