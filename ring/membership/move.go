package membership

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// Nobody drives a move. Each node works out its part from the state and says in its status when it has done it, and
// Raft's leader takes the next step when all have. So a move goes on whichever node is restarted.

// Decommission hands this node's data over to the others, and returns when it has left. The move goes on if ctx ends,
// and after a restart. Unless forced, it refuses to leave a keyspace with fewer nodes than replicas.
func (c *Cluster) Decommission(ctx context.Context, force bool) error {
	err := c.Alter(ctx, func(state *meta.State) (*meta.Change, error) {
		local := state.Node(c.id)
		if local == nil || local.Role == placement.Leaving {
			return nil, nil
		}
		change, err := state.Decommission(local, force)
		if topo := c.Topology(); topo.Down() != 0 && !errors.Is(err, meta.ErrMoving) {
			err = cmp.Or(err, failure.Invalidf("Cannot decommission while a node is down (%s): start it, or use nodetool removenode",
				topo.Names(topo.Down())))
		}
		return change, err
	})
	if err != nil && !c.Topology().IsRemoved() {
		return err
	}
	if err := c.duties.Await(ctx, func() bool { return c.Topology().IsRemoved() || c.Local().Role != placement.Leaving }); err != nil {
		return err
	}
	if !c.Topology().IsRemoved() {
		return failure.Invalidf("The decommission was called off, because another node was removed or replaced meanwhile")
	}
	return nil
}

// Remove takes a dead member out, and returns when the others have copied its ranges among themselves. The move goes on
// if ctx ends.
func (c *Cluster) Remove(ctx context.Context, id uuid.UUID) error {
	if c.State().Node(id) == nil {
		return failure.Invalidf("Host ID not found.")
	}
	err := c.Alter(ctx, func(state *meta.State) (*meta.Change, error) {
		switch node, p := state.Node(id), c.Topology().peerOf(placement.Number(id)); {
		case id == c.id:
			return nil, failure.Invalidf("Cannot remove self")
		case node == nil || node.IsDead:
			return nil, nil
		case p != nil && p.isUp.Load():
			return nil, failure.Invalidf("Node %s is alive and owns this ID. Use decommission command to remove it from the ring", node)
		}
		return state.Expel(id), nil
	})
	if err != nil {
		return err
	}
	return c.duties.Await(ctx, func() bool { return c.State().Node(id) == nil })
}

// steer makes the changes that nobody asks for, if this node is the leader: the next step of a move, and new addresses.
func (c *Cluster) steer() error {
	decide := func(state *meta.State) (*meta.Change, error) {
		return cmp.Or(c.nextStep(state), c.readdressing(state)), nil
	}
	if leads := c.group.Load().Standing().Leader == c.Number() && c.assureMajority(c.Topology()) == nil; !leads {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.duties.Context(), alterTimeout)
	defer cancel()
	_, err := c.agree(ctx, decide)
	return err
}

func (c *Cluster) nextStep(state *meta.State) *meta.Change {
	if state.Move == nil {
		return nil
	}
	topo, voters := c.Topology(), c.group.Load().Standing().Voters
	if down := topo.Down(); down != 0 && !state.WritesToBoth() {
		return nil
	} else if down != 0 && down&topo.receivers() != 0 {
		return state.Pause()
	}
	for place, node := range topo.Nodes {
		// A voter that left before Raft had let it go could take the majority with it.
		stillVotes := state.Move.IsFilled && node.Role == placement.Leaving && slices.Contains(voters, placement.Number(node.ID))
		if !node.IsDead && c.StatusOf(topo, place).Settled != state.TopologyEpoch || stillVotes {
			return nil
		}
	}
	return state.Advance()
}

// readdressing returns the change that brings the state's addresses up to date, or nil. They are for the nodes that have not
// heard from a member directly.
func (c *Cluster) readdressing(state *meta.State) *meta.Change {
	moved := map[uuid.UUID]placement.Addresses{}
	topo := c.Topology()
	for place := range topo.Live().Places() {
		status := c.StatusOf(topo, place)
		if node := state.Node(status.ID); node != nil && status.IsServing && node.Addresses != status.Addresses {
			moved[node.ID] = status.Addresses
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return state.EditNodes(func(node *placement.Node) { node.Addresses = cmp.Or(moved[node.ID], node.Addresses) })
}

// receivers returns the nodes that gain a range by the move.
func (topo *Topology) receivers() (nodes placement.Set) {
	for _, keyspace := range topo.Schema {
		if keyspace.System || len(keyspace.Tables) == 0 {
			continue
		}
		for _, span := range topo.Layout(keyspace) {
			nodes |= span.After &^ span.Before
		}
	}
	return nodes
}

// PauseMove leaves requests to the old replicas. It reports whether topo has given way to another.
func (c *Cluster) PauseMove(ctx context.Context, topo *Topology) bool {
	ctx, cancel := context.WithTimeout(ctx, rpc.WriteTimeout)
	defer cancel()
	_, err := c.agree(ctx, func(state *meta.State) (*meta.Change, error) {
		if state.TopologyEpoch != topo.TopologyEpoch {
			return nil, nil
		}
		return state.Pause(), nil
	})
	return err == nil
}
