package syntax

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   []Piece
	}{
		"nothing":        {" \n;;\n-- a; b\n/* c;\n*/ // d", nil},
		"two on a line":  {"a; b;\n\nc\n d;", []Piece{{"a;", 1}, {"b;", 1}, {"c\n d;", 3}}},
		"windows":        {"\uFEFFa 'x\r\ny';\r\nb;\r\n", []Piece{{"a 'x\ny';", 1}, {"b;", 3}}},
		"quotes":         {`a ';''' ";" $$ ';$ $$; b '--';`, []Piece{{`a ';''' ";" $$ ';$ $$;`, 1}, {"b '--';", 1}}},
		"line of string": {"a '\n;\n';", []Piece{{"a '\n;\n';", 1}}},
		"comments":       {"/* it's\n*/ a -- it's;\n/*/;*/ b; // c;", []Piece{{"a -- it's;\n/*/;*/ b;", 2}}},
		"no semicolon":   {"a;\nb -- the end", []Piece{{"a;", 1}, {"b", 2}}},
		"batch": {
			"begin batch a;\nb 'apply batch'; Apply /**/ Batch; c;",
			[]Piece{{"begin batch a;\nb 'apply batch'; Apply /**/ Batch;", 1}, {"c;", 2}},
		},
		"open batch":   {"BEGIN BATCH a; b;", []Piece{{"BEGIN BATCH a; b;", 1}}},
		"open string":  {"a 'b;\nc;\n", []Piece{{"a 'b;\nc;\n", 1}}},
		"open comment": {"a;\n/* b;\nc;", []Piece{{"a;", 1}, {"/*", 2}}},
		"bad token":    {"a @ é $ 1µs;b;", []Piece{{"a @ é $ 1µs;", 1}, {"b;", 1}}},
		"hash remark":  {"a (b, #user's id\nc); d;", []Piece{{"a (b, #user's id\nc);", 1}, {"d;", 2}}},
		"hash lines":   {"# it's; a\nb; #c\nd\n#e;'\nf (#1);", []Piece{{"# it's; a", 1}, {"b;", 2}, {"#c", 2}, {"d\n#e;'\nf (#1);", 3}}},
	} {
		if got := Split(c.script); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestCommandsEndWithTheirLine(t *testing.T) {
	splitter := Splitter{EndsWithLine: func(word string) bool { return word == "show" }}
	var got []Piece
	for line := range strings.Lines("show x -- y\nselect\nshow\n; show 'a\nb'\n") {
		got = append(got, splitter.Feed(line)...)
	}
	want := []Piece{{"show x", 1}, {"select\nshow\n;", 2}, {"show 'a\nb'", 4}}
	if !slices.Equal(got, want) || splitter.Pending() {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func BenchmarkSplit(b *testing.B) {
	script := strings.Repeat(`-- One user, and what they bought.
CREATE TABLE IF NOT EXISTS shop.users (
    id uuid, region text, name text, score double,
    PRIMARY KEY (id, region)
);
INSERT INTO shop.users (id, region, name, score) VALUES (5132b130-ae79-11e4-ab27-0800200c9a66, 'eu', 'Ada Lovelace', 12.5);
INSERT INTO shop.orders (id, day, items, total) VALUES (12345, '2024-01-02', {'jam': 2, 'tea': 1}, 1999);
`, 1000)
	b.SetBytes(int64(len(script)))
	b.ReportAllocs()
	for b.Loop() {
		Split(script)
	}
}
