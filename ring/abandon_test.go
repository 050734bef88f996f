package ring_test

import (
	"testing"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// interrupt begins a move on a slow network, and crashes the node that begin returns once the move has reached a step.
func interrupt(through *site, isFilled bool, begin func() *site) *site {
	through.world.SetWeather(simulated.Weather{Delay: 40 * time.Millisecond})
	victim := begin()
	for state := through.member().State(); !state.WritesToBoth() || state.IsFilled() != isFilled; state = through.member().State() {
		time.Sleep(time.Millisecond)
	}
	victim.crash()
	through.world.SetWeather(simulated.Weather{})
	return victim
}

func (s *site) removeJoiner() {
	s.t.Helper()
	for _, node := range s.member().State().Nodes {
		if node.Role == placement.Joining {
			s.must(s.use(func(l *life) error { return l.Cluster().Remove(l.ctx, node.ID) }))
		}
	}
}

func inEachStep(t *testing.T, name string, test func(c *cluster, isFilled bool)) {
	for step, isFilled := range map[string]bool{"copying": false, "filled": true} {
		t.Run(name+"/"+step, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) { test(c, isFilled) })
		})
	}
}

func TestAReplacementThatDiesLosesNothing(t *testing.T) {
	for name, finish := range map[string]func(first, heir *site){
		"restarted": func(_, heir *site) { heir.restart() },
		"replaced": func(first, heir *site) {
			next := first.add("dc")
			next.replaces = heir.address
			next.restart()
		},
		"removed": func(first, _ *site) { first.removeJoiner() },
	} {
		inEachStep(t, name, func(c *cluster, isFilled bool) {
			nodes := c.form("dc", "dc", "dc", "dc")
			first := nodes[0]
			first.define(simple(3), briefSchema)
			writeRows(first)
			nodes[3].crash()
			heir := interrupt(first, isFilled, func() *site {
				heir := c.add("dc")
				heir.replaces = nodes[3].address
				heir.start()
				return heir
			})
			missWrites(nodes)
			finish(first, heir)
			c.rest()
			expectRows(c, seededRows)
			for k := range seededRows {
				first.run(protocol.Quorum, "DELETE FROM t WHERE k = %d", seededRows+k)
			}
			c.expectPurge()
		})
	}
}

// What the receivers of a decommission had copied misses later deletes, and the next one gives them the same ranges.
func TestAnAbandonedMoveLeavesNothingBehind(t *testing.T) {
	inEachStep(t, "decommission", func(c *cluster, isFilled bool) {
		nodes := c.form("dc", "dc", "dc", "dc", "dc")
		first, leaver := nodes[0], nodes[4]
		first.define(simple(2), briefSchema)
		writeRows(first)
		leave := func(l *life) error { return l.Cluster().Decommission(l.ctx, false) }
		id, outcome := nodes[3].member().Local().ID, make(chan error, 1)
		interrupt(first, isFilled, func() *site {
			go func() { outcome <- leaver.use(leave) }()
			return nodes[3]
		})
		time.Sleep(5 * time.Second)
		c.must(first.use(func(l *life) error { return l.Cluster().Remove(l.ctx, id) }))
		if <-outcome == nil {
			c.t.Fatal("the decommission was not called off")
		}
		c.rest()
		expectRows(c, seededRows)
		deleteRows(first, protocol.All)
		time.Sleep(purgeTime)
		c.must(leaver.use(leave))
		c.rest()
		expectNoRows(c)
	})
}

func TestAKeyspaceOutlastsATimeWithoutReplicas(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("east", "east", "west")
		first, west := nodes[0], nodes[2]
		first.define("'NetworkTopologyStrategy', 'east': 1", movesSchema)
		writeRows(first)
		id := west.member().Local().ID
		west.crash()
		time.Sleep(time.Second)
		first.replicate("'NetworkTopologyStrategy', 'west': 1")
		c.must(first.use(func(l *life) error { return l.Cluster().Remove(l.ctx, id) }))
		time.Sleep(2 * time.Minute)
		c.form("west")
		time.Sleep(2 * time.Minute)
		expectRows(c, seededRows)
	})
}

func TestADatacenterThatIsBeingDroppedHoldsNoWriteAlone(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		for _, place := range []string{"east", "west", "north"} {
			node := c.add(place)
			node.hints = hints.Policy{Disabled: true}
			node.restart()
		}
		east, west, north := c.all()[0], c.all()[1], c.all()[2]
		east.define("'NetworkTopologyStrategy', 'east': 1, 'west': 1", "CREATE TABLE t (k int PRIMARY KEY)")
		interrupt(east, false, func() *site {
			go func() {
				_ = west.try(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 1}")
			}()
			return north
		})
		time.Sleep(10 * time.Second) // east has copied, and the step waits for north
		west.run(protocol.LocalOne, "INSERT INTO t (k) VALUES (1)")
		west.isolate()
		err := west.try(protocol.LocalOne, "INSERT INTO t (k) VALUES (2)")
		c.world.Heal()
		north.restart()
		c.rest()
		if got := east.ownRows(); got == 0 || err == nil && got != 2 {
			t.Errorf("%d rows are left, and the second write gave %v", got, err)
		}
	})
}

// No horizon waits for the hints of a node that has left, so a delete that it took could miss a replica for good.
func TestANodeThatHasLeftTakesNoWrite(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		leaver := c.form("dc", "dc", "dc", "dc")[3]
		leaver.define(simple(3), "CREATE TABLE t (k int PRIMARY KEY)")
		c.must(leaver.use(func(l *life) error { return l.Cluster().Decommission(l.ctx, false) }))
		for _, statement := range []string{"DELETE FROM t WHERE k = 1", "DELETE FROM t WHERE k = 1 IF EXISTS"} {
			if err := leaver.try(protocol.Quorum, "%s", statement); err == nil || failure.From(err).Kind != failure.Unavailable {
				t.Errorf("%s gave %v", statement, err)
			}
		}
	})
}
