package ring

import (
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
)

// maxCheckpoints bounds the copies that a store holds.
const maxCheckpoints = 100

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
		return r.copyAndCommit(ctx, install, old.Schema, next.Checkpoints[name].Schema, next, func() {})
	})
}

// RestoreCheckpoint goes back to a checkpoint, and keeps it. Each request sees all of that or none, and so does a restart.
func (r *Ring) RestoreCheckpoint(ctx context.Context, name string) error {
	return r.cluster.AlterAlone("Checkpoints are", func(old *meta.State, install membership.Installer) error {
		saved := old.Checkpoints[name]
		if saved == nil {
			return failure.Invalidf("Checkpoint '%s' does not exist", name)
		}
		next, err := old.Apply(old.Restore(saved))
		if err != nil {
			return err
		}
		// The clock changes after the old tables have gone and before the new ones can be found. So a request that finds its
		// table and then reads the clock never judges one's data by the other's time.
		return r.copyAndCommit(ctx, install, saved.Schema, next.Schema, next, func() { r.replica.Clock.SetOffset(saved.ClockOffset) })
	})
}

// DropCheckpoint frees a checkpoint, if there is one of that name.
func (r *Ring) DropCheckpoint(name string) error {
	return r.Alter(r.duties.Context(), func(*meta.State) (*meta.Change, error) {
		return &meta.Change{Checkpoints: map[string]*meta.Checkpoint{name: nil}}, nil
	})
}

func (r *Ring) copyAndCommit(ctx context.Context, install membership.Installer, from, to schema.Schema, next *meta.State,
	beforePublishing func(),
) error {
	if err := r.cluster.BeginWrite(); err != nil {
		return err
	}
	err := r.replica.Store.Copy(ctx, meta.StorageOf(from), meta.StorageOf(to))
	if err == nil {
		err = install(next, beforePublishing)
	}
	if err != nil {
		return errors.Join(err, r.replica.Store.DiscardAbove(r.State().LastStorage))
	}
	return nil
}
