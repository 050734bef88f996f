package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/server/node"
)

// desk is a server, and a developer's driver connected to it.
type desk struct {
	t       *testing.T
	server  *node.Node
	session *gocql.Session
}

func newDesk(t *testing.T, mode advisor.Mode, schema ...string) *desk {
	server := startNode(t, node.Config{Advise: mode})
	d := &desk{t, server, openKeyspace(t, server.Addr())}
	for _, statement := range schema {
		d.run(statement)
	}
	return d
}

func (d *desk) run(statement string, values ...any) {
	d.t.Helper()
	execute(d.t, d.session, statement, values...)
}

// repeat runs a statement n times, with each run's number after the other values.
func (d *desk) repeat(n int, statement string, values ...any) {
	d.t.Helper()
	for i := range n {
		d.run(statement, append(slices.Clip(values), i)...)
	}
}

// findings reads the table as a user would.
func (d *desk) findings() []map[string]any {
	d.t.Helper()
	rows, err := d.session.Query("SELECT * FROM system_cassd.findings").Iter().SliceMap()
	must(d.t, err)
	return rows
}

func (d *desk) expectRules(want ...string) {
	d.t.Helper()
	var got []string
	for _, row := range d.findings() {
		got = append(got, row["rule"].(string))
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		d.t.Fatalf("want the rules %v, got %v", want, d.findings())
	}
}

// takeRemedy clears the findings, creates the tables of one rule's remedy, and returns its other statements.
func (d *desk) takeRemedy(rule string) (statements []string) {
	d.t.Helper()
	var remedy string
	must(d.t, d.session.Query("SELECT remedy FROM system_cassd.findings WHERE rule = ?", rule).Scan(&remedy))
	d.run("TRUNCATE system_cassd.findings")
	for statement := range strings.SplitSeq(remedy, ";") {
		if statement = strings.TrimSpace(statement); strings.HasPrefix(statement, "CREATE") {
			d.run(statement)
		} else if statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}

func (d *desk) batch(kind gocql.BatchType, statement string, rows ...[]any) {
	d.t.Helper()
	batch := d.session.NewBatch(kind)
	for _, values := range rows {
		batch.Query(statement, values...)
	}
	must(d.t, d.session.ExecuteBatch(batch))
}

const (
	usersTable  = "CREATE TABLE users (id int PRIMARY KEY, email text, name text, tags set<text>)"
	ordersTable = "CREATE TABLE orders (customer int, number int, item int, state text, PRIMARY KEY (customer, number, item))"
	jobsTable   = "CREATE TABLE jobs (queue int, position int, body blob, PRIMARY KEY (queue, position))"
	addUser     = "INSERT INTO users (email, name, id) VALUES ('heron@example.com', 'heron', ?)"
	addJob      = "INSERT INTO jobs (queue, position) VALUES (?, ?)"
	deleteJob   = "DELETE FROM jobs WHERE queue = ? AND position = ?"
)

func TestEachRuleFiresAndItsRemedyClearsIt(t *testing.T) {
	type ruleCase struct {
		rule, name string
		schema     []string
		mistake    func(d *desk)
		remedy     func(d *desk, statements []string)
	}
	query := func(rule, name, schema, statement string, remedyValues ...any) ruleCase {
		return ruleCase{
			rule, name, strings.Split(schema, ";"),
			func(d *desk) { d.run(statement) },
			func(d *desk, statements []string) { d.run(statements[len(statements)-1], remedyValues...) },
		}
	}
	table := func(rule, name, definition, use string) ruleCase {
		return ruleCase{rule, name, nil, func(d *desk) { d.run(definition) }, func(d *desk, _ []string) { d.run(use) }}
	}
	megabyte := make([]byte, 1_000_000)
	cases := []ruleCase{
		query("full-scan", "filter", usersTable, "SELECT name FROM users WHERE email = 'x' ALLOW FILTERING", "x"),
		query("full-scan", "contains", usersTable, "SELECT id FROM users WHERE tags CONTAINS 'x' ALLOW FILTERING", "x"),
		query("full-scan", "count", usersTable, "SELECT count(1) FROM users", "users"),
		query("full-scan", "aggregate", usersTable, "SELECT max(name) FROM users", 1, 2),
		query("full-scan", "clustering", ordersTable, "SELECT * FROM orders WHERE number = 1 ALLOW FILTERING", 1),
		query("partition-filter", "skipped", ordersTable,
			"SELECT * FROM orders WHERE customer = 1 AND item = 2 ALLOW FILTERING", 1, 2),
		query("partition-filter", "regular", ordersTable,
			"SELECT * FROM orders WHERE customer = 1 AND state > 'a' ALLOW FILTERING", 1, "a"),
		query("index-fan-out", "secondary", usersTable+";CREATE INDEX ON users (email)", "SELECT * FROM users WHERE email = 'x'", "x"),
		query("index-fan-out", "sai", usersTable+";CREATE INDEX ON users (email) USING 'sai'",
			"SELECT * FROM users WHERE email = 'x'", "x"),
		query("large-in", "select", usersTable, "SELECT * FROM users WHERE id IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)", 1),
		query("large-in", "delete", usersTable, "DELETE FROM users WHERE id IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)", 1),
		query("null-insert", "json", usersTable, `INSERT INTO users JSON '{"id": 1}'`, `{"id": 1}`),
		query("collection-overwrite", "update", usersTable, "UPDATE users SET tags = {'a'} WHERE id = 1", []string{"a"}, 1),
		table("unbounded-partition", "timestamp", "CREATE TABLE readings (sensor int, at timestamp, PRIMARY KEY (sensor, at))",
			"INSERT INTO readings_by_day (sensor, day, at) VALUES (1, '2030-01-01', 0)"),
		table("skewed-partitions", "boolean", "CREATE TABLE flags (active boolean, id int, PRIMARY KEY (active, id))",
			"INSERT INTO flags_sharded (active, shard, id) VALUES (true, 1, 1)"),
		table("skewed-partitions", "year", "CREATE TABLE films (year int, id int, PRIMARY KEY (year, id))",
			"INSERT INTO films_sharded (year, shard, id) VALUES (1984, 1, 1)"),
		{
			"null-insert", "bound", []string{usersTable},
			func(d *desk) { d.run("INSERT INTO users (id, name) VALUES (?, ?)", 1, nil) },
			func(d *desk, _ []string) { d.run("INSERT INTO users (id, name) VALUES (?, ?)", 1, gocql.UnsetValue) },
		},
		{
			"null-insert", "batch", []string{usersTable},
			func(d *desk) { d.batch(gocql.LoggedBatch, "UPDATE users SET tags = ? WHERE id = 1", []any{nil}) },
			func(d *desk, _ []string) { d.run("DELETE tags FROM users WHERE id = 1") },
		},
		{
			"collection-overwrite", "insert", []string{usersTable},
			func(d *desk) { d.repeat(2, "INSERT INTO users (id, tags) VALUES (1, {'a'}) USING TTL ?") },
			func(d *desk, statements []string) { d.repeat(2, statements[0], []string{"a"}) },
		},
		{
			"tombstone-read", "rows", []string{jobsTable},
			func(d *desk) {
				d.repeat(150, deleteJob+" /* cassd:accept row-deletes */", 1)
				d.run("SELECT * FROM jobs WHERE queue = 1")
			},
			func(d *desk, statements []string) {
				d.run(statements[0], 1, 0, 149)
				d.run("SELECT * FROM jobs WHERE queue = 1")
			},
		},
		{
			"queue-pattern", "head", []string{jobsTable},
			func(d *desk) {
				d.repeat(10, addJob, 1)
				d.repeat(6, deleteJob, 1)
				d.run("SELECT * FROM jobs WHERE queue = 1 LIMIT 1")
			},
			func(d *desk, statements []string) { d.run(statements[0], 1, 5, 1) },
		},
		{
			"row-deletes", "one by one", []string{jobsTable},
			func(d *desk) { d.repeat(10, addJob, 1); d.repeat(10, deleteJob, 1) },
			func(d *desk, statements []string) { d.repeat(10, addJob, 2); d.run(statements[0], 2, 0, 9) },
		},
		{
			"row-deletes", "in", []string{ordersTable},
			func(d *desk) {
				d.run("DELETE FROM orders WHERE customer = 1 AND number = 1 AND item IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)")
			},
			func(d *desk, statements []string) { d.run(statements[0], 1, 1, 0, 1, 9) },
		},
		{
			"large-partition", "blobs", []string{jobsTable},
			func(d *desk) { d.repeat(90, "INSERT INTO jobs (queue, body, position) VALUES (1, ?, ?)", megabyte) },
			func(d *desk, _ []string) {
				for i := range 90 {
					d.run("INSERT INTO jobs_sharded (queue, shard, position, body) VALUES (1, ?, ?, ?)", i%4, i, megabyte)
				}
			},
		},
		{
			"skewed-partitions", "traffic", []string{jobsTable},
			func(d *desk) { d.repeat(100, "SELECT * FROM jobs WHERE queue = ?"); d.repeat(900, addJob, 1) },
			func(d *desk, _ []string) {
				for i := range 1000 {
					d.run("INSERT INTO jobs_sharded (queue, shard, position) VALUES (1, ?, ?)", i%16, i)
				}
			},
		},
		{
			"multi-partition-batch", "unlogged", []string{jobsTable},
			func(d *desk) { d.batch(gocql.UnloggedBatch, addJob, []any{1, 1}, []any{2, 1}) },
			func(d *desk, _ []string) {
				d.batch(gocql.UnloggedBatch, addJob, []any{1, 1}, []any{1, 2})
				d.batch(gocql.LoggedBatch, addJob, []any{1, 1}, []any{2, 1})
			},
		},
		{
			"unprepared-statement", "literals", []string{usersTable},
			func(d *desk) {
				client := startRaw(d.t, d.server.Addr(), v4)
				for i := range 20 {
					ask[message.Result](client, rawQuery(fmt.Sprintf("SELECT name FROM ks.users WHERE id = %d", i%10)))
				}
			},
			func(d *desk, statements []string) { d.repeat(40, statements[0]) },
		},
		{
			"mixed-conditional-writes", "plain second", []string{usersTable},
			func(d *desk) {
				d.run(addUser+" IF NOT EXISTS", 1)
				d.run("UPDATE users SET name = 'lynx' WHERE id = 1")
			},
			func(d *desk, _ []string) {
				d.run(addUser+" IF NOT EXISTS", 1)
				d.run("UPDATE users SET name = 'lynx' WHERE id = 1 IF EXISTS")
			},
		},
		{
			"mixed-conditional-writes", "plain first", []string{usersTable},
			func(d *desk) {
				d.run(addUser, 1)
				d.run("UPDATE users SET name = 'lynx' WHERE id = 1 IF name = 'vole'")
			},
			func(d *desk, _ []string) {
				d.run("UPDATE users SET email = 'x' WHERE id = 1")
				d.run("UPDATE users SET name = 'lynx' WHERE id = 1 IF name = 'vole'")
			},
		},
	}
	for _, rule := range advisor.RuleNames() {
		if !slices.ContainsFunc(cases, func(c ruleCase) bool { return c.rule == rule }) {
			t.Errorf("%s has no case", rule)
		}
	}
	for _, c := range cases {
		t.Run(c.rule+"/"+c.name, func(t *testing.T) {
			d := newDesk(t, advisor.Record, c.schema...)
			d.expectRules()
			c.mistake(d)
			d.expectRules(c.rule)
			c.remedy(d, d.takeRemedy(c.rule))
			d.expectRules()
		})
	}
}

func TestSoundUseHasNoFindings(t *testing.T) {
	d := newDesk(t, advisor.Strict, usersTable, ordersTable, jobsTable,
		"CREATE TABLE readings (sensor int, day date, at timestamp, v int, PRIMARY KEY ((sensor, day), at))",
		"CREATE TABLE sessions (id int, at timeuuid, PRIMARY KEY (id, at)) WITH default_time_to_live = 3600",
		"CREATE TABLE schedules (cluster text, schedule_id timeuuid, PRIMARY KEY (cluster, schedule_id))",
		"CREATE TABLE daily (id int, day date, total counter, PRIMARY KEY (id, day))",
		"CREATE TABLE settings (active boolean PRIMARY KEY, v text)",
		"CREATE TABLE lines (id int, line int, owner text STATIC, v frozen<list<int>>, PRIMARY KEY (id, line))",
		"CREATE TABLE points (id int PRIMARY KEY, v vector<float, 2>)",
		"CREATE INDEX ON points (v) USING 'sai'",
		"CREATE INDEX ON orders (state) USING 'sai'")
	d.repeat(1200, "INSERT INTO users (name, tags, id) VALUES ('heron', {'a'}, ?)")
	d.repeat(1200, addJob, 1)
	for i := range 20 {
		d.run(deleteJob, 1, 2*i+1)
	}
	for _, statement := range []string{
		"SELECT * FROM users",
		"SELECT DISTINCT customer FROM orders",
		"SELECT * FROM users WHERE id IN (1, 2, 3)",
		"SELECT count(*) FROM users WHERE token(id) > 0 AND token(id) <= 1000",
		"SELECT * FROM users WHERE id = 1 AND name = 'x' ALLOW FILTERING",
		"SELECT count(*) FROM orders WHERE customer = 1",
		"SELECT * FROM orders WHERE customer = 1 AND number > 3 ALLOW FILTERING",
		"SELECT * FROM orders WHERE customer = 1 AND state = 'open'",
		"SELECT * FROM orders WHERE customer = 1 AND number IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)",
		"SELECT * FROM lines WHERE id = 1 AND owner = 'x' ALLOW FILTERING",
		"SELECT id FROM points ORDER BY v ANN OF [1, 0] LIMIT 3",
		"SELECT * FROM jobs WHERE queue = 1 LIMIT 30",
		"SELECT count(*) FROM system_schema.columns WHERE kind = 'regular' ALLOW FILTERING",
		"UPDATE users SET tags = tags + {'b'}, name = null WHERE id = 1",
		"UPDATE users SET tags = tags - {'a'} WHERE id = 1",
		"UPDATE users SET tags = {} WHERE id = 1",
		"UPDATE lines SET v = [1] WHERE id = 1 AND line = 1",
		"UPDATE lines SET owner = 'x' WHERE id = 1 IF owner = null",
		"INSERT INTO lines (id, line, v) VALUES (2, 1, [1]) IF NOT EXISTS",
		"DELETE FROM lines WHERE id = 2 AND line < 5",
		"UPDATE daily SET total = total + 1 WHERE id = 1 AND day = '2030-01-01'",
		"INSERT INTO readings (sensor, day, at, v) VALUES (1, '2030-01-01', 0, 1)",
		"INSERT INTO sessions (id, at) VALUES (1, now())",
		"DELETE email FROM users WHERE id = 2",
		"BEGIN BATCH INSERT INTO users (id, name) VALUES (3, 'x'); DELETE name FROM users WHERE id = 4; APPLY BATCH",
		"BEGIN UNLOGGED BATCH INSERT INTO users (id) VALUES (3); INSERT INTO lines (id, line) VALUES (3, 1); APPLY BATCH",
	} {
		d.run(statement)
	}
	_, err := d.session.KeyspaceMetadata("ks")
	must(t, err)
	d.expectRules()
}
