package driver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/server/node"
)

const script = `CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
	CREATE TABLE ks.t (z int, y int, x int, w int, b int STATIC, a list<int>, c text, PRIMARY KEY ((z, y), x, w));
	CREATE INDEX by_c ON ks.t (c);
	CREATE TABLE ks.hits (id int PRIMARY KEY, n counter);`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a session in ks, on a server of its own.
func open(t *testing.T) *Session {
	server, err := node.Start(node.Config{Memory: true, CacheBytes: 32 << 20, ClusterName: "Shop"})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	must(t, server.RunCQL(t.Context(), "script", script))
	config := Config{Config: client.Config{Address: server.Addr()}, ConnectTimeout: time.Minute, RequestTimeout: time.Minute}
	s, err := Open(t.Context(), config, "ks")
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestOpenLearnsOfTheNode(t *testing.T) {
	s := open(t)
	if s.Node.Cluster != "Shop" || s.Node.Datacenter != "datacenter1" || s.Keyspace() != "ks" {
		t.Errorf("got %+v in %q", s.Node, s.Keyspace())
	}
	if _, err := Open(t.Context(), s.Config, "absent"); err == nil || !strings.Contains(err.Error(), "using keyspace 'absent'") {
		t.Errorf("got %v", err)
	}
}

func TestWritesHaveTheSessionsTime(t *testing.T) {
	s := open(t)
	s.Clock.Skew = 1000 * time.Hour
	before := s.Clock.WriteTime()
	_, err := s.Rows(t.Context(), "INSERT INTO t (z, y, x, w, c) VALUES (1, 1, 1, 1, ?)", "text")
	must(t, err)
	rows, err := s.Rows(t.Context(), "SELECT c, writetime(c) FROM t")
	must(t, err)
	if len(rows) != 1 || string(rows[0][0]) != "text" || value.ToInt64(rows[0][1]) <= int64(before) {
		t.Errorf("got %v, want a write time after %d", rows, before)
	}
}

func TestColumnsBeginWithTheKeyInItsOrder(t *testing.T) {
	s := open(t)
	for name, want := range map[string]string{
		"ks.t":                  "z partition_key, y partition_key, x clustering, w clustering, a regular, b static, c regular",
		"ks.hits":               "id partition_key, n regular counter",
		"system_views.settings": "name partition_key, value regular",
		"ks.absent":             "",
	} {
		keyspace, table, _ := strings.Cut(name, ".")
		columns, err := s.Columns(t.Context(), keyspace, table)
		must(t, err)
		var described []string
		for _, column := range columns {
			description := fmt.Sprintf("%s %s", column.Name, column.Kind)
			if column.Type == value.Counter {
				description += " counter"
			}
			described = append(described, description)
		}
		if got := strings.Join(described, ", "); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestNames(t *testing.T) {
	s := open(t)
	for kind, want := range map[string][]string{"table": {"hits", "t"}, "index": {"by_c"}, "view": nil} {
		if got := s.Names(t.Context(), kind, "ks"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", kind, got)
		}
	}
	if got := s.Names(t.Context(), "keyspace", ""); !slices.Contains(got, "ks") || !slices.Contains(got, "system_views") {
		t.Errorf("got the keyspaces %q", got)
	}
}
