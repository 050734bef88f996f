package ring_test

import (
	"slices"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

const briefSchema = movesSchema + "; ALTER TABLE t WITH gc_grace_seconds = 1; ALTER TABLE n WITH gc_grace_seconds = 0"

// purgeTime is enough for a ring at rest to purge the tombstones of briefSchema, and too little for it to clean up.
const purgeTime = 45 * time.Second

func writeRows(through *site) {
	for k := range seededRows {
		writeRow(through, k)
	}
}

func deleteRows(through *site, level protocol.Consistency) {
	for k := range seededRows {
		through.run(level, "DELETE FROM t WHERE k = %d", k)
		through.run(level, "DELETE FROM n WHERE k = %d", k)
	}
}

// expectNoRows asks every replica, and Paxos.
func expectNoRows(c *cluster) {
	c.t.Helper()
	through := c.members()[0]
	for _, query := range []string{"t", "t WHERE v = 1", "by_v WHERE v = 1", "n"} {
		if found := through.run(protocol.All, "SELECT k FROM %s", query); len(found) > 0 {
			c.t.Errorf("%d deleted rows of %s are back", len(found), query)
		}
	}
	for k := range seededRows {
		if len(through.run(protocol.Serial, "SELECT k FROM t WHERE k = %d", k)) > 0 {
			c.t.Fatalf("a serial read finds the deleted row %d", k)
		}
	}
}

func (s *site) replicate(replication string) {
	s.t.Helper()
	s.run(protocol.One, "ALTER KEYSPACE ks WITH replication = {'class': %s}", replication)
}

func (s *site) remove(dead *site) {
	s.t.Helper()
	id := dead.member().Local().ID
	dead.crash()
	time.Sleep(time.Second)
	s.must(s.use(func(l *life) error { return l.Cluster().Remove(l.ctx, id) }))
}

func TestARegainedRangeBringsNothingBack(t *testing.T) {
	const both, east = "'NetworkTopologyStrategy', 'east': 2, 'west': 1", "'NetworkTopologyStrategy', 'east': 2"
	// Each takes ranges from some nodes, and returns what gives them back.
	for name, giveUp := range map[string]func(c *cluster, first *site) func(){
		"decommission": func(c *cluster, _ *site) func() {
			added := c.form("east")[0]
			return func() { c.must(added.use(func(l *life) error { return l.Cluster().Decommission(l.ctx, false) })) }
		},
		"removenode": func(c *cluster, first *site) func() {
			added := c.form("east")[0]
			return func() { first.remove(added) }
		},
		"replication": func(_ *cluster, first *site) func() {
			first.replicate(simple(1))
			return func() { first.replicate(simple(3)) }
		},
		"datacenter": func(_ *cluster, first *site) func() {
			first.replicate(east)
			return func() { first.replicate(both) }
		},
		"a crash in the move": func(c *cluster, first *site) func() {
			first.replicate(east)
			return func() {
				west := c.all()[2]
				west.crash()
				first.replicate(both)
				west.start()
				west.member()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, 0, func(c *cluster) {
				first := c.form("east", "east", "west")[0]
				first.define(both, briefSchema)
				writeRows(first)
				regain := giveUp(c, first)
				c.rest()
				deleteRows(first, protocol.All)
				time.Sleep(purgeTime)
				regain()
				c.rest()
				expectNoRows(c)
			})
		})
	}
}

func TestANodeRemovesWhatItHasGivenUp(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		first := c.form("dc", "dc")[0]
		first.define(simple(1), movesSchema)
		writeRows(first)
		c.form("dc")
		time.Sleep(2 * time.Minute)
		c.expectEqualReplicas("t")
		expectRows(c, seededRows)
	})
}

func TestADeadReceiverBlocksNoWrite(t *testing.T) {
	// Each starts a move, and returns a node that receives in it.
	moves := map[string]func(c *cluster, nodes []*site) *site{
		"join": func(c *cluster, _ []*site) *site {
			joiner := c.add("dc")
			joiner.start()
			return joiner
		},
		"new datacenter": func(c *cluster, nodes []*site) *site {
			west := c.form("west")[0]
			alter("'NetworkTopologyStrategy', 'dc': 1, 'west': 1")(c, nodes)
			return west
		},
	}
	for name, begin := range moves {
		for fate, fail := range map[string]func(*site){"crash": (*site).crash, "silence": (*site).silence} {
			for step, isFilled := range map[string]bool{"copying": false, "filled": true} {
				t.Run(name+"/"+fate+"/"+step, func(t *testing.T) {
					t.Parallel()
					simulate(t, 0, func(c *cluster) { outlastReceiver(c, 3, begin, fail, isFilled) })
				})
			}
		}
	}
	for size := 1; size <= 2; size++ { // where the joiner's vote could matter
		simulate(t, 0, func(c *cluster) { outlastReceiver(c, size, moves["join"], (*site).crash, false) })
	}
}

func outlastReceiver(c *cluster, size int, begin func(*cluster, []*site) *site, fail func(*site), isFilled bool) {
	nodes := c.form(slices.Repeat([]string{"dc"}, size)...)
	through := nodes[0]
	through.define("'NetworkTopologyStrategy', 'dc': 1", briefSchema)
	writeRows(through)
	c.world.SetWeather(simulated.Weather{Delay: 40 * time.Millisecond})
	receiver := begin(c, nodes)
	for state := through.member().State(); !state.WritesToBoth() || state.IsFilled() != isFilled; state = through.member().State() {
		time.Sleep(time.Millisecond)
	}
	fail(receiver)
	c.world.SetWeather(simulated.Weather{})
	for k := range seededRows / 2 {
		through.run(protocol.Quorum, "DELETE FROM t WHERE k = %d", k)
		through.run(protocol.Quorum, "DELETE FROM n WHERE k = %d", k)
	}
	for k := range seededRows {
		writeRow(through, seededRows+k)
	}
	time.Sleep(purgeTime)
	if receiver.life() == nil {
		receiver.start()
	}
	c.world.Heal()
	receiver.member()
	c.rest()
	expectRows(c, seededRows/2+seededRows)
}
