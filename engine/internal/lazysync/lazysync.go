// Package lazysync is a file system on which syncing Pebble's write-ahead log waits for the write call, but leaves the
// fsync to a timer. It is a part of the server, not a supported API.
//
// Pebble's NoSync keeps the log's tail in the process, where kill -9 loses it. A synced commit over this wrapper is in
// the kernel's hands, so only a power cut can lose it, and then no more than the last period's writes. That is safe
// only below Pebble's format 20, from which the log records what was synced and a hole reads as corruption.
package lazysync

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Wrap returns a file system on which the logs in dir reach the disk within period of each sync, and when they are closed.
// A log elsewhere is a snapshot's copy, and must not be taken for the one that is being written.
func Wrap(inner vfs.FS, dir string, period time.Duration) *FS {
	return &FS{FS: inner, dir: dir, period: period}
}

// FS is the file system.
type FS struct {
	vfs.FS
	dir    string
	period time.Duration
	newest atomic.Pointer[log]
}

// Force returns when all that has been written to the logs is on the disk. Pebble closes each before it writes the next.
func (fs *FS) Force() error {
	l := fs.newest.Load()
	if l == nil {
		return nil
	}
	l.reallySync()
	return l.err()
}

// Unwrap implements vfs.FS.
func (fs *FS) Unwrap() vfs.FS { return fs.FS }

// Create implements vfs.FS.
func (fs *FS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return fs.wrapLog(name, file), err
}

// ReuseForWrite implements vfs.FS.
func (fs *FS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(old, name, category)
	return fs.wrapLog(name, file), err
}

func (fs *FS) wrapLog(name string, file vfs.File) vfs.File {
	if file == nil || fs.PathDir(name) != fs.dir || !strings.HasSuffix(name, ".log") {
		return file
	}
	l := &log{File: file, period: fs.period}
	fs.newest.Store(l)
	return l
}

type log struct {
	vfs.File
	period    time.Duration
	scheduled atomic.Bool
	begun     atomic.Int64          // the number of fsyncs
	failure   atomic.Pointer[error] // of a real fsync; it fails every later sync

	mutex  sync.Mutex // keeps real fsyncs apart from each other and from Close
	closed bool
}

func (l *log) Sync() error { return l.SyncData() }

func (l *log) SyncData() error {
	if !l.scheduled.Swap(true) {
		time.AfterFunc(l.period, func() {
			l.scheduled.Store(false)
			l.reallySync()
		})
	}
	return l.err()
}

// Preallocate does nothing. Pebble would reserve a whole memtable's size, so that fsync is quick; nobody waits for ours.
func (l *log) Preallocate(_, _ int64) error { return nil }

// reallySync lets one fsync serve all who asked before it began.
func (l *log) reallySync() {
	earlier := l.begun.Load()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.closed || !l.begun.CompareAndSwap(earlier, earlier+1) {
		return
	}
	if err := l.File.SyncData(); err != nil {
		l.failure.Store(&err)
	}
}

func (l *log) err() error {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Close really syncs, for Pebble takes a hole in any log but the last for corruption.
func (l *log) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.closed = true
	if err := l.File.SyncData(); err != nil {
		l.failure.Store(&err)
	}
	return errors.Join(l.err(), l.File.Close())
}
