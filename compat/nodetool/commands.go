package nodetool

import (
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
	AllOption       = newOption("--all", "", "Remove every snapshot")

	ForceOption       = newOption("-f --force", "", "Leave even if a keyspace will have fewer nodes than replicas")
	LocalOption       = newOption("-local --in-local-dc", "", "Only the replicas in this node's datacenter")
	DatacentersOption = newOption("-dc --in-dc", listValue, "Only the replicas in these datacenters")
	KeyspaceOption    = newOption("-ks --keyspace", "KEYSPACE", "Only this keyspace")
	OtherSitesOption  = newOption("--exclude-local-dc", "", "Take nothing from this node's datacenter")
	// repairOptions begins with the two that change anything. Every repair does what the others ask, or more.
	repairOptions = []*Option{
		LocalOption, DatacentersOption,
		newOption("-full --full", "", "Compare all the data, as a repair always does"),
		newOption("-pr --partitioner-range", "", "Cover the node's primary ranges; its others are covered too"),
		newOption("-seq --sequential", "", "Ask one replica at a time, as a repair always does"),
		newOption("-dcpar --dc-parallel", "", "Ask one replica of a datacenter at a time, as a repair always does"),
		newOption("-os --optimise-streams", "", "Receive each difference once, as a repair always does"),
		newOption("-iuk --ignore-unreplicated-keyspaces", "", "Skip the keyspaces that this node does not hold, as a repair always does"),
		newOption("-j --job-threads", "COUNT", "The most tables to repair at once; a repair takes one at a time"),
	}
	jobsOption = newOption("-j --jobs", "COUNT", "The most jobs to run at once; a cleanup runs one")
)

const anyNumber = math.MaxInt

var commands = []*command{
	{"cleanup", "[KEYSPACE [TABLE...]]", anyNumber, "Remove the data that the node no longer holds", []*Option{jobsOption}},
	{
		"clearsnapshot", "[KEYSPACE...]", anyNumber, "Remove a snapshot, or all of them",
		[]*Option{TagOption, AllOption},
	},
	{"compact", "[KEYSPACE [TABLE...]]", anyNumber, "Purge what is dead, and merge the files", []*Option{splitOption}},
	{"decommission", "", 0, "Hand the node's data over, and leave the ring", []*Option{ForceOption}},
	{"describecluster", "", 0, "Print the cluster's name, schema version and keyspaces", nil},
	{"drain", "", 0, "Stop serving CQL clients until a restart, and flush", nil},
	{"flush", "[KEYSPACE [TABLE...]]", anyNumber, "Write the memtable to disk", nil},
	{"getendpoints", "KEYSPACE TABLE KEY", 3, "Print the nodes that store a partition", nil},
	{"info", "", 0, "Print the node's state, load and memory", []*Option{TokensOption}},
	{"listsnapshots", "", 0, "List the snapshots and their sizes", nil},
	{"netstats", "", 0, "Print the progress of moves and repairs, and the hints that wait", []*Option{HumanOption}},
	{
		"rebuild", "[DATACENTER]", 1, "Take from the other replicas what the node lacks",
		[]*Option{KeyspaceOption, OtherSitesOption},
	},
	{"removenode", "HOST_ID|status", 1, "Take a dead node out of the ring, or say how far that has come", nil},
	{"repair", "[KEYSPACE [TABLE...]]", anyNumber, "Make the replicas of the node's ranges equal", repairOptions},
	{"ring", "[KEYSPACE]", 1, "Print every token and its node", nil},
	{
		"snapshot", "[KEYSPACE...]", anyNumber, "Save the store as a data folder that cassd can be started on",
		[]*Option{TagOption, TableOption, TableListOption, SkipFlushOption},
	},
	{"status", "[KEYSPACE]", 1, "Print each node's state and load", nil},
	{"statusbinary", "", 0, "Say whether CQL clients are served", nil},
	{"statusgossip", "", 0, "Say whether the node takes part in its ring", nil},
	{"tablehistograms", "[KEYSPACE TABLE]", 2, "Print percentiles of latency and partition size", nil},
	{"tablestats", "[KEYSPACE[.TABLE]...]", anyNumber, "Print each table's statistics", []*Option{HumanOption}},
	{"version", "", 0, "Print the release of Cassandra that the node answers as", nil},
}

func findCommand(name string) (*command, error) {
	if i := slices.IndexFunc(commands, func(c *command) bool { return c.name == name }); i >= 0 {
		return commands[i], nil
	}
	return nil, Usagef("the command '%s' is not supported by cassd", name)
}

// Help describes the command that is named, or with none lists them all.
func Help(names []string) (string, error) {
	var text strings.Builder
	options := globalOptions
	if len(names) == 0 {
		text.WriteString("usage: nodetool [OPTION...] COMMAND [ARGUMENT...]\n\nCommands:\n")
		for _, c := range commands {
			fmt.Fprintf(&text, "    %-17s%s\n", c.name, c.summary)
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
