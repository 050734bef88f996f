package placement

import (
	"maps"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
)

// Census counts the nodes that a statement can place replicas on.
type Census struct {
	members map[string]int // by datacenter
	// isAmple says that the members stand for a cluster that has every datacenter, with as many nodes as anyone asks for.
	isAmple bool
	// isUnplaced says that the members' datacenter is a default name, which that cluster need not have.
	isUnplaced bool
}

// CountNodes returns the census of a ring that is no more than its members.
func CountNodes(nodes []*Node) Census {
	c := Census{members: map[string]int{}}
	for _, node := range nodes {
		c.members[node.Datacenter]++
	}
	return c
}

// Ample returns the census of the cluster that those nodes stand for, which has room for any replication.
func Ample(nodes []*Node, isUnplaced bool) Census {
	c := CountNodes(nodes)
	c.isAmple, c.isUnplaced = true, isUnplaced
	return c
}

// Datacenters lists those of the members, in order. They are the only ones known by name.
func (c Census) Datacenters() []string { return slices.Sorted(maps.Keys(c.members)) }

// Occupied lists the datacenters that are certain to have nodes, in order.
func (c Census) Occupied() []string {
	if c.isUnplaced {
		return nil
	}
	return c.Datacenters()
}

// In is the number of nodes in a datacenter.
func (c Census) In(datacenter string) int {
	if c.isAmple && datacenter != "" {
		return math.MaxInt
	}
	return c.members[datacenter]
}

// Total is the number of nodes in all datacenters.
func (c Census) Total() (total int) {
	if c.isAmple {
		return math.MaxInt
	}
	for _, count := range c.members {
		total += count
	}
	return total
}

// LargestDatacenter returns the one with the most replicas, and of equals the first by name. It is "" for SimpleStrategy.
func LargestDatacenter(replication schema.Replication) string {
	largest, most := "", 0
	for datacenter, factor := range replication.Datacenters {
		if factor > most || factor == most && datacenter < largest {
			largest, most = datacenter, factor
		}
	}
	return largest
}

// AssureAmple is Demands.Assure for a healthy cluster that has every replica which a replication asks for. SimpleStrategy
// names no datacenter, so all of its replicas are taken to be in the local one.
func AssureAmple(level protocol.Consistency, replication schema.Replication, local string) error {
	if level == protocol.Any || level == protocol.NodeLocal {
		return nil
	}
	required, alive := Required(level, replication, local), replication.Total()
	if level.IsLocal() && replication.Strategy == schema.NetworkTopologyStrategy {
		alive = replication.Datacenters[local]
	}
	if alive >= max(required, 1) {
		return nil
	}
	return unavailable(level, "", required, alive)
}
