package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

// maskedServer has masked columns of every kind, whose values all begin with "hush". ann may read and write them.
func maskedServer(t *testing.T, config node.Config) (server *node.Node, root, ann *rawClient) {
	t.Helper()
	config.Auth = true
	server = startNode(t, config)
	root = logIn(t, server.Addr(), "cassandra", "cassandra")
	root.run(createKeyspace, createLogin("ann"), "GRANT SELECT, MODIFY ON KEYSPACE ks TO ann",
		"CREATE TABLE ks.cards (k int, c int, v int, owner text STATIC MASKED WITH DEFAULT, card text MASKED WITH mask_inner(0, 1), "+
			"notes map<int, text> MASKED WITH DEFAULT, PRIMARY KEY (k, c))",
		"INSERT INTO ks.cards (k, c, v, owner, card, notes) VALUES (1, 1, 1, 'hush', 'hush7', {1: 'hush'})",
		"CREATE TABLE ks.people (name text MASKED WITH DEFAULT, town text MASKED WITH DEFAULT, v int, PRIMARY KEY (name, town))",
		"CREATE TABLE ks.visits (k int, at timestamp MASKED WITH DEFAULT, PRIMARY KEY (k, at))")
	for i := range 4 {
		root.run(fmt.Sprintf("INSERT INTO ks.people (name, town, v) VALUES ('hush%d', 'hush%d', %[2]d)", i/2, i))
	}
	return server, root, logIn(t, server.Addr(), "ann", "secret")
}

// shown returns all the cells of an answer as one text.
func (c *rawClient) shown(m message.Message) string {
	c.t.Helper()
	return string(bytes.Join(slices.Concat(ask[*message.RowsResult](c, m).Data...), []byte(" ")))
}

func batchMessage(statements ...string) *message.Batch {
	batch := &message.Batch{Consistency: primitive.ConsistencyLevelOne}
	for _, statement := range statements {
		batch.Children = append(batch.Children, &message.BatchChild{Query: statement})
	}
	return batch
}

func TestAFailedConditionShowsMaskedValuesMasked(t *testing.T) {
	t.Parallel()
	_, root, ann := maskedServer(t, node.Config{})
	root.run("GRANT SELECT_MASKED ON KEYSPACE ks TO ann")
	const insert = "INSERT INTO ks.cards (k, c, owner) VALUES (1, 1, 'x') IF NOT EXISTS"
	losers := []message.Message{
		rawQuery(insert), rawQuery("BEGIN BATCH " + insert + " APPLY BATCH"), batchMessage(insert),
		rawQuery("UPDATE ks.cards SET v = 2 WHERE k = 1 AND c = 1 IF card = 'x'"),
		rawQuery("DELETE FROM ks.cards WHERE k = 1 AND c = 1 IF notes[1] = 'x'"),
		rawQuery("UPDATE ks.cards SET owner = 'x' WHERE k = 1 IF owner = null"),
		rawQuery("INSERT INTO ks.people (name, town) VALUES ('hush0', 'hush0') IF NOT EXISTS"),
	}
	for _, loser := range losers {
		if got := ann.shown(loser); strings.Contains(got, "hush") {
			t.Errorf("%v shows %q", loser, got)
		}
	}
	same(t, ann.shown(losers[3]), "\x00 ****7")
	root.run("GRANT UNMASK ON KEYSPACE ks TO ann")
	for _, loser := range losers {
		same(t, strings.Contains(ann.shown(loser), "hush"), true)
	}
}

func TestAGuessAtAMaskedValueNeedsSelectMasked(t *testing.T) {
	t.Parallel()
	_, root, ann := maskedServer(t, node.Config{})
	const update = "UPDATE ks.cards SET v = 1 WHERE k = 1 AND c = 1 "
	const open, guess = update + "IF v = 1", update + "IF card > 'h'"
	guesses := []message.Message{
		rawQuery(guess), batchMessage(open, guess), rawQuery("BEGIN BATCH " + open + "; " + guess + " APPLY BATCH"),
		rawQuery("DELETE v FROM ks.cards WHERE k = 1 AND c = 1 IF notes CONTAINS 'x'"),
		rawQuery("SELECT count(*) FROM ks.visits WHERE k = 1 GROUP BY floor(at, 1h, '2020-01-01')"),
	}
	ann.run(open, "UPDATE ks.cards SET card = 'x' WHERE k = 1 AND c = 2 IF EXISTS", "INSERT INTO ks.people (name, town) VALUES ('a', 'b')")
	for _, m := range guesses {
		ann.write(ann.encode(1, m))
		ann.expectError(primitive.ErrorCodeUnauthorized, "has no UNMASK nor SELECT_MASKED permission")
	}
	for _, permission := range []string{"SELECT_MASKED", "UNMASK"} {
		root.run("GRANT " + permission + " ON KEYSPACE ks TO ann")
		for _, m := range guesses {
			ask[*message.RowsResult](ann, m)
		}
		root.run("REVOKE " + permission + " ON KEYSPACE ks FROM ann")
	}
}

// A condition tells no more about a key than a plain write and a count do, and Cassandra allows it.
func TestAConditionalWriteMayNameItsRowByAMaskedKey(t *testing.T) {
	t.Parallel()
	_, _, ann := maskedServer(t, node.Config{})
	const insert = "INSERT INTO ks.people (name, town) VALUES ('hush', 'hush') IF NOT EXISTS"
	same(t, ann.shown(rawQuery(insert)), "\x01")
	same(t, ann.shown(rawQuery(insert)), "\x00 **** **** ")
	same(t, ann.shown(rawQuery("UPDATE ks.people SET v = 1 WHERE name = 'hush' AND town = 'hush' IF v = null")), "\x01")
	same(t, ann.shown(rawQuery("DELETE FROM ks.people WHERE name = 'hush' AND town = 'hush' IF EXISTS")), "\x01")
}

func TestAPagingStateHidesMaskedKeys(t *testing.T) {
	t.Parallel()
	config := node.Config{Dir: t.TempDir(), Auth: true}
	server, root, ann := maskedServer(t, config)
	const scan = "SELECT v FROM ks.people"
	pageAfter := func(state []byte) *message.Query {
		query := rawQuery(scan)
		query.Options.PageSize, query.Options.PagingState = 1, state
		return query
	}
	first := ask[*message.RowsResult](ann, pageAfter(nil))
	same(t, bytes.Contains(first.Metadata.PagingState, []byte("hush")), false)

	// A state that the role can make for itself would tell it which keys come after a guess.
	forged := ask[*message.RowsResult](root, pageAfter(nil)).Metadata.PagingState
	for _, state := range [][]byte{forged, first.Metadata.PagingState[:20], first.Metadata.PagingState[:1]} {
		ann.write(ann.encode(1, pageAfter(state)))
		ann.expectError(primitive.ErrorCodeProtocolError, "paging state")
	}

	want := root.shown(rawQuery(scan))
	must(t, server.Close())
	address := startNode(t, config).Addr()
	ann, root = logIn(t, address, "ann", "secret"), logIn(t, address, "cassandra", "cassandra")
	cells := first.Data[0]
	for state := first.Metadata.PagingState; state != nil; {
		if len(cells) == 3 {
			root.run("GRANT UNMASK ON ks.people TO ann")
		}
		page := ask[*message.RowsResult](ann, pageAfter(state))
		cells, state = append(cells, slices.Concat(page.Data...)...), page.Metadata.PagingState
	}
	same(t, string(bytes.Join(cells, []byte(" "))), want)
}

func TestNoTokenOfAMaskedKeyIsShown(t *testing.T) {
	t.Parallel()
	settings := request.DefaultSettings()
	settings.TombstonesWarn = 1
	_, root, ann := maskedServer(t, node.Config{Settings: &settings})
	for _, town := range []string{"a", "b"} {
		root.run("DELETE FROM ks.people WHERE name = 'hush0' AND town = '" + town + "'")
	}
	warning := func(c *rawClient) string {
		c.write(c.encode(1, rawQuery("SELECT v FROM ks.people")))
		return c.receive().Body.Warnings[0]
	}
	same(t, strings.Contains(warning(root), "; token "), true)
	same(t, strings.Contains(warning(ann), "; token "), false)
	tokens := rawQuery("SELECT token(name) FROM ks.people LIMIT 1")
	same(t, ann.shown(tokens) == root.shown(tokens), false)
}

func TestATraceIsForItsRoleAndForThoseWithAGrant(t *testing.T) {
	t.Parallel()
	server, root, ann := maskedServer(t, node.Config{})
	theirs := root.traced(rawQuery("SELECT * FROM ks.cards WHERE k = 1 /* of root */")).Body.TracingId
	root.traced(&message.Prepare{Query: "SELECT * FROM ks.cards /* of root */"})
	ann.traced(rawQuery("SELECT * FROM ks.cards /* of ann */"))
	sees := func(c *rawClient, where string, wantRoots, wantAnns bool) {
		t.Helper()
		for _, table := range []string{"sessions", "events"} {
			text := c.shown(rawQuery("SELECT * FROM system_traces." + table + where))
			same(t, [2]bool{strings.Contains(text, "of root"), strings.Contains(text, "of ann")}, [2]bool{wantRoots, wantAnns})
		}
	}
	sees(ann, "", false, true)
	sees(ann, fmt.Sprintf(" WHERE session_id = %s", theirs), false, false)
	sees(root, "", true, true)
	root.run("GRANT ALL ON ALL KEYSPACES TO ann")
	sees(ann, "", false, true)
	root.run("GRANT SELECT ON KEYSPACE system_traces TO ann")
	sees(ann, "", true, true)
	root.run("DROP ROLE ann", createLogin("ann"))
	sees(logIn(t, server.Addr(), "ann", "secret"), "", false, false)
}

func TestADroppedRolesConnectionGetsNothingOfItsNamesake(t *testing.T) {
	t.Parallel()
	for _, allowAll := range []bool{false, true} {
		address := startNode(t, node.Config{Auth: true, Logins: auth.Options{AllowAll: allowAll}}).Addr()
		root := logIn(t, address, "cassandra", "cassandra")
		root.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", createLogin("ann"))
		statements := []string{"SELECT * FROM ks.t", "ALTER ROLE ann WITH PASSWORD = 'mine'", "LIST ROLES", "DROP TABLE ks.t"}
		var dropped []*rawClient
		for range statements {
			dropped = append(dropped, logIn(t, address, "ann", "secret"))
		}
		root.run("DROP ROLE ann")
		dropped[0].expectUnauthorized(rawQuery("SELECT * FROM ks.t"))
		root.run(createLogin("ann") + " AND SUPERUSER = true")
		for i, statement := range statements {
			dropped[i].refused(rawQuery(statement), primitive.ErrorCodeUnauthorized, "log in again")
			dropped[i].expectClosed() // or a driver would keep it in its pool for ever
		}
		logIn(t, address, "ann", "secret").run("SELECT * FROM ks.t")
	}
}

// The roles in this store have no ID and no secret.
func TestARoleOfFormat1IsToldFromItsNamesake(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(storesFolder, "format-1"))))
	address := startNode(t, node.Config{Dir: dir, Auth: true}).Addr()
	root, reader := logIn(t, address, "cassandra", "cassandra"), logIn(t, address, "reader", "a stored password")
	root.run("CREATE TABLE ks.names (name text MASKED WITH DEFAULT PRIMARY KEY)", "GRANT SELECT ON ks.names TO reader",
		"INSERT INTO ks.names (name) VALUES ('hush0')", "INSERT INTO ks.names (name) VALUES ('hush1')")
	scan := rawQuery("SELECT * FROM ks.names")
	scan.Options.PageSize = 1
	scan.Options.PagingState = ask[*message.RowsResult](reader, scan).Metadata.PagingState
	same(t, bytes.Contains(scan.Options.PagingState, []byte("hush")), false)
	same(t, reader.shown(scan), "****")

	reader.traced(rawQuery("SELECT * FROM ks.names /* of reader */"))
	traces := rawQuery("SELECT parameters FROM system_traces.sessions")
	root.run("ALTER ROLE reader WITH PASSWORD = 'another'")
	same(t, strings.Contains(reader.shown(traces), "of reader"), true)
	root.run("DROP ROLE reader", createLogin("reader"))
	reader.refused(traces, primitive.ErrorCodeUnauthorized, "log in again")
	same(t, logIn(t, address, "reader", "secret").shown(traces), "")
}

func TestFindingsHoldNoLiteral(t *testing.T) {
	t.Parallel()
	_, root, ann := maskedServer(t, node.Config{Advise: advisor.Warn})
	ann.expectUnauthorized(rawQuery("SELECT * FROM system_cassd.findings"))
	root.run(
		"SELECT (text) 'hush', mask_replace(card, 'hush'), notes[4242], v + 4242 FROM ks.cards /* hush */ WHERE card = 'hush' "+
			"AND notes[4242] = 'hush' AND (c) > (4242) LIMIT 4242 ALLOW FILTERING",
		"UPDATE ks.cards USING TTL 4242 SET notes = {4242: 'hush'}, card = blob_as_text(text_as_blob('hush')) WHERE k = 4242 AND c = 1",
		`BEGIN UNLOGGED BATCH INSERT INTO ks.cards JSON '{"k": 4242, "c": 1, "card": "hush"}'; `+
			"DELETE notes[4242] FROM ks.cards USING TIMESTAMP 4242 WHERE k = 2 AND c IN (4242, 1) APPLY BATCH")
	findings := root.shown(rawQuery("SELECT rule, statement, advice FROM system_cassd.findings"))
	for text, want := range map[string]bool{
		"full-scan": true, "collection-overwrite": true, "multi-partition-batch": true, "hush": false, "4242": false,
	} {
		if strings.Contains(findings, text) != want {
			t.Errorf("%q in the findings: want %t\n%s", text, want, findings)
		}
	}
}

func TestAProxysConsoleLoginEndsWithItsRole(t *testing.T) {
	t.Parallel()
	cluster, now := startNode(t, node.Config{Auth: true}).Addr(), new(clock.Clock)
	root := logIn(t, cluster, "cassandra", "cassandra")
	root.run(createLogin("ann") + " AND SUPERUSER = true")
	front := startProxy(t, node.Config{Clock: now}, cluster)
	logIn(t, front.Addr(), "cassandra", "cassandra")
	var token string
	call := func(route, body string, answer any) int {
		asked, err := http.NewRequest(http.MethodPost, "http://"+front.AdminAddr()+"/console/api/"+route, strings.NewReader(body))
		must(t, err)
		asked.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
		asked.Close = true
		response, err := http.DefaultClient.Do(asked)
		must(t, err)
		must(t, json.NewDecoder(response.Body).Decode(answer))
		must(t, response.Body.Close())
		return response.StatusCode
	}
	same(t, call("login", `{"role": "ann", "password": "secret"}`, &token), http.StatusOK)
	now.Advance(time.Minute)
	same(t, call("statements", "null", new(any)), http.StatusOK)
	root.run("DROP ROLE ann", createLogin("ann"))
	now.Advance(time.Minute)
	same(t, call("statements", "null", new(any)), http.StatusUnauthorized)
}

func TestADumpHoldsNothingOfADroppedMaskedColumn(t *testing.T) {
	t.Parallel()
	m := startManaged(t, node.Config{Auth: true})
	logIn(t, m.Addr(), "cassandra", "cassandra").run(createKeyspace, createLogin("secret"), "GRANT SELECT ON KEYSPACE ks TO secret",
		"CREATE TABLE ks.t (k int PRIMARY KEY, v text, card text MASKED WITH DEFAULT)",
		"INSERT INTO ks.t (k, v, card) VALUES (1, 'open', 'hush')", "ALTER TABLE ks.t DROP card", "ALTER TABLE ks.t ADD card text")
	text, err := m.dumpAs("secret", dump.Request{Keyspace: "ks", Table: "t"})
	must(t, err)
	same(t, [2]bool{strings.Contains(text, "open"), strings.Contains(text, "hush")}, [2]bool{true, false})
}
