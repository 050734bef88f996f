// Command load measures CQL servers without logins on loopback addresses, and checks every answer. It drops and creates
// what it needs in the keyspace load.
//
//	load [FLAG...] -address HOST:PORT     one server, at ONE
//	load [FLAG...] FIRST SECOND THIRD     a new ring of three nodes, at RF 3 and QUORUM
//
// It prints a tab-separated line for each workload: its name, operations a second, p99 in µs, and the server's processor
// time for one operation in µs, which is 0 without -pid. For a ring, the first line is "ready" and the milliseconds from
// its own start until every node served a write at ALL. It is a part of the tests, not a supported API.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

var (
	address  = flag.String("address", "127.0.0.1:9042", "the server, unless a ring's nodes are named")
	pid      = flag.Int("pid", 0, "the server's process, for its processor time")
	keys     = flag.Uint64("rows", 1_000_000, "rows in each table that is read")
	warmUp   = flag.Duration("warm", 60*time.Second, "unmeasured run before each workload")
	duration = flag.Duration("time", 10*time.Second, "measured run of each workload")
	inFlight = flag.Int("depth", 64, "requests in flight on each connection of a busy workload")
	only     = flag.String("only", "", "comma-separated workloads (default all)")
)

const usage = "usage: load [-rows 1000..] [-depth 1..1024] [-warm TIME] [-time TIME] [-only NAME,...] [-pid PID] " +
	"-address SERVER | FIRST SECOND THIRD\nEach server is a LOOPBACK:PORT."

// A runner works until the time is up. It returns how many operations it did, and the latencies of its requests.
type runner func(limit time.Duration) (operations int, latencies []time.Duration)

type workload struct {
	name string
	run  runner
}

func main() {
	began := time.Now()
	flag.Parse()
	log.SetFlags(0)
	ring := flag.Args()
	if len(ring) != 0 && len(ring) != replicas || isRemote(*address) || slices.ContainsFunc(ring, isRemote) ||
		*keys < rowsPerSeries || *inFlight < 1 || *inFlight > 1024 {
		log.Fatal(usage)
	}
	var workloads []workload
	if len(ring) == 0 {
		workloads = setUpNode(must(dial(*address)))
	} else {
		nodes := awaitRing(ring, began)
		fmt.Printf("ready\t%d\n", time.Since(began).Milliseconds())
		workloads = setUpRing(ring, nodes)
	}
	for _, w := range chosen(workloads) {
		w.measure()
	}
}

func isRemote(address string) bool {
	target, err := netip.ParseAddrPort(address)
	return err != nil || !target.Addr().IsLoopback()
}

func chosen(workloads []workload) []workload {
	if *only == "" {
		return workloads
	}
	names := strings.Split(*only, ",")
	for _, name := range names {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name }) {
			log.Fatalf("-only: there is no workload named %q", name)
		}
	}
	return slices.DeleteFunc(workloads, func(w workload) bool { return !slices.Contains(names, w.name) })
}

func (w workload) measure() {
	w.run(*warmUp)
	before, start := serverCPUSeconds(), time.Now()
	operations, latencies := w.run(*duration)
	elapsed, cpuSeconds := time.Since(start), serverCPUSeconds()-before
	slices.Sort(latencies)
	fmt.Printf("%s\t%.1f\t%d\t%.2f\n", w.name, float64(operations)/elapsed.Seconds(),
		latencies[len(latencies)*99/100].Microseconds(), cpuSeconds*1e6/float64(operations))
}

func serverCPUSeconds() float64 {
	if *pid == 0 {
		return 0
	}
	return must(must(procfs.NewProc(*pid)).Stat()).CPUTime()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
