package cassdtest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cassdtest"
)

const productionSchema = `
	CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 3, 'us-east': 2};
	CREATE TABLE shop.carts (id int PRIMARY KEY, item text);`

func folderOf(t *testing.T, namesAndTexts ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		must(t, os.WriteFile(filepath.Join(folder, namesAndTexts[i]), []byte(namesAndTexts[i+1]), 0o600))
	}
	return folder
}

func yamlOf(t *testing.T, text string) cassdtest.Option {
	return cassdtest.WithConfig(filepath.Join(folderOf(t, "cassandra.yaml", text), "cassandra.yaml"))
}

func open(t *testing.T, config *gocql.ClusterConfig) *gocql.Session {
	session, err := config.CreateSession()
	must(t, err)
	t.Cleanup(session.Close)
	return session
}

func TestProductionsSchemaAndClientRunUnchanged(t *testing.T) {
	migrations := folderOf(t, "V2__schema.cql", productionSchema, "U2__schema.cql", "DROP KEYSPACE shop;",
		"V10__rows.cql", "INSERT INTO shop.carts (id, item) VALUES (1, 'tea');")
	server := cassdtest.Start(t, cassdtest.WithAnyReplication(), cassdtest.WithLocalDatacenter("eu-west"),
		cassdtest.WithInit(migrations), cassdtest.WithCQL("INSERT INTO shop.carts (id) VALUES (2) USING TTL 3600"))
	config := gocql.NewCluster(server.Addr())
	config.Keyspace, config.Consistency = "shop", gocql.LocalQuorum
	config.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.DCAwareRoundRobinPolicy("eu-west"))
	config.HostFilter = gocql.DataCentreHostFilter(server.Datacenter())
	session := open(t, config)

	server.Checkpoint(t, "seeded")
	server.AdvanceClock(t, 2*time.Hour)
	expired := countCarts(t, session)
	execute(t, session, "DROP KEYSPACE shop")
	server.Restore(t, "seeded")
	if restored := countCarts(t, session); expired != 1 || restored != 2 {
		t.Errorf("got %d carts after the TTL, and %d after the restore", expired, restored)
	}

	server.Inject(t, cassdtest.Fault{Pattern: "carts", Error: "read_timeout", Received: 1, Required: 2, DataPresent: true})
	err := session.Query("SELECT * FROM carts WHERE id = ?", 1).Exec()
	if got, is := errors.AsType[*gocql.RequestErrReadTimeout](err); !is || got.Received != 1 || got.BlockFor != 2 || got.DataPresent == 0 {
		t.Errorf("got %#v", err)
	}
}

func TestLoginsAndSettings(t *testing.T) {
	const settings = "cluster_name: Shop\r\nmaterialized_views_enabled: false\r\nrpc_address: 127.0.0.61\r\ninitial_token: 7\r\n"
	const role = "CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'hers';"
	const logins = "authenticator: PasswordAuthenticator\nauthorizer: CassandraAuthorizer\n"
	for name, address := range map[string]string{
		"option":  cassdtest.Start(t, cassdtest.WithAuth(), yamlOf(t, settings), cassdtest.WithCQL(schema+role)).Addr(),
		"file":    cassdtest.Start(t, yamlOf(t, settings+logins), cassdtest.WithCQL(schema+role)).Addr(),
		"cluster": cassdtest.StartCluster(t, cassdtest.WithAuth(), yamlOf(t, settings), cassdtest.WithCQL(schema+role)).Addrs()[0],
	} {
		config := gocql.NewCluster(address)
		config.DisableInitialHostLookup, config.Authenticator = true, gocql.PasswordAuthenticator{Username: "ann", Password: "hers"}
		session := open(t, config)
		var cluster string
		must(t, session.Query("SELECT cluster_name FROM system.local").Scan(&cluster))
		err := session.Query("SELECT * FROM shop.carts").Exec()
		if cluster != "Shop" || !strings.HasPrefix(address, "127.0.0.1:") || err == nil || !strings.Contains(err.Error(), "no SELECT") {
			t.Errorf("%s: got the cluster %q at %s, and %v", name, cluster, address, err)
		}
	}
}

func TestMistakenOptions(t *testing.T) {
	start := func(options ...cassdtest.Option) func(cassdtest.TB) {
		return func(t cassdtest.TB) { cassdtest.Start(t, options...) }
	}
	const view = "CREATE MATERIALIZED VIEW shop.v AS SELECT * FROM shop.carts WHERE id IS NOT NULL PRIMARY KEY (id)"
	expectMistakes(t, map[string]func(cassdtest.TB){
		"Unrecognized strategy option": start(cassdtest.WithCQL(productionSchema)),
		"needs a name":                 start(cassdtest.WithLocalDatacenter("")),
		"needs a path":                 start(cassdtest.WithConfig("")),
		"num_tokenz":                   start(yamlOf(t, "num_tokenz: 1")),
		"would answer no query":        start(yamlOf(t, "start_native_transport: false")),
		"views are disabled":           start(yamlOf(t, "materialized_views_enabled: false"), cassdtest.WithCQL(schema+view)),
		"cannot read the init scripts": start(cassdtest.WithInit("missing")),
		"holds no file":                start(cassdtest.WithInit(folderOf(t, "1.sql", schema))),
		"1.cql:2":                      start(cassdtest.WithInit(folderOf(t, "1.cql", "\nUSE nowhere;"))),
		"1.sh: a shell script":         start(cassdtest.WithInit(folderOf(t, "1.sh", "true"))),
		"1.cql:2: a command of cqlsh":  start(cassdtest.WithInit(folderOf(t, "1.cql", "\nCONSISTENCY ALL;"))),
		"are for Start;":               func(t cassdtest.TB) { cassdtest.StartCluster(t, cassdtest.WithAnyReplication()) },
	})
}
