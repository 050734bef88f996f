package ring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cassd/cassd/internal/failure"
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
func (r *Ring) Alter(ctx context.Context, decide Decide) error {
	if err := r.beginWrite(); err != nil {
		return err
	}
	if r.State().IsAlone() { // there is nothing to wait for but this node, so the client's patience does not matter
		ctx = context.WithoutCancel(ctx)
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, alterTimeout)
		defer cancel()
	}
	change, err := r.agree(ctx, decide)
	for errors.Is(err, meta.ErrMoving) {
		if r.await(ctx, func() bool { return r.State().Move == nil }) != nil {
			return failure.Newf(failure.Overloaded, "Nothing was changed: %v", err)
		}
		change, err = r.agree(ctx, decide)
	}
	v := r.view()
	if err != nil || change == nil || v.IsAlone() {
		return err
	}
	if missed := v.live() &^ r.greet(ctx, v, v.live()); missed != 0 && change.DataOnly {
		return failure.Newf(failure.Truncate,
			"Error during truncate: Truncate timed out - it is done, but %s may not know yet", v.names(missed))
	}
	if v.Move != nil && v.Move.Before != nil && !change.Reshapes && v.down() == 0 && len(change.Keyspaces) > 0 {
		r.awaitFor(ctx, movePatience, func() bool { return r.State().Move == nil })
	}
	return nil
}

// agree returns the change once it is in force on this node.
func (r *Ring) agree(ctx context.Context, decide Decide) (*meta.Change, error) {
	if acquire(ctx, r.altering) != nil {
		return nil, failure.Newf(failure.Overloaded, "Nothing was changed: an earlier change is still waiting for the ring")
	}
	defer func() { <-r.altering }()
	for {
		v := r.view()
		change, err := decide(v.State)
		if err != nil || change == nil {
			return nil, err
		}
		if change.DataOnly && v.down() != 0 {
			return nil, failure.Newf(failure.Truncate, "Error during truncate: Cannot achieve consistency level ALL")
		}
		next, err := v.Apply(change)
		if err != nil {
			return nil, err
		}
		if v.IsAlone() {
			return change, r.install(next, func() {})
		}
		if r.isLastSurvivor(v, next) {
			r.secede(ctx, next)
		}
		if won, err := r.propose(ctx, v, next); won || err != nil {
			return change, err
		}
	}
}

// isLastSurvivor reports whether a change gives up every other member, while Raft still depends on them. That is how a
// ring of two outlasts its one voter.
func (r *Ring) isLastSurvivor(v *view, next *meta.State) bool {
	survives := func(node *placement.Node) bool {
		later := next.Node(node.ID)
		return node.ID != r.id && later != nil && !later.IsDead
	}
	return v.live() == v.self && v.down() != 0 && !slices.ContainsFunc(v.Nodes, survives) && !r.isOnlyVoter()
}

func (r *Ring) isOnlyVoter() bool {
	return slices.Equal(r.group.Load().Standing().Voters, []uint64{placement.Number(r.id)})
}

// secessionLeap puts the survivor's epochs above any that the others can have reached unseen, in case one comes back.
const secessionLeap = 1 << 32

func (r *Ring) secede(ctx context.Context, next *meta.State) {
	r.logger.Warn("Every other member is lost, so this node goes on from its own copy of the schema and roles")
	next.Epoch += secessionLeap
	next.TopologyEpoch = next.Epoch
	r.group.Load().Secede()
	r.awaitFor(ctx, alterTimeout, r.isOnlyVoter)
}

// proposal is a Raft entry. Of those made for one epoch the first in the log wins, so a repeat changes nothing.
type proposal struct {
	Base    uint64            `json:"base"`
	Records map[string][]byte `json:"records"`
}

// propose reports false if another change came first.
func (r *Ring) propose(ctx context.Context, v *view, next *meta.State) (won bool, err error) {
	if err := r.assureMajority(v); err != nil {
		return false, err
	}
	name := rand.Uint64()
	next.Proposals = append(slices.Clone(v.Proposals[max(len(v.Proposals)+1-rememberedProposals, 0):]), name)
	records, err := next.Records(v.State)
	if err != nil {
		return false, err
	}
	encoded, err := json.Marshal(proposal{Base: v.Epoch, Records: records})
	if err != nil {
		return false, err
	}
	group := r.group.Load()
	for patience := reproposal; r.State().Epoch == v.Epoch && ctx.Err() == nil && r.ctx.Err() == nil; patience += reproposal {
		leader := group.Standing().Leader
		group.Propose(encoded)
		r.awaitFor(ctx, patience, func() bool { return r.State().Epoch > v.Epoch || group.Standing().Leader != leader })
	}
	now := r.State()
	if won = slices.Contains(now.Proposals, name); won || now.Epoch > v.Epoch && now.Epoch <= v.Epoch+rememberedProposals {
		return won, nil
	}
	return false, &failure.Error{
		Kind: failure.WriteTimeout, Message: "The ring's voters did not agree on the change in time. It may still be made",
		Replicas: failure.Replicas{Consistency: uint16(placement.Quorum), Required: len(v.Voters())/2 + 1, WriteType: writeSimple},
	}
}

func (r *Ring) assureMajority(v *view) error {
	voters := r.group.Load().Standing().Voters
	majority := placement.Demand{
		Among:    placement.Where(v.Nodes, func(node *placement.Node) bool { return slices.Contains(voters, placement.Number(node.ID)) }),
		Required: len(voters)/2 + 1,
	}
	if len(voters) == 0 || majority.IsMet(v.live()) { // a new member does not know them yet
		return nil
	}
	return &failure.Error{Kind: failure.Unavailable, Replicas: majority.Count(placement.Quorum, v.live()), Message: fmt.Sprintf(
		"Cannot achieve consistency level QUORUM: a change of schema, roles or members needs most of the ring's voters, which are %v",
		v.names(majority.Among))}
}

// applyProposal is given each entry that Raft commits.
func (r *Ring) applyProposal(encoded []byte) error {
	var p proposal
	if err := json.Unmarshal(encoded, &p); err != nil {
		return err
	}
	old := r.State()
	if old.Epoch < p.Base {
		return fmt.Errorf("a change is for epoch %d, and the store has reached only %d", p.Base, old.Epoch)
	} else if old.Epoch > p.Base {
		return nil
	}
	next, err := old.With(p.Records)
	if err != nil {
		return err
	}
	return r.install(next, func() {})
}

// encodeState returns all of the state, for a node that is behind.
func (r *Ring) encodeState() ([]byte, error) {
	records, err := r.State().Records(&meta.State{})
	if err != nil {
		return nil, err
	}
	return json.Marshal(records)
}

var errForeignState = errors.New("another node sent metadata that is not this ring's")

// adoptState is the inverse of encodeState. Any node's state has been committed, so it may be taken ahead of Raft.
func (r *Ring) adoptState(encoded []byte) error {
	var records map[string][]byte
	if err := json.Unmarshal(encoded, &records); err != nil {
		return err
	}
	old := r.State()
	next, err := old.Become(records)
	if err != nil {
		return err
	}
	if old.Epoch > 0 && next.ClusterID != old.ClusterID || len(next.Nodes) == 0 || len(next.Nodes) > placement.MaxNodes {
		return errForeignState
	}
	return r.install(next, func() {})
}

// catchUp adopts a newer state from another node. A node that cannot would fall ever further behind.
func (r *Ring) catchUp(encoded []byte, from string) {
	err := r.contained(func() error { return r.adoptState(encoded) })
	if errors.Is(err, errForeignState) {
		r.logger.Error("Cannot take over a newer state of the ring", "from", from, "error", err)
	} else if err != nil {
		r.health.fallSick(fmt.Errorf("it cannot apply the ring's state from %s: %w", from, err))
	}
}

// install brings a state into force, unless a later one is. Only the stored one, at a start, may be installed twice.
func (r *Ring) install(next *meta.State, beforePublishing func()) error {
	r.installing.Lock()
	defer r.installing.Unlock()
	old := r.State()
	if next.Epoch <= old.Epoch && next != old {
		return nil
	}
	records, err := next.Records(old)
	if err != nil {
		return err
	}
	v := r.newView(next)
	err = r.Store().Alter(next.Schema, records, func() {
		beforePublishing()
		r.replica.Fence(next.TopologyEpoch)
		r.current.Store(v)
	}, next.DroppedCheckpoints(old)...)
	if r.view() != v {
		return err
	}
	r.replica.ForgetDropped(next.Schema)
	r.dropFormerPeers(v)
	if r.observer != nil {
		r.observer(old, next)
	}
	r.changes.raise()
	if group := r.group.Load(); group != nil {
		group.Wake()
	}
	if err == nil && next.TopologyEpoch != old.TopologyEpoch { // a power cut must not lift the fence
		err = r.Store().SyncToDisk()
	}
	return err
}

// Observe has a function told of each change, in order. It must not block or call Alter.
func (r *Ring) Observe(observer func(old, next *meta.State)) {
	r.installing.Lock()
	defer r.installing.Unlock()
	r.observer = observer
}
