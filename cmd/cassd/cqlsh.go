package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/cassd/cassd/compat/cqlsh"
)

// passwordWarning has stock cqlsh's words, because scripts filter it out by them.
const passwordWarning = "\nWarning: Using a password on the command line interface can be insecure.\n" +
	"Recommendation: use the credentials file to securely provide the password.\n\n"

func cqlshCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "cqlsh [HOST [PORT]]",
		Short:              "Open the CQL shell",
		DisableFlagParsing: true, // The cqlshrc gives the flags' defaults, and a flag names the cqlshrc.
		Run:                func(_ *cobra.Command, args []string) { os.Exit(runCqlsh(args)) },
	}
}

func runCqlsh(args []string) int {
	complain := func(code int, err error) int {
		fmt.Fprintln(os.Stderr, "cqlsh: error:", err)
		return code
	}
	var first cqlshFlags
	if err := first.parse(args); err != nil {
		return complain(cqlsh.ExitFailed, err)
	}
	if first.help {
		fmt.Printf("Usage: cqlsh [flags] [HOST [PORT]]\n\nA shell for cassd and Apache Cassandra. HOST and PORT default to "+
			"CQLSH_HOST and CQLSH_PORT,\nthen to the cqlshrc's, then to 127.0.0.1 and 9042.\n\n%s", new(cqlshFlags).set().FlagUsages())
		return 0
	}
	if first.version {
		fmt.Println("cqlsh", cqlsh.Version)
		return 0
	}
	isTerminal := term.IsTerminal(int(os.Stdin.Fd()))
	options, err := cqlsh.LoadOptions(first.cqlshrc, cqlsh.Defaults{
		Getenv: os.Getenv, TTY: isTerminal, Warn: func(line string) { fmt.Fprintln(os.Stderr, line) },
		Color: first.File == "" && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" &&
			!slices.Contains([]string{"", "dumb"}, os.Getenv("TERM")),
	})
	if err != nil {
		return complain(cqlsh.ExitCannotStart, err)
	}
	flags := cqlshFlags{Options: options}
	err = flags.parse(args)
	isHostChosen, isPortChosen := first.Host != "" || options.NamesHost, first.Port != "" || options.NamesPort
	flags.Host, flags.Port = followServer(flags.Host, flags.Port, isHostChosen, isPortChosen)
	flags.Host, flags.Port = initAddress(flags.Host, flags.Port)
	flags.StrictSource = os.Getenv(pendingAddress) != "" // or an init script would leave half a schema for good
	if err := errors.Join(err, flags.Check()); err != nil {
		return complain(cqlsh.ExitFailed, err)
	}
	if first.Password != "" && !flags.quietPassword {
		fmt.Fprint(os.Stderr, passwordWarning)
	}
	return cqlsh.Run(flags.Options, cqlsh.Console{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr, IsTerminal: isTerminal,
		Interruptible: interruptible,
	})
}

func interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt)
}

type cqlshFlags struct {
	cqlsh.Options
	cqlshrc                      string
	help, version, quietPassword bool
}

func (f *cqlshFlags) set() *pflag.FlagSet {
	set := pflag.NewFlagSet("cqlsh", pflag.ContinueOnError)
	set.SortFlags = false
	text := func(field *string, name, short, usage string) { set.StringVarP(field, name, short, *field, usage) }
	toggle := func(field *bool, name, short, usage string) { set.BoolVarP(field, name, short, *field, usage) }
	number := func(field *int, name, usage string) { set.IntVar(field, name, *field, usage) }
	text(&f.Execute, "execute", "e", "run these `statements` and leave")
	text(&f.File, "file", "f", "run this `script` and leave")
	text(&f.Keyspace, "keyspace", "k", "start in the keyspace of this `name`")
	text(&f.Username, "username", "u", "log in as this `role`")
	text(&f.Password, "password", "p", "log in with this `password`")
	text(&f.CredentialsFile, "credentials", "", "read the role and password from this `file` (default: credentials, beside the cqlshrc)")
	text(&f.cqlshrc, "cqlshrc", "", "read settings from this `file` (default: ~/.cassandra/cqlshrc)")
	toggle(&f.SSL, "ssl", "", "connect with TLS")
	number(&f.ConnectSeconds, "connect-timeout", "`seconds` to wait for a connection (default: 5)")
	number(&f.RequestSeconds, "request-timeout", "`seconds` to wait for an answer (default: 10)")
	number(&f.ProtocolVersion, "protocol-version", "the protocol's `version`: 3, 4 or 5 (default: the server's newest)")
	text(&f.CQLVersion, "cqlversion", "", "ask the server for this `version` of CQL")
	text(&f.Encoding, "encoding", "", "print in the encoding of this `name` (default: utf-8)")
	toggle(&f.Color, "color", "C", "colour the output, even in a pipe")
	set.BoolFunc("no-color", "do not colour the output", func(string) error { f.Color = false; return nil })
	toggle(&f.TTY, "tty", "t", "show prompts, even without a terminal")
	toggle(&f.NoHistory, "disable-history", "", "add nothing to the history file")
	toggle(&f.quietPassword, "insecure-password-without-warning", "", "do not warn about -p")
	toggle(&f.version, "version", "v", "print the version of stock cqlsh that this matches")
	toggle(&f.help, "help", "h", "print this")
	set.BoolFunc("debug", "no effect: errors are always printed whole", func(string) error { return nil })
	set.Func("browser", "no effect: HELP needs no `program` to show its topics", func(string) error { return nil })
	set.BoolFunc("coverage", "not supported", func(string) error {
		return errors.New("it is not supported, since it measures stock cqlsh's own code")
	})
	return set
}

func (f *cqlshFlags) parse(args []string) error {
	set := f.set()
	var names []string
	set.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	// Stock cqlsh takes any unambiguous start of a name, such as --user.
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		matches := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return !strings.HasPrefix(full, name) })
		if len(matches) == 1 {
			name = matches[0]
		}
		return pflag.NormalizedName(name)
	})
	if err := set.Parse(args); err != nil {
		return err
	}
	// Compose healthchecks pass "-u cassandra" as one argument.
	for short, field := range map[string]*string{"-u": &f.Username, "-p": &f.Password, "-k": &f.Keyspace, "-f": &f.File} {
		if slices.Contains(args, short+*field) {
			*field = strings.TrimPrefix(*field, " ")
		}
	}
	if set.NArg() > 2 {
		return fmt.Errorf("unexpected argument %q after the host and the port; statements go in quotes after -e", set.Arg(2))
	}
	for i, field := range []*string{&f.Host, &f.Port}[:set.NArg()] {
		*field = set.Arg(i)
	}
	return nil
}
