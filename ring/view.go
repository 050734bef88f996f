package ring

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// view is a state as one node needs it. It is immutable, but for what it works out when first asked. A place is an index
// into Nodes, and means nothing in another view.
type view struct {
	*meta.State
	local *placement.Node
	self  placement.Set // empty once this node has been removed
	dead  placement.Set
	peers []*peer // by place; nil for this node and for the dead
	// nearest has the places in the order in which replicas are preferred: this node, its datacenter, and the rest.
	nearest   []int
	geography placement.Geography
	// materialized is the storage of the schema's views, if there are other nodes to tell of them.
	materialized []schema.StorageID
	hasSchema    bool // any keyspace but the system's

	tokens  func() placement.TokenMap
	layouts sync.Map // from *schema.Keyspace to placement.Layout
}

func (r *Ring) view() *view { return r.current.Load() }

// newView adds the peers that a state needs. The caller holds r.installing.
func (r *Ring) newView(state *meta.State) *view {
	v := &view{State: state, local: cmp.Or(state.Node(r.id), r.Local()), peers: make([]*peer, len(state.Nodes))}
	v.geography = placement.Geography{Local: v.local.Datacenter, Datacenters: map[string]placement.Set{}}
	for place, node := range state.Nodes {
		v.geography.Datacenters[node.Datacenter] |= placement.Only(place)
		switch {
		case node.IsDead:
			v.dead |= placement.Only(place)
		case node.ID == r.id:
			v.self = placement.Only(place)
		default:
			v.peers[place] = r.peerFor(node)
		}
	}
	// Each node prefers those that follow it, which spreads the reads evenly.
	first := max(slices.Index(state.Nodes, v.local), 0)
	for _, isLocal := range []bool{true, false} {
		for i := range state.Nodes {
			if place := (first + i) % len(state.Nodes); (state.Nodes[place].Datacenter == v.local.Datacenter) == isLocal {
				v.nearest = append(v.nearest, place)
			}
		}
	}
	for _, keyspace := range state.Schema {
		v.hasSchema = v.hasSchema || !keyspace.System
	}
	if !state.IsAlone() {
		v.materialized = viewsOf(state.Schema)
	}
	v.tokens = sync.OnceValue(func() placement.TokenMap {
		if state.IsFilled() {
			return placement.TokensWithout(state.Nodes, placement.Leaving)
		}
		return placement.TokensWithout(state.Nodes, placement.Joining)
	})
	return v
}

func viewsOf(keyspaces schema.Schema) (views []schema.StorageID) {
	for _, keyspace := range keyspaces {
		for _, table := range keyspace.Tables {
			if table.View != nil {
				views = append(views, table.Storage)
			}
		}
	}
	return views
}

func (v *view) live() placement.Set {
	live := v.self
	for place, p := range v.peers {
		if p != nil && p.isUp.Load() {
			live |= placement.Only(place)
		}
	}
	return live
}

func (v *view) everyone() placement.Set { return placement.Only(len(v.Nodes)) - 1 }

// down returns the members that should be there and are not.
func (v *view) down() placement.Set { return v.everyone() &^ v.dead &^ v.live() }

func (v *view) isRemoved() bool { return v.Epoch > 0 && v.self == 0 }

// placeOf returns the place of the node with that number, or -1.
func (v *view) placeOf(number uint64) int {
	return slices.IndexFunc(v.Nodes, func(node *placement.Node) bool { return placement.Number(node.ID) == number })
}

// peerOf returns nil unless the number is that of another member, and it is not dead.
func (v *view) peerOf(number uint64) *peer {
	if place := v.placeOf(number); place >= 0 && place < len(v.peers) {
		return v.peers[place]
	}
	return nil
}

func (v *view) names(nodes placement.Set) string {
	var names []string
	for place := range nodes.Places() {
		names = append(names, v.Nodes[place].String())
	}
	return strings.Join(names, ", ")
}

func (v *view) layout(keyspace *schema.Keyspace) placement.Layout {
	found, known := v.layouts.Load(keyspace)
	if !known {
		found = placement.NewLayout(v.Nodes, v.ReplicationBefore(keyspace), keyspace.Replication)
		v.layouts.Store(keyspace, found)
	}
	return found.(placement.Layout)
}

// keyspaceOf returns nil if the table has been dropped or truncated.
func (v *view) keyspaceOf(table *schema.Table) *schema.Keyspace {
	if current := v.Schema.Table(table.Keyspace, table.Name); current == nil || current.Storage != table.Storage {
		return nil
	}
	return v.Schema[table.Keyspace]
}

// readers returns the span's replicas that are known to hold its data.
func (v *view) readers(span *placement.Span) placement.Set {
	if v.IsFilled() {
		return span.After
	}
	return span.Before
}

// holders returns the nodes that a write to the span must reach, now or by a hint.
func (v *view) holders(span *placement.Span) placement.Set {
	if v.WritesToBoth() {
		return (span.Before | span.After) &^ v.dead
	}
	return cmp.Or(span.Before&^v.dead, span.Before) // hints for the dead are passed on to their heirs
}

func (v *view) spanOf(keyspace *schema.Keyspace, token mutation.Token) *placement.Span {
	return v.layout(keyspace).Find(token)
}

// terms are a consistency level, and the datacenter of the client's coordinator.
type terms struct {
	level      placement.Consistency
	datacenter string
}

func (v *view) termsOf(level placement.Consistency) terms { return terms{level, v.local.Datacenter} }

func (v *view) appendDemands(dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span, t terms,
	after bool,
) placement.Demands {
	where := placement.Geography{Local: t.datacenter, Datacenters: v.geography.Datacenters}
	if after {
		return placement.AppendDemands(dst, t.level, keyspace.Replication, span.After, where)
	}
	return placement.AppendDemands(dst, t.level, v.ReplicationBefore(keyspace), span.Before, where)
}

func (v *view) appendReadDemands(dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span, t terms) placement.Demands {
	return v.appendDemands(dst, keyspace, span, t, v.IsFilled())
}

// appendWriteDemands adds, during a move, those of the replicas that are not being read. They may be too few for the
// level, as a new datacenter's old ones are, and then all of them will do.
func (v *view) appendWriteDemands(dst placement.Demands, keyspace *schema.Keyspace, span *placement.Span, t terms) placement.Demands {
	dst = v.appendReadDemands(dst, keyspace, span, t)
	if !v.WritesToBoth() {
		return dst
	}
	// A datacenter that the keyspace is leaving must not be alone with a write that comes after the copy.
	if t.level.IsLocal() && !t.level.IsSerial() && span.After != 0 && span.After&v.geography.Datacenters[t.datacenter] == 0 {
		return append(dst, placement.Demand{Among: span.After, Required: 1})
	}
	for _, demand := range v.appendDemands(nil, keyspace, span, t, !v.IsFilled()) {
		if demand.Required = min(demand.Required, demand.Among.Size()); demand.Required > 0 {
			dst = append(dst, demand)
		}
	}
	return dst
}
