package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/server/node"
)

func serveCommand() *cobra.Command {
	var options serverOptions
	command := &cobra.Command{
		Use:   "cassd",
		Short: "A server that stands in for Apache Cassandra 5.0",
		Long: "cassd serves CQL to Cassandra's drivers and tools.\n\n" +
			"A flag that is not given is read from the environment: --cluster-name from CASSD_CLUSTER_NAME, and so on.\n" +
			"After that come the CASSANDRA_ variables of the official and Bitnami images, and then cassandra.yaml.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return options.serve(command) },
	}
	defineServerFlags(command.Flags(), &options)
	return command
}

func (o *serverOptions) serve(command *cobra.Command) (err error) {
	flags, isCassandra := command.Flags(), command.Name() == "cassandra"
	report := newReporter()
	if err := applyEnvironment(flags); err != nil {
		return err
	}
	if err := adoptBitnamiVolume(); err != nil {
		return err
	}
	if err := leaveRoot(o.namedStore(flags.Changed("data"))); err != nil {
		return err
	}
	if isCassandra {
		log := command.OutOrStdout()
		if o.readyFile == standardOutput {
			log = command.ErrOrStderr()
		}
		finish := o.logAsCassandra(log)
		defer func() { finish(err) }()
	} else {
		o.output, o.Logger = command.ErrOrStderr(), slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	}
	if err := o.readyFile.prepare(); err != nil {
		return err
	}
	complete := func(ctx context.Context) error {
		if err := o.complete(ctx, flags); err != nil {
			return err
		}
		if o.StartsSuspended && o.readyFile != "" {
			return errors.New("--ready-file says when queries will be answered, but start_native_transport is false")
		}
		if o.SharesMachine() && !flags.Changed("cache") {
			o.CacheBytes = min(o.CacheBytes, neighbourCacheBytes)
		}
		return o.fitMemoryLimit(flags.Changed("cache"), o.Memory)
	}
	ctx, stop := context.WithCancelCause(command.Context())
	defer stop(nil)
	if o.exitsWithStdin {
		o.watchInput(command.InOrStdin(), func(io.Reader) {}, func() {
			stop(errInputClosed)
			o.Logger.Info("Standard input has closed")
		})
	}
	var unannounced error
	ready := func(n *node.Node) {
		if isCassandra {
			o.logMilestones(n)
		}
		unannounced = o.readyFile.announce(command.OutOrStdout(), endpointOf(n))
		if o.initOnly || unannounced != nil {
			stop(nil)
		}
	}
	err = o.withRemedy(runNode(ctx, &o.Config, report, complete, ready))
	if isAbandoned(ctx, err) && !o.initOnly { // with --init-only, success says that the store is filled
		o.Logger.Warn(abandonedMessage, "cause", err)
		err = nil
	}
	return errors.Join(err, unannounced, o.readyFile.remove())
}

// runNode completes a config, and runs its node until a signal asks it to stop. A second signal ends the process at once.
func runNode(
	ctx context.Context, config *node.Config, report reporter, complete func(context.Context) error, ready func(*node.Node),
) error {
	signalled, restoreSignals := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	if err := complete(signalled); err != nil {
		return err
	}
	report.awaitPredecessor(signalled, config)
	report.starting(config)
	if config.SharesMachine() {
		paceCollector(uint64(min(max(config.CacheBytes/4, neighbourCacheBytes/4), garbageBytes)))
	} else {
		paceCollector(garbageBytes)
	}
	started := func(n *node.Node) {
		report.serving(n)
		ready(n)
		config.Logger.Info("Startup complete", "version", version())
	}
	draining := func() {
		restoreSignals()
		config.Logger.Info("Draining")
	}
	if err := node.Run(signalled, *config, started, draining); err != nil {
		return err
	}
	config.Logger.Info("Shutdown complete")
	return nil
}
