package integration

import (
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

// folderWith takes names and contents in turn.
func folderWith(t *testing.T, files ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return folder
}

func confWith(t *testing.T, yaml string) string {
	return "CASSANDRA_CONF=" + folderWith(t, "cassandra.yaml", yaml)
}

func (p program) testConfiguration(t *testing.T) {
	t.Run("precedence", p.testPrecedence)
	t.Run("logins", p.testConfiguredLogins)
	t.Run("encryption", p.testConfiguredEncryption)
	t.Run("ring guard", p.testConfiguredRingGuard)
	t.Run("addresses", p.testConfiguredAddresses)
	t.Run("sizes", p.testConfiguredSizes)
	expectRefusal(t, p.command(t, []string{"CASSANDRA_SEEDS=127.0.0.9:x"}), "CASSANDRA_SEEDS: the seed 127.0.0.9:x")
	expectRefusal(t, p.command(t, []string{confWith(t, "cdc_enable: true")}), "cassandra.yaml:1: cdc_enable")
	lacking := p.start(t, []string{confWith(t, "cdc_enabled: true\nstart_rpc: true")}, "--memory")
	same(t, strings.Count(lacking.log.String(), `needs it" names="cdc_enabled, start_rpc"`), 1)
	expectRefusal(t, p.command(t, nil, "--config", "absent.yaml"), "absent.yaml: no such file")
}

func (p program) testPrecedence(t *testing.T) {
	data := t.TempDir()
	environment := []string{
		confWith(t, "cluster_name: file\nnum_tokens: 3\nconcurrent_reads: 8\nrpc_address: nowhere\ndata_file_directories: ['"+data+"']"),
		"CASSANDRA_CLUSTER_NAME=official", "CASSANDRA_DC=official", "CASSANDRA_RACK=official", "CASSD_DC=own", "CASSD_RACK=own",
		"CASSD_LISTEN=", "CASSANDRA_RPC_ADDRESS=127.0.0.1", "CASSANDRA_CQL_PORT_NUMBER=0", "MAX_HEAP_SIZE=1G",
	}
	server := p.start(t, environment, "--rack", "flag")
	var cluster, datacenter, rack string
	var tokens []string
	local := connect(t, server.address).Query("SELECT cluster_name, data_center, rack, tokens FROM system.local")
	must(t, local.Scan(&cluster, &datacenter, &rack, &tokens))
	same(t, []any{cluster, datacenter, rack, len(tokens)}, []any{"official", "own", "flag", 3})
	same(t, strings.HasSuffix(server.address, ":9042"), false)
	same(t, strings.Count(server.log.String(), `no effect on cassd" names="MAX_HEAP_SIZE, concurrent_reads"`), 1)

	server.kill()
	output, _ := p.command(t, append(environment, "CASSANDRA_NUM_TOKENS=4"), "--rack", "flag").CombinedOutput()
	same(t, strings.Contains(string(output), "cannot change the number of tokens from 3 to 4"), true)
}

func (p program) testConfiguredLogins(t *testing.T) {
	bitnami := p.start(t, []string{"CASSANDRA_PASSWORD_SEEDER=yes", "CASSANDRA_USER=ann", "CASSANDRA_PASSWORD=pw"}, "--memory")
	refuseLogin(t, bitnami.address, "cassandra", "cassandra", "incorrect")
	logIn(t, bitnami.address, "ann", "pw").run("CREATE ROLE bob WITH LOGIN = true AND PASSWORD = 'b'")
	ask[*message.Unauthorized](logIn(t, bitnami.address, "bob", "b"), rawQuery(createKeyspace))

	// The official image ignores these variables, and its default authorizer allows everything.
	official := p.start(t, []string{confWith(t, "authenticator: PasswordAuthenticator"), "CASSANDRA_PASSWORD=pw"}, "--memory")
	root := logIn(t, official.address, "cassandra", "cassandra")
	root.run("CREATE ROLE bob WITH LOGIN = true AND PASSWORD = 'b'")
	logIn(t, official.address, "bob", "b").run(createKeyspace)
	root.write(root.encode(1, rawQuery("REVOKE ALL ON KEYSPACE ks FROM bob")))
	root.expectError(primitive.ErrorCodeServerError, "REVOKE operation is not supported by AllowAllAuthorizer")

	startRaw(t, p.start(t, []string{"CASSANDRA_PASSWORD=pw"}, "--memory").address, v4).run(createKeyspace)
}

func (p program) testConfiguredEncryption(t *testing.T) {
	files := selfSigned(t)
	server := p.start(t, []string{
		confWith(t, "client_encryption_options: {optional: true}"),
		"CASSANDRA_CLIENT_ENCRYPTION=true", "CASSANDRA_SSL_CERT_FILE=" + files.Certificate, "CASSANDRA_SSL_KEY_FILE=" + files.Key,
	}, "--memory")
	secure, err := tls.Dial("tcp", server.address, &tls.Config{InsecureSkipVerify: true})
	must(t, err)
	must(t, secure.Close())
	startRaw(t, server.address, v4).run(createKeyspace)

	mutual := []string{confWith(t, "client_encryption_options: {enabled: true, require_client_auth: true}")}
	flags := []string{"--memory", "--tls-cert", files.Certificate, "--tls-key", files.Key}
	expectRefusal(t, p.command(t, mutual, flags...), "add --tls-client-ca")
	p.start(t, mutual, append(flags, "--tls-client-ca", files.Certificate)...).log.await(t, "names=client_encryption_options")
}

func (p program) testConfiguredRingGuard(t *testing.T) {
	secret := filepath.Join(folderWith(t, "secret", "a long and random secret"), "secret")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	must(t, free.Close())
	ring := []string{"--memory", "--seeds", "127.0.0.1", "--ring-port", port}
	for name, yaml := range map[string]string{
		"require_client_auth":                "server_encryption_options: {internode_encryption: all, require_client_auth: true}",
		"internode_authenticator.class_name": "internode_authenticator: {class_name: MutualTlsInternodeAuthenticator}",
	} {
		conf := []string{confWith(t, yaml), "CASSANDRA_SEEDS=127.0.0.1"}
		expectRefusal(t, p.command(t, conf, ring...), name+": it asks that only known nodes join")
		p.start(t, conf, append(ring, "--ring-secret-file", secret)...).kill()
		p.start(t, conf, "--memory").kill() // a lone node opens no ring port
	}
	p.start(t, []string{confWith(t, "server_encryption_options: {internode_encryption: none, require_client_auth: true}")}, ring...)
}

func (p program) testConfiguredAddresses(t *testing.T) {
	// An admin port that is taken shows which one is asked for.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	expectRefusal(t, p.command(t, []string{"CASSANDRA_JMX_PORT_NUMBER=" + port}, "--memory"), "admin port on "+taken.Addr().String())
	must(t, taken.Close())

	files := selfSigned(t)
	server := p.start(t, []string{
		confWith(t, "native_transport_port_ssl: "+port), "CASSANDRA_BROADCAST_RPC_ADDRESS=127.0.0.7",
		"CASSANDRA_CLIENT_ENCRYPTION=true", "CASSANDRA_SSL_CERT_FILE=" + files.Certificate, "CASSANDRA_SSL_KEY_FILE=" + files.Key,
	}, "--memory")
	local := ask[*message.RowsResult](startRaw(t, server.address, v4), rawQuery("SELECT rpc_address FROM system.local"))
	same(t, local.Data, message.RowSet{{{127, 0, 0, 7}}})
	secure, err := tls.Dial("tcp", taken.Addr().String(), &tls.Config{InsecureSkipVerify: true})
	must(t, err)
	must(t, secure.Close())
}

func (p program) testConfiguredSizes(t *testing.T) {
	server := p.start(t, []string{confWith(t, "native_transport_max_frame_size: 20MiB\nmax_mutation_size: 18MiB")}, "--memory")
	c := startRaw(t, server.address, v4)
	c.run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY, v blob)")
	insert := func(mebibytes int) message.Message {
		return rawQuery("INSERT INTO ks.t (k, v) VALUES (1, ?)", make([]byte, mebibytes<<20))
	}
	ask[*message.VoidResult](c, insert(17))
	for mebibytes, phrase := range map[int]string{19: "oversized mutation", 21: "Request is too big"} {
		c.write(c.encode(1, insert(mebibytes)))
		c.expectError(primitive.ErrorCodeInvalid, phrase)
	}
}

// The forwarder stands for Docker's: the node cannot know its address, and reports a port that clients must not use.
func TestDriverWorksThroughAMappedPort(t *testing.T) {
	server := startNode(t, node.Config{})
	mapped, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, mapped.Close()) })
	var forwarded sync.Map // by the port that the node sees
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for outside, err := mapped.Accept(); err == nil; outside, err = mapped.Accept() {
			if inside, err := net.Dial("tcp", server.Addr()); err == nil {
				forwarded.Store(inside.LocalAddr().(*net.TCPAddr).Port, true)
				go pump(inside, outside)
				go pump(outside, inside)
			}
		}
	}()
	session := openKeyspace(t, mapped.Addr().String(), func(c *gocql.ClusterConfig) {
		c.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	})
	execute(t, session, "CREATE TABLE t (k int PRIMARY KEY)")
	execute(t, session, "INSERT INTO t (k) VALUES (?)", 1)
	clients, err := session.Query("SELECT port FROM system_views.clients WHERE request_count > 0 ALLOW FILTERING").Iter().SliceMap()
	must(t, err)
	same(t, len(clients) > 1, true)
	for _, client := range clients {
		if _, found := forwarded.Load(client["port"]); !found {
			t.Errorf("the client on port %v went round the mapped port", client["port"])
		}
	}
}
