package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/integration/harness/fixture"
	"github.com/cassd/cassd/server/node"
	"github.com/cassd/cassd/tools/datacopy"
)

// copyPair is a source that holds the fixture, and an empty target that takes faults.
type copyPair struct {
	t              *testing.T
	from, to       client.Config
	source, target *gocql.Session
}

func startCopyPair(t *testing.T, rows int) copyPair {
	t.Helper()
	t.Parallel()
	from, to := startNode(t, node.Config{TestControls: true}).Addr(), startNode(t, node.Config{TestControls: true}).Addr()
	must(t, fixture.Load(t.Context(), client.Config{Address: from}, rows))
	return copyPair{t, client.Config{Address: from}, client.Config{Address: to}, connect(t, from), connect(t, to)}
}

// run returns the lines that name differences, in order.
func (p copyPair) run(options datacopy.Options) ([]string, error) {
	var differences logBuffer
	options.From.Config, options.To.Config, options.Differences, options.Settle = p.from, p.to, &differences, time.Millisecond
	err := datacopy.Run(p.t.Context(), options)
	return slices.Sorted(strings.Lines(differences.String())), err
}

func (p copyPair) copies(options datacopy.Options) {
	p.t.Helper()
	if differences, err := p.run(options); err != nil {
		p.t.Fatal(err, differences)
	}
}

func (p copyPair) refuses(options datacopy.Options, phrase string) {
	p.t.Helper()
	if _, err := p.run(options); err == nil || !strings.Contains(err.Error(), phrase) {
		p.t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}

func (p copyPair) agree() {
	p.t.Helper()
	_, err := fixture.Compare(p.t.Context(), p.from, p.to)
	must(p.t, err)
}

func (p copyPair) targetTables() string {
	return firstColumn(p.t, p.target, "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'copy_check'")
}

func TestCopyCarriesEverythingAndMayRunAgain(t *testing.T) {
	p := startCopyPair(t, 3000)
	for range 2 {
		p.copies(datacopy.Options{Verify: true})
		p.agree()
	}
}

func TestCopyDoublesNothingWhenAnswersAreLost(t *testing.T) {
	p := startCopyPair(t, 600)
	for i, table := range []string{"counts", "odd_counts", "events", "elements", "everything"} {
		execute(t, p.target, "INSERT INTO system_cassd.faults (name, pattern, error, times, applied) VALUES (?, ?, ?, 2, true)",
			table, `(INTO|UPDATE) copy_check\.`+table, []string{"write_timeout", "disconnect"}[i%2])
	}
	execute(t, p.source, "INSERT INTO system_cassd.faults (name, pattern, error, times) VALUES ('read', 'WRITETIME', 'read_timeout', 3)")
	p.copies(datacopy.Options{})
	p.agree()
	if hits := strings.Fields(firstColumn(t, p.target, "SELECT hits FROM system_cassd.faults")); slices.Contains(hits, "0") {
		t.Fatalf("a fault never struck: %v", hits)
	}
}

func TestCopyResumesOnlyTheSameCopy(t *testing.T) {
	p := startCopyPair(t, 600)
	options := datacopy.Options{ResumeFile: filepath.Join(t.TempDir(), "resume")}
	execute(t, p.target, "INSERT INTO system_cassd.faults (name, pattern, error, applied) "+
		"VALUES ('stop', 'copy_check.events .*TTL', 'invalid', true)")
	p.refuses(options, "injected by fault 'stop'")
	executeAll(t, p.target, "TRUNCATE system_cassd.faults",
		"INSERT INTO system_cassd.faults (name, pattern, error) VALUES ('done_already', 'copy_check.counts SET', 'invalid')")
	execute(t, p.source, "UPDATE copy_check.counts SET hits = hits + 1 WHERE k = 0 AND c = 0")

	p.refuses(datacopy.Options{ResumeFile: options.ResumeFile, Sample: 0.5}, "another --sample")
	p.refuses(datacopy.Options{ResumeFile: options.ResumeFile, Tables: []string{"events"}}, "other tables")
	saved, err := os.ReadFile(options.ResumeFile)
	must(t, err)
	must(t, os.WriteFile(options.ResumeFile, []byte(strings.Replace(string(saved), `"0":-`, `"0":`, 1)), 0o600))
	p.refuses(options, "changed since it was written")
	must(t, os.WriteFile(options.ResumeFile, saved, 0o600))

	p.copies(options)
	execute(t, p.source, "UPDATE copy_check.counts SET hits = hits - 1 WHERE k = 0 AND c = 0")
	p.agree()
	_, err = os.Stat(options.ResumeFile)
	same(t, errors.Is(err, os.ErrNotExist), true)
}

func TestVerifyNamesTheRowsThatDiffer(t *testing.T) {
	p := startCopyPair(t, 100)
	p.copies(datacopy.Options{})
	executeAll(t, p.target,
		"DELETE FROM copy_check.everything WHERE k = 1",
		"UPDATE copy_check.everything USING TIMESTAMP 1700000000000002 SET t = 'other' WHERE k = 2",
		"UPDATE copy_check.everything SET i = -3 WHERE k = 3",
		"UPDATE copy_check.everything USING TIMESTAMP 1700000000000004 AND TTL 500 SET i = -4 WHERE k = 4",
		"UPDATE copy_check.counts SET hits = hits + 1 WHERE k = 0 AND c = 1",
		"INSERT INTO copy_check.only_keys (k, c) VALUES (1, 'two\nlines')",
		"INSERT INTO copy_check.only_keys (k, c) VALUES (1, 'goes')",
		"UPDATE copy_check.statics SET sl = sl + [3] WHERE k = 2",
		"DROP INDEX copy_check.by_order")
	differences, err := p.run(datacopy.Options{VerifyOnly: true})
	same(t, errors.Is(err, datacopy.ErrDifferent), true)
	same(t, strings.Join(differences, ""), `copy_check.counts WHERE k = 0 AND c = 1: differs in the value of hits
copy_check.everything WHERE k = 1: missing from the target
copy_check.everything WHERE k = 2: differs in the value of t
copy_check.everything WHERE k = 3: differs in the write time of i
copy_check.everything WHERE k = 4: differs in the expiry of i
copy_check.only_keys WHERE k = 1 AND c = 'goes': differs in the expiry of the row
copy_check.only_keys WHERE k = 1 AND c = 'two\nlines': only in the target
copy_check.statics static cells WHERE k = 2: differs in the value of sl
index copy_check.by_order: missing from the target
`)
}

func TestCopyRefusesAnotherShapeBeforeItWrites(t *testing.T) {
	p := startCopyPair(t, 10)
	executeAll(t, p.target, "CREATE KEYSPACE copy_check"+oneReplica,
		"CREATE TABLE copy_check.only_keys (k int, c text, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC)")
	p.refuses(datacopy.Options{}, "table copy_check.only_keys has another shape on the target")
	p.refuses(datacopy.Options{Keyspaces: []string{"system_auth"}}, "never copied")
	p.refuses(datacopy.Options{Tables: []string{"nope"}}, `no table "nope"`)
	p.refuses(datacopy.Options{Replication: "{'class': 'SimpleStrategy'} AND durable_writes = false"}, "--replication is a factor")
	same(t, p.targetTables(), "only_keys")
	p.to = p.from
	p.refuses(datacopy.Options{}, "the same server")
}

func TestCopyTakesOnlyWhatIsChosen(t *testing.T) {
	p := startCopyPair(t, 4000)
	p.copies(datacopy.Options{Tables: []string{"copy_check.elements"}, SchemaOnly: true, Replication: "1"})
	same(t, p.targetTables(), "elements")
	same(t, firstColumn(t, p.target, "SELECT count(*) FROM copy_check.elements"), "0")
	same(t, firstColumn(t, p.target, "SELECT type_name FROM system_schema.types WHERE keyspace_name = 'copy_check'"), "address point")
	same(t, firstColumn(t, p.target,
		"SELECT replication['datacenter1'] FROM system_schema.keyspaces WHERE keyspace_name = 'copy_check'"), "1")

	p.copies(datacopy.Options{Tables: []string{"COUNTS"}, Sample: 0.5, Verify: true})
	sizes := strings.Fields(firstColumn(t, p.target, "SELECT count(*) FROM copy_check.counts GROUP BY k"))
	if len(sizes) < 30 || len(sizes) > 70 || slices.ContainsFunc(sizes, func(size string) bool { return size != "4" }) {
		t.Fatalf("want about half of 100 partitions of 4 rows, got %v", sizes)
	}
}

func TestCopyNeverTakesAMaskForTheValue(t *testing.T) {
	t.Parallel()
	from, to := startNode(t, node.Config{Auth: true}).Addr(), startNode(t, node.Config{}).Addr()
	root := logIn(t, from, "cassandra", "cassandra")
	root.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY, v text MASKED WITH DEFAULT)",
		"INSERT INTO ks.t (k, v) VALUES (1, 'true')",
		"CREATE ROLE ann WITH PASSWORD = 'ann' AND LOGIN = true", "GRANT SELECT ON ks.t TO ann")
	p := copyPair{t: t, from: client.Config{Address: from, Username: "ann", Password: "ann"}, to: client.Config{Address: to}}
	p.refuses(datacopy.Options{}, "GRANT UNMASK")
	root.run("GRANT UNMASK ON ks.t TO ann")
	p.copies(datacopy.Options{})
	same(t, firstColumn(t, connect(t, to), "SELECT v FROM ks.t"), "true")
}

func (p program) testCopy(t *testing.T) {
	from, to := startNode(t, node.Config{Auth: true}).Addr(), startNode(t, node.Config{}).Addr()
	logIn(t, from, "cassandra", "cassandra").run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", "INSERT INTO ks.t (k) VALUES (1)")
	login := []string{"CASSD_FROM_USERNAME=cassandra", "CASSD_FROM_PASSWORD=cassandra"}
	for _, step := range []struct {
		flags, phrase string
		exit          int
	}{
		{"--sample 5", "--sample is a percentage", 2},
		{"--to-consistency SERIAL", "--to-consistency is one of", 2},
		{"--from-password wrong", "password are incorrect", 2},
		{"--schema-only", "Created table ks.t", 0},
		{"--verify-only", "ks.t WHERE k = 1: missing from the target", 1},
		{"--verify --rate 100 ks", "The target agrees with the source", 0},
	} {
		command := p.command(t, login, strings.Fields(fmt.Sprintf("copy --from %s --to %s %s", from, to, step.flags))...)
		output, err := command.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
			t.Fatal(err)
		}
		if code := command.ProcessState.ExitCode(); code != step.exit || !strings.Contains(string(output), step.phrase) {
			t.Errorf("%s: want exit code %d and %q, got %d and:\n%s", step.flags, step.exit, step.phrase, code, output)
		}
	}
}
