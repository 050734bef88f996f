package expr

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// row makes a row from columns and literals. It was written at time 7 and has 40 seconds to live at time 0.
func (f fixture) row(literals map[string]string) *mutation.LiveRow {
	f.Helper()
	row := &mutation.Row{}
	for name, literal := range literals {
		term, err := f.bind(name, literal)
		if err != nil {
			f.Fatal(err)
		}
		v, _ := ConstantValue(term)
		stamp := mutation.NewStamp(7, 40, 0)
		row.Cells, err = mutation.AppendCells(row.Cells, f.table.Column(name), v, stamp, mutation.ListPosition{})
		if err != nil {
			f.Fatal(err)
		}
	}
	slices.SortStableFunc(row.Cells, func(a, b mutation.Cell) int { return int(a.Column) - int(b.Column) })
	return &mutation.LiveRow{Table: f.table, Row: row}
}

func (f fixture) selector(text string) (*Selector, error) {
	f.Helper()
	return BindSelector(f.scope, f.table, f.parse("SELECT " + text + " FROM t").(*syntax.Select).Selectors[0].Expr)
}

func (f fixture) start(text string, unmask bool) (*Selector, *Run) {
	f.Helper()
	s, err := f.selector(text)
	if err != nil {
		f.Fatalf("%s: %v", text, err)
	}
	run, err := s.Start(&request.Request{}, unmask)
	if err != nil {
		f.Fatalf("%s: %v", text, err)
	}
	return s, run
}

func TestSelectors(t *testing.T) {
	f := newFixture(t)
	row := f.row(map[string]string{
		"i": "3", "t": "'x'", "s": "{1, 2}", "m": "{1: 'a', 2: 'b'}", "fm": "{1: 'a', 2: 'b'}", "u": "{b: 'y'}",
		"fu": "{a: 1}", "secret": "'shh'",
	})
	for text, want := range map[string]string{
		"(i + 1) * 2":            "(i + 1) * 2 = 8",
		"ABS(- i)":               "system.abs(-i) = 3",
		"CAST(i AS int)":         "i = 3",
		"cast_as_text(i)":        "cast(i as text) = '3'",
		"(u){a: i}":              "(ks.u){a: i} = {a: 3, b: null}",
		"{i, 1, i}":              "{i, 1, i} = {1, 3}",
		"(u.b, fu.a, u.a)":       "(u.b, fu.a, u.a) = ('y', 1, null)",
		"[m[2], fm[1]]":          "[m[2], fm[1]] = ['b', 'a']",
		"(vector<int, 2>)[i, 1]": "(vector<int, 2>)[i, 1] = [3, 1]",
		"s[2..]":                 "s[2..] = {2}",
		"m[5..]":                 "m[5..] = null",
		"fm[5..]":                "fm[5..] = {}",
		"writetime(m[..1])":      "writetime(m[..1]) = [7]",
		"writetime(fm[1..])":     "writetime(fm[1..]) = 7",
		"writetime(fm[5..])":     "writetime(fm[5..]) = null",
		"writetime(fu.b)":        "writetime(fu.b) = null",
		"ttl(u.b)":               "ttl(u.b) = 40",
		"secret + t":             "secret + t = '****x'",
		"maxwritetime(secret)":   "maxwritetime(secret) = 7",
	} {
		s, run := f.start(text, false)
		v, err := run.Evaluate(row)
		if got := s.Name + " = " + s.Type.Literal(v); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	s, run := f.start("secret", true)
	if v, err := run.Evaluate(row); string(v) != "shh" || err != nil || s.Plain() != nil {
		t.Errorf("unmasked: got %q, %v, plain column %v", v, err, s.Plain())
	}
}

func TestSelectorRefusals(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"(i)":           "Cannot infer type for term (i) in selection clause (try using a cast to force a type)",
		"abs(nope)":     "Undefined column name nope in table ks.t",
		"max([max(i)])": "aggregate functions cannot be used as arguments of aggregate functions",
		"l[0]":          "Element selection is only allowed on sets and maps, but l is a list",
		"m['a']":        `Invalid STRING constant (a) for "key(m)" of type int`,
		"ttl(c)":        "Cannot use selection function ttl on PRIMARY KEY part c",
		"(text)i":       "Cannot assign value (text)i to (text)i of type text",
	} {
		if _, err := f.selector(text); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}

func TestGroups(t *testing.T) {
	f := newFixture(t)
	s, run := f.start("(sum(i) + i, to_json(t), count(1))", false)
	for _, group := range []struct {
		values []string
		want   string
	}{
		{[]string{"1", "2", "4"}, `(8, '"1"', 3)`},
		{nil, "(null, 'null', 0)"},
		{[]string{"5"}, `(10, '"5"', 1)`},
	} {
		for _, i := range group.values {
			row := f.row(map[string]string{"i": i, "t": "'" + i + "'"})
			if err := run.Add(row); err != nil {
				t.Fatal(err)
			}
			for _, cell := range row.Row.Cells {
				clear(cell.Value) // a cursor reuses its buffers
			}
		}
		if v, err := run.Result(); s.Type.Literal(v) != group.want || err != nil {
			t.Errorf("%v: got %s, %v; want %s", group.values, s.Type.Literal(v), err, group.want)
		}
		run.Reset()
	}
}

func TestCheckGroupBy(t *testing.T) {
	f := newFixture(t)
	for text, allowed := range map[string]bool{
		"c": true, "floor(c, 1h)": true, "to_date(floor(c, 1h))": true,
		"c + 1h": false, "max(c)": false, "now()": false, "abs(i)": false, "floor(c, 1h, c)": false, "[c]": false,
	} {
		if s, _ := f.start(text, false); (s.CheckGroupBy() == nil) != allowed {
			t.Errorf("GROUP BY %s: %v", text, s.CheckGroupBy())
		}
	}
}

func TestUnsetInSubscripts(t *testing.T) {
	f := newFixture(t)
	r := &request.Request{Options: protocol.Options{Values: [][]byte{value.Unset}}}
	for text, want := range map[string]string{"m[?]": "Invalid unset value for element selection on m", "m[?..]": "<nil>"} {
		s, err := f.selector(text)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.Start(r, false); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v; want %s", text, err, want)
		}
	}
}
