package ring_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/repair"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// stop closes the node as a signal would.
func (s *site) stop() {
	l := s.member()
	s.mutex.Lock()
	s.current = nil
	s.mutex.Unlock()
	l.end()
	s.must(l.Close())
}

func (s *site) restart() {
	s.start()
	s.member()
}

// ownRows counts the rows of t that a node serves at ONE, in a ring where it holds all.
func (s *site) ownRows() int { return s.run(protocol.One, "SELECT count(*) FROM t").ints()[0] }

// expectPurge waits until no member stores anything of t, which shows that nothing holds the horizon back.
func (c *cluster) expectPurge() {
	c.t.Helper()
	for _, node := range c.members() {
		l := node.member()
		c.until("a purge", func() bool {
			census, err := l.Store().Census(l.ctx, l.State().Schema.Table("ks", "t"))
			c.must(err)
			return census.Items == 0
		})
	}
}

func TestHintsCrossASlowLink(t *testing.T) {
	for name, link := range map[string]struct{ bytesPerSecond, rows, rowBytes int }{
		"2 Mbit/s":         {250_000, 100, 60_000},
		"a large row":      {250_000, 1, 6_000_000},
		"64 kbit/s":        {8_000, 2, 300_000},
		"many little rows": {2_000, 600, 100},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				nodes := c.form("dc", "dc")
				nodes[0].define(simple(2), "CREATE TABLE t (k int PRIMARY KEY, v text)")
				nodes[1].isolate()
				for k := range link.rows {
					nodes[0].run(protocol.One, "INSERT INTO t (k, v) VALUES (%d, '%s')", k, strings.Repeat("x", link.rowBytes))
				}
				c.world.SetWeather(simulated.Weather{BytesPerSecond: link.bytesPerSecond})
				c.heal()
				if got := nodes[1].ownRows(); got != link.rows {
					t.Errorf("%d of %d rows have arrived", got, link.rows)
				}
			})
		})
	}
}

func TestAMoveCrossesASlowLink(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		first := c.form("dc")[0]
		first.define(simple(2), "CREATE TABLE t (k int PRIMARY KEY, v text)")
		first.run(protocol.One, "INSERT INTO t (k, v) VALUES (1, '%s')", strings.Repeat("x", 900_000))
		c.world.SetWeather(simulated.Weather{BytesPerSecond: 32_000})
		if got := c.form("dc")[0].ownRows(); got != 1 {
			t.Errorf("the new node has %d rows", got)
		}
	})
}

// missWrites has the last node miss the deletion of the seeded rows and the writing of as many others, for longer than their grace.
func missWrites(nodes []*site) {
	time.Sleep(time.Second)
	deleteRows(nodes[0], protocol.Quorum)
	for k := range seededRows {
		writeRow(nodes[0], seededRows+k)
	}
	time.Sleep(purgeTime)
}

func TestANodeThatWasAwayCatchesUpUnasked(t *testing.T) {
	for name, away := range map[string]func(c *cluster, nodes []*site){
		"by hints": func(_ *cluster, nodes []*site) {
			nodes[2].stop()
			missWrites(nodes)
			nodes[2].restart()
		},
		"past the bound of hints": func(_ *cluster, nodes []*site) {
			nodes[0].member().BoundHints(200)
			nodes[2].isolate()
			missWrites(nodes)
			nodes[0].stop()
			nodes[0].restart()
		},
		"after its coordinator's crash": func(c *cluster, nodes []*site) {
			nodes[2].isolate()
			missWrites(nodes)
			c.must(nodes[0].member().LoseHints())
			nodes[0].crash()
			nodes[0].restart()
		},
		"while its coordinator is down": func(_ *cluster, nodes []*site) {
			nodes[2].isolate()
			missWrites(nodes)
			nodes[0].crash()
		},
		"after its coordinator's removal": func(c *cluster, nodes []*site) {
			c.world.Sever(nodes[0].address.String(), nodes[2].address.String())
			missWrites(nodes)
			nodes[1].remove(nodes[0])
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				nodes := c.form("dc", "dc", "dc")
				nodes[0].define(simple(3), briefSchema)
				writeRows(nodes[0])
				away(c, nodes)
				c.world.Heal()
				time.Sleep(purgeTime)
				found := nodes[2].run(protocol.One, "SELECT count(*), min(k) FROM t")[0]
				if intOf(found[0]) != seededRows || intOf(found[1]) != seededRows {
					t.Errorf("it has %d rows from %d on", intOf(found[0]), intOf(found[1]))
				}
				expectRows(c, seededRows)
				if len(c.members()) == len(nodes[1].member().State().Nodes) {
					for k := range seededRows {
						nodes[1].run(protocol.Quorum, "DELETE FROM t WHERE k = %d", seededRows+k)
					}
					c.expectPurge()
				}
			})
		})
	}
}

func TestSkippedHintsWaitForARepair(t *testing.T) {
	for name, policy := range map[string]hints.Policy{"disabled": {Disabled: true}, "window": {Window: 5 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				for range 3 {
					node := c.add("dc")
					node.hints = policy
					node.restart()
				}
				first, stale := c.all()[0], c.all()[2]
				first.define(simple(3), "CREATE TABLE t (k int PRIMARY KEY) WITH gc_grace_seconds = 0 AND read_repair = 'NONE'")
				first.run(protocol.All, "INSERT INTO t (k) VALUES (1)")
				first.run(protocol.All, "INSERT INTO t (k) VALUES (2)")
				stale.crash()
				time.Sleep(time.Second)
				first.run(protocol.Quorum, "DELETE FROM t WHERE k = 1")
				time.Sleep(10 * time.Second)
				first.run(protocol.Quorum, "DELETE FROM t WHERE k = 2")
				stale.restart()
				time.Sleep(purgeTime)
				if got, want := stale.ownRows(), map[bool]int{true: 2, false: 1}[policy.Disabled]; got != want {
					t.Errorf("the stale node has %d rows, not %d", got, want)
				}
				if found := first.run(protocol.All, "SELECT k FROM t"); len(found) > 0 {
					t.Errorf("%d deleted rows are back", len(found))
				}
				l := first.member()
				_, err := l.Repairer().Repair(l.ctx, repair.Scope{Tables: l.tables()})
				c.must(err)
				c.expectPurge()
			})
		})
	}
}

func TestALateReplayBringsNothingBack(t *testing.T) {
	for name, statement := range map[string]string{
		"hint":  "INSERT INTO t (k) VALUES (1)",
		"batch": "BEGIN BATCH INSERT INTO t (k) VALUES (1); INSERT INTO t (k) VALUES (2) APPLY BATCH",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				nodes := c.form("east", "east", "west")
				west := nodes[2]
				west.define("'NetworkTopologyStrategy', 'west': 1", "CREATE TABLE t (k int PRIMARY KEY) WITH gc_grace_seconds = 0")
				west.silence()
				nodes[0].expect(protocol.One, statement, map[string]string{
					"hint": "write_timeout ONE 0/1 SIMPLE", "batch": "write_timeout ONE 0/1 BATCH",
				}[name])
				west.run(protocol.One, "DELETE FROM t WHERE k = 1")
				time.Sleep(purgeTime)
				c.heal()
				found := west.run(protocol.One, "SELECT k FROM t").ints()
				if len(found) != strings.Count(statement, "INSERT")-1 || len(found) > 0 && found[0] != 2 {
					t.Errorf("the rows are %v", found)
				}
			})
		})
	}
}

func TestHintsForADeadNodeReachItsHeir(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("east", "east", "east", "west")
		nodes[0].define("'NetworkTopologyStrategy', 'west': 1", "CREATE TABLE t (k int PRIMARY KEY)")
		nodes[3].crash()
		time.Sleep(time.Second)
		nodes[0].run(protocol.Any, "INSERT INTO t (k) VALUES (1)")
		heir := c.add("west")
		heir.replaces = nodes[3].address
		heir.restart()
		c.rest()
		c.until("the hint's arrival", func() bool { return heir.ownRows() == 1 })
	})
}

func TestSkippedHintsOutlastTheirCoordinator(t *testing.T) {
	for name, lose := range map[string]func(first, second *site){
		"down":    func(first, _ *site) { first.crash() },
		"removed": func(first, second *site) { second.remove(first) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				for _, place := range []string{"west", "east", "east"} {
					node := c.add(place)
					node.hints = hints.Policy{Window: time.Second}
					node.restart()
				}
				first, second, stale := c.all()[0], c.all()[1], c.all()[2]
				first.define("'NetworkTopologyStrategy', 'east': 2", "CREATE TABLE t (k int PRIMARY KEY) WITH gc_grace_seconds = 0")
				first.run(protocol.All, "INSERT INTO t (k) VALUES (1)")
				stale.crash()
				time.Sleep(5 * time.Second)
				first.run(protocol.One, "DELETE FROM t WHERE k = 1")
				time.Sleep(2 * time.Second)
				stale.restart()
				lose(first, second)
				second.crash()
				second.restart()
				time.Sleep(purgeTime)
				if stale.ownRows() != 1 {
					t.Error("the stale node was repaired unasked")
				}
				if name == "down" {
					first.restart()
				}
				c.rest()
				l := stale.member()
				_, err := l.Repairer().Repair(l.ctx, repair.Scope{Tables: l.tables()})
				c.must(err)
				c.expectPurge()
			})
		})
	}
}
