package lazysync

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestEachSyncReachesTheDiskWithinThePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		disk := vfs.NewCrashableMem()
		log, err := Wrap(disk, ".", time.Second).Create("1.log", vfs.WriteCategoryUnspecified)
		must(err)
		dir, err := disk.OpenDir("")
		must(err)
		must(dir.Sync())
		expectAfterPowerCut := func(size int64) {
			t.Helper()
			synctest.Wait()
			kept, err := disk.CrashClone(vfs.CrashCloneCfg{}).Stat("1.log")
			if must(err); kept.Size() != size {
				t.Fatalf("%d bytes are on the disk, want %d", kept.Size(), size)
			}
		}
		for written := range int64(3) {
			_, err := log.Write([]byte{1})
			must(errors.Join(err, log.SyncData()))
			expectAfterPowerCut(written)
			time.Sleep(time.Second)
			expectAfterPowerCut(written + 1)
		}
	})
}
