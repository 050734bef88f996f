package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/server/node"
)

func clientUnder(t *testing.T, yaml string) *rawClient {
	loaded, err := config.Load(config.Sources{File: filepath.Join(folderWith(t, "cassandra.yaml", yaml), "cassandra.yaml")})
	must(t, err)
	return startRaw(t, startNode(t, node.Config{Settings: &loaded.CQL}).Addr(), v4)
}

func TestOnlyTheStatementThatNeedsALackingFeatureIsRefused(t *testing.T) {
	t.Parallel()
	c := clientUnder(t, "cdc_enabled: true\ntransient_replication_enabled: true\ndrop_compact_storage_enabled: true\n"+
		"partitioner: ByteOrderedPartitioner")
	c.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY) WITH cdc = false", "SELECT k FROM ks.t WHERE token(k) > 0",
		"CREATE TABLE ks.compact (k int PRIMARY KEY, v int) WITH COMPACT STORAGE")
	for statement, phrase := range map[string]string{
		"CREATE TABLE ks.u (k int PRIMARY KEY) WITH cdc = true": "(CDC), which cassd lacks",
		"ALTER TABLE ks.t WITH cdc = true":                      "(CDC), which cassd lacks",
		"ALTER TABLE ks.compact DROP COMPACT STORAGE":           "STORAGE, which cassd lacks",
		"ALTER TABLE ks.t DROP COMPACT STORAGE":                 "on table without COMPACT STORAGE",
		"SELECT k FROM ks.t WHERE token(k) > token(1)":          "ByteOrderedPartitioner, which cassd lacks",
		"SELECT max(token(k)) FROM ks.t":                        "ByteOrderedPartitioner, which cassd lacks",

		"ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': '3/1'}": "replication, which cassd lacks",
	} {
		c.refused(rawQuery(statement), primitive.ErrorCodeInvalid, phrase)
	}
}

// The answers are those that Cassandra 5.0.9 gave.
func TestSettingsThatChangeStatements(t *testing.T) {
	t.Parallel()
	c := clientUnder(t, "use_statements_enabled: false\ndefault_secondary_index_enabled: false\nuse_deterministic_table_id: true")
	c.run("CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE k.t (k int PRIMARY KEY, v int)", "INSERT INTO k.t (k) VALUES (1)",
		"CREATE INDEX ON k.t (v) USING 'legacy_local_table'")
	c.refused(rawQuery("USE k"), primitive.ErrorCodeInvalid, "USE statements prohibited")
	c.refused(&message.Prepare{Query: "USE k"}, primitive.ErrorCodeInvalid, "USE statements prohibited")
	c.refused(rawQuery("CREATE INDEX ON k.absent (v)"), primitive.ErrorCodeInvalid, "Must specify index implementation via USING")
	c.run("DROP TABLE k.t", "CREATE TABLE k.t (k int PRIMARY KEY, v int)")
	same(t, uuid.UUID(c.firstValue("SELECT id FROM system_schema.tables WHERE keyspace_name = 'k'")).String(),
		"06e33658-7b90-34e8-a5aa-e7cc19bd9b6a")
	same(t, len(ask[*message.RowsResult](c, rawQuery("SELECT * FROM k.t")).Data), 0)
}

func TestAdmissionNarrowsTheClients(t *testing.T) {
	t.Parallel()
	for _, admission := range []frontend.Admission{{Max: 2}, {MaxPerAddress: 2}} {
		address := startNode(t, node.Config{Admission: admission}).Addr()
		startRaw(t, address, v4)
		last := startRaw(t, address, v4)
		dialRaw(t, address, v4).expectClosed()
		last.run("SELECT key FROM system.local")
	}
	address := startNode(t, node.Config{Admission: frontend.Admission{NewestProtocolOnly: true}}).Addr()
	dialRaw(t, address, v4).refused(message.NewStartup(), primitive.ErrorCodeProtocolError, "Rejecting Protocol Version 4/v4 < 5/v5.")
	startRaw(t, address, v5)
}

// The answers are those that Cassandra 5.0.9 gave.
func TestRolesAreKeptToTheirDatacenters(t *testing.T) {
	t.Parallel()
	logins := auth.Options{ChecksDatacenters: true, AllowAll: true}
	r := startManagedRing(t,
		node.Config{Datacenter: "east", Auth: true, Logins: logins}, node.Config{Datacenter: "west", Auth: true, Logins: logins})
	east, west := r.nodes[0], r.nodes[1]
	root, withLogin := logIn(t, east.Addr(), "cassandra", "cassandra"), " WITH LOGIN = true AND PASSWORD = 'ann'"
	root.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)",
		"CREATE ROLE ann"+withLogin+" AND ACCESS TO DATACENTERS {'west', 'east'}", "CREATE ROLE bob WITH LOGIN = true",
		"CREATE ROLE boss"+withLogin+" AND SUPERUSER = true AND ACCESS TO DATACENTERS {'east'}",
		"CREATE ROLE team WITH ACCESS TO DATACENTERS {'east'}", "GRANT team TO bob")
	column := func(statement string, index int) string {
		var values []string
		for _, row := range ask[*message.RowsResult](root, rawQuery(statement)).Data {
			values = append(values, string(row[index]))
		}
		return strings.Join(values, "; ")
	}
	same(t, column("LIST ROLES", 4), "east, west"+strings.Repeat("; ALL", 3)+"; n/a")
	same(t, column("LIST USERS", 2), "east, west"+strings.Repeat("; ALL", 3))
	const keys = "('roles/ann', 'roles/bob', 'roles/cassandra')"
	same(t, column("SELECT toJson(dcs) FROM system_auth.network_permissions WHERE role IN "+keys, 0), `["east", "west"]; []`)
	root.refused(rawQuery("ALTER ROLE ann WITH ACCESS TO DATACENTERS {'north'}"), primitive.ErrorCodeInvalid, "must be valid datacenters")

	const read, shutOut = "SELECT key FROM system.local", "You do not have access to this datacenter (west)"
	open := logIn(t, west.Addr(), "ann", "ann")
	open.run(read)
	open.refused(rawQuery("ALTER ROLE ann WITH ACCESS TO ALL DATACENTERS"), primitive.ErrorCodeUnauthorized, "Only superusers")
	root.run("ALTER ROLE ann WITH ACCESS TO DATACENTERS {'east'}", "ALTER ROLE ann WITH LOGIN = true")
	for _, c := range []*rawClient{open, logIn(t, west.Addr(), "ann", "ann")} {
		for _, statement := range []string{read, "USE ks", "LIST ROLES", "INSERT INTO ks.t (k) VALUES (1)", "DROP TABLE ks.t"} {
			c.refused(rawQuery(statement), primitive.ErrorCodeUnauthorized, shutOut)
		}
		c.run("DESCRIBE KEYSPACES")
	}
	_, err := west.dumpAs("ann", dump.Request{Keyspace: "ks", Table: "t"})
	expectError(t, err, shutOut)
	logIn(t, east.Addr(), "ann", "ann").run(read)
	logIn(t, west.Addr(), "boss", "ann").run(read)

	root.run("ALTER ROLE ann WITH ACCESS TO ALL DATACENTERS")
	open.run(read)
	root.run("UPDATE system_auth.network_permissions SET dcs = {'east'} WHERE role = 'roles/ann'")
	open.refused(rawQuery(read), primitive.ErrorCodeUnauthorized, shutOut)
	root.run("DELETE FROM system_auth.network_permissions WHERE role = 'roles/ann'")
	open.run(read)
	root.run("DELETE FROM system_auth.roles WHERE role = 'team'",
		"INSERT INTO system_auth.roles (role, can_login, is_superuser) VALUES ('team', true, false)")
	same(t, column("LIST ROLES OF team", 4), "east")
	root.run("ALTER ROLE ann WITH LOGIN = false")
	open.refused(rawQuery(read), primitive.ErrorCodeUnauthorized, shutOut)
}
