package engine

import (
	"sync/atomic"
	"syscall"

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

// Fill makes every later write to the disk's new files fail, as on a full one. The result of AfterPowerCut has room again.
func (d *Disk) Fill() { d.isFull.Store(true) }

type fillableFiles struct {
	vfs.FS
	isFull *atomic.Bool
}

func (fs fillableFiles) Unwrap() vfs.FS { return fs.FS }

func (fs fillableFiles) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil {
		return nil, err
	}
	return fillableFile{file, fs.isFull}, nil
}

type fillableFile struct {
	vfs.File
	isFull *atomic.Bool
}

func (f fillableFile) Write(bytes []byte) (int, error) {
	if f.isFull.Load() {
		return 0, syscall.ENOSPC
	}
	return f.File.Write(bytes)
}
