package expr

import (
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// fixture is the table ks.t. The expected answers in these tests are Cassandra's.
type fixture struct {
	*testing.T
	scope *request.Scope
	table *schema.Table
}

func newFixture(t *testing.T) fixture {
	user := value.UserType("ks", "u", []string{"a", "b"}, []*value.Type{value.Int, value.Text})
	table := &schema.Table{Keyspace: "ks", Name: "t", Columns: []*schema.Column{
		{Name: "k", Type: value.Int, Kind: schema.PartitionKey},
		{Name: "c", Type: value.Timestamp, Kind: schema.Clustering, Descending: true},
		{Name: "secret", Type: value.Text, Kind: schema.Regular, Mask: &schema.Mask{Function: "mask_default"}},
	}}
	for name, typ := range map[string]*value.Type{
		"i": value.Int, "bi": value.Bigint, "d": value.Double, "t": value.Text, "l": value.ListOf(value.Int),
		"m": value.MapOf(value.Int, value.Text), "fm": value.MapOf(value.Int, value.Text).Freeze(),
		"s": value.SetOf(value.Int), "tu": value.TupleOf(value.Int, value.Text), "u": user, "fu": user.Freeze(),
		"v": value.VectorOf(value.Int, 2),
	} {
		table.Columns = append(table.Columns, &schema.Column{Name: name, Type: typ, Kind: schema.Regular})
	}
	keyspace := &schema.Keyspace{
		Name: "ks", Types: map[string]*value.Type{"u": user}, Tables: map[string]*schema.Table{"t": table.Seal()},
	}
	return fixture{t, &request.Scope{Schema: schema.Schema{"ks": keyspace}}, table}
}

func (f fixture) parse(text string) syntax.Statement {
	f.Helper()
	parsed, err := syntax.Parse(text)
	if err != nil {
		f.Fatalf("%s: %v", text, err)
	}
	f.scope.Variables = make([]resultset.Column, len(parsed.Markers))
	return parsed.Statement
}

func (f fixture) bind(column, text string) (Term, error) {
	f.Helper()
	e := f.parse("SELECT * FROM t WHERE x = " + text).(*syntax.Select).Where[0].Value
	return Bind(f.scope, e, Receiver(f.table, f.table.Column(column)))
}

// evaluate returns a term's value as a literal, or its error.
func (f fixture) evaluate(column, text string, values ...[]byte) string {
	f.Helper()
	term, err := f.bind(column, text)
	if err != nil {
		return err.Error()
	}
	v, err := term.Evaluate(&request.Request{Options: protocol.Options{Values: values}})
	if err != nil {
		return err.Error()
	}
	return f.table.Column(column).Type.Literal(v)
}

func TestResolveType(t *testing.T) {
	f := newFixture(t)
	keyspace := f.scope.Schema["ks"]
	for text, want := range map[string]string{
		"frozen<list<set<u>>>":        "frozen<list<frozen<set<frozen<u>>>>>",
		"set<tuple<duration>>":        "set<frozen<tuple<duration>>>",
		"map<varchar, 'Int32Type'>":   "map<text, int>",
		"list<list<int>>":             "Non-frozen collections are not allowed inside collections: list<list<int>>",
		"map<u, int>":                 "Non-frozen UDTs are not allowed inside collections: map<u, int>",
		"list<counter>":               "Counters are not allowed inside collections: list<counter>",
		"tuple<counter>":              "Counters are not allowed inside tuples",
		"map<duration, int>":          "Durations are not allowed as map keys: map<duration, int>",
		"frozen<list<set<duration>>>": "Durations are not allowed inside sets: frozen<set<duration>>",
		"nope":                        "Unknown type ks.nope",
		"vector<int, 0>":              "vectors may only have positive dimensions; given 0",
	} {
		written := f.parse("ALTER TABLE t ADD x " + text).(*syntax.AlterTable).Columns[0].Type
		resolved, err := ResolveType(keyspace, written)
		if err != nil && err.Error() != want || err == nil && resolved.String() != want {
			t.Errorf("%s = %v, %v; want %s", text, resolved, err, want)
		}
	}
}

func TestTerms(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][3]string{
		{"i", "(1 + 2) * 3", "9"},
		{"d", "1 / 2", "0.5"},
		{"bi", "2147483647 + 1 + 1", "2147483649"},
		{"bi", "token(1)", "-4069959284402364209"},
		{"s", "{3, 1, 3}", "{1, 3}"},
		{"m", "{1: 'a', 1: 'b'}", "{1: 'b'}"},
		{"m", "{}", "{}"},
		{"fu", `from_json('{"b": "x"}')`, "{a: null, b: 'x'}"},
		{"t", "to_json({1: 'a'})", `'{"1": "a"}'`},
		{"i", "'a'", `Invalid STRING constant (a) for "i" of type int`},
		{"i", "1 / 0", "the operation 'int / int' failed: / by zero"},
		{"i", "1 + 1.5", "the '+' operation is not supported between 1 and 1.5"},
		{"i", "? + 1", "Ambiguous '+' operation with args ? and 1: use type hint to disambiguate, example '(int) ?'"},
		{"i", "(text)'a'", "Cannot assign value (text)'a' to i of type int"},
		{"i", "now()", "Type error: cannot assign result of function system.now (type timeuuid) to i (type int)"},
		{"l", "[null]", "null is not supported inside collections"},
		{"l", "[abs(?)]", "Invalid list literal for l: bind variables are not supported inside collection literals"},
		{"m", "{'a': 'b'}", "Invalid map literal for m: key 'a' is not of type int"},
		{"tu", "(1, 2)", "Invalid tuple literal for tu: component 1 is not of type text"},
		{"u", "{z: 1}", "Unknown field 'z' in value of user defined type u"},
		{"v", "[1]", "Invalid vector literal for v of type vector<int, 2>; expected 2 elements, but given 1"},
	} {
		if got := f.evaluate(c[0], c[1]); got != c[2] {
			t.Errorf("%s = %s gives %s; want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestMarkerNames(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][3]string{
		{"tu", "(?, :x)", "tu[0] int, x text"},
		{"u", "{b: ?}", "u.b text"},
		{"v", "[1, ?]", "value(v) int"},
		{"i", "(int)? + 1", "arg0(system._add) int"},
	} {
		if _, err := f.bind(c[0], c[1]); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, variable := range f.scope.Variables {
			got = append(got, variable.Name+" "+variable.Type.String())
		}
		if strings.Join(got, ", ") != c[2] {
			t.Errorf("%s = %s has markers %q; want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestBoundValues(t *testing.T) {
	f := newFixture(t)
	unsorted := value.SetOf(value.Int).Join([][]byte{value.FromInt32(2), value.FromInt32(1)})
	for _, c := range []struct {
		column, text string
		bound        []byte
		want         string
	}{
		{"s", "?", unsorted, "{1, 2}"},
		{"i", "?", []byte{1}, "Expected 4 or 0 byte int (1)"},
		{"u", "{a: ?, b: 'x'}", value.Unset, "{a: null, b: 'x'}"},
		{"fu", "{a: ?}", value.Unset, "Invalid unset value for field 'a' of user defined type u"},
		{"tu", "(1, ?)", value.Unset, "Invalid unset value for tuple field number 1"},
		{"i", "abs(?)", value.Unset, "Invalid unset value for argument in call to function abs"},
	} {
		if got := f.evaluate(c.column, c.text, c.bound); got != c.want {
			t.Errorf("%s = %s with %x gives %s; want %s", c.column, c.text, c.bound, got, c.want)
		}
	}
}

func TestScalarsDoNotAllocate(t *testing.T) {
	f := newFixture(t)
	r := &request.Request{Options: protocol.Options{Values: [][]byte{[]byte("bound")}}}
	for _, text := range []string{"?", "'a' + 'b'"} {
		term, err := f.bind("t", text)
		if err != nil {
			t.Fatal(err)
		}
		if allocations := testing.AllocsPerRun(10, func() { _, err = term.Evaluate(r) }); allocations > 0 || err != nil {
			t.Errorf("%s: %v allocations, %v", text, allocations, err)
		}
	}
}

// Each level has dozens of overloads, so this ends only if their choice is remembered.
func TestDeepArithmetic(t *testing.T) {
	if got := newFixture(t).evaluate("d", "0"+strings.Repeat(" + 1", 60)); got != "60.0" {
		t.Errorf("got %s", got)
	}
}

func TestFarTimeIsNoTimeUUID(t *testing.T) {
	got := newFixture(t).evaluate("c", "to_timestamp(max_timeuuid('9999-01-01'))")
	if !strings.Contains(got, "is not a valid value for its declared return type timeuuid") {
		t.Errorf("got %s", got)
	}
}
