package syntax

import (
	"reflect"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Parsed {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return parsed
}

func parseTerm(text string) (Expr, error) {
	p := newParser(text)
	return finish(&p, p.term())
}

func integer(text string) Expr { return &Constant{IntegerConstant, text} }
func column(name string) Expr  { return &Column{name} }
func native(name string) *Type { return &Type{Kind: NativeType, Name: name} }

func checkTrees(t *testing.T, cases map[string]Statement) {
	t.Helper()
	for text, want := range cases {
		if got := mustParse(t, text).Statement; !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func TestDataStatements(t *testing.T) {
	table, one := Name{Name: "t"}, integer("1")
	byKey := Where{{Column: "k", Value: one}}
	checkTrees(t, map[string]Statement{
		`SELECT JSON DISTINCT A AS "B" FROM Ks."T" GROUP BY a ORDER BY c DESC, v ANN OF ? PER PARTITION LIMIT 1
			LIMIT :n ALLOW FILTERING;`: &Select{
			JSON: true, Distinct: true, Selectors: []Selector{{column("a"), "B"}}, Table: Name{"ks", "T"},
			GroupBy:           []Expr{column("a")},
			OrderBy:           []Ordering{{Column: "c", Descending: true}, {Column: "v", ANN: &Marker{}}},
			PerPartitionLimit: one, Limit: &Marker{1, "n"}, AllowFiltering: true,
		},
		"SELECT json AS a FROM t":     &Select{Selectors: []Selector{{column("json"), "a"}}, Table: table},
		"SELECT json distinct FROM t": &Select{JSON: true, Selectors: []Selector{{column("distinct"), ""}}, Table: table},
		"INSERT INTO t (k) VALUES (1) IF NOT EXISTS USING TTL 1 AND TIMESTAMP ?": &Insert{
			Table: table, Columns: []string{"k"}, Values: []Expr{one}, IfNotExists: true, Using: Using{&Marker{}, one},
		},
		"INSERT INTO t JSON $$it's$$ DEFAULT UNSET": &Insert{
			Table: table, JSON: &Constant{StringConstant, "it's"}, DefaultUnset: true,
		},
		"UPDATE t SET a = 1, b = b -1, c -= 1, d = 1 + d, e[1] = 1, f.g = 1 WHERE k = 1 IF exists IN (1)": &Update{
			Table: table, Where: byKey,
			Assignments: []Assignment{
				{Target{Column: "a"}, Assign, one}, {Target{Column: "b"}, Add, integer("-1")},
				{Target{Column: "c"}, Subtract, one}, {Target{Column: "d"}, Prepend, one},
				{Target{Column: "e", Key: one}, Assign, one}, {Target{Column: "f", Field: "g"}, Assign, one},
			},
			Conditions: []Condition{{Target: Target{Column: "exists"}, Operator: In, Values: []Expr{one}}},
		},
		"BEGIN UNLOGGED BATCH DELETE a FROM t WHERE k = 1 IF EXISTS; APPLY BATCH": &Batch{
			Kind:       UnloggedBatch,
			Statements: []Statement{&Delete{Targets: []Target{{Column: "a"}}, Table: table, Where: byKey, IfExists: true}},
		},
		"DESC ONLY KEYSPACE k WITH INTERNALS": &Describe{
			Kind: DescribeKeyspace, Name: Name{Keyspace: "k"}, Only: true, Internals: true,
		},
		"DESCRIBE type.a": &Describe{Kind: DescribeAny, Name: Name{"type", "a"}},
	})
}

func TestSchemaStatements(t *testing.T) {
	table := Name{Name: "t"}
	checkTrees(t, map[string]Statement{
		`CREATE TABLE t (a int, b frozen<list<k.u>> STATIC MASKED WITH DEFAULT, PRIMARY KEY ((a, b), c),)
			WITH CLUSTERING ORDER BY (c DESC) AND x = {'y': 1} AND z = 'w'`: &CreateTable{
			Table: table,
			Columns: []ColumnDefinition{{Name: "a", Type: native("int")}, {
				Name: "b", Static: true, Mask: &Call{Function: Name{"system", "mask_default"}},
				Type: &Type{Kind: ListType, Frozen: true, Parameters: []*Type{{Kind: UserType, Keyspace: "k", Name: "u"}}},
			}},
			PrimaryKey: PrimaryKey{[]string{"a", "b"}, []string{"c"}},
			TableOptions: TableOptions{
				Properties:      Properties{{Name: "x", Map: map[string]string{"y": "1"}}, {Name: "z", Value: "w"}},
				ClusteringOrder: []Ordering{{Column: "c", Descending: true}},
			},
		},
		"ALTER TABLE t DROP IF EXISTS (a, b) USING TIMESTAMP 7": &AlterTable{
			Table: table, Kind: DropColumns, IfColumnExists: true, Dropped: []string{"a", "b"}, Timestamp: new(int64(7)),
		},
		"ALTER TYPE t RENAME a TO b": &AlterType{Type: table, Kind: RenameFields, Renames: []Rename{{"a", "b"}}},
		"CREATE CUSTOM INDEX ON t (keys, KEYS(m)) USING 'sai'": &CreateIndex{
			Custom: true, Table: table, Targets: []IndexTarget{{IndexSimple, "keys"}, {IndexKeys, "m"}}, Class: new("sai"),
		},
		"DROP FUNCTION t":   &DropFunction{Function: table},
		"DROP FUNCTION t()": &DropFunction{Function: table, Parameters: []*Type{}},
	})
}

func TestRoleStatements(t *testing.T) {
	checkTrees(t, map[string]Statement{
		"CREATE USER Ann2 WITH PASSWORD 'p' NOSUPERUSER": &CreateRole{
			Role: "Ann2", RoleOptions: RoleOptions{Password: new("p"), Superuser: new(false), Login: new(true)},
		},
		"ALTER ROLE Bo WITH LOGIN = TRUE AND ACCESS TO DATACENTERS {'a'}": &AlterRole{
			Role: "bo", RoleOptions: RoleOptions{Login: new(true), Datacenters: &Access{Names: []string{"a"}}},
		},
		"GRANT all TO 'B'": &GrantRole{"all", "B"},
		"REVOKE MODIFY, EXECUTE, SELECT ON k.t FROM b": &RevokePermission{PermissionChange{
			[]Permission{PermissionSelect, PermissionModify}, Resource{Kind: TableResource, Keyspace: "k", Name: "t"}, "b",
		}},
		"LIST ROLES OF b NORECURSIVE": &ListRoles{"b", true},
	})
}

func TestSelectorTrees(t *testing.T) {
	a, one := column("a"), integer("1")
	enclosed := &TupleLiteral{[]Expr{a}}
	for text, want := range map[string]Expr{
		"a - 1 - a * 1": &Arithmetic{'-', &Arithmetic{'-', a, one}, &Arithmetic{'*', a, one}},
		"-a.b":          &Negation{&Field{a, "b"}},
		"a.b(1)":        &Call{Name{"a", "b"}, []Expr{one}},
		"(a)[1]":        &TypeHint{&Type{Kind: UserType, Name: "a"}, &ListLiteral{[]Expr{one}}},
		"(a)[1..]":      &Slice{enclosed, one, nil},
		"(a) AS b":      enclosed,
		"a[1...1]":      &Slice{a, &Constant{FloatConstant, "1."}, one},
		"TTL(a[1])":     &CellMetadata{TTL, "a", &Element{a, one}},
		"{a: 1}":        &MapLiteral{[]MapEntry{{a, one}}},
		"COUNT(*)":      &CountRows{},
	} {
		got := mustParse(t, "SELECT "+text+" FROM t").Statement.(*Select).Selectors[0].Expr
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v", text, got)
		}
	}
}

func TestConstantKinds(t *testing.T) {
	for kind, texts := range map[ConstantKind]string{
		IntegerConstant:  "0 -12 123456789012345678901234567890",
		FloatConstant:    "1. -1.5 1e5 1.E+5 1234567e-1234 NaN -Infinity",
		BooleanConstant:  "true FALSE",
		DurationConstant: "1d -1y2MO3w 5µs 1234567d P1W -P1Y2DT3S PT1M P0001-02-03T04:05:06",
		UUIDConstant:     "1234567e-1234-1234-1234-123456789012 ABCDEF01-0000-0000-0000-00000000000a",
		HexConstant:      "0x 0XaB1",
	} {
		for text := range strings.FieldsSeq(texts) {
			if got, err := parseTerm(text); !reflect.DeepEqual(got, &Constant{kind, text}) {
				t.Errorf("%s: got %#v, %v; want a %s", text, got, err, kind)
			}
		}
	}
}

func TestMessages(t *testing.T) {
	for text, want := range map[string]string{
		"BEGIN BATCH SELECT * FROM t": "line 1:12 mismatched input 'SELECT' expecting K_APPLY (BEGIN BATCH [SELECT]...)",
		"SELECT * FROM t\n  WHERE a = 1\n  OR b = 2": "line 3:2 no viable alternative at input 'OR' " +
			"(...t  WHERE a = 1  [OR]...)",
		"SELECT * FROM t WHERE a = 'é😀' x": "line 1:32 no viable alternative at input 'x' (...t WHERE a = 'é😀' [x])",
		"SELECT *":                         "line 0:-1 mismatched input '<EOF>' expecting K_FROM",
		"SELECT -i FROM t":                 "line 1:9 mismatched character ' ' expecting set null",
		"USE a #":                          "line 1:6 no viable alternative at character '#'",
		"USE 'a":                           "line 1:6 mismatched character '<EOF>' expecting '''",
	} {
		if got := answerTo(text); got != "0x2000: "+want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestErrorsHidePasswords(t *testing.T) {
	for _, text := range []string{
		"CREATE ROLE r WITH PASSWORD 'hunter2'",
		"CREATE ROLE r WITH PASSWORD = hunter2",
		"CREATE ROLE r WITH PASWORD = 'hunter2'",
		"CREATE ROLE r WITH PASSWORD = 'hunter2' LOGIN = true",
		"CREATE ROLE r WITH PASSWORD = 'a'hunter2'",
		"CREATE ROLE r WITH PASSWORD = 'hunter2' AND OPTIONS = {'a': 1e999}",
		"CREATE ROLE r WITH OPTIONS = {'secret': ['hunter2']}",
		"CREATE ROLE WITH PASSWORD = 'hunter2'",
		"ALTER USER u 'hunter2'",
		`ALTER USER u WITH PASSWORD "hunter2"`,
		"ALTER TABLE u WITH PASSWORD 'hunter2'",
		"ALTER TABLE u WITH PASSWORD = 'hunter2' x",
		"SELECT 1e999 FROM t; ALTER ROLE r WITH PASSWORD = 'hunter2'",
	} {
		if got := answerTo(text); got == "ok" || strings.Contains(got, "hunter") {
			t.Errorf("%s: %s", text, got)
		}
	}
}
