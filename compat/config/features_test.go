package config

import (
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
)

func TestWhatCassdLacksIsNamedAndStopsNothing(t *testing.T) {
	for text, change := range map[string]func(*Config){
		"cdc_enabled: true": func(c *Config) { c.CQL.Lacks.CDC, c.Lacking = true, []string{"cdc_enabled"} },
		"enable_transient_replication: yes\nenable_drop_compact_storage: true": func(c *Config) {
			c.CQL.Lacks.TransientReplication, c.CQL.Lacks.DropCompactStorage = true, true
			c.Lacking = []string{"drop_compact_storage_enabled", "transient_replication_enabled"}
		},
		"audit_logging_options: {enabled: true}\nread_thresholds_enabled: false": func(c *Config) {
			c.Lacking = []string{"audit_logging_options.enabled"}
		},
		"read_thresholds_enabled: true\ncoordinator_read_size_fail_threshold: 2MiB\nlocal_read_size_warn_threshold: 1MiB": func(c *Config) {
			c.CQL.ReadSize = &request.SizeThresholds{Warn: math.MaxInt, Fail: 2 << 20}
			c.Lacking = []string{"local_read_size_warn_threshold"}
		},
		"coordinator_read_size_fail_threshold: 2MiB": func(*Config) {},
		"partitioner: org.apache.cassandra.dht.RandomPartitioner\ninitial_token: 85070591730234615865843651857942052864": func(c *Config) {
			c.CQL.Lacks.Partitioner, c.Lacking = "RandomPartitioner", []string{"initial_token", "partitioner"}
		},
		"role_manager: com.example.Roles\ncidr_authorizer: {class_name: CassandraCIDRAuthorizer}": func(c *Config) {
			c.Lacking = []string{"cidr_authorizer", "role_manager"}
		},
		"start_rpc: true\nmemtable_total_space_in_mb: 1\naccord: {enabled: true, queue_shard_count: 1}\ntpc_cores: 2": func(c *Config) {
			c.Lacking = []string{"accord", "memtable_total_space", "start_rpc", "tpc_cores"}
		},
		"authenticator: com.datastax.bdp.cassandra.auth.DseAuthenticator\n" +
			"authorizer: com.datastax.bdp.cassandra.auth.DseAuthorizer\nnative_transport_address: db": func(c *Config) {
			c.Logins.Required, c.Host, c.Warnings = true, "db", []string{dseWarning}
		},
		"native_transport_max_frame_size_in_mb: 1024\nbatch_size_fail_threshold_in_kb: 5_000_000": func(c *Config) {
			c.MaxRequestBytes, c.CQL.BatchFailBytes, c.Warnings = 256<<20, 5_000_000<<10, []string{largeRequestWarning}
		},
		"client_encryption_options: {require_client_auth: required, require_endpoint_verification: true}": func(c *Config) {
			c.Encryption.Mutual = true
		},
	} {
		expect(t, Sources{File: yamlFile(t, text)}, change)
	}
}

func TestSnitchesPlaceTheNode(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "cassandra-rackdc.properties"), "dc=east\rrack=1a\r\ndc_suffix=_a")
	write(t, filepath.Join(folder, "cassandra-topology.properties"), "10.1.2.3=one:r1\n10.1.2.4\\:7000 = two : r2\ndefault=rest:r0")
	for _, c := range []struct{ snitch, variable, want string }{
		{"Ec2Snitch", "", "east_a 1a"},
		{"org.apache.cassandra.locator.GoogleCloudSnitch", "CASSANDRA_DC=west", "west_a 1a"},
		{"AzureSnitch", "CASSANDRA_DC=west_a", "west_a 1a"},
		{"com.example.Snitch", "CASSANDRA_RACK=top", "east_a top"},
		{"GossipingPropertyFileSnitch", "", "east 1a"},
		{"PropertyFileSnitch", "CASSANDRA_LISTEN_ADDRESS=10.1.2.3", "one r1"},
		{"PropertyFileSnitch", "CASSANDRA_BROADCAST_ADDRESS=10.1.2.4", "two r2"},
		{"PropertyFileSnitch", "", "rest r0"},
		{"RackInferringSnitch", "CASSANDRA_LISTEN_ADDRESS=10.1.2.3", "1 2"},
		{"", "CASSANDRA_CFG_YAML_INITIAL_LOCATION_PROVIDER=RackDCFileLocationProvider", "east 1a"},
	} {
		got, err := Load(Sources{Environment: []string{"CASSANDRA_CONF=" + folder, "CASSANDRA_ENDPOINT_SNITCH=" + c.snitch, c.variable}})
		if err != nil || got.Datacenter+" "+got.Rack != c.want {
			t.Errorf("%+v: got %q and %q, %v", c, got.Datacenter, got.Rack, err)
		}
	}
}

func TestVariablesAreReadAsYAML(t *testing.T) {
	for value, want := range map[string]string{
		`'demo'`: "demo", `"Test Cluster"`: "Test Cluster", `'it''s'`: "it's", ` a # note`: "a", `a#1`: "a#1", `''`: "", `007`: "007",
		`it's`: "it's", `'open`: "'open", `a: b`: "a: b", `[::1]`: "[::1]",
	} {
		expect(t, Sources{Environment: []string{"CASSANDRA_CLUSTER_NAME=" + value}}, func(c *Config) { c.ClusterName = want })
	}
	expect(t, Sources{Auth: true, Environment: []string{`CASSANDRA_NUM_TOKENS="4"`, `CASSANDRA_PASSWORD='a #b'`}},
		func(c *Config) { c.TokenCount, c.Logins.Password = 4, `'a #b'` })
}

func TestAnInterfaceStandsForItsAddress(t *testing.T) {
	all := must(net.Interfaces())
	loopback := all[slices.IndexFunc(all, func(i net.Interface) bool { return i.Flags&net.FlagLoopback != 0 })]
	file := yamlFile(t, "rpc_interface: "+loopback.Name)
	if got := must(must(Load(Sources{File: file})).Interface.Address()); got != "127.0.0.1" {
		t.Errorf("got %q", got)
	}
	expect(t, Sources{File: file, Environment: []string{"CASSANDRA_RPC_ADDRESS=db"}},
		func(c *Config) { c.Host, c.NoEffect = "db", []string{"rpc_interface"} })
	if _, err := (Interface{Name: "absent0"}).Address(); err == nil {
		t.Error("an interface that is not there has an address")
	}
}

func TestTheListingShowsWhatIsInForce(t *testing.T) {
	c := must(Load(Sources{File: yamlFile(t, "batch_size_fail_threshold: 1MiB\nread_request_timeout_in_ms: 7000\ncdc_enabled: true\n"+
		"enable_materialized_views: no\nhinted_handoff_disabled_datacenters: [a, b]\nauthenticator: PasswordAuthenticator\n"+
		"server_encryption_options: {outbound_keystore: k, outbound_keystore_password: p}")}))
	rows := map[string]string{}
	for name, value := range Listing(c.Given) {
		rows[name] = "null"
		if value != nil {
			rows[name] = *value
		}
	}
	for name, want := range map[string]string{
		"batch_size_fail_threshold": "1MiB", "batch_size_fail_threshold_in_kb": "1024", "read_request_timeout": "7000ms",
		"enable_materialized_views": "false", "hinted_handoff_disabled_datacenters": "[a, b]", "cdc_enabled": "false",
		"authenticator.class_name": "PasswordAuthenticator", "concurrent_reads": "32", "rpc_interface": "null",
		"server_encryption_options.outbound_keystore": "<REDACTED>", "server_encryption_options.outbound_keystore_password": "null",
	} {
		if rows[name] != want {
			t.Errorf("%s: got %q, want %q", name, rows[name], want)
		}
	}
}

func TestEverySettingOfCassandraIsKnown(t *testing.T) {
	for name, value := range Listing(nil) {
		if value == nil || *value != "true" && *value != "false" || strings.Contains(name, "_options_") {
			continue // a default may be shown in a form that no file takes, and some rows are no settings
		}
		c, err := Load(Sources{File: yamlFile(t, fmt.Sprintf("%s: %s", name, *value))})
		if err != nil || c.Lacking != nil {
			t.Errorf("%s: %v, lacking %q", name, err, c.Lacking)
		}
	}
}
