package placement

import (
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
)

// Required is the number of replicas that must answer at a level.
func Required(c protocol.Consistency, replication schema.Replication, local string) int {
	byDatacenter := replication.Strategy == schema.NetworkTopologyStrategy
	switch {
	case c == protocol.Two:
		return 2
	case c == protocol.Three:
		return 3
	case c == protocol.All:
		return replication.Total()
	case (c == protocol.LocalQuorum || c == protocol.LocalSerial) && byDatacenter:
		return quorum(replication.Datacenters[local])
	case c == protocol.EachQuorum && byDatacenter:
		required := 0
		for _, factor := range replication.Datacenters {
			if factor > 0 {
				required += quorum(factor)
			}
		}
		return required
	case c == protocol.Quorum || c == protocol.LocalQuorum || c == protocol.EachQuorum || c.IsSerial():
		return quorum(replication.Total())
	default:
		return 1
	}
}

func quorum(replicas int) int { return replicas/2 + 1 }
