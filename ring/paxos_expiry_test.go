package ring_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// A conditional write's time is above the floor, which outlasts a clock's mistake, and is for every partition.
func TestAFastClockDoesNotPostdateOthersWrites(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY)")
		nodes[2].crash()
		nodes[2].skew = time.Hour
		nodes[2].start()
		nodes[2].member()
		c.rest()
		nodes[0].run(protocol.All, "INSERT INTO t (k) VALUES (1) IF NOT EXISTS")
		c.until("the states expire", func() bool { return len(c.paxosStates()) == 0 })
		nodes[1].crash()
		nodes[0].run(protocol.Quorum, "INSERT INTO t (k) VALUES (2) IF NOT EXISTS")
		time.Sleep(time.Second)
		nodes[0].run(protocol.Quorum, "DELETE FROM t WHERE k = 2")
		if len(nodes[0].run(protocol.Quorum, "SELECT k FROM t WHERE k = 2")) > 0 {
			t.Error("the deleted row is there")
		}
	})
}

func TestSerialReadsStoreNothingWhileStatesExpire(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY)")
		nodes[0].run(protocol.All, "INSERT INTO t (k) VALUES (0) IF NOT EXISTS")
		c.world.SetWeather(simulated.Weather{Delay: 50 * time.Millisecond})
		for k, began := 1, time.Now(); time.Since(began) < 40*time.Second; k++ {
			nodes[k%3].run(protocol.Serial, "SELECT k FROM t WHERE k = %d", k)
		}
		if states := c.paxosStates(); len(states) > 0 {
			t.Errorf("%d states are stored", len(states))
		}
	})
}

// While it is not finished, no state expires and no tombstone is purged.
func TestAnAbandonedRoundIsFinishedBesideADatacenterWithoutAQuorum(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("east", "east", "east", "west")
		nodes[0].define("'NetworkTopologyStrategy', 'east': 3, 'west': 3", "CREATE TABLE t (k int PRIMARY KEY)")
		c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
		var writers sync.WaitGroup
		for k := range 20 { // so that the crash finds some at each step
			writers.Go(func() {
				_, _ = nodes[0].page(onlyLocally, fmt.Sprintf("INSERT INTO t (k) VALUES (%d) IF NOT EXISTS", k))
			})
			time.Sleep(5 * time.Millisecond)
		}
		nodes[0].crash()
		writers.Wait()
		nodes[0].start()
		nodes[0].member()
		c.until("the states expire", func() bool { return len(c.paxosStates()) == 0 })
	})
}

// A member is kept down, so that no state can expire.
func TestDropDiscardsItsTablesStates(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY); CREATE TABLE u (k int PRIMARY KEY)")
		nodes[2].crash()
		nodes[0].run(protocol.Quorum, "INSERT INTO t (k) VALUES (1) IF NOT EXISTS")
		nodes[0].run(protocol.Quorum, "INSERT INTO u (k) VALUES (1) IF NOT EXISTS")
		expectStates := func(want int, when string) {
			if found := len(c.paxosStates()); found != want {
				t.Errorf("%s, two replicas have %d states, want %d", when, found, want)
			}
		}
		expectStates(4, "with both tables")
		nodes[0].run(protocol.Quorum, "DROP TABLE t")
		expectStates(2, "after DROP TABLE")
		nodes[0].run(protocol.Quorum, "DROP KEYSPACE ks")
		expectStates(0, "after DROP KEYSPACE")
	})
}
