package ring_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

const (
	movesSchema = `CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c)); CREATE INDEX ON t (v);
		CREATE MATERIALIZED VIEW by_v AS SELECT * FROM t WHERE k IS NOT NULL AND c IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k, c);
		CREATE TABLE n (k int PRIMARY KEY, v counter)`
	seededRows = 60
)

// loaded forms a ring in which each row is on a bare quorum, so that a move must read more than one old replica.
func loaded(c *cluster, replication string, places ...string) []*site {
	nodes := c.form(places...)
	nodes[0].define(replication, movesSchema)
	for i, absent := range nodes {
		absent.isolate()
		through := nodes[(i+1)%len(nodes)]
		for k := i; k < seededRows; k += len(nodes) {
			writeRow(through, k)
		}
		c.must(through.member().LoseHints())
		c.heal()
	}
	return nodes
}

func writeRow(through *site, k int) {
	const insert = "INSERT INTO t (k, c, v) VALUES (%d, 0, 1) IF NOT EXISTS"
	if through.try(protocol.Quorum, insert, k) != nil { // a proposal that meets a step of the move is left in doubt
		through.run(protocol.Quorum, insert, k)
	}
	through.run(protocol.Quorum, "UPDATE n SET v = v + 1 WHERE k = %d", k)
}

func expectRows(c *cluster, count int) {
	c.t.Helper()
	for _, node := range c.members() {
		for _, query := range []string{
			"count(*) FROM t", "count(*) FROM t WHERE v = 1", "count(*) FROM by_v WHERE v = 1", "sum(v) FROM n",
		} {
			if got := node.run(protocol.Quorum, "SELECT %s", query).ints()[0]; got != count {
				c.t.Errorf("through %s, %s is %d and not %d", node.address, query, got, count)
			}
		}
	}
}

// inBackground starts an operation that goes on after its node has crashed.
func inBackground(node *site, operation func(*life) error) {
	go func() {
		if err := node.use(operation); err != nil && !errors.Is(err, context.Canceled) {
			node.t.Error(err)
		}
	}()
}

func alter(replication string) func(*cluster, []*site) *site {
	return func(_ *cluster, nodes []*site) *site {
		inBackground(nodes[2], func(*life) error {
			return nodes[2].try(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': %s}", replication)
		})
		return nodes[2]
	}
}

func TestMovesSurviveACrash(t *testing.T) {
	// Each starts a move, and returns a node that has work to do in it.
	for name, move := range map[string]struct {
		members int
		begin   func(c *cluster, nodes []*site) *site
	}{
		"join": {5, func(c *cluster, _ []*site) *site {
			joiner := c.add("dc")
			joiner.start()
			return joiner
		}},
		"decommission the founder": {3, func(_ *cluster, nodes []*site) *site {
			inBackground(nodes[0], func(l *life) error { return l.Cluster().Decommission(l.ctx, false) })
			return nodes[0]
		}},
		"remove": {3, func(_ *cluster, nodes []*site) *site {
			id := nodes[0].member().Local().ID
			nodes[0].crash()
			time.Sleep(time.Second)
			inBackground(nodes[2], func(l *life) error { return l.Cluster().Remove(l.ctx, id) })
			return nodes[2]
		}},
		"replace": {4, func(c *cluster, nodes []*site) *site {
			nodes[0].crash()
			heir := c.add("dc")
			heir.replaces = nodes[0].address
			heir.start()
			return heir
		}},
		"wipe the first seed": {4, func(_ *cluster, nodes []*site) *site {
			nodes[0].crash()
			nodes[0].disk = engine.NewCrashableDisk()
			nodes[0].start()
			return nodes[0]
		}},
		"more replicas":  {4, alter(simple(4))},
		"fewer replicas": {4, alter(simple(1))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				nodes := loaded(c, simple(3), "dc", "dc", "dc", "dc")
				c.world.SetWeather(simulated.Weather{Delay: 40 * time.Millisecond})
				worker, through := move.begin(c, nodes), nodes[1]
				c.until("a move", func() bool { return through.member().State().Move != nil })
				time.Sleep(100 * time.Millisecond)
				if worker.crash(); through.member().State().IsFilled() {
					t.Fatal("the crash came too late")
				}
				worker.start()
				time.Sleep(500 * time.Millisecond)
				count := seededRows
				for ; count < seededRows+10 || through.member().State().Move != nil && count < 1000; count++ {
					writeRow(through, count)
				}
				c.world.SetWeather(simulated.Weather{})
				worker.started()
				c.rest()
				for _, node := range c.members() {
					l := node.member()
					_, err := l.Repairer().Cleanup(l.ctx, l.tables())
					c.must(err)
				}
				if got := len(through.member().State().Nodes); got != move.members || len(c.members()) != got {
					t.Errorf("the ring has %d members, of which %d run", got, len(c.members()))
				}
				expectRows(c, count)
				c.repairAll()
				c.expectEqualReplicas("t")
				through.run(protocol.One, "DROP KEYSPACE ks") // Raft has kept its majority
			})
		})
	}
}

func TestLosingAReceiverCallsOffADecommission(t *testing.T) {
	for size := 2; size <= 4; size++ {
		simulate(t, 0, func(c *cluster) {
			nodes := c.form(slices.Repeat([]string{"dc"}, size)...)
			leaver, victim := nodes[size-2], nodes[size-1]
			leaver.define(simple(1), movesSchema)
			for k := range seededRows {
				writeRow(leaver, k)
			}
			held, id := len(leaver.stored("t")), victim.member().Local().ID
			c.world.SetWeather(simulated.Weather{Delay: 40 * time.Millisecond})
			outcome := make(chan error)
			go func() { outcome <- leaver.use(func(l *life) error { return l.Cluster().Decommission(l.ctx, false) }) }()
			c.until("a move", func() bool { return leaver.member().State().Move != nil })
			victim.crash()
			time.Sleep(time.Second)
			c.must(leaver.use(func(l *life) error { return l.Cluster().Remove(l.ctx, id) }))
			if err := <-outcome; err == nil || !strings.Contains(err.Error(), "called off") {
				t.Errorf("the decommission ended with %v", err)
			}
			readable := leaver.run(protocol.All, "SELECT k FROM t").ints()
			for key := range leaver.stored("t") {
				if held--; !slices.Contains(readable, intOf([]byte(key))) {
					t.Errorf("row %x is lost", key)
				}
			}
			if held > 0 {
				t.Errorf("%d rows have gone from the node that stayed", held)
			}
		})
	}
}

func TestTwoDeadNodesAreReplaced(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := loaded(c, simple(5), slices.Repeat([]string{"dc"}, 5)...)
		time.Sleep(5 * time.Second)
		nodes[3].crash()
		nodes[4].crash()
		for _, dead := range nodes[3:] {
			heir := c.add("dc")
			heir.replaces = dead.address
			heir.start()
		}
		for _, heir := range c.all()[5:] {
			heir.member()
		}
		c.rest()
		if expectRows(c, seededRows); len(c.members()) != 5 {
			t.Errorf("%d members run", len(c.members()))
		}
	})
}

func TestAMoveDoesNotReplayAnOldCommit(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(4), "CREATE TABLE t (k int PRIMARY KEY) WITH gc_grace_seconds = 10")
		nodes[0].run(protocol.Three, "INSERT INTO t (k) VALUES (1) IF NOT EXISTS")
		time.Sleep(time.Second)
		nodes[0].run(protocol.Three, "DELETE FROM t WHERE k = 1")
		time.Sleep(time.Minute)
		if found := c.form("dc")[0].run(protocol.All, "SELECT k FROM t"); len(found) > 0 {
			t.Error("the deleted row is back")
		}
	})
}

func TestARingOfTwoOutlastsItsVoter(t *testing.T) {
	for _, isWiped := range []bool{true, false} {
		simulate(t, 0, func(c *cluster) {
			nodes := c.form("dc", "dc")
			founder, survivor := nodes[0], nodes[1]
			founder.define(simple(2), movesSchema)
			writeRow(founder, 0)
			id := founder.member().Local().ID
			founder.crash()
			time.Sleep(time.Second)
			survivor.expect(protocol.One, "DROP TABLE n", "unavailable QUORUM 0/1")
			if isWiped {
				founder.disk = engine.NewCrashableDisk()
				founder.start()
				founder.member()
				c.rest()
				expectRows(c, 1)
			} else {
				c.must(survivor.use(func(l *life) error { return l.Cluster().Remove(l.ctx, id) }))
				founder.start()
				founder.started()
				c.until("the founder's learning of its removal", func() bool { return len(c.members()) == 1 })
			}
			survivor.run(protocol.One, "DROP TABLE n")
		})
	}
}

func TestAddAndDropADatacenter(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		east := loaded(c, "'NetworkTopologyStrategy', 'east': 3", "east/a", "east/b", "east/c")
		west := c.form("west", "west")
		west[0].expect(protocol.LocalOne, "SELECT * FROM t", "unavailable LOCAL_ONE 0/1")
		west[0].run(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 3, 'west': 2}")
		if got := len(west[1].run(protocol.LocalOne, "SELECT * FROM t")); got != seededRows {
			t.Errorf("the new datacenter has %d rows", got)
		}
		refusal := east[0].use(func(l *life) error { return l.Cluster().Decommission(l.ctx, false) })
		if refusal == nil || !strings.Contains(refusal.Error(), "Not enough live nodes") {
			t.Errorf("decommissioning one of three replicas: %v", refusal)
		}
		west[0].run(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'west': 1}")
		for _, leaver := range append(east, west[0]) {
			inBackground(leaver, func(l *life) error { return l.Cluster().Decommission(l.ctx, false) })
			c.until("a departure", func() bool { return !slices.Contains(c.members(), leaver) })
			leaver.crash()
		}
		west[1].crash()
		west[1].seeds = nil
		west[1].start()
		west[1].member()
		writeRow(west[1], seededRows)
		expectRows(c, seededRows+1)
		west[1].run(protocol.One, "DROP KEYSPACE ks")
		if east[0].start(); !errors.Is(east[0].started().err, membership.ErrRemoved) {
			t.Errorf("a decommissioned node starts with %v", east[0].started().err)
		}
	})
}

func TestNodesThatStartTogetherShareTheRing(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form(slices.Repeat([]string{"a", "b", "c"}, 4)...)
		nodes[5].define("'NetworkTopologyStrategy', 'a': 1, 'b': 1, 'c': 1", "CREATE TABLE t (k int PRIMARY KEY)")
		l := nodes[7].member()
		tokens := slices.CompactFunc(slices.Clone(l.Tokens()), func(a, b placement.VirtualNode) bool { return a.Token == b.Token })
		if len(tokens) != 3*len(nodes) {
			t.Errorf("%d nodes have %d distinct tokens", len(nodes), len(tokens))
		}
		for id, share := range l.Cluster().Ownership("ks") {
			if share < 0.2 || share > 0.3 {
				t.Errorf("%s owns %.2f of a datacenter of four", id, share)
			}
		}
		time.Sleep(5 * time.Second)
		for _, node := range nodes {
			if node.datacenter == "a" {
				node.crash()
			}
		}
		time.Sleep(5 * time.Second)
		nodes[1].run(protocol.One, "DROP KEYSPACE ks") // no datacenter has most of the voters
	})
}

func TestANodeCatchesUpWithoutRaft(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc", "dc", "dc")
		nodes[4].crash()
		nodes[0].define(simple(5), "CREATE TABLE t (k int PRIMARY KEY)")
		for i := range 150 { // more than the log keeps
			nodes[i%4].run(protocol.One, "ALTER TABLE t ADD v%d int", i)
		}
		for _, node := range nodes[:3] {
			node.crash()
		}
		nodes[4].start()
		nodes[4].member()
		time.Sleep(2 * time.Second)
		nodes[4].run(protocol.Two, "INSERT INTO t (k, v149) VALUES (1, 1)")
		nodes[0].start()
		time.Sleep(5 * time.Second)
		nodes[4].run(protocol.One, "DROP TABLE t")
	})
}

func TestMembersMayChangeTheirAddresses(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := loaded(c, simple(3), "dc", "dc", "dc")
		for i, node := range nodes {
			node.crash()
			node.address = addressOf([]int{2, 9, 8}[i]) // only one is now a seed, at another's former address
		}
		for _, node := range nodes {
			node.start()
		}
		for _, node := range nodes {
			node.member()
		}
		c.rest()
		expectRows(c, seededRows)
	})
}
