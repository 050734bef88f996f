package membership

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

const (
	alterTimeout = 10 * time.Second
	// reproposal is how long a proposal may first go unanswered before it is taken for lost.
	reproposal = 200 * time.Millisecond
	// movePatience is how long a change of replication waits for its data to have moved, so that a small one seems instant.
	movePatience = 3 * time.Second
	// rememberedProposals is how many later changes may pass before a node can no longer tell whether its own was made.
	rememberedProposals = 32
)

// Decide returns the change to make to a state, or nil. It must have no other effect that would matter if it were called again.
type Decide func(*meta.State) (*meta.Change, error)

// Alter makes the change that decide returns for the current state, if it returns one. On return the change is durable,
// and in force on every node that is up.
func (c *Cluster) Alter(ctx context.Context, decide Decide) error {
	if err := c.BeginWrite(); err != nil {
		return err
	}
	if c.State().IsAlone() { // there is nothing to wait for but this node, so the client's patience does not matter
		ctx = context.WithoutCancel(ctx)
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, alterTimeout)
		defer cancel()
	}
	change, err := c.agree(ctx, decide)
	for errors.Is(err, meta.ErrMoving) {
		if c.duties.Await(ctx, func() bool { return c.State().Move == nil }) != nil {
			return failure.Newf(failure.Overloaded, "Nothing was changed: %v", err)
		}
		change, err = c.agree(ctx, decide)
	}
	topo := c.Topology()
	if err != nil || change == nil || topo.IsAlone() {
		return err
	}
	missed := topo.Live() &^ c.greet(ctx, topo, topo.Live())
	if missed != 0 && change.DataOnly {
		return failure.Newf(failure.Truncate,
			"Error during truncate: Truncate timed out - it is done, but %s may not know yet", topo.Names(missed))
	}
	if topo.Move != nil && topo.Move.Before != nil && !change.Reshapes && topo.Down() == 0 && len(change.Keyspaces) > 0 {
		c.duties.AwaitFor(ctx, movePatience, func() bool { return c.State().Move == nil })
	}
	return nil
}

// CheckAlone refuses, in a ring of several nodes, what would change only one of them.
func (c *Cluster) CheckAlone(subject string) error {
	if c.State().IsAlone() {
		return nil
	}
	return failure.Invalidf("%s not supported in a ring of several nodes", subject)
}

// Installer brings a state into force, and reverts some storage in the same step. It calls beforePublishing when the old tables
// have gone, and the new cannot be found yet.
type Installer func(next *meta.State, reverted []engine.Pair, beforePublishing func()) error

// AlterAlone is for a change that only a lone node can make, and that has work to do first. Other changes wait for it.
func (c *Cluster) AlterAlone(subject string, change func(old *meta.State, install Installer) error) error {
	c.altering <- struct{}{}
	defer func() { <-c.altering }()
	if err := c.CheckAlone(subject); err != nil {
		return err
	}
	return change(c.State(), c.installReverting)
}

// agree returns the change once it is in force on this node.
func (c *Cluster) agree(ctx context.Context, decide Decide) (*meta.Change, error) {
	if err := duty.Acquire(ctx, c.altering); err != nil {
		return nil, failure.Newf(failure.Overloaded, "Nothing was changed: an earlier change is still waiting for the ring")
	}
	defer func() { <-c.altering }()
	for {
		topo := c.Topology()
		change, err := decide(topo.State)
		if err != nil || change == nil {
			return nil, err
		}
		if change.DataOnly && topo.Down() != 0 {
			return nil, failure.Newf(failure.Truncate, "Error during truncate: Cannot achieve consistency level ALL")
		}
		next, err := topo.Apply(change)
		if err != nil {
			return nil, err
		}
		if topo.IsAlone() {
			return change, c.install(next, func() {})
		}
		if c.isLastSurvivor(topo, next) {
			c.secede(ctx, next)
		}
		if won, err := c.propose(ctx, topo, next); won || err != nil {
			return change, err
		}
	}
}

// isLastSurvivor reports whether a change gives up every other member, while Raft still depends on them. That is how a
// ring of two outlasts its one voter.
func (c *Cluster) isLastSurvivor(topo *Topology, next *meta.State) bool {
	survives := func(node *placement.Node) bool {
		later := next.Node(node.ID)
		return node.ID != c.id && later != nil && !later.IsDead
	}
	return topo.Live() == topo.Self && topo.Down() != 0 && !slices.ContainsFunc(topo.Nodes, survives) && !c.isOnlyVoter()
}

func (c *Cluster) isOnlyVoter() bool {
	return slices.Equal(c.group.Load().Standing().Voters, []uint64{c.Number()})
}

// secessionLeap puts the survivor's epochs above any that the others can have reached unseen, in case one comes back.
const secessionLeap = 1 << 32

func (c *Cluster) secede(ctx context.Context, next *meta.State) {
	c.logger.Warn("Every other member is lost, so this node goes on from its own copy of the schema and roles")
	next.Epoch += secessionLeap
	next.TopologyEpoch = next.Epoch
	c.group.Load().Secede()
	c.duties.AwaitFor(ctx, alterTimeout, c.isOnlyVoter)
}

// proposal is a Raft entry. Of those made for one epoch the first in the log wins, so a repeat changes nothing.
type proposal struct {
	Base    uint64            `json:"base"`
	Records map[string][]byte `json:"records"`
}

// propose reports false if another change came first.
func (c *Cluster) propose(ctx context.Context, topo *Topology, next *meta.State) (won bool, err error) {
	if err := c.assureMajority(topo); err != nil {
		return false, err
	}
	name := rand.Uint64()
	next.Proposals = append(slices.Clone(topo.Proposals[max(len(topo.Proposals)+1-rememberedProposals, 0):]), name)
	records, err := next.Records(topo.State)
	if err != nil {
		return false, err
	}
	encoded, err := json.Marshal(proposal{Base: topo.Epoch, Records: records})
	if err != nil {
		return false, err
	}
	group := c.group.Load()
	isOpen := func() bool {
		return c.State().Epoch == topo.Epoch && ctx.Err() == nil && c.duties.Context().Err() == nil
	}
	for patience := reproposal; isOpen(); patience += reproposal {
		leader := group.Standing().Leader
		group.Propose(encoded)
		c.duties.AwaitFor(ctx, patience, func() bool { return c.State().Epoch > topo.Epoch || group.Standing().Leader != leader })
	}
	now := c.State()
	if won = slices.Contains(now.Proposals, name); won || now.Epoch > topo.Epoch && now.Epoch <= topo.Epoch+rememberedProposals {
		return won, nil
	}
	return false, &failure.Error{
		Kind: failure.WriteTimeout, Message: "The ring's voters did not agree on the change in time. It may still be made",
		Replicas: failure.Replicas{Consistency: uint16(protocol.Quorum), Required: len(topo.Voters())/2 + 1, WriteType: "SIMPLE"},
	}
}

func (c *Cluster) assureMajority(topo *Topology) error {
	voters := c.group.Load().Standing().Voters
	isVoter := func(node *placement.Node) bool { return slices.Contains(voters, placement.Number(node.ID)) }
	majority := placement.Demand{Among: placement.Where(topo.Nodes, isVoter), Required: len(voters)/2 + 1}
	if len(voters) == 0 || majority.IsMet(topo.Live()) { // a new member does not know them yet
		return nil
	}
	return &failure.Error{Kind: failure.Unavailable, Replicas: majority.Count(protocol.Quorum, topo.Live()), Message: fmt.Sprintf(
		"Cannot achieve consistency level QUORUM: a change of schema, roles or members needs most of the ring's voters, which are %v",
		topo.Names(majority.Among))}
}

// applyProposal is given each entry that Raft commits.
func (c *Cluster) applyProposal(encoded []byte) error {
	var p proposal
	if err := json.Unmarshal(encoded, &p); err != nil {
		return err
	}
	old := c.State()
	if old.Epoch < p.Base {
		return fmt.Errorf("a change is for epoch %d, and the store has reached only %d", p.Base, old.Epoch)
	} else if old.Epoch > p.Base {
		return nil
	}
	next, err := old.With(p.Records)
	if err != nil {
		return err
	}
	return c.install(next, func() {})
}

// encodeState returns all of the state, for a node that is behind.
func (c *Cluster) encodeState() ([]byte, error) {
	records, err := c.State().Records(&meta.State{})
	if err != nil {
		return nil, err
	}
	return json.Marshal(records)
}

var errForeignState = errors.New("another node sent metadata that is not this ring's")

// adoptState is the inverse of encodeState. Any node's state has been committed, so it may be taken ahead of Raft.
func (c *Cluster) adoptState(encoded []byte) error {
	var records map[string][]byte
	if err := json.Unmarshal(encoded, &records); err != nil {
		return err
	}
	old := c.State()
	next, err := old.Become(records)
	if err != nil {
		return err
	}
	if old.Epoch > 0 && next.ClusterID != old.ClusterID || len(next.Nodes) == 0 || len(next.Nodes) > placement.MaxNodes {
		return errForeignState
	}
	return c.install(next, func() {})
}

// CatchUp adopts a newer state from another node. A node that cannot would fall ever further behind.
func (c *Cluster) CatchUp(encoded []byte, from string) {
	err := c.duties.Contained(func() error { return c.adoptState(encoded) })
	if errors.Is(err, errForeignState) {
		c.logger.Error("Cannot take over a newer state of the ring", "from", from, "error", err)
	} else if err != nil {
		c.health.FallSick(fmt.Errorf("it cannot apply the ring's state from %s: %w", from, err))
	}
}

// install brings a state into force, unless a later one is. Only the stored one, at a start, may be installed twice.
func (c *Cluster) install(next *meta.State, beforePublishing func()) error {
	return c.installReverting(next, nil, beforePublishing)
}

func (c *Cluster) installReverting(next *meta.State, reverted []engine.Pair, beforePublishing func()) error {
	c.installing.Lock()
	defer c.installing.Unlock()
	old := c.State()
	if next.Epoch <= old.Epoch && next != old {
		return nil
	}
	records, err := next.Records(old)
	if err != nil {
		return err
	}
	topo := c.newTopology(next)
	err = c.store.AlterReverting(reverted, next.Schema, records, func() {
		beforePublishing()
		c.replica.Fence(next.TopologyEpoch)
		c.current.Store(topo)
	}, next.DroppedCheckpoints(old)...)
	if c.Topology() != topo {
		return err
	}
	if next.SchemaEpoch != old.SchemaEpoch {
		c.replica.ForgetDropped(next.Schema)
	}
	c.dropFormerPeers(topo)
	if c.observer != nil {
		c.observer(old, next)
	}
	c.duties.Notify()
	if group := c.group.Load(); group != nil {
		group.Wake()
	}
	if err == nil && next.TopologyEpoch != old.TopologyEpoch { // a power cut must not lift the fence
		err = c.store.SyncToDisk()
	}
	return err
}

// Observe has a function told of each change, in order. It must not block or call Alter.
func (c *Cluster) Observe(observer func(old, next *meta.State)) {
	c.installing.Lock()
	defer c.installing.Unlock()
	c.observer = observer
}
