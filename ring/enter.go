package ring

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/consensus"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

const (
	// A node that cannot join yet asks again after a twentieth of the time that it has waited, within these bounds.
	firstRetry, lastRetry = 10 * time.Millisecond, time.Second
	// reportPeriod is how often a node says what it is waiting for.
	reportPeriod = 5 * time.Second
	// votePatience is how long a new member waits for Raft to have the voters that its arrival calls for.
	votePatience = 5 * time.Second
)

// enter opens the ring port, and returns when this node is a full member.
func (r *Ring) enter(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.fate.sealed, cancel)()
	if err := r.storeIdentity(); err != nil {
		return err
	}
	r.own.failures.Interval = reportPeriod
	r.network.Serve(rpc.Server{Handle: r.handle, Sync: r.Sync}.Serve)
	if err := r.findRing(ctx); err != nil {
		return err
	}
	if err := r.startDuties(); err != nil {
		return err
	}
	if !r.wasEmpty && !r.State().IsAlone() {
		r.seekMembers(ctx)
	}
	isMember := func() bool { return r.view().isRemoved() || r.Local().Role != placement.Joining }
	for !r.awaitFor(ctx, reportPeriod, isMember) && cmp.Or(ctx.Err(), r.ctx.Err()) == nil {
		r.logger.Info("Joining the ring", "progress", r.status().Progress, "waiting_for", r.view().names(r.view().down()))
	}
	if r.wasEmpty {
		r.awaitFor(ctx, votePatience, r.hasWantedVoters)
		r.Greet(ctx)
	}
	r.findStrangers(ctx)
	if r.view().isRemoved() {
		return ErrRemoved
	}
	r.hasEntered.Store(true)
	r.changes.raise()
	return cmp.Or(r.Fate(), ctx.Err(), r.ctx.Err())
}

// seekMembers returns when every member that can be found has judged this store, and this node has the newest state of
// any, which may no longer list it.
func (r *Ring) seekMembers(ctx context.Context) {
	if former := r.Local().Ring; former != r.Address() { // the original may still be there, with no peer up to tell of it
		r.addLead(former, toMember)
	}
	var isSurveyed atomic.Bool
	r.duties.Go(func() {
		for _, seed := range r.survey(r.ctx) {
			if err := seed.refusal(); err != nil { // either may be the one that is wrong, and the rest of the ring may be fine
				r.logger.Error("Cannot talk to a seed", "error", err)
			}
		}
		isSurveyed.Store(true)
		r.changes.raise()
	})
	r.Greet(ctx)
	// If all are up, no address that has yet to answer can add anything.
	_ = r.await(ctx, func() bool { return isSurveyed.Load() || r.view().down() == 0 }) // the caller looks at ctx
	v, newest := r.view(), uint64(0)
	r.greet(ctx, v, v.heard())
	r.awaitFor(ctx, probeTimeout, func() bool { return !r.contacts.suspectsTwin() })
	for place := range v.live().Places() {
		newest = max(newest, r.statusOf(v, place).Epoch)
	}
	r.awaitFor(ctx, catchUpTimeout, func() bool { return r.State().Epoch >= newest })
}

// heard returns the peers whose status has reached this run.
func (v *view) heard() (heard placement.Set) {
	for place, p := range v.peers {
		if p != nil && p.lastStatus().Run != 0 {
			heard |= placement.Only(place)
		}
	}
	return heard
}

// findRing returns when this node has a state that lists it.
func (r *Ring) findRing(ctx context.Context) error {
	if r.State().Epoch > 0 {
		return r.checkSeeds(ctx)
	}
	began, reported := time.Now(), time.Now().Add(time.Second-reportPeriod)
	for r.State().Epoch == 0 {
		err := r.tryToEnter(ctx)
		if _, isFinal := errors.AsType[finalError](err); isFinal || err == nil {
			return err
		}
		if time.Since(reported) >= reportPeriod {
			reported = time.Now()
			r.logger.Info("Waiting to join a ring", "cause", err)
		}
		if !pause(ctx, min(max(time.Since(began)/20, firstRetry), lastRetry)) {
			return ctx.Err()
		}
	}
	return nil
}

// finalError is one that waiting will not cure.
type finalError struct{ error }

func (r *Ring) tryToEnter(ctx context.Context) error {
	wasCandidate, found := r.status().MayFound, r.survey(ctx)
	r.relocate()
	own := r.status()
	var best *sighting
	var obstacles, refusals, rivalry error
	for i := range found {
		switch seed := &found[i]; {
		case r.offersRing(seed):
			if best == nil || seed.status.outranksRing(&best.status) {
				best = seed
			}
		case seed.purpose != toSeed || seed.isSelf:
		case seed.err != nil:
			obstacles = cmp.Or(obstacles, fmt.Errorf("seed %s: %w", seed.address, seed.err))
			refusals = cmp.Or(refusals, seed.refusal())
		case !wasCandidate || seed.status.isBetterFounder(&own): // each must have been able to see that the other may found
			rivalry = fmt.Errorf("the seed %s may be about to found a ring", seed.address)
		}
	}
	switch {
	case ctx.Err() != nil:
		return finalError{ctx.Err()}
	case best != nil:
		return r.join(ctx, best)
	case refusals != nil:
		return finalError{refusals}
	case !own.MayFound:
		return cmp.Or(obstacles, fmt.Errorf("no seed has a ring yet, and this node waits for the first, %s", r.config.Seeds[0]))
	case rivalry != nil:
		return rivalry
	}
	if err := r.found(); err != nil {
		return finalError{err}
	}
	r.logger.Info("Founded a ring", "address", own.Ring)
	return nil
}

// isBetterFounder chooses among nodes that start together, and each take themselves for the first seed.
func (s *Status) isBetterFounder(other *Status) bool {
	if s.IsInitializing != other.IsInitializing {
		return s.MayFound && s.IsInitializing
	}
	return s.MayFound && bytes.Compare(s.ID[:], other.ID[:]) < 0
}

// checkSeeds keeps a single node's store from serving on the wrong terms, or beside a ring that it was meant to join.
func (r *Ring) checkSeeds(ctx context.Context) error {
	if !r.State().IsAlone() {
		return nil
	}
	for _, seed := range r.survey(ctx) {
		if err := seed.refusal(); err != nil {
			return err
		}
		own := r.status()
		isFounder := own.IsFirstSeed && r.Local().Ring.IsValid()
		if seed.purpose == toSeed && r.offersRing(&seed) && seed.status.IsUsed && own.IsUsed && !isFounder {
			return fmt.Errorf("this store has a ring of its own, and the seed %s belongs to another: a node joins with an empty "+
				"data folder, and only the first seed may bring data", seed.address)
		}
	}
	r.relocate()
	return r.Fate()
}

func (r *Ring) join(ctx context.Context, seed *sighting) error {
	applicant := application{Node: *r.Local(), TokenCount: cmp.Or(r.config.TokenCount, virtualNodes), Replace: r.config.Replace}
	own := r.status()
	first := r.config.Seeds[0]
	applicant.Node.Addresses, applicant.IsFirstSeed = own.Addresses, own.IsFirstSeed && (own.Seed == first || !isName(first))
	body, err := json.Marshal(applicant)
	if err != nil {
		return err
	}
	// The ring's data takes the place of init scripts, and a member must keep what it is sent.
	if r.Store().IsProvisional() {
		if err := r.Store().Settle(); err != nil {
			return finalError{err}
		}
		r.editStatus(func(s *Status) { s.IsInitializing = false })
	}
	state, err := r.askAt(ctx, seed.address, 0, call{kind: kindJoin, body: body, timeout: 2 * alterTimeout})
	switch {
	case err != nil && failure.From(err).Kind == failure.Config:
		return finalError{fmt.Errorf("cannot join the ring of the seed %s: %w", seed.address, err)}
	case err != nil:
		return fmt.Errorf("seed %s: %w", seed.address, err)
	}
	if err := r.contained(func() error { return r.adoptState(state) }); err != nil {
		return finalError{err}
	}
	r.logger.Info("Admitted to the ring", "seed", seed.address, "host_id", r.id)
	r.logSuccession(r.id, r.config.Replace.IsValid())
	return nil
}

func (r *Ring) startDuties() error {
	group, err := consensus.New(consensus.Config{
		ID: placement.Number(r.id), Store: r.Store(), Founds: r.State().IsAlone(),
		Send: func(to uint64, message []byte) {
			if v := r.view(); v.peerOf(to) != nil && r.isAcceptedBy(v.peerOf(to)) {
				r.send(v, v.peerOf(to), call{kind: kindRaft, body: message}, nil)
			}
		},
		Apply: r.applyProposal, Snapshot: r.encodeState, Restore: r.adoptState, Changed: r.changes.raise, Promised: r.noteChange,
		Wanted: func() consensus.Wanted {
			state := r.State()
			return consensus.Wanted{Members: numbers(state.Nodes), Staying: numbers(state.Staying()), Voters: numbers(state.Voters())}
		},
	})
	if err != nil {
		return err
	}
	r.group.Store(group)
	r.duties.Go(func() {
		if err := group.Run(r.ctx); errors.Is(err, consensus.ErrForgotten) {
			r.fate.seal(outdatedCopy(err.Error()))
		} else if err != nil {
			r.health.fallSick(fmt.Errorf("it cannot follow the ring's changes: %w", err))
		}
	})
	r.duties.Go(r.withdrawWhenSick)
	r.duties.Go(r.keepPinging)
	r.duties.Go(r.keepUp)
	r.duties.Go(r.keepSurveying)
	r.duties.Go(r.keepWatch)
	r.duties.Go(r.keepMarking)
	r.duties.Go(r.awaitFate)
	r.repeat("Ending abandoned reads", r.unpinIdle)
	r.repeat("Finishing conditional writes", r.finishAbandonedRounds)
	r.repeat("Dropping old Paxos states", (&expirer{Ring: r}).expireBallots)
	r.startHealing()
	r.repeat("Moving data", (&mover{Ring: r}).doPart)
	r.repeat("Recording a change of the ring", r.steer)
	return nil
}

func numbers(nodes []*placement.Node) []uint64 {
	all := make([]uint64, len(nodes))
	for i, node := range nodes {
		all[i] = placement.Number(node.ID)
	}
	return all
}

func (r *Ring) hasWantedVoters() bool {
	wanted, voters := numbers(r.State().Voters()), r.group.Load().Standing().Voters
	return len(wanted) == len(voters) && !slices.ContainsFunc(wanted, func(number uint64) bool { return !slices.Contains(voters, number) })
}
