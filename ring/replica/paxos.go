package replica

import (
	"encoding/binary"
	"slices"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/paxos"
)

// A partition's Paxos state is kept under this key, so that it moves with its range. The numbers are big-endian, and the token
// has its sign bit flipped, so that keys sort in the ring's order.
//
//	| table's storage ID (4) | token (8) | partition key |
const paxosKeyStart = 4 + 8

func paxosKey(storage schema.StorageID, token mutation.Token, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(engine.TablePrefix(storage), uint64(token)^1<<63), key...)
}

func parsePaxosKey(name []byte) (schema.StorageID, mutation.PartitionKey) {
	return schema.StorageID(binary.BigEndian.Uint32(name)), mutation.PartitionKeyOf(name[paxosKeyStart:])
}

// Vote lets vote change a partition's Paxos state, and stores it if vote says so. The caller must sync it to the disk.
func (r *Replica) Vote(table *schema.Table, key mutation.PartitionKey, topology uint64, vote func(*paxos.State) bool) error {
	locked := r.Store.LockPartition(key)
	defer locked.Unlock()
	return r.vote(table, key, topology, func(state *paxos.State) (bool, error) { return vote(state), nil })
}

func (r *Replica) vote(table *schema.Table, key mutation.PartitionKey, topology uint64, vote func(*paxos.State) (bool, error)) error {
	if err := r.checkFence(topology); err != nil {
		return err
	}
	if r.Store.Table(table.Storage) == nil {
		return codec.ErrUnknownTable
	}
	r.ballots.voting.RLock()
	defer r.ballots.voting.RUnlock()
	name := paxosKey(table.Storage, key.Token, key.Bytes)
	state, err := r.loadState(table, name)
	if err != nil {
		return err
	}
	if changed, err := vote(&state); err != nil || !changed {
		return err
	}
	if err := r.Store.PutLocal(localtable.Paxos, engine.Entry{Key: name, Value: state.Append(nil)}); err != nil {
		return err
	}
	r.ballots.note(name, &state)
	return nil
}

// loadState returns a state with the cutoffs in it. The caller holds the partition's lock, and r.ballots.voting.
func (r *Replica) loadState(table *schema.Table, name []byte) (state paxos.State, err error) {
	stored, err := r.Store.GetLocal(localtable.Paxos, name)
	if stored != nil {
		state, err = r.parseState(table, stored)
	}
	state.Merge(&paxos.State{Cutoffs: r.ballots.cutoffs})
	return state, err
}

// parseState gives an origin to a proposal of format 1, or voids it if it is older than gc_grace_seconds: nothing held back
// the purge of a deletion that followed it.
func (r *Replica) parseState(table *schema.Table, stored []byte) (paxos.State, error) {
	reader := packed.Reader{Rest: stored}
	state := paxos.Parse(&reader)
	if accepted := &state.Accepted; state.IsUnfinished() && accepted.Origin == 0 {
		accepted.Origin = accepted.Ballot
		if int64(r.Clock.WriteTime()-accepted.Ballot)/1e6 > int64(table.Options.GCGraceSeconds) {
			accepted.Update = nil
		}
	}
	return state, reader.Err()
}

// Learn merges a state into the partition's. committed, if not nil, is the update of its commit. That is in the log
// first, so no crash leaves a state that claims a commit whose rows are missing.
func (r *Replica) Learn(table *schema.Table, key mutation.PartitionKey, topology uint64, learnt *paxos.State,
	committed []mutation.Update,
) error {
	locked := r.Store.LockPartition(key)
	defer locked.Unlock()
	return r.vote(table, key, topology, func(state *paxos.State) (bool, error) {
		if learnt.Promised < state.Settled && learnt.Committed < state.Settled { // it is late, and a deletion may have been purged
			return false, nil
		}
		state.Merge(learnt)
		if len(committed) == 0 {
			return true, nil
		}
		return true, r.apply(locked, committed, measure.Now())
	})
}

// EachBallot lends visit the keys and the stored Paxos states of a table from one token to another, inclusive, until it
// returns false. If after is not empty, it starts behind that key.
func (r *Replica) EachBallot(storage schema.StorageID, first, last mutation.Token, after []byte, visit func(key, state []byte) bool) error {
	from, end := paxosKey(storage, first, nil), paxosKey(storage, last, nil)
	if len(after) > 0 {
		from = append(paxosKey(storage, mutation.TokenOf(after), after), 0)
	}
	return r.Store.ScanLocal(localtable.Paxos, from, func(name, state []byte) bool {
		return slices.Compare(name[:paxosKeyStart], end) <= 0 && visit(name[paxosKeyStart:], state)
	})
}

// Adopt merges in a state that EachBallot gave on another replica, if check accepts its update. The rows of its commit are left
// to be copied as they now are. isForeign says that the other replica is in another datacenter.
func (r *Replica) Adopt(table *schema.Table, key mutation.PartitionKey, topology uint64, stored []byte, isForeign bool,
	check func([]byte) error,
) error {
	state, err := r.parseState(table, stored)
	if err != nil {
		return err
	}
	// A local round is its own datacenter's to finish. This one would never hear that the proposal had lost.
	if isForeign && state.Accepted.IsLocal {
		state.Accepted = paxos.Proposal{}
	}
	if err := check(state.Accepted.Update); err != nil {
		return err
	}
	return r.Learn(table, key, topology, &state, nil)
}
