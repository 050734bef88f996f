package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	replicas = 3
	maxStart = 5 * time.Minute
)

// awaitRing returns a connection to each node, once each has served a write at ALL. The schema waits until the nodes
// know each other, since Cassandra is slow to hand it to one that it meets later.
func awaitRing(addresses []string, began time.Time) []*conn {
	persist := func(try func() error) {
		for {
			err := try()
			if err == nil {
				return
			}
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
			}
			if peers, _, _ := rows(answer); peers != replicas-1 {
				return fmt.Errorf("%s has %d peers", address, peers)
			}
			return nil
		})
	}
	execute := func(node *conn, text string) {
		persist(func() error { _, err := node.query(text, levelAll); return err })
	}
	execute(nodes[0], "CREATE KEYSPACE IF NOT EXISTS load WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}")
	execute(nodes[0], "CREATE TABLE IF NOT EXISTS load.kv "+wideRow)
	for _, node := range nodes {
		execute(node, "INSERT INTO load.kv (k) VALUES (-1)")
	}
	return nodes
}

// setUpRing fills the table, and returns the workloads in running order. Each keeps one connection to every node busy.
func setUpRing(addresses []string, nodes []*conn) []workload {
	quorum := options{level: levelQuorum}
	insert := quorum.prepare(nodes, "INSERT INTO load.kv "+wideColumns, wideBlobs)
	get := quorum.prepare(nodes, "SELECT * FROM load.kv WHERE k = ?", 0)
	fill(addresses, *keys, func(b []byte, i uint64) []byte { return insert(b, i) })

	var written atomic.Uint64
	written.Store(*keys)
	reads := pipeline(addresses, *inFlight, readAny(get, written.Load))
	writes := pipeline(addresses, *inFlight, func(b []byte, _ *rand.Rand) ([]byte, func([]byte) bool) {
		return insert(b, written.Add(1)-1), anyAnswer
	})
	return []workload{{"read", reads}, {"insert", thenReadBack(writes, reads)}}
}
