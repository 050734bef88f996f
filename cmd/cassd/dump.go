package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/compat/nodetool"
)

func dumpCommand() *cobra.Command {
	var (
		request         dump.Request
		server          dump.Server
		host, port, dir string
	)
	command := &cobra.Command{
		Use:   "dump [-h HOST | --data DIR] [-k KEY]... KEYSPACE.TABLE",
		Short: "Print a table's stored form, tombstones included, as sstabledump's JSON",
		Args:  cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.Bool("help", false, "print this") // so that -h is free
	flags.StringVarP(&host, "host", "h", "127.0.0.1", "the server's `host`")
	flags.StringVarP(&port, "port", "p", nodetool.DefaultPort, "its admin `port`")
	flags.StringVarP(&server.Role, "username", "u", "", "log in as this `role`")
	flags.StringVar(&server.Password, "password", "", "log in with this `password` (default: ask)")
	server.TLS.UsualAuthority = usualAuthority()
	flags.BoolVar(&server.TLS.Required, "ssl", false, "use TLS even if the server does not ask for it, as each --tls flag also does")
	flags.Var((*name)(&server.TLS.Authority), "tls-ca", "trust the authorities, or the server's own certificate, in this PEM `file`")
	flags.Var((*name)(&server.TLS.Name), "tls-name", "expect this `name` in the server's certificate, in place of its host")
	flags.Var((*name)(&server.TLS.Certificate), "tls-cert", "show the client certificate in this PEM `file`")
	flags.Var((*name)(&server.TLS.Key), "tls-key", "the PEM `file` with that certificate's private key")
	flags.StringVar(&dir, "data", "", "read the stopped store or the snapshot in this `folder`")
	flags.StringArrayVarP(&request.Keys, "key", "k", nil, "print only the partition with this `key`, with : between its parts")
	_ = flags.Parse(localAdminPort()) // the command line is parsed later, and prevails
	for _, name := range []string{"host", "port"} {
		flags.Lookup(name).Changed = false
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		request.Keyspace, request.Table, _ = strings.Cut(strings.ReplaceAll(args[0], `"`, ""), ".")
		if request.Keyspace == "" || request.Table == "" {
			return fmt.Errorf("expected KEYSPACE.TABLE, not %q", args[0])
		}
		if flags.Changed("data") {
			serverFlags := []string{"host", "port", "username", "password", "ssl", "tls-ca", "tls-name", "tls-cert", "tls-key"}
			if slices.ContainsFunc(serverFlags, flags.Changed) {
				return errors.New("--data reads a folder, so it takes no host, port or login, and no TLS flags")
			}
			return request.FromFolder(command.Context(), command.OutOrStdout(), dir)
		}
		if server.Role != "" && !flags.Changed("password") {
			var err error
			server.Password, err = askPassword()
			if err != nil {
				return err
			}
		}
		server.Address = net.JoinHostPort(strings.Trim(host, "[]"), port)
		return request.FromServer(command.Context(), command.OutOrStdout(), server)
	}
	return command
}

func askPassword() (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New("-u needs --password, or a terminal to ask for it")
	}
	fmt.Fprint(os.Stderr, "Password: ")
	defer fmt.Fprintln(os.Stderr)
	password, err := term.ReadPassword(int(os.Stdin.Fd()))
	return string(password), err
}
