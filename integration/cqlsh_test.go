package integration

import (
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/node"
)

var stockCqlsh = flag.String("stock-cqlsh", "", "the absolute path of Cassandra's cqlsh, to record it or to exchange files with it")

// shellRun is one start of the shell, in a copy of testdata/cqlsh. Its outcome is recorded there as NAME.out.
type shellRun struct {
	name        string
	args, env   []string
	stdin, file string // file is one that the run writes
}

const shellKeyspace = "cqlsh_recorded"

// shellRuns share a keyspace, which the first creates and the last drops.
var shellRuns = []shellRun{
	{name: "schema", args: []string{"-f", "schema.cql"}},
	{name: "values", args: []string{"-f", "values.cql"}},
	{name: "errors", args: []string{"-k", shellKeyspace, "--file=errors.cql"}},
	{name: "describe", args: []string{"-k", shellKeyspace, "-f", "describe.cql"}},
	{name: "commands", args: []string{"-k", shellKeyspace, "-f", "commands.cql"}, file: "captured.txt"},
	{name: "colour", args: []string{"-C", "-f", "colour.cql"}},
	{name: "cqlshrc", args: []string{"--cqlshrc", "cqlshrc", "-e", "SELECT k, f, d, at FROM scalars"}},
	{name: "zone", args: []string{"-e", "SELECT at FROM " + shellKeyspace + ".scalars"}, env: []string{"TZ=Asia/Kolkata"}},
	{name: "piped", args: []string{"--protocol-version=4"}, stdin: "SHOW VERSION\nSELECT key FROM system.local;\nSELECT key\nFROM"},
	{name: "prompts", args: []string{"--tty", "-k", shellKeyspace}, stdin: "PAGING 2\nSELECT c\nFROM wide WHERE k = 0 LIMIT 3;\n\nexit\n"},
	{name: "empty_input"},
	{name: "password", args: []string{"-u", "cassandra", "-p", "cassandra", "--execute=SELECT bootstrapped FROM system.local"}},
	{name: "joined_flags", args: []string{"-u cassandra", "-p cassandra", "-e SELECT key FROM system.local;"}},
	{name: "failed_statement", args: []string{"-e", "SELECT * FROM absent.t; SELECT key FROM system.local"}},
	{name: "stray", args: []string{"-f", "stray.cql"}},
	{name: "stray_executed", args: []string{"-e", "SELECT key FROM system.local;\n # it's odd\nSELECT key FROM system.local"}},
	{name: "stray_typed", args: []string{"--tty"}, stdin: "# it's odd\nSELECT key\n@\nSELECT key FROM system.local;\n"},
	{name: "absent_file", args: []string{"-f", "absent.cql"}},
	{name: "version", args: []string{"--version"}},
	{name: "export", args: []string{"-k", shellKeyspace, "-f", "export.cql"}},
	{name: "import", args: []string{"-k", shellKeyspace, "-f", "import.cql"}},
	{name: "drop", args: []string{"-e", "DROP KEYSPACE " + shellKeyspace}},
}

func (p program) testCqlsh(t *testing.T) {
	address := *reference
	if address == "" {
		address = startNode(t, node.Config{}).Addr()
	}
	ours := shell{p, []string{"cqlsh"}, address}
	stock := shell{program(*stockCqlsh), nil, address}
	if *record && (*reference == "" || *stockCqlsh == "") {
		t.Fatal("-record needs -reference and -stock-cqlsh: outcomes come from Cassandra and its own shell")
	}
	for _, run := range shellRuns {
		path := filepath.Join("testdata", "cqlsh", run.name+".out")
		if *record {
			must(t, os.WriteFile(path, []byte(stock.outcome(t, run)), 0o600))
			continue
		}
		want, err := os.ReadFile(path)
		must(t, err)
		expectLines(t, path, ours.outcome(t, run), string(want))
	}
	if *stockCqlsh != "" && !*record {
		t.Run("exchange", func(t *testing.T) { exchangeFiles(t, ours, stock) })
	}
}

// exchangeFiles has stock cqlsh read what cassd's wrote. The recorded runs cover the other direction.
func exchangeFiles(t *testing.T, ours, stock shell) {
	run := func(s shell, statements string) string {
		outcome := s.outcome(t, shellRun{args: []string{"-k", shellKeyspace, "-e", statements}})
		if !strings.HasPrefix(outcome, "== exit code 0\n") {
			t.Fatalf("%s:\n%s", statements, outcome)
		}
		return outcome
	}
	ours.outcome(t, shellRuns[0])
	defer ours.outcome(t, shellRuns[len(shellRuns)-1])
	run(ours, "UPDATE portable SET t = 'a back\\slash,\ta \"tab\"' WHERE p = 0 AND k = 2")
	want := run(ours, "SELECT * FROM portable")
	for _, options := range []string{"HEADER = false", "HEADER = true AND DELIMITER = '|' AND NULL = 'none' AND BOOLSTYLE = 'yes,no'"} {
		copying := fmt.Sprintf("'%s' WITH %s", filepath.Join(t.TempDir(), "rows.csv"), options)
		run(ours, "COPY portable TO "+copying+"; TRUNCATE portable")
		run(stock, "COPY portable FROM "+copying)
		expectLines(t, options, run(ours, "SELECT * FROM portable"), want)
	}
}

type shell struct {
	program
	args    []string
	address string
}

// incidental matches what stock cqlsh says about its own build and its Python, and COPY's reports of time.
var incidental = regexp.MustCompile(`(?m)^WARNING: cqlsh was built against.*\n|^Using \d+ child processes\n|` +
	`^.*DateOverFlowWarning.*\n|Processed: \d+ rows;.*?Avg\. rate: +\d+ rows/s[\r\n]+| in [^(\n]*\d seconds`)

func (s shell) outcome(t *testing.T, run shellRun) string {
	host, port, err := net.SplitHostPort(s.address)
	must(t, err)
	environment := append([]string{"HOME=" + t.TempDir(), "LANG=C.UTF-8"}, run.env...)
	command := s.command(t, environment, slices.Concat(s.args, run.args, []string{host, port})...)
	must(t, os.CopyFS(command.Dir, os.DirFS("testdata/cqlsh")))
	command.WaitDelay = patience // Stock cqlsh's workers may outlive it.
	var stdout, stderr strings.Builder
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(run.stdin), &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	outcome := fmt.Sprintf("== exit code %d\n== output\n%s== errors\n%s", command.ProcessState.ExitCode(), &stdout, &stderr)
	if run.file != "" {
		written, err := os.ReadFile(filepath.Join(command.Dir, run.file))
		must(t, err)
		outcome += "== " + run.file + "\n" + string(written)
	}
	return strings.NewReplacer(s.address, "HOST:PORT", host, "HOST").Replace(incidental.ReplaceAllString(outcome, ""))
}

// expectLines reports the first few lines that differ.
func expectLines(t *testing.T, name, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(want, "\n")
	at := func(lines []string, i int) string { return lines[min(i, len(lines)-1)] }
	for i, left := 0, 8; i < max(len(gotLines), len(wantLines)) && left > 0; i++ {
		if at(gotLines, i) != at(wantLines, i) {
			t.Errorf("%s:%d\nwant %q\ngot  %q", name, i+1, at(wantLines, i), at(gotLines, i))
			left--
		}
	}
}
