package ring_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
)

const identitySchema = "CREATE TABLE t (k int PRIMARY KEY, v int); CREATE TABLE n (k int PRIMARY KEY, v counter)"

func threeReplicas(c *cluster) []*site {
	nodes := c.form("dc", "dc", "dc")
	nodes[0].define(simple(3), identitySchema)
	time.Sleep(2 * time.Second)
	return nodes
}

func (s *site) increment(level protocol.Consistency, times int) {
	s.t.Helper()
	for range times {
		s.run(level, "UPDATE n SET v = v + 1 WHERE k = 1")
	}
}

func (s *site) expectSum(want int) {
	s.t.Helper()
	if got := s.run(protocol.All, "SELECT v FROM n").ints(); !slices.Equal(got, []int{want}) {
		s.t.Errorf("%d increments read %v", want, got)
	}
}

// fate returns why the node has failed to start or has ended, or nil.
func (s *site) fate() error {
	if l := s.started(); l.err != nil {
		return l.err
	}
	return s.life().Cluster().Fate()
}

func (s *site) expectEnd(phrase string) {
	s.t.Helper()
	s.until("the end of "+s.address.String(), func() bool { return s.fate() != nil })
	if !strings.Contains(s.fate().Error(), phrase) {
		s.t.Errorf("%s has ended with: %v", s.address, s.fate())
	}
	s.crash()
}

func (s *site) expectRefusal(phrase string) {
	s.t.Helper()
	if s.start(); s.started().err == nil {
		s.t.Fatalf("%s serves", s.address)
	}
	s.expectEnd(phrase)
}

func (s *site) clone() *site {
	twin := s.add(s.datacenter)
	twin.disk = s.disk.AfterPowerCut()
	return twin
}

func TestACopyOfARunningMemberIsRefused(t *testing.T) {
	for _, isAlone := range []bool{false, true} {
		simulate(t, 0, func(c *cluster) {
			nodes := threeReplicas(c)
			twin := nodes[2].clone() // it lacks nothing
			if twin.seeds = []string{addressOf(1).String()}; isAlone {
				nodes[0].crash()
				nodes[1].crash()
			}
			twin.expectRefusal("is running with this node's host ID")
			time.Sleep(10 * time.Second)
			c.must(nodes[2].fate())
			nodes[2].increment(protocol.One, 1)
		})
	}
}

func TestOfTwoCopiesThatStartTogetherOneServes(t *testing.T) {
	for seed := range uint64(4) {
		simulate(t, seed, func(c *cluster) {
			nodes := threeReplicas(c)
			nodes[2].stop()
			twins := []*site{nodes[2], nodes[2].clone()}
			twins[seed%2].start()
			twins[1-seed%2].start()
			time.Sleep(10 * time.Second)
			if (twins[0].fate() == nil) == (twins[1].fate() == nil) {
				t.Fatalf("their fates are %v and %v", twins[0].fate(), twins[1].fate())
			}
			slices.DeleteFunc(twins, func(s *site) bool { return s.fate() != nil })[0].increment(protocol.All, 1)
		})
	}
}

func TestAnOriginalThatReturnsAfterItsCopyIsRefused(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[2].increment(protocol.All, 3)
		nodes[2].stop()
		twin := nodes[2].clone()
		twin.restart()
		twin.increment(protocol.All, 3)
		nodes[2].expectRefusal("is running with this node's host ID")
		twin.stop()
		nodes[2].expectRefusal("outdated copy")
		twin.restart()
		twin.expectSum(6)
	})
}

func TestAnOldCopyIsRefused(t *testing.T) {
	for name, change := range map[string]func(nodes []*site){
		"a write":             func(nodes []*site) { nodes[0].run(protocol.All, "INSERT INTO t (k) VALUES (1)") },
		"a promise":           func(nodes []*site) { nodes[0].run(protocol.All, "INSERT INTO t (k) VALUES (1) IF NOT EXISTS") },
		"an increment":        func(nodes []*site) { nodes[2].increment(protocol.All, 1) },
		"a change of schema":  func(nodes []*site) { nodes[0].run(protocol.One, "DROP TABLE t") },
		"a write, some later": func(nodes []*site) { outlive(nodes[2], 5) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 0, func(c *cluster) {
				c.syncsLazily = true
				nodes := threeReplicas(c)
				old := nodes[2].disk.AfterPowerCut()
				change(nodes)
				time.Sleep(2 * time.Second)
				for _, node := range nodes { // its peers remember on their disks
					node.crash()
				}
				newest := nodes[2].disk
				nodes[0].restart()
				nodes[2].disk = old
				nodes[2].expectRefusal("outdated copy")
				nodes[2].disk = newest
				nodes[2].restart()
			})
		})
	}
}

func TestWordOfAStoreReachesAPeerThatWasAway(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[1].stop()
		old := nodes[2].disk.AfterPowerCut()
		nodes[2].run(protocol.Quorum, "INSERT INTO t (k) VALUES (1)")
		time.Sleep(time.Second)
		nodes[2].crash()
		nodes[1].restart()
		nodes[0].stop()
		nodes[2].disk = old
		nodes[2].expectRefusal("outdated copy")
	})
}

// outlive runs a node several times, and writes to it in each.
func outlive(node *site, runs int) {
	for k := range runs {
		node.stop()
		node.restart()
		node.run(protocol.One, "INSERT INTO t (k) VALUES (%d)", k)
		time.Sleep(time.Second)
	}
}

func TestAnOldCopyEndsWhenItsPeersReturn(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[2].stop()
		old := nodes[2].disk.AfterPowerCut()
		nodes[2].restart()
		nodes[2].increment(protocol.All, 20)
		for _, node := range nodes {
			node.stop()
		}
		nodes[2].disk = old
		nodes[2].restart()
		nodes[2].increment(protocol.One, 1)
		nodes[0].restart()
		nodes[2].expectEnd("outdated copy")
		if got := nodes[0].run(protocol.One, "SELECT v FROM n").ints(); !slices.Equal(got, []int{20}) {
			t.Errorf("the copy has made 20 increments read %v", got)
		}
	})
}

// The copy is too recent for any mark to give it away.
func TestAnUndetectedCopyUndoesNoIncrement(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[2].increment(protocol.All, 1)
		time.Sleep(time.Second)
		nodes[2].increment(protocol.All, 1)
		time.Sleep(time.Millisecond)
		old := nodes[2].disk.AfterPowerCut()
		nodes[2].increment(protocol.All, 10)
		nodes[2].crash()
		nodes[2].disk = old
		nodes[2].restart()
		nodes[2].increment(protocol.All, 3)
		nodes[0].expectSum(15)
	})
}

func TestCleanRestartsAddNoShard(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		size := func() (bytes int) {
			for _, partition := range nodes[0].stored("n") {
				bytes += len(partition)
			}
			return bytes
		}
		nodes[2].increment(protocol.All, 1)
		before := size()
		for range 3 {
			nodes[2].stop()
			nodes[2].restart()
			nodes[2].increment(protocol.All, 1)
		}
		if nodes[0].expectSum(4); size() != before {
			t.Errorf("the counter has grown from %d bytes to %d", before, size())
		}
	})
}

func TestAPowerCutMakesNoOldCopy(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		c.syncsLazily = true
		nodes := threeReplicas(c)
		for round := range 24 { // more runs than a history holds, unseen by one peer
			if round == 2 {
				nodes[1].crash()
			}
			for k := range round + 1 {
				nodes[k%2*2].run(protocol.Quorum, "INSERT INTO t (k) VALUES (%d)", k)
				time.Sleep(70 * time.Millisecond)
			}
			nodes[2].crash()
			nodes[2].restart()
		}
		nodes[1].restart()
		c.rest()
		c.must(nodes[2].fate())
	})
}

func TestAReplacedMemberThatReturnsEnds(t *testing.T) {
	for _, wasCutOff := range []bool{false, true} {
		simulate(t, 0, func(c *cluster) {
			nodes := threeReplicas(c)
			if nodes[2].isolate(); !wasCutOff {
				nodes[2].crash()
			}
			heir := c.add("dc")
			heir.replaces, heir.seeds = nodes[2].address, []string{addressOf(1).String()}
			heir.restart()
			if c.world.Heal(); wasCutOff {
				nodes[2].expectEnd("replaced by another")
			} else {
				nodes[2].expectRefusal("replaced by another")
			}
		})
	}
}

// newcomerAt starts an empty node at a member's address, and reports whether it has become a member.
func newcomerAt(member *site) (*site, bool) {
	newcomer := member.add("dc")
	newcomer.address, newcomer.seeds = member.address, []string{addressOf(1).String()}
	newcomer.start()
	time.Sleep(20 * time.Second)
	return newcomer, newcomer.serving() != nil
}

func TestAnEmptyNodeReplacesNoMemberThatAloneMayHaveAWrite(t *testing.T) {
	for name, test := range map[string]struct {
		factor   int
		replaces bool
		befall   func(nodes []*site)
	}{
		"the others have all": {3, true, func([]*site) {}},
		"one replica":         {1, false, func([]*site) {}},
		"another is down":     {3, false, func(nodes []*site) { nodes[2].crash() }},
		"it outlived the others": {3, false, func(nodes []*site) {
			nodes[0].stop()
			nodes[2].stop()
			nodes[1].run(protocol.One, "INSERT INTO t (k) VALUES (1)")
			nodes[1].stop()
			nodes[0].restart()
			nodes[2].restart()
		}},
		"it was cut off": {3, false, func(nodes []*site) {
			nodes[1].silence()
			time.Sleep(10 * time.Second)
			nodes[1].run(protocol.One, "INSERT INTO t (k) VALUES (1)")
			nodes[1].crash()
			nodes[1].world.Heal()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 0, func(c *cluster) {
				nodes := c.form("dc", "dc", "dc")
				nodes[0].define(simple(test.factor), identitySchema)
				test.befall(nodes)
				nodes[1].crash()
				newcomer, isMember := newcomerAt(nodes[1])
				if isMember != test.replaces {
					t.Fatalf("it has taken the member's place: %t", isMember)
				} else if isMember {
					return
				}
				if nodes[0].listsAsPeer(nodes[1]) {
					t.Error("drivers are sent to the newcomer")
				}
				if nodes[2].life() == nil {
					nodes[2].restart()
				}
				newcomer.crash()
				newcomer.replaces = nodes[1].address
				newcomer.restart()
			})
		})
	}
}

func (s *site) listsAsPeer(other *site) bool {
	return slices.ContainsFunc(s.member().Members(), func(m membership.Member) bool {
		return m.IsPeer() && m.Status.Client.Addr() == other.address.Addr()
	})
}

func TestAMemberAtADeadOnesAddressIsThePeerThere(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		id := nodes[2].member().Local().ID
		nodes[1].crash()
		nodes[2].crash()
		nodes[2].address = nodes[1].address
		nodes[2].restart()
		peers := slices.DeleteFunc(nodes[0].member().Members(), func(m membership.Member) bool { return !m.IsPeer() })
		if len(peers) != 1 || peers[0].ID != id || nodes[2].listsAsPeer(nodes[2]) {
			t.Errorf("the peers are %+v", peers)
		}
	})
}

func TestARingAtNewAddressesIsWholeWithinASecond(t *testing.T) {
	for last := range 4 {
		simulate(t, 0, func(c *cluster) {
			nodes := c.form("dc", "dc", "dc", "dc")
			time.Sleep(time.Second)
			for i, node := range nodes {
				node.stop()
				node.address, node.seeds = addressOf(10+i), []string{addressOf(10).String()}
			}
			for _, node := range slices.Concat(nodes[:last], nodes[last+1:]) {
				node.start()
			}
			time.Sleep(time.Minute + 10*time.Millisecond)
			began := time.Now()
			nodes[last].restart()
			if c.rest(); time.Since(began) > time.Second {
				t.Errorf("with node %d last it took %v", last, time.Since(began))
			}
		})
	}
}

func TestANodeThatCannotBeCalledBackSaysSo(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[2].stop()
		nodes[2].advertise(addressOf(99))
		nodes[2].restart()
		time.Sleep(5 * time.Second)
		l := nodes[2].member()
		warnings := l.Cluster().Warnings()
		if l.Cluster().Health() == nil || len(warnings) != 1 || !strings.Contains(warnings[0], "127.0.0.99") {
			t.Errorf("its health is %v, and it warns of %q", l.Cluster().Health(), warnings)
		}
		nodes[2].stop()
		nodes[2].adjust = nil
		nodes[2].restart()
		time.Sleep(5 * time.Second)
		c.must(errors.Join(nodes[0].member().Cluster().Health(), nodes[2].member().Cluster().Health()))
	})
}

func (s *site) wipe() {
	s.crash()
	s.disk = engine.NewCrashableDisk()
}
