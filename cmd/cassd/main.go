// Command cassd is a server that stands in for Apache Cassandra 5.0.
//
// Only this package touches flags, the environment, signals and the exit code.
// It is a part of the server, not a supported API.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/tools/datacopy"
)

func main() {
	root := serveCommand()
	root.AddCommand(versionCommand(), clusterCommand(), dumpCommand(), lintCommand(), proxyCommand(), copyCommand(),
		cqlshCommand(), cassandraCommand(), nodetoolCommand(), healthCommand(), gosuCommand())
	if name := impliedCommand(os.Args[0]); name != "" {
		root.SetArgs(append([]string{name}, os.Args[1:]...))
	}
	root.SilenceErrors, root.SilenceUsage, root.CompletionOptions.DisableDefaultCmd = true, true, true
	if command, err := root.ExecuteC(); err != nil {
		fmt.Fprintln(os.Stderr, "cassd:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(exitCode(command, err))
	}
}

// Lint and copy keep 1 for what they find, so that a script can tell that from a run that did not finish.
const (
	exitFailed     = 1
	exitFound      = 1
	exitUnfinished = 2
)

func exitCode(command *cobra.Command, err error) int {
	switch {
	case errors.Is(err, datacopy.ErrDifferent):
		return exitFound
	case command.Name() == "lint" || command.Name() == "copy":
		return exitUnfinished
	default:
		return exitFailed
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print cassd's version",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "cassd %s (answers as Cassandra %s; %s)\n",
				version(), system.ReleaseVersion, runtime.Version())
			return err
		},
	}
}

// release is set by the linker, in archives and images.
var release string

// version is the release's, or else the one that the Go toolchain stamped on the binary.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
