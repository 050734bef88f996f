package repair

import (
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// Scope says what a repair covers, of the ranges that this node holds.
type Scope struct {
	Tables []*schema.Table
	// Datacenters and Hosts, if any are named, each leave out the other replicas.
	Datacenters []string
	Hosts       []uuid.UUID
	// SkipsDown leaves out the replicas that are down, which otherwise fail the repair.
	SkipsDown bool
	// Start and End, unless they are equal, leave out all but the tokens after Start and up to End, round the ring.
	Start, End mutation.Token
	// OnlyReceives changes no node but this one.
	OnlyReceives bool
}

// others returns the nodes with which this one is compared.
func (s Scope) others(topo *membership.Topology) placement.Set {
	others := placement.Where(topo.Nodes, func(node *placement.Node) bool {
		return node.ID != topo.Local.ID && (len(s.Datacenters) == 0 || slices.Contains(s.Datacenters, node.Datacenter)) &&
			(len(s.Hosts) == 0 || slices.Contains(s.Hosts, node.ID))
	})
	if s.SkipsDown {
		others &= topo.Live()
	}
	return others
}

// partsOf returns what the scope has of a span: a range that wraps round the ring may have both its ends.
func (s Scope) partsOf(span placement.Span) (parts []placement.Span) {
	add := func(first, last mutation.Token) {
		part := span
		part.First, part.Last = max(span.First, first), min(span.Last, last)
		if part.First <= part.Last {
			parts = append(parts, part)
		}
	}
	switch {
	case s.Start == s.End:
		return []placement.Span{span}
	case s.Start < s.End:
		add(s.Start+1, s.End)
	default:
		add(math.MinInt64, s.End)
		if s.Start < math.MaxInt64 {
			add(s.Start+1, math.MaxInt64)
		}
	}
	return parts
}
