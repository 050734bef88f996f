package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/server/node"
	"github.com/cassd/cassd/tools/datacopy"
)

const usingSASI = " USING 'org.apache.cassandra.index.sasi.SASIIndex'"

func withSASI() *request.Settings {
	settings := request.DefaultSettings()
	settings.SASI = true
	return &settings
}

func TestSASIScripts(t *testing.T) {
	if *reference != "" && !*configured {
		t.Skip("the reference needs sasi_indexes_enabled: true, and -configured to say so")
	}
	for _, name := range []string{"names", "rules", "analyzers"} {
		t.Run(name, func(t *testing.T) {
			playScript(t, "sasi_"+name, "testdata/sasi/"+name+".txt", node.Config{Settings: withSASI()})
		})
	}
}

func TestSASIRefusesWhatItDoesNotImplement(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{Settings: withSASI()}).Addr())
	executeAll(t, session, "CREATE TABLE t (k int PRIMARY KEY, v text, n int)",
		"CREATE CUSTOM INDEX ON t (v)"+usingSASI+" WITH OPTIONS = {'analyzed': 'true'}")
	index := func(column, options string) string {
		return "CREATE CUSTOM INDEX ON t (" + column + ")" + usingSASI + " WITH OPTIONS = {'analyzed': 'true', " + options + "}"
	}
	var words []string
	for i := range 257 {
		words = append(words, fmt.Sprint("w", i))
	}
	for statement, phrase := range map[string]string{
		index("v", "'tokenization_skip_stop_words': 'true'"):                              "option tokenization_skip_stop_words",
		index("v", "'tokenization_enable_stemming': 'true', 'tokenization_locale': 'de'"): "only English",
		index("v", "'is_literal': 'false'"):                                               "option is_literal",
		index("n", "'is_literal': 'true'"):                                                "option is_literal",
		"SELECT * FROM t WHERE v LIKE '" + strings.Join(words, " ") + "'":                 "the limit is 256",

		"CREATE MATERIALIZED VIEW m AS SELECT * FROM t WHERE k IS NOT NULL AND v LIKE 'a%' PRIMARY KEY (k)": "does not support LIKE",
	} {
		if err := session.Query(statement).Exec(); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.200s: got %v, want %q", statement, err, phrase)
		}
	}
}

func TestALongKeyDoesNotMultiplyIndexEntriesWithoutBound(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{Settings: withSASI()}).Addr())
	const splitting = usingSASI + " WITH OPTIONS = {'analyzed': 'true'}"
	executeAll(t, session, "CREATE TABLE t (k text, c text, v text, s set<text>, PRIMARY KEY (k, c))",
		"CREATE CUSTOM INDEX ON t (v)"+splitting, "CREATE CUSTOM INDEX ON t (c)"+splitting, "CREATE INDEX ON t (s)")
	var words []string
	for i := range 5000 {
		words = append(words, fmt.Sprint("w", i))
	}
	const insert = "INSERT INTO t (k, c, v, s) VALUES (?, ?, ?, ?)"
	long, text := strings.Repeat("k", 60_000), strings.Join(words, " ")
	for name, values := range map[string][]any{
		"text": {long, "c", text, nil}, "clustering": {long, text, nil, nil}, "set": {long, "c", nil, words},
	} {
		if err := session.Query(insert, values...).Exec(); err == nil || !strings.Contains(err.Error(), "bytes to indexes") {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
	must(t, session.Query(insert, "short", "many", text, words).Exec())
	must(t, session.Query(insert, long, "repeated", strings.Repeat("w1 ", 5000), nil).Exec())
	same(t, firstColumn(t, session, "SELECT c FROM t WHERE v LIKE 'w4999'"), "many")
}

func TestASASIIndexIsBuiltAndThenCopiedAndProxied(t *testing.T) {
	source, target := startNode(t, node.Config{Settings: withSASI()}), startNode(t, node.Config{Settings: withSASI()})
	session := connect(t, source.Addr())
	executeAll(t, session, "CREATE KEYSPACE birds WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE birds.t (k int PRIMARY KEY, v text)",
		"INSERT INTO birds.t (k, v) VALUES (1, 'grey heron')", "INSERT INTO birds.t (k, v) VALUES (2, 'wren')",
		"CREATE CUSTOM INDEX ON birds.t (v)"+usingSASI+" WITH OPTIONS = {'analyzed': 'true'}")
	const search = "SELECT v FROM birds.t WHERE v LIKE 'her%'"
	same(t, firstColumn(t, session, search), "grey heron")

	pair := copyPair{t: t, from: client.Config{Address: source.Addr()}, to: client.Config{Address: target.Addr()}}
	pair.copies(datacopy.Options{Verify: true})
	proxied := connect(t, startProxy(t, node.Config{Advise: advisor.Warn}, target.Addr()).Addr())
	same(t, firstColumn(t, proxied, search), "grey heron")
	same(t, firstColumn(t, proxied, "SELECT rule FROM system_cassd.findings"), "index-fan-out")
}
