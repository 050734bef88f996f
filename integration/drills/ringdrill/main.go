// Command ringdrill runs rings of cassd processes on disk under load from gocql, kills nodes with kill -9, and checks
// that nothing acknowledged is lost. It needs Linux. It is a part of the tests, not a supported API.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// maxTime bounds one drill.
const maxTime = 10 * time.Minute

type drill struct {
	name string
	run  func(*ring)
}

var drills = []drill{
	{"outage", outage},
	{"datacenters", datacenters},
	{"join", join},
	{"decommission", decommission},
	{"removenode", removeNode},
	{"replace", replace},
	{"wipe", wipe},
	{"cleanup", cleanup},
	{"more-replicas", moreReplicas},
	{"fewer-replicas", fewerReplicas},
	{"add-datacenter", addDatacenter},
}

type options struct {
	binary     string
	flags      []string
	first      netip.Addr
	partitions int
	calm       time.Duration
}

func main() {
	var o options
	var names []string
	for _, d := range drills {
		names = append(names, d.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the drills to run")
	flag.TextVar(&o.first, "first", netip.MustParseAddr("127.0.0.1"), "the first of 15 loopback `ADDRESS`es whose usual ports are free")
	flag.IntVar(&o.partitions, "partitions", 10_000, fmt.Sprintf("partitions of %d rows to start with", rowsPerPartition))
	flag.DurationVar(&o.calm, "calm", 3*time.Second, "the load before, between and after disturbances")
	flag.Parse()
	log.SetFlags(0)
	chosen := strings.Split(*only, ",")
	isUnknown := func(name string) bool { return !slices.Contains(names, name) }
	if flag.NArg() == 0 || !o.first.Is4() || !o.first.IsLoopback() || o.first.As4()[3] > 240 || o.partitions < 100 ||
		slices.ContainsFunc(chosen, isUnknown) {
		log.Fatalf("usage: ringdrill [-first 127.N.N.1..240] [-partitions 100..] [-calm TIME] [-only %s] CASSD [FLAG...]",
			strings.Join(names, ","))
	}
	o.binary, o.flags = flag.Arg(0), flag.Args()[1:]

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var failed []string
	for _, d := range drills {
		if slices.Contains(chosen, d.name) {
			fmt.Println(d.name)
			if err := d.perform(ctx, o); err != nil {
				report("FAILED: %v", err)
				failed = append(failed, d.name)
			}
		}
	}
	stop()
	if len(failed) > 0 {
		log.Fatalf("failed: %s", strings.Join(failed, ", "))
	}
}

// perform keeps the stores and logs of a drill that fails.
func (d drill) perform(ctx context.Context, o options) (err error) {
	dir, err := os.MkdirTemp("", "ringdrill-"+d.name+"-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	r := &ring{options: o, ctx: ctx, dir: dir}
	defer func() {
		cancel()
		r.close()
		switch cause := recover().(type) {
		case nil:
			err = os.RemoveAll(dir)
		case failure:
			err = fmt.Errorf("%w\n  The stores and logs are in %s", cause.error, dir)
		default:
			panic(cause)
		}
	}()
	d.run(r)
	return nil
}

// failure ends a drill, as Fatal ends a test. Only the drill's own goroutine may raise one.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func require(holds bool, format string, arguments ...any) {
	if !holds {
		check(fmt.Errorf(format, arguments...))
	}
}

func report(format string, arguments ...any) { fmt.Printf("  "+format+"\n", arguments...) }

func since(began time.Time) time.Duration { return time.Since(began).Round(time.Millisecond) }
