package ring

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/consensus"
	"github.com/cassd/cassd/ring/link"
	"github.com/cassd/cassd/ring/placement"
)

// ErrRemoved is the fate of a node that has been decommissioned, removed or replaced.
var ErrRemoved = errors.New("this node has been removed from its ring, and its data is out of date: " +
	"to join again, start it on an empty data folder")

const (
	probeTimeout = 5 * time.Second
	// A node that cannot join yet asks again after a twentieth of the time that it has waited, within these bounds.
	firstRetry, lastRetry = 10 * time.Millisecond, time.Second
	// reportPeriod is how often a node says what it is waiting for.
	reportPeriod = 5 * time.Second
	// votePatience is how long a new member waits for Raft to have the voters that its arrival calls for.
	votePatience = 5 * time.Second
)

// enter opens the ring port, and returns when this node is a full member.
func (r *Ring) enter(ctx context.Context) error {
	if err := errors.Join(r.Store().Shelve(engine.IdentityShelf, engine.Entry{Key: identityKey, Value: r.id[:]}),
		r.Store().SyncToDisk()); err != nil {
		return err
	}
	r.own.failures.Interval = reportPeriod
	r.network.Serve(link.Handler{Handle: r.handle, Sync: r.Sync}.Serve)
	isNew := r.State().Epoch == 0
	if err := r.findRing(ctx); err != nil {
		return err
	}
	if err := r.startDuties(); err != nil {
		return err
	}
	isMember := func() bool { return r.view().isRemoved() || r.Local().Role != placement.Joining }
	for !r.awaitFor(ctx, reportPeriod, isMember) && ctx.Err() == nil {
		r.logger.Info("Joining the ring", "progress", r.status().Progress, "waiting_for", r.view().names(r.view().down()))
	}
	if isNew {
		r.awaitFor(ctx, votePatience, r.hasWantedVoters)
	}
	if r.Greet(ctx); r.view().isRemoved() {
		return ErrRemoved
	}
	return ctx.Err()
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
	seeds := r.survey(ctx)
	var obstacles, refusals error
	for _, seed := range seeds {
		switch {
		case seed.err != nil:
			obstacles = cmp.Or(obstacles, fmt.Errorf("seed %s: %w", seed.address, seed.err))
			refusals = cmp.Or(refusals, seed.refusal())
		case seed.status.ID != r.id && seed.status.ClusterID != uuid.Nil:
			return r.join(ctx, seed)
		}
	}
	switch {
	case refusals != nil:
		return finalError{refusals}
	case ctx.Err() != nil:
		return finalError{ctx.Err()}
	case seeds[0].status.ID != r.id || r.config.Replace.IsValid():
		return cmp.Or(obstacles, fmt.Errorf("the first seed, %s, has not founded a ring", seeds[0].address))
	case r.State().Epoch > 0: // a member has handed it over, after an earlier request to join
		return nil
	}
	if err := r.found(); err != nil {
		return finalError{err}
	}
	r.logger.Info("Founded a ring", "address", r.status().Ring)
	return nil
}

// checkSeeds keeps a node that has a ring from serving beside another one, or on the wrong terms.
func (r *Ring) checkSeeds(ctx context.Context) error {
	for _, seed := range r.survey(ctx) {
		if err := seed.refusal(); err != nil && r.State().IsAlone() {
			return err
		} else if err != nil { // either may be the one that is wrong, and the rest of the ring may be fine
			r.logger.Error("Cannot talk to a seed", "error", err)
		}
		if r.isOtherRing(seed) && r.State().IsAlone() {
			return fmt.Errorf("this store has a ring of its own, and the seed %s belongs to another: a node joins with an empty "+
				"data folder, and only the first seed may bring data", seed.address)
		}
	}
	return nil
}

func (r *Ring) isOtherRing(seed sighting) bool {
	return seed.status.ClusterID != uuid.Nil && seed.status.ClusterID != r.State().ClusterID
}

// sighting is a seed's answer.
type sighting struct {
	address string
	status  Status
	err     error
}

// refusal returns an error if the seed is in a ring that will not have this node.
func (s sighting) refusal() error {
	if refused, is := errors.AsType[*link.RefusalError](s.err); is && refused.ByMember {
		return fmt.Errorf("cannot form a ring with the seed %s: %w", s.address, refused)
	}
	return nil
}

// survey asks every seed who it is. This node knows itself by its answer, whatever it is called.
func (r *Ring) survey(ctx context.Context) []sighting {
	seeds, probe := make([]sighting, len(r.config.Seeds)), call{kind: kindProbe, body: r.encodeStatus(), timeout: probeTimeout}
	var asking sync.WaitGroup
	for i, address := range r.config.Seeds {
		asking.Go(func() {
			seed := &seeds[i]
			reply, err := r.askAt(ctx, address, 0, probe)
			if seed.address, seed.err = address, err; err == nil {
				seed.err = json.Unmarshal(reply, &seed.status)
			}
			if seed.status.ID == r.id && isName(address) {
				r.editStatus(func(s *Status) { s.Seed = max(s.Seed, address) })
			} else if seed.err == nil && seed.status.ID != r.id && r.State().Epoch > 0 {
				r.hear(seed.status)
			}
		})
	}
	asking.Wait()
	return seeds
}

// isName reports whether a seed means the same node to all, wherever that moves.
func isName(seed string) bool {
	_, err := netip.ParseAddrPort(seed)
	return err != nil && !strings.HasPrefix(strings.ToLower(seed), "localhost:")
}

// keepSurveying finds the members that have come back at new addresses, as containers do.
func (r *Ring) keepSurveying() {
	for pause(r.ctx, reportPeriod) {
		if v := r.view(); v.down() == 0 && (!v.IsAlone() || len(r.config.Seeds) == 1) {
			continue
		}
		for _, seed := range r.survey(r.ctx) {
			if r.isOtherRing(seed) {
				r.logger.Error("A seed belongs to another ring: empty the data folder of the node that should rejoin", "seed", seed.address)
			}
		}
	}
}

func (r *Ring) join(ctx context.Context, seed sighting) error {
	applicant := application{Node: *r.Local(), TokenCount: cmp.Or(r.config.TokenCount, virtualNodes), Replace: r.config.Replace}
	applicant.Node.Addresses = r.status().Addresses
	body, err := json.Marshal(applicant)
	if err != nil {
		return err
	}
	// The ring's data takes the place of init scripts, and a member must keep what it is sent.
	if r.Store().IsProvisional() {
		if err := r.Store().Settle(); err != nil {
			return finalError{err}
		}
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
	return nil
}

func (r *Ring) startDuties() error {
	group, err := consensus.New(consensus.Config{
		ID: placement.Number(r.id), Store: r.Store(), Founds: r.State().IsAlone(),
		Send: func(to uint64, message []byte) {
			if v := r.view(); v.peerOf(to) != nil {
				r.send(v, v.peerOf(to), call{kind: kindRaft, body: message}, nil)
			}
		},
		Apply: r.applyProposal, Snapshot: r.encodeState, Restore: r.adoptState, Changed: r.changes.raise,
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
		if err := group.Run(r.ctx); err != nil {
			r.health.fallSick(fmt.Errorf("it cannot follow the ring's changes: %w", err))
		}
	})
	r.duties.Go(r.withdrawWhenSick)
	r.duties.Go(r.keepPinging)
	r.duties.Go(r.keepUp)
	r.duties.Go(r.keepSurveying)
	r.hasLogged.Store(true)
	r.repeat("Ending abandoned reads", r.unpinIdle)
	r.repeat("Finishing conditional writes", r.finishAbandonedRounds)
	r.repeat("Dropping old Paxos states", (&expirer{Ring: r}).expireBallots)
	r.repeat("Delivering hints", r.deliverHints)
	r.repeat("Completing logged batches", r.replayBatches)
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
