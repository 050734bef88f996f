package replica

import (
	"context"
	"slices"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/localtable"
)

// evictedBallots is how many Paxos states are removed in one step.
const evictedBallots = 1024

// Evict removes the partitions of a table, if it still exists, from one token to another, inclusive, and their Paxos states.
// It stops if the topology changes, which may have given them back to this node.
func (r *Replica) Evict(ctx context.Context, storage schema.StorageID, first, last mutation.Token, topology uint64) (int, error) {
	table := r.Store.Table(storage)
	if table == nil {
		return 0, nil
	}
	// The states go first, since one must never claim a commit whose rows are missing.
	for after := []byte{}; ; {
		var states []engine.Entry
		err := r.EachBallot(storage, first, last, after, func(key, _ []byte) bool {
			after = slices.Clone(key)
			states = append(states, engine.Entry{Key: paxosKey(storage, mutation.TokenOf(key), key)})
			return len(states) < evictedBallots
		})
		if err == nil && len(states) == 0 {
			return r.Store.Evict(ctx, table, first, last, func() error { return r.checkFence(topology) })
		}
		if err == nil {
			err = r.forget(states, topology)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (r *Replica) forget(states []engine.Entry, topology uint64) error {
	locked := r.Store.LockPartition(mutation.PartitionKey{}) // any lock holds the topology still
	defer locked.Unlock()
	if err := r.checkFence(topology); err != nil {
		return err
	}
	return r.Store.PutLocal(localtable.Paxos, states...)
}
