package cqlsh

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

// people returns the table's rows in order, separated by spaces.
func (f *fixture) people() string {
	f.Helper()
	rows := strings.Split(strings.TrimSuffix(f.run("COPY people TO STDOUT;").expect(0).text, "\r\n"), "\r\n")
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func (f *fixture) importPeople(csv, options string) outcome {
	f.write("in.csv", csv)
	return f.run("TRUNCATE people; COPY people FROM 'in.csv' " + options + ";")
}

func TestCopyReadsFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t, node.Config{})
	const csv = "id,name,score\n1,Zoë,1.5\n2,\"Lee, Bo\",\n"
	files := asSaved(csv)
	files["empty rows"] = "\nID,Name,Score\n,,\n1,Zoë,1.5\n\n2,\"Lee, Bo\",\n,,\n"
	files["all quoted"] = "\"id\",\"name\",\"score\"\n\"1\",\"Zoë\",\"1.5\"\n\"2\",\"Lee, Bo\",\"\"\n"
	files["padded numbers"] = "id, name, score\n 1,Zoë, 1.5 \n2 ,\"Lee, Bo\", \n"
	for name, text := range files {
		f.importPeople(text, "WITH HEADER = true").expect(0, "2 rows imported from 1 files")
		f.same(name+": "+f.people(), name+`: 1,Zoë,1.5 2,"Lee, Bo",`)
	}
}

func TestCopyReadsEmptyTextAfterAFieldWithQuotesInIt(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.importPeople("1,\"Ann \"\"A\"\" Lee\",\n2,\" Bo\",\n3,\"\",\n", "").expect(0)
	f.run("COPY people TO STDOUT;").expect(0, `3,"",`)
}

func TestCopyKeepsBadRows(t *testing.T) {
	f := newFixture(t, node.Config{})
	const bad = "x,Bo,2\n3,Cy\n,Di,4\n5,\xe9,5\n"
	f.importPeople("id,name,score\n1,\"Ann\nLee\",1\n"+bad+"6,Flo,6\n7,\"Gus,7\n8,Hal,8", "WITH HEADER = true").expect(ExitFailed,
		"line 4 of in.csv", "'x' for column id", "line 5 of", "Invalid row length 2 should be 3", "line 6 of", "primary key column 'id'",
		"line 7 of", "not UTF-8", "line 9 of", "never closed", "5 rows; failed rows written to import_ks_people.err", "2 rows imported")
	kept := "id,name,score\r\n" + bad + "7,\"Gus,7\n8,Hal,8\n"
	f.same(f.read("import_ks_people.err"), kept)
	f.same(f.people(), "1,\"Ann\nLee\",1 6,Flo,6")

	f.importPeople("y,,\n", "").expect(ExitFailed)
	earlier, _ := filepath.Glob("import_ks_people.err.*")
	f.same(f.read(earlier[0])+f.read("import_ks_people.err"), kept+"y,,\n")
}

func TestCopyFindsTheRowThatTheServerRefuses(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.write("in.csv", "a\n\"\"\n \nb\n")
	f.run("CREATE TABLE names (name text PRIMARY KEY); COPY names FROM 'in.csv' WITH NULL = '-' AND ERRFILE = 'bad';").
		expect(ExitFailed, "line 2 of in.csv", "Key may not be empty", "3 rows imported")
	f.same(f.read("bad"), "\"\"\n")
}

func TestCopyNamesTheCause(t *testing.T) {
	f := newFixture(t, node.Config{})
	for _, c := range []struct{ csv, options, phrase string }{
		{"1;Ann;1,5\n", "", `separated by ';', not by ',': add WITH DELIMITER = ';'`},
		{"id\tname\tscore\n1\tAnn\t2\n", "WITH HEADER = true", `add WITH DELIMITER = '\t'`},
		{"1,Ann,2\n", "WITH DELIMITER = '|'", "separated by ','"},
		{"1;Ann;1,5\n", "WITH DELIMITER = ';'", "DECIMALSEP"},
		{"1,Ann,2,\n", "", "ends with a separator"},
		{"Report\nid,name,score\n", "WITH HEADER = true", "SKIPROWS = 1"},
		{"id,name,score\n", "", "add WITH HEADER = true"},
		{"id,score,name\n1,2,3\n", "WITH HEADER = true", "write COPY ks.people (id, score, name) FROM"},
		{"x,,\ny,,\n1,Ann,2\n", "WITH MAXPARSEERRORS = 1", "Exceeded maximum number of parse errors 1"},
		{"x,,\n1,Ann,2\n", "WITH ERRFILE = 'absent/bad'", "failed rows cannot be kept"},
		{"1,Ann,2\n", "WITH SKIPCOLS = 'id'", "Primary key column 'id' missing or skipped"},
		{"1,Ann,2\n", "WITH HEADER = maybe", "HEADER = 'maybe'"},
		{"1,Ann,2\n", "WITH DELIMITER = ';;'", "one character"},
		{"1,Ann,2\n", "WITH ENCODING = 'klingon'", "not a supported encoding"},
		{"1,Zo\xeb,2\n", "", "WITH ENCODING = "},
		{"1,Zo\xeb,2\n", "WITH ENCODING = 'ascii'", "bytes that are not ascii"},
		{"Report\n\nid,name,score\n", "WITH HEADER = true", "SKIPROWS = 2"},
	} {
		f.importPeople(c.csv, c.options).expect(ExitFailed, c.phrase)
		f.same(f.people(), "")
	}
	f.run("COPY people FROM 'absent*.csv';").expect(ExitFailed, "no matching file found")
	f.run("COPY people TO 'absent/out.csv';").expect(ExitFailed, "Can't open", "No such file")
}

func TestCopyOptions(t *testing.T) {
	f := newFixture(t, node.Config{})
	for _, c := range []struct{ csv, options, want string }{
		{"1\tAnn\t1.234,5\n", `DELIMITER = '\t' AND DECIMALSEP = ',' AND THOUSANDSSEP = '.'`, "1,Ann,1234.5"},
		{"1,'a,''b',2\n", "QUOTE = ''''", `1,"a,'b",2`},
		{`1,"C:\dir\",2`, `ESCAPE = '"'`, `1,C:\\dir\\,2`},
		{"1,,inf\n2,,-INF\n3,,nan\n", "HEADER = false", "1,,Infinity 2,,-Infinity 3,,NaN"},
		{"1,Ann,x\n", "SKIPCOLS = 'score'", "1,Ann,"},
		{"title\n1,a,\n2,b,\n3,c,\n", "SKIPROWS = 1 AND MAXROWS = 3", "1,a, 2,b,"},
		{"\ntitle\n\n1,a,\n\n2,b,\n", "SKIPROWS = 3", "1,a, 2,b,"},
		{"title\n\nid,name,score\n1,a,\n", "HEADER = true AND SKIPROWS = 2", "1,a,"},
		{"1,first,\n1,last,\n", "MAXBATCHSIZE = 1 AND INGESTRATE = 100000", "1,last,"},
	} {
		f.importPeople(c.csv, "WITH "+c.options).expect(0)
		f.same(f.people(), c.want)
	}
	f.write("in.csv", "1,Ann,\n")
	f.run("COPY people (id, name, spare) FROM 'in.csv' WITH SKIPCOLS = 'spare';").expect(0, "1 rows imported")
	f.importPeople("1,Ann,2\n", "WITH TTL = 1000000 AND NUMPROCESSES = 4").expect(0, "no effect here: NUMPROCESSES")
	f.run("SELECT (ttl(name) + 500) / 1000 AS left FROM people;").expect(0, " 1000\n")

	f.write("rc", "[copy]\ndelimiter = |\nnull = ?\n[copy-from:ks.people]\ndelimiter = ;\n")
	f.importPeople("1;?;2\n", "WITH CONFIGFILE = 'rc'").expect(0)
	f.run("COPY people TO STDOUT WITH CONFIGFILE = 'rc';").expect(0, "1|?|2")
}

func TestCopyOverManyPagesAndFiles(t *testing.T) {
	f := newFixture(t, node.Config{})
	var csv strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&csv, "%d,\"a \\\\ and\na \\\" %d\",%d.5\n", i, i, i)
	}
	f.importPeople(csv.String(), "WITH RATEFILE = 'rates'").expect(0, "Processed: 2500 rows", "2500 rows imported")
	outcome{TB: t, text: f.read("rates")}.expect(0, "Processed: 2500 rows")
	want := f.people()
	f.run("COPY people TO 'out.csv' WITH MAXOUTPUTSIZE = 1000 AND PAGESIZE = 300 AND HEADER = true; TRUNCATE people;\n"+
		"COPY people FROM 'out.csv, out.csv.*' WITH HEADER = true;",
	).expect(0, "2500 rows exported to 3 files", "2500 rows imported from 3 files")
	f.same(f.people(), want)
}

func TestCopySaysWhenDigitsAreLost(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.importPeople("1,,0.1234567890123456\n", "").expect(0)
	f.run("COPY people TO 'out.csv' WITH DOUBLEPRECISION = 12;").expect(0, "1 values lost digits")
	f.run("COPY people TO 'out.csv';").expect(0).without("lost digits")
}

func TestRowsOfAFailedCopyAreNotRunAsStatements(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run("COPY absent FROM STDIN;\nDROP TABLE people;\n\\.\nCOPY people FROM STDIN;\n1,Ann,2\nx,,\n\\.\nSELECT name FROM people;").
		expect(ExitFailed, "absent not found", "line 6 of <stdin>", "Ann")
}

// BenchmarkCopyFrom is for profiles: it times a row in both the shell and the server.
func BenchmarkCopyFrom(b *testing.B) {
	f := newFixture(b, node.Config{})
	var csv strings.Builder
	for i := range b.N {
		fmt.Fprintf(&csv, "%d,user%d@example.com,%d.25\n", i, i, i%9973)
	}
	f.write("in.csv", csv.String())
	b.ReportAllocs()
	b.ResetTimer()
	f.run("COPY people FROM 'in.csv';").expect(0, fmt.Sprint(b.N, " rows imported"))
}

func TestCopyAndDescribeQuoteNamesThatReadAsConstants(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.write("in.csv", "1,{\"false\": 2}\n")
	f.run(`CREATE TYPE "true" ("false" int); CREATE TABLE "false" ("true" int PRIMARY KEY, "false" frozen<"true">);`).expect(0)
	schema := f.run(`DESCRIBE TYPE "true"; DESCRIBE TABLE "false";`).expect(0).text
	f.run(`DROP TABLE "false"; DROP TYPE "true";` + schema).expect(0)
	f.run(`COPY "false" FROM 'in.csv'; COPY "false" TO STDOUT;`).expect(0, "1 rows imported", "1,{false: 2}")
}

func TestCopyLosesNothingByDefault(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.run(`CREATE TABLE exact (k int, c text, t text, f float, d double, l list<double>, PRIMARY KEY (k, c));
		INSERT INTO exact (k, c, t, f, d, l) VALUES (1, '', '', 1.2345678e-9, 0.1234567890123456, [51.5073509, 1e-300]);
		INSERT INTO exact (k, c, f, d) VALUES (1, 'a, b', 3.4028235e38, 1234567890123456.5);
		INSERT INTO exact (k, c, t, f) VALUES (1, 'c, d', '', 0.1);`).expect(0)
	want := f.run("SELECT JSON * FROM exact;").expect(0).text
	for _, options := range []string{"HEADER = true", "DELIMITER = ';' AND THOUSANDSSEP = '.' AND DECIMALSEP = ','"} {
		f.run(fmt.Sprintf("COPY exact TO 'out.csv' WITH %[1]s; TRUNCATE exact; COPY exact FROM 'out.csv' WITH %[1]s;", options)).expect(0)
		f.same(f.run("SELECT JSON * FROM exact;").text, want)
	}

	// A program that quotes every field writes a null so too.
	f.importPeople("\"1\",\"\",\"\"\n", "").expect(0)
	f.run("SELECT JSON name FROM people;").expect(0, `{"name": null}`)
}

func TestFilesFromRealProjectsLoad(t *testing.T) {
	files, err := filepath.Abs("testdata/copy")
	f := newFixture(t, node.Config{})
	f.must(err)
	f.must(os.CopyFS(".", os.DirFS(files)))
	f.run(f.read("all.cql")).expect(0, strings.Split(strings.TrimSpace(f.read("expected.txt")), "\n")...)
}

func TestCopyLoadsRoles(t *testing.T) {
	f := newFixture(t, node.Config{})
	f.write("in.csv", "app,True,True\nops,False,False\napp,True,False\n")
	f.run("COPY system_auth.roles (role, can_login, is_superuser) FROM 'in.csv';").expect(0, "3 rows imported")
	f.run("COPY system_auth.roles (role, can_login, is_superuser) TO STDOUT;").expect(0, "ops,False,False", "app,True,False")
}
