package membership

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
	"github.com/cassd/cassd/ring/duty"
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
func (c *Cluster) enter(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.fate, cancel)()
	if err := c.storeIdentity(); err != nil {
		return err
	}
	c.own.failures.Interval = reportPeriod
	c.network.Serve(rpc.Server{Handle: c.Handle, Sync: c.store.Sync}.Serve)
	if err := c.discoverer.findRing(ctx); err != nil {
		return err
	}
	if err := c.startDuties(); err != nil {
		return err
	}
	if !c.wasEmpty && !c.State().IsAlone() {
		c.discoverer.seekMembers(ctx)
	}
	isMember := func() bool { return c.Topology().IsRemoved() || c.Local().Role != placement.Joining }
	for !c.duties.AwaitFor(ctx, reportPeriod, isMember) && cmp.Or(ctx.Err(), c.duties.Context().Err()) == nil {
		c.logger.Info("Joining the ring", "progress", c.Status().Progress, "waiting_for", c.Topology().Names(c.Topology().Down()))
	}
	if c.wasEmpty {
		c.duties.AwaitFor(ctx, votePatience, c.hasWantedVoters)
		c.Greet(ctx)
	}
	c.findStrangers(ctx)
	if c.Topology().IsRemoved() {
		return ErrRemoved
	}
	c.hasEntered.Store(true)
	c.duties.Notify()
	return cmp.Or(c.Fate(), ctx.Err(), c.duties.Context().Err())
}

// WasEmpty reports whether the store had no ring when it was opened.
func (c *Cluster) WasEmpty() bool { return c.wasEmpty }

// seekMembers returns when every member that can be found has judged this store, and this node has the newest state of
// any, which may no longer list it.
func (d *discoverer) seekMembers(ctx context.Context) {
	if former := d.Local().Ring; former != d.Address() { // the original may still be there, with no peer up to tell of it
		d.addLead(former, toMember)
	}
	var isSurveyed atomic.Bool
	d.duties.Go(func() {
		for _, seed := range d.survey(d.duties.Context()) {
			if err := seed.refusal(); err != nil { // either may be the one that is wrong, and the rest of the ring may be fine
				d.logger.Error("Cannot talk to a seed", "error", err)
			}
		}
		isSurveyed.Store(true)
		d.duties.Notify()
	})
	d.Greet(ctx)
	// If all are up, no address that has yet to answer can add anything.
	_ = d.duties.Await(ctx, func() bool { return isSurveyed.Load() || d.Topology().Down() == 0 }) // the caller looks at ctx
	topo, newest := d.Topology(), uint64(0)
	d.greet(ctx, topo, topo.heard())
	d.duties.AwaitFor(ctx, probeTimeout, func() bool { return !d.suspectsTwin() })
	for place := range topo.Live().Places() {
		newest = max(newest, d.StatusOf(topo, place).Epoch)
	}
	d.duties.AwaitFor(ctx, catchUpTimeout, func() bool { return d.State().Epoch >= newest })
}

// heard returns the peers whose status has reached this run.
func (topo *Topology) heard() (heard placement.Set) {
	for place, p := range topo.peers {
		if p != nil && p.lastStatus().Run != 0 {
			heard |= placement.Only(place)
		}
	}
	return heard
}

// findRing returns when this node has a state that lists it.
func (d *discoverer) findRing(ctx context.Context) error {
	if d.State().Epoch > 0 {
		return d.checkSeeds(ctx)
	}
	began, reported := time.Now(), time.Now().Add(time.Second-reportPeriod)
	for d.State().Epoch == 0 {
		err := d.tryToEnter(ctx)
		if _, isFinal := errors.AsType[finalError](err); isFinal || err == nil {
			return err
		}
		if time.Since(reported) >= reportPeriod {
			reported = time.Now()
			d.logger.Info("Waiting to join a ring", "cause", err)
		}
		if !duty.Sleep(ctx, min(max(time.Since(began)/20, firstRetry), lastRetry)) {
			return ctx.Err()
		}
	}
	return nil
}

// finalError is one that waiting will not cure.
type finalError struct{ error }

func (d *discoverer) tryToEnter(ctx context.Context) error {
	wasCandidate, found := d.Status().MayFound, d.survey(ctx)
	d.relocate()
	own := d.Status()
	var best *sighting
	var obstacles, refusals, rivalry error
	for i := range found {
		switch seed := &found[i]; {
		case d.offersRing(seed):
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
		return d.join(ctx, best)
	case refusals != nil:
		return finalError{refusals}
	case !own.MayFound:
		return cmp.Or(obstacles, fmt.Errorf("no seed has a ring yet, and this node waits for the first, %s", d.config.Seeds[0]))
	case rivalry != nil:
		return rivalry
	}
	if err := d.found(); err != nil {
		return finalError{err}
	}
	d.logger.Info("Founded a ring", "address", own.Ring)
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
func (d *discoverer) checkSeeds(ctx context.Context) error {
	if !d.State().IsAlone() {
		return nil
	}
	for _, seed := range d.survey(ctx) {
		if err := seed.refusal(); err != nil {
			return err
		}
		own := d.Status()
		isFounder := own.IsFirstSeed && d.Local().Ring.IsValid()
		if seed.purpose == toSeed && d.offersRing(&seed) && seed.status.IsUsed && own.IsUsed && !isFounder {
			return fmt.Errorf("this store has a ring of its own, and the seed %s belongs to another: a node joins with an empty "+
				"data folder, and only the first seed may bring data", seed.address)
		}
	}
	d.relocate()
	return d.Fate()
}

func (d *discoverer) join(ctx context.Context, seed *sighting) error {
	applicant := application{Node: *d.Local(), TokenCount: cmp.Or(d.config.TokenCount, virtualNodes), Replace: d.config.Replace}
	own := d.Status()
	first := d.config.Seeds[0]
	applicant.Node.Addresses, applicant.IsFirstSeed = own.Addresses, own.IsFirstSeed && (own.Seed == first || !isName(first))
	body, err := json.Marshal(applicant)
	if err != nil {
		return err
	}
	// The ring's data takes the place of init scripts, and a member must keep what it is sent.
	if d.store.IsProvisional() {
		if err := d.store.Settle(); err != nil {
			return finalError{err}
		}
		d.EditStatus(func(s *Status) { s.IsInitializing = false })
	}
	state, err := d.askAt(ctx, seed.address, 0, rpc.Call{Verb: rpc.VerbJoin, Body: body, Timeout: 2 * alterTimeout})
	switch {
	case err != nil && failure.From(err).Kind == failure.Config:
		return finalError{fmt.Errorf("cannot join the ring of the seed %s: %w", seed.address, err)}
	case err != nil:
		return fmt.Errorf("seed %s: %w", seed.address, err)
	}
	if err := d.duties.Contained(func() error { return d.adoptState(state) }); err != nil {
		return finalError{err}
	}
	d.logger.Info("Admitted to the ring", "seed", seed.address, "host_id", d.id)
	d.logSuccession(d.id, d.config.Replace.IsValid())
	return nil
}

func (c *Cluster) startDuties() error {
	group, err := consensus.New(consensus.Config{
		ID: c.Number(), Store: c.store, Founds: c.State().IsAlone(),
		Send: func(to uint64, message []byte) {
			if topo := c.Topology(); topo.peerOf(to) != nil && c.isAcceptedBy(topo.peerOf(to)) {
				c.send(topo, topo.peerOf(to), rpc.Call{Verb: rpc.VerbRaft, Body: message}, nil)
			}
		},
		Apply: c.applyProposal, Snapshot: c.encodeState, Restore: c.adoptState, Changed: c.duties.Notify, Promised: c.noteChange,
		Wanted: func() consensus.Wanted {
			state := c.State()
			return consensus.Wanted{
				Members: placement.Numbers(state.Nodes), Staying: placement.Numbers(state.Staying()),
				Voters: placement.Numbers(state.Voters()),
			}
		},
	})
	if err != nil {
		return err
	}
	c.group.Store(group)
	c.duties.Go(func() {
		if err := group.Run(c.duties.Context()); errors.Is(err, consensus.ErrForgotten) {
			c.sealFate(outdatedCopy(err.Error()))
		} else if err != nil {
			c.health.FallSick(fmt.Errorf("it cannot follow the ring's changes: %w", err))
		}
	})
	c.duties.Go(c.withdrawWhenSick)
	c.duties.Go(c.keepPinging)
	c.duties.Go(c.keepUp)
	c.duties.Go(c.discoverer.keepSurveying)
	c.duties.Go(c.keepWatch)
	c.duties.Go(c.keepMarking)
	c.duties.Go(c.awaitFate)
	c.config.StartDuties()
	c.duties.Repeat("Recording a change of the ring", c.steer)
	return nil
}

func (c *Cluster) hasWantedVoters() bool {
	wanted, voters := placement.Numbers(c.State().Voters()), c.group.Load().Standing().Voters
	return len(wanted) == len(voters) && !slices.ContainsFunc(wanted, func(number uint64) bool { return !slices.Contains(voters, number) })
}
