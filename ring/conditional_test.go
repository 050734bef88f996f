package ring_test

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// paxosStates returns what the nodes have stored for Paxos.
func (c *cluster) paxosStates() (states [][]byte) {
	for _, s := range c.members() {
		c.must(s.member().Engine().ScanLocal(localtable.Paxos, nil, func(_, state []byte) bool {
			states = append(states, bytes.Clone(state))
			return true
		}))
	}
	return states
}

func TestARaceHasOneWinnerAndNoDoubt(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, winners list<int>)")
		c.world.SetWeather(simulated.Weather{Delay: time.Millisecond})
		for k := range 200 {
			var racers sync.WaitGroup
			var winners, winner atomic.Int64
			for n, node := range nodes[:2+k%2] {
				racers.Go(func() {
					time.Sleep(time.Duration(n*k*13%3000) * time.Microsecond)
					found, err := node.query(protocol.Quorum, "INSERT INTO t (k, winners) VALUES (%d, [%d]) IF NOT EXISTS", k, n)
					if err != nil {
						t.Errorf("race %d: %v", k, err)
					} else if found[0][0][0] == 1 {
						winners.Add(1)
						winner.Store(int64(n))
					}
				})
			}
			racers.Wait()
			stored := nodes[0].run(protocol.Quorum, "SELECT toJson(winners) FROM t WHERE k = %d", k)
			if winners.Load() != 1 || string(stored[0][0]) != fmt.Sprintf("[%d]", winner.Load()) {
				t.Fatalf("race %d has %d winners, the last being %d, and the row has %s", k, winners.Load(), winner.Load(), stored)
			}
		}
	})
}

func TestContendedAppendsCountOnce(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, l list<int>); INSERT INTO t (k) VALUES (1)")
		c.world.SetWeather(simulated.Weather{Delay: time.Millisecond})
		var clients sync.WaitGroup
		for _, node := range nodes {
			clients.Go(func() {
				for range 50 {
					if err := node.try(protocol.One, "UPDATE t SET l = l + [1] WHERE k = 1 IF EXISTS"); err != nil {
						t.Error(err)
					}
				}
			})
		}
		clients.Wait()
		if count := nodes[0].run(protocol.Serial, "SELECT collection_count(l) FROM t WHERE k = 1").ints()[0]; count != 150 {
			t.Errorf("150 appends left %d elements", count)
		}
	})
}

// A node is cut off at each moment of a conditional write in turn, as its coordinator and as a replica, so that it is left
// with a promise, a proposal or a commit that the others have not, or without one that they have.
func TestASerialReadBringsNoDeletedRowBack(t *testing.T) {
	for victim := range 2 {
		for step := range 12 {
			t.Run(fmt.Sprintf("node %d at step %d", victim, step), func(t *testing.T) {
				simulate(t, uint64(step), func(c *cluster) {
					nodes := c.form("dc", "dc", "dc")
					nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, v text) WITH gc_grace_seconds = 0")
					c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
					var writer sync.WaitGroup
					writer.Go(func() { _ = nodes[0].try(protocol.Quorum, "INSERT INTO t (k, v) VALUES (1, 'deleted') IF NOT EXISTS") })
					time.Sleep(time.Duration(step) * 4 * time.Millisecond)
					nodes[victim].isolate()
					writer.Wait()
					c.heal()
					nodes[2].run(protocol.All, "DELETE FROM t WHERE k = 1")
					time.Sleep([]time.Duration{time.Minute, 12 * time.Second}[step%2])
					for _, node := range nodes {
						if found := node.run(protocol.Serial, "SELECT v FROM t WHERE k = 1"); len(found) > 0 {
							t.Fatalf("%s shows %s", node.address, found)
						}
					}
				})
			})
		}
	}
}

func TestPaxosStateHoldsNoValueAndExpires(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, v text)")
		for k := range 20 {
			nodes[k%3].run(protocol.All, "INSERT INTO t (k, v) VALUES (%d, 'settled') IF NOT EXISTS", k)
			nodes[k%3].run(protocol.All, "UPDATE t SET v = 'never' WHERE k = %d IF EXISTS", -1-k)
		}
		if states := c.paxosStates(); len(states) == 0 || bytes.Contains(bytes.Join(states, nil), []byte("settled")) {
			t.Errorf("the states are %q", states)
		}
		time.Sleep(40 * time.Second)
		nodes[2].crash()
		for k := range 100 {
			if found := nodes[k%2].run(protocol.Serial, "SELECT v FROM t WHERE k = %d", k); (len(found) == 1) != (k < 20) {
				t.Errorf("row %d reads %s", k, found)
			}
		}
		if states := c.paxosStates(); len(states) > 0 {
			t.Errorf("%d states are stored", len(states))
		}
	})
}

// A write's time is its ballot, so a forgotten ballot must still be outbid.
func TestASlowClockOutbidsAnExpiredState(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, v int)")
		nodes[0].run(protocol.All, "INSERT INTO t (k, v) VALUES (1, 1) IF NOT EXISTS")
		c.until("the states expire", func() bool { return len(c.paxosStates()) == 0 })
		for _, node := range nodes {
			node.crash()
			node.skew = -time.Hour
			node.start()
		}
		for _, node := range nodes {
			node.member()
		}
		c.rest()
		nodes[1].run(protocol.All, "UPDATE t SET v = 2 WHERE k = 1 IF v = 1")
		if v := nodes[2].run(protocol.Serial, "SELECT v FROM t WHERE k = 1").ints()[0]; v != 2 {
			t.Errorf("the update was applied, and the row has %d", v)
		}
	})
}
