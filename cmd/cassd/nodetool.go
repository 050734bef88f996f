package main

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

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

// localAdminPort returns the options that reach a server which has this environment, as one in the same container has.
// Options that follow them prevail.
func localAdminPort() (options []string) {
	var admin adminPort
	_ = admin.Set(os.Getenv("CASSD_ADMIN")) // the server reports a bad one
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

// adminPort is a flag of the form HOST[:PORT], or "off".
type adminPort node.AdminPort

func (a *adminPort) Type() string { return "address" }

func (a *adminPort) String() string {
	switch {
	case !a.On:
		return "off"
	case a.Port == "":
		return a.Host
	}
	return net.JoinHostPort(a.Host, a.Port)
}

func (a *adminPort) Set(text string) error {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), ""
	} else if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		host = ""
	}
	if host == "" {
		return errors.New("expected HOST, HOST:PORT with a port from 0 to 65535, or off")
	}
	*a = adminPort{On: text != "off", Host: host, Port: port}
	return nil
}
