package ring_test

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/rpc"
)

func (s *site) advertise(address netip.AddrPort) {
	s.adjust = func(config *ring.Config) {
		listen := config.Listen
		config.Listen = func(hasRing func() bool) (rpc.Network, netip.AddrPort, error) {
			network, _, err := listen(hasRing)
			return network, address, err
		}
	}
}

// seeded adds a site for each list of seeds, which are the numbers of addresses.
func seeded(c *cluster, lists ...[]int) (sites []*site) {
	for _, list := range lists {
		s := c.add("dc")
		s.seeds = nil
		for _, number := range list {
			s.seeds = append(s.seeds, addressOf(number).String())
		}
		sites = append(sites, s)
	}
	return sites
}

// letMerge starts the nodes that yield again, as the command does, for half a minute.
func (c *cluster) letMerge() {
	for range 300 {
		time.Sleep(100 * time.Millisecond)
		for _, s := range c.all() {
			if l := s.life(); l == nil || s.serving() == nil && !isClosed(l.ready) {
				continue
			}
			if yield, yields := errors.AsType[*membership.YieldError](s.fate()); yields {
				s.crash()
				s.adjust = func(config *ring.Config) { config.Successor = yield.Successor }
				s.start()
			}
		}
	}
}

func isClosed(channel chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (c *cluster) expectOneRing() {
	c.t.Helper()
	c.letMerge()
	for _, s := range c.all() {
		l := s.member()
		if len(l.Members()) != len(c.all()) || slices.ContainsFunc(l.Members(), func(m membership.Member) bool { return !m.IsUp }) {
			c.t.Fatalf("there is not one ring:\n%s", c.describe())
		}
	}
}

func TestAWipedSoleSeedRejoins(t *testing.T) {
	for _, areOthersDown := range []bool{false, true} {
		simulate(t, 0, func(c *cluster) {
			nodes := seeded(c, []int{1}, []int{1}, []int{1})
			for _, node := range nodes {
				node.restart()
			}
			nodes[0].define(simple(3), identitySchema)
			nodes[0].increment(protocol.All, 2)
			time.Sleep(time.Second)
			if areOthersDown {
				nodes[1].crash()
				nodes[2].crash()
			}
			nodes[0].wipe()
			began := time.Now()
			if nodes[0].restart(); time.Since(began) > 0 {
				t.Errorf("a node that is its own only seed took %v to start", time.Since(began))
			}
			if areOthersDown {
				nodes[1].start()
				nodes[2].start()
			}
			c.expectOneRing()
			nodes[0].expectSum(2)
		})
	}
}

func TestBlankRingsMerge(t *testing.T) {
	for written := range 5 {
		simulate(t, 0, func(c *cluster) {
			// Three rings are founded apart, and only some of their nodes know of another.
			nodes := seeded(c, []int{1}, []int{1, 3}, []int{3}, []int{3}, []int{5, 4})
			for _, pair := range [][2]int{{2, 3}, {5, 4}} {
				c.world.Sever(addressOf(pair[0]).String(), addressOf(pair[1]).String())
			}
			for _, node := range nodes {
				node.restart()
				time.Sleep(time.Second)
			}
			nodes[written].define(simple(1), identitySchema)
			nodes[written].increment(protocol.One, 1)
			c.world.Heal()
			c.expectOneRing()
			nodes[4-written].expectSum(1)
		})
	}
}

func TestNodesOfOneNameFoundOneRing(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		for range 4 {
			node := c.add("dc")
			node.seeds, node.adjust = []string{"service:7000"}, func(config *ring.Config) {
				config.Resolve = func(context.Context, string) (addresses []string, _ error) {
					for _, s := range c.all() {
						addresses = append(addresses, s.address.String())
					}
					return addresses, nil
				}
			}
		}
		for _, node := range c.all() {
			node.start()
		}
		c.expectOneRing()
	})
}

func TestRingsWithWritesStayApartAndSaySo(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, []int{1}, []int{1}, []int{3, 1})
		nodes[2].isolate()
		for _, node := range nodes {
			node.restart()
		}
		for i, node := range nodes[1:] {
			node.define(simple(1), identitySchema)
			node.increment(protocol.One, i+1)
		}
		c.world.Heal()
		nodes[2].stop()
		nodes[2].restart()
		c.letMerge()
		for i, node := range nodes {
			node.expectSum(max(i, 1))
			if warnings := node.member().Cluster().Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "two rings") {
				t.Errorf("%s warns of %q", node.address, warnings)
			}
		}
		nodes[2].wipe()
		nodes[2].start()
		if c.expectOneRing(); len(nodes[1].member().Cluster().Warnings()) > 0 {
			t.Errorf("one ring warns of %q", nodes[1].member().Cluster().Warnings())
		}
	})
}

func TestABlankStrangerAtAMembersAddressIsLeftAlone(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, []int{1}, []int{1}, []int{1})
		for _, node := range nodes {
			node.restart()
		}
		nodes[0].define(simple(3), identitySchema)
		nodes[1].wipe()
		nodes[1].seeds = []string{nodes[1].address.String()}
		nodes[1].restart()
		if c.letMerge(); !nodes[1].member().State().IsAlone() || nodes[0].listsAsPeer(nodes[1]) {
			t.Errorf("the stranger is taken for a member:\n%s", c.describe())
		}
	})
}

func TestNoNodeYieldsWhileASilentMemberTakesWrites(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, []int{1}, []int{2}, []int{2, 1})
		nodes[0].isolate()
		for _, node := range nodes {
			node.restart()
			time.Sleep(time.Second)
		}
		c.world.Heal()
		nodes[1].silence()
		nodes[1].define(simple(2), identitySchema)
		if fate := nodes[2].fate(); fate != nil {
			t.Fatalf("a member of a ring that has been written to has ended with: %v", fate)
		}
		c.world.Heal()
		c.expectOneRing()
		nodes[0].increment(protocol.All, 1)
	})
}

func TestANodeWithoutSeedsJoinsTheRingThatItYieldsTo(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, []int{1, 3}, []int{2}, []int{2})
		nodes[0].isolate()
		for _, node := range nodes {
			node.restart()
			time.Sleep(time.Second)
		}
		nodes[2].stop()
		nodes[2].seeds = nil
		nodes[2].restart()
		c.world.Heal()
		if c.letMerge(); nodes[2].member().State().ClusterID != nodes[0].member().State().ClusterID {
			t.Errorf("it has given up its store, and joined no ring:\n%s", c.describe())
		}
	})
}
