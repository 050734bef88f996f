package integration

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/cassd/cassd/server/node"
)

// startShop has what Cassandra had when the files of its nodetool's answers were recorded.
func startShop(t *testing.T) managed {
	m := startManaged(t, node.Config{Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(new(logBuffer), nil))})
	must(t, m.RunCQL(t.Context(), "shop", `
		CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
		CREATE TABLE shop.item_price (store text, item text, price int, PRIMARY KEY (store, item));
		INSERT INTO shop.item_price (store, item, price) VALUES ('s1', 'a', 1);
		CREATE KEYSPACE v WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
		CREATE TABLE v.t (k int PRIMARY KEY, a int);
		CREATE INDEX i ON v.t (a);
		CREATE MATERIALIZED VIEW v.m AS SELECT * FROM v.t WHERE k IS NOT NULL AND a IS NOT NULL PRIMARY KEY (a, k);`))
	return m
}

func TestNodetoolAnswersAsCassandraDoes(t *testing.T) {
	m := startShop(t)
	recorded, err := os.ReadFile("testdata/nodetool-commands.txt")
	must(t, err)
	haveFigures := []string{"gossipinfo", "describering", "compactionstats", "proxyhistograms", "tablestats", "gcstats", "status"}
	for _, step := range strings.Split(string(recorded), "\n$ nodetool ")[1:] {
		commandLine, want, _ := strings.Cut(step, "\n")
		outcome := m.try(commandLine)
		got := outcome.Stdout
		if outcome.Exit != 0 {
			got += fmt.Sprintf("%s[exit status %d]", outcome.Stderr, outcome.Exit)
		}
		isSame := strings.TrimRight(got, "\n") == strings.TrimRight(want, "\n")
		if slices.ContainsFunc(strings.Fields(commandLine), func(word string) bool { return slices.Contains(haveFigures, word) }) {
			isSame = slices.Equal(layoutOf(got), layoutOf(want))
		}
		if !isSame {
			t.Errorf("%s printed\n%s\nand Cassandra's\n%s", commandLine, got, want)
		}
	}
}

// expectSameShape wants each of cassd's fields among Cassandra's, with a value of the same type.
func expectSameShape(t *testing.T, path string, got, want any) {
	t.Helper()
	fields, isObject := got.(map[string]any)
	if reflect.TypeOf(got) != reflect.TypeOf(want) && got != "NaN" {
		t.Errorf("%s is %#v, and in Cassandra %#v", path, got, want)
	} else if isObject {
		for name, field := range fields {
			wanted, isKnown := want.(map[string]any)[name]
			same(t, isKnown, true)
			expectSameShape(t, path+"."+name, field, wanted)
		}
	}
}

func TestTableStatisticsAsJSONAndYAML(t *testing.T) {
	m := startShop(t)
	m.nodetool("flush")
	recorded, err := os.ReadFile("testdata/tablestats.json")
	must(t, err)
	var got, want, asYAML map[string]any
	must(t, json.Unmarshal(recorded, &want))
	must(t, json.Unmarshal([]byte(m.nodetool("tablestats -F json shop")), &got))
	expectSameShape(t, "", got, want)
	must(t, yaml.Unmarshal([]byte(m.nodetool("cfstats --format yaml shop")), &asYAML))
	for _, report := range []map[string]any{got, asYAML} {
		table := report["shop"].(map[string]any)["tables"].(map[string]any)["item_price"].(map[string]any)
		same(t, fmt.Sprint(len(table), table["sstable_count"], table["local_write_count"]), "38 1 1")
	}
	m.expect("tablestats -i v system", "Total number of tables: 1\n", "Table: item_price")
	m.expect("tablestats -s writes -t 1", "Total number of tables: 3 (showing top 1 by writes)", "Table: shop.item_price")
	m.refuses("tablestats -s nope", 1, "argument for sort must be one of: average_live")
}

func TestNodetoolCountsClientsAndTheirStatements(t *testing.T) {
	m := startManaged(t, node.Config{})
	session := openKeyspace(t, m.Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY)")
	busy := func() (columns []bool) {
		_, last, _ := strings.Cut(m.nodetool("proxyhistograms"), "\nMax")
		for cell := range strings.FieldsSeq(last) {
			columns = append(columns, cell != "0.00")
		}
		return columns
	}
	for column, statement := range []string{
		"SELECT * FROM t WHERE k = 1", "INSERT INTO t (k) VALUES (1)", "SELECT * FROM t", "", "DELETE FROM t WHERE k = 1 IF EXISTS",
	} {
		if statement != "" {
			same(t, busy()[column], false)
			execute(t, session, statement)
			same(t, busy()[column], true)
		}
	}
	m.await("tpstats", `\nMutationStage +0 +0 +2 +0 +0 `)
	m.expect("tpstats -F json", `"CompletedTasks": 2,`)
	m.await("clientstats --all", `(?s)\n/127.0.0.1:\d+ +false .* anonymous +ks .*Total connected clients: [1-9].*\nanonymous +[1-9]`)

	same(t, countRows(t, session, "system_traces.sessions"), 0)
	m.nodetool("settraceprobability 1")
	execute(t, session, "SELECT * FROM t")
	m.nodetool("settraceprobability 0")
	same(t, countRows(t, session, "system_traces.sessions") > 0, true)
}

func TestSettingsOfNodetoolTakeEffect(t *testing.T) {
	log := new(logBuffer)
	m := startManaged(t, node.Config{
		Dir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(log, nil)),
		Given: map[string]string{
			"range_request_timeout": "11s", "compaction_throughput": "16MiB/s", "concurrent_reads": "8",
			"stream_throughput_outbound_megabits_per_sec": "200",
		},
	})
	m.expect("getstreamthroughput", " 200 Mb/s")
	m.expect("gettimeout range", " 11000 ms")
	m.expect("getcompactionthroughput", " 16 MB/s")
	m.await("getconcurrency", `\nReadStage +0 +8\n`)
	for _, c := range []struct {
		setting string
		lines   int
	}{{"ROOT warn", 0}, {"org.apache.cassandra INFO", 1}, {"org.apache.cassandra", 1}, {"", 2}} {
		m.nodetool("setlogginglevel " + c.setting)
		m.nodetool("disablebinary")
		m.nodetool("enablebinary")
		same(t, strings.Count(log.String(), "Stop listening"), c.lines)
	}

	m.nodetool("settimeout read 60000")
	m.expect("gettimeout read", "read: 60000 ms")
	var listed string
	must(t, m.session().Query("SELECT value FROM system_views.settings WHERE name = 'read_request_timeout_in_ms'").Scan(&listed))
	same(t, listed, "60000")
	same(t, m.try("settimeout write 1").Stderr, "Note: cassd has one time limit for all statements, which is 1m0s.\n")
	same(t, m.try("settimeout read 1").Stderr, "Note: cassd has one time limit for all statements, which is 12s.\n")
	m.nodetool("setconcurrency READ 7")
	m.await("getconcurrency ReadStage", `ReadStage +0 +7\n$`)
	m.nodetool("setauthcacheconfig --cache-name RolesCache --max-entries 5")
	m.expect("getauthcacheconfig --cache-name RolesCache", "Max Entries: 5\n")
	m.nodetool("setmaxhintwindow 0")
	m.expect("getmaxhintwindow", ": 0 ms")

	m.nodetool("snapshot -t new")
	m.nodetool("clearsnapshot --all --older-than 1h")
	m.refuses("clearsnapshot --all --older-than 1", 1, "Invalid duration")
	m.expect("listsnapshots", "\nnew ")
	m.nodetool("clearsnapshot --all --older-than-timestamp 2999-01-01T00:00:00Z")
	m.expect("listsnapshots", "There are no snapshots")
}

// No command may panic for want of an argument, or on a bad one.
func TestEveryCommandOfNodetoolAnswers(t *testing.T) {
	m := startShop(t)
	_, listed, _ := strings.Cut(m.nodetool("help"), "Commands:\n")
	listed, _, _ = strings.Cut(listed, "\nOptions:")
	for line := range strings.Lines(listed) {
		name := strings.Fields(line)[0]
		for _, args := range []string{"", " 127.0.0.1", " shop item_price", " shop -1 x", " shop item_price 2 x"} {
			if got := m.try(name + args); strings.Contains(got.Stderr, "Failed to connect") || strings.Contains(got.Stdout, "%!") {
				t.Errorf("%s%s: %+v", name, args, got)
			}
		}
	}
}
