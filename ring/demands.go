package ring

import (
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// terms are a consistency level, and the datacenter of the client's coordinator.
type terms struct {
	level      protocol.Consistency
	datacenter string
}

func termsOf(topo *membership.Topology, level protocol.Consistency) terms {
	return terms{level, topo.Local.Datacenter}
}

func appendDemands(topo *membership.Topology, dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span, t terms,
	after bool,
) placement.Demands {
	where := placement.Geography{Local: t.datacenter, Datacenters: topo.Geography.Datacenters}
	if after {
		return placement.AppendDemands(dst, t.level, keyspace.Replication, span.After, where)
	}
	return placement.AppendDemands(dst, t.level, topo.ReplicationBefore(keyspace), span.Before, where)
}

func appendReadDemands(topo *membership.Topology, dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span,
	t terms,
) placement.Demands {
	return appendDemands(topo, dst, keyspace, span, t, topo.IsFilled())
}

// appendWriteDemands adds, during a move, those of the replicas that are not being read. They may be too few for the
// level, as a new datacenter's old ones are, and then all of them will do.
func appendWriteDemands(topo *membership.Topology, dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span,
	t terms,
) placement.Demands {
	dst = appendReadDemands(topo, dst, keyspace, span, t)
	if !topo.WritesToBoth() {
		return dst
	}
	// A datacenter that the keyspace is leaving must not be alone with a write that comes after the copy.
	if t.level.IsLocal() && !t.level.IsSerial() && span.After != 0 && span.After&topo.Geography.Datacenters[t.datacenter] == 0 {
		return append(dst, placement.Demand{Among: span.After, Required: 1})
	}
	for _, demand := range appendDemands(topo, nil, keyspace, span, t, !topo.IsFilled()) {
		demand.Required = min(demand.Required, demand.Among.Size())
		if demand.Required > 0 {
			dst = append(dst, demand)
		}
	}
	return dst
}
