package nodetool

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

type command struct {
	name    string
	args    string // as help shows them
	maxArgs int
	summary string
	options []*Option
}

const (
	anyNumber = math.MaxInt
	tableArgs = "[KEYSPACE [TABLE...]]"

	isKept    = "Keep a setting that changes nothing in cassd"
	showsKept = "Print a setting that changes nothing in cassd"
	needless  = "Do nothing, as cassd has no need of it"
)

var commands = []*command{
	// The ring and its nodes.
	{"checktokenmetadata", "", 0, "Check the ring's tokens, of which each node has the one agreed copy", nil},
	{"describecluster", "", 0, "Print the cluster's name, schema version and keyspaces", nil},
	{"describering", "KEYSPACE", 1, "Print each range of tokens and its replicas", nil},
	{"failuredetector", "", 0, "Print how long each other node has been silent", nil},
	{"getendpoints", "KEYSPACE TABLE KEY", 3, "Print the nodes that store a partition", nil},
	{"getseeds", "", 0, "Print the seeds, other than this node", nil},
	{"gossipinfo", "", 0, "Print what each node has said of itself", []*Option{ResolveOption}},
	{"info", "", 0, "Print the node's state, load and memory", []*Option{TokensOption}},
	{"ring", "[KEYSPACE]", 1, "Print every token and its node", []*Option{ResolveOption}},
	{"status", "[KEYSPACE]", 1, "Print each node's state and load", []*Option{ResolveOption}},
	{"version", "", 0, "Print the release of Cassandra that the node answers as", []*Option{VerboseOption}},

	// Switches.
	{
		"disablebinary", "", 0, "Close the CQL port and its connections",
		[]*Option{newOption("-f --force", "", "Cut off slow clients, as it does after five seconds")},
	},
	{"disablegossip", "", 0, "Have the other nodes take this one for down", nil},
	{"drain", "", 0, "Stop serving CQL clients until a restart, and flush", nil},
	{"enablebinary", "", 0, "Open the CQL port", nil},
	{"enablegossip", "", 0, "Have the other nodes take this one for up again", nil},
	{"statusbinary", "", 0, "Say whether CQL clients are served", nil},
	{"statusgossip", "", 0, "Say whether the node takes part in its ring", nil},
	{"stopdaemon", "", 0, "Drain the node, and end its process", nil},

	// Hints.
	{"disablehandoff", "", 0, "Store no more hints", nil},
	{"disablehintsfordc", "DATACENTER", 1, "Store no more hints for a datacenter", nil},
	{"enablehandoff", "", 0, "Store hints again", nil},
	{"enablehintsfordc", "DATACENTER", 1, "Store hints for a datacenter again", nil},
	{"getmaxhintwindow", "", 0, "Print how long a node that is down gets hints", nil},
	{"listpendinghints", "", 0, "List the nodes for which hints wait", nil},
	{"pausehandoff", "", 0, "Deliver no more hints", nil},
	{"replaybatchlog", "", 0, "Wait until unfinished logged batches have been written", nil},
	{"resumehandoff", "", 0, "Deliver hints again", nil},
	{"setmaxhintwindow", "MILLISECONDS", 1, "Set how long a node that is down gets hints", nil},
	{"statushandoff", "", 0, "Say whether hints are stored", nil},
	{"truncatehints", "[ADDRESS]", 1, "Drop the hints for one node, or for all", nil},

	// Moves and repairs.
	{"assassinate", "ADDRESS", 1, "Take a dead node out of the ring, as removenode does", nil},
	{"bootstrap", "resume", 1, "Say that the node has joined, as it has once it takes commands", []*Option{InsistOption}},
	{"cleanup", tableArgs, anyNumber, "Remove the data that the node no longer holds", []*Option{jobsOption}},
	{"decommission", "", 0, "Hand the node's data over, and leave the ring", []*Option{ForceOption}},
	{"join", "", 0, "Say that the node has joined, as it has once it takes commands", nil},
	{"netstats", "", 0, "Print the progress of moves and repairs, and the hints that wait", []*Option{HumanOption}},
	{"rebuild", "[DATACENTER]", 1, "Take from the other replicas what the node lacks", []*Option{KeyspaceOption, OtherSitesOption}},
	{"removenode", "HOST_ID|status", 1, "Take a dead node out of the ring, or say how far that has come", nil},
	{"repair", tableArgs, anyNumber, "Make the replicas of the node's ranges equal", repairOptions},
	{
		"repair_admin", "[list]", 1, "List the incremental repairs, of which there are none",
		[]*Option{newOption("-a --all", "", "Include those that have ended")},
	},

	// Storage.
	{
		"clearsnapshot", "[KEYSPACE...]", anyNumber, "Remove a snapshot, or all of them",
		[]*Option{TagOption, AllOption, OlderThanOption, TakenBeforeOption},
	},
	{"compact", tableArgs, anyNumber, "Purge what is dead, and merge the files", compactOptions},
	{"flush", tableArgs, anyNumber, "Write the memtable to disk", nil},
	{"garbagecollect", tableArgs, anyNumber, "Purge what is dead, as compact does", []*Option{GranularityOption, jobsOption}},
	{"listsnapshots", "", 0, "List the snapshots and their sizes", listSnapshotOptions},
	{"rebuild_index", "KEYSPACE TABLE INDEX...", anyNumber, "Wait until the indexes cover their table", nil},
	{"scrub", tableArgs, anyNumber, "Read every row, and report any damage", scrubOptions},
	{
		"snapshot", "[KEYSPACE...]", anyNumber, "Save the store as a data folder that cassd can be started on",
		[]*Option{TagOption, TableOption, TableListOption, SkipFlushOption, TTLOption},
	},
	{"verify", tableArgs, anyNumber, "Read every row, and report any damage", verifyOptions},
	{"viewbuildstatus", "KEYSPACE VIEW", 2, "Say whether every node has built a view", nil},

	// Statistics.
	{"clientstats", "", 0, "Print the CQL connections", []*Option{EachClientOption, ClientOptionsOption}},
	{"compactionhistory", "", 0, "Print the history of compactions, which is empty", []*Option{FormatOption}},
	{
		"compactionstats", "", 0, "Print the counts of compactions",
		[]*Option{HumanOption, newOption("-V --vtable", "", "List each task; none is listed")},
	},
	{"gcstats", "", 0, "Print the garbage collections since it was last asked", nil},
	{"proxyhistograms", "", 0, "Print percentiles of the latency of clients' statements", nil},
	{"tablehistograms", "[KEYSPACE TABLE]", 2, "Print percentiles of latency and partition size", nil},
	{
		"tablestats", "[KEYSPACE[.TABLE]...]", anyNumber, "Print each table's statistics",
		[]*Option{HumanOption, FormatOption, IgnoreOption, SortOption, TopOption},
	},
	{"tpstats", "", 0, "Print the counts of each kind of task", []*Option{FormatOption}},

	// Settings.
	{"getguardrailsconfig", "[NAME]", 1, "Print the settings of the guardrails", []*Option{CategoryOption, ExpandOption}},
	{"setguardrailsconfig", "NAME VALUE...", anyNumber, "Change a guardrail until the node stops; give FAIL before WARN", nil},
	{"getdefaultrf", "", 0, "Print the replication factor of a keyspace that names none", nil},
	{"getlogginglevels", "", 0, "Print the levels of the log", nil},
	{"gettimeout", "KIND", 1, "Print a time limit", nil},
	{"gettraceprobability", "", 0, "Print the share of requests that are traced unasked", nil},
	{"setlogginglevel", "[LOGGER LEVEL]", 2, "Set the level of the log, or restore it", nil},
	{"settimeout", "KIND MILLISECONDS", 2, "Set a time limit; statements have the longest of them", nil},
	{"settraceprobability", "SHARE", 1, "Trace a share of all requests, from 0 to 1", nil},

	// Settings that cassd has no use for.
	{"disableautocompaction", tableArgs, anyNumber, isKept, nil},
	{"enableautocompaction", tableArgs, anyNumber, isKept, nil},
	{"statusautocompaction", tableArgs, anyNumber, showsKept, []*Option{EachTableOption}},
	{"getauthcacheconfig", "", 0, showsKept, []*Option{CacheNameOption}},
	{"setauthcacheconfig", "", 0, isKept, authCacheOptions},
	{"getbatchlogreplaythrottle", "", 0, showsKept, nil},
	{"setbatchlogreplaythrottle", "KIB", 1, isKept, nil},
	{"getcolumnindexsize", "", 0, showsKept, nil},
	{"setcolumnindexsize", "KIB", 1, isKept, nil},
	{"getcompactionthreshold", "KEYSPACE TABLE", 2, showsKept, nil},
	{"setcompactionthreshold", "KEYSPACE TABLE MIN MAX", 4, isKept, nil},
	{"getcompactionthroughput", "", 0, showsKept, []*Option{PreciseMiBOption}},
	{"setcompactionthroughput", "MIB", 1, isKept, nil},
	{"getconcurrency", "[STAGE...]", anyNumber, showsKept, nil},
	{"setconcurrency", "STAGE [CORE] MAX", 3, isKept, nil},
	{"getconcurrentcompactors", "", 0, showsKept, nil},
	{"setconcurrentcompactors", "COUNT", 1, isKept, nil},
	{"getconcurrentviewbuilders", "", 0, showsKept, nil},
	{"setconcurrentviewbuilders", "COUNT", 1, isKept, nil},
	{"getinterdcstreamthroughput", "", 0, showsKept, getStreamingOptions},
	{"setinterdcstreamthroughput", "MEGABITS", 1, isKept, setStreamingOptions},
	{"getsnapshotthrottle", "", 0, showsKept, nil},
	{"setsnapshotthrottle", "LINKS", 1, isKept, nil},
	{"getstreamthroughput", "", 0, showsKept, getStreamingOptions},
	{"setstreamthroughput", "MEGABITS", 1, isKept, setStreamingOptions},
	{"setcachecapacity", "KEY ROW COUNTER", 3, needless, nil},
	{"setcachekeystosave", "KEY ROW COUNTER", 3, needless, nil},
	{"sethintedhandoffthrottlekb", "KIB", 1, needless, nil},

	// Chores that cassd has no need of.
	{"invalidatecountercache", "", 0, needless, nil},
	{"invalidatekeycache", "", 0, needless, nil},
	{"invalidaterowcache", "", 0, needless, nil},
	{"refreshsizeestimates", "", 0, needless, nil},
	{"reloadcidrgroupscache", "", 0, needless, nil},
	{"reloadlocalschema", "", 0, needless, nil},
	{"reloadtriggers", "", 0, needless, nil},
	{"resetlocalschema", "", 0, needless, nil},
	{"invalidatecidrpermissionscache", "[ROLE...]", anyNumber, needless, nil},
	{"invalidatecredentialscache", "[ROLE...]", anyNumber, needless, nil},
	{"invalidatejmxpermissionscache", "[ROLE...]", anyNumber, needless, nil},
	{"invalidatenetworkpermissionscache", "[ROLE...]", anyNumber, needless, nil},
	{"invalidaterolescache", "[ROLE...]", anyNumber, needless, nil},
	{"invalidatepermissionscache", "[ROLE]", 1, needless, permissionCacheOptions},
	{"recompress_sstables", tableArgs, anyNumber, needless, []*Option{jobsOption}},
	{"relocatesstables", tableArgs, anyNumber, needless, []*Option{jobsOption}},
	{"upgradesstables", tableArgs, anyNumber, needless, upgradeOptions},
	{"reloadseeds", "", 0, "Print the seeds, whose names are looked up at each use", nil},
	{"reloadssl", "", 0, "Do nothing on a node without TLS", nil},
	{"stop", "KIND", 1, needless, nil},

	// Features that are always off, or always on.
	{"disableauditlog", "", 0, needless, nil},
	{"disablebackup", "", 0, needless, nil},
	{"disablefullquerylog", "", 0, needless, nil},
	{"disablethrift", "", 0, needless, nil},
	{"enableoldprotocolversions", "", 0, needless, nil},
	{"resetfullquerylog", "", 0, needless, nil},
	{"getauditlog", "", 0, "Say that it is off", nil},
	{"getfullquerylog", "", 0, "Say that it is off", nil},
	{"statusbackup", "", 0, "Say that it is off", nil},
	{"statusthrift", "", 0, "Say that it is off", nil},
}

// formerNames are those of releases before 5.0.
var formerNames = map[string]string{"cfstats": "tablestats", "cfhistograms": "tablehistograms"}

// refusals are Cassandra's commands whose meaning cassd cannot give.
var refusals = []struct{ names, reason string }{
	{"import refresh", "it cannot read SSTables; load the rows with cassd copy, or with COPY in cqlsh"},
	{"datapaths getsstables rangekeysample sstablerepairedset", "its tables share one store, and have no SSTables of their own"},
	{"enablebackup", "it makes no incremental backups; take a snapshot"},
	{"enableauditlog enablefullquerylog", "it has no such log; the console shows recent statements"},
	{"enablethrift", "it serves only the native protocol"},
	{"disableoldprotocolversions", "it always serves the same versions of the protocol"},
	{"forcecompact", "it purges nothing before gc_grace_seconds; lower that, and run compact"},
	{"move", "a node keeps its tokens; add a node with the new ones, and decommission this one"},
	{"profileload toppartitions", "it does not sample requests; the console shows the largest partitions"},
	{"setdefaultrf", "that setting is fixed while a node runs; change cassandra.yaml, and restart"},
	{"cidrfilteringstats dropcidrgroup getcidrgroupsofip listcidrgroups updatecidrgroup", "it has no CIDR authorizer"},
	{"autorepairstatus getautorepairconfig setautorepairconfig", "it has no schedule of repairs"},
	{"sjk", "it does not run on Java"},
}

func findCommand(name string) (*command, error) {
	current := cmp.Or(formerNames[name], name)
	if i := slices.IndexFunc(commands, func(c *command) bool { return c.name == current }); i >= 0 {
		return commands[i], nil
	}
	for _, refusal := range refusals {
		if slices.Contains(strings.Fields(refusal.names), name) {
			return nil, Usagef("the command '%s' is not supported by cassd: %s", name, refusal.reason)
		}
	}
	return nil, Usagef("the command '%s' is not supported by cassd", name)
}

// Help describes the command that is named, or with none lists them all.
func Help(names []string) (string, error) {
	var text strings.Builder
	options := globalOptions
	if len(names) == 0 {
		text.WriteString("usage: nodetool [OPTION...] COMMAND [ARGUMENT...]\n\nCommands:\n")
		for _, c := range slices.SortedFunc(slices.Values(commands), func(a, b *command) int { return cmp.Compare(a.name, b.name) }) {
			fmt.Fprintf(&text, "    %-35s%s\n", c.name, c.summary)
		}
	} else {
		c, err := findCommand(names[0])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "%s\n\n%s.\n", strings.TrimSpace("usage: nodetool [OPTION...] "+c.name+" "+c.args), c.summary)
		options = slices.Concat(c.options, options)
	}
	text.WriteString("\nOptions:\n")
	for _, o := range options {
		fmt.Fprintf(&text, "    %-38s%s\n", strings.Join(o.names, ", ")+" "+o.value, o.summary)
	}
	return text.String(), nil
}
