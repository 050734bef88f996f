package integration

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/server/node"
)

const scanUsers = "SELECT name FROM ks.users WHERE email = 'secret' ALLOW FILTERING"

func TestAdviceModes(t *testing.T) {
	for mode, want := range map[advisor.Mode]struct{ findings, warnings int }{
		advisor.Off: {0, 0}, advisor.Record: {1, 0}, advisor.Warn: {1, 1},
	} {
		d := newDesk(t, mode, usersTable)
		rows := d.session.Query(scanUsers).Iter()
		same(t, len(rows.Warnings()), want.warnings)
		must(t, rows.Close())
		same(t, len(d.findings()), want.findings)
	}
}

func TestStrictAdviceRefusesAndChangesNothing(t *testing.T) {
	d := newDesk(t, advisor.Strict, usersTable)
	client := startRaw(t, d.server.Addr(), v4)
	for statement, rule := range map[string]string{
		scanUsers: "full-scan",
		"INSERT INTO ks.users (id, name) VALUES (1, null)":                "null-insert",
		"INSERT INTO ks.users (id, name) VALUES (1, null) IF NOT EXISTS":  "null-insert",
		"CREATE TABLE ks.log (id int, at timeuuid, PRIMARY KEY (id, at))": "unbounded-partition",
	} {
		client.write(client.encode(1, rawQuery(statement)))
		client.expectError(primitive.ErrorCodeInvalid, rule)
	}
	same(t, d.session.Query("SELECT * FROM users").Iter().NumRows(), 0)
	same(t, d.session.Query("SELECT * FROM system_schema.tables WHERE keyspace_name = 'ks'").Iter().NumRows(), 1)
	d.expectRules("full-scan", "null-insert", "unbounded-partition")
}

func TestFindingsAreGroupedByShapeAndHoldNoValues(t *testing.T) {
	d := newDesk(t, advisor.Record, usersTable)
	d.run(scanUsers)
	d.run("select name from users /* secret */ where email = ? allow filtering", "secret")
	d.run("INSERT INTO users (id, name, tags) VALUES (777, null, {'secret'})")
	d.run("SELECT * FROM users WHERE id IN ?", []int{777, 1, 2, 3, 4, 5, 6, 7, 8, 9})
	if d.session.Query("INSERT INTO users (id, name) VALUES (?, ?)", nil, nil).Exec() == nil {
		t.Fatal("a null key was accepted")
	}
	hits := map[string]int64{}
	for _, row := range d.findings() {
		hits[row["statement"].(string)] = row["hits"].(int64)
		if text := fmt.Sprint(row); strings.Contains(text, "secret") || strings.Contains(text, "777") {
			t.Errorf("a value shows in %s", text)
		}
	}
	same(t, hits, map[string]int64{
		"SELECT name FROM ks.users WHERE email = ? ALLOW FILTERING": 2,
		"INSERT INTO ks.users (id, name, tags) VALUES (?, ?, ?)":    1,
		"SELECT * FROM ks.users WHERE id IN ?":                      1,
	})
}

func TestFindingsAreBoundedForEachRule(t *testing.T) {
	d := newDesk(t, advisor.Record, usersTable)
	d.run("INSERT INTO users (id, name) VALUES (1, null)")
	for i := range advisor.DefaultMaxPerRule + 20 {
		d.run(fmt.Sprintf("SELECT max(id) AS a%d FROM users", i))
	}
	same(t, len(d.findings()), advisor.DefaultMaxPerRule+1)
	same(t, strings.Contains(fmt.Sprint(d.findings()), "AS a19 "), false)
	same(t, strings.Contains(fmt.Sprint(d.findings()), "AS a20 "), true)
}

func TestAcceptingFindings(t *testing.T) {
	d := newDesk(t, advisor.Record, usersTable)
	d.run("SELECT count(*) /* CASSD:accept large-in, full-scan: it has ten rows */ FROM users")
	d.expectRules()
	d.run("SELECT * FROM users WHERE name = '/* cassd:accept full-scan */' ALLOW FILTERING")
	d.run("INSERT INTO users (id, name) /* cassd:accept full-scan */ VALUES (1, null)")
	d.expectRules("full-scan", "null-insert")
	d.run("ALTER TABLE users WITH comment = 'Staff only. cassd:accept full-scan'")
	d.run(scanUsers)
	d.expectRules("null-insert")
}

func TestUnboundedPartitionGoesByTheWrites(t *testing.T) {
	const insert = "INSERT INTO log (id, at) VALUES (1, now())"
	d := newDesk(t, advisor.Record, "CREATE TABLE log (id int, at timeuuid, PRIMARY KEY (id, at))")
	d.expectRules("unbounded-partition")
	d.run(insert + " USING TTL 60")
	d.expectRules()
	d.run(insert)
	d.run(insert + " USING TTL 61")
	d.expectRules("unbounded-partition")
	d.run("ALTER TABLE log WITH default_time_to_live = 60")
	d.run(insert)
	d.expectRules()
}

func TestShellsNeedNotPrepare(t *testing.T) {
	d := newDesk(t, advisor.Strict, usersTable)
	shell := startRaw(t, d.server.Addr(), v4, "DRIVER_NAME", "cassd cqlsh")
	for i := range 30 {
		shell.run(fmt.Sprintf("INSERT INTO ks.users (id) VALUES (%d)", i))
	}
	d.expectRules()
}

// TestProposedTablesAnswerTheirQueries tries the remedies of random filters. In strict mode, a remedy that does not run or
// that has a finding of its own is refused.
func TestProposedTablesAnswerTheirQueries(t *testing.T) {
	const columns = "(a int, year int, at timestamp, day date, \"Odd name\" text, live boolean, s text STATIC, " +
		"tags set<text>, m map<text, int>, d duration, PRIMARY KEY (%s))"
	keys := []string{"a, year", "(a, day), at", "(a, year), live, \"Odd name\"", "\"Odd name\", a, day"}
	relations := []string{
		"a = 1", "a > 1", "year = 1984", "year IN (1, 2)", "year < 3", "at > 0", "at = 0", "day = '2030-01-01'",
		"day >= '2030-01-01'", `"Odd name" = 'x'`, "live = true", "s = 'x'", "tags CONTAINS 'x'", "m CONTAINS KEY 'x'",
		"m['x'] = 1", "d = 1h",
	}
	d, random := newDesk(t, advisor.Strict), rand.New(rand.NewPCG(1, 2))
	for i, key := range keys {
		d.run(fmt.Sprintf("CREATE TABLE t%d "+columns, i, key))
	}
	tried := 0
	for range 200 {
		var clause []string
		for _, i := range random.Perm(len(relations))[:1+random.IntN(3)] {
			clause = append(clause, relations[i])
		}
		query := fmt.Sprintf("SELECT %s FROM t%d WHERE %s ALLOW FILTERING",
			[]string{"*", "a, at", "count(1)"}[random.IntN(3)], random.IntN(len(keys)), strings.Join(clause, " AND "))
		if _ = d.session.Query(query).Exec(); len(d.findings()) == 0 {
			continue
		}
		tried++
		remedy := d.takeRemedy(d.findings()[0]["rule"].(string))[0]
		if err := d.session.Bind(remedy, zeroValues).Exec(); err != nil {
			t.Fatalf("%s\nhas the remedy %s\nwhich gives %v", query, remedy, err)
		}
		_, from, _ := strings.Cut(remedy, " FROM ")
		d.run("DROP TABLE " + strings.Fields(from)[0])
	}
	if tried < 150 {
		t.Fatalf("only %d queries had a finding", tried)
	}
}

func zeroValues(info *gocql.QueryInfo) (values []any, _ error) {
	for _, argument := range info.Args {
		switch argument.TypeInfo.Type() {
		case gocql.TypeVarchar:
			values = append(values, "x")
		case gocql.TypeBoolean:
			values = append(values, false)
		default:
			values = append(values, int64(0))
		}
	}
	return values, nil
}

func TestRequestCharge(t *testing.T) {
	charge := func(client *rawClient, statement string) float64 {
		client.write(client.wrap(client.encode(1, rawQuery(statement))))
		reply := client.receive()
		if _, ok := reply.Body.Message.(message.Result); !ok {
			t.Fatalf("%s: %v", statement, reply.Body.Message)
		}
		if payload, sent := reply.Body.CustomPayload["RequestCharge"]; sent {
			return math.Float64frombits(binary.BigEndian.Uint64(payload))
		}
		return 0
	}
	const pointRead = "SELECT * FROM ks.users WHERE id = 1"
	for _, version := range []primitive.ProtocolVersion{v4, v5} {
		client := startRaw(t, startNode(t, node.Config{RequestCharge: true}).Addr(), version)
		client.run(createKeyspace, "USE ks", usersTable)
		for id := range 100 {
			same(t, charge(client, fmt.Sprintf("INSERT INTO users (id, name) VALUES (%d, '%s')", id, strings.Repeat("x", 1020))), 5.5)
		}
		same(t, charge(client, pointRead), 1.0)
		same(t, charge(client, scanUsers), 10.86)
		same(t, charge(client, "UPDATE users SET email = 'x' WHERE id = 1 IF EXISTS"), 6.0)
	}
	free := startRaw(t, newDesk(t, advisor.Record, usersTable).server.Addr(), v4)
	same(t, charge(free, pointRead), 0.0)
}
