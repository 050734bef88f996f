package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/server/node"
)

// clusterOptions is what the flags of cassd cluster set.
type clusterOptions struct {
	serverOptions
	shape node.Shape
	nodes int
}

func clusterCommand() *cobra.Command {
	var options clusterOptions
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Run a whole cluster on this machine",
		Long: "Runs the nodes of a cluster in one process, until Ctrl-C. It reads no variables and no cassandra.yaml.\n\n" +
			"It takes these commands on standard input, and answers each when the nodes have seen the change:\n" + clusterOrders,
		Example: "  cassd cluster --nodes 3\n  cassd cluster --dcs dc1=3,dc2=3 --racks 3 --data ./cluster --init schema.cql",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			options.output = command.ErrOrStderr()
			if err := leaveRoot(options.Dir); err != nil {
				return err
			}
			return options.run(command)
		},
	}
	options.define(command.Flags())
	command.MarkFlagsMutuallyExclusive("nodes", "dcs")
	command.MarkFlagsMutuallyExclusive("data", "memory")
	return command
}

func (o *clusterOptions) define(flags *pflag.FlagSet) {
	o.Config = node.Config{
		Listen: "127.0.0.1:" + defaultPort, CacheBytes: node.DefaultCacheBytes, ClusterName: node.DefaultClusterName,
		Admin: node.AdminPort{On: true},
	}
	flags.SortFlags = false
	flags.IntVar(&o.nodes, "nodes", node.DefaultLocalNodes, "run `COUNT` nodes in "+node.DefaultDatacenter)
	flags.Func("dcs", "run these datacenters, each with its number of nodes: `NAME=COUNT,...`", o.addDatacenters)
	flags.IntVar(&o.shape.Racks, "racks", 1, "spread each datacenter's nodes over `COUNT` racks")
	flags.Var((*name)(&o.Dir), "data", "keep the nodes' stores in `DIR`")
	flags.Bool("memory", false, "keep nothing on disk, as happens without --data")
	flags.Var((*cacheSize)(&o.MemoryBytes), "memory-limit",
		"in memory, refuse writes once the nodes together hold `SIZE` of data (default: a quarter of the memory)")
	flags.Var((*address)(&o.Listen), "listen",
		"the first node's loopback `HOST[:PORT]`; the others take the next addresses, or if the system lacks them the next ports")
	flags.Var((*cacheSize)(&o.CacheBytes), "cache", "let the storage of all nodes together use `SIZE` of memory")
	flags.Var((*name)(&o.ClusterName), "cluster-name", "the `NAME` of the cluster")
	flags.BoolVar(&o.Auth, "auth", false, "require logins and check permissions; the first login is cassandra/cassandra")
	defineGuardrailsFlag(flags, &o.serverOptions)
	defineAdviceFlag(flags, &o.Config)
	flags.BoolVar(&o.TestControls, "test-controls", false, "let clients inject faults into a node, through system_cassd")
	flags.Var((*name)(&o.initPath), "init", "fill a new cluster from the script, or the folder of scripts, at `PATH`")
	o.defineSupervisionFlags(flags)
}

// run serves until a signal or its supervisor asks it to stop. A second signal ends the process at once.
func (o *clusterOptions) run(command *cobra.Command) error {
	signalled, restoreSignals := signal.NotifyContext(command.Context(), syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	if err := o.fitMemoryLimit(command.Flags().Changed("cache"), o.Dir == ""); err != nil {
		return err
	}
	paceCollector(garbageBytes)
	if err := o.readyFile.prepare(); err != nil {
		return err
	}
	// The end of the input gives up a start. Later, it comes after the orders that were sent before it.
	starting, giveUp := context.WithCancelCause(signalled)
	defer giveUp(nil)
	orders := make(chan order, maxWaitingOrders)
	o.watchInput(command.InOrStdin(), func(in io.Reader) { readOrders(in, orders) }, func() {
		giveUp(errInputClosed)
		close(orders)
	})
	cluster, err := o.start(starting)
	if isAbandoned(starting, err) && len(orders) == 0 { // an order that is never carried out is a failure
		o.Logger.Warn(abandonedMessage, "cause", err)
		return nil
	}
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	forPeople := out
	if o.readyFile == standardOutput {
		forPeople = io.Discard
	}
	err = errors.Join(introduce(forPeople, cluster), o.readyFile.announce(out, endpointsOf(cluster)))
	if err == nil {
		err = obeyOrders(signalled, cluster, orders, out)
	}
	restoreSignals()
	if err := errors.Join(err, o.readyFile.remove(), cluster.Close()); err != nil {
		return err
	}
	_, err = fmt.Fprintln(forPeople, "Shutdown complete")
	return err
}

// clusterEndpoints is what a ready file says of a cluster: its first node, as if that were alone, and then every node.
type clusterEndpoints struct {
	endpoint
	Nodes []endpoint `json:"nodes"`
}

func endpointsOf(cluster *node.Local) clusterEndpoints {
	all := clusterEndpoints{endpoint: endpointOf(cluster.Members[0].Node())}
	for _, m := range cluster.Members {
		own := endpointOf(m.Node())
		own.Rack = m.Rack
		all.Nodes = append(all.Nodes, own)
	}
	return all
}

func (o *clusterOptions) start(ctx context.Context) (*node.Local, error) {
	if o.shape.Datacenters == nil {
		o.shape.Datacenters = []node.Datacenter{{Name: node.DefaultDatacenter, Nodes: o.nodes}}
	}
	host, port, _ := net.SplitHostPort(o.Listen)
	o.Listen = net.JoinHostPort(cmp.Or(host, net.IPv4zero.String()), cmp.Or(port, defaultPort))
	first, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot resolve --listen: %w", err)
	}
	if err := o.planInit(ctx, new(config.Config)); err != nil {
		return nil, err
	}
	o.Settings = new(request.DefaultSettings())
	o.adoptGuardrails()
	return node.StartLocal(ctx, node.LocalConfig{Shape: o.shape, First: frontend.AddressOf(first), Node: o.Config})
}

func introduce(out io.Writer, cluster *node.Local) error {
	text := describeCluster(cluster)
	if first := netip.MustParseAddrPort(cluster.Members[0].Addr()).Addr(); cluster.SharesAddress {
		text += fmt.Sprintf("This system lacks %s or a later address, so the nodes share %s. gocql takes them for one node.\n"+
			"On macOS, this adds an address: sudo ifconfig lo0 alias %[1]s\n", first.Next(), first)
	}
	_, err := fmt.Fprintf(out, "%s\nType a command, or Ctrl-C to shut down:\n%s\nStartup complete\n", text, clusterOrders)
	return err
}

// addDatacenters takes NAME=COUNT pairs with commas between them.
func (o *clusterOptions) addDatacenters(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, count, _ := strings.Cut(pair, "=")
		nodes, err := strconv.Atoi(strings.TrimSpace(count))
		if err != nil {
			return errors.New("expected NAME=COUNT for each datacenter, such as dc1=3,dc2=3")
		}
		o.shape.Datacenters = append(o.shape.Datacenters, node.Datacenter{Name: strings.TrimSpace(name), Nodes: nodes})
	}
	return nil
}
