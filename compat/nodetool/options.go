package nodetool

import (
	"slices"
	"strings"
)

// Option is an option of the command line, known by its address.
type Option struct {
	names   []string
	value   string // what help calls its value, or "" if it takes none
	summary string
}

// listValue is names with commas between them. An option that takes one can also be repeated.
const listValue = "LIST"

func newOption(names, value, summary string) *Option {
	return &Option{names: strings.Fields(names), value: value, summary: summary}
}

// The options. Those that a node acts on are exported.
var (
	hostOption         = newOption("-h --host", "HOST", "The node's name or address (127.0.0.1)")
	portOption         = newOption("-p --port", "PORT", "Its admin port ("+DefaultPort+")")
	userOption         = newOption("-u --username", "NAME", "A superuser, for a node with --auth that is reached from another host")
	passwordOption     = newOption("-pw --password", "PASSWORD", "That user's password")
	passwordFileOption = newOption("-pwf --password-file", "FILE", "A file with a name and its password on each line")
	sslOption          = newOption("--ssl", "", "Use TLS even if the node does not ask for it, as each --tls option also does")
	authorityOption    = newOption("--tls-ca", "FILE", "Trust the authorities, or the node's own certificate, in this PEM file")
	nameOption         = newOption("--tls-name", "NAME", "Expect this name in the node's certificate, in place of its host")
	certificateOption  = newOption("--tls-cert", "FILE", "Show the client certificate in this PEM file")
	keyOption          = newOption("--tls-key", "FILE", "The PEM file with that certificate's private key")
	PrintPortOption    = newOption("-pp --print-port", "", "Show the port after each node's address")

	// connectionOptions stay with the tool, and are not sent to the node.
	connectionOptions = []*Option{
		hostOption, portOption, userOption, passwordOption, passwordFileOption,
		sslOption, authorityOption, nameOption, certificateOption, keyOption,
	}
	globalOptions = append(slices.Clip(connectionOptions), PrintPortOption)

	TokensOption    = newOption("-T --tokens", "", "List every token")
	HumanOption     = newOption("-H --human-readable", "", "Show sizes in KiB, MiB and so on")
	splitOption     = newOption("-s --split-output", "", "Write several files, as a compaction always does")
	TagOption       = newOption("-t --tag", "NAME", "The snapshot's name")
	TableOption     = newOption("-cf --column-family --table", "TABLE", "One table of the one keyspace")
	TableListOption = newOption("-kt --kt-list -kc --kc.list", listValue, "KEYSPACE.TABLE names, with commas between them")
	SkipFlushOption = newOption("-sf --skip-flush", "", "Do not flush first; the snapshot still has every write")
	TTLOption       = newOption("--ttl", "AGE", "Remove it after this long, such as 3d or 90m")
	VerboseOption   = newOption("-v --verbose", "", "Also print the commit that cassd was built from")
	AllOption       = newOption("--all", "", "Remove every snapshot")

	CategoryOption = newOption("-c --category", "NAME", "Only the flags, thresholds, values or others")
	ExpandOption   = newOption("--expand", "", "Give each threshold a line of its own")

	ForceOption       = newOption("-f --force", "", "Leave even if a keyspace will have fewer nodes than replicas")
	LocalOption       = newOption("-local --in-local-dc", "", "Only the replicas in this node's datacenter")
	DatacentersOption = newOption("-dc --in-dc", listValue, "Only the replicas in these datacenters")
	KeyspaceOption    = newOption("-ks --keyspace", "KEYSPACE", "Only this keyspace")
	OtherSitesOption  = newOption("--exclude-local-dc", "", "Take nothing from this node's datacenter")
	HostsOption       = newOption("-hosts --in-hosts", listValue, "Only the replicas on these hosts, of which this node is one")
	StartTokenOption  = newOption("-st --start-token", "TOKEN", "Only the tokens after this one")
	EndTokenOption    = newOption("-et --end-token", "TOKEN", "Only the tokens up to this one")
	PullOption        = newOption("-pl --pull", "", "Take a range from one other host, and give it nothing")
	SkipDownOption    = newOption("-force --force", "", "Leave out the replicas that are down")
	SkipUnheldOption  = newOption("-iuk --ignore-unreplicated-keyspaces", "", "Skip the keyspaces that have nothing to compare")
	// repairOptions begins with those that change anything. Every repair does what the others ask, or more.
	repairOptions = []*Option{
		LocalOption, DatacentersOption, HostsOption, StartTokenOption, EndTokenOption, PullOption, SkipDownOption, SkipUnheldOption,
		newOption("-full --full", "", "Compare all the data, as a repair always does"),
		newOption("-pr --partitioner-range", "", "Cover the node's primary ranges; its others are covered too"),
		newOption("-seq --sequential", "", "Ask one replica at a time, as a repair always does"),
		newOption("-dcpar --dc-parallel", "", "Ask one replica of a datacenter at a time, as a repair always does"),
		newOption("-os --optimise-streams", "", "Receive each difference once, as a repair always does"),
		newOption("-j --job-threads", "COUNT", "The most tables to repair at once; a repair takes one at a time"),
	}
	jobsOption = newOption("-j --jobs", "COUNT", "The most jobs to run at once; cassd runs one")

	ResolveOption = newOption("-r --resolve-ip", "", "Show the nodes' names in place of their addresses")
	FormatOption  = newOption("-F --format", "FORMAT", "Print json or yaml")
	IgnoreOption  = newOption("-i", "", "Show all tables but those that are named")
	SortOption    = newOption("-s --sort", "KEY", "Sort the tables by a figure, the greatest first")
	TopOption     = newOption("-t --top", "COUNT", "Show only the first of the sorted tables")

	OlderThanOption     = newOption("--older-than", "AGE", "Only those older than this, such as 3d or 90m")
	TakenBeforeOption   = newOption("--older-than-timestamp", "TIME", "Only those taken before this, such as 2026-12-03T10:15:30Z")
	NoTTLOption         = newOption("-nt --no-ttl", "", "Leave out those that expire")
	listSnapshotOptions = []*Option{
		NoTTLOption,
		newOption("-e --ephemeral", "", "Include those of repairs; a repair takes none"),
	}

	EachClientOption    = newOption("--all", "", "List every connection")
	ClientOptionsOption = newOption("--client-options", "", "List every connection, with the options of its STARTUP")
	EachTableOption     = newOption("-a --all", "", "List every table")

	GranularityOption = newOption("-g --granularity", "ROW|CELL", "What to remove; cassd always removes cells too")
	InsistOption      = newOption("-f --force", "", "Run it, which Cassandra does only if asked twice")
	compactOptions    = []*Option{
		splitOption,
		newOption("-st --start-token", "TOKEN", "Cover the tokens from this one; the others are covered too"),
		newOption("-et --end-token", "TOKEN", "Cover the tokens up to this one; the others are covered too"),
		newOption("--partition", "KEY", "Cover this partition; the others are covered too"),
	}
	scrubOptions = []*Option{
		jobsOption,
		newOption("-ns --no-snapshot", "", "Take no snapshot, as a scrub never does"),
		newOption("-n --no-validate", "", "Do not check values against their types, as a scrub never does"),
		newOption("-s --skip-corrupted", "", "Drop damaged counters; a scrub reports damage, and drops nothing"),
		newOption("-r --reinsert-overflowed-ttl", "", "Mend expiry times that have overflowed; none can"),
	}
	verifyOptions = []*Option{
		InsistOption,
		newOption("-e --extended-verify", "", "Read every row, as it always does"),
		newOption("-q --quick", "", "Check only the checksums; every row is read too"),
		newOption("-c --check-version", "", "Check the files' format, as each start does"),
	}
	upgradeOptions = []*Option{
		jobsOption,
		newOption("-a --include-all-sstables", "", "Include the files of the current format"),
		newOption("-t --max-timestamp", "TIME", "Only the files made before this"),
	}
	permissionCacheOptions = slices.Concat(
		unheeded("", "--all-keyspaces --all-tables --all-roles --all-functions --all-mbeans"),
		unheeded("NAME", "--keyspace --table --role --functions-in-keyspace --function --mbean"),
	)

	MebibytesOption     = newOption("-m --mib", "", "In MiB a second, not megabits")
	PreciseMbitOption   = newOption("-d --precise-mbit", "", "With its fraction")
	PreciseMiBOption    = newOption("-d --precise-mib", "", "With its fraction")
	EntireFilesOption   = newOption("-e --entire-sstable-throughput", "", "That of whole files, in MiB a second")
	getStreamingOptions = []*Option{MebibytesOption, PreciseMbitOption, EntireFilesOption}
	setStreamingOptions = []*Option{MebibytesOption, EntireFilesOption}

	CacheNameOption      = newOption("--cache-name", "NAME", "Such as RolesCache")
	ValidityOption       = newOption("--validity-period", "MILLISECONDS", "How long an entry lasts")
	UpdateIntervalOption = newOption("--update-interval", "MILLISECONDS", "How often an entry is read again")
	MaxEntriesOption     = newOption("--max-entries", "COUNT", "The most entries")
	ActiveUpdateOption   = newOption("--enable-active-update", "", "Read entries again before they are needed")
	PassiveUpdateOption  = newOption("--disable-active-update", "", "Do not")
	authCacheOptions     = []*Option{
		CacheNameOption, ValidityOption, UpdateIntervalOption, MaxEntriesOption, ActiveUpdateOption, PassiveUpdateOption,
	}
)

// unheeded returns options that choose a part of a cache that cassd does not have.
func unheeded(value, names string) (options []*Option) {
	for name := range strings.FieldsSeq(names) {
		options = append(options, newOption(name, value, "Only that part of the cache"))
	}
	return options
}
