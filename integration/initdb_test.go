package integration

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
)

// initSchema has no IF NOT EXISTS, so it fails on what an earlier run has left.
const initSchema = "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy'};\n" +
	"CREATE TABLE ks.log (k int PRIMARY KEY, steps list<text>);\n"

func logStep(name string) string {
	return "UPDATE ks.log SET steps = steps + ['" + name + "'] WHERE k = 0"
}

func loggedSteps(t *testing.T, address string) (steps []string) {
	must(t, connect(t, address).Query("SELECT steps FROM ks.log").Scan(&steps))
	return steps
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	must(t, err)
	must(t, writer.Close())
	return packed.String()
}

func fromWindows(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }

func withPath(environment ...string) []string { return append(environment, "PATH="+os.Getenv("PATH")) }

func (p program) testInitScripts(t *testing.T) {
	t.Run("in order and once", p.testInitOrder)
	t.Run("failures", p.testInitFailures)
	t.Run("interrupted", p.testInitInterrupted)
	t.Run("with logins", p.testInitWithLogins)
}

func (p program) testInitOrder(t *testing.T) {
	rows := filepath.Join(folderWith(t, "rows.csv", "7\n"), "rows.csv")
	scripts := folderWith(t,
		"10.cql", fromWindows("-- a; comment\n/* b;\n*/ "+logStep("a;b")+"; // c;\n"+logStep("no semicolon")+"\n-- the end"),
		"20.CQL.gz", gzipped(t, fromWindows(logStep("gz")+";\n")),
		"30.sh", fromWindows("#!/bin/sh\ncqlsh -e \""+logStep("sh")+"\"\ncqlsh -f \"$(dirname \"$0\")/.beside\"\n"),
		".beside", logStep("beside")+";",
		"40/named.sh", "cqlsh localhost 0 -e \""+logStep("own port")+"\"",
		"50.cql", "CONSISTENCY ONE\nCREATE TABLE ks.t (k int PRIMARY KEY);\nCOPY ks.t FROM '"+rows+"';\n"+logStep("cqlsh"),
		"60.cql", "DESCRIBE TABLES\n"+logStep("describe"),
		"..data/10.cql", "not CQL", "._10.cql", "not CQL", "README.md", "not CQL")
	data, want := t.TempDir(), []string{"a;b", "no semicolon", "gz", "sh", "beside", "own port", "cqlsh", "describe"}
	for _, phrase := range []string{"README.md", "Init scripts are skipped"} {
		server := p.start(t, withPath("CASSANDRA_STARTUP_CQL="+initSchema), "--data", data, "--init", scripts)
		same(t, loggedSteps(t, server.address), want)
		copied := ask[*message.RowsResult](startRaw(t, server.address, v4), rawQuery("SELECT k FROM ks.t"))
		same(t, copied.Data, message.RowSet{{intBytes(7)}})
		server.log.await(t, phrase)
		server.kill()
	}
	ignoring := p.start(t, []string{"CASSANDRA_IGNORE_INITDB_SCRIPTS=yes"}, "--memory", "--init", scripts)
	same(t, strings.Contains(ignoring.log.String(), "init script"), false)
}

func (p program) testInitFailures(t *testing.T) {
	data, sourced := t.TempDir(), filepath.Join(folderWith(t, "part.cql", "\nSELECT nothing FROM ks.log;\n"), "part.cql")
	for _, c := range []struct{ name, content, phrase string }{
		{"2.cql", "SOURCE '" + sourced + "'", "2.cql: " + sourced + ":2: InvalidRequest"},
		{"2.sh", "cqlsh -e \"SOURCE '" + sourced + "'\"", "2.sh:1: " + sourced},
		{"2.cql", "\n\nSELECT nothing\nFROM ks.log;", "2.cql:3: Undefined column name nothing"},
		{"2.cql", logStep("ok") + ";\nSELECT 'open", "2.cql:2: "},
		{"2.cql", "S\x00E\x00", "2.cql:1: it is not UTF-8"},
		{"2.cql", "PAGING OFF;\nSELECT nothing FROM ks.log;\nDROP TABLE ks.absent;", "2.cql:2: InvalidRequest"},
		{"2.cql.gz", gzipped(t, "\nDROP TABLE ks.absent"), "2.cql.gz:2: Table 'ks.absent' doesn't exist"},
		{"2.cql.gz", initSchema, "2.cql.gz: it is not compressed with gzip"},
		{"2.cql.gz", gzipped(t, initSchema)[:40], "2.cql.gz: unexpected EOF"},
		{"2.sh", "true\ncqlsh -e 'SELECT nothing FROM ks.log'\ntrue", "2.sh:2: <stdin>:1:InvalidRequest"},
		{"2.sh", fromWindows("\n\necho no seed data >&2; exit 3\n"), "2.sh:3: no seed data (exit status 3)"},
		{"2.sh", "\nif then", "2.sh: line 2"},
		{"2.cql/empty", "", "2.cql is a folder"},
	} {
		scripts := folderWith(t, "1.cql", initSchema, c.name, c.content)
		command := p.command(t, withPath(), "--data", data, "--init", scripts)
		output, _ := command.CombinedOutput()
		log, verdict, _ := strings.Cut(string(output), "cassd: ")
		if command.ProcessState.ExitCode() != 1 || !strings.Contains(verdict, c.phrase) || strings.Contains(log, "listening") {
			t.Errorf("%q: want %q, got:\n%s", c.content, c.phrase, output)
		}
	}
	mended := filepath.Join(folderWith(t, "only.cql", initSchema+logStep("afresh")), "only.cql")
	same(t, loggedSteps(t, p.start(t, nil, "--data", data, "--init", mended).address), []string{"afresh"})
	expectRefusal(t, p.command(t, nil, "--init", "absent"), "absent: no such file")
}

func (p program) testInitInterrupted(t *testing.T) {
	data := t.TempDir()
	// The script ends by itself once its server has gone, and nobody reads its output.
	slow := folderWith(t, "1.cql", initSchema, "2.sh", "while echo halfway >&2; do cqlsh -e \""+logStep("stale")+"\"; done")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		command, log := p.command(t, withPath("TMPDIR="+t.TempDir()), "--data", data, "--init", slow), new(logBuffer)
		command.Stderr = log
		must(t, command.Start())
		log.await(t, strings.Repeat("halfway\n", 2))
		must(t, command.Process.Signal(signal))
		same(t, command.Wait() != nil, true)
		same(t, strings.Contains(log.String(), "listening"), false)
	}
	server := p.start(t, nil, "--data", data, "--init", folderWith(t, "1.cql", initSchema+logStep("afresh")))
	same(t, loggedSteps(t, server.address), []string{"afresh"})
}

func (p program) testInitWithLogins(t *testing.T) {
	scripts := folderWith(t,
		"1.cql", initSchema+"CREATE ROLE app WITH LOGIN = true AND PASSWORD = 'a'",
		"2.cql", "CONSISTENCY ONE;\nGRANT SELECT ON ks.log TO app;",
		"3.sh", `cqlsh -u "$CASSANDRA_USER" -p "$CASSANDRA_PASSWORD" -e 'GRANT MODIFY ON ks.log TO app'`)
	server := p.start(t, withPath("CASSANDRA_USER=ann", "CASSANDRA_PASSWORD=p #w"), "--memory", "--auth", "--init", scripts)
	logIn(t, server.address, "app", "a").run(logStep("x"), "SELECT * FROM ks.log")
}
