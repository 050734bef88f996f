package integration

import (
	"errors"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

// These tests cover what a script cannot hold: bound values, the BATCH message and large data.

func openWriteTable(t *testing.T) *gocql.Session {
	t.Helper()
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, `CREATE TABLE t (k int, c int, v text, l list<int>, m map<text, int>, PRIMARY KEY (k, c))
		WITH default_time_to_live = 1000`)
	return session
}

func writeRefused(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

func TestUnsetKeepsWhatNullRemoves(t *testing.T) {
	session := openWriteTable(t)
	const insert = "INSERT INTO t (k, c, v, l) VALUES (1, 1, ?, ?) USING TTL ?"
	var text *string
	var list []int
	var ttl *int
	read := func() { must(t, session.Query("SELECT v, l, ttl(v) FROM t").Scan(&text, &list, &ttl)) }

	execute(t, session, insert, "a", []int{1}, gocql.UnsetValue)
	execute(t, session, insert, gocql.UnsetValue, gocql.UnsetValue, nil)
	read()
	same(t, []any{*text, list, *ttl > 0}, []any{"a", []int{1}, true})

	execute(t, session, insert, "b", nil, nil)
	read()
	same(t, []any{*text, len(list), ttl == nil}, []any{"b", 0, true})

	execute(t, session, "INSERT INTO t JSON ? DEFAULT UNSET USING TTL ?", `{"k": 1, "c": 1, "l": [2]}`, 5000)
	read()
	same(t, []any{*text, list}, []any{"b", []int{2}})
}

func TestBadBoundValuesAreRefused(t *testing.T) {
	session := openWriteTable(t)
	for _, c := range []struct {
		change, condition string
		bound             any
		phrase            string
	}{
		{"USING TIMESTAMP ? SET v = 'a'", "", nil, "Invalid null value of timestamp"},
		{"SET m[?] = 1", "", gocql.UnsetValue, "Invalid unset map key"},
		{"SET l[?] = 1", "", gocql.UnsetValue, "Invalid unset value for list index"},
		{"SET v = 'a'", "IF v = ?", gocql.UnsetValue, "Invalid 'unset' value in condition"},
		{"SET v = 'a'", "IF v IN ?", nil, "Invalid null list in IN condition"},
		{"SET v = 'a'", "IF l > ?", []int{}, "Invalid comparison with an empty list"},
	} {
		writeRefused(t, session.Query("UPDATE t "+c.change+" WHERE k = 1 AND c = 1 "+c.condition, c.bound).Exec(), c.phrase)
	}
}

func TestBatchMessageFollowsTheBatchRules(t *testing.T) {
	session := openWriteTable(t)
	batchOf := func(size int, keys ...int) *gocql.Batch {
		batch := session.NewBatch(gocql.LoggedBatch)
		for c, k := range keys {
			batch.Query("INSERT INTO t (k, c, v) VALUES (?, ?, ?)", k, c, strings.Repeat("x", size))
		}
		return batch
	}
	writeRefused(t, session.ExecuteBatch(batchOf(30_000, 1, 2)), "Batch too large")
	must(t, session.ExecuteBatch(batchOf(30_000, 1, 1)))

	withSelect := batchOf(1, 1)
	withSelect.Query("SELECT * FROM t")
	writeRefused(t, session.ExecuteBatch(withSelect), "only UPDATE, INSERT and DELETE")

	conditional := batchOf(1, 1)
	conditional.Query("DELETE FROM t WHERE k = ? AND c = ? IF v = ?", 1, 1, strings.Repeat("x", 30_000))
	applied, rows, err := session.ExecuteBatchCAS(conditional)
	must(t, err)
	must(t, rows.Close())
	var count int
	var text string
	must(t, session.Query("SELECT count(*), v FROM t").Scan(&count, &text))
	same(t, []any{applied, count, text}, []any{true, 1, "x"})
}

func TestOversizedWritesAreRefused(t *testing.T) {
	session := openWriteTable(t)
	writeRefused(t, session.Query("UPDATE t SET v = ? WHERE k = 1 AND c IN (1, 2, 3, 4)", strings.Repeat("x", 5<<20)).Exec(),
		"Rejected an oversized mutation")

	const update = "UPDATE t SET v = ? WHERE k = 1 AND c = 1"
	execute(t, session, "CREATE INDEX ON t (v)")
	execute(t, session, update, strings.Repeat("x", 65534))
	writeRefused(t, session.Query(update, strings.Repeat("x", 65535)).Exec(), "Cannot index value of size 65535")
}

func TestVectorIndexRefusesWhatItCannotRank(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, v vector<float, 2>)")
	execute(t, session, "CREATE INDEX ON t (v) USING 'sai'")
	execute(t, session, "INSERT INTO t (k, v) VALUES (1, [1e16, 0])")
	for _, vector := range []string{"[0, 0]", "[NaN, 1]", "[1e18, 1]"} {
		err := session.Query("INSERT INTO t (k, v) VALUES (1, " + vector + ")").Exec()
		if _, ok := errors.AsType[*gocql.RequestErrWriteFailure](err); !ok {
			t.Errorf("%s gave %v", vector, err)
		}
	}
}

func TestViewsAndSystemTablesAreReadOnly(t *testing.T) {
	session := openWriteTable(t)
	execute(t, session, `CREATE MATERIALIZED VIEW by_c AS SELECT k, c FROM t
		WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)`)
	for statement, phrase := range map[string]string{
		"DELETE FROM by_c WHERE c = 1":                        "Cannot directly modify a materialized view",
		"DELETE FROM system.local WHERE key = 'local'":        "This change to system.local is not supported",
		"DELETE FROM system_views.settings WHERE name = 'no'": "Modification is not supported by table",
	} {
		writeRefused(t, session.Query(statement).Exec(), phrase)
	}
}

func TestATupleCannotSetAUserTypeColumn(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TYPE pair (a int, b int)")
	execute(t, session, "CREATE TABLE t (k frozen<pair> PRIMARY KEY, v pair)")
	execute(t, session, "INSERT INTO t (k) VALUES ((1, 2))")
	writeRefused(t, session.Query("INSERT INTO t (k, v) VALUES ((1, 2), (3, 4))").Exec(), "tuple literal")
	writeRefused(t, session.Query("UPDATE t SET v = (3, 4) WHERE k = (1, 2)").Exec(), "tuple literal")
}
