package config

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/request"
)

// lack records a setting that asks for what cassd does not have, and that may be done without.
func (r *reader) lack(name string, s setting) {
	if s.fromVariable {
		name = s.origin
	}
	r.lacking = append(r.lacking, name)
}

// lacksSwitch reports whether a feature that cassd does not have is switched on.
func (r *reader) lacksSwitch(name string) bool {
	given := r.settings[name]
	isOn := r.isOn(name)
	if isOn {
		r.lack(name, given)
	}
	delete(r.given, name)
	return isOn
}

// lacksClass returns the class that a setting names, unless that is the one whose work cassd does. Like Cassandra it refuses a
// name that has no package and is none of Cassandra's own classes, which is a misspelling.
func (r *reader) lacksClass(name, own string, others ...string) string {
	given := r.settings[name]
	class := r.class(name, append(others, own)...)
	if class == "" || class == own {
		return ""
	}
	r.lack(name, given)
	delete(r.given, name)
	return class
}

// class returns one of the known classes, or a class from somebody's plug-in with its package, or "" if the setting is absent.
func (r *reader) class(name string, known ...string) string {
	if isPlugIn := strings.Contains(className(r.settings[name].value), "."); isPlugIn {
		return r.text(name)
	}
	return r.choice(name, known...)
}

// readLacks takes the features that cassd does not have. None of them leaves the server more open than its file asks: nothing is
// on a denylist, and no role is kept to some addresses, until a statement says so, and those statements are refused.
func (r *reader) readLacks(l *request.Lacks) {
	l.CDC = r.lacksSwitch("cdc_enabled")
	l.TransientReplication = r.lacksSwitch("transient_replication_enabled")
	l.DropCompactStorage = r.lacksSwitch("drop_compact_storage_enabled")
	for _, name := range []string{"audit_logging_options.enabled", "native_transport_rate_limiting_enabled", "partition_denylist_enabled"} {
		r.lacksSwitch(name)
	}
	l.Partitioner = r.lacksClass("partitioner", "Murmur3Partitioner",
		"RandomPartitioner", "ByteOrderedPartitioner", "OrderPreservingPartitioner")
	if given, found := r.settings["initial_token"]; found && l.Partitioner != "" {
		r.take("initial_token") // those are the other partitioner's tokens
		r.lack("initial_token", given)
	}
	r.lacksClass("role_manager", "CassandraRoleManager")
	r.lacksClass("cidr_authorizer", "AllowAllCIDRAuthorizer", "CassandraCIDRAuthorizer")
	r.lacksClass("seed_provider", "SimpleSeedProvider", "K8SeedProvider", "KubernetesSeedProvider")
}

// readFunctions takes the switches of users' functions. cassd keeps their definitions, and lacks only what would run them.
func (r *reader) readFunctions(s *request.Settings) {
	read := func(name string) bool {
		given := r.settings[name]
		isOn := r.isOn(name)
		if isOn {
			r.lack(name, given)
		}
		return isOn
	}
	s.Functions, s.ScriptedFunctions = read("user_defined_functions_enabled"), read("scripted_user_defined_functions_enabled")
}

// dseStandIns are the classes that take the place of DataStax Enterprise's. Whether those ask for logins is said in another
// file, so these are the strict choice.
var dseStandIns = map[string]string{
	"com.datastax.bdp.cassandra.auth.DseAuthenticator":      "PasswordAuthenticator",
	"com.datastax.bdp.cassandra.auth.PasswordAuthenticator": "PasswordAuthenticator",
	"com.datastax.bdp.cassandra.auth.DseAuthorizer":         "CassandraAuthorizer",
}

const dseWarning = "DataStax Enterprise's classes for logins are taken for PasswordAuthenticator and CassandraAuthorizer: " +
	"if dse.yaml leaves logins off, set CASSD_AUTH=false"

func (r *reader) replaceDSEClasses(c *Config) {
	for _, name := range []string{"authenticator", "authorizer"} {
		given := r.settings[name]
		if standIn, found := dseStandIns[given.value]; found {
			r.settings[name] = setting{standIn, given.origin, given.fromVariable}
			c.Warnings = slices.Compact(append(c.Warnings, dseWarning))
		}
	}
}
