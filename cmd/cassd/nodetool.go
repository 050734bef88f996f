package main

import (
	"cmp"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/server/node"
)

func nodetoolCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "nodetool [-h HOST] [-p PORT] COMMAND...",
		Short:              "Inspect and manage a running node, as Cassandra's nodetool does",
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, args []string) error {
			show := func(line string) { command.PrintErrln(line) }
			outcome := nodetool.Follow(command.Context(), append(localAdminPort(), args...), usualAuthority(), show)
			_, err := io.WriteString(command.OutOrStdout(), outcome.Stdout)
			command.PrintErr(outcome.Stderr)
			if outcome.Exit != 0 {
				os.Exit(outcome.Exit)
			}
			return err
		},
	}
}

// localAdminPort returns the options that reach a server which has this environment. In the image, the container's
// server gives what CASSD_ADMIN leaves open.
// Options that follow them prevail.
func localAdminPort() (options []string) {
	admin, _ := parseAdminPort(os.Getenv("CASSD_ADMIN")) // the server reports a bad one
	if host, port := splitBound(containerServer().Admin); port != "" {
		namedHost, namedPort := splitBound(net.JoinHostPort(admin.Host, admin.Port))
		if !admin.On {
			namedHost = ""
		}
		host = cmp.Or(namedHost, host)
		admin = node.AdminPort{On: host != "", Host: host, Port: cmp.Or(namedPort, port)}
	}
	if admin.On && !net.ParseIP(admin.Host).IsUnspecified() {
		options = append(options, "-h", admin.Host)
	}
	if port := cmp.Or(admin.Port, os.Getenv("CASSANDRA_JMX_PORT_NUMBER")); port != "" {
		options = append(options, "-p", port)
	}
	return options
}

// usualAuthority returns the PEM file that cqlsh is told to trust, or else the certificate of a server that has this environment.
func usualAuthority() string { return cmp.Or(os.Getenv("SSL_CERTFILE"), os.Getenv("CASSD_TLS_CERT")) }
