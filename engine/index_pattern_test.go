package engine

import (
	"fmt"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// withWords returns a table whose column v is a text with an index of its words.
func withWords() *schema.Table {
	table := withIndexes(newTable(), colV)
	for _, column := range table.Columns {
		if column.ID == colV {
			column.Type = value.Text
		}
	}
	index := table.Indexes[0]
	index.Class, index.SASI.Literal, index.Analysis.Tokenizer = schema.SASIClass, true, schema.Words
	return table.Seal()
}

func textInsertion(table *schema.Table, p, a int, text string) mutation.Update {
	update := insertion(table, p, a, 0, mutation.Stamp{})
	update.Rows[0].CellsOf(colV)[0].Value = []byte(text)
	return update
}

func like(table *schema.Table, operator schema.Operator, term string) mutation.Lookup {
	predicate := schema.Predicate{Column: colV, Operator: operator, Values: [][]byte{[]byte(term)}}
	return mutation.Lookup{Index: table.Indexes[0], Predicate: predicate}
}

func TestLikeReadsWhatMatches(t *testing.T) {
	table := withWords()
	f := newFixture(t, Config{Memory: true}, table)
	for i := range 1000 {
		f.must(f.apply(textInsertion(table, i/5, i%5, fmt.Sprintf("n%03d n%03dx group%d", i, i, i%10))))
	}
	for name, c := range map[string]struct {
		lookups []mutation.Lookup
		want    int
	}{
		"a word":                {[]mutation.Lookup{like(table, schema.LikeMatches, "group3")}, 100},
		"a part of a word":      {[]mutation.Lookup{like(table, schema.LikeMatches, "group")}, 0},
		"a prefix of two words": {[]mutation.Lookup{like(table, schema.LikePrefix, "n12")}, 10},
		"a suffix":              {[]mutation.Lookup{like(table, schema.LikeSuffix, "77x")}, 10},
		"a substring":           {[]mutation.Lookup{like(table, schema.LikeContains, "99")}, 19},
		"the rarer prefix":      {[]mutation.Lookup{like(table, schema.LikePrefix, "gr"), like(table, schema.LikePrefix, "n12")}, 10},
		"a prefix and a word":   {[]mutation.Lookup{like(table, schema.LikeMatches, "group3"), like(table, schema.LikePrefix, "n12")}, 1},
	} {
		if got := f.rowsRead(searchOf(table, c.lookups...)); got != c.want {
			t.Errorf("%s: %d rows were read, want %d", name, got, c.want)
		}
	}
}
