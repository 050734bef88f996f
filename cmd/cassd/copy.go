package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/tools/datacopy"
)

type copyFlags struct {
	datacopy.Options
	from, to copySide
	sample   string
}

func copyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "copy --from HOST[:PORT] --to HOST[:PORT] [KEYSPACE...]",
		Short: "Copy schema and data between cassd and Cassandra, in either direction",
	}
	f := &copyFlags{from: copySide{flag: "from"}, to: copySide{flag: "to"}}
	f.define(command.Flags())
	command.RunE = func(_ *cobra.Command, keyspaces []string) error {
		if err := f.complete(command.Flags(), keyspaces); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop) // so that a second signal ends the process
		return datacopy.Run(ctx, f.Options)
	}
	return command
}

func (f *copyFlags) define(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.Var(&f.from.address, "from", "read from the server at `HOST[:PORT]`")
	flags.Var(&f.to.address, "to", "write to the server at `HOST[:PORT]`")
	flags.StringSliceVar(&f.Tables, "table", nil, "copy only this `[KEYSPACE.]TABLE`, with its types, indexes and views; may be repeated")
	flags.StringVar(&f.sample, "sample", "100%", "copy only this `PERCENTAGE` of the partitions, each of them whole")
	flags.BoolVar(&f.SchemaOnly, "schema-only", false, "copy no rows")
	flags.BoolVar(&f.SkipIndexes, "skip-indexes", false, "create no indexes")
	flags.BoolVar(&f.SkipViews, "skip-views", false, "create no materialized views")
	flags.Var((*name)(&f.Replication), "replication", "give new keyspaces this `REPLICATION`: a factor, or a map as in CQL")
	flags.Var((*name)(&f.ResumeFile), "resume", "keep the progress in this `FILE`, and go on from there if it exists")
	flags.BoolVar(&f.OverwriteCounters, "overwrite-counters", false, "make the target's counters equal to the source's, whatever they hold")
	flags.BoolVar(&f.Verify, "verify", false, "afterwards compare the two sides, name the rows that differ, and exit 1 if any do")
	flags.BoolVar(&f.VerifyOnly, "verify-only", false, "compare, and write nothing")
	flags.IntVar(&f.RowsPerSecond, "rate", 0, "copy or compare at most this many `ROWS` a second (default: no limit)")
	flags.IntVar(&f.Parallel, "parallel", datacopy.DefaultParallel, "work on this many token `RANGES` at once")
	flags.DurationVar(&f.Timeout, "timeout", datacopy.DefaultTimeout, "wait this `TIME` for an answer, and then try again")
	f.from.define(flags, "source")
	f.to.define(flags, "target")
}

func (f *copyFlags) complete(flags *pflag.FlagSet, keyspaces []string) (err error) {
	number, isPercentage := strings.CutSuffix(f.sample, "%")
	percent, _ := strconv.ParseFloat(number, 64) // What is no number gives zero or an infinity.
	switch {
	case !isPercentage || !(percent/100 > 0 && percent <= 100):
		return fmt.Errorf("--sample is a percentage above 0%% and up to 100%%, such as 2.5%%, not %q", f.sample)
	case f.Parallel < 1 || f.Parallel > datacopy.MaxParallel:
		return fmt.Errorf("--parallel is from 1 to %d", datacopy.MaxParallel)
	case f.RowsPerSecond < 0:
		return errors.New("--rate may not be negative")
	case f.Timeout <= 0:
		return errors.New("--timeout is a time above zero, such as 30s")
	case flags.Changed("table") && len(f.Tables) == 0:
		return errors.New("--table may not be empty")
	case f.SchemaOnly && (flags.Changed("sample") || f.ResumeFile != ""):
		return errors.New("--schema-only copies no rows, so it takes no --sample or --resume")
	case f.VerifyOnly && (f.Replication != "" || f.ResumeFile != "" || f.OverwriteCounters):
		return errors.New("--verify-only writes nothing, so it takes no --replication, --resume or --overwrite-counters")
	}
	f.Keyspaces, f.Sample = keyspaces, percent/100
	f.Differences, f.Log, f.LogIsTerminal = os.Stdout, os.Stderr, term.IsTerminal(int(os.Stderr.Fd()))
	f.From, err = f.from.endpoint()
	if err != nil {
		return err
	}
	f.To, err = f.to.endpoint()
	return err
}

// copySide has the flags that each side has for itself.
type copySide struct {
	flag                            string
	address                         address
	username, password, consistency string
	tls                             remoteTLS
}

func (s *copySide) variable(setting string) string {
	return strings.ToUpper("CASSD_" + s.flag + "_" + setting)
}

func (s *copySide) define(flags *pflag.FlagSet, side string) {
	flags.StringVar(&s.username, s.flag+"-username", "", "log in to the "+side+" as this `ROLE` (default: $"+s.variable("username")+")")
	flags.StringVar(&s.password, s.flag+"-password", "", "with this `PASSWORD` (default: $"+s.variable("password")+", or ask)")
	s.tls.define(flags, s.flag)
	flags.StringVar(&s.consistency, s.flag+"-consistency", "", "the `LEVEL` on the "+side+" (default: a quorum of each keyspace)")
}

func (s *copySide) endpoint() (e datacopy.Endpoint, err error) {
	host, _, _ := net.SplitHostPort(string(s.address)) // The flag has checked it.
	if host == "" {
		return e, fmt.Errorf("--%s HOST[:PORT] is needed", s.flag)
	}
	e.Address = withDefaultPort(string(s.address))
	e.Consistency, err = s.level()
	if err != nil {
		return e, err
	}
	e.TLS, err = s.tls.load()
	if err != nil {
		return e, fmt.Errorf("TLS for --%s: %w", s.flag, err)
	}
	e.Username, e.Password = cmp.Or(s.username, os.Getenv(s.variable("username"))), cmp.Or(s.password, os.Getenv(s.variable("password")))
	switch {
	case e.Username == "" && s.password != "":
		err = fmt.Errorf("--%s-password needs --%[1]s-username", s.flag)
	case e.Username == "" || e.Password != "":
	case !term.IsTerminal(int(os.Stdin.Fd())):
		err = fmt.Errorf("--%s-username needs %s, --%[1]s-password, or a terminal to ask for the password", s.flag, s.variable("password"))
	default:
		fmt.Fprintf(os.Stderr, "%s at %s. ", e.Username, e.Address)
		e.Password, err = askPassword()
	}
	return e, err
}

func (s *copySide) level() (protocol.Consistency, error) {
	if s.consistency == "" {
		return 0, nil
	}
	var names []string
	for _, level := range []protocol.Consistency{
		protocol.One, protocol.Two, protocol.Three, protocol.Quorum, protocol.All, protocol.LocalOne, protocol.LocalQuorum,
		protocol.EachQuorum,
	} {
		if names = append(names, level.String()); strings.EqualFold(s.consistency, level.String()) {
			return level, nil
		}
	}
	return 0, fmt.Errorf("--%s-consistency is one of %s, not %q", s.flag, strings.Join(names, ", "), s.consistency)
}
