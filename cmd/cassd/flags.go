package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/server/node"
)

const (
	defaultPort   = "9042"
	minCacheBytes = 1 << 20
	maxCacheBytes = 1 << 50
)

func defineServerFlags(flags *pflag.FlagSet, options *serverOptions) {
	config := &options.Config
	*config = node.Config{
		Dir: "cassd-data", Listen: "127.0.0.1:" + defaultPort, CacheBytes: node.DefaultCacheBytes,
		Rack: node.DefaultRack, ClusterName: node.DefaultClusterName,
		Admin: node.AdminPort{On: true},
	}
	flags.SortFlags = false
	flags.Var((*name)(&config.Dir), "data", "keep the store in `DIR`")
	flags.BoolVar(&config.Memory, "memory", false, "keep nothing on disk")
	flags.Var((*cacheSize)(&config.MemoryBytes), "memory-limit",
		"with --memory, refuse writes at `SIZE` of data (default: a quarter of the container's or the machine's memory)")
	flags.Var((*address)(&config.Listen), "listen", "serve CQL on `HOST[:PORT]`; port 0 picks a free one")
	defineAdminFlag(flags, &config.Admin, "nodetool, /healthz and /metrics")
	flags.Var(&choice{"periodic", []string{"periodic", "commit"}, func(mode string) { config.SyncEveryCommit = mode == "commit" }}, "sync",
		"either `MODE` keeps acknowledged writes through kill -9: periodic, or commit, which also survives power loss")
	flags.Var((*cacheSize)(&config.CacheBytes), "cache",
		"let storage use `SIZE` of memory; by default at most a third of a container's limit, and 24MiB in a ring on loopback")
	flags.Var((*name)(&config.Datacenter), "dc", "the `NAME` of this node's datacenter (default "+node.DefaultDatacenter+")")
	flags.Var((*name)(&config.Rack), "rack", "the `NAME` of this node's rack")
	flags.Var((*name)(&config.ClusterName), "cluster-name", "the `NAME` of the cluster")
	flags.BoolVar(&config.AnyReplication, "any-replication", false,
		"stand for every replica: accept any datacenter and factor, and meet consistency levels as a healthy cluster would")
	defineRingFlags(flags, options)
	flags.BoolVar(&config.Auth, "auth", false, "require logins and check permissions; the first login is cassandra/cassandra")
	defineGuardrailsFlag(flags, options)
	defineAdviceFlag(flags, config)
	flags.BoolVar(&config.RequestCharge, "request-charge", false, "add Cosmos DB's RequestCharge payload to answers")
	flags.BoolVar(&config.TestControls, "test-controls", false,
		"let clients save and restore checkpoints, move the clock and inject faults, through system_cassd")
	defineTLSFlags(flags, &config.TLS)
	flags.Var((*name)(&options.initPath), "init", "fill a new store from the script, or the folder of scripts, at `PATH`")
	flags.BoolVar(&options.initOnly, "init-only", false, "stop as soon as the store is filled, as when baking it into an image")
	flags.Var((*name)(&options.configFile), "config", "read this cassandra.yaml `FILE` (default: the one in $CASSANDRA_CONF, if any)")
	options.defineSupervisionFlags(flags)
}

func defineAdviceFlag(flags *pflag.FlagSet, config *node.Config) {
	config.Advise = advisor.Record
	modes := []string{string(advisor.Off), string(advisor.Record), string(advisor.Warn), string(advisor.Strict)}
	flags.Var(&choice{string(config.Advise), modes, func(mode string) { config.Advise = advisor.Mode(mode) }}, "advise",
		"the `MODE` for modelling mistakes: off, record them, also warn the client, or be strict and refuse the statement")
}

func defineAdminFlag(flags *pflag.FlagSet, admin *node.AdminPort, routes string) {
	usage := "serve " + routes + " on `HOST[:PORT]`, or off " +
		"(default CQL's host and loopback; port 7199, or a free one if CQL is not on 9042)"
	flags.Func("admin", usage, func(text string) (err error) {
		*admin, err = parseAdminPort(text)
		return err
	})
}

func parseAdminPort(text string) (node.AdminPort, error) {
	host, port, err := splitAddress(text)
	if err != nil || host == "" {
		return node.AdminPort{}, errors.New("expected HOST, HOST:PORT with a port from 0 to 65535, or off")
	}
	return node.AdminPort{On: text != "off", Host: host, Port: port}, nil
}

func defineTLSFlags(flags *pflag.FlagSet, files *node.TLSFiles) {
	flags.Var((*name)(&files.Certificate), "tls-cert", "require TLS, with the certificate in this PEM `FILE`")
	flags.Var((*name)(&files.Key), "tls-key", "the PEM `FILE` with the certificate's private key")
	flags.Var((*name)(&files.ClientCA), "tls-client-ca",
		"require client certificates signed by an authority in this PEM `FILE`")
}

// applyEnvironment sets each flag that was not given from its CASSD_ variable, unless that is empty.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "CASSD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		setting := os.Getenv(variable)
		if flag.Changed || setting == "" || err != nil {
			return
		}
		if cause := flag.Value.Set(setting); cause != nil {
			err = fmt.Errorf("invalid value %q for %s: %w", setting, variable, cause)
		}
		flag.Changed = true
	})
	return err
}

// name is a flag that may not be empty, as it is when a script's variable was never set.
type name string

func (n *name) Type() string   { return "name" }
func (n *name) String() string { return string(*n) }

func (n *name) Set(text string) error {
	if text == "" {
		return errors.New("it may not be empty")
	}
	*n = name(text)
	return nil
}

// address is a HOST:PORT flag whose port may be left out, and is then empty.
type address string

func (a *address) Type() string   { return "address" }
func (a *address) String() string { return string(*a) }

func (a *address) Set(text string) error {
	host, port, err := splitAddress(text)
	*a = address(net.JoinHostPort(host, port))
	return err
}

func splitAddress(text string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(text)
	if err != nil && text != "" {
		return strings.Trim(text, "[]"), "", nil
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", "", errors.New("expected HOST or HOST:PORT, with a port from 0 to 65535")
	}
	return host, port, nil
}

// choice is a flag that takes one of a few words.
type choice struct {
	chosen string
	words  []string
	apply  func(word string)
}

func (c *choice) Type() string   { return "mode" }
func (c *choice) String() string { return c.chosen }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.words, text) {
		return errors.New("expected " + english.WordSeries(c.words, "or"))
	}
	c.chosen = text
	c.apply(text)
	return nil
}

type cacheSize int64

func (s *cacheSize) Type() string { return "size" }

// String is empty for a size that is not set, so that the help shows no default for it.
func (s *cacheSize) String() string {
	if *s == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s))
}

func (s *cacheSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size < minCacheBytes || size > maxCacheBytes {
		return errors.New("expected a size from 1MiB to 1PiB, such as 512MiB or 2GB")
	}
	*s = cacheSize(size)
	return nil
}
