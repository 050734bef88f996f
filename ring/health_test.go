package ring_test

import (
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
)

// expectDown checks that a node has told its clients' side to stop, and that the others do without it.
func (s *site) expectDown(ended <-chan string, others []*site) {
	s.t.Helper()
	synctest.Wait()
	if s.member().Cluster().Health() == nil || len(ended) == 0 {
		s.t.Fatalf("the node's health is %v, and it has stopped serving: %t", s.member().Cluster().Health(), len(ended) > 0)
	}
	for n, other := range others {
		if slices.ContainsFunc(other.member().Members(), func(m membership.Member) bool { return m.Ring == s.address && m.IsUp }) {
			s.t.Errorf("%s takes the sick node for up", other.address)
		}
		for k := 100 * n; k < 100*n+10; k++ {
			other.run(protocol.Quorum, "BEGIN BATCH INSERT INTO t (k) VALUES (%d); INSERT INTO t (k) VALUES (%d) APPLY BATCH", k, k+50)
			other.run(protocol.Quorum, "UPDATE t SET v = 1 WHERE k = %d IF EXISTS", k)
			if found := other.run(protocol.Quorum, "SELECT v FROM t WHERE k = %d", k).ints(); !slices.Equal(found, []int{1}) {
				s.t.Errorf("row %d reads %v", k, found)
			}
		}
	}
}

func (s *site) watchEnd() <-chan string {
	ended := make(chan string, 1)
	s.member().Cluster().Watch(func(membership.MemberChange, netip.AddrPort) {}, func(why string) { ended <- why })
	return ended
}

func TestAMemberWithAFullDiskIsDown(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		c.expectsErrors = true
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, v int)")
		ended := nodes[2].watchEnd()
		nodes[2].disk.Fill()
		if nodes[0].try(protocol.All, "INSERT INTO t (k) VALUES (-1)") == nil {
			t.Fatal("the full disk took a write")
		}
		nodes[2].expectDown(ended, nodes[:2])
		nodes[2].crash()
		nodes[2].start()
		nodes[2].member()
		c.rest()
		c.expectEqualReplicas("t")
	})
}

func TestAMemberThatCannotApplyAnEntryIsDown(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		c.expectsErrors = true
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), "CREATE TABLE t (k int PRIMARY KEY, v int)")
		ended := nodes[2].watchEnd()
		nodes[2].member().CatchUp([]byte(`{"header": "bm90IEpTT04="}`))
		nodes[2].expectDown(ended, nodes[:2])
	})
}

func TestALoneNodeWithAFullDiskServesReads(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		c.expectsErrors = true
		node := c.form("dc")[0]
		node.define(simple(1), "CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t (k) VALUES (1)")
		ended := node.watchEnd()
		node.disk.Fill()
		if node.try(protocol.One, "INSERT INTO t (k) VALUES (2)") == nil || node.member().Cluster().Health() == nil {
			t.Fatal("the full disk went unnoticed")
		}
		synctest.Wait()
		if found := node.run(protocol.One, "SELECT k FROM t WHERE k = 1"); len(found) != 1 || len(ended) > 0 {
			t.Errorf("it reads %v, and has stopped serving: %t", found, len(ended) > 0)
		}
	})
}
