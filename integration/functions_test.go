package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/server/node"
	"github.com/cassd/cassd/tools/datacopy"
)

const (
	returnsInt = " CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return 1;'"
	notRun     = "cassd runs no user-defined functions or aggregates"
)

var schemaWithFunctions = []string{
	createKeyspace,
	"CREATE TYPE ks.point (x int)",
	"CREATE FUNCTION ks.plus(a int, b int)" + returnsInt,
	`CREATE FUNCTION ks."Norm"(p point) CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return 1; // it''s $$'`,
	"CREATE AGGREGATE ks.total(int) SFUNC plus STYPE int INITCOND 0",
	"CREATE TABLE ks.t (k int PRIMARY KEY, v int, pin int MASKED WITH plus(1))",
}

func withFunctions(c node.Config) node.Config {
	c.Settings = new(request.DefaultSettings())
	c.Settings.Functions = true
	return c
}

// column returns one column of a statement's answer, with a line for each row.
func (c *rawClient) column(statement string, i int) string {
	c.t.Helper()
	var cells []string
	for _, row := range ask[*message.RowsResult](c, rawQuery(statement)).Data {
		cells = append(cells, string(row[i]))
	}
	return strings.Join(cells, "\n")
}

func TestFunctionsScript(t *testing.T) {
	if *reference != "" && !*configured {
		t.Skip("the reference needs testdata/functions/cassandra.yaml, and -configured to say so")
	}
	loaded, err := config.Load(config.Sources{File: "testdata/functions/cassandra.yaml"})
	must(t, err)
	playScript(t, "user_functions", "testdata/functions/answers.txt", node.Config{Settings: &loaded.CQL})
}

func TestCallsArePreparedAndThenRefused(t *testing.T) {
	server := startNode(t, withFunctions(node.Config{}))
	startRaw(t, server.Addr(), v4).run(schemaWithFunctions...)
	for _, address := range []string{server.Addr(), startProxy(t, node.Config{}, server.Addr()).Addr()} {
		c := startRaw(t, address, v4)
		for _, statement := range []string{
			"SELECT plus(k, v) FROM ks.t", "SELECT total(v) FROM ks.t WHERE k = 1", "SELECT max(ks.plus(1, 2)) FROM ks.t",
			"SELECT JSON plus(max(v), 1) FROM ks.t", "SELECT v FROM ks.t WHERE k = plus(1, 2)",
			`INSERT INTO ks.t (k, v) VALUES (1, "Norm"({x: 1}))`, "UPDATE ks.t SET v = 1 WHERE k = 1 IF v = plus(1, 2)",
			"BEGIN BATCH INSERT INTO ks.t (k) VALUES (1); DELETE FROM ks.t WHERE k = plus(1, 2) APPLY BATCH",
		} {
			c.refused(rawExecute(ask[*message.PreparedResult](c, &message.Prepare{Query: statement})), primitive.ErrorCodeInvalid, notRun)
		}
		same(t, c.column("SELECT k FROM ks.t", 0), "")
	}
}

func TestScriptedFunctionsNeedTheirSwitch(t *testing.T) {
	const scripted = "CREATE FUNCTION ks.f(a int) CALLED ON NULL INPUT RETURNS int LANGUAGE %s AS 'a'"
	settings := withFunctions(node.Config{})
	settings.Settings.ScriptedFunctions = true
	c := startRaw(t, startWithTable(t, settings).Addr(), v4)
	c.refused(rawQuery(fmt.Sprintf(scripted, "lua")), primitive.ErrorCodeInvalid, "Invalid language 'lua'")
	c.write(c.encode(1, rawQuery(fmt.Sprintf(scripted, "JavaScript"))))
	same(t, c.receive().Body.Warnings, []string{"Cassandra 5.0 and later refuse functions in javascript: only Java remains."})
	same(t, c.column("SELECT language FROM system_schema.functions", 0), "javascript")
}

func TestAMaskKeepsAFunctionThatTakesAWiderType(t *testing.T) {
	c := startRaw(t, startNode(t, withFunctions(node.Config{})).Addr(), v4)
	c.run(createKeyspace, "CREATE FUNCTION ks.hide(v blob)"+returnsInt, "CREATE TABLE ks.t (k int PRIMARY KEY, v int MASKED WITH hide())")
	c.run("CREATE FUNCTION ks.hide(v int)"+returnsInt, "DROP FUNCTION ks.hide(int)")
	c.refused(rawQuery("DROP FUNCTION ks.hide"), primitive.ErrorCodeInvalid, "still referenced by column masks in tables t")
}

func TestChangesToFunctionsAreAnnounced(t *testing.T) {
	address := startNode(t, withFunctions(node.Config{})).Addr()
	author, listener := startRaw(t, address, v4), startRaw(t, address, v4)
	author.run(schemaWithFunctions[:3]...)
	ask[*message.Ready](listener, &message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}})
	spell := func(c message.SchemaChangeEvent) string {
		return fmt.Sprintf("%s %s %s%v", string(c.ChangeType), string(c.Target), c.Object, c.Arguments)
	}
	for _, step := range [][]string{
		{"CREATE FUNCTION ks.norm(p point, t tuple<int>)" + returnsInt, "CREATED FUNCTION norm[point frozen<tuple<int>>]"},
		{"CREATE OR REPLACE FUNCTION ks.plus(x int, y int)" + returnsInt, "UPDATED FUNCTION plus[int int]"},
		{"CREATE AGGREGATE ks.total(int) SFUNC plus STYPE int", "CREATED AGGREGATE total[int]"},
		{"ALTER TYPE ks.point ADD y int", "UPDATED TYPE point[]", "UPDATED FUNCTION norm[point frozen<tuple<int>>]"},
		{"DROP FUNCTION ks.norm", "DROPPED FUNCTION norm[point frozen<tuple<int>>]"},
	} {
		same(t, spell(message.SchemaChangeEvent(*ask[*message.SchemaChangeResult](author, rawQuery(step[0])))), step[1])
		for _, event := range step[1:] {
			same(t, spell(*expect[*message.SchemaChangeEvent](listener)), event)
		}
	}
	ask[*message.VoidResult](author, rawQuery("CREATE OR REPLACE FUNCTION ks.plus(x int, y int)"+returnsInt))
	old := ask[*message.SchemaChangeResult](startRaw(t, address, v3), rawQuery("CREATE FUNCTION ks.one()"+returnsInt))
	same(t, spell(message.SchemaChangeEvent(*old)), "UPDATED KEYSPACE []")
	author.run("DROP KEYSPACE ks")
	for _, event := range []string{
		"CREATED FUNCTION one[]", "DROPPED AGGREGATE total[int]", "DROPPED FUNCTION one[]", "DROPPED FUNCTION plus[int int]",
	} {
		same(t, spell(*expect[*message.SchemaChangeEvent](listener)), event)
	}
}

func TestPermissionsOnFunctions(t *testing.T) {
	address := startNode(t, withFunctions(node.Config{Auth: true})).Addr()
	root := logIn(t, address, "cassandra", "cassandra")
	root.run(schemaWithFunctions...)
	root.run(createLogin("ann"), "GRANT SELECT ON ks.t TO ann", "INSERT INTO ks.t (k, pin) VALUES (1, 1234)")
	ann := logIn(t, address, "ann", "secret")
	lacks := func(statement, what string) {
		t.Helper()
		ann.refused(rawQuery(statement), primitive.ErrorCodeUnauthorized, "User ann has no "+what)
	}
	lacks("CREATE OR REPLACE FUNCTION ks.mine()"+returnsInt, "CREATE permission on <all functions in ks>")
	lacks("CREATE OR REPLACE FUNCTION ks.plus(a int, b int)"+returnsInt, "ALTER permission on <function ks.plus(int, int)>")
	lacks("DROP AGGREGATE ks.total", "DROP permission on <function ks.total(int)>")
	lacks("SELECT total(v) FROM ks.t", "EXECUTE permission on <function ks.total(int)>")
	root.run("GRANT EXECUTE ON FUNCTION ks.total(int) TO ann", "GRANT CREATE ON ALL FUNCTIONS TO ann")
	lacks("SELECT total(v) FROM ks.t", "EXECUTE permission on <function ks.plus(int, int)>")
	lacks("CREATE AGGREGATE ks.mine(int) SFUNC plus STYPE int", "EXECUTE permission on <function ks.plus(int, int)>")
	root.run("REVOKE EXECUTE ON FUNCTION ks.total(int) FROM ann", "REVOKE CREATE ON ALL FUNCTIONS FROM ann")
	root.refused(rawQuery("GRANT EXECUTE ON FUNCTION ks.plus(int) TO ann"), primitive.ErrorCodeSyntaxError, "doesn't exist")
	root.refused(rawQuery("LIST ALL ON FUNCTION ks.plus(int)"), primitive.ErrorCodeInvalid, "<function ks.plus(int)> doesn't exist")

	ann.refused(rawQuery("SELECT pin FROM ks.t"), primitive.ErrorCodeInvalid, notRun)
	same(t, root.firstValue("SELECT pin FROM ks.t"), intBytes(1234))

	root.run(`GRANT EXECUTE ON FUNCTION ks."Norm"(point) TO ann`, "ALTER TYPE ks.point ADD y int")
	ann.refused(rawQuery(`SELECT "Norm"(null) FROM ks.t`), primitive.ErrorCodeInvalid, notRun)
	same(t, root.column("LIST ALL OF ann", 2), "<table ks.t>\n<function ks.Norm(point)>")
	root.run(`DROP FUNCTION ks."Norm"`, "GRANT CREATE ON ALL FUNCTIONS IN KEYSPACE ks TO ann")
	ann.run("CREATE FUNCTION ks.mine(a int)" + returnsInt)
	same(t, root.column("LIST ALL ON FUNCTION ks.mine(int) OF ann NORECURSIVE", 3), "ALTER\nDROP\nAUTHORIZE\nEXECUTE")
	same(t, root.column("SELECT resource FROM system_auth.role_permissions WHERE role = 'ann'", 0),
		"data/ks/t\nfunctions/ks\nfunctions/ks/mine[org.apache.cassandra.db.marshal.Int32Type]")
	root.run("DROP KEYSPACE ks")
	same(t, root.column("SELECT resource FROM system_auth.role_permissions WHERE role = 'ann'", 0), "")
}

func TestFunctionsAndCompositesAreStoredAndCopied(t *testing.T) {
	const values = "SELECT c FROM ks.wide"
	stored := withFunctions(node.Config{Dir: t.TempDir(), TestControls: true})
	first := startNode(t, stored)
	c := startRaw(t, first.Addr(), v4)
	c.run(schemaWithFunctions...)
	c.run("CREATE TABLE ks.wide (k int, c 'DynamicCompositeType(S=>ReversedType(UTF8Type),i=>Int32Type)', PRIMARY KEY (k, c))")
	for _, text := range []string{"S@a", "S@b:i@1", "i@-1", "i@1"} {
		c.run("INSERT INTO ks.wide (k, c) VALUES (1, '" + text + "')")
	}
	described, rows := c.column("DESCRIBE KEYSPACE ks", 3), c.column(values, 0)
	c.run("INSERT INTO system_cassd.checkpoints (name) VALUES ('whole')", "DROP AGGREGATE ks.total")
	must(t, first.Close())

	source := startNode(t, stored).Addr()
	c = startRaw(t, source, v4)
	same(t, c.column("DESCRIBE AGGREGATES", 2), "")
	c.run("UPDATE system_cassd.control SET value = 'whole' WHERE name = 'restore'")
	same(t, c.column("DESCRIBE KEYSPACE ks", 3), described)

	copyTo := func(target node.Config, tables ...string) *rawClient {
		address := startNode(t, target).Addr()
		options := datacopy.Options{Tables: tables, Verify: true}
		options.From.Config, options.To.Config = client.Config{Address: source}, client.Config{Address: address}
		must(t, datacopy.Run(t.Context(), options))
		return startRaw(t, address, v4)
	}
	whole := copyTo(withFunctions(node.Config{}))
	same(t, whole.column("DESCRIBE KEYSPACE ks", 3), described)
	same(t, whole.column(values, 0), rows)
	same(t, copyTo(withFunctions(node.Config{}), "t").column("DESCRIBE FUNCTIONS", 2), "plus(int, int)")
	c.run("DROP TABLE ks.t")
	same(t, copyTo(node.Config{}).column(values, 0), rows)
}

func TestAVerificationEndsByCountingTheFunctionsThatDiffer(t *testing.T) {
	source, target := startNode(t, withFunctions(node.Config{})).Addr(), startNode(t, withFunctions(node.Config{})).Addr()
	startRaw(t, source, v4).run(schemaWithFunctions...)
	pair := copyPair{t: t, from: client.Config{Address: source}, to: client.Config{Address: target}}
	verification := func() string {
		var log logBuffer
		pair.copies(datacopy.Options{VerifyOnly: true, Log: &log})
		return log.String()
	}
	pair.copies(datacopy.Options{})
	same(t, strings.HasSuffix(verification(), "The target agrees with the source.\n"), true)

	startRaw(t, target, v4).run("DROP AGGREGATE ks.total", "CREATE OR REPLACE FUNCTION ks.plus(x int, y int)"+returnsInt)
	log := verification()
	for _, line := range []string{
		"The target lacks aggregate ks.total(int).", "The target has another definition of function ks.plus(int, int).",
		"The rows agree, but the target lacks or has another definition of 2 functions.",
	} {
		if !strings.Contains(log, line) {
			t.Errorf("the log lacks %q:\n%s", line, log)
		}
	}
}
