package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/server/node"
)

type proxyOptions struct {
	node.Config
	to    string
	toTLS remoteTLS
	lz4   bool
}

func proxyCommand() *cobra.Command {
	var options proxyOptions
	command := &cobra.Command{
		Use:   "proxy --to HOST[:PORT]",
		Short: "Serve as one address in front of a Cassandra cluster",
		Long: "proxy shows drivers one node, and passes their requests on to a cluster, under their own logins.\n" +
			"The advisor, faults, metrics and the console's statements work as in the server.\n\n" +
			"A flag that is not given is read from the environment: --to from CASSD_TO, and so on.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			shareProcessors()
			options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
			if err := leaveRoot(""); err != nil {
				return err
			}
			complete := func(context.Context) error { return options.complete(command.Flags()) }
			return runNode(command.Context(), &options.Config, newReporter(), complete, func(*node.Node) {})
		},
	}
	options.define(command.Flags())
	return command
}

// shareProcessors leaves half of them to others, unless the user has chosen. Relaying is mostly hand-offs between
// goroutines: with a processor to spare, each wakes a thread, and frames leave one by one and not in bunches.
func shareProcessors() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
}

func (o *proxyOptions) define(flags *pflag.FlagSet) {
	o.Config = node.Config{Listen: "127.0.0.1:" + defaultPort, Admin: node.AdminPort{On: true}, Proxy: new(proxy.Config)}
	flags.SortFlags = false
	flags.Var((*name)(&o.to), "to", "the cluster's node at `HOST[:PORT]`, or several with commas between; the others are discovered")
	flags.Var((*name)(&o.Proxy.Datacenter), "dc", "the `NAME` of the datacenter to prefer (default: that of the first node to answer)")
	flags.Var((*address)(&o.Listen), "listen", "serve CQL on `HOST[:PORT]`; port 0 picks a free one")
	defineAdminFlag(flags, &o.Admin, "/healthz, /metrics and the console")
	defineAdviceFlag(flags, &o.Config)
	flags.BoolVar(&o.TestControls, "test-controls", false, "let clients inject faults, through system_cassd")
	defineTLSFlags(flags, &o.TLS)
	o.toTLS.define(flags, "to")
	flags.BoolVar(&o.lz4, "to-lz4", false, "compress what goes to and from the cluster")
}

func (o *proxyOptions) complete(flags *pflag.FlagSet) (err error) {
	if err := applyEnvironment(flags); err != nil {
		return err
	}
	if o.to == "" {
		return errors.New("proxy needs --to, with the address of one of the cluster's nodes")
	}
	for seed := range strings.SplitSeq(o.to, ",") {
		var parsed address
		if err := parsed.Set(strings.TrimSpace(seed)); err != nil {
			return fmt.Errorf("invalid node %q in --to: %w", seed, err)
		}
		o.Proxy.ContactPoints = append(o.Proxy.ContactPoints, withDefaultPort(string(parsed)))
	}
	o.Listen = withDefaultPort(o.Listen)
	if o.lz4 {
		o.Proxy.Compression = wire.LZ4
	}
	o.Proxy.TLS, err = o.toTLS.load()
	return err
}

func withDefaultPort(hostAndPort string) string {
	host, port, _ := net.SplitHostPort(hostAndPort)
	return net.JoinHostPort(host, cmp.Or(port, defaultPort))
}
