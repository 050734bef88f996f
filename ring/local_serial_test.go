package ring_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// onlyLocally waits for one replica to commit.
var onlyLocally = protocol.Options{Consistency: protocol.One, SerialConsistency: protocol.LocalSerial}

const eastAndWest = "'NetworkTopologyStrategy', 'east': 3, 'west': 1"

// The east's round is finished by the read, or has been by its replicas.
func TestAnotherDatacentersCommitHidesNoLocalWrite(t *testing.T) {
	for _, wait := range []time.Duration{time.Second, 8 * time.Second} {
		simulate(t, 1, func(c *cluster) {
			nodes := c.form("east", "east", "east", "west")
			nodes[0].define(eastAndWest, "CREATE TABLE t (k int PRIMARY KEY, v int)")
			c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
			_, err := nodes[0].page(onlyLocally, "INSERT INTO t (k, v) VALUES (1, 1) IF NOT EXISTS")
			c.must(err)
			nodes[0].isolate() // with the commit on its way
			_, err = nodes[3].page(onlyLocally, "INSERT INTO t (k) VALUES (1) IF NOT EXISTS")
			c.must(err)
			time.Sleep(wait)
			if found := nodes[1].run(protocol.LocalSerial, "SELECT v FROM t WHERE k = 1").ints(); !slices.Equal(found, []int{1}) {
				t.Errorf("the east's write was applied, and after %s the east reads %v", wait, found)
			}
		})
	}
}

func TestASlowDatacenterOutbidsAnothersWrite(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("east", "east", "east", "west")
		nodes[0].define(eastAndWest, "CREATE TABLE t (k int PRIMARY KEY, v int)")
		nodes[3].crash()
		nodes[3].skew = -5 * time.Second
		nodes[3].start()
		nodes[3].member()
		c.rest()
		_, err := nodes[0].page(onlyLocally, "INSERT INTO t (k, v) VALUES (1, 1) IF NOT EXISTS")
		c.must(err)
		time.Sleep(time.Second)
		_, err = nodes[3].page(onlyLocally, "UPDATE t SET v = 2 WHERE k = 1 IF v = 1")
		c.must(err)
		if found := nodes[0].run(protocol.All, "SELECT v FROM t WHERE k = 1").ints(); !slices.Equal(found, []int{2}) {
			t.Errorf("the update was applied, and the row has %v", found)
		}
	})
}

// The east copies the west's Paxos states, and with them proposals that are about to lose.
func TestANewDatacenterFinishesNoLostRaceOfAnother(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("west", "west", "west", "east")
		nodes[0].define("'NetworkTopologyStrategy', 'west': 3", "CREATE TABLE t (k int PRIMARY KEY, taken int, winners set<int>)")
		c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
		const claim = "UPDATE t SET taken = 1, winners = winners + {%d} WHERE k = %d IF taken = null"
		var races sync.WaitGroup
		for k := range 400 {
			for n, node := range nodes[:3] {
				races.Go(func() {
					time.Sleep(time.Duration(k)*5*time.Millisecond + time.Duration(n*k*130%20000)*time.Microsecond)
					_, _ = node.page(onlyLocally, fmt.Sprintf(claim, n, k))
				})
			}
		}
		nodes[0].run(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'west': 3, 'east': 1}")
		races.Wait()
		c.rest()
		time.Sleep(15 * time.Second)
		if most := slices.Max(nodes[0].run(protocol.All, "SELECT collection_count(winners) FROM t").ints()); most != 1 {
			t.Errorf("a race has %d winners", most)
		}
	})
}
