package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/internal/watermark"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// stoppedCacheBytes is small, since a scan reads each block once.
const stoppedCacheBytes = 8 << 20

// Stopped is a store that is open only to be read. Nothing is swept, built or flushed, and a log that a crash left is
// replayed in memory. It is not safe for concurrent use.
type Stopped struct{ store *Store }

// OpenStopped opens a data folder or a snapshot, and keeps servers out of it until Close.
func OpenStopped(dir string) (*Stopped, error) {
	if version, err := formatOf(vfs.Default, dir); err != nil {
		return nil, err
	} else if version == 0 {
		return nil, fmt.Errorf("%s holds no store that this cassd can read", dir)
	}
	s := &Store{config: Config{CacheBytes: stoppedCacheBytes, Logger: slog.New(slog.DiscardHandler)}}
	options := s.pebbleOptions()
	options.ReadOnly, options.FS, options.EventListener = true, readerFS{vfs.Default}, s.eventListener()
	pebbleDir := filepath.Join(dir, "pebble")
	keep := func(string) error { return nil }
	err := cmp.Or(checkSeals(vfs.Default, pebbleDir, keep), watermark.Check(vfs.Default, pebbleDir, keep))
	if err == nil {
		s.db, err = pebble.Open(pebbleDir, options)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the store in %s: %w", dir, err)
	}
	return &Stopped{s}, nil
}

// readerFS does without the lock where taking it would make a file, as in a snapshot, or cannot be done, as on a
// read-only mount.
type readerFS struct{ vfs.FS }

func (files readerFS) Lock(name string) (io.Closer, error) {
	if _, err := files.Stat(name); err != nil {
		return io.NopCloser(nil), nil //nolint:nilerr // no server has the folder open
	}
	lock, err := files.FS.Lock(name)
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return io.NopCloser(nil), nil
	} else if err != nil {
		return nil, fmt.Errorf("it is locked by a running cassd: %w", err)
	}
	return lock, nil
}

// Metadata is Store.Metadata.
func (s *Stopped) Metadata() (map[string][]byte, error) { return s.store.Metadata() }

// Scan is Store.Scan, for a table that Metadata defines. It uses no index.
func (s *Stopped) Scan(query *mutation.Query) (mutation.Stream, error) {
	id := query.Table.Storage
	known, err := s.store.loadState(id)
	if err != nil {
		return nil, err
	}
	s.store.catalog.Store(&catalog{tables: map[schema.StorageID]*table{id: {Table: query.Table, state: known}}})
	return s.store.scan(s.store.db, query)
}

// Close frees the folder.
func (s *Stopped) Close() error { return s.store.db.Close() }
