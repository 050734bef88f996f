package describe

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

func parse[S syntax.Statement](t *testing.T, text string) S {
	t.Helper()
	parsed, err := syntax.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed.Statement.(S)
}

func define(t *testing.T, text string) *schema.Table {
	t.Helper()
	table, err := ddl.DefineTable(&schema.Keyspace{Name: "shop"}, parse[*syntax.CreateTable](t, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return table
}

func shop(t *testing.T) schema.Schema {
	t.Helper()
	keyspace := &schema.Keyspace{Name: "shop", Tables: map[string]*schema.Table{}}
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		keyspace.Tables[name] = define(t, "CREATE TABLE "+name+" (k int PRIMARY KEY)")
	}
	return schema.Schema{"shop": keyspace}
}

func TestPrintedTablesReplay(t *testing.T) {
	for _, text := range []string{
		`CREATE TABLE t (k int PRIMARY KEY)`,
		`CREATE TABLE "T" ("a""b" int, "select" text, PRIMARY KEY (("a""b", "select"))) WITH comment = 'it''s; */'`,
		`CREATE TABLE t (k int, c frozen<list<int>>, s set<text> STATIC, v vector<float, 3>, u tuple<int, text>,
			PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC) AND id = 5a1c395e-b41f-11e5-9f22-ba0be0483c18
			AND bloom_filter_fp_chance = 0.0001 AND compression = {'enabled': false} AND speculative_retry = '50ms'
			AND compaction = {'class': 'LeveledCompactionStrategy'} AND default_time_to_live = 5`,
	} {
		table := define(t, text)
		printed := printTable(table, table.ID != uuid.Nil)
		if !reflect.DeepEqual(define(t, printed), table) {
			t.Errorf("%s\ndefines another table than\n%s", printed, text)
		}
	}
}

func TestPagesAddUpToTheWholeAnswer(t *testing.T) {
	all, version := shop(t), uuid.New()
	p := &plan{statement: parse[*syntax.Describe](t, "DESCRIBE SCHEMA")}
	var whole resultset.Result
	if err := p.page(all, version, &protocol.Options{}, &whole); err != nil || whole.RowCount != 6 {
		t.Fatal(whole.RowCount, err)
	}
	for size := 1; size <= 7; size++ {
		var cells []byte
		for options, more := (protocol.Options{PageSize: size}), true; more; more = options.PagingState != nil {
			var page resultset.Result
			if err := p.page(all, version, &options, &page); err != nil || page.RowCount > size {
				t.Fatal(size, page.RowCount, err)
			}
			cells, options.PagingState = append(cells, page.Cells...), page.PagingState
		}
		if !bytes.Equal(cells, whole.Cells) {
			t.Errorf("pages of %d differ from the whole", size)
		}
	}
}

func TestPagingStatesAreChecked(t *testing.T) {
	all, version := shop(t), uuid.New()
	p := &plan{statement: parse[*syntax.Describe](t, "DESCRIBE TABLES")}
	resume := func(state []byte, version uuid.UUID) (page resultset.Result, err error) {
		err = p.page(all, version, &protocol.Options{PageSize: 1, PagingState: state}, &page)
		return page, err
	}
	first, err := resume(nil, version)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := resume(first.PagingState, uuid.New()); err == nil || !strings.Contains(err.Error(), "schema has changed") {
		t.Errorf("after a schema change: %v", err)
	}
	if _, err := resume(first.PagingState[1:], version); err == nil || failure.From(err).Kind != failure.Protocol {
		t.Errorf("with a short state: %v", err)
	}
	beyond := slices.Concat(version[:], bytes.Repeat([]byte{0xff}, 8))
	if page, err := resume(beyond, version); err != nil || page.RowCount != 0 {
		t.Errorf("beyond the end: %d rows, %v", page.RowCount, err)
	}
}
