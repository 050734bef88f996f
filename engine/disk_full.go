package engine

import (
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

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
