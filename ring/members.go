package ring

import (
	"context"
	"net/netip"
	"slices"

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
}

// IsPeer reports whether drivers should know of the member. They send requests for its tokens to it.
func (m *Member) IsPeer() bool {
	return !m.IsLocal && m.Role != placement.Joining && !m.IsDead && !m.IsDisplaced && m.Status.Client.IsValid()
}

// Members returns the ring's nodes, in the order in which they joined.
func (r *Ring) Members() []Member {
	v := r.view()
	members, live := make([]Member, len(v.Nodes)), v.live()
	for place, node := range v.Nodes {
		m := Member{Node: node, IsLocal: node.ID == r.id, IsUp: live.Has(place), SchemaVersion: v.SchemaVersion()}
		if p := v.peers[place]; p != nil {
			if m.Status, m.HintBytes = p.lastStatus(), r.hints.bytesFor(p.number); m.IsUp {
				m.SchemaVersion = v.SchemaVersionAt(m.Status.SchemaEpoch)
			}
			m.IsDisplaced = !m.IsUp && p.isDisplaced()
		} else if m.IsLocal {
			m.Status = r.status()
			m.Status.LoadBytes = r.Store().Statistics().FileBytes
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
func (r *Ring) Address() netip.AddrPort { return r.status().Ring }

// ClientAddress returns where the other nodes send drivers to this one, or zero.
func (r *Ring) ClientAddress() netip.AddrPort { return r.status().Client }

// Serve tells the other nodes where drivers reach this one, or with the zero address that they no longer can. An
// unspecified host stands for that of the ring port. It returns when those that are up know.
func (r *Ring) Serve(ctx context.Context, client netip.AddrPort) {
	if r.network == nil {
		return
	}
	r.ExpectClients()
	r.editStatus(func(s *Status) {
		s.IsServing = client.IsValid()
		if client.Addr().IsUnspecified() {
			s.Client, r.own.clientFollows = netip.AddrPortFrom(s.Ring.Addr(), client.Port()), true
		} else if s.IsServing {
			s.Client = client
		}
	})
	if r.ctx.Err() == nil {
		_ = r.mark() // a store that has failed says so itself
	}
	v := r.view()
	r.greet(ctx, v, v.live())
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
func (r *Ring) Watch(changed func(MemberChange, netip.AddrPort), ended func(why string)) {
	if r.network == nil {
		return
	}
	known := r.sightPeers()
	r.duties.Go(func() {
		_ = r.await(r.ctx, func() bool { // it fails only when the ring is closed
			now := r.sightPeers()
			reportChanges(known, now, changed)
			known = now
			return r.view().isRemoved()
		})
		switch {
		case r.view().isRemoved():
			ended("has left its ring")
		case r.Fate() != nil:
			ended("cannot go on with its store")
		case r.health.hasWithdrawn.Load():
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
func (r *Ring) sightPeers() map[sightedPeer]bool {
	sighted := map[sightedPeer]bool{}
	for _, m := range r.Members() {
		if m.IsPeer() {
			sighted[sightedPeer{m.ID, m.Status.Client}] = m.IsUp && m.Status.IsServing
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
func (r *Ring) Ownership(keyspace string) map[uuid.UUID]float64 {
	v := r.view()
	if v.Schema[keyspace] == nil {
		return nil
	}
	shares, layout := map[uuid.UUID]float64{}, v.layout(v.Schema[keyspace])
	for i := range layout {
		for place := range v.readers(&layout[i]).Places() {
			shares[v.Nodes[place].ID] += layout[i].Share()
		}
	}
	return shares
}
