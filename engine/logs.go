package engine

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble keeps a few old logs to write over, since that makes a sync cheaper. Each is as large as a memtable and is never
// cut short, so they can outweigh a store whose data has gone.

const (
	// stalledMemtables is how many may wait for a flush before writers do. Pebble keeps one more old log than that.
	stalledMemtables = 4
	minOldLogBytes   = 16 << 20
)

// logRecycler is a file system that can be told to put a new, empty log in the place of an old one.
type logRecycler struct {
	vfs.FS
	isPaused atomic.Bool
}

func (fs *logRecycler) Unwrap() vfs.FS { return fs.FS }

func (fs *logRecycler) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !fs.isPaused.Load() {
		return fs.FS.ReuseForWrite(old, name, category)
	}
	if err := fs.Remove(old); err != nil {
		return nil, err
	}
	return fs.Create(name, category)
}

// releaseLogs empties the old logs, if they are large beside the tables. Each flush begins a log, and so replaces one.
func (s *Store) releaseLogs() error {
	metrics := s.db.Metrics()
	old := int64(metrics.WAL.ObsoletePhysicalSize+metrics.WAL.PhysicalSize) - int64(metrics.WAL.Size)
	if old < max(minOldLogBytes, metrics.Total().TablesSize/4) {
		return nil
	}
	s.logs.isPaused.Store(true)
	defer s.logs.isPaused.Store(false)
	for range stalledMemtables + 3 { // the old logs, the one in use, and one that a flush had yet to give up
		if err := s.Flush(); err != nil {
			return err
		}
	}
	return nil
}
