package ring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
)

const (
	// maxCheckpoints bounds the copies that a store holds.
	maxCheckpoints = 100
	// buildPatience is how long a save waits for indexes and views. One that is saved half built is finished after every restore.
	buildPatience = 5 * time.Second
)

// SaveCheckpoint copies the users' keyspaces, as they are at one moment, the roles and the clock's offset. It replaces
// any checkpoint of that name. Reads and writes go on meanwhile, and schema changes wait.
func (r *Ring) SaveCheckpoint(ctx context.Context, name string) error {
	return r.cluster.AlterAlone("Checkpoints are", func(old *meta.State, install membership.Installer) error {
		if old.Checkpoints[name] == nil && len(old.Checkpoints) >= maxCheckpoints {
			return failure.Invalidf("There are %d checkpoints, which is the most allowed: delete one first", maxCheckpoints)
		}
		store := r.replica.Store
		if err := store.WithRoom(ctx, func() error { return store.CheckRoomForCopy(meta.StorageOf(old.Schema)) }); err != nil {
			return err
		}
		next, err := old.Apply(old.Save(name, time.Now(), r.replica.Clock.Offset()))
		if err != nil {
			return err
		}
		if err := r.cluster.BeginWrite(); err != nil {
			return err
		}
		store.AwaitBuilds(ctx, buildPatience)
		if err := store.Save(ctx, pairsOf(old.Schema, next.Checkpoints[name].Schema)); err != nil {
			return r.discardIfFailed(err)
		}
		return r.discardIfFailed(install(next, nil, func() {}))
	})
}

// RestoreCheckpoint goes back to a checkpoint, and keeps it. Each request sees all of that or none, and so does a restart.
func (r *Ring) RestoreCheckpoint(ctx context.Context, name string) error {
	return r.cluster.AlterAlone("Checkpoints are", func(old *meta.State, install membership.Installer) error {
		saved := old.Checkpoints[name]
		if saved == nil {
			return failure.Invalidf("Checkpoint '%s' does not exist", name)
		}
		if err := r.cluster.BeginWrite(); err != nil {
			return err
		}
		// A request that began by another clock must be planned again, even for a table that is equal to its copy.
		sparesEqual := saved.ClockOffset == r.replica.Clock.Offset()
		for { // the second attempt allows for a write to any table, and each further one copies one more table or index
			if err := r.discardIfFailed(r.restore(ctx, old, saved, sparesEqual, install)); !errors.Is(err, engine.ErrCannotRevert) {
				return err
			}
			sparesEqual = false
		}
	})
}

// restore reverts the tables and indexes that differ little from the checkpoint's, and copies the others.
func (r *Ring) restore(ctx context.Context, old *meta.State, saved *meta.Checkpoint, sparesEqual bool,
	install membership.Installer,
) error {
	store := r.replica.Store
	// Paxos states, which are left from a time with other members, go only with their table's storage.
	hasBallots := r.replica.HasBallots()
	var kept, fresh []engine.Pair
	var failed error
	change := old.Restore(saved, func(live, copied schema.StorageID) (mayKeep, isEqual bool) {
		pair := engine.Pair{Live: live, Copy: copied}
		if failed == nil && !hasBallots {
			mayKeep, isEqual, failed = store.Compare(ctx, pair)
		}
		if mayKeep {
			kept = append(kept, pair)
		}
		return mayKeep, isEqual && sparesEqual
	})
	if failed != nil {
		return failed
	}
	next, err := old.Apply(change)
	if err != nil {
		return err
	}
	if next.LastStorage > old.LastStorage {
		fresh = slices.DeleteFunc(pairsOf(next.Schema, saved.Schema), func(pair engine.Pair) bool { return pair.Live <= old.LastStorage })
	}
	if err := store.CopyBack(ctx, fresh); err != nil {
		return err
	}
	// The clock changes after the old tables have gone and before the new ones can be found. So a request that finds its
	// table and then reads the clock never judges one's data by the other's time.
	return install(next, kept, func() { r.replica.Clock.SetOffset(saved.ClockOffset) })
}

// DropCheckpoint frees a checkpoint, if there is one of that name.
func (r *Ring) DropCheckpoint(name string) error {
	return r.Alter(r.duties.Context(), func(*meta.State) (*meta.Change, error) {
		return &meta.Change{Checkpoints: map[string]*meta.Checkpoint{name: nil}}, nil
	})
}

// pairsOf matches the storage of two schemas that have the same tables and indexes.
func pairsOf(live, copied schema.Schema) []engine.Pair {
	copies := meta.StorageOf(copied)
	pairs := make([]engine.Pair, len(copies))
	for i, id := range meta.StorageOf(live) {
		pairs[i] = engine.Pair{Live: id, Copy: copies[i]}
	}
	return pairs
}

// discardIfFailed removes the copies that no state has come to name.
func (r *Ring) discardIfFailed(err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(err, r.replica.Store.DiscardAbove(r.State().LastStorage))
}
