package placement

import (
	"maps"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// Demand is one condition that a consistency level sets: so many of these nodes must answer.
type Demand struct {
	Among    Set
	Required int
	// Datacenter is set if the level has a demand for each.
	Datacenter string
}

// Demands must all be met.
type Demands []Demand

// Geography is where a coordinator and the other nodes are.
type Geography struct {
	Local       string
	Datacenters map[string]Set
}

// AppendDemands appends what a level asks of one set of replicas.
func AppendDemands(dst Demands, c protocol.Consistency, replication schema.Replication, replicas Set, where Geography) Demands {
	switch {
	case c == protocol.Any || c == protocol.NodeLocal:
		return dst
	case c == protocol.EachQuorum && replication.Strategy == schema.NetworkTopologyStrategy:
		for _, datacenter := range slices.Sorted(maps.Keys(replication.Datacenters)) {
			if factor := replication.Datacenters[datacenter]; factor > 0 {
				dst = append(dst, Demand{replicas & where.Datacenters[datacenter], quorum(factor), datacenter})
			}
		}
		return dst
	case c.IsLocal():
		replicas &= where.Datacenters[where.Local]
	}
	return append(dst, Demand{Among: replicas, Required: Required(c, replication, where.Local)})
}

// IsMet reports whether those nodes are enough. No node is never enough.
func (d *Demand) IsMet(by Set) bool { return (d.Among & by).Size() >= max(d.Required, 1) }

// Unmet returns the first demand for which those nodes are not enough, or nil.
func (ds Demands) Unmet(by Set) *Demand {
	for i := range ds {
		if !ds[i].IsMet(by) {
			return &ds[i]
		}
	}
	return nil
}

// Nodes returns every node that counts towards a demand.
func (ds Demands) Nodes() (all Set) {
	for i := range ds {
		all |= ds[i].Among
	}
	return all
}

// Assure returns Unavailable unless the live nodes can meet the demands of that level.
func (ds Demands) Assure(level protocol.Consistency, live Set) error {
	unmet := ds.Unmet(live)
	if unmet == nil {
		return nil
	}
	return unavailable(level, unmet.Datacenter, unmet.Required, (unmet.Among & live).Size())
}

func unavailable(level protocol.Consistency, datacenter string, required, alive int) error {
	message := "Cannot achieve consistency level " + level.String()
	if datacenter != "" {
		message, alive = message+" in DC "+datacenter, 0 // Cassandra reports none as alive, however many are
	}
	counts := failure.Replicas{Consistency: uint16(level), Required: required, Responded: alive}
	return &failure.Error{Kind: failure.Unavailable, Message: message, Replicas: counts}
}

// Count says how far those nodes go towards the demand, as errors report it.
func (d *Demand) Count(level protocol.Consistency, by Set) failure.Replicas {
	return failure.Replicas{Consistency: uint16(level), Required: d.Required, Responded: (d.Among & by).Size()}
}

// Shortfall is Count for a timeout, which at EACH_QUORUM sums over the datacenters.
func (ds Demands) Shortfall(level protocol.Consistency, by Set) failure.Replicas {
	unmet := ds.Unmet(by)
	if unmet == nil {
		return failure.Replicas{Consistency: uint16(level), Required: 1}
	}
	counts, counted := unmet.Count(level, by), []string{"", unmet.Datacenter}
	for _, other := range ds {
		if !slices.Contains(counted, other.Datacenter) {
			counts.Required += other.Required
			counts.Responded += min((other.Among & by).Size(), other.Required)
			counted = append(counted, other.Datacenter)
		}
	}
	return counts
}

// Choose returns few usable nodes that meet the demands, if any do. It prefers those that come first in the order.
func (ds Demands) Choose(usable Set, order []int) (chosen Set) {
	for i := range ds {
		for _, place := range order {
			if ds[i].IsMet(chosen) {
				break
			}
			chosen |= Only(place) & usable & ds[i].Among
		}
	}
	return chosen
}
