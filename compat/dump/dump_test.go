package dump_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/server/node"
)

const script = `
CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TABLE ks.t (a text, b int, c int, s int STATIC, PRIMARY KEY ((a, b), c));
INSERT INTO ks.t (a, b, c, s) VALUES ('x:y', 1, 1, 0) USING TIMESTAMP 1;
INSERT INTO ks.t (a, b, c) VALUES ('x:y', 1, 3) USING TIMESTAMP 1;
DELETE FROM ks.t USING TIMESTAMP 2 WHERE a = 'x:y' AND b = 1 AND c >= 2 AND c < 5;
DELETE FROM ks.t USING TIMESTAMP 3 WHERE a = 'x:y' AND b = 1 AND c >= 5 AND c < 7;
DELETE FROM ks.t WHERE a = 'gone' AND b = 2;`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) dump.Server {
	server, err := node.Start(node.Config{Memory: true, CacheBytes: 32 << 20, Admin: node.AdminPort{On: true}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	must(t, server.RunCQL(t.Context(), "script", script))
	return dump.Server{Address: server.AdminAddr()}
}

func TestEntriesComeInStoredOrder(t *testing.T) {
	server := start(t)
	for want, request := range map[string]dump.Request{
		// The deleted row is left out, and ranges that touch share a boundary.
		"[{[{static_block} {row} {range_tombstone_bound} {range_tombstone_boundary} {range_tombstone_bound}] false}]": {
			Keys: []string{`x\:y:1`, `x\:y:1`},
		},
		"[{[{static_block} {row}] true}]": {Keys: []string{`x\:y:1`}, MaxRows: 2},
		"[{[] false}]":                    {Keys: []string{"gone:2"}},
		"[]":                              {Keys: []string{"absent:3"}},
	} {
		request.Keyspace, request.Table = "KS", "T"
		var out bytes.Buffer
		must(t, request.FromServer(t.Context(), &out, server))
		var partitions []struct {
			Rows      []struct{ Type string }
			Truncated bool
		}
		must(t, json.Unmarshal(out.Bytes(), &partitions))
		if got := fmt.Sprint(partitions); got != want {
			t.Errorf("%+v: got %s, want %s", request, got, want)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	server := start(t)
	for want, request := range map[string]dump.Request{
		"does not exist":     {Keyspace: "ks", Table: "absent"},
		"has no stored form": {Keyspace: "system", Table: "local"},
		"it has 3 parts":     {Keyspace: "ks", Table: "t", Keys: []string{"x:y:1"}},
		`the key "x:y"`:      {Keyspace: "ks", Table: "t", Keys: []string{"x:y"}},
	} {
		if err := request.FromServer(t.Context(), io.Discard, server); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", request, err)
		}
	}
}
