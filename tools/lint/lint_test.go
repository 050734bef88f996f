package lint

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	orders = "CREATE TABLE orders (id int, line int, part int, customer text, total decimal, tags set<text>, notes list<text>, " +
		"PRIMARY KEY (id, line, part));\n"
	events = "CREATE TABLE events (device uuid, at timestamp, v int, PRIMARY KEY (device, at));\n"
	scan   = "SELECT * FROM orders WHERE customer = ? ALLOW FILTERING;\n"
	simple = " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};\n"
)

// check names the files a, b, c and so on.
func check(t *testing.T, texts ...string) Report {
	t.Helper()
	var files []File
	for i, text := range texts {
		files = append(files, File{string(rune('a' + i)), text})
	}
	report, err := Check(t.Context(), files)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func places(report Report) string {
	var all []string
	for _, f := range report.Findings {
		all = append(all, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule))
	}
	return strings.Join(all, ", ")
}

func TestFindingsAndTheirPlaces(t *testing.T) {
	insert := "INSERT INTO orders (id, line, part, tags) VALUES (?, ?, ?, ?);\n"
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"nothing":                 {[]string{"", "-- only a comment"}, ""},
		"first hit in each file":  {[]string{orders + scan + scan, "\n\n" + scan}, "a:2 full-scan, b:3 full-scan"},
		"a table's finding, once": {[]string{events, "INSERT INTO events (device, at) VALUES (?, ?)"}, "a:1 unbounded-partition"},
		"withdrawn by a TTL":      {[]string{events, "INSERT INTO events (device, at) VALUES (?, ?) USING TTL ?"}, ""},
		"dropped by a migration":  {[]string{events, "DROP TABLE events"}, ""},
		"dropped in cleaning up":  {[]string{events + "DROP TABLE events"}, "a:1 unbounded-partition"},
		"accepted":                {[]string{orders + "SELECT count(*) /* cassd:accept full-scan */ FROM orders"}, ""},
		"never unprepared":        {[]string{orders + strings.Repeat("SELECT * FROM orders WHERE id = 1;", 30)}, ""},

		"an IN of markers": {[]string{orders + "SELECT * FROM orders WHERE id IN (?" + strings.Repeat(", ?", 9) + ")"},
			"a:2 large-in"},
		"a batch of markers": {[]string{orders + "BEGIN UNLOGGED BATCH " + insert + insert + "APPLY BATCH"}, ""},
		"an INSERT twice":    {[]string{orders + insert, insert}, ""},
		"a collection replaced": {[]string{orders + "UPDATE orders SET tags = :t WHERE id = :a AND line = ? AND part = ?"},
			"a:2 collection-overwrite"},
		"a null": {[]string{orders + "INSERT INTO orders (id, line, part, total) VALUES (?, ?, ?, null)"},
			"a:2 null-insert"},
		"with and without IF": {[]string{orders + "UPDATE orders SET total = ? WHERE id = ? AND line = ? AND part = ? IF total = ?;\n" +
			"UPDATE orders SET total = ? WHERE id = ? AND line = ? AND part = ?"}, ""},
		"the same, in a table of single rows": {[]string{"CREATE TABLE t (k int PRIMARY KEY, v int);" +
			"UPDATE t SET v = ? WHERE k = ? IF v = ?;\nUPDATE t SET v = ? WHERE k = ?"}, "a:2 mixed-conditional-writes"},
		"the same, with no markers": {[]string{orders + "INSERT INTO orders (id, line, part, total) VALUES (1, 1, 1, 1) IF NOT EXISTS;\n" +
			"DELETE FROM orders WHERE id = 1 AND line = 1 AND part = 1"}, "a:3 mixed-conditional-writes"},
		"a timeuuid as an ID": {[]string{"CREATE TABLE a (k int, segment_id timeuuid, PRIMARY KEY (k, segment_id));\n" +
			"CREATE TABLE b (k int, commentid timeuuid, PRIMARY KEY (k, commentid));\n" +
			"CREATE TABLE c (k int, id timeuuid, PRIMARY KEY (k, id))"}, "a:2 unbounded-partition, a:3 unbounded-partition"},
		"a refusal accepted": {[]string{orders + "CREATE CUSTOM INDEX /* cassd:accept full-scan, refused */ ON orders (customer)\n" +
			"USING 'org.apache.cassandra.index.sasi.SASIIndex';\nSELECT 'cassd:accept refused'"}, "a:4 refused"},
		"searches of a SASI index": {[]string{"CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c));\n" +
			"CREATE CUSTOM INDEX ON t (v) USING 'org.apache.cassandra.index.sasi.SASIIndex';\n" +
			"SELECT * FROM t WHERE k = ? AND v LIKE ?;\nSELECT * FROM t WHERE v LIKE 'a%';\nSELECT * FROM t WHERE k = 1 AND v LIKE '%a'"},
			"a:2 refused, a:4 index-fan-out, a:5 refused"},
		"a function that does not parse": {[]string{orders +
			"CREATE OR REPLACE FUNCTION f(n int) RETURNS int LANGUAGE java AS 'return n;';\n" +
			"SELECT * FROM orders WHERE id = f(1)"}, "a:2 refused"},
		"a slip into SQL": {[]string{"CREATE TABLE a (k int PRIMARY KEY, v int DEFAULT 0);\n" +
			"CREATE TABLE b (k int PRIMARY KEY, v text NOT NULL, tags set<int>);\nSELECT tags FROM b"}, "a:1 refused, a:2 refused"},
		"the rest of a relational schema": {[]string{"CREATE DATABASE shop;\n\\connect shop\n" +
			"CREATE TABLE a (id SERIAL PRIMARY KEY, v INT NOT NULL);\n" +
			"GO\nCREATE INDEX i ON a (id);\nSELECT * FROM a WHERE v = 1"}, "a:3 relational-schema, a:6 refused"},
		"a relational table that cannot be read": {[]string{"SET x = 1\nCREATE TABLE a (id SERIAL);\nCREATE TABLE b (id SERIAL)"},
			"a:1 refused, a:3 relational-schema"},
		"GO in CQL": {[]string{orders + "GO\n" + scan}, "a:2 refused, a:3 full-scan"},
		"errors of the samples": {[]string{orders + "UPDATE orders SET notes[3] = 'x' WHERE id = 1 AND line = 1 AND part = 1;" +
			"SELECT * FROM orders WHERE id = blobAsInt(?);" +
			"UPDATE orders SET tags = tags + fromJson(?) WHERE id = 1 AND line = 1 AND part = 1"}, ""},
		"errors of the text": {[]string{orders + "SELECT * FROM orders WHERE id = ? LIMIT 0;\n" +
			"INSERT INTO orders (id, line, part) VALUES (?, ?, null)"}, "a:2 refused, a:3 refused"},

		"queries before the schema": {[]string{scan, orders}, "a:1 full-scan"},
		"types and indexes last": {[]string{"CREATE TABLE t (k int PRIMARY KEY, v int, a frozen<address>)", "SELECT * FROM t WHERE v = ?",
			"CREATE TYPE address (street text)", "CREATE INDEX ON t (v)"}, "b:1 index-fan-out"},
		"data among migrations":      {[]string{orders, "SELECT total FROM orders WHERE id = 1", "ALTER TABLE orders DROP total"}, ""},
		"out of order in one file":   {[]string{scan + orders}, "a:1 refused"},
		"a keyspace never created":   {[]string{"USE shop;" + orders, scan}, "b:1 full-scan"},
		"a keyspace only in queries": {[]string{orders, "SELECT * FROM shop.orders WHERE id = ?"}, ""},
		"two keyspaces": {[]string{"USE shop;" + orders + "CREATE KEYSPACE other" + simple +
			"USE other", scan}, "b:1 full-scan"},
		"a keyspace created twice": {[]string{"DROP KEYSPACE shop; CREATE KEYSPACE shop" + simple +
			"CREATE KEYSPACE shop" + simple}, "a:2 refused"},
		"other datacenters": {[]string{"CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 3, 'us': 2} " +
			"AND durable_writes = true;" + orders + "INSERT INTO orders (id, line, part) VALUES (1, 1, 1) IF NOT EXISTS;" +
			"ALTER KEYSPACE system_auth WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 3}"}, ""},
		"datacenters, and no rows": {[]string{
			"CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 3}",
		}, ""},
		"a bad factor": {[]string{"CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 'three'};\n" +
			orders + scan}, "a:1 refused, a:3 full-scan"},
		"shell commands and roles": {[]string{"CONSISTENCY QUORUM\nSOURCE 'more.cql'\n" + orders + "COPY orders\nFROM 'o.csv';\n" +
			"DESC TABLES\nCREATE ROLE app WITH PASSWORD = 'x';\nGRANT SELECT ON orders TO app;\n" + scan}, "a:9 full-scan"},
		"system tables": {[]string{"SELECT * FROM system.local; SELECT nothing\nFROM system.peers"}, "a:1 refused"},
		"user code": {[]string{orders + "CREATE FUNCTION twice(n int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS $$return 2*n;$$;" +
			"SELECT twice(line) FROM orders WHERE id = ?"}, ""},
		"wrong uses of user code": {[]string{orders + "CREATE FUNCTION f(n int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS '';\n" +
			"SELECT f(line, line) FROM orders WHERE id = ?;\nCREATE AGGREGATE a(int) SFUNC f STYPE int"}, "a:3 refused, a:4 refused"},
		"composite types": {[]string{"CREATE TABLE t (k 'CompositeType(TimestampType)' PRIMARY KEY, v 'DynamicCompositeType');\n" +
			"INSERT INTO t (k, v) VALUES (?, ?)"}, ""},
		"one fault, not its echoes":  {[]string{"CREATE TABLE orders (\nid int PRIMARY KEY\ncustomer text);\n" + scan}, "a:3 refused"},
		"a user type named as SQL's": {[]string{"CREATE TYPE money (cents int); CREATE TABLE t (k int PRIMARY KEY, v money)"}, ""},
		"old Mac line ends":          {[]string{strings.ReplaceAll("-- schema\n"+orders+scan, "\n", "\r")}, "a:3 full-scan"},
	} {
		if report := check(t, c.files...); places(report) != c.want {
			t.Errorf("%s: got %q, want %q\n%+v", name, places(report), c.want, report.Findings)
		}
	}
}

// A dry run, which finds every table empty, would miss this.
func TestAFindingThatNeedsStoredRows(t *testing.T) {
	var deletions strings.Builder
	for line := range 100 {
		fmt.Fprintf(&deletions, "DELETE total FROM orders WHERE id = 1 AND line = %d AND part = 1;", line)
	}
	if got := places(check(t, orders, deletions.String(), "SELECT * FROM orders WHERE id = 1")); got != "c:1 tombstone-read" {
		t.Errorf("got %q", got)
	}
}

func TestWhatNothingClosesHidesNothing(t *testing.T) {
	want := tokens{"a", "/", "*", "b", "'/*'", "/", "*", "'", "c"}
	if got := tokenize("a /* hidden */ /* b '/*' /* ' c"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// The two sizes should be read at the same rate.
func BenchmarkUnclosedComments(b *testing.B) {
	for _, count := range []int{20_000, 80_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			text := strings.Repeat("/* ", count)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tokenize(text)
			}
		})
	}
}

func TestEveryTypeHasASample(t *testing.T) {
	types := strings.Fields("ascii bigint blob boolean date decimal double duration float inet int smallint text time timestamp " +
		"timeuuid tinyint uuid varint list<int> set<text> map<uuid,inet> tuple<int,date> vector<float,3> pair frozen<list<pair>>")
	var columns, names []string
	for i, name := range types {
		columns, names = append(columns, fmt.Sprintf("c%d %s", i, name)), append(names, fmt.Sprint("c", i))
	}
	report := check(t, "CREATE TYPE pair (a int, b text); CREATE TABLE t (k int PRIMARY KEY, "+strings.Join(columns, ", ")+");"+
		"INSERT INTO t (k, "+strings.Join(names, ", ")+") VALUES (?"+strings.Repeat(", ?", len(names))+") USING TTL ? AND TIMESTAMP ?;"+
		"INSERT INTO t JSON ?; SELECT * FROM t WHERE k IN ? LIMIT ?; SELECT * FROM t WHERE token(k) > ?;"+
		"CREATE TABLE n (k int PRIMARY KEY, n counter); UPDATE n SET n = n + ? WHERE k = ?")
	if len(report.Findings) > 0 || report.Unchecked > 0 {
		t.Errorf("%+v", report)
	}
}

// expectRemedy checks the last finding, and that its remedy runs and has no finding of its own.
func expectRemedy(t *testing.T, schema, statement, rule, key string) {
	t.Helper()
	report := check(t, schema, statement)
	if len(report.Findings) == 0 {
		t.Fatalf("%s: no finding", statement)
	}
	found := report.Findings[len(report.Findings)-1]
	if found.Rule != rule || (key == "") != (found.Remedy == "") || !strings.Contains(found.Remedy, key) {
		t.Errorf("%s: want %s with %q, got %+v", statement, rule, key, found)
	}
	if applied := check(t, found.Remedy); len(applied.Findings) > 0 || applied.Unchecked > 0 {
		t.Errorf("%s: its remedy\n%s\nhas %+v", statement, found.Remedy, applied)
	}
}

func TestARefusalComesWithTheTableThatAnswersIt(t *testing.T) {
	for statement, key := range map[string]string{
		"SELECT * FROM orders WHERE customer = 'x'":                 "PRIMARY KEY (customer, id, line, part)",
		"SELECT * FROM orders WHERE id = ? AND part = ?":            "PRIMARY KEY (id, part, line)",
		"SELECT * FROM orders WHERE id = ? ORDER BY total DESC":     "CLUSTERING ORDER BY (total DESC",
		"SELECT customer, sum(total) FROM orders GROUP BY customer": "PRIMARY KEY (customer, id",
		"SELECT * FROM orders WHERE tags CONTAINS ?":                "PRIMARY KEY (tags_value, id",
		"UPDATE orders SET total = 0 WHERE customer = ?":            "SELECT id, line, part FROM ks.orders_by_customer WHERE customer = ?",
		"DELETE FROM orders WHERE customer = ?":                     "PRIMARY KEY (customer, id",
		// No key mends these.
		"SELECT * FROM orders WHERE id = 1 AND line = 'x'":      "",
		"SELECT * FROM orders WHERE absent = 1":                 "",
		"SELECT absent FROM orders WHERE customer = ?":          "",
		"SELECT * FROM orders WHERE id = ? AND total != ?":      "",
		"UPDATE orders SET total = 0 WHERE id = ? AND line = ?": "",
		"SELECT * FROM orders WHERE customer = absent(1)":       "",
		"SELECT * FROM absent":                                  "",
	} {
		expectRemedy(t, orders, statement, Refused, key)
	}
}

const shopInSQL = `
CREATE TABLE customers (id SERIAL PRIMARY KEY, name VARCHAR(80) NOT NULL, city TEXT);
CREATE TABLE products (id int PRIMARY KEY, name text);
CREATE TABLE orders (id SERIAL PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total NUMERIC(10, 2) DEFAULT 0);
CREATE TABLE items (order_id INTEGER, product_id INTEGER, quantity INT, PRIMARY KEY (order_id, product_id));`

func TestRelationalTablesAreSketchedInCQL(t *testing.T) {
	for statement, key := range map[string]string{
		"CREATE TABLE reviews (id BIGSERIAL PRIMARY KEY, product_id INT REFERENCES products, name TEXT)": "products_name",
		"CREATE TABLE `notes` (`id` int(11) NOT NULL AUTO_INCREMENT, `order` int, `key` varchar(9), PRIMARY KEY (`id`), " +
			"KEY `by` (`order`), CONSTRAINT `fk` FOREIGN KEY (`order`) REFERENCES `orders` (`id`) " +
			"ON DELETE CASCADE) ENGINE=InnoDB": `PRIMARY KEY ("order", id)`,
		"CREATE TABLE staff (id integer NOT NULL, boss integer, hired timestamp with time zone);\n" +
			"ALTER TABLE ONLY staff ADD CONSTRAINT pk PRIMARY KEY (id);\n" +
			"ALTER TABLE ONLY staff ADD CONSTRAINT fk FOREIGN KEY (boss) REFERENCES staff(id);": "PRIMARY KEY (boss, id)",
		"CREATE TABLE [Note] ([Id] INT NOT NULL, [By] INT REFERENCES [customers] ([id]), PRIMARY KEY ([Id]))": `PRIMARY KEY ("by", id)`,
		"CREATE TABLE log (message VARCHAR(200))":                                                             "id uuid",
	} {
		expectRemedy(t, shopInSQL, statement, RelationalSchema, key)
	}
}

func TestJoinsAreSketchedInCQL(t *testing.T) {
	for statement, key := range map[string]string{
		"SELECT c.name, o.total FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.city = ?": "PRIMARY KEY (city, orders_id)",
		"SELECT * FROM orders AS o, customers AS c WHERE o.customer_id = c.id AND c.name = 'x' " +
			"ORDER BY total DESC": "PRIMARY KEY (name, total, id)",
		"SELECT p.name, quantity FROM orders o LEFT OUTER JOIN items i ON (i.order_id = o.id) " +
			"INNER JOIN products p ON p.id = i.product_id WHERE o.customer_id = ? LIMIT 5": "PRIMARY KEY (customer_id, id, product_id)",
		"SELECT b.title FROM authors a JOIN books b ON b.author = a.id WHERE a.name = ?": "PRIMARY KEY (name, books_id)",
		"SELECT * FROM items JOIN stock USING (product_id)":                              "CREATE TABLE",
	} {
		expectRemedy(t, shopInSQL, statement, NoJoins, key)
	}
}

// Whatever is cut from a statement, the loose reading of SQL must get by.
func TestBrokenSQLIsReported(t *testing.T) {
	var broken []string
	for _, statement := range []string{
		"SELECT a . x , max ( b . y ) FROM a AS z JOIN b USING ( k ) , c d ON ( a . k = b . k ) WHERE a . x > 1 ORDER BY a . x DESC",
		"CREATE TABLE s . t ( a CHAR ( 1 ) REFERENCES p ( q ) , CONSTRAINT c FOREIGN KEY ( a ) REFERENCES t , PRIMARY KEY ( a , b ) )",
		"ALTER TABLE orders ADD CONSTRAINT c FOREIGN KEY ( a ) REFERENCES customers ( id ) , ADD UNIQUE ( a )",
	} {
		words := strings.Fields(statement)
		for i := 1; i < len(words); i++ {
			broken = append(broken, strings.Join(words[:i], " "), strings.Join(slices.Delete(slices.Clone(words), i, i+1), " "))
		}
	}
	if report := check(t, shopInSQL, strings.Join(broken, ";\n")); len(report.Findings) < len(broken)/2 {
		t.Errorf("%d findings in %d statements", len(report.Findings), len(broken))
	}
}

func TestCausesAreNamed(t *testing.T) {
	for text, phrase := range map[string]string{
		"CREATE TABLE ${keyspace}.orders (id int PRIMARY KEY); " + scan:                                   "${keyspace} is a template",
		"CREATE TABLE {{ .Keyspace }}.t (k int PRIMARY KEY); USE {{ .Keyspace }}":                         "{{ .Keyspace }} is",
		orders + "SELECT * FROM orders WHERE id = %s":                                                     "%s is",
		"CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': '${RF}'}": "${RF} is",
		orders + "SELEC * FROM orders WHERE customer = '${name}'":                                         "Cassandra would refuse",
		orders + "SELECT * FROM orders WHERE id = 1\nSELECT * FROM orders WHERE id = 2":                   "lacks its semicolon",
	} {
		if report := check(t, text); len(report.Findings) != 1 || !strings.Contains(report.Findings[0].Problem, phrase) {
			t.Errorf("%s: want one finding with %q, got %+v", text, phrase, report.Findings)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	read := func(content string) (File, error) {
		name := filepath.Join(t.TempDir(), "schema.cql")
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadFile(name)
	}
	text := "-- café\r\n" + orders + scan
	marked, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, content := range []string{"\uFEFF" + text, marked, strings.Replace(text, "é", "\xe9", 1)} {
		file, err := read(content)
		if got := places(check(t, file.Text)); err != nil || got != "a:3 full-scan" {
			t.Errorf("%q: %s, %v", content, got, err)
		}
	}
	if _, err := read(marked[2:]); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
		t.Errorf("UTF-16 with no mark: %v", err)
	}
}

func TestFormats(t *testing.T) {
	report := Report{Statements: 3, Unchecked: 1, Findings: []Finding{
		{File: "my schema.cql", Line: 2, Rule: "full-scan", Problem: "Slow\x1b[2J.", Remedy: "A;\nB;"},
	}}
	var text, plain, sarif strings.Builder
	for _, err := range []error{report.WriteText(&text), report.WriteJSON(&plain), report.WriteSARIF(&sarif)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := "my schema.cql:2: full-scan: Slow<U+001B>[2J.\n    A;\n    B;\n\n1 finding in 3 statements (1 not checked)\n"
	if text.String() != want {
		t.Errorf("got %q", text.String())
	}
	var read Report
	if err := json.Unmarshal([]byte(plain.String()), &read); err != nil || !slices.Equal(read.Findings, report.Findings) {
		t.Errorf("%v: %s", err, plain.String())
	}
	for _, part := range []string{`"version": "2.1.0"`, `"ruleId": "full-scan"`, `"uri": "my%20schema.cql"`, `"startLine": 2`} {
		if !json.Valid([]byte(sarif.String())) || !strings.Contains(sarif.String(), part) {
			t.Errorf("no %s in %s", part, sarif.String())
		}
	}
}
