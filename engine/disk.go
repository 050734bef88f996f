package engine

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Disk is a disk in memory. It outlives a Store, so that a node inside a test can be stopped and started again.
type Disk struct {
	files  *vfs.MemFS
	isFull atomic.Bool
}

// NewDisk returns an empty disk. With Config.Memory it holds what a Store had when it was closed.
func NewDisk() *Disk { return &Disk{files: vfs.NewMem()} }

// NewCrashableDisk returns one that allows AfterPowerCut, for which it copies a whole file at each sync.
func NewCrashableDisk() *Disk { return &Disk{files: vfs.NewCrashableMem()} }

// AfterPowerCut returns a disk that holds only what has been synced to this one so far.
func (d *Disk) AfterPowerCut() *Disk { return &Disk{files: d.files.CrashClone(vfs.CrashCloneCfg{})} }
