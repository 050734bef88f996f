package syntax

import (
	"testing"

	"github.com/cassd/cassd/engine/value"
)

// The names on the right are those of Cassandra's result columns.
func TestSelectorNames(t *testing.T) {
	for text, want := range map[string]string{
		"(double)-nan":                      "(double)NaN",
		"(text)'a''b'":                      "(text)'a'b'",
		"(int)null":                         "(int)NULL",
		"(int):x":                           "(int)?",
		"(tuple<int,list<int>>)(1,[2])":     "(tuple<int, frozen<list<int>>>)(1, [2])",
		"(frozen<tuple<int>>)(1)":           "(tuple<int>)(1)",
		"(frozen<map<int,set<int>>>){1:{}}": "(frozen<map<int, frozen<set<int>>>>){1: {}}",
		"('Int32Type')1":                    "('org.apache.cassandra.db.marshal.Int32Type')1",
		"(a+1)*2":                           "(a + 1) * 2",
		"- -a":                              "--a",
		"s['a'+'b']":                        `s[system."_add"('a', 'b')]`,
		"s[cast(1 as text)..]":              "s[system.cast_as_text(1)..]",
		"WRITETIME(a)":                      "writetime(a)",
		"count(*)":                          "count",
	} {
		if got := mustParse(t, "SELECT "+text+" FROM t").Statement.(*Select).Selectors[0].Expr.String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestWhereReadsBack(t *testing.T) {
	for _, text := range []string{
		`"A" IS NOT NULL AND "select" = 'it''s' AND m['k'] >= 1 + - 2`,
		`(a, "B") IN ((1, 2), (3, 4)) AND token(a) > token(1) AND c IN () AND d IN :e`,
		`a CONTAINS KEY ("int"){"F": "ttl"(1)} AND b LIKE 'x%' AND expr(i, cast(1 as text))`,
	} {
		if where, err := ParseWhere(text); where.String() != text {
			t.Errorf("%s: got %s, %v", text, where, err)
		}
	}
}

func TestQuoteIdentifier(t *testing.T) {
	for name, want := range map[string]string{
		"a_1": "a_1", "key": "key", "int": "int", "Ab": `"Ab"`, "1a": `"1a"`, "_a": `"_a"`, "": `""`, "é": `"é"`,
		"table": `"table"`, "nan": `"nan"`, "true": `"true"`, "false": `"false"`, `a"b`: `"a""b"`,
	} {
		if got := value.QuoteIdentifier(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
