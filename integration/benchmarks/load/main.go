// Command load waits for three new nodes to serve ALL, then reads and writes through all of them at RF 3 and QUORUM, and
// checks every answer. It prints tab-separated lines: "ready" and the milliseconds since its own start, and then each
// workload's name, operations a second and p99 in µs. It is a part of the tests, not a supported API.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	replicas            = 3
	blobCount, blobSize = 5, 34
	maxStart, maxFill   = 5 * time.Minute, time.Hour
)

var (
	keys     = flag.Uint64("rows", 1_000_000, "rows in the table that is read")
	warmUp   = flag.Duration("warm", 60*time.Second, "unmeasured run before each workload")
	duration = flag.Duration("time", 10*time.Second, "measured run of each workload")
	depth    = flag.Int("depth", 64, "requests in flight on the connection to each node")
)

func main() {
	began := time.Now()
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != replicas || *keys == 0 || *depth < 1 || *depth > 1024 || slices.ContainsFunc(flag.Args(), func(address string) bool {
		target, err := netip.ParseAddrPort(address)
		return err != nil || !target.Addr().IsLoopback()
	}) {
		log.Fatal("usage: load [-rows 1..] [-depth 1..1024] [-warm TIME] [-time TIME] FIRST SECOND THIRD, each a LOOPBACK:PORT")
	}
	nodes := awaitRing(flag.Args(), began)
	fmt.Printf("ready\t%d\n", time.Since(began).Milliseconds())

	var written atomic.Uint64
	insert := workload{"INSERT INTO load.kv (k, a, b, c, d, e) VALUES (?, ?, ?, ?, ?, ?)", blobCount,
		func() uint64 { return written.Add(1) - 1 }}
	read := workload{"SELECT * FROM load.kv WHERE k = ?", 0, func() uint64 { return rand.Uint64N(written.Load()) }}
	insert.run(nodes, maxFill, *keys)
	read.measure("read", nodes)
	insert.measure("insert", nodes)
	read.run(nodes, maxFill, 10_000) // a sample of what was inserted must be there
}

// awaitRing returns a connection to each node, once each has served a write at ALL. The schema waits until the nodes
// know each other, since Cassandra is slow to hand it to one that it meets later.
func awaitRing(addresses []string, began time.Time) []*conn {
	persist := func(try func() error) {
		for err := try(); err != nil; err = try() {
			if time.Since(began) > maxStart {
				log.Fatalf("the ring did not form: %v", err)
			}
			time.Sleep(max(time.Millisecond, time.Since(began)/200))
		}
	}
	nodes := make([]*conn, len(addresses))
	for i, address := range addresses {
		persist(func() (err error) { nodes[i], err = dial(address); return err })
		persist(func() error {
			answer, err := nodes[i].query("SELECT peer FROM system.peers", levelOne)
			if err != nil {
				return err
			} else if peers, _ := rows(answer); peers != replicas-1 {
				return fmt.Errorf("%s has %d peers", address, peers)
			}
			return nil
		})
	}
	execute := func(node *conn, statement string) {
		persist(func() error { _, err := node.query(statement, levelAll); return err })
	}
	execute(nodes[0], "CREATE KEYSPACE IF NOT EXISTS load WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}")
	execute(nodes[0], "CREATE TABLE IF NOT EXISTS load.kv (k bigint PRIMARY KEY, a blob, b blob, c blob, d blob, e blob)")
	for _, node := range nodes {
		execute(node, "INSERT INTO load.kv (k) VALUES (-1)")
	}
	return nodes
}

// workload is a statement whose markers are a key and some blobs. One with no blobs is a read.
type workload struct {
	statement string
	blobs     int
	nextKey   func() uint64
}

func (w workload) measure(name string, nodes []*conn) {
	const unlimited = 1 << 62
	w.run(nodes, *warmUp, unlimited)
	began := time.Now()
	latencies := w.run(nodes, *duration, unlimited)
	rate := float64(len(latencies)) / time.Since(began).Seconds()
	slices.Sort(latencies)
	fmt.Printf("%s\t%.0f\t%d\n", name, rate, latencies[len(latencies)*99/100].Microseconds())
}

// run keeps every node busy until the time is up or that many requests are sent, and returns their latencies.
func (w workload) run(nodes []*conn, limit time.Duration, requests uint64) []time.Duration {
	var group sync.WaitGroup
	var sent atomic.Uint64
	deadline, latencies := time.Now().Add(limit), make([][]time.Duration, len(nodes))
	for i, node := range nodes {
		group.Go(func() {
			var err error
			latencies[i], err = w.pipeline(node, func(now time.Time) bool { return sent.Add(1) <= requests && now.Before(deadline) })
			if err != nil {
				log.Fatalf("%s: %s: %v", node.RemoteAddr(), w.statement, err)
			}
		})
	}
	group.Wait()
	return slices.Concat(latencies...)
}

func (w workload) pipeline(c *conn, goesOn func(now time.Time) bool) (latencies []time.Duration, err error) {
	id, err := c.prepare(w.statement)
	if err != nil {
		return nil, err
	}
	sentAt, keyOf, outstanding := make([]time.Time, *depth), make([]uint64, *depth), 0
	var buffer []byte
	send := func(stream uint16, now time.Time) {
		if goesOn(now) {
			sentAt[stream], keyOf[stream] = now, w.nextKey()
			buffer = appendExecute(buffer[:0], id, keyOf[stream], w.blobs)
			c.queue(stream, opExecute, buffer)
			outstanding++
		}
	}
	for stream := range *depth {
		send(uint16(stream), time.Now())
	}
	for ; outstanding > 0; outstanding-- {
		if c.in.Buffered() == 0 && len(c.out) > 0 {
			if err := c.flush(); err != nil {
				return nil, err
			}
		}
		stream, answer, err := c.receive()
		if err != nil {
			return nil, err
		}
		if w.blobs == 0 {
			buffer = appendRow(buffer[:0], keyOf[stream], blobCount)
			if count, cells := rows(answer); count != 1 || !bytes.Equal(cells, buffer) {
				return nil, fmt.Errorf("wrong answer for key %d: %.200x", keyOf[stream], answer)
			}
		}
		now := time.Now()
		latencies = append(latencies, now.Sub(sentAt[stream]))
		send(stream, now)
	}
	return latencies, nil
}

// appendRow appends a key and incompressible values that depend on it alone, so that a reader can check them.
func appendRow(b []byte, key uint64, blobs int) []byte {
	var random rand.PCG
	random.Seed(key, 0)
	b = be.AppendUint64(be.AppendUint32(b, 8), key)
	for range blobs {
		b = be.AppendUint32(b, blobSize)
		end := len(b) + blobSize
		for len(b) < end {
			b = be.AppendUint64(b, random.Uint64())
		}
		b = b[:end]
	}
	return b
}
