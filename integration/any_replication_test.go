package integration

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cassdtest"
	"github.com/cassd/cassd/server/node"
)

// outcome is what a client learns of a request's consistency.
func outcome(query *gocql.Query) string {
	rows := query.Iter()
	warnings, err := rows.Warnings(), rows.Close()
	if refusal, is := errors.AsType[*gocql.RequestErrUnavailable](err); is {
		return fmt.Sprintf("%s: %d of %d", refusal.Message(), refusal.Alive, refusal.Required)
	}
	return fmt.Sprint(err, warnings)
}

func TestOneNodeAnswersAsTheRingThatItStandsFor(t *testing.T) {
	cluster := cassdtest.StartCluster(t, cassdtest.WithDatacenter("eu-west", 3), cassdtest.WithDatacenter("us-east", 2))
	whole := connect(t, cluster.Addrs()[0], func(c *gocql.ClusterConfig) {
		c.Dialer, c.HostFilter = cluster, gocql.WhiteListHostFilter("127.0.0.1")
	})
	alone := connect(t, startNode(t, node.Config{AnyReplication: true, Datacenter: "eu-west"}).Addr())
	const network = "'class': 'NetworkTopologyStrategy', "
	refusals := 0
	for i, replication := range []string{
		network + "'eu-west': 3, 'us-east': 2", network + "'eu-west': 2", network + "'eu-west': 1, 'us-east': 1",
		network + "'eu-west': 0, 'us-east': 2", "'class': 'SimpleStrategy', 'replication_factor': 5",
		"'class': 'SimpleStrategy', 'replication_factor': 0",
	} {
		compare := func(statement string, level gocql.Consistency, serial gocql.SerialConsistency) {
			text := strings.ReplaceAll(statement, "KS", fmt.Sprint("ks", i))
			got := outcome(alone.Query(text).Consistency(level).SerialConsistency(serial))
			if want := outcome(whole.Query(text).Consistency(level).SerialConsistency(serial)); got != want {
				t.Errorf("{%s} at %s and %s: %s\ngot  %s\nwant %s", replication, level, serial, text, got, want)
			}
			refusals += strings.Count(got, "Cannot achieve")
		}
		for _, statement := range []string{
			"CREATE KEYSPACE KS WITH replication = {" + replication + "}",
			"CREATE TABLE KS.t (k int PRIMARY KEY, v int)", "CREATE TABLE KS.n (k int PRIMARY KEY, v counter)",
		} {
			compare(statement, gocql.One, gocql.Serial)
		}
		shown := fmt.Sprintf("SELECT toJson(replication) FROM system_schema.keyspaces WHERE keyspace_name = 'ks%d'", i)
		same(t, firstColumn(t, alone, shown), firstColumn(t, whole, shown))
		for level := gocql.Any; level <= gocql.LocalOne; level++ {
			if i == 4 && (level == gocql.LocalQuorum || level == gocql.LocalOne || level == gocql.Consistency(gocql.LocalSerial)) {
				continue // this ring has SimpleStrategy's replicas in two datacenters
			}
			for _, statement := range []string{
				"SELECT * FROM KS.t WHERE k = 1", "SELECT * FROM KS.t WHERE k IN (1, 2)", "INSERT INTO KS.t (k, v) VALUES (1, 1)",
				"UPDATE KS.n SET v = v + 1 WHERE k = 1", "UPDATE KS.t SET v = 2 WHERE k = 1 IF EXISTS",
				"BEGIN BATCH DELETE FROM KS.t WHERE k = 2; DELETE FROM KS.t WHERE k = 3; APPLY BATCH",
			} {
				compare(statement, level, gocql.Serial)
			}
			compare("INSERT INTO KS.t (k) VALUES (4) IF NOT EXISTS", level, gocql.LocalSerial)
		}
	}
	same(t, refusals > 0, true)
}

func TestClientsAreWhereTheKeyspaceIsUnlessTheDatacenterIsNamed(t *testing.T) {
	const schema = `CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 2};
		CREATE TABLE ks.t (k int PRIMARY KEY);`
	start := func(options ...cassdtest.Option) *gocql.Session {
		return connect(t, cassdtest.Start(t, append(options, cassdtest.WithAnyReplication(), cassdtest.WithCQL(schema))...).Addr())
	}
	unnamed, named := start(), start(cassdtest.WithLocalDatacenter(node.DefaultDatacenter))
	for _, statement := range []string{"SELECT * FROM ks.t", "INSERT INTO ks.t (k) VALUES (1)", "DELETE FROM ks.t WHERE k = 1 IF EXISTS"} {
		for _, level := range []gocql.Consistency{gocql.LocalOne, gocql.LocalQuorum} {
			same(t, outcome(unnamed.Query(statement).Consistency(level).SerialConsistency(gocql.LocalSerial)), "<nil> []")
			expectPhrase(t, outcome(named.Query(statement).Consistency(level).SerialConsistency(gocql.LocalSerial)), ": 0 of 1")
		}
		same(t, outcome(unnamed.Query(statement).Consistency(gocql.Three)), "Cannot achieve consistency level THREE: 2 of 3")
	}
	const spreadLogins = "ALTER KEYSPACE system_auth WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 3}"
	execute(t, unnamed, spreadLogins)
	expectPhrase(t, outcome(named.Query(spreadLogins)), "have active nodes")
}

func TestAStoreForAnyReplicationOpensWithoutTheFlag(t *testing.T) {
	dir := t.TempDir()
	first := startNode(t, node.Config{Dir: dir, AnyReplication: true})
	must(t, first.RunCQL(t.Context(), "script", `
		CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 300};
		CREATE TABLE ks.t (k int PRIMARY KEY); INSERT INTO ks.t (k) VALUES (7);`))
	must(t, first.Close())

	_, err := node.Start(node.Config{Dir: dir, AnyReplication: true, Ring: node.RingConfig{Seeds: []string{"127.0.0.1"}}})
	expectPhrase(t, fmt.Sprint(err), "cannot have seeds")

	log := new(logBuffer)
	session := connect(t, startNode(t, node.Config{Dir: dir, Logger: slog.New(slog.NewTextHandler(log, nil))}).Addr())
	for range 2 {
		same(t, outcome(session.Query("SELECT k FROM ks.t")), "Cannot achieve consistency level QUORUM: 0 of 151")
	}
	same(t, strings.Count(log.String(), "--any-replication"), 1)
	execute(t, session, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1}")
	same(t, firstColumn(t, session, "SELECT k FROM ks.t"), "7")
}
