// Package engine stores one node's data in Pebble. It is a part of the server, not a supported API.
//
// These hold at all times:
//   - Whoever writes a partition holds its lock, blind writes included: some writes read the row and replace it, and
//     would lose a blind one that came in between.
//   - Whoever writes holds the schema lock for reading, and a schema change holds it for writing. So each batch is made
//     for one schema, and nothing is written to storage that has been retired. locks.go has the order of all the locks.
//   - Index entries and view rows are a function of the base rows, and change in the same batch as those do. Only
//     entries that are too many for one batch come before it and go after it, so an index never lacks one.
//   - A write is visible when it returns, and durable once Sync has returned. The log is ordered, so a crash loses
//     only a suffix of the writes.
package engine

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/internal/failstop"
	"github.com/cassd/cassd/engine/internal/lazysync"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// Config says where and how a Store keeps its data.
type Config struct {
	Dir    string
	Memory bool // keep nothing on disk, and ignore Dir
	// MemoryBytes, unless it is zero, bounds the files of a store in Memory. CacheBytes comes on top.
	MemoryBytes int64
	// SyncEveryCommit makes Sync wait for the disk, so that writes survive a power cut as well as kill -9.
	SyncEveryCommit bool
	CacheBytes      int64 // for blocks, memtables and the row cache together; zero means DefaultCacheBytes
	// Provisional makes a new store count for nothing until Settle: if that is never reached, the next Open starts afresh.
	Provisional bool
	Disk        *Disk // if set, Dir is on it
	Clock       *clock.Clock
	Logger      *slog.Logger
	// LocalByTable are the local tables whose keys start with a TablePrefix. Those keys are compacted and discarded with their table.
	LocalByTable []LocalTable
	// Failed, if set, is told of the store's Fault as it arises. It must not block.
	Failed func(error)

	// Tests replace the real file system, and the constants of these names.
	fs             vfs.FS
	exactVectors   int
	maxVectorBytes int64
	maxBatchBytes  int
	pieceBytes     int
	sweepInterval  time.Duration
}

// DefaultCacheBytes is the memory that storage may use unless it is told otherwise.
const DefaultCacheBytes = 256 << 20

// Store is a node's data. It is safe for concurrent use.
type Store struct {
	config  Config
	files   vfs.FS // the real file system, or one in memory
	dir     string // the data folder, which holds Pebble's
	db      *pebble.DB
	dirLock *pebble.Lock
	logs    logRecycler
	lazyLog *lazysync.FS // nil if every Sync waits for the disk

	provisional bool

	schemaLock sync.RWMutex
	catalog    atomic.Pointer[catalog]
	locks      [lockStripes]sync.Mutex

	seed       maphash.Seed
	blindSlots [blindSlots]atomic.Uint32
	writers    sync.Pool
	scans      sync.Pool

	rowCache    *rowCache
	cachedScans sync.Pool

	journals         journals
	unflushedReverts int // keys; guarded by the schema lock

	horizon       atomic.Int64
	maintenance   sync.Mutex // one sweep at a time
	retiredAudit  audit      // of the storage IDs that the catalog does not name
	localAudit    audit      // of the local tables
	sweepWanted   chan struct{}
	buildWanted   chan struct{}
	vectorsWanted chan struct{}
	expiryWanted  chan struct{}
	stop          context.CancelFunc
	background    sync.WaitGroup

	room         room
	snapshotting sync.Mutex
	fault        failstop.Fault
}

// Open opens a store, or makes one. It has no tables until Alter has been called.
func Open(config Config) (*Store, error) {
	config.CacheBytes = cmp.Or(config.CacheBytes, DefaultCacheBytes)
	if config.Disk != nil {
		config.fs = fillableFiles{config.Disk.files, &config.Disk.isFull}
	}
	s := &Store{config: config, seed: maphash.MakeSeed(), rowCache: newRowCache(config.CacheBytes / rowCacheShare)}
	s.sweepWanted, s.buildWanted, s.vectorsWanted = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{}, 1)
	s.expiryWanted = make(chan struct{}, 1)
	s.catalog.Store(&catalog{tables: map[schema.StorageID]*table{}, states: map[schema.StorageID]*storageState{}})
	s.fault.Arisen = config.Failed
	if err := s.openPebble(); err != nil {
		return nil, err
	}
	if config.Memory && config.MemoryBytes > 0 {
		s.room.setLimit(config.MemoryBytes)
		s.room.measured.Store(s.db.Metrics().Total().TablesSize) // a Disk may hold files already
	}
	s.retiredAudit.markWritten() // a restart may have come between a DROP and its audit
	s.localAudit.markWritten()
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.sweepInBackground(ctx) })
	s.background.Go(func() { s.buildInBackground(ctx) })
	s.background.Go(func() { s.keepVectorsInBackground(ctx) })
	s.background.Go(func() { s.expireSnapshotsInBackground(ctx) })
	return s, nil
}

// Sync returns when every write that has returned is durable. One call serves any number of writes.
func (s *Store) Sync() error {
	if s.config.Memory {
		return nil
	}
	return s.durable(func() error { return s.db.LogData(nil, pebble.Sync) })
}

// SyncToDisk is Sync for what must survive a power cut, whatever the configuration.
func (s *Store) SyncToDisk() error {
	if err := s.Sync(); err != nil || s.lazyLog == nil {
		return err
	}
	if err := s.lazyLog.Force(); err != nil {
		return err
	}
	return s.refusal()
}

// Flush writes the memtables out as tables.
func (s *Store) Flush() error { return s.durable(s.db.Flush) }

// Close flushes, so that the next start has no log to replay, and frees the store. Nothing else may be using it.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	if s.config.Memory && s.config.Disk == nil {
		return errors.Join(s.db.Close(), s.dirLock.Close())
	}
	err := errors.Join(s.Flush(), s.db.Close())
	if err == nil {
		err = sealManifest(s.files, s.pebbleDir())
	}
	return errors.Join(err, s.dirLock.Close())
}

func (s *Store) now() clock.Seconds { return clock.Seconds(s.config.Clock.Now().Unix()) }

// wake asks a background worker for another round, without waiting for it.
func wake(wanted chan<- struct{}) {
	select {
	case wanted <- struct{}{}:
	default:
	}
}
