// Command indexbench times indexed lookups and vector searches on Cassandra and on cassd, in turn, and prints the ratios.
// It exits with 1 if an answer is wrong or a target is missed. docs/reference/performance.md says how to use it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/gocql/gocql"
)

const (
	keyspace = "indexbench"
	patience = time.Minute
)

type options struct {
	reference, subject string
	load, measure      bool
	only               *regexp.Regexp
	people             people
	points             points
	schedule           schedule
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.reference, "reference", "", "Cassandra's `address`; without it cassd is measured alone")
	flag.StringVar(&o.subject, "subject", "", "cassd's `address`")
	flag.BoolVar(&o.load, "load", true, "drop the tables in the keyspace "+keyspace+", and fill them anew")
	flag.BoolVar(&o.measure, "measure", true, "time the queries")
	flag.TextVar(o.only, "only", o.only, "load and measure only the workloads that match this `regexp`")
	flag.IntVar(&o.people.count, "rows", 1_000_000, "rows for the lookups")
	flag.IntVar(&o.points.count, "vectors", 100_000, "vectors for the searches")
	flag.IntVar(&o.points.dimension, "dimension", 384, "components of a vector")
	flag.IntVar(&o.points.clusters, "clusters", 500, "clusters of vectors")
	flag.Float64Var(&o.points.spread, "spread", 0.7, "the deviation within a cluster, where that of the centres is 1")
	flag.IntVar(&o.schedule.clients, "clients", 1, "queries in flight")
	flag.DurationVar(&o.schedule.warmUp, "warm", 30*time.Second, "untimed run of each workload on each server")
	flag.DurationVar(&o.schedule.round, "round", 2*time.Second, "length of each timed round")
	flag.Parse()
	log.SetFlags(0)
	if err := o.check(); err != nil {
		log.Fatal(err)
	}
	if err := run(&o); err != nil {
		log.Fatal(err)
	}
}

func (o *options) check() error {
	switch {
	case o.subject == "" && (o.reference == "" || o.measure):
		return errors.New("give cassd's address with -subject")
	case o.people.count < teamSize || o.points.count < nearest:
		return fmt.Errorf("-rows must be at least %d, and -vectors at least %d", teamSize, nearest)
	case min(o.points.dimension, o.points.clusters, o.schedule.clients) < 1 || o.schedule.round <= 0:
		return errors.New("-dimension, -clusters, -clients and -round must be positive")
	}
	return nil
}

func run(o *options) error {
	var sessions []*gocql.Session // cassd's is first
	tables, workloads := o.choose()
	for _, address := range slices.DeleteFunc([]string{o.subject, o.reference}, func(a string) bool { return a == "" }) {
		session, err := connect(address)
		if err != nil {
			return fmt.Errorf("%s: %w", address, err)
		}
		defer session.Close()
		sessions = append(sessions, session)
		for _, t := range tables {
			if err := t.load(address, session); err != nil {
				return fmt.Errorf("%s: %w", address, err)
			}
		}
	}
	if len(workloads) == 0 {
		return fmt.Errorf("no workload matches -only %s", o.only)
	}
	if !o.measure {
		return nil
	}
	return compare(o.schedule, workloads, sessions)
}

// choose returns the tables to load and the workloads to measure.
func (o *options) choose() (tables []table, workloads []workload) {
	if workloads = slices.DeleteFunc(o.people.workloads(), o.skips); len(workloads) > 0 {
		tables = append(tables, o.people.table())
	}
	if search := o.points.workload(); !o.skips(search) {
		o.points.generate()
		tables, workloads = append(tables, o.points.table()), append(workloads, search)
	}
	if !o.load {
		return nil, workloads
	}
	return tables, workloads
}

func (o *options) skips(w workload) bool { return !o.only.MatchString(w.name) }

func connect(address string) (*gocql.Session, error) {
	cluster := gocql.NewCluster(address)
	cluster.Timeout, cluster.ConnectTimeout, cluster.Consistency = patience, patience, gocql.One
	cluster.WriteCoalesceWaitTime = 0 // by default the driver holds each request back for longer than a lookup takes
	cluster.Logger = log.New(io.Discard, "", 0)
	return cluster.CreateSession()
}

func compare(s schedule, workloads []workload, sessions []*gocql.Session) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, failures := fmt.Fprintln(table, "workload\tserver\tqueries/s\tmedian\tp99\trecall\tratio")
	for _, w := range workloads {
		results, err := s.run(w, sessions)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for i, r := range results {
			_, err := fmt.Fprintf(table, "%s\t%s\t%.0f\t%v\t%v\t%.3f\t%.1f\n", w.name, [...]string{"cassd", "Cassandra"}[i],
				r.rate(), r.latency(0.5), r.latency(0.99), r.recall(), r.rate()/results[len(results)-1].rate())
			failures = errors.Join(failures, err)
		}
		failures = errors.Join(failures, w.judge(results))
	}
	return errors.Join(failures, table.Flush())
}
