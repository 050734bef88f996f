package membership

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/ring/placement"
)

// Member is a node, and what this one knows of it now.
type Member struct {
	*placement.Node
	IsLocal, IsUp bool
	// Status is the last that it sent, with the addresses from the state where that has none. They are zero for a node
	// without a ring port.
	Status Status
	// SchemaVersion is this node's own for a member that is down, since drivers wait for every peer to agree.
	SchemaVersion uuid.UUID
	// HintBytes is how much this node holds for it.
	HintBytes int64
	// IsDisplaced says that it is down, and that something else has its address.
	IsDisplaced bool
	// Answered is when it last answered a ping as a live node, or zero.
	Answered time.Time
}

// IsPeer reports whether drivers should know of the member. They send requests for its tokens to it.
func (m *Member) IsPeer() bool {
	return !m.IsLocal && m.Role != placement.Joining && !m.IsDead && !m.IsDisplaced && m.Status.Client.IsValid()
}

// Members returns the ring's nodes, in the order in which they joined.
func (c *Cluster) Members() []Member {
	topo := c.Topology()
	members, live := make([]Member, len(topo.Nodes)), topo.Live()
	for place, node := range topo.Nodes {
		m := Member{Node: node, IsLocal: node.ID == c.id, IsUp: live.Has(place), SchemaVersion: topo.SchemaVersion()}
		if p := topo.peers[place]; p != nil {
			m.Status, m.HintBytes = p.lastStatus(), c.config.HintBytes(p.number)
			if m.IsUp {
				m.SchemaVersion = topo.SchemaVersionAt(m.Status.SchemaEpoch)
			}
			m.IsDisplaced, m.Answered = !m.IsUp && p.isDisplaced(), p.lastAnswer()
		} else if m.IsLocal {
			m.Status = c.Status()
			m.Status.LoadBytes = c.store.Statistics().FileBytes
		}
		if !m.Status.Ring.IsValid() && !m.IsLocal {
			m.Status.Ring = node.Ring
		}
		if !m.Status.Client.IsValid() && !m.IsLocal {
			m.Status.Client = node.Client
		}
		members[place] = m
	}
	for i := range members {
		m := &members[i]
		m.IsDisplaced = m.IsDisplaced || !m.IsUp && slices.ContainsFunc(members, func(other Member) bool {
			return other.ID != m.ID && other.Status.Ring == m.Status.Ring && (other.IsUp || other.Status.Stamp > m.Status.Stamp)
		})
	}
	return members
}

// Address returns where other nodes reach this one, or zero if it has no ring port.
func (c *Cluster) Address() netip.AddrPort { return c.Status().Ring }

// ClientAddress returns where the other nodes send drivers to this one, or zero.
func (c *Cluster) ClientAddress() netip.AddrPort { return c.Status().Client }

// Serve tells the other nodes where drivers reach this one, or with the zero address that they no longer can. An
// unspecified host stands for that of the ring port. It returns when those that are up know.
func (c *Cluster) Serve(ctx context.Context, client netip.AddrPort) {
	if c.network == nil {
		return
	}
	c.ExpectClients()
	c.EditStatus(func(s *Status) {
		s.IsServing = client.IsValid()
		if client.Addr().IsUnspecified() {
			s.Client, c.own.clientFollows = netip.AddrPortFrom(s.Ring.Addr(), client.Port()), true
		} else if s.IsServing {
			s.Client = client
		}
	})
	if c.duties.Context().Err() == nil {
		_ = c.mark() // a store that has failed says so itself
	}
	topo := c.Topology()
	c.greet(ctx, topo, topo.Live())
}

// MemberChange is what has become of a member, as drivers need to know.
type MemberChange uint8

// The changes.
const (
	MemberAdded MemberChange = iota
	MemberRemoved
	MemberUp
	MemberDown
)

// Watch has changed told, from one goroutine, of what becomes of the peers, by their addresses for clients. It must not
// block. ended is called if this node must serve no more clients, because it has been taken out of the ring or is sick.
func (c *Cluster) Watch(changed func(MemberChange, netip.AddrPort), ended func(why string)) {
	if c.network == nil {
		return
	}
	known := c.sightPeers()
	c.duties.Go(func() {
		_ = c.duties.Await(c.duties.Context(), func() bool { // it fails only when the cluster is closed
			now := c.sightPeers()
			reportChanges(known, now, changed)
			known = now
			return c.Topology().IsRemoved()
		})
		switch {
		case c.Topology().IsRemoved():
			ended("has left its ring")
		case c.Fate() != nil:
			ended("cannot go on with its store")
		case c.health.hasWithdrawn.Load():
			ended("has failed")
		}
	})
}

// sightedPeer is a peer as a driver knows it.
type sightedPeer struct {
	id      uuid.UUID
	address netip.AddrPort
}

// sightPeers says which of them take clients.
func (c *Cluster) sightPeers() map[sightedPeer]bool {
	sighted := map[sightedPeer]bool{}
	for _, m := range c.Members() {
		if m.IsPeer() {
			sighted[sightedPeer{m.ID, m.Status.Client}] = m.IsUp && m.Status.TakesClients()
		}
	}
	return sighted
}

func reportChanges(old, next map[sightedPeer]bool, changed func(MemberChange, netip.AddrPort)) {
	for p := range old {
		if _, remains := next[p]; !remains {
			changed(MemberRemoved, p.address)
		}
	}
	for p, isServing := range next {
		wasServing, wasKnown := old[p]
		if !wasKnown {
			changed(MemberAdded, p.address)
		}
		if isServing && !wasServing {
			changed(MemberUp, p.address)
		} else if wasServing && !isServing {
			changed(MemberDown, p.address)
		}
	}
}

// Ownership returns the fraction of a keyspace's tokens that each node is read for. It is nil for an unknown keyspace.
func (c *Cluster) Ownership(keyspace string) map[uuid.UUID]float64 {
	topo := c.Topology()
	if topo.Schema[keyspace] == nil {
		return nil
	}
	shares, layout := map[uuid.UUID]float64{}, topo.Layout(topo.Schema[keyspace])
	for i := range layout {
		for place := range topo.Readers(&layout[i]).Places() {
			shares[topo.Nodes[place].ID] += layout[i].Share()
		}
	}
	return shares
}
