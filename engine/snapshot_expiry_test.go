package engine

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSnapshotsGoWhenTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{Dir: t.TempDir()}, newTable())
		for name, ttl := range map[string]time.Duration{"kept": 0, "late": 5 * time.Minute, "soon": 90 * time.Second} {
			_, err := f.TakeSnapshot(name, ttl, nil)
			f.must(err)
		}
		expectAfter := func(wait time.Duration, want ...string) {
			t.Helper()
			time.Sleep(wait) // the bubble's clock, not the real one
			synctest.Wait()
			snapshots, _, err := f.Snapshots()
			f.must(err)
			if !slices.EqualFunc(snapshots, want, func(s *Snapshot, name string) bool { return s.Name == name }) {
				t.Fatalf("want %q, got %d snapshots", want, len(snapshots))
			}
		}
		expectAfter(89*time.Second, "kept", "late", "soon")
		expectAfter(time.Second, "kept", "late")
		f.must(f.Close())
		f.open()
		expectAfter(time.Minute, "kept", "late")
		expectAfter(3*time.Minute, "kept")
	})
}

func TestExpiryGoesOnAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, Config{Dir: t.TempDir()}, newTable())
		_, err := f.TakeSnapshot("brief", time.Minute, nil)
		f.must(err)
		synctest.Wait()
		f.must(os.Mkdir(f.snapshotPath("damaged"), 0o700))
		f.must(os.WriteFile(f.snapshotPath("damaged", snapshotManifest), []byte("{"), 0o600))
		time.Sleep(90 * time.Second) // the bubble's clock
		f.must(os.RemoveAll(f.snapshotPath("damaged")))
		time.Sleep(expiryCheckInterval)
		synctest.Wait()
		if exists(f.snapshotPath("brief")) {
			t.Error("the snapshot has outlived its time")
		}
	})
}
