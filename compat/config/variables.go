package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/text"
)

// The settings that have no name in cassandra.yaml go by that of their variable.
const (
	datacenter         = "CASSANDRA_DC"
	rack               = "CASSANDRA_RACK"
	adminPort          = "CASSANDRA_JMX_PORT_NUMBER"
	user               = "CASSANDRA_USER"
	password           = "CASSANDRA_PASSWORD"
	passwordSeeder     = "CASSANDRA_PASSWORD_SEEDER"
	allowEmptyPassword = "ALLOW_EMPTY_PASSWORD"
	certificateFile    = "CASSANDRA_SSL_CERT_FILE"
	keyFile            = "CASSANDRA_SSL_KEY_FILE"
	startupCQL         = "CASSANDRA_STARTUP_CQL"
	ignoreInitScripts  = "CASSANDRA_IGNORE_INITDB_SCRIPTS"
)

const replaceAddress = "replace_address"

// automatic, as an address, leaves the choice to the node.
const automatic = "auto"

// variables lists what each variable sets. Of two that set the same, the later wins.
var variables = []struct{ variable, name string }{
	{"CASSANDRA_CLUSTER_NAME", "cluster_name"},
	{"CASSANDRA_NUM_TOKENS", "num_tokens"},
	{"CASSANDRA_ENDPOINT_SNITCH", "endpoint_snitch"},
	{"CASSANDRA_CFG_RACKDC_DC", datacenter},
	{"CASSANDRA_DATACENTER", datacenter},
	{datacenter, datacenter},
	{"CASSANDRA_CFG_RACKDC_RACK", rack},
	{rack, rack},

	{"CASSANDRA_RPC_ADDRESS", "rpc_address"},
	{"CASSANDRA_CQL_PORT_NUMBER", "native_transport_port"},
	{"CASSANDRA_TRANSPORT_PORT_NUMBER", "storage_port"},
	{adminPort, adminPort},
	{"CASSANDRA_HOST", "listen_address"},
	{"CASSANDRA_LISTEN_ADDRESS", "listen_address"},
	{"CASSANDRA_BROADCAST_ADDRESS", "broadcast_address"},
	{"CASSANDRA_BROADCAST_ADDRESS", "broadcast_rpc_address"},
	{"CASSANDRA_BROADCAST_RPC_ADDRESS", "broadcast_rpc_address"},
	{"CASSANDRA_SEEDS", "seed_provider.parameters.seeds"},

	{"CASSANDRA_AUTHENTICATOR", "authenticator"},
	{"CASSANDRA_AUTHORIZER", "authorizer"},
	{user, user},
	{password, password},
	{passwordSeeder, passwordSeeder},
	{allowEmptyPassword, allowEmptyPassword},

	{"CASSANDRA_CLIENT_ENCRYPTION", encryption + "enabled"},
	{certificateFile, certificateFile},
	{keyFile, keyFile},
	{"CASSANDRA_KEYSTORE_LOCATION", encryption + "keystore"},
	{"CASSANDRA_KEYSTORE_PASSWORD", encryption + "keystore_password"},
	{"CASSANDRA_TRUSTSTORE_LOCATION", encryption + "truststore"},
	{"CASSANDRA_TRUSTSTORE_PASSWORD", encryption + "truststore_password"},

	{"CASSANDRA_DATA_DIR", "data_file_directories"},
	{startupCQL, startupCQL},
	{ignoreInitScripts, ignoreInitScripts},
	{"CASSANDRA_ENABLE_USER_DEFINED_FUNCTIONS", "user_defined_functions_enabled"},
	{"CASSANDRA_ENABLE_SCRIPTED_USER_DEFINED_FUNCTIONS", "scripted_user_defined_functions_enabled"},
}

// gather reads the sources, the weakest first.
func gather(sources Sources) (*reader, error) {
	r := &reader{settings: map[string]setting{}}
	environment := assignments(sources.Environment)
	var inOptions []string
	for option := range strings.FieldsSeq(environment["JVM_OPTS"] + " " + environment["JVM_EXTRA_OPTS"]) {
		if property, isProperty := strings.CutPrefix(option, "-D"); isProperty {
			inOptions = append(inOptions, property)
		}
	}
	properties := assignments(append(inOptions, sources.Properties...))
	r.folder = environment["CASSANDRA_CONF"]
	if path := findFile(sources.File, properties, environment); path != "" {
		if err := r.addFile(path); err != nil {
			return nil, err
		}
	}
	r.addVariables(environment)
	r.addProperties(properties)
	r.given = make(map[string]string, len(r.settings))
	for name, s := range r.settings {
		if !strings.HasPrefix(name, "CASSANDRA_") && !strings.HasSuffix(name, "password") {
			r.given[name] = s.value
		}
	}
	return r, nil
}

// assignments leaves out the empty ones: in a compose file, that is what a variable that was never set becomes.
func assignments(list []string) map[string]string {
	values := map[string]string{}
	for _, assignment := range list {
		if name, value, _ := strings.Cut(assignment, "="); value != "" {
			values[name] = value
		}
	}
	return values
}

func findFile(named string, properties, environment map[string]string) string {
	named = cmp.Or(named, strings.TrimPrefix(strings.TrimPrefix(properties["cassandra.config"], "file:"), "//"))
	folder := environment["CASSANDRA_CONF"]
	delete(properties, "cassandra.config")
	delete(environment, "CASSANDRA_CONF")
	if named != "" || folder == "" {
		return named
	}
	path := filepath.Join(folder, "cassandra.yaml")
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

func (r *reader) addVariables(environment map[string]string) {
	unused := maps.Clone(environment)
	for _, variable := range slices.Sorted(maps.Keys(environment)) {
		if name, isYAML := strings.CutPrefix(variable, "CASSANDRA_CFG_YAML_"); isYAML {
			r.addVariable(strings.ToLower(name), setting{asYAML(environment[variable]), variable, true})
			delete(unused, variable)
		}
	}
	for _, known := range variables {
		given := setting{environment[known.variable], known.variable, true}
		if given.value != "" && !slices.Contains(verbatim, known.name) {
			given.value = asYAML(given.value)
		}
		if path := environment[known.variable+"_FILE"]; path != "" {
			given.origin += "_FILE"
			content, err := text.ReadFile(path, maxFileBytes)
			given.value = strings.TrimRight(string(content), "\r\n")
			if err != nil {
				r.refuse(given, err.Error())
			}
		}
		r.addVariable(known.name, given)
		delete(unused, known.variable)
		delete(unused, known.variable+"_FILE")
	}
	// Applications and Kubernetes set variables with this prefix too, so an unknown one is no fault.
	for variable := range unused {
		if strings.HasPrefix(variable, "CASSANDRA_") || slices.Contains(jvmVariables, variable) {
			r.noEffect = append(r.noEffect, variable)
		}
	}
}

// verbatim are the settings whose variables no image pastes into cassandra.yaml as they are, and in which a quote is a character.
var verbatim = []string{user, password, startupCQL, encryption + "keystore_password", encryption + "truststore_password"}

func (r *reader) addVariable(name string, given setting) {
	if given.value != "" {
		r.set(name, given)
	}
}

var jvmVariables = []string{"MAX_HEAP_SIZE", "HEAP_NEWSIZE", "MAX_DIRECT_MEMORY_SIZE", "JVM_OPTS", "JVM_EXTRA_OPTS", "LOCAL_JMX"}

// addProperties does not obey cassandra.initial_token, which Testcontainers gives every node alike.
func (r *reader) addProperties(properties map[string]string) {
	const allowSettings = "cassandra.config.allow_system_properties"
	settingsAllowed, _ := parseFlag(properties[allowSettings])
	delete(properties, allowSettings)
	for _, property := range slices.Sorted(maps.Keys(properties)) {
		given := setting{properties[property], "-D" + property, true}
		if name, isSetting := strings.CutPrefix(property, "cassandra.settings."); isSetting && settingsAllowed {
			r.set(name, given)
			continue
		}
		switch name := strings.TrimPrefix(property, "cassandra."); name {
		case "native_transport_port", "start_native_transport":
			r.set(name, given)
		case replaceAddress, replaceAddress + "_first_boot":
			r.set(replaceAddress, given)
		case "custom_query_handler_class":
			r.refuse(given, fmt.Sprintf("cannot use %.80q: cassd has no such feature", given.value))
		default:
			r.noEffect = append(r.noEffect, given.origin)
		}
	}
}
