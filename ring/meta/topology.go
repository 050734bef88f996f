package meta

import (
	"encoding/binary"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/placement"
)

// Move is a change of who holds what: of the members, by their roles, or of a keyspace's replication. There is one at a
// time, and it has three steps. In the last two, a write must meet its level among the old replicas and among the new.
//
//  1. Requests go to the old replicas alone, while every node removes what it has of the ranges that it does not hold.
//     Such rows have missed every delete since it gave them up.
//  2. Reads go to the old replicas, from which the new ones copy. A replica refuses requests made for an earlier
//     topology, so a write either is there to be copied, or was sent to the new replicas too.
//  3. Reads go to the new replicas. Once every node knows that, nobody can still be reading the old ones.
//
// The old replicas have every write throughout, so a move can be paused at any point, and then copy again.
type Move struct {
	// IsCleared is true from the second step, and IsFilled in the third.
	IsCleared bool `json:"cleared,omitempty"`
	IsFilled  bool `json:"filled,omitempty"`
	// IsPaused leaves requests to the old replicas, because a new one does not answer. The second step follows.
	IsPaused bool `json:"paused,omitempty"`
	// Before holds the old replication of the keyspaces for which it changes.
	Before map[string]schema.Replication `json:"before,omitempty"`
}

// ErrMoving refuses a second move.
var ErrMoving = errors.New("the ring is still moving data for an earlier change, which nodetool netstats shows")

// IsAlone reports whether the ring has never had a second member.
func (s *State) IsAlone() bool { return s.TopologyEpoch == 0 }

// Node returns the member with that ID, or nil.
func (s *State) Node(id uuid.UUID) *placement.Node {
	if i := slices.IndexFunc(s.Nodes, func(n *placement.Node) bool { return n.ID == id }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}

// ReplicationBefore returns what a keyspace's replication was before the move, if there is one.
func (s *State) ReplicationBefore(keyspace *schema.Keyspace) schema.Replication {
	if s.Move != nil {
		if before, changes := s.Move.Before[keyspace.Name]; changes {
			return before
		}
	}
	return keyspace.Replication
}

// IsFilled reports whether reads go to the replicas that a move leads to.
func (s *State) IsFilled() bool { return s.Move == nil || s.Move.IsFilled }

// WritesToBoth reports whether a move is under way whose new replicas take writes.
func (s *State) WritesToBoth() bool {
	return s.Move != nil && (s.Move.IsFilled || s.Move.IsCleared && !s.Move.IsPaused)
}

// EditNodes returns the change that edit makes to copies of the members. It does not reshape the ring.
func (s *State) EditNodes(edit func(*placement.Node)) *Change {
	change := &Change{Nodes: make([]*placement.Node, len(s.Nodes))}
	for i, node := range s.Nodes {
		change.Nodes[i] = new(*node)
		edit(change.Nodes[i])
	}
	return change
}

func (s *State) reshape(move *Move, edit func(*placement.Node)) *Change {
	change := s.EditNodes(edit)
	change.Reshapes, change.Move = true, move
	return change
}

// Admit returns the change that brings a node in. With no tokens it is given that many. If it replaces a member, it takes
// that one's tokens.
func (s *State) Admit(candidate placement.Node, tokenCount int, replaced *placement.Node) (*Change, error) {
	if replaced != nil {
		return s.replace(candidate, replaced)
	}
	if s.Move != nil {
		return nil, ErrMoving
	}
	if len(s.Nodes) >= placement.MaxNodes-1 { // a replacement needs the last place
		return nil, failure.Configf("The ring has %d nodes, which is the most allowed", len(s.Nodes))
	}
	for _, virtual := range placement.NewTokenMap(s.Nodes) {
		if slices.Contains(candidate.Tokens, virtual.Token) {
			return nil, failure.Configf("Bootstrapping to existing token %d is not allowed: %s has it", virtual.Token, virtual.Owner)
		}
	}
	if len(candidate.Tokens) == 0 {
		candidate.Tokens = placement.AllocateTokens(s.Nodes, candidate.Datacenter, tokenCount, binary.BigEndian.Uint64(candidate.ID[8:]))
	}
	change := &Change{Reshapes: true}
	if len(s.BaseTables()) > 0 {
		candidate.Role, change.Move = placement.Joining, &Move{}
	}
	change.Nodes = append(slices.Clone(s.Nodes), &candidate)
	return change, nil
}

func (s *State) replace(candidate placement.Node, old *placement.Node) (*Change, error) {
	if candidate.Datacenter != old.Datacenter || candidate.Rack != old.Rack {
		return nil, failure.Configf("Cannot replace %s, of datacenter %q and rack %q, by a node of %q and %q: remove it with "+
			"nodetool removenode %s", old, old.Datacenter, old.Rack, candidate.Datacenter, candidate.Rack, old.ID)
	}
	candidate.Tokens, candidate.Role = old.Tokens, placement.Joining
	change := s.Expel(old.ID)
	for _, node := range change.Nodes {
		if node.Role == placement.Joining && node.Tokens[0] == old.Tokens[0] {
			return nil, failure.Configf("Cannot replace %s, whose place %s is already taking", old, node)
		}
	}
	change.Nodes = append(change.Nodes, &candidate)
	if len(change.Nodes) > placement.MaxNodes {
		return nil, ErrMoving
	}
	return change, nil
}

// Expel returns the change that gives a member up for dead. Whatever move is under way starts again without it, since it may
// have been meant to receive data. That is sound in any step, for the old replicas have had every write. A decommission is
// called off, as the remaining nodes may now be too few.
func (s *State) Expel(id uuid.UUID) *Change {
	move := &Move{}
	if s.Move != nil {
		// What has been copied stays, since it may be all that is left of this member's rows.
		move.Before, move.IsCleared = s.Move.Before, s.Move.IsCleared || s.Move.IsFilled
	}
	change := s.reshape(move, func(node *placement.Node) {
		switch {
		case node.ID == id && node.Role != placement.Joining:
			node.IsDead, node.Role = true, placement.Leaving
		case node.Role == placement.Leaving && !node.IsDead:
			node.Role = placement.Normal
		}
	})
	change.Nodes = slices.DeleteFunc(change.Nodes, func(node *placement.Node) bool { return node.ID == id && !node.IsDead })
	return change
}

// Decommission returns the change that starts a live member's departure. Unless forced, it keeps every keyspace's replicas.
func (s *State) Decommission(leaver *placement.Node, force bool) (*Change, error) {
	if s.Move != nil {
		return nil, ErrMoving
	}
	others := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *placement.Node) bool { return n.ID == leaver.ID })
	if len(others) == 0 {
		return nil, failure.Invalidf("no other normal nodes in the ring; decommission would be pointless")
	}
	remaining := placement.NewTokenMap(others)
	for _, name := range slices.Sorted(maps.Keys(s.Schema)) {
		keyspace := s.Schema[name]
		if keyspace.System || !placement.Stores(keyspace.Replication, leaver.Datacenter) {
			continue
		}
		factor, nodes := keyspace.Replication.Factor, len(others)
		if keyspace.Replication.Strategy == schema.NetworkTopologyStrategy {
			factor = keyspace.Replication.Datacenters[leaver.Datacenter]
			nodes = placement.Where(others, func(n *placement.Node) bool { return n.Datacenter == leaver.Datacenter }).Size()
		}
		if nodes < factor && !force {
			return nil, failure.Invalidf("Not enough live nodes to maintain replication factor in keyspace %s (RF = %d, N = %d). "+
				"Perform a forceful decommission to ignore.", name, factor, nodes+1)
		}
		if len(keyspace.Tables) > 0 && len(remaining.Replicas(mutation.MaxToken, keyspace.Replication)) == 0 {
			return nil, failure.Invalidf("No other node can hold keyspace %s: alter its replication, or drop it, first", name)
		}
	}
	return s.reshape(&Move{}, func(node *placement.Node) {
		if node.ID == leaver.ID {
			node.Role = placement.Leaving
		}
	}), nil
}

// Advance returns the change that follows once every node has done its part of the move's present step.
func (s *State) Advance() *Change {
	if !s.Move.IsFilled {
		return &Change{Reshapes: true, Move: &Move{IsCleared: true, IsFilled: s.WritesToBoth(), Before: s.Move.Before}}
	}
	change := s.reshape(nil, func(node *placement.Node) {
		if node.Role == placement.Joining {
			node.Role = placement.Normal
		}
	})
	change.Nodes = slices.DeleteFunc(change.Nodes, func(node *placement.Node) bool { return node.Role == placement.Leaving })
	return change
}

// Pause returns the change that leaves requests to the old replicas, or nil if they already are.
func (s *State) Pause() *Change {
	if !s.WritesToBoth() {
		return nil
	}
	return &Change{Reshapes: true, Move: &Move{IsCleared: true, IsPaused: true, Before: s.Move.Before}}
}

// followReplication starts the move that a change of keyspaces calls for. s is the state after it.
func (s *State) followReplication(old *State, changed map[string]*schema.Keyspace) error {
	for name, keyspace := range changed {
		was := old.Schema[name]
		switch {
		case was == nil || was.System:
		case keyspace == nil && s.Move != nil: // a later keyspace of that name has no past
			s.Move = new(*s.Move)
			s.Move.Before = maps.Clone(s.Move.Before)
			delete(s.Move.Before, name)
		case keyspace == nil || reflect.DeepEqual(was.Replication, keyspace.Replication):
		case old.Move != nil:
			return ErrMoving
		case len(was.Tables) > 0:
			if s.Move == nil {
				s.Move = &Move{Before: map[string]schema.Replication{}}
			}
			s.Move.Before[name], s.TopologyEpoch = was.Replication, s.Epoch
		}
	}
	return nil
}

// Staying returns the members that Raft can count on. One that is leaving is among them until its data has been copied.
func (s *State) Staying() []*placement.Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *placement.Node) bool {
		return n.IsDead || n.Role == placement.Leaving && s.IsFilled()
	})
}

// Voters returns the members that should decide on changes: one, three or five, spread over the datacenters.
func (s *State) Voters() (voters []*placement.Node) {
	staying, inDatacenter := s.Staying(), map[string]int{}
	for len(staying) > 0 && len(voters) < 5 {
		next := slices.MinFunc(staying, func(a, b *placement.Node) int { return inDatacenter[a.Datacenter] - inDatacenter[b.Datacenter] })
		voters, staying = append(voters, next), slices.DeleteFunc(staying, func(n *placement.Node) bool { return n == next })
		inDatacenter[next.Datacenter]++
	}
	return voters[:max(len(voters)-1+len(voters)%2, 0)]
}
