package integration

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

// managed is a node with its admin port open.
type managed struct {
	*testing.T
	*node.Node
}

func startManaged(t *testing.T, config node.Config) managed {
	t.Helper()
	config.Admin.On = true
	return managed{t, startNode(t, config)}
}

func (m managed) try(commandLine string) nodetool.Outcome {
	host, port, _ := net.SplitHostPort(m.AdminAddr())
	words := append([]string{"-h", host, "-p", port}, strings.Fields(commandLine)...)
	return nodetool.Follow(m.Context(), words, "", func(string) {})
}

// nodetool returns the output of a command that must succeed.
func (m managed) nodetool(commandLine string) string {
	m.Helper()
	outcome := m.try(commandLine)
	if outcome.Exit != 0 || outcome.Stderr != "" {
		m.Fatalf("%s: %+v", commandLine, outcome)
	}
	return outcome.Stdout
}

func (m managed) expect(commandLine string, phrases ...string) {
	m.Helper()
	output := m.nodetool(commandLine)
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			m.Errorf("%s lacks %q:\n%s", commandLine, phrase, output)
		}
	}
}

// figure returns the number after a label.
func (m managed) figure(commandLine, label string) float64 {
	m.Helper()
	found := regexp.MustCompile(regexp.QuoteMeta(label) + ` *: ([\d.]+)`).FindStringSubmatch(m.nodetool(commandLine))
	if found == nil {
		m.Fatalf("%s gives no figure for %q", commandLine, label)
	}
	figure, err := strconv.ParseFloat(found[1], 64)
	must(m, err)
	return figure
}

// layoutOf leaves out what differs from run to run: figures, the padding that they take up, and the order of keyspaces.
func layoutOf(output string) []string {
	for _, mask := range [][2]string{
		{`[0-9a-f-]{36}|\d{4}-\d\d-\d\dT[\d:.]+Z`, "ID"}, {`(-?\d[\d.]*|NaN)( ?[KM]iB| bytes|B)?`, "#"}, {` +`, " "}, {`(?m) $`, ""},
	} {
		output = regexp.MustCompile(mask[0]).ReplaceAllString(output, mask[1])
	}
	lines := slices.Compact(strings.Split(strings.TrimRight(output, "\n"), "\n"))
	if i := slices.Index(lines, "Keyspaces:"); i >= 0 {
		slices.Sort(lines[i+1:])
	}
	return lines
}

func TestNodetoolHasCassandrasLayout(t *testing.T) {
	m := startManaged(t, node.Config{Dir: t.TempDir()})
	session := connect(t, m.Addr())
	execute(t, session, "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
	execute(t, session, "CREATE TABLE shop.item_price (store text, item text, price int, PRIMARY KEY (store, item))")
	execute(t, session, "INSERT INTO shop.item_price (store, item, price) VALUES ('s1', 'a', 1)")
	recorded, err := os.ReadFile("testdata/nodetool.txt")
	must(t, err)
	steps := strings.Split(string(recorded), "\n$ nodetool ")[1:]
	same(t, len(steps), 16)
	for _, step := range steps {
		commandLine, want, _ := strings.Cut(step, "\n")
		got := m.try(commandLine)
		if got.Exit != 0 {
			got.Stdout += fmt.Sprintf("[exit status %d]", got.Exit)
		}
		if !slices.Equal(layoutOf(got.Stdout+got.Stderr), layoutOf(want)) {
			t.Errorf("%s printed\n%s%s\nand Cassandra's\n%s", commandLine, got.Stdout, got.Stderr, want)
		}
	}
}

func TestNodetoolDescribesTheNode(t *testing.T) {
	m := startManaged(t, node.Config{Datacenter: "east", Rack: "r2", ClusterName: "Shop"})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE TABLE t (a text, b int, PRIMARY KEY ((a, b)))")
	var host, version string
	var tokens []string
	must(t, session.Query("SELECT host_id, schema_version, tokens FROM system.local").Scan(&host, &version, &tokens))

	same(t, m.nodetool("status"), "Datacenter: east\n================\nStatus=Up/Down\n|/ State=Normal/Leaving/Joining/Moving\n"+
		"--  Address    Load     Tokens  Owns (effective)  Host ID                               Rack\n"+
		"UN  127.0.0.1  0 bytes  16      100.0%            "+host+"  r2  \n\n")
	m.expect("-h ::FFFF:127.0.0.1 status", "UN  127.0.0.1")
	m.expect("status -r", "UN  localhost")
	m.expect("status -pp", "UN  127.0.0.1:7000  ")
	m.expect("info", "ID                     : "+host, "Native Transport active: true", "Data Center            : east")
	m.expect("info --tokens", tokens...)
	m.expect("ring", tokens...)
	m.expect("describecluster", "Name: Shop\n", version+": [127.0.0.1]")
	same(t, m.nodetool("version"), "ReleaseVersion: 5.0.9\n")
	same(t, m.nodetool(`getendpoints ks t x\:y:-5`), "127.0.0.1\n")
	same(t, m.try("getendpoints ks t x:y").Exit, 2)
	same(t, m.try("getendpoints ks t x:1:2").Exit, 2)

	execute(t, session, "CREATE KEYSPACE nowhere WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 0}")
	execute(t, session, "CREATE TABLE nowhere.t (k int PRIMARY KEY)")
	same(t, m.nodetool("getendpoints nowhere t -5"), "")
	m.expect("status nowhere", "  0.0%  ")
	m.expect("ring ks", "  100.00%  ")
	m.expect("status", "Tokens  Owns  Host", "16      ?  ", "\nNote: Non-system keyspaces don't have the same replication settings")
}

func TestNodetoolRefusals(t *testing.T) {
	m := startManaged(t, node.Config{})
	execute(t, openKeyspace(t, m.Addr()), "CREATE TABLE t (k int PRIMARY KEY)")
	for _, c := range []struct {
		commandLine string
		exit        int
		phrase      string
	}{
		{"move 5", 1, "the command 'move' is not supported"},
		{"repair --preview", 1, "the option '--preview' is not supported"},
		{"repair -st 1", 2, "give both -st and -et"},
		{"repair -st 1 -et 1", 2, "Start and end tokens must be different."},
		{"repair -hosts 127.0.2.9", 2, "Unknown host specified 127.0.2.9"},
		{"repair --pull", 2, "Pull repair can only be performed between two hosts"},
		{"repair nope", 1, "Keyspace [nope] does not exist."},
		{"repair -dc datacenter1,mars", 2, "data center(s) [mars] not found"},
		{"rebuild mars", 1, "Provided datacenter 'mars' is not a valid datacenter"},
		{"decommission -f", 1, "decommission would be pointless"},
		{"removenode", 1, "Required parameters are missing"},
		{"removenode force", 1, "not supported"},
		{"removenode 127.0.0.1", 1, "Invalid UUID string"},
		{"removenode 11111111-1111-4111-8111-111111111111", 2, "Host ID not found."},
		{"snapshot --ttl 59s", 1, "ttl for snapshot must be at least 60 seconds"},
		{"snapshot --ttl 1w", 1, "Invalid duration: 1w"},
		{"version -v", 0, "\nGitSHA: "},
		{"snapshot -t", 1, "Required values"},
		{"statusbinary extra", 1, "Found unexpected parameters: [extra]"},
		{"status nope", 1, "Error: The keyspace nope, does not exist"},
		{"flush nope", 1, "Keyspace [nope] does not exist."},
		{"compact ks nope", 2, "error: Unknown keyspace/cf pair (ks.nope)"},
		{"getendpoints ks t", 1, "requires keyspace, table and partition key"},
		{"getendpoints ks nope 1", 1, "Unknown table 'nope' in keyspace 'ks'"},
		{"tablestats nope", 1, "Unknown keyspace: nope"},
		{"tablestats system.local", 1, "not supported"},
		{"tablehistograms ks", 1, "requires keyspace and table name"},
		{"tablehistograms ks nope", 1, "Unknown table ks.nope"},
		{"snapshot ks", 2, "--memory"},
		{"snapshot -cf t", 2, "one and only one keyspace"},
		{"clearsnapshot", 1, "Specify snapshot name or --all"},
		{"-p none status", 1, "'none' is not a port"},
		{"-u cassandra status", 1, "-u needs a password"},
	} {
		if got := m.try(c.commandLine); got.Exit != c.exit || !strings.Contains(got.Stdout+got.Stderr, c.phrase) {
			t.Errorf("%s: want status %d and %q, got %+v", c.commandLine, c.exit, c.phrase, got)
		}
	}

	_, cqlPort, _ := net.SplitHostPort(m.Addr())
	same(t, strings.Contains(m.try("-p "+cqlPort+" status").Stderr, "no answer from a cassd admin port"), true)
}

func TestTableStatisticsAreTrue(t *testing.T) {
	m := startManaged(t, node.Config{Dir: t.TempDir()})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE TABLE idle (k int PRIMARY KEY)")
	execute(t, session, "CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c))")
	for c := range 10 {
		execute(t, session, "INSERT INTO t (k, c, v) VALUES (1, ?, ?)", c, strings.Repeat("x", 1000))
	}
	execute(t, session, "INSERT INTO t (k, c, v) VALUES (2, 0, 'y') IF NOT EXISTS")
	execute(t, session, "DELETE FROM t WHERE k = 1 AND c = 0")
	execute(t, session, "SELECT * FROM t WHERE k = 1")
	m.expect("tablestats ks.t", "Total number of tables: 1\n", "SSTable count: 0\n", "partitions (estimate): 2\n",
		"Local read count: 2\n", "Local write count: 12\n", "\tWrite Count: 12\n",
		"Average live cells per slice (last five minutes): 4.5\n", "Maximum live cells per slice (last five minutes): 9\n",
		"Maximum tombstones per slice (last five minutes): 1\n")
	if largest := m.figure("tablestats ks.t", "maximum bytes"); largest < 9000 || largest > 11000 {
		t.Errorf("nine or ten rows of 1,000 bytes take %v", largest)
	}
	percentile := func(label string) []string {
		return strings.Fields(regexp.MustCompile(`(?m)^` + label + `.*`).FindString(m.nodetool("tablehistograms ks.t")))
	}
	same(t, percentile("Min")[5], "1")
	same(t, percentile("Max")[5], "10")
	same(t, percentile("50%")[1] != "0.00" && percentile("50%")[2] != "0.00", true)

	m.nodetool("flush ks t")
	m.expect("tablestats ks.t", "SSTable count: 1\n", "Memtable switch count: 1\n", "Memtable cell count: 0\n", "Memtable data size: 0\n")
	m.expect("tablestats ks.idle", "SSTable count: 0\n", "Space used (live): 0\n", "Local write count: 0\n")
	m.expect("tablestats -H", "Total number of tables: 2\n", "Space used (live): 0 bytes\n")
	same(t, m.figure("info", "Load") > 0, true)

	execute(t, session, "UPDATE t SET v = ? WHERE k = 1 AND c IN (5, 50)", strings.Repeat("z", 500))
	execute(t, session, "DELETE FROM t WHERE k = 1 AND c > 100")
	same(t, m.figure("tablestats ks.t", "Memtable cell count"), 2.0)
	if size := m.figure("tablestats ks.t", "Memtable data size"); size < 1000 || size > 1300 {
		t.Errorf("two rows of 500 bytes and a deletion take %v", size)
	}

	execute(t, session, "TRUNCATE t")
	m.expect("tablestats ks.t", "partitions (estimate): 0\n", "Local write count: 14\n")
	execute(t, session, "DROP TABLE t")
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY)")
	m.expect("tablestats ks.t", "Local write count: 0\n")
}

func TestCompactPurgesOnlyWhatIsPastItsGrace(t *testing.T) {
	now := new(clock.Clock)
	m := startManaged(t, node.Config{Dir: t.TempDir(), Clock: now})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, v int) WITH gc_grace_seconds = 3600")
	for k := range 4 {
		execute(t, session, "INSERT INTO t (k, v) VALUES (?, 1)", k)
		m.nodetool("flush")
	}
	execute(t, session, "DELETE FROM t WHERE k = 0")
	m.nodetool("compact ks t")
	m.expect("tablestats ks.t", "SSTable count: 1\n", "partitions (estimate): 4\n", "Droppable tombstone ratio: 0.00000")
	now.Advance(2 * time.Hour)
	m.nodetool("compact")
	m.expect("tablestats ks.t", "partitions (estimate): 3\n")
	same(t, countRows(t, session, "t"), 3)
}

func countRows(t *testing.T, session *gocql.Session, from string) (count int) {
	t.Helper()
	must(t, session.Query("SELECT count(*) FROM "+from).Scan(&count))
	return count
}

// testNodetool runs the tool as a process, under the name that scripts call it by.
func (p program) testNodetool(t *testing.T) {
	server := p.start(t, nil, "--memory")
	port := regexp.MustCompile(`Admin port open" address=127.0.0.1:(\d+)`).FindStringSubmatch(server.log.String())[1]
	link := filepath.Join(t.TempDir(), "nodetool")
	must(t, os.Symlink(string(p), link))
	run := func(args ...string) string {
		command := program(link).command(t, nil, append([]string{"-p", port}, args...)...)
		output, _ := command.Output()
		return fmt.Sprintf("%d %.20s", command.ProcessState.ExitCode(), output)
	}
	same(t, run("statusgossip"), "0 running\n")
	for _, variable := range []string{"CASSD_ADMIN=0.0.0.0:", "CASSANDRA_JMX_PORT_NUMBER="} {
		must(t, p.command(t, []string{variable + port}, "nodetool", "status").Run())
	}
	same(t, run("--help"), "0 usage: nodetool [OPT")
	same(t, run("flush", "nope"), "1 nodetool: Keyspace [")
	same(t, run("snapshot"), "2 Requested creating s")
	same(t, run("-Dcom.sun.jndi.rmiURLParsing=legacy", "status"), "0 Datacenter: datacent")
	same(t, run("drain"), "0 ")
	same(t, run("stopdaemon"), "0 Cassandra has shutdo")
	must(t, server.Wait())

	same(t, strings.Contains(p.start(t, []string{"CASSD_ADMIN=off"}, "--memory").log.String(), "Admin port"), false)
	expectRefusal(t, p.command(t, nil, "--admin", "127.0.0.1:http"), "expected HOST, HOST:PORT")
}
