package integration

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/server/node"
)

func TestRoleRowsScript(t *testing.T) {
	if *reference != "" && !*configured {
		t.Skip("the reference needs logins, and -configured to say so")
	}
	playScript(t, "role_rows", "testdata/logins/role_rows.txt", node.Config{Auth: true})
}

// jsonRows returns a line for each row of a SELECT JSON.
func (c *rawClient) jsonRows(selection string) string {
	c.t.Helper()
	var lines []string
	for _, row := range ask[*message.RowsResult](c, rawQuery("SELECT JSON "+selection)).Data {
		lines = append(lines, string(row[0]))
	}
	return strings.Join(lines, "\n")
}

func (c *rawClient) expectInvalid(statement, phrase string) {
	c.t.Helper()
	c.write(c.encode(1, rawQuery(statement)))
	c.expectError(primitive.ErrorCodeInvalid, phrase)
}

func insertLogin(name, hash string) string {
	return fmt.Sprintf("INSERT INTO system_auth.roles (role, can_login, is_superuser, salted_hash) VALUES ('%s', true, false, '%s')",
		name, hash)
}

func insertGrant(name, resource, permission string) string {
	return fmt.Sprintf("INSERT INTO system_auth.role_permissions (role, resource, permissions) VALUES ('%s', '%s', {'%s'})",
		name, resource, permission)
}

func TestWrittenRolesLogInWithTheirRightsOnEveryNode(t *testing.T) {
	t.Parallel()
	cluster, err := node.StartLocal(t.Context(), node.LocalConfig{
		Shape: node.Shape{Datacenters: []node.Datacenter{{Name: node.DefaultDatacenter, Nodes: 3}}, Racks: 1},
		First: netip.MustParseAddrPort("127.0.0.1:0"), Node: node.Config{CacheBytes: 8 << 20, Auth: true},
	})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	root, other := logIn(t, cluster.Members[0].Node().Addr(), "cassandra", "cassandra"), cluster.Members[1].Node().Addr()
	root.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)", insertGrant("team", "data/ks", "SELECT"))
	root.run(insertLogin("ann", cheapHash))
	ann, read := logIn(t, other, "ann", "secret"), "SELECT * FROM ks.t"
	root.run("INSERT INTO system_auth.role_members (role, member) VALUES ('team', 'ann')")
	ann.expectUnauthorized(rawQuery(read))

	join := ask[*message.PreparedResult](root, &message.Prepare{
		Query: "UPDATE system_auth.roles SET member_of = {'ann', 'team', 'nobody'} WHERE role = ?",
	}).PreparedQueryId
	ask[message.Result](root, &message.Batch{Consistency: primitive.ConsistencyLevelOne, Children: []*message.BatchChild{
		{Id: join, Values: rawOptions([]byte("ann")).PositionalValues}, {Id: join, Values: rawOptions([]byte("team")).PositionalValues},
	}})
	ann.run(read, "LIST ROLES", "LIST ALL PERMISSIONS OF ann")

	ann.traced(rawQuery(read))
	root.run("TRUNCATE system_traces.events")
	same(t, ann.jsonRows("* FROM system_traces.events"), "")
	same(t, ann.jsonRows("count(*) FROM system_traces.sessions"), `{"count": 1}`)
	root.run("TRUNCATE system_traces.sessions")
	ann.traced(rawQuery("LIST ROLES"))
	same(t, ann.jsonRows("parameters['query'] AS q FROM system_traces.sessions"), `{"q": "LIST ROLES"}`)
	ann.expectUnauthorized(rawQuery("TRUNCATE system_traces.sessions"))

	root.run("DELETE FROM system_auth.roles WHERE role = 'ann'", insertLogin("ann", cheapHash))
	ann.expectUnauthorized(rawQuery("SELECT * FROM system.local"))
	same(t, logIn(t, other, "ann", "secret").jsonRows("* FROM system_traces.sessions"), "")

	same(t, root.jsonRows("count(*) FROM system_views.gossip_info WHERE rpc_ready = 'true'"), `{"count": 3}`)
	root.run("CREATE KEYSPACE wide WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
		"CREATE TABLE wide.t (k int PRIMARY KEY)")
	must(t, cluster.Stop(t.Context(), cluster.Members[2]))
	root.run("INSERT INTO wide.t (k) VALUES (1)")
	same(t, root.jsonRows("status FROM system_views.pending_hints"), `{"status": "DOWN"}`)
}

func TestNoWriteToSystemAuthRaisesAnOrdinaryRole(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run(insertGrant("ann", "data/system_auth", "MODIFY"), "GRANT CREATE ON ALL ROLES TO ann", insertGrant("later", "data", "SELECT"))
	ann := logIn(t, address, "ann", "secret")
	ann.expectUnauthorized(rawQuery("UPDATE system_auth.roles SET is_superuser = true WHERE role = 'ann'"))
	ann.expectUnauthorized(rawQuery("TRUNCATE system_auth.role_permissions"))
	ann.run(createLogin("later"))
	logIn(t, address, "later", "secret").expectUnauthorized(rawQuery("SELECT * FROM ks.t"))
}

func TestARefusedWriteToSystemAuthChangesNothing(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	for statement, phrase := range map[string]string{
		insertGrant("ann", "date/ks", "SELECT"):                       "not valid for any resource type",
		insertGrant("ann", "data/ks", "select"):                       "not a permission",
		insertLogin("bob", strings.Replace(cheapHash, "04", "20", 1)): "cost above",
		insertLogin("bob", cheapHash) + " USING TTL 5":                "TTL",
		insertLogin("bob", cheapHash) + " USING TIMESTAMP 5":          "USING TIMESTAMP",
		"INSERT INTO ks.t (k) VALUES (1)":                             "mixes system tables",
		"DELETE FROM system.local WHERE key = 'local'":                "This change to system.local",
	} {
		root.expectInvalid("BEGIN BATCH DELETE FROM system_auth.roles WHERE role = 'ann'; "+statement+"; APPLY BATCH", phrase)
	}
	logIn(t, address, "ann", "secret")

	reply := root.traced(rawQuery(insertLogin("ann", strings.Replace(cheapHash, "2a", "2b", 1))))
	expectPhrase(t, strings.Join(reply.Body.Warnings, ""), "no password will log it in")
	refuseLogin(t, address, "ann", "secret", "incorrect")
	same(t, root.jsonRows("parameters['query'] AS q FROM system_traces.sessions"), `{"q": "INSERT *** system_auth ***"}`)
}

func TestRolesWrittenWithoutLoginsServeOnceThereAreSome(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	restart := func(config node.Config, use func(address string)) {
		config.Dir = dir
		server := startNode(t, config)
		use(server.Addr())
		must(t, server.Close())
	}
	restart(node.Config{}, func(address string) {
		startRaw(t, address, v4).run(insertLogin("ann", cheapHash), insertGrant("later", "data", "SELECT"),
			"UPDATE system_auth.roles SET member_of = {'team'} WHERE role = 'ann'")
	})
	restart(node.Config{Auth: true, Logins: auth.Options{Password: "forgotten"}}, func(address string) {
		logIn(t, address, "ann", "secret")
		root := logIn(t, address, "cassandra", "forgotten")
		same(t, root.jsonRows("role FROM system_auth.role_permissions"), `{"role": "later"}`)
		same(t, root.jsonRows("* FROM system_auth.role_members"), "")
	})
	restart(node.Config{}, func(address string) {
		startRaw(t, address, v4).run("UPDATE system_auth.roles SET salted_hash = '" + cheapHash + "' WHERE role = 'cassandra'")
	})
	restart(node.Config{Auth: true}, func(address string) {
		logIn(t, address, "cassandra", "secret").run("DELETE FROM system_auth.roles WHERE role = 'cassandra'")
	})
	restart(node.Config{Auth: true}, func(address string) { refuseLogin(t, address, "cassandra", "cassandra", "incorrect") })
}

func TestARoleSeesOnlyItsOwnStatements(t *testing.T) {
	t.Parallel()
	address := startNode(t, node.Config{Auth: true, TestControls: true}).Addr()
	root := logIn(t, address, "cassandra", "cassandra")
	root.run(createKeyspace, "CREATE TABLE ks.t (k text PRIMARY KEY)", createLogin("ann"),
		"GRANT SELECT ON KEYSPACE system_views TO ann", "GRANT SELECT ON KEYSPACE system TO ann",
		"INSERT INTO system_cassd.faults (name, pattern, delay) VALUES ('slow', 'private', '1m')")
	const private, queries = "SELECT * FROM ks.t WHERE k = 'private'", "task FROM system_views.queries"
	ask[*message.PreparedResult](root, &message.Prepare{Query: private})
	held := logIn(t, address, "cassandra", "cassandra")
	held.write(held.encode(1, rawQuery(private)))
	eventually(t, "the held query is listed", func() bool { return strings.Contains(root.jsonRows(queries), private) })

	ann := logIn(t, address, "ann", "secret")
	same(t, ann.jsonRows(queries), `{"task": "QUERY SELECT JSON `+queries+` at consistency ONE"}`)
	same(t, ann.jsonRows("* FROM system.prepared_statements"), "")
	expectPhrase(t, root.jsonRows("* FROM system.prepared_statements"), private)
	root.run("TRUNCATE system_cassd.faults")
}

func TestTheClusterNameCanBeWritten(t *testing.T) {
	t.Parallel()
	c := startRaw(t, startNode(t, node.Config{}).Addr(), v4)
	c.run("UPDATE system.local SET cluster_name = 'Renamed' WHERE key = 'local'")
	same(t, c.jsonRows("cluster_name FROM system.local"), `{"cluster_name": "Renamed"}`)
	c.expectInvalid("UPDATE system.local SET rack = 'other' WHERE key = 'local'", "This change to system.local")
}

func TestSystemAuthMustBeInEveryDatacenter(t *testing.T) {
	t.Parallel()
	cluster, err := node.StartLocal(t.Context(), node.LocalConfig{
		Shape: node.Shape{Datacenters: []node.Datacenter{{Name: "east", Nodes: 1}, {Name: "west", Nodes: 1}}, Racks: 1},
		First: netip.MustParseAddrPort("127.0.0.1:0"), Node: node.Config{CacheBytes: 8 << 20},
	})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	const replication = " WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 1"
	c := startRaw(t, cluster.Members[0].Node().Addr(), v4)
	c.run("ALTER KEYSPACE system_traces"+replication+"}", "ALTER KEYSPACE system_auth"+replication+", 'west': 1}")
	c.write(c.encode(1, rawQuery("ALTER KEYSPACE system_auth"+replication+"}")))
	c.expectError(primitive.ErrorCodeConfigError, "must be present in replication options for keyspace system_auth: [west]")
	startRaw(t, cluster.Members[1].Node().Addr(), v4).run("SELECT * FROM system_auth.roles")
}

func TestWritingARoleAgainKeepsItsDatacenters(t *testing.T) {
	t.Parallel()
	root := logIn(t, startNode(t, node.Config{Auth: true, Logins: auth.Options{ChecksDatacenters: true}}).Addr(), "cassandra", "cassandra")
	root.run(createLogin("ann") + " AND ACCESS TO DATACENTERS {'datacenter1'}")
	for _, statement := range []string{"DELETE FROM system_auth.roles WHERE role = 'ann'", insertLogin("ann", cheapHash)} {
		root.run(statement)
		same(t, root.jsonRows("dcs FROM system_auth.network_permissions WHERE role = 'roles/ann'"), `{"dcs": ["datacenter1"]}`)
	}
}

func TestPagingThroughRunningQueriesEnds(t *testing.T) {
	session, rows := connect(t, startManaged(t, node.Config{}).Addr()), 0
	iter := session.Query("SELECT thread_id FROM system_views.queries").PageSize(1).Iter()
	for id := ""; rows < 5 && iter.Scan(&id); {
		rows++
	}
	must(t, iter.Close())
	if rows == 0 || rows == 5 {
		t.Errorf("got %d rows", rows)
	}
}
