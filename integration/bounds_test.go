package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

func refusedAsTooLarge(t *testing.T, session *gocql.Session, statement, phrase string) {
	t.Helper()
	if err := session.Query(statement).Exec(); err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%.60s: got %.200v, want an error with %q", statement, err, phrase)
	}
}

func nest(opening string, depth int, inside, closing string) string {
	return strings.Repeat(opening, depth) + inside + strings.Repeat(closing, depth)
}

func repeat(item string, count int) string { return item + strings.Repeat(", "+item, count-1) }

func TestTheDeepestTypeSurvivesARestart(t *testing.T) {
	config := node.Config{Dir: t.TempDir()}
	t.Run("create", func(t *testing.T) {
		session := openKeyspace(t, startNode(t, config).Addr())
		execute(t, session, "CREATE TYPE leaf (a int)")
		execute(t, session, "CREATE TYPE deepest (a "+nest("tuple<", 997, "leaf", ">")+")")
		refusedAsTooLarge(t, session, "CREATE TYPE deeper (a frozen<deepest>)", "1000 levels deep")
		refusedAsTooLarge(t, session, "ALTER TYPE leaf ADD b tuple<int>", "1000 levels deep")
	})
	execute(t, openKeyspace(t, startNode(t, config).Addr()), "CREATE TABLE t (k int PRIMARY KEY, v deepest)")
}

func TestTypesCannotMultiplyWithoutBound(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	execute(t, session, "CREATE TYPE small (a tuple<"+repeat("int", 200)+">)")
	execute(t, session, "CREATE TYPE large (a tuple<"+repeat("small", 200)+">)")
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, v large)")
	refusedAsTooLarge(t, session, "CREATE TYPE larger (a frozen<large>, b frozen<large>)", "65535 parts")
	refusedAsTooLarge(t, session, "SELECT (tuple<large, large>)null FROM t", "65535 parts")
	refusedAsTooLarge(t, session, "SELECT "+repeat("v", 100)+" FROM t", "64 MiB")
	refusedAsTooLarge(t, session, "SELECT "+repeat("k", 65_536)+" FROM t", "65535 selectors")
	var columns strings.Builder
	for i := range 100 {
		fmt.Fprintf(&columns, "c%d large, ", i)
	}
	refusedAsTooLarge(t, session, "CREATE TABLE wide ("+columns.String()+"k int PRIMARY KEY)", "64 MiB")
}

func TestExpressionsCannotMultiplyWithoutBound(t *testing.T) {
	session := openKeyspace(t, startNode(t, node.Config{}).Addr())
	keys := nest("frozen<map<", 40, "text", ", int>>")
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY, x text, keys "+keys+")")
	execute(t, session, "INSERT INTO t (k, x, keys) VALUES (1, ?, "+nest("{", 40, "'a'", ": 1}")+")",
		strings.Repeat("a", 8<<20))
	for statement, phrase := range map[string]string{
		"SELECT [" + repeat("x", 900) + "] FROM t":    "128 MiB",
		"SELECT " + repeat("max(x)", 900) + " FROM t": "256 MiB",
		"SELECT JSON keys FROM t":                     "128 MiB",
	} {
		refusedAsTooLarge(t, session, statement, phrase)
	}
}
