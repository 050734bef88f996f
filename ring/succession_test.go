package ring_test

import (
	"context"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
)

func TestNamingItselfFirstGivesANewcomerNoRightToAMembersPlace(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, []int{1}, []int{1}, []int{1})
		for _, node := range nodes {
			node.restart()
		}
		nodes[0].define(simple(3), identitySchema)
		nodes[0].stop()
		nodes[2].stop()
		nodes[1].run(protocol.One, "INSERT INTO t (k) VALUES (1)")
		nodes[1].stop()
		nodes[0].restart()
		nodes[2].restart()
		newcomer := seeded(c, []int{2, 1})[0]
		newcomer.address = nodes[1].address
		newcomer.start()
		time.Sleep(20 * time.Second)
		if newcomer.serving() != nil {
			t.Error("it has taken the place of the only node that has a write")
		}
	})
}

// The others have not yet taken the member for down when its connections break.
func TestAMemberThatEndsAfterASilenceIsNotReplacedUnasked(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := threeReplicas(c)
		nodes[1].silence()
		nodes[1].run(protocol.One, "INSERT INTO t (k) VALUES (1)")
		time.Sleep(2500 * time.Millisecond)
		nodes[1].crash()
		c.world.Heal()
		if _, isMember := newcomerAt(nodes[1]); isMember {
			t.Error("it has taken the place of the only node that has a write")
		}
	})
}

func TestAWipedFirstSeedTakesItsPlaceByNameAfterTheRingWasDown(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		nodes := seeded(c, nil, nil, nil)
		start := func(seed int, nodes ...*site) {
			for _, node := range nodes {
				node.seeds, node.adjust = []string{"one:7000"}, func(config *ring.Config) {
					config.Resolve = func(context.Context, string) ([]string, error) { return []string{addressOf(seed).String()}, nil }
				}
				node.restart()
			}
		}
		start(1, nodes...)
		nodes[0].define(simple(3), identitySchema)
		nodes[0].increment(protocol.All, 2)
		for _, node := range nodes {
			node.stop()
		}
		nodes[0].wipe()
		nodes[0].address = addressOf(9)
		start(9, nodes...)
		nodes[0].until("the seed's yielding", func() bool { return nodes[0].fate() != nil })
		nodes[0].crash()
		nodes[0].adjust = func(config *ring.Config) {
			nodes[1].adjust(config)
			config.Successor = nodes[1].address.String()
		}
		nodes[0].restart()
		c.expectOneRing()
		nodes[0].expectSum(2)
	})
}
