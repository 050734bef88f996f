package integration

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/server/node"
)

// cheapHash is "secret" at bcrypt's lowest cost.
const cheapHash = "$2a$04$yrVinX.6fj7Zirtuhlmcc.9wMpZaz1XjAb3c/EDMUdOYP1KK6bQKa"

func createLogin(name string) string {
	return fmt.Sprintf("CREATE ROLE %s WITH HASHED PASSWORD = '%s' AND LOGIN = true", name, cheapHash)
}

// protectedServer has the role ann, who may do nothing, and something of every kind for her to try.
func protectedServer(t *testing.T) (address string, root *rawClient) {
	t.Helper()
	address = startNode(t, node.Config{Auth: true}).Addr()
	root = logIn(t, address, "cassandra", "cassandra")
	root.run(createKeyspace, createLogin("ann"), "CREATE ROLE team", "CREATE ROLE other",
		"CREATE TYPE ks.point (x int)",
		"CREATE TABLE ks.t (k int PRIMARY KEY, v int, card text MASKED WITH mask_default())",
		"CREATE INDEX by_card ON ks.t (card)",
		"CREATE TABLE ks.second (k int PRIMARY KEY, v int)",
		"CREATE TABLE ks.base (k int PRIMARY KEY, v int)",
		"CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.base WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k)")
	return address, root
}

func (c *rawClient) expectUnauthorized(m message.Message) {
	c.t.Helper()
	c.write(c.wrap(c.encode(1, m)))
	c.expectError(primitive.ErrorCodeUnauthorized, "")
}

const (
	oneReplica = " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
	newView    = "CREATE MATERIALIZED VIEW ks.again AS SELECT * FROM ks.second WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k)"
	twoTables  = "BEGIN BATCH DELETE FROM ks.t WHERE k = 1; DELETE FROM ks.second WHERE k = 1; APPLY BATCH"

	// These three are invalid even for those who may try them.
	newFunction  = "CREATE FUNCTION ks.f (x int) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return x;'"
	newAggregate = "CREATE AGGREGATE ks.a (int) SFUNC f STYPE int"
	newTrigger   = "CREATE TRIGGER x ON ks.t USING 'x'"
)

var guardedStatements = []struct{ statement, needs string }{
	{"SELECT * FROM ks.t", "SELECT ON ks.t"},
	{"SELECT * FROM ks.by_v", "SELECT ON ks.base"},
	{"SELECT * FROM ks.t WHERE card = 'x'", "SELECT ON ks.t, SELECT_MASKED ON ks.t"},
	{"SELECT * FROM ks.t WHERE card = 'x'", "SELECT ON KEYSPACE ks, UNMASK ON ALL KEYSPACES"},
	{"SELECT * FROM system_auth.roles", "SELECT ON system_auth.roles"},
	{"SELECT * FROM system.prepared_statements", "SELECT ON KEYSPACE system"},
	{"SELECT * FROM system_views.clients", "SELECT ON system_views.clients"},
	{"INSERT INTO ks.t (k) VALUES (1)", "MODIFY ON ks.t"},
	{`INSERT INTO ks.t JSON '{"k": 1}'`, "MODIFY ON ALL TABLES IN KEYSPACE ks"},
	{"UPDATE ks.t SET v = 1 WHERE k = 1", "MODIFY ON KEYSPACE ks"},
	{"DELETE FROM ks.t WHERE k = 1", "MODIFY ON ALL KEYSPACES"},
	{"INSERT INTO ks.t (k) VALUES (1) IF NOT EXISTS", "MODIFY ON ks.t, SELECT ON ks.t"},
	{"UPDATE ks.t SET v = 1 WHERE k = 1 IF v = 2", "MODIFY ON ks.t, SELECT ON ks.t"},
	{"DELETE FROM ks.t WHERE k = 1 IF EXISTS", "MODIFY ON ks.t, SELECT ON ks.t"},
	{"INSERT INTO ks.base (k) VALUES (1)", "MODIFY ON ks.base, SELECT ON ks.base, MODIFY ON ks.by_v"},
	{twoTables, "MODIFY ON ks.t, MODIFY ON ks.second"},
	{"BEGIN BATCH DELETE FROM ks.t WHERE k = 1 IF EXISTS APPLY BATCH", "MODIFY ON ks.t, SELECT ON ks.t"},
	{"BEGIN COUNTER BATCH UPDATE ks.counts SET n = n + 1 WHERE k = 1 APPLY BATCH", "MODIFY ON ks.counts"},
	{"TRUNCATE ks.t", "MODIFY ON ks.t"},
	{"CREATE KEYSPACE mine" + oneReplica, "CREATE ON ALL KEYSPACES"},
	{"ALTER KEYSPACE ks" + oneReplica, "ALTER ON KEYSPACE ks"},
	{"DROP KEYSPACE ks", "DROP ON KEYSPACE ks"},
	{"CREATE TABLE ks.mine (k int PRIMARY KEY)", "CREATE ON KEYSPACE ks"},
	{"ALTER TABLE ks.t ADD w int", "ALTER ON ks.t"},
	{"ALTER TABLE ks.t ALTER card DROP MASKED", "ALTER ON ks.t"},
	{"DROP TABLE ks.t", "DROP ON ks.t"},
	{"CREATE TYPE ks.mine (x int)", "CREATE ON KEYSPACE ks"},
	{"ALTER TYPE ks.point ADD y int", "ALTER ON KEYSPACE ks"},
	{"DROP TYPE ks.point", "DROP ON KEYSPACE ks"},
	{"CREATE INDEX ON ks.t (v)", "ALTER ON ks.t"},
	{"DROP INDEX ks.by_card", "ALTER ON ks.t"},
	{newView, "ALTER ON ks.second"},
	{"ALTER MATERIALIZED VIEW ks.by_v WITH comment = 'x'", "ALTER ON ks.base"},
	{"DROP MATERIALIZED VIEW ks.by_v", "ALTER ON ks.base"},
	{newFunction, "CREATE ON ALL FUNCTIONS IN KEYSPACE ks"},
	{newAggregate, "CREATE ON ALL FUNCTIONS, EXECUTE ON ALL FUNCTIONS"},
	{newTrigger, "cassandra"}, // a superuser's role
	{"DROP TRIGGER IF EXISTS x ON ks.t", "cassandra"},
	{"CREATE ROLE mine", "CREATE ON ALL ROLES"},
	{"CREATE USER mine NOSUPERUSER", "CREATE ON ALL ROLES"},
	{"ALTER ROLE team WITH LOGIN = true", "ALTER ON ROLE team"},
	{"ALTER USER team WITH HASHED PASSWORD '" + cheapHash + "'", "ALTER ON ALL ROLES"},
	{"DROP ROLE team", "DROP ON ROLE team"},
	{"DROP USER team", "DROP ON ALL ROLES"},
	{"GRANT team TO other", "AUTHORIZE ON ROLE team"},
	{"REVOKE team FROM member", "AUTHORIZE ON ROLE team"},
	{"GRANT SELECT ON ks.t TO team", "AUTHORIZE ON ks.t, SELECT ON ks.t"},
	{"REVOKE SELECT ON ks.t FROM team", "AUTHORIZE ON ks.t, SELECT ON ks.t"},
	{"LIST ROLES OF team", "DESCRIBE ON ALL ROLES"},
	{"LIST ALL PERMISSIONS", "DESCRIBE ON ALL ROLES"},
	{"LIST ALL PERMISSIONS OF team", "DESCRIBE ON ALL ROLES"},
	{"ADD IDENTITY 'spiffe://x' TO ROLE team", "CREATE ON ALL ROLES"},
	{"DROP IDENTITY IF EXISTS 'spiffe://x'", "DROP ON ALL ROLES"},
}

var openStatements = []string{
	"SELECT * FROM system.local", "SELECT * FROM system_schema.tables", "USE ks", "DESCRIBE KEYSPACE ks", "LIST ROLES", "LIST USERS",
	"LIST ALL PERMISSIONS OF ann", "DROP FUNCTION IF EXISTS ks.f", "DROP AGGREGATE IF EXISTS ks.a",
}

func TestEveryKindOfStatementIsGuardedOrOpen(t *testing.T) {
	statements, tried := slices.Clone(openStatements), map[string]bool{}
	for _, c := range guardedStatements {
		statements = append(statements, c.statement)
	}
	for _, statement := range statements {
		parsed, err := syntax.Parse(statement)
		must(t, err)
		tried[reflect.TypeOf(parsed.Statement).Elem().Name()] = true
	}
	source, err := os.ReadFile("../cql/syntax/syntax.go")
	must(t, err)
	kinds := map[string]bool{}
	for _, match := range regexp.MustCompile(`\(\*(\w+)\) statementNode`).FindAllSubmatch(source, -1) {
		kinds[string(match[1])] = true
	}
	same(t, tried, kinds)
}

func TestEveryStatementNeedsEachOfItsPermissions(t *testing.T) {
	t.Parallel()
	for _, c := range guardedStatements {
		t.Run(c.statement, func(t *testing.T) {
			t.Parallel()
			address, root := protectedServer(t)
			root.run("CREATE ROLE member", "GRANT team TO member", "CREATE TABLE ks.counts (k int PRIMARY KEY, n counter)")
			ann, needs := logIn(t, address, "ann", "secret"), strings.Split(c.needs, ", ")
			ann.expectUnauthorized(rawQuery(c.statement))
			for _, need := range needs {
				root.run("GRANT " + need + " TO ann")
			}
			for _, need := range needs {
				root.run("REVOKE " + need + " FROM ann")
				ann.expectUnauthorized(rawQuery(c.statement))
				root.run("GRANT " + need + " TO ann")
			}
			if slices.Contains([]string{newFunction, newAggregate, newTrigger}, c.statement) {
				ask[*message.Invalid](ann, rawQuery(c.statement))
			} else {
				ann.run(c.statement)
			}
		})
	}
}

func TestAGrantOnAllKeyspacesLeavesOutTheSystems(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("GRANT ALL ON ALL KEYSPACES TO ann")
	ann := logIn(t, address, "ann", "secret")
	for _, statement := range []string{
		"SELECT salted_hash FROM system_auth.roles", "SELECT * FROM system.prepared_statements", "SELECT * FROM system_views.clients",
		"ALTER KEYSPACE system_auth" + oneReplica, "GRANT SELECT ON system_auth.roles TO ann",
	} {
		ann.expectUnauthorized(rawQuery(statement))
	}
	ann.write(ann.encode(1, rawQuery("DROP KEYSPACE system_traces")))
	ann.expectError(primitive.ErrorCodeUnauthorized, "Cannot DROP <keyspace system_traces>")
	ann.run("CREATE KEYSPACE system_of_mine"+oneReplica, "SELECT * FROM system.local")
	same(t, len(ask[*message.RowsResult](ann, rawQuery("LIST SELECT ON system_auth.roles OF ann")).Data), 1)
}

func TestOnlySelectAndAlterCanBeGrantedOnTheSystemsKeyspaces(t *testing.T) {
	t.Parallel()
	_, root := protectedServer(t)
	for _, grant := range []string{
		"MODIFY ON system_auth.roles", "ALL ON KEYSPACE system", "AUTHORIZE ON ALL TABLES IN KEYSPACE system_traces",
	} {
		root.expectUnauthorized(rawQuery("GRANT " + grant + " TO ann"))
		root.run("REVOKE " + grant + " FROM ann")
	}
	root.run("GRANT ALTER ON KEYSPACE system_auth TO ann", "GRANT ALL ON KEYSPACE system_views TO ann",
		"GRANT CREATE ON ALL FUNCTIONS IN KEYSPACE system_auth TO ann")
}

func TestSomeStatementsAreForSuperusersAlone(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("GRANT ALL ON ALL ROLES TO ann", "GRANT ALL ON ALL KEYSPACES TO ann", "CREATE ROLE boss WITH SUPERUSER = true")
	ann := logIn(t, address, "ann", "secret")
	for _, statement := range []string{
		"CREATE ROLE mine WITH SUPERUSER = true", "ALTER ROLE team WITH SUPERUSER = true", "DROP ROLE boss",
	} {
		ann.expectUnauthorized(rawQuery(statement))
		root.run(statement)
	}
	ann.expectUnauthorized(rawQuery(newTrigger))
	ann.expectUnauthorized(rawQuery("DROP TRIGGER x ON ks.t"))
}

func TestAnyRoleMayReadTheSchemaAndChangeItsOwnPassword(t *testing.T) {
	t.Parallel()
	address, _ := protectedServer(t)
	ann := logIn(t, address, "ann", "secret")
	ann.run(openStatements...)
	ann.run("ALTER ROLE ann WITH PASSWORD = 'new'")
	logIn(t, address, "ann", "new")
	refuseLogin(t, address, "ann", "secret", "incorrect")
}

func TestAPreparedStatementIsCheckedForWhoeverRunsIt(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	ann := logIn(t, address, "ann", "secret")
	id := ask[*message.PreparedResult](root, &message.Prepare{Query: "DELETE FROM ks.t WHERE k = 1"}).PreparedQueryId
	for _, request := range []message.Message{
		&message.Execute{QueryId: id, Options: rawOptions()},
		&message.Batch{Consistency: primitive.ConsistencyLevelOne, Children: []*message.BatchChild{
			{Query: "DELETE FROM ks.second WHERE k = 1"}, {Id: id},
		}},
	} {
		root.run("GRANT MODIFY ON ks.second TO ann")
		ask[message.Result](root, request)
		ann.expectUnauthorized(request)
		root.run("GRANT MODIFY ON ks.t TO team", "GRANT team TO other", "GRANT other TO ann")
		ask[message.Result](ann, request)
		root.run("REVOKE team FROM other")
		ann.expectUnauthorized(request)
		root.run("REVOKE other FROM ann")
	}
}

func TestGrantsComeWithCreationAndGoWithADrop(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	ann := logIn(t, address, "ann", "secret")
	root.run("GRANT CREATE ON KEYSPACE ks TO ann")
	ann.run("CREATE TABLE ks.mine (k int PRIMARY KEY)", "SELECT * FROM ks.mine", "DROP TABLE ks.mine")
	root.run("CREATE TABLE ks.mine (k int PRIMARY KEY)", "GRANT SELECT ON ks.t TO ann")
	ann.run("CREATE TABLE IF NOT EXISTS ks.mine (k int PRIMARY KEY)", "SELECT * FROM ks.t")
	ann.expectUnauthorized(rawQuery("SELECT * FROM ks.mine"))
	root.run("DROP ROLE ann")
	ann.expectUnauthorized(rawQuery("SELECT * FROM ks.t"))
}

func TestOnlyUnmaskShowsAMaskedValue(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("INSERT INTO ks.t (k, card) VALUES (1, '4111')", "GRANT SELECT ON ks.t TO ann", "GRANT SELECT_MASKED ON ks.t TO ann")
	ann, query := logIn(t, address, "ann", "secret"), rawQuery("SELECT card FROM ks.t WHERE card = '4111'")
	same(t, string(ask[*message.RowsResult](ann, query).Data[0][0]), "****")
	root.run("GRANT UNMASK ON ks.t TO ann")
	same(t, string(ask[*message.RowsResult](ann, query).Data[0][0]), "4111")
}

func TestAWriteTimeDoesNotTellWhatAMaskedCollectionHolds(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("CREATE TABLE ks.hidden (k int PRIMARY KEY, s set<int> MASKED WITH DEFAULT, f frozen<set<int>> MASKED WITH DEFAULT)",
		"INSERT INTO ks.hidden (k, s, f) VALUES (1, {5, 6}, {5}) USING TIMESTAMP 7", "GRANT SELECT ON ks.hidden TO ann")
	query := rawQuery("SELECT JSON writetime(s) AS whole, writetime(s[5]) AS one, writetime(s[..5]) AS some, " +
		"writetime(s[4]) AS absent, writetime(f[5]) AS in_frozen FROM ks.hidden")
	same(t, string(ask[*message.RowsResult](logIn(t, address, "ann", "secret"), query).Data[0][0]),
		`{"whole": [7, 7], "one": null, "some": null, "absent": null, "in_frozen": null}`)
	same(t, string(ask[*message.RowsResult](root, query).Data[0][0]),
		`{"whole": [7, 7], "one": 7, "some": [7], "absent": null, "in_frozen": 7}`)
}
