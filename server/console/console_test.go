package console_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/cassd/cassd/server/console"
	"github.com/cassd/cassd/server/node"
)

const keyspace = "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};"

var routes = []string{
	"logout", "status", "findings", "clear-findings", "statements", "schema", "definition", "sizes", "partition", "ring", "locate",
	"split", "query",
}

type object = map[string]any

// visitor calls a node's console as the page does.
type visitor struct {
	t     *testing.T
	node  *node.Node
	token string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, logins bool, script string) visitor {
	t.Parallel()
	n, err := node.Start(node.Config{Memory: true, Auth: logins, Admin: node.AdminPort{On: true}})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	v := visitor{t: t, node: n}
	v.run(keyspace + script)
	return v
}

func (v visitor) run(script string) {
	v.t.Helper()
	must(v.t, v.node.RunCQL(v.t.Context(), "script", script))
}

func (v visitor) send(method, path string, input any, edit func(*http.Request)) (int, http.Header, string) {
	v.t.Helper()
	body, err := json.Marshal(input)
	must(v.t, err)
	request, err := http.NewRequestWithContext(v.t.Context(), method, "http://"+v.node.AdminAddr()+path, bytes.NewReader(body))
	must(v.t, err)
	request.Header.Set("Content-Type", "application/json")
	if request.Header.Set("Authorization", "Bearer "+v.token); edit != nil {
		edit(request)
	}
	response, err := http.DefaultClient.Do(request)
	must(v.t, err)
	text, err := io.ReadAll(response.Body)
	must(v.t, err)
	must(v.t, response.Body.Close())
	return response.StatusCode, response.Header, string(text)
}

// call returns the part of an answer that a path of names and indexes leads to.
func (v visitor) call(route string, input any, path ...any) any {
	v.t.Helper()
	status, _, text := v.send(http.MethodPost, console.Root+"api/"+route, input, nil)
	if status != http.StatusOK {
		v.t.Fatalf("%s: %d %s", route, status, text)
	}
	var answer any
	must(v.t, json.Unmarshal([]byte(text), &answer))
	return at(answer, path...)
}

func at(part any, path ...any) any {
	for _, step := range path {
		if name, isName := step.(string); isName {
			part = part.(object)[name]
		} else {
			part = part.([]any)[step.(int)]
		}
	}
	return part
}

func (v visitor) refused(route string, input any, wantStatus int, phrase string) {
	v.t.Helper()
	status, _, text := v.send(http.MethodPost, console.Root+"api/"+route, input, nil)
	if status != wantStatus || !strings.Contains(text, phrase) {
		v.t.Errorf("%s: got %d %.300s, want %d with %q", route, status, text, wantStatus, phrase)
	}
}

// holds checks a part of an answer against JSON. Of an object it checks only the members that are named.
func holds(t *testing.T, got any, wantJSON string) {
	t.Helper()
	var want any
	must(t, json.Unmarshal([]byte(wantJSON), &want))
	if members, isObject := want.(object); isObject {
		named := object{}
		for name := range members {
			named[name] = at(got, name)
		}
		got = named
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func cql(text string) object { return object{"text": text} }

func named(table string, key ...string) object {
	return object{"keyspace": "ks", "table": table, "key": key}
}

func TestThePageIsServedUnderAStrictPolicy(t *testing.T) {
	v := start(t, true, "")
	for path, kind := range map[string]string{"/": "html", "/console": "html", "/console/views/ring.js": "javascript"} {
		status, header, _ := v.send(http.MethodGet, path, nil, nil)
		if status != http.StatusOK || !strings.Contains(header.Get("Content-Type"), kind) ||
			!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d %v", path, status, header)
		}
	}
}

func TestOtherPagesAreKeptOut(t *testing.T) {
	v := start(t, false, "")
	for name, edit := range map[string]func(*http.Request){
		"another origin":   func(r *http.Request) { r.Header.Set("Origin", "http://page.example") },
		"another port":     func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
		"a rebound name":   func(r *http.Request) { r.Host = "page.example"; r.Header.Set("Origin", "http://page.example") },
		"a form":           func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") },
		"a link":           func(r *http.Request) { r.Method = http.MethodGet },
		"a request to ask": func(r *http.Request) { r.Method = http.MethodOptions },
	} {
		for route, input := range map[string]any{"query": cql("DROP KEYSPACE ks"), "schema": nil} {
			status, header, _ := v.send(http.MethodPost, console.Root+"api/"+route, input, edit)
			if status < 400 || header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s reaches %s: %d", name, route, status)
			}
		}
	}
	holds(t, v.call("query", cql("DROP KEYSPACE ks")), `{"change": "Dropped keyspace ks"}`)
}

func TestBadInputIsRefusedByName(t *testing.T) {
	v := start(t, false, "CREATE TABLE ks.t (a int, b frozen<list<int>>, PRIMARY KEY ((a, b)))")
	const bad = http.StatusBadRequest
	v.refused("query", "text", bad, "malformed")
	v.refused("query", cql(strings.Repeat(" ", 1<<20)), bad, "at most 1 MiB")
	v.refused("query", cql("SELEC"), bad, `"syntax"`)
	v.refused("query", cql("SELECT * FROM ks.t WHERE a = ? AND b = []"), bad, "bind variables")
	v.refused("query", object{"text": "SELECT * FROM ks.t", "pagingState": []byte("junk")}, bad, "paging state")
	v.refused("split", strings.Repeat("USE ks;", 201), bad, "at most 200")
	v.refused("login", nil, bad, "no logins")
	v.refused("sizes", object{"keyspace": "system", "table": "local"}, bad, "system table")
	for _, route := range []string{"locate", "partition"} {
		v.refused(route, named("gone", "1"), bad, "no table ks.gone")
		v.refused(route, named("t", "1"), bad, "has 2 columns")
		v.refused(route, named("t", "one", "[]"), bad, "a (int)")
		v.refused(route, named("t", " ", "[]"), bad, "a value is needed")
		v.refused(route, named("t", "1", "null"), bad, "a value is needed")
		v.refused(route, named("t", "1", "[1"), bad, "JSON")
	}
}

func TestQueriesPageAndShowTheirCost(t *testing.T) {
	v := start(t, false, "CREATE TABLE ks.t (k int, c int, v text, s set<text>, b blob, PRIMARY KEY (k, c))")
	for c := range 150 {
		holds(t, v.call("query", cql(fmt.Sprintf("INSERT INTO ks.t (k, c) VALUES (1, %d)", c))), `{"written": 1}`)
	}
	holds(t, v.call("findings", nil), `[]`) // a person prepares nothing
	holds(t, v.call("split", "USE ks;\r\n-- why\r\nSELECT ';'"), `[{"text": "USE ks;", "line": 1}, {"text": "SELECT ';'", "line": 3}]`)
	holds(t, v.call("query", cql("USE ks")), `{"keyspace": "ks"}`)
	v.refused("query", cql("SELECT c FROM t"), http.StatusBadRequest, "No keyspace")

	question := object{"text": "SELECT c FROM t", "keyspace": "ks"}
	question["pagingState"] = v.call("query", question, "pagingState")
	second := v.call("query", question)
	holds(t, second, `{"returned": 50, "pagingState": null, "columns": [{"name": "c", "type": "int"}]}`)
	holds(t, at(second, "rows", 0), `["100"]`)

	v.run("UPDATE ks.t SET v = '', s = s + {'it''s'} WHERE k = 1 AND c = 7")
	holds(t, v.call("query", cql("SELECT v, s, b, textAsBlob('a') FROM ks.t WHERE v = '' ALLOW FILTERING")),
		`{"rows": [["", "{'it''s'}", null, "0x61"]], "scanned": 150, "returned": 1}`)
	holds(t, v.call("findings", nil, 0), `{"rule": "full-scan", "table": "t", "hits": 1}`)
	v.call("clear-findings", nil)
	holds(t, v.call("status", nil), `{"findings": 0, "isServing": true}`)
	holds(t, v.call("query", cql("SELECT count(*) FROM ks.t")), `{"warnings": ["Aggregation query used without partition key"]}`)
}

func TestSchemaHasKeysIndexesAndViews(t *testing.T) {
	v := start(t, false, `CREATE TABLE ks."T" (k int, "C" int, v int, PRIMARY KEY (k, "C")) WITH CLUSTERING ORDER BY ("C" DESC);
		CREATE INDEX by_v ON ks."T" (v);
		CREATE MATERIALIZED VIEW ks.flip AS SELECT * FROM ks."T" WHERE k IS NOT NULL AND "C" IS NOT NULL PRIMARY KEY ("C", k)`)
	only := v.call("schema", nil, 0)
	holds(t, only, `{"name": "ks", "strategy": "SimpleStrategy"}`)
	holds(t, at(only, "tables", 0, "columns", 1), `{"quoted": "\"C\"", "kind": "clustering", "order": "desc"}`)
	holds(t, at(only, "tables", 0, "columns", 2), `{"indexes": ["by_v"]}`)
	holds(t, at(only, "tables", 1), `{"base": "T"}`)
	for table, phrase := range map[string]string{"T": "CREATE INDEX by_v", "flip": "CREATE MATERIALIZED VIEW"} {
		if text := v.call("definition", named(table)).(string); !strings.Contains(text, phrase) {
			t.Errorf("%s: %s", table, text)
		}
	}
}

func TestANamedKeyLeadsBackToItsPartition(t *testing.T) {
	v := start(t, false, `CREATE TABLE ks.t (a text, b timestamp, c blob, d frozen<map<int, text>>, e tuple<int, text>, f date, g double,
			PRIMARY KEY ((a, b, c, d, e, f, g)));
		INSERT INTO ks.t (a, b, c, d, e, f, g) VALUES (' a:b ', 1234567, 0x, {1: 'x'}, (1, null), '2026-01-31', 1e-7)`)
	key := object{"keyspace": "ks", "table": "t", "key": v.call("sizes", named("t"), "largest", 0, "key")}
	token := v.call("query", cql("SELECT token(a, b, c, d, e, f, g) FROM ks.t"), "rows", 0, 0)
	holds(t, v.call("locate", key), fmt.Sprintf(`{"token": %q, "replicas": [%q]}`, token, v.call("ring", nil, "nodes", 0, "id")))
	if text := v.call("partition", key).(string); !strings.Contains(text, "liveness_info") {
		t.Error(text)
	}
}

func TestSizesNameTheLargest(t *testing.T) {
	v := start(t, false, "CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))")
	holds(t, v.call("sizes", named("t")), `{"partitions": 0, "largest": [], "isSample": false}`)
	for k := range 30 {
		v.run(fmt.Sprintf("INSERT INTO ks.t (k, c, v) VALUES (%d, 0, '%s')", k, strings.Repeat("x", 1024+10*k)))
	}
	v.run("DELETE FROM ks.t WHERE k = 29 AND c = 1")
	sizes := v.call("sizes", named("t"))
	holds(t, sizes, `{"partitions": 30, "rows": 30, "tombstones": 1, "buckets": [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 30]}`)
	largest := at(sizes, "largest").([]any)
	holds(t, float64(len(largest)), "10")
	for i, partition := range largest {
		holds(t, partition, fmt.Sprintf(`{"key": ["%d"]}`, 29-i))
	}
}

func TestALargePartitionIsCutShort(t *testing.T) {
	v := start(t, false, "CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))")
	for c := range 5 {
		v.run(fmt.Sprintf("INSERT INTO ks.t (k, c, v) VALUES (1, %d, '%s')", c, strings.Repeat("x", 1<<20)))
	}
	if text := v.call("partition", named("t", "1")).(string); len(text) > 4<<20 || !strings.Contains(text, `"truncated" : true`) {
		t.Errorf("%d bytes", len(text))
	}
	if cell := v.call("query", cql("SELECT v FROM ks.t LIMIT 1"), "rows", 0, 0).(string); cell != strings.Repeat("x", 16<<10)+"…" {
		t.Errorf("a cell of %d bytes", len(cell))
	}
	v.run(fmt.Sprintf("INSERT INTO ks.t (k, c, v) VALUES (2, 0, '%s')", strings.Repeat("x", 4<<20)))
	v.refused("partition", named("t", "2"), http.StatusBadRequest, "use cassd dump")
}
