package integration

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/cassd/cassd/server/node"
)

func (m managed) get(path string) (status int, body string) {
	m.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + m.AdminAddr() + path)
	must(m, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(m, err)
	return response.StatusCode, string(text)
}

func TestDrainEndsHealthAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	m := startManaged(t, node.Config{Dir: dir})
	c := startRaw(t, m.Addr(), v4)
	c.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", "INSERT INTO ks.t (k) VALUES (7)")
	status, _ := m.get("/healthz")
	same(t, status, http.StatusOK)
	same(t, m.nodetool("statusgossip")+m.nodetool("statusbinary"), "running\nrunning\n")

	same(t, m.nodetool("drain")+m.nodetool("drain"), "")
	c.expectClosed()
	status, _ = m.get("/healthz")
	same(t, status, http.StatusServiceUnavailable)
	same(t, m.nodetool("statusgossip")+m.nodetool("statusbinary"), "not running\nnot running\n")
	m.expect("info", "Native Transport active: false")
	m.expect("tablestats ks.t", "SSTable count: 1\n")

	must(t, m.Close())
	same(t, countRows(t, connect(t, startNode(t, node.Config{Dir: dir}).Addr()), "ks.t"), 1)
}

func TestMetricsCountOneNode(t *testing.T) {
	m, other := startManaged(t, node.Config{}), startManaged(t, node.Config{})
	c := startRaw(t, m.Addr(), v4)
	c.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)",
		"INSERT INTO ks.t (k) VALUES (1)", "INSERT INTO ks.t (k) VALUES (2)", "SELECT * FROM ks.t")
	ask[*message.SyntaxError](c, rawQuery("SELEKT"))
	ask[*message.AlreadyExists](c, rawQuery("CREATE TABLE ks.t (k int PRIMARY KEY)"))

	_, metrics := m.get("/metrics")
	for _, line := range []string{
		"cassd_healthy 1", "cassd_client_connections 1",
		`cassd_request_errors_total{kind="syntax"} 1`, `cassd_request_errors_total{kind="already_exists"} 1`,
		`cassd_table_write_duration_seconds_count{keyspace="ks",table="t"} 2`,
		`cassd_table_read_duration_seconds_bucket{keyspace="ks",table="t",le="17.179869184"} 1`,
		"cassd_statement_duration_seconds_count 6", "# TYPE go_goroutines gauge",
	} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("the metrics lack %q:\n%s", line, metrics)
		}
	}
	problems, err := promlint.New(strings.NewReader(metrics)).Lint()
	must(t, err)
	same(t, len(problems), 0)

	_, metrics = other.get("/metrics")
	same(t, strings.Contains(metrics, "\ncassd_statement_duration_seconds_count 0\n"), true)
	c.run("DROP TABLE ks.t")
	_, metrics = m.get("/metrics")
	same(t, strings.Contains(metrics, `table="t"`), false)
}

func TestInjectedErrorsAreCountedAndDrainEndsDelays(t *testing.T) {
	m := startManaged(t, node.Config{TestControls: true})
	session := openKeyspace(t, m.Addr())
	execute(t, session, faultyTable)
	execute(t, session, injectFault, "INSERT", "cdc_write_failure", "1h", nil, nil)
	c := startRaw(t, m.Addr(), v4)
	c.write(c.encode(2, rawQuery("INSERT INTO ks.t (k) VALUES (0)")))
	c.run("SELECT k FROM ks.t WHERE k = 0")
	m.nodetool("drain")
	c.expectError(primitive.ErrorCodeInvalid, "fault 'f'")
	_, metrics := m.get("/metrics")
	same(t, strings.Contains(metrics, `cassd_request_errors_total{kind="cdc_write_failure"} 1`), true)
	same(t, strings.Contains(metrics, `kind=""`), false)
}

func TestAdminPortIsOptionalAndLeavesNothingBehind(t *testing.T) {
	same(t, startNode(t, node.Config{}).AdminAddr(), "")

	m := startManaged(t, node.Config{})
	idle, err := net.Dial("tcp", m.AdminAddr())
	must(t, err)
	defer func() { _ = idle.Close() }()
	m.get("/metrics")

	host, port, _ := net.SplitHostPort(m.AdminAddr())
	_, err = node.Start(node.Config{Memory: true, Admin: node.AdminPort{On: true, Host: host, Port: port}})
	same(t, err != nil && strings.Contains(err.Error(), "cannot open the admin port on "+m.AdminAddr()), true)

	must(t, m.Close())
	must(t, idle.SetReadDeadline(time.Now().Add(patience)))
	_, err = idle.Read(make([]byte, 1))
	same(t, err, io.EOF)
	// The last goroutines have been waited for, but may have a few instructions left.
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(patience); ; runtime.Gosched() {
		running := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(running, "net/http.(*Server)") && !strings.Contains(running, "net/http.(*conn") {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(running)
		}
	}
}
