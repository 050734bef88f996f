package replica

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/paxos"
)

// cutoffsKey holds the Paxos cutoffs, in localtable.Identity.
var cutoffsKey = []byte("ballots")

// ballots is what a replica knows of all its Paxos states together.
type ballots struct {
	// voting guards cutoffs. A vote holds it for reading, inside its partition's lock, so that once the floor has been raised,
	// every proposal that was accepted below it is in unfinished.
	voting  sync.RWMutex
	cutoffs paxos.Cutoffs

	mutex      sync.Mutex
	unfinished map[string]unfinished // by stored key
	mayHaveAny bool
}

type unfinished struct {
	origin paxos.Ballot
	since  time.Time
}

func (b *ballots) note(name []byte, state *paxos.State) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.mayHaveAny = b.mayHaveAny || !state.IsObsolete()
	if !state.IsUnfinished() {
		delete(b.unfinished, string(name))
		return
	}
	if b.unfinished == nil {
		b.unfinished = map[string]unfinished{}
	}
	// A round that fails to finish an update must not make it look young, since its age holds back the purge of tombstones.
	origin := cmp.Or(state.Accepted.Origin, state.Accepted.Ballot)
	if b.unfinished[string(name)].origin != origin {
		b.unfinished[string(name)] = unfinished{origin, time.Now()}
	}
}

// LoadBallots must be called before the first vote.
func (r *Replica) LoadBallots() error {
	stored, err := r.Store.GetLocal(localtable.Identity, cutoffsKey)
	if err != nil {
		return err
	}
	r.ballots.cutoffs = paxos.ParseCutoffs(&packed.Reader{Rest: stored})
	return r.Store.ScanLocal(localtable.Paxos, nil, func(name, stored []byte) bool {
		state := paxos.Parse(&packed.Reader{Rest: stored})
		r.ballots.note(name, &state)
		return true
	})
}

// HasBallots reports whether this replica may have a Paxos state.
func (r *Replica) HasBallots() bool {
	r.ballots.mutex.Lock()
	defer r.ballots.mutex.Unlock()
	return r.ballots.mayHaveAny
}

// OldestUnfinished returns the least origin of the updates that this replica has accepted and not seen finished, or zero.
func (r *Replica) OldestUnfinished() (oldest paxos.Ballot) {
	r.ballots.mutex.Lock()
	defer r.ballots.mutex.Unlock()
	for _, u := range r.ballots.unfinished {
		oldest = min(cmp.Or(oldest, u.origin), u.origin)
	}
	return oldest
}

// Abandoned is a round that this replica has accepted, and whose proposer seems to have gone.
type Abandoned struct {
	Table   *schema.Table
	Key     mutation.PartitionKey
	IsLocal bool
}

// EachAbandoned calls visit for each partition whose accepted update has been unfinished for that long, until it returns false.
func (r *Replica) EachAbandoned(patience time.Duration, visit func(Abandoned) bool) error {
	r.ballots.mutex.Lock()
	names := maps.Clone(r.ballots.unfinished)
	r.ballots.mutex.Unlock()
	for name, u := range names {
		if time.Since(u.since) < patience {
			continue
		}
		// Its table may have been dropped, or its range evicted.
		state, err := r.review([]byte(name))
		if err != nil {
			return err
		}
		storage, key := parsePaxosKey([]byte(name))
		table := r.Store.Table(storage)
		if state.IsUnfinished() && table != nil && !visit(Abandoned{table, key, state.Accepted.IsLocal}) {
			return nil
		}
	}
	return nil
}

// review returns a state, and drops it if it is obsolete.
func (r *Replica) review(name []byte) (state paxos.State, err error) {
	storage, key := parsePaxosKey(name)
	locked := r.Store.LockPartition(key)
	defer locked.Unlock()
	r.ballots.voting.RLock()
	defer r.ballots.voting.RUnlock()
	if table := r.Store.Table(storage); table != nil {
		state, err = r.loadState(table, name)
	}
	if err != nil {
		return state, err
	}
	r.ballots.note(name, &state)
	if state.IsObsolete() {
		err = r.Store.PutLocal(localtable.Paxos, engine.Entry{Key: name})
	}
	return state, err
}

// Cutoffs returns this replica's.
func (r *Replica) Cutoffs() paxos.Cutoffs {
	r.ballots.voting.RLock()
	defer r.ballots.voting.RUnlock()
	return r.ballots.cutoffs
}

// RaiseCutoffs returns the ballot below which this replica has no unfinished update and will accept none, even after a power cut.
func (r *Replica) RaiseCutoffs(to paxos.Cutoffs) (clearBelow paxos.Ballot, err error) {
	r.ballots.voting.Lock()
	cutoffs := &r.ballots.cutoffs
	*cutoffs = paxos.Cutoffs{Floor: max(cutoffs.Floor, to.Floor, to.Settled), Settled: max(cutoffs.Settled, to.Settled)}
	floor := cutoffs.Floor
	err = r.Store.PutLocal(localtable.Identity, engine.Entry{Key: cutoffsKey, Value: cutoffs.Append(nil)})
	r.ballots.voting.Unlock()
	if err != nil {
		return 0, err
	}
	clearBelow = min(floor, cmp.Or(r.OldestUnfinished(), floor))
	return clearBelow, r.Store.SyncToDisk()
}

// DropObsoleteBallots removes the states that the cutoffs stand for.
func (r *Replica) DropObsoleteBallots(ctx context.Context) error {
	r.setMayHaveAny(false)
	settled, remains := r.Cutoffs().Settled, false
	var failure error
	err := r.Store.ScanLocal(localtable.Paxos, nil, func(name, stored []byte) bool {
		if paxos.Parse(&packed.Reader{Rest: stored}).Promised < settled {
			_, failure = r.review(slices.Clone(name))
		} else {
			remains = true
		}
		failure = cmp.Or(failure, ctx.Err())
		return failure == nil
	})
	err = cmp.Or(err, failure)
	if remains || err != nil {
		r.setMayHaveAny(true)
	}
	return err
}

func (r *Replica) setMayHaveAny(may bool) {
	r.ballots.mutex.Lock()
	defer r.ballots.mutex.Unlock()
	r.ballots.mayHaveAny = may
}
