package engine

import (
	"context"
	"errors"
	"time"
)

// expiryCheckInterval is the longest rest while a snapshot waits to expire, since a timer stands still while its machine sleeps.
const expiryCheckInterval = time.Minute

// expireSnapshotsInBackground goes by the machine's clock, so that moving the store's own removes no backup.
func (s *Store) expireSnapshotsInBackground(ctx context.Context) {
	for {
		next, err := s.removeExpiredSnapshots()
		if err != nil {
			s.config.Logger.Warn("Cannot remove the snapshots that have expired", "cause", err)
		}
		var due <-chan time.Time
		if err != nil {
			due = time.After(expiryCheckInterval)
		} else if !next.IsZero() {
			due = time.After(min(time.Until(next), expiryCheckInterval))
		}
		select {
		case <-due:
		case <-s.expiryWanted:
		case <-ctx.Done():
			return
		}
	}
}

// removeExpiredSnapshots returns when the next of the others expires, or zero if none will.
func (s *Store) removeExpiredSnapshots() (next time.Time, err error) {
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	snapshots, err := s.readSnapshots()
	for _, snapshot := range snapshots {
		switch {
		case snapshot.Expires.IsZero():
		case !snapshot.Expires.After(time.Now()):
			s.config.Logger.Info("Removing expired snapshot", "folder", snapshot.Folder)
			err = errors.Join(err, s.removeSnapshot(snapshot))
		case next.IsZero() || snapshot.Expires.Before(next):
			next = snapshot.Expires
		}
	}
	return next, err
}
