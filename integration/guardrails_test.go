package integration

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/integration/harness/probe"
	"github.com/cassd/cassd/server/node"
)

// What Cassandra says of each guardrail is in the scripts of harness/differential/testdata/guardrails.

// expectSaid checks that the error and the warnings of a call have that phrase, or that there are none if it is "".
func expectSaid(t *testing.T, conn *probe.Conn, call probe.Call, phrase string) {
	t.Helper()
	answer, err := conn.Do(call)
	must(t, err)
	said := strings.Join(answer.Warnings, "\n")
	if answer.Error != nil {
		said = "refused: " + answer.Error.GetErrorMessage()
	}
	if !strings.Contains(said, phrase) || phrase == "" && said != "" {
		t.Errorf("%s: got %q, want %q", call.Text, said, phrase)
	}
}

func dialAs(t *testing.T, address, role string) *probe.Conn {
	conn, err := probe.DialAs(address, 4, role)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func TestGuardrailsBindWhoeverRunsAPlan(t *testing.T) {
	t.Parallel()
	m := startManaged(t, node.Config{Auth: true, Logins: auth.Options{AllowAll: true}})
	root := dialAs(t, m.Addr(), "cassandra")
	must(t, root.Run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY, v int)",
		"CREATE ROLE bob WITH LOGIN = true AND PASSWORD = 'bob'"))
	bob, grouped := dialAs(t, m.Addr(), "bob"), probe.Call{Text: "SELECT k FROM ks.t WHERE k = 1 GROUP BY k"}
	expectSaid(t, bob, grouped, "")
	m.nodetool("setguardrailsconfig group_by_enabled false")
	for _, grouped.Prepared = range []bool{false, true} {
		expectSaid(t, root, grouped, "")
		expectSaid(t, bob, grouped, "refused: Guardrail group_by violated")
		expectSaid(t, root, grouped, "")
	}
	must(t, root.Run("ALTER ROLE bob WITH SUPERUSER = true"))
	expectSaid(t, bob, grouped, "")
}

// lockedLog is a log that a test reads while a server may write it.
type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func TestGuardrailsForAll(t *testing.T) {
	t.Parallel()
	for _, forAll := range []bool{false, true} {
		settings, log := request.DefaultSettings(), new(lockedLog)
		settings.GuardrailsForAll = forAll
		m := startManaged(t, node.Config{Settings: &settings, Logger: slog.New(slog.NewTextHandler(log, nil))})
		conn := dialAs(t, m.Addr(), "")
		must(t, conn.Run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY, s set<int>)"))
		for _, setting := range []string{"partition_size_threshold null 1B", "items_per_collection_threshold -1 2"} {
			m.nodetool("setguardrailsconfig " + setting)
		}
		for i, step := range [][3]string{
			{"minimum_timestamp_threshold 1d 1h", " USING TIMESTAMP 5", "refused: Guardrail minimum_timestamp violated"},
			{"data_disk_usage_percentage_threshold 90 50", "", ""},
			{"data_disk_usage_max_disk_size 1B", "", "refused: Guardrail replica_disk_usage violated: Write request failed"},
			{"data_disk_usage_percentage_threshold -1 50", "", "Replica disk usage exceeds warning threshold"},
			{"data_disk_usage_percentage_threshold -1 50", "", ""},
		} {
			m.nodetool("setguardrailsconfig " + step[0])
			if !forAll {
				step[2] = ""
			}
			expectSaid(t, conn, probe.Call{Text: fmt.Sprintf("UPDATE ks.t%s SET s = s + {%d} WHERE k = 7", step[1], i)}, step[2])
		}
		m.nodetool("flush")
		log.Lock()
		for _, phrase := range []string{"Partition ks.t:7 has size", "Detected collection s in row 7 in table ks.t with"} {
			if !strings.Contains(log.text.String(), phrase) {
				t.Errorf("the log lacks %q:\n%s", phrase, &log.text)
			}
		}
		log.Unlock()
	}
}

func TestNodetoolShowsAndSetsGuardrails(t *testing.T) {
	t.Parallel()
	m := startManaged(t, node.Config{})
	m.nodetool("setguardrailsconfig tables_threshold 20 10")
	m.nodetool("setguardrailsconfig write_consistency_levels_warned ALL any")
	m.refuses("setguardrailsconfig tables_threshold 5 10", 1, "should be lower than the fail threshold 5")
	m.refuses("setguardrailsconfig tables_threshold 5", 1, "is expecting 2 argument values")
	m.refuses("getguardrailsconfig tables", 1, "Guardrail tables not found.")
	same(t, m.nodetool("getguardrailsconfig tables_threshold"), "[20, 10]\n")
	same(t, m.nodetool("getguardrailsconfig --expand tables_threshold"), "tables_fail_threshold 20\ntables_warn_threshold 10\n")
	m.expect("getguardrailsconfig -c values", "write_consistency_levels_warned     [ANY, ALL]\n")
	const shown = "SELECT value FROM system_views.settings WHERE name = 'tables_fail_threshold'"
	answer, err := dialAs(t, m.Addr(), "").Do(probe.Call{Text: shown})
	must(t, err)
	same(t, string(answer.Rows[0][0]), "20")
}
