// Package failstop is a file system on which the first failed write stops a Pebble store safely. It is a part of the
// server, not a supported API.
//
// Pebble panics when it cannot write its log or its manifest, often on a goroutine of its own or with its locks in
// disarray. So those errors are kept from it, and become the store's fault. From then on no log or manifest changes and no
// older file is removed, which leaves the folder as a crash at that moment would: Pebble knows how to recover from that.
package failstop

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	flushCategory vfs.DiskWriteCategory = "pebble-memtable-flush"
	// retryPause slows Pebble's attempts at a failed compaction, between which it does not wait.
	retryPause = 250 * time.Millisecond
)

// Fault holds a store's first fatal error. The zero value holds none.
type Fault struct {
	// Arisen, if set, is called with that error, perhaps under Pebble's locks.
	Arisen func(error)
	first  atomic.Pointer[error]
}

// Err returns the error, or nil.
func (f *Fault) Err() error {
	if first := f.first.Load(); first != nil {
		return *first
	}
	return nil
}

// Keep returns its argument, which it remembers if that is the first error.
func (f *Fault) Keep(err error) error {
	if err != nil && f.first.CompareAndSwap(nil, new(err)) && f.Arisen != nil {
		f.Arisen(err)
	}
	return err
}

// Wrap guards the files of the store in dir. Whoever acknowledges a write must check the fault after syncing it.
func Wrap(inner vfs.FS, dir string, fault *Fault) vfs.FS {
	return &fileSystem{FS: inner, dir: dir, fault: fault, standIns: vfs.NewMem()}
}

type fileSystem struct {
	vfs.FS
	dir   string
	fault *Fault
	// standIns takes the files that are made after the fault. Flushes end in it, so that nothing waits for one.
	standIns vfs.FS
	// late has the tables that compactions made after the fault. No manifest on disk names them, so they may be removed.
	late sync.Map
}

func (fs *fileSystem) Unwrap() vfs.FS { return fs.FS }

func (fs *fileSystem) isStopped(name string) bool {
	return fs.fault.Err() != nil && fs.PathDir(name) == fs.dir
}

func (fs *fileSystem) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.create(name, category, func() (vfs.File, error) { return fs.FS.Create(name, category) })
}

func (fs *fileSystem) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.create(name, category, func() (vfs.File, error) { return fs.FS.ReuseForWrite(old, name, category) })
}

func (fs *fileSystem) create(name string, category vfs.DiskWriteCategory, create func() (vfs.File, error)) (vfs.File, error) {
	base := fs.PathBase(name)
	isJournal := strings.HasSuffix(base, ".log") || strings.HasPrefix(base, "MANIFEST-") || strings.HasPrefix(base, "marker.")
	switch {
	case fs.PathDir(name) != fs.dir || !isJournal && !strings.HasSuffix(base, ".sst"):
		return create()
	case isJournal:
		return fs.createJournal(base, create)
	case fs.isStopped(name) && category == flushCategory:
		return fs.standIns.Create(base, category)
	case fs.isStopped(name):
		time.Sleep(retryPause)
		fs.late.Store(name, true)
	}
	file, err := create()
	if fs.fault.Keep(err) != nil {
		return nil, err
	}
	return table{file, fs.fault}, nil
}

func (fs *fileSystem) createJournal(base string, create func() (vfs.File, error)) (vfs.File, error) {
	if fs.fault.Err() == nil {
		if file, err := create(); fs.fault.Keep(err) == nil {
			return journal{file, fs.fault}, nil
		}
	}
	standIn, err := fs.standIns.Create(base, vfs.WriteCategoryUnspecified)
	return journal{standIn, fs.fault}, err
}

func (fs *fileSystem) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if fs.isStopped(name) {
		if standIn, err := fs.standIns.Open(fs.PathBase(name)); err == nil {
			return standIn, nil
		}
	}
	return fs.FS.Open(name, options...)
}

func (fs *fileSystem) OpenDir(name string) (vfs.File, error) {
	dir, err := fs.FS.OpenDir(name)
	if err != nil || name != fs.dir {
		return dir, err
	}
	return journal{dir, fs.fault}, nil
}

func (fs *fileSystem) Remove(name string) error {
	if _, isLate := fs.late.LoadAndDelete(name); fs.isStopped(name) && !isLate {
		return nil
	}
	return fs.FS.Remove(name)
}

// journal is a file whose errors Pebble must not see. Nothing follows a torn write, which Pebble accepts only at the end.
type journal struct {
	vfs.File
	fault *Fault
}

func (j journal) Write(p []byte) (int, error) {
	if j.fault.Err() == nil {
		_, err := j.File.Write(p)
		j.hide(err)
	}
	return len(p), nil
}

func (j journal) hide(err error) { _ = j.fault.Keep(err) }

func (j journal) Sync() error     { j.hide(j.File.Sync()); return nil }
func (j journal) SyncData() error { j.hide(j.File.SyncData()); return nil }
func (j journal) Close() error    { j.hide(j.File.Close()); return nil }

func (j journal) SyncTo(length int64) (bool, error) {
	fullSync, err := j.File.SyncTo(length)
	j.hide(err)
	return fullSync, nil
}

// table is a file that Pebble abandons on an error. Writers would then stall behind the flush, so it is a fault too.
type table struct {
	vfs.File
	fault *Fault
}

func (t table) Write(p []byte) (int, error) {
	n, err := t.File.Write(p)
	return n, t.fault.Keep(err)
}

func (t table) Sync() error     { return t.fault.Keep(t.File.Sync()) }
func (t table) SyncData() error { return t.fault.Keep(t.File.SyncData()) }
func (t table) Close() error    { return t.fault.Keep(t.File.Close()) }

func (t table) SyncTo(length int64) (bool, error) {
	fullSync, err := t.File.SyncTo(length)
	return fullSync, t.fault.Keep(err)
}
