package config

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func yamlFile(t *testing.T, content string) string {
	return write(t, filepath.Join(t.TempDir(), "cassandra.yaml"), content)
}

// expect compares everything, so that a setting cannot have an effect that its case does not name.
func expect(t *testing.T, sources Sources, change func(*Config)) {
	t.Helper()
	got, err := Load(sources)
	if err != nil {
		t.Fatalf("%+v: %v", sources, err)
	}
	want, _ := Load(Sources{})
	change(want)
	got.Seeds.Origin, got.Given = "", want.Given
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%+v:\ngot  %+v\nwant %+v", sources, got, want)
	}
}

const passwords = "CASSANDRA_AUTHENTICATOR=PasswordAuthenticator "

// The last variable of each case is the one under test.
var variableCases = map[string]func(*Config){
	"CASSANDRA_CLUSTER_NAME=Shop": func(c *Config) { c.ClusterName = "Shop" },
	"CASSANDRA_NUM_TOKENS=4":      func(c *Config) { c.TokenCount = 4 },
	"CASSANDRA_DC=east CASSANDRA_ENDPOINT_SNITCH=SimpleSnitch": func(c *Config) {
		c.Warnings = []string{simpleSnitchWarning}
	},
	"CASSANDRA_CFG_RACKDC_DC=east":                           func(c *Config) { c.Datacenter = "east" },
	"CASSANDRA_CFG_RACKDC_DC=west CASSANDRA_DATACENTER=east": func(c *Config) { c.Datacenter = "east" },
	"CASSANDRA_DATACENTER=west CASSANDRA_DC=east":            func(c *Config) { c.Datacenter = "east" },
	"CASSANDRA_CFG_RACKDC_RACK=top":                          func(c *Config) { c.Rack = "top" },
	"CASSANDRA_RACK=top":                                     func(c *Config) { c.Rack = "top" },

	"CASSANDRA_RPC_ADDRESS=0.0.0.0":  func(c *Config) { c.Host = "0.0.0.0" },
	"CASSANDRA_CQL_PORT_NUMBER=9043": func(c *Config) { c.Port = "9043" },
	"CASSANDRA_JMX_PORT_NUMBER=7200": func(c *Config) { c.AdminPort = "7200" },
	"CASSANDRA_HOST=db":              func(c *Config) { c.Seeds.ownNames = []string{"db"} },
	"CASSANDRA_LISTEN_ADDRESS=db":    func(c *Config) { c.Seeds.ownNames = []string{"db"} },
	"CASSANDRA_BROADCAST_ADDRESS=db": func(c *Config) { c.Advertise, c.RingAdvertise, c.Seeds.ownNames = "db", "db", []string{"db"} },
	"CASSANDRA_BROADCAST_ADDRESS=db CASSANDRA_BROADCAST_RPC_ADDRESS=auto": func(c *Config) {
		c.RingAdvertise = "db"
		c.Seeds.ownNames = []string{"db"}
	},
	"CASSANDRA_TRANSPORT_PORT_NUMBER=7001":               func(c *Config) { c.RingPort = "7001" },
	"JVM_OPTS=-Dcassandra.replace_address_first_boot=db": func(c *Config) { c.Replace, c.NoEffect = "db", []string{"JVM_OPTS"} },
	"CASSANDRA_SEEDS=a,b":                                func(c *Config) { c.Seeds.Hosts = []string{"a", "b"} },

	passwords: func(c *Config) { c.Logins.Required = true },
	passwords + "CASSANDRA_AUTHORIZER=AllowAllAuthorizer":    func(c *Config) { c.Logins = Logins{Required: true, AllowAll: true} },
	passwords + "CASSANDRA_USER=ann":                         func(c *Config) { c.Logins = Logins{Required: true, User: "ann"} },
	"CASSANDRA_PASSWORD=pw":                                  func(c *Config) { c.NoEffect = []string{"CASSANDRA_PASSWORD"} },
	"CASSANDRA_PASSWORD=pw CASSANDRA_PASSWORD_SEEDER=yes":    func(c *Config) { c.Logins = Logins{Required: true, Password: "pw"} },
	"CASSANDRA_PASSWORD_SEEDER=yes ALLOW_EMPTY_PASSWORD=yes": func(*Config) {},

	"CASSANDRA_CLIENT_ENCRYPTION=true": func(c *Config) { c.Encryption.Enabled = true },
	"CASSANDRA_SSL_CERT_FILE=c":        func(c *Config) { c.Encryption.certificateFile = "c" },
	"CASSANDRA_SSL_KEY_FILE=k":         func(c *Config) { c.Encryption.keyFile = "k" },
	"CASSANDRA_KEYSTORE_LOCATION=k":    func(c *Config) { c.Encryption.keys.path = "k" },
	"CASSANDRA_KEYSTORE_PASSWORD=p":    func(c *Config) { c.Encryption.keys.password = "p" },
	"CASSANDRA_TRUSTSTORE_LOCATION=t":  func(c *Config) { c.Encryption.authorities.path = "t" },
	"CASSANDRA_TRUSTSTORE_PASSWORD=p":  func(c *Config) { c.Encryption.authorities.password = "p" },

	"CASSANDRA_DATA_DIR=/d":               func(c *Config) { c.Dir = "/d" },
	"CASSANDRA_STARTUP_CQL=x":             func(c *Config) { c.StartupCQL = "x" },
	"CASSANDRA_IGNORE_INITDB_SCRIPTS=yes": func(c *Config) { c.SkipInitScripts = true },
	"CASSANDRA_ENABLE_USER_DEFINED_FUNCTIONS=true": func(c *Config) {
		c.CQL.Functions, c.Lacking = true, []string{"CASSANDRA_ENABLE_USER_DEFINED_FUNCTIONS"}
	},
	"CASSANDRA_ENABLE_SCRIPTED_USER_DEFINED_FUNCTIONS=true": func(c *Config) {
		c.CQL.ScriptedFunctions, c.Lacking = true, []string{"CASSANDRA_ENABLE_SCRIPTED_USER_DEFINED_FUNCTIONS"}
	},
	"CASSANDRA_CFG_YAML_TOMBSTONE_WARN_THRESHOLD=5":   func(c *Config) { c.CQL.TombstonesWarn = 5 },
	"CASSANDRA_DC= CASSANDRA_CONF=/nowhere PATH=/bin": func(*Config) {},
	"CASSANDRA_START_RPC=true CASSANDRA_SNITCH=x CASSANDRA_CFG_ENV_X=1 HEAP_NEWSIZE=1M " +
		"MAX_HEAP_SIZE=1G JVM_OPTS=-Dcassandra.initial_token=0": func(c *Config) {
		c.NoEffect = []string{
			"-Dcassandra.initial_token", "CASSANDRA_CFG_ENV_X", "CASSANDRA_SNITCH", "CASSANDRA_START_RPC",
			"HEAP_NEWSIZE", "JVM_OPTS", "MAX_HEAP_SIZE",
		}
	},
	"JVM_EXTRA_OPTS=-Dcassandra.native_transport_port=9": func(c *Config) { c.Port, c.NoEffect = "9", []string{"JVM_EXTRA_OPTS"} },
}

func TestEachVariable(t *testing.T) {
	var tested []string
	for environment, change := range variableCases {
		assignments := strings.Fields(environment)
		expect(t, Sources{Environment: assignments}, change)
		name, _, _ := strings.Cut(assignments[len(assignments)-1], "=")
		tested = append(tested, name)
	}
	for _, known := range variables {
		if !slices.Contains(tested, known.variable) {
			t.Errorf("%s has no case", known.variable)
		}
	}
}

func TestSecretsComeFromFiles(t *testing.T) {
	secret := write(t, filepath.Join(t.TempDir(), "secret"), "\uFEFFa b\r\n")
	expect(t, Sources{Auth: true, Environment: []string{"CASSANDRA_PASSWORD=loses", "CASSANDRA_PASSWORD_FILE=" + secret}},
		func(c *Config) { c.Logins.Password = "a b" })
}

func TestEachSetting(t *testing.T) {
	for text, change := range map[string]func(*Config){
		"":                                 func(*Config) {},
		"# nothing\n---\n":                 func(*Config) {},
		"cluster_name: a\ncluster_name: b": func(c *Config) { c.ClusterName = "b" },
		"\uFEFFcluster_name: 'a'\r\nnum_tokens: 2\r\ninitial_token: 7, -3\r\n": func(c *Config) {
			c.ClusterName, c.TokenCount, c.Tokens = "a", 2, []mutation.Token{-3, 7}
		},
		"authenticator:\n  class_name: AllowAllAuthenticator\n" +
			"authenticator: org.apache.cassandra.auth.PasswordAuthenticator": func(c *Config) {
			c.Logins = Logins{Required: true, AllowAll: true}
		},
		"seed_provider:\n- class_name: SimpleSeedProvider\n  parameters:\n  - seeds: 'a:7000, b'": func(c *Config) {
			c.Seeds.Hosts, c.Seeds.AreFromFile = []string{"a:7000", "b"}, true
		},
		"data_file_directories:\n- /a\n- /b":       func(c *Config) { c.Dir = "/a" },
		"commitlog_sync: batch":                    func(c *Config) { c.SyncEveryCommit = true },
		"commitlog_sync_period_in_ms: 50":          func(c *Config) { c.SyncEveryCommit = true },
		"commitlog_sync_period: 10000ms":           func(*Config) {},
		"commitlog_sync_period: 0ms":               func(*Config) {},
		"native_transport_throw_on_overload: true": func(c *Config) { c.CQL.ThrowOnOverload = true },
		"read_request_timeout_in_ms: 60000":        func(c *Config) { c.RequestTimeout = time.Minute },
		"native_transport_timeout: 3s":             func(c *Config) { c.RequestTimeout = 3 * time.Second },
		"native_transport_max_frame_size: 64MiB":   func(c *Config) { c.MaxRequestBytes = 64 << 20 },
		"commitlog_segment_size_in_mb: 64":         func(c *Config) { c.CQL.MaxMutationBytes = 32 << 20 },
		"enable_sasi_indexes: true":                func(c *Config) { c.CQL.SASI = true },
		"enable_materialized_views: true":          func(c *Config) { c.CQL.Views = request.Enabled },
		"dynamic_data_masking_enabled: False":      func(c *Config) { c.CQL.Masking = request.Disabled },
		"hinted_handoff_enabled: false":            func(c *Config) { c.HintsDisabled = true },
		"max_hint_window: 3h":                      func(c *Config) { c.HintWindow = 3 * time.Hour },
		"max_hint_window_in_ms: 0":                 func(c *Config) { c.HintWindow = time.Nanosecond },
		"client_encryption_options: {enabled: true, optional: true, require_client_auth: true}\n" +
			"native_transport_port_ssl: 9142": func(c *Config) {
			c.Encryption.Enabled, c.Encryption.Optional, c.Encryption.Mutual, c.Encryption.Port = true, true, true, "9142"
		},
		"native_transport_max_concurrent_connections: -1\nnative_transport_max_concurrent_connections_per_ip: 5": func(c *Config) {
			c.Clients.MaxPerAddress = 5
		},
		"authenticator: PasswordAuthenticator\nnetwork_authorizer: {class_name: CassandraNetworkAuthorizer}": func(c *Config) {
			c.Logins = Logins{Required: true, AllowAll: true, ChecksDatacenters: true}
		},
		"client_encryption_options: {cipher_suites: [a]}\nauthorizer: {parameters: {a: b}}": func(c *Config) {
			c.NoEffect = []string{"authorizer.parameters.a", "client_encryption_options.cipher_suites"}
		},
		"concurrent_reads: 32\nkey_cache_size:\ncdc_enabled: no\nserver_encryption_options: {keystore: k}": func(c *Config) {
			c.NoEffect = []string{"concurrent_reads", "server_encryption_options.keystore"}
		},
	} {
		expect(t, Sources{File: yamlFile(t, text)}, change)
	}
}

func TestPropertiesNameSettingsOnlyIfAllowed(t *testing.T) {
	properties := []string{"cassandra.settings.cluster_name=a"}
	expect(t, Sources{Properties: properties}, func(c *Config) { c.NoEffect = []string{"-Dcassandra.settings.cluster_name"} })
	expect(t, Sources{Properties: append(properties, "cassandra.config.allow_system_properties=true")},
		func(c *Config) { c.ClusterName = "a" })
}

func TestTheImagesFilesNameTheOfficialDatacenter(t *testing.T) {
	for snitch, want := range map[string]string{"": "", "GossipingPropertyFileSnitch": "dc1"} {
		c := must(Load(Sources{Environment: []string{"CASSANDRA_CONF=../../container", "CASSANDRA_ENDPOINT_SNITCH=" + snitch}}))
		if c.Datacenter != want {
			t.Errorf("with the snitch %q: got %q", snitch, c.Datacenter)
		}
	}
}

func TestVariablesBeatTheFiles(t *testing.T) {
	folder := filepath.Dir(yamlFile(t, "cluster_name: file\nnum_tokens: 3\nendpoint_snitch: GossipingPropertyFileSnitch"))
	write(t, filepath.Join(folder, "cassandra-rackdc.properties"), "# dc=no\r\ndc = east\r\nrack=file\r\n")
	for _, locator := range []string{"CASSANDRA_CONF=" + folder, "JVM_OPTS=-Dcassandra.config=file://" + folder + "/cassandra.yaml"} {
		c, err := Load(Sources{Environment: []string{locator, "CASSANDRA_CLUSTER_NAME=variable", "CASSANDRA_RACK=top"}})
		if err != nil || c.ClusterName != "variable" || c.TokenCount != 3 || c.Datacenter != "east" || c.Rack != "top" {
			t.Errorf("%s: got %+v, %v", locator, c, err)
		}
	}
}

func TestRefusalsNameTheSetting(t *testing.T) {
	for text, phrase := range map[string]string{
		"\npartitioner: Murmur4Partitioner":    "cassandra.yaml:2: partitioner: cannot use \"Murmur4Partitioner\": cassd supports only",
		"endpoint_snitch: Ec3Snitch":           "endpoint_snitch: cannot use",
		"authenticator: com.example.Ldap":      "authenticator: cannot use",
		"authorizer: CassandraAuthorizer":      "authorizer: CassandraAuthorizer needs",
		"clustr_name: a\nnum_tokens: 0":        "clustr_name: Cassandra 5.0 has no such setting",
		"num_tokens: 0\nclustr_name: a":        "num_tokens: cannot use",
		"num_tokens: 2\ninitial_token: 1":      "must match num_tokens",
		"batch_size_fail_threshold: 50KB":      "written like 64KiB",
		"request_timeout: 99999999999999999d":  "written like 500ms",
		"default_compaction: {class_name: No}": "Unable to find compaction strategy",
		"native_transport_port_ssl: 9142":      "it needs client_encryption_options.enabled",
		"a: b\n\tc: d":                         "line 2",
		"cluster_name=a":                       "expected lines of the form",
		"a:\n\tb: c":                           "this file has tabs",
		"repair: &a {b: *a}":                   "levels",
		"CASSANDRA_NUM_TOKENS=many":            "CASSANDRA_NUM_TOKENS: cannot use \"many\"",
		"CASSANDRA_USER_FILE=/nowhere":         "CASSANDRA_USER_FILE: open /nowhere",

		"client_encryption_options: {enable: true}":            "client_encryption_options.enable: Cassandra 5.0 has no such setting",
		"authenticator: {class: PasswordAuthenticator}":        "authenticator.class: Cassandra 5.0 has no such setting",
		"network_authorizer: CassandraNetworkAuthorizer":       "CassandraNetworkAuthorizer needs",
		"transparent_data_encryption_options: {enabled: true}": "enabled: cannot use",
		"rpc_interface: lo\nrpc_address: db":                   "not both",

		"client_encryption_options: {enabled: true, require_client_auth: true, require_endpoint_verification: true}": "client's address",
	} {
		sources := Sources{Environment: []string{text}}
		if !strings.HasPrefix(text, "CASSANDRA_") {
			sources = Sources{File: yamlFile(t, text)}
		}
		if _, err := Load(sources); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: got %v, want %q", text, err, phrase)
		}
	}
}

func TestSeedsThatNameThisNode(t *testing.T) {
	lookup := func(_ context.Context, _, host string) ([]netip.Addr, error) {
		address, err := netip.ParseAddr(strings.NewReplacer("alias", "127.0.0.5", "peer", "127.0.0.6").Replace(host))
		if err != nil {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{address}, nil
	}
	for seeds, want := range map[string]bool{"localhost, 127.0.0.1:7000, DB, alias": true, "db,peer": false, "gone": false} {
		c, err := Load(Sources{Environment: []string{"CASSANDRA_HOST=db", "CASSANDRA_SEEDS=" + seeds}})
		if err != nil || c.Seeds.AreThisNode(t.Context(), "127.0.0.5", lookup) != want {
			t.Errorf("%s: got %v, and not %v", seeds, err, want)
		}
	}
}

func TestSeedsThatAreThisNodesOwnNames(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cassandra.yaml")
	if err := os.WriteFile(file, []byte("broadcast_address: shared"), 0o600); err != nil {
		t.Fatal(err)
	}
	for seeds, want := range map[string]bool{"localhost, DB": true, "db,peer": false, "localhost:7001": false, "shared": false} {
		c, err := Load(Sources{File: file, Environment: []string{"CASSANDRA_HOST=db", "CASSANDRA_SEEDS=" + seeds}})
		if err != nil || c.Seeds.AreOwnNames != want {
			t.Errorf("%s: got %v, and not %v", seeds, err, want)
		}
	}
}
