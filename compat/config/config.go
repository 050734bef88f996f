// Package config reads what configures a Cassandra container: cassandra.yaml, the variables of the official and Bitnami
// images, and Java properties. Each setting is honoured, or has no effect, or asks for what cassd lacks, or is refused.
// It is a part of the server, not a supported API.
package config

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
)

// Sources says where the settings are.
type Sources struct {
	// File is a cassandra.yaml. The default is the one that -Dcassandra.config or CASSANDRA_CONF leads to, if any.
	File        string
	Environment []string // NAME=VALUE
	Properties  []string // NAME=VALUE, as given to -D
	// Auth says that logins are on whatever these say.
	Auth bool
}

// Config is what the sources ask for. A zero field was not set.
type Config struct {
	ClusterName, Datacenter, Rack string
	TokenCount                    int
	Tokens                        []mutation.Token

	Host, Port, AdminPort string
	// Interface, if it has a name, takes the place of Host.
	Interface Interface
	// StartsSuspended leaves CQL off until nodetool enablebinary.
	StartsSuspended bool
	// Advertise is the host that drivers are told to dial.
	Advertise string
	Seeds     Seeds
	// RingAdvertise is the host that other nodes are told to dial, and Replace the dead node that this one takes over from.
	RingPort, RingAdvertise, Replace string
	// HintWindow is how long a node that is down gets hints.
	HintsDisabled bool
	HintWindow    time.Duration
	// RingGuard names the setting, if any, that asks for strangers to be kept off the ring port.
	RingGuard string

	Encryption Encryption
	Logins     Logins

	Dir             string
	SyncEveryCommit bool

	StartupCQL      string
	SkipInitScripts bool

	RequestTimeout  time.Duration
	MaxRequestBytes int
	Clients         Clients
	CQL             request.Settings

	// Given has the values of the settings, for Listing. It leaves out passwords, and features that cassd lacks.
	Given map[string]string
	// Lacking names, in order, the settings that ask for what cassd does not have, or that only other releases know.
	Lacking []string

	// NoEffect names, in order, the settings that were given and mean nothing here.
	NoEffect []string
	// Warnings are about settings that may not do what their author thinks.
	Warnings []string
}

// Clients says which clients are admitted.
type Clients struct {
	// Max and MaxPerAddress bound the connections, if they are above zero.
	Max, MaxPerAddress int
	// NewestProtocolOnly refuses the versions of the protocol before 5.
	NewestProtocolOnly bool
}

// Logins is the set-up of authentication.
type Logins struct {
	Required bool
	// AllowAll gives every role every permission, as AllowAllAuthorizer does.
	AllowAll bool
	// ChecksDatacenters keeps roles to their datacenters, as CassandraNetworkAuthorizer does.
	ChecksDatacenters bool
	// User and Password are those of a superuser for a store that has no roles yet.
	User, Password string
}

// Load reads the sources. Variables beat the file. Its error names every setting that cannot be honoured.
func Load(sources Sources) (*Config, error) {
	r, err := gather(sources)
	if err != nil {
		return nil, err
	}
	c := &Config{Given: r.given, CQL: request.DefaultSettings()}
	r.readLacks(&c.CQL.Lacks)
	r.readIdentity(c)
	r.readPlace(c)
	r.readNetwork(c)
	r.readRingGuard(c)
	r.readEncryption(&c.Encryption)
	r.replaceDSEClasses(c)
	r.readLogins(&c.Logins, sources.Auth)
	r.readClients(&c.Clients)
	r.readStorage(c)
	r.readHints(c)
	r.readRequests(c)
	r.readCQL(&c.CQL)
	r.judgeTheRest()
	slices.Sort(r.noEffect)
	slices.Sort(r.lacking)
	c.NoEffect, c.Lacking = slices.Compact(r.noEffect), slices.Compact(r.lacking)
	return c, errors.Join(r.faults...)
}

// maxTokens is Cassandra's bound on num_tokens.
const maxTokens = 1536

func (r *reader) readIdentity(c *Config) {
	c.ClusterName = r.text("cluster_name")
	r.number("num_tokens", &c.TokenCount, 1, maxTokens)
	r.parse("initial_token", func(list string) error {
		for _, item := range splitList(list) {
			token, err := strconv.ParseInt(item, 10, 64)
			if err != nil || token == math.MinInt64 || slices.Contains(c.Tokens, mutation.Token(token)) {
				return errors.New("expected different 64-bit tokens, with commas between them")
			}
			c.Tokens = append(c.Tokens, mutation.Token(token))
			if len(c.Tokens) > maxTokens {
				break
			}
		}
		if len(c.Tokens) != max(c.TokenCount, 1) {
			return errors.New("the number of initial tokens must match num_tokens")
		}
		c.TokenCount = len(c.Tokens)
		return nil
	})
	slices.Sort(c.Tokens)
}

func (r *reader) readNetwork(c *Config) {
	c.Interface = r.readInterface()
	c.Host, c.Port, c.AdminPort = r.text("rpc_address"), r.port("native_transport_port"), r.port(adminPort)
	c.StartsSuspended = r.isOff("start_native_transport")
	c.Advertise = r.text("broadcast_rpc_address")
	if c.Advertise == automatic {
		c.Advertise = ""
	}
	seeds, given := r.take("seed_provider.parameters.seeds")
	c.Seeds = Seeds{Hosts: splitList(seeds.value), Origin: seeds.origin, AreFromFile: given && !seeds.fromVariable, ownNames: r.ownNames}
	c.Seeds.AreOwnNames = r.areOwnNames(c.Seeds.Hosts)
	r.text("listen_address")
	c.RingAdvertise = r.text("broadcast_address")
	if c.RingAdvertise == automatic {
		c.RingAdvertise = ""
	}
	c.RingPort, c.Replace = r.port("storage_port"), r.text(replaceAddress)
}

// readRingGuard takes only the wish for a guard. cassd admits nodes in ways of its own, and uses none of the key stores.
func (r *reader) readRingGuard(c *Config) {
	const options = "server_encryption_options."
	scope, mutual := r.settings[options+"internode_encryption"], r.settings[options+"require_client_auth"]
	isOn, _ := parseFlag(mutual.value)
	if (isOn || strings.EqualFold(mutual.value, "required")) && scope.value != "" && !strings.EqualFold(scope.value, "none") {
		c.RingGuard = mutual.origin
		r.take(options + "internode_encryption")
		r.take(options + "require_client_auth")
	}
	if class, found := r.settings["internode_authenticator"]; found && !sameValue(class.value, "AllowAllInternodeAuthenticator") {
		c.RingGuard = class.origin
		r.take("internode_authenticator")
	}
}

// readLogins does not take a password for a wish for logins: the official image ignores it, and set-ups for that image
// have clients that send none.
func (r *reader) readLogins(l *Logins, forced bool) {
	seeder, allowEmpty := r.isOn(passwordSeeder), r.isOn(allowEmptyPassword)
	// Bitnami's image checks logins and permissions unless it is told not to.
	if _, hasPassword := r.settings[password]; seeder && (hasPassword || !allowEmpty) {
		r.overrideFile("authenticator", "PasswordAuthenticator")
	}
	named := r.settings["authenticator"]
	bitnami := named.fromVariable && className(named.value) == "PasswordAuthenticator"
	if bitnami {
		r.overrideFile("authorizer", "CassandraAuthorizer")
	}
	for name, field := range map[string]*string{user: &l.User, password: &l.Password} {
		if given, found := r.take(name); bitnami || forced {
			*field = given.value
		} else if found {
			r.noEffect = append(r.noEffect, given.origin)
		}
	}
	authenticator := r.choice("authenticator", "AllowAllAuthenticator", "PasswordAuthenticator")
	given := r.settings["authorizer"]
	checked := r.choice("authorizer", "AllowAllAuthorizer", "CassandraAuthorizer") == "CassandraAuthorizer"
	l.Required = authenticator == "PasswordAuthenticator"
	l.AllowAll = l.Required && !checked
	if checked && !l.Required && !forced {
		r.refuse(given, "CassandraAuthorizer needs the authenticator PasswordAuthenticator")
	}
	given = r.settings["network_authorizer"]
	const confining = "CassandraNetworkAuthorizer"
	l.ChecksDatacenters = r.choice("network_authorizer", "AllowAllNetworkAuthorizer", confining) == confining
	if l.ChecksDatacenters && !l.Required && !forced {
		r.refuse(given, confining+" needs the authenticator PasswordAuthenticator")
	}
}

func (r *reader) readClients(c *Clients) {
	r.number("native_transport_max_concurrent_connections", &c.Max, math.MinInt, math.MaxInt)
	r.number("native_transport_max_concurrent_connections_per_ip", &c.MaxPerAddress, math.MinInt, math.MaxInt)
	c.Max, c.MaxPerAddress = max(c.Max, 0), max(c.MaxPerAddress, 0)
	c.NewestProtocolOnly = r.isOff("native_transport_allow_older_protocols")
}

// syncPeriod is how often cassd syncs its log unless it does so for every commit.
const syncPeriod = time.Second

func (r *reader) readStorage(c *Config) {
	if dirs := splitList(r.text("data_file_directories")); len(dirs) > 0 {
		c.Dir = dirs[0]
	}
	mode := r.choice("commitlog_sync", "periodic", "batch", "group")
	// To Cassandra a period of zero is none at all.
	period := syncPeriod
	if given := r.settings["commitlog_sync_period"]; strings.TrimRight(given.value, "smhd") == "0" {
		r.take("commitlog_sync_period")
	}
	r.duration("commitlog_sync_period", &period)
	c.SyncEveryCommit = mode == "batch" || mode == "group" || period < syncPeriod
	c.StartupCQL, c.SkipInitScripts = r.text(startupCQL), r.isOn(ignoreInitScripts)
}

func (r *reader) readHints(c *Config) {
	c.HintsDisabled = r.isOff("hinted_handoff_enabled")
	r.parse("max_hint_window", func(value string) error {
		window := time.Duration(quantity(value, timeUnits))
		if window < 0 || window >= math.MaxInt32*time.Millisecond {
			return errors.New("expected a time of less than 2147483647ms, written like 0ms, 20s or 3h")
		}
		c.HintWindow = max(window, time.Nanosecond) // zero would mean that it was not set
		return nil
	})
}

// readRequests gives statements the longest time that any kind is allowed, for cassd has one limit for all.
func (r *reader) readRequests(c *Config) {
	c.RequestTimeout = 12 * time.Second
	r.duration("native_transport_timeout", &c.RequestTimeout)
	for _, kind := range []string{"", "read_", "range_", "write_", "counter_write_"} {
		var allowed time.Duration
		r.duration(kind+"request_timeout", &allowed)
		c.RequestTimeout = max(c.RequestTimeout, allowed)
	}
	var message int
	r.size("native_transport_max_frame_size", &c.MaxRequestBytes, 1<<20, math.MaxInt32)
	r.size("native_transport_max_message_size", &message, 1<<20, math.MaxInt32)
	c.MaxRequestBytes = cmp.Or(message, c.MaxRequestBytes)
	if c.MaxRequestBytes > maxRequestBytes {
		c.MaxRequestBytes, c.Warnings = maxRequestBytes, append(c.Warnings, largeRequestWarning)
	}
}

// maxRequestBytes is the protocol's bound on a frame.
const maxRequestBytes = 256 << 20

const largeRequestWarning = "The settings allow requests of more than 256MiB, but cassd refuses any that is larger than that"

func (r *reader) readCQL(s *request.Settings) {
	r.size("batch_size_warn_threshold", &s.BatchWarnBytes, 0, math.MaxInt)
	r.size("batch_size_fail_threshold", &s.BatchFailBytes, 0, math.MaxInt)
	r.number("unlogged_batch_across_partitions_warn_threshold", &s.UnloggedWarnPartitions, 0, math.MaxInt32)
	r.number("tombstone_warn_threshold", &s.TombstonesWarn, 0, math.MaxInt32)
	r.number("tombstone_failure_threshold", &s.TombstonesFail, 1, math.MaxInt32)
	r.readSizeThresholds(s)
	segment := 2 * s.MaxMutationBytes
	r.size("commitlog_segment_size", &segment, 1<<20, math.MaxInt32)
	s.MaxMutationBytes = segment / 2
	r.size("max_mutation_size", &s.MaxMutationBytes, 1<<10, math.MaxInt32)

	r.flag("native_transport_throw_on_overload", &s.ThrowOnOverload)

	r.flag("sasi_indexes_enabled", &s.SASI)
	r.feature("materialized_views_enabled", &s.Views)
	r.feature("dynamic_data_masking_enabled", &s.Masking)
	r.readFunctions(s)
	mode := r.choice("storage_compatibility_mode", "CASSANDRA_4", "CASSANDRA_5", "UPGRADING", "NONE")
	s.ExpiryEndsIn2038 = mode == "CASSANDRA_4" || mode == "UPGRADING"

	r.number("default_keyspace_rf", &s.DefaultFactor, 1, math.MaxInt32)
	r.readGuardrails(s)
	s.DefaultIndexIsSAI = r.choice("default_secondary_index", "legacy_local_table", "sai") == "sai"
	s.IndexMustNameClass, s.UseIsProhibited = r.isOff("default_secondary_index_enabled"), r.isOff("use_statements_enabled")
	s.TableIDsFollowNames = r.isOn("use_deterministic_table_id")
	r.readDefaultCompaction(s)
	for name := range r.takeUnder("memtable.configurations.") {
		name, _, _ = strings.Cut(name, ".")
		s.Memtables = append(s.Memtables, name)
	}
}

func (r *reader) readDefaultCompaction(s *request.Settings) {
	parameters := r.takeUnder("default_compaction.parameters.")
	r.parse("default_compaction", func(class string) error {
		parameters["class"], s.DefaultCompaction = class, parameters
		return ddl.NormalizeCompaction(parameters)
	})
}
