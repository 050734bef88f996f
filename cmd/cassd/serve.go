package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
		RunE: func(command *cobra.Command, _ []string) error {
			options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
			return serve(command.Context(), &options, command.Flags())
		},
	}
	defineServerFlags(command.Flags(), &options)
	return command
}

func serve(ctx context.Context, options *serverOptions, flags *pflag.FlagSet) error {
	return runNode(ctx, &options.Config, func(ctx context.Context) error {
		if err := options.complete(ctx, flags); err != nil {
			return err
		}
		if options.SharesMachine() && !flags.Changed("cache") {
			options.CacheBytes = neighbourCacheBytes
		}
		return options.fitMemoryLimit(flags.Changed("cache"), options.Memory)
	})
}

// runNode completes a config, and runs its node until a signal asks it to stop. A second signal ends the process at once.
func runNode(ctx context.Context, config *node.Config, complete func(context.Context) error) error {
	signalled, restoreSignals := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	if err := complete(signalled); err != nil {
		return err
	}
	if config.SharesMachine() {
		paceCollector(uint64(min(max(config.CacheBytes/4, neighbourCacheBytes/4), garbageBytes)))
	} else {
		paceCollector(garbageBytes)
	}
	ready := func() { config.Logger.Info("Startup complete", "version", version()) }
	draining := func() {
		restoreSignals()
		config.Logger.Info("Draining")
	}
	if err := node.Run(signalled, *config, ready, draining); err != nil {
		return err
	}
	config.Logger.Info("Shutdown complete")
	return nil
}
