package membership

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// Topology is a state as one node needs it. It is immutable, but for what it works out when first asked. A place is an index
// into Nodes, and means nothing in another Topology.
type Topology struct {
	*meta.State
	Local *placement.Node
	Self  placement.Set // empty once this node has been removed
	Dead  placement.Set
	peers []*peer // by place; nil for this node and for the dead
	// Nearest has the places in the order in which replicas are preferred: this node, its datacenter, and the rest.
	Nearest   []int
	Geography placement.Geography
	// materialized is the storage of the schema's views, if there are other nodes to tell of them.
	materialized []schema.StorageID
	hasSchema    bool // any keyspace but the system's

	// Tokens returns those of the nodes that reads go to.
	Tokens  func() placement.TokenMap
	layouts sync.Map // from *schema.Keyspace to placement.Layout
}

// Topology returns the one in force, or nil before Load.
func (c *Cluster) Topology() *Topology { return c.current.Load() }

// newTopology adds the peers that a state needs. The caller holds c.installing.
func (c *Cluster) newTopology(state *meta.State) *Topology {
	topo := &Topology{State: state, Local: cmp.Or(state.Node(c.id), c.Local()), peers: make([]*peer, len(state.Nodes))}
	topo.Geography = placement.Geography{Local: topo.Local.Datacenter, Datacenters: map[string]placement.Set{}}
	for place, node := range state.Nodes {
		topo.Geography.Datacenters[node.Datacenter] |= placement.Only(place)
		switch {
		case node.IsDead:
			topo.Dead |= placement.Only(place)
		case node.ID == c.id:
			topo.Self = placement.Only(place)
		default:
			topo.peers[place] = c.peerFor(node)
		}
	}
	// Each node prefers those that follow it, which spreads the reads evenly.
	first := max(slices.Index(state.Nodes, topo.Local), 0)
	for _, isLocal := range []bool{true, false} {
		for i := range state.Nodes {
			if place := (first + i) % len(state.Nodes); (state.Nodes[place].Datacenter == topo.Local.Datacenter) == isLocal {
				topo.Nearest = append(topo.Nearest, place)
			}
		}
	}
	for _, keyspace := range state.Schema {
		topo.hasSchema = topo.hasSchema || !keyspace.System
		for _, table := range keyspace.Tables {
			if table.View != nil && !state.IsAlone() {
				topo.materialized = append(topo.materialized, table.Storage)
			}
		}
	}
	topo.Tokens = sync.OnceValue(func() placement.TokenMap {
		if state.IsFilled() {
			return placement.TokensWithout(state.Nodes, placement.Leaving)
		}
		return placement.TokensWithout(state.Nodes, placement.Joining)
	})
	return topo
}

// Live returns this node and the peers that are up now.
func (topo *Topology) Live() placement.Set {
	live := topo.Self
	for place, p := range topo.peers {
		if p != nil && p.isUp.Load() {
			live |= placement.Only(place)
		}
	}
	return live
}

// Everyone includes the dead.
func (topo *Topology) Everyone() placement.Set { return placement.Only(len(topo.Nodes)) - 1 }

// Down returns the members that should be there and are not.
func (topo *Topology) Down() placement.Set { return topo.Everyone() &^ topo.Dead &^ topo.Live() }

// IsRemoved reports whether this node is no longer a member.
func (topo *Topology) IsRemoved() bool { return topo.Epoch > 0 && topo.Self == 0 }

// PlaceOf returns the place of the node with that number, or -1.
func (topo *Topology) PlaceOf(number uint64) int {
	return slices.IndexFunc(topo.Nodes, func(node *placement.Node) bool { return placement.Number(node.ID) == number })
}

// peerOf returns nil unless the number is that of another member, and it is not dead.
func (topo *Topology) peerOf(number uint64) *peer {
	if place := topo.PlaceOf(number); place >= 0 && place < len(topo.peers) {
		return topo.peers[place]
	}
	return nil
}

// Names lists some nodes, for a message.
func (topo *Topology) Names(nodes placement.Set) string {
	var names []string
	for place := range nodes.Places() {
		names = append(names, topo.Nodes[place].String())
	}
	return strings.Join(names, ", ")
}

// Layout returns the replicas of each of a keyspace's spans.
func (topo *Topology) Layout(keyspace *schema.Keyspace) placement.Layout {
	found, known := topo.layouts.Load(keyspace)
	if !known {
		found = placement.NewLayout(topo.Nodes, topo.ReplicationBefore(keyspace), keyspace.Replication)
		topo.layouts.Store(keyspace, found)
	}
	return found.(placement.Layout)
}

// KeyspaceOf returns nil if the table has been dropped or truncated.
func (topo *Topology) KeyspaceOf(table *schema.Table) *schema.Keyspace {
	if current := topo.Schema.Table(table.Keyspace, table.Name); current == nil || current.Storage != table.Storage {
		return nil
	}
	return topo.Schema[table.Keyspace]
}

// Readers returns the span's replicas that are known to hold its data.
func (topo *Topology) Readers(span *placement.Span) placement.Set {
	if topo.IsFilled() {
		return span.After
	}
	return span.Before
}

// Holders returns the nodes that a write to the span must reach, now or by a hint.
func (topo *Topology) Holders(span *placement.Span) placement.Set {
	if topo.WritesToBoth() {
		return (span.Before | span.After) &^ topo.Dead
	}
	return cmp.Or(span.Before&^topo.Dead, span.Before) // hints for the dead are passed on to their heirs
}

// SpanOf returns the span that has a token.
func (topo *Topology) SpanOf(keyspace *schema.Keyspace, token mutation.Token) *placement.Span {
	return topo.Layout(keyspace).Find(token)
}

// Addresses returns the ring ports of some nodes.
func (topo *Topology) Addresses(nodes placement.Set) (addresses []netip.AddrPort) {
	for place := range nodes.Places() {
		addresses = append(addresses, topo.Nodes[place].Ring)
	}
	return addresses
}

// AddressAt returns the latest known address of a member's ring port.
func (topo *Topology) AddressAt(place int) string {
	if p := topo.peers[place]; p != nil {
		return p.lastStatus().Ring.String()
	}
	return topo.Nodes[place].Ring.String()
}

// PlaceOfPeer is PlaceOf, but is also -1 for this node and for the dead.
func (topo *Topology) PlaceOfPeer(number uint64) int {
	if topo.peerOf(number) == nil {
		return -1
	}
	return topo.PlaceOf(number)
}
