package integration

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

func (m managed) dumpAs(role string, request dump.Request) (string, error) {
	var out strings.Builder
	err := request.FromServer(m.Context(), &out, dump.Server{Address: m.AdminAddr(), Role: role, Password: role})
	return out.String(), err
}

func (m managed) dump(request dump.Request) string {
	m.Helper()
	text, err := m.dumpAs("", request)
	must(m, err)
	return text
}

func readDumpData(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", "dump", name))
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// startDumped runs the script that Cassandra ran, and lets its short TTLs run out.
func startDumped(t *testing.T, config node.Config) managed {
	config.Clock = new(clock.Clock)
	m := startManaged(t, config)
	must(t, m.RunCQL(t.Context(), "script.cql", readDumpData(t, "script.cql")))
	config.Clock.Advance(3 * time.Second)
	return m
}

func expectError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestDumpEqualsSSTableDump(t *testing.T) {
	m := startDumped(t, node.Config{})
	// Besides positions and wall-clock times, a list's paths are made of the time.
	varying := regexp.MustCompile(`("position"|"local_delete_time"|"expires_at") : (\d+|"[^"]+")|("l", "path") : \[ "[-0-9a-f]{36}" \]`)
	// Counters take no USING TIMESTAMP, and sstabledump prints a piece of a counter's header instead of its value.
	ofCounters := regexp.MustCompile(`("tstamp"|"marked_deleted"|"value") : (-?\d+|"[^"]+")`)
	for _, table := range []string{"tombstones", "covered", "ranges", "cells", "paths", "keyed", "counters", "dense"} {
		normal := func(text string) string {
			if table == "counters" {
				text = ofCounters.ReplaceAllString(text, "$1")
			}
			return strings.TrimSpace(varying.ReplaceAllString(text, "$1$3"))
		}
		got, want := normal(m.dump(dump.Request{Keyspace: "dumped", Table: table})), normal(readDumpData(t, table+".json"))
		if got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", table, got, want)
		}
	}
	counts := regexp.MustCompile(`"value" : (-?\d+)`).FindAllString(m.dump(dump.Request{Keyspace: "dumped", Table: "counters"}), -1)
	same(t, counts, []string{`"value" : 1`, `"value" : 6`, `"value" : -2`})
}

type dumpedPartition struct {
	Partition struct{ Key []string }
	Rows      []struct {
		Liveness struct {
			ExpiresAt time.Time `json:"expires_at"`
		} `json:"liveness_info"`
		Deletion struct {
			At time.Time `json:"local_delete_time"`
		} `json:"deletion_info"`
	}
	Truncated bool
}

func parseDump(t *testing.T, text string) (partitions []dumpedPartition) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &partitions))
	return partitions
}

func TestDumpTakesKeysAndALimit(t *testing.T) {
	before := time.Now().Truncate(time.Second)
	m := startDumped(t, node.Config{})
	request := dump.Request{Keyspace: "Dumped", Table: "RANGES", Keys: []string{`x\:y:1`, "absent:9", ":2", ":2"}}
	whole := parseDump(t, m.dump(request))
	same(t, []any{len(whole), whole[0].Partition.Key, whole[1].Partition.Key}, []any{2, []string{"", "2"}, []string{"x:y", "1"}})
	for request.MaxRows = 1; request.MaxRows <= len(whole[1].Rows)+1; request.MaxRows++ {
		for i, cut := range parseDump(t, m.dump(request)) {
			same(t, len(cut.Rows), min(request.MaxRows, len(whole[i].Rows)))
			same(t, cut.Truncated, len(cut.Rows) < len(whole[i].Rows))
		}
	}
	same(t, m.dump(dump.Request{Keyspace: "dumped", Table: "tombstones", Keys: []string{"a:b"}}), "[ ]\n")

	stores := parseDump(t, m.dump(dump.Request{Keyspace: "dumped", Table: "tombstones"}))
	for _, written := range []time.Time{stores[0].Rows[4].Deletion.At, stores[1].Rows[2].Liveness.ExpiresAt.Add(-24 * time.Hour)} {
		if written.Before(before) || written.After(time.Now()) {
			t.Errorf("a write made just now is dated %v", written)
		}
	}
	for path, want := range map[string]int{
		"/dump/dumped/absent": http.StatusNotFound, "/dump/system/local": http.StatusBadRequest,
		"/dump/dumped/ranges?key=x": http.StatusBadRequest, "/dump/dumped/ranges?key=x:y": http.StatusBadRequest,
		"/dump/dumped/ranges?rows=0": http.StatusBadRequest, "/dump/dumped/ranges?key=%zz": http.StatusBadRequest,
	} {
		if status, body := m.get(path); status != want {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
}

func TestDumpNeedsALoginAndPermissions(t *testing.T) {
	m := startManaged(t, node.Config{Auth: true})
	must(t, m.RunCQL(t.Context(), "setup", createKeyspace+`; USE ks;
		CREATE TABLE open (k int PRIMARY KEY, v text);
		CREATE TABLE masked (k int PRIMARY KEY, v text MASKED WITH DEFAULT);
		CREATE MATERIALIZED VIEW by_v AS SELECT * FROM masked WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k);
		INSERT INTO open (k, v) VALUES (1, 'clear');
		INSERT INTO masked (k, v) VALUES (1, 'clear');
		CREATE ROLE reader WITH LOGIN = true AND PASSWORD = 'reader';`))
	expect := func(role, table, refusal string) {
		t.Helper()
		text, err := m.dumpAs(role, dump.Request{Keyspace: "ks", Table: table})
		if same(t, strings.Contains(text, "clear"), refusal == ""); refusal != "" {
			expectError(t, err, refusal)
		}
	}
	expect("", "open", "Credentials required")
	expect("stranger", "open", "incorrect")
	expect("reader", "open", "no SELECT permission")
	expect("reader", "by_v", "no SELECT permission on <table ks.masked>")
	must(t, m.RunCQL(t.Context(), "grant", "GRANT SELECT ON KEYSPACE ks TO reader"))
	expect("reader", "open", "")
	expect("reader", "masked", "no UNMASK permission")
	expect("reader", "by_v", "no UNMASK permission")
	must(t, m.RunCQL(t.Context(), "grant", "GRANT UNMASK ON KEYSPACE ks TO reader"))
	expect("reader", "masked", "")
	expect("reader", "by_v", "")
}

func TestDumpIsNoWayRoundClientCertificates(t *testing.T) {
	files := selfSigned(t)
	files.ClientCA = files.Certificate
	configured := &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert} // as from a cassandra.yaml
	for _, c := range []struct {
		config node.Config
		phrase string
	}{
		{node.Config{TLS: files}, "only clients with certificates"},
		{node.Config{TLSConfig: configured}, "only clients with certificates"},
		{node.Config{TLSConfig: configured, TLSOptional: true}, "does not exist"},
	} {
		_, err := startManaged(t, c.config).dumpAs("", dump.Request{Keyspace: "ks", Table: "t"})
		expectError(t, err, c.phrase)
	}
}

type failingWriter struct{ writes int }

func (w *failingWriter) Write([]byte) (int, error) {
	w.writes++
	return 0, io.ErrShortWrite
}

func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		contents[name] = string(text)
		return err
	}))
	return contents
}

func TestDumpReadsAStoppedStoreAndChangesNothing(t *testing.T) {
	dir, request := t.TempDir(), dump.Request{Keyspace: "dumped", Table: "ranges"}
	expectError(t, request.FromFolder(t.Context(), io.Discard, dir), "holds no store")
	same(t, len(contentsOf(t, dir)), 0)

	m := startDumped(t, node.Config{Dir: dir})
	want := m.dump(request)
	m.nodetool("snapshot -t kept")
	expectError(t, request.FromFolder(t.Context(), io.Discard, dir), "locked by a running cassd")
	must(t, m.Close())
	before := contentsOf(t, dir)
	for _, folder := range []string{dir, filepath.Join(dir, "snapshots", "kept")} {
		var got strings.Builder
		must(t, request.FromFolder(t.Context(), &got, folder))
		same(t, got.String(), want)
	}
	var full failingWriter
	same(t, errors.Is(request.FromFolder(t.Context(), &full, dir), io.ErrShortWrite), true)
	same(t, full.writes, 1)
	same(t, contentsOf(t, dir), before)
}

// testDump leaves its rows in the log alone, by killing the server.
func (p program) testDump(t *testing.T) {
	dir := t.TempDir()
	server := p.start(t, nil, "--data", dir)
	session := openKeyspace(t, server.address)
	execute(t, session, "CREATE TABLE t (k text PRIMARY KEY)")
	execute(t, session, "INSERT INTO t (k) VALUES ('a,b')")
	execute(t, session, "INSERT INTO t (k) VALUES ('c')")
	admin := regexp.MustCompile(`Admin port open" address=(\S+)`).FindStringSubmatch(server.log.String())[1]
	host, port, _ := net.SplitHostPort(admin)
	running, err := p.command(t, nil, "dump", "-h", host, "-p", port, "ks.t", "-k", "a,b").Output()
	must(t, err)
	same(t, len(parseDump(t, string(running))), 1)
	expectRefusal(t, p.command(t, []string{"CASSD_ADMIN=" + admin}, "dump", "ks.absent"), "does not exist")
	server.kill()

	before := contentsOf(t, dir)
	stopped, err := p.command(t, []string{"CASSD_ADMIN=" + admin}, "dump", "--data", dir, "ks.t", "-k", "a,b").Output()
	must(t, err)
	same(t, string(stopped), string(running))
	same(t, contentsOf(t, dir), before)
}
