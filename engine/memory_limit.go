package engine

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/time/rate"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// A store in memory keeps its files under Config.MemoryBytes by refusing writes. That is no Fault: reads go on, and writes
// are taken again once deletes or expiry have made room.

// allowance is the percentage of the limit at which a kind of write is refused.
type allowance int64

const (
	forClients allowance = 100
	// forReplicas lets a write that has been admitted elsewhere reach all its replicas.
	forReplicas allowance = 110
	// forDeletes is also for the Limited local tables, without which there is no conditional delete or serial read.
	forDeletes allowance = 125
)

const (
	// Files are measured again only after one part in measureShare of the limit has been written, since that takes a flush.
	measureShare = 64
	// releaseBytes is how much the files must shrink before their memory is worth a collection of its own.
	releaseBytes = 16 << 20
)

type room struct {
	limit   int64 // zero if there is none
	refusal error

	measuring sync.Mutex
	measured  atomic.Int64 // the size of the files
	written   atomic.Int64 // since then, before compression

	warning  rate.Sometimes
	released int64 // the bytes of files whose memory has been handed back; the background sweeper's own
}

func (r *room) setLimit(limit int64) {
	r.limit, r.warning.Interval = limit, time.Minute
	r.refusal = failure.Invalidf("The node keeps its data in memory, and has reached its limit of %s. Make room with DELETE, "+
		"TRUNCATE or DROP, raise --memory-limit, or keep the data on disk", humanize.IBytes(uint64(limit)))
}

func (r *room) countWritten(bytes int) {
	if r.limit > 0 {
		r.written.Add(int64(bytes))
	}
}

// checkRoom refuses a kind of write if the files, with some more bytes, have reached its allowance. It takes no lock that
// a writer could hold.
func (s *Store) checkRoom(kind allowance, more int64) error {
	r := &s.room
	bound := r.limit/100*int64(kind) - more
	isSurelyBelow := func() bool {
		return r.measured.Load() < bound && r.measured.Load()+r.written.Load() < bound+r.limit/measureShare
	}
	if r.limit == 0 || isSurelyBelow() {
		return nil
	}
	r.measuring.Lock()
	defer r.measuring.Unlock()
	if isSurelyBelow() {
		return nil
	}
	written := r.written.Load()
	if written > 0 {
		if err := s.Flush(); err != nil {
			return err
		}
	}
	r.measured.Store(s.db.Metrics().Total().TablesSize)
	r.written.Add(-written)
	if r.measured.Load() < bound {
		return nil
	}
	return r.refusal
}

func (s *Store) checkRoomFor(updates []mutation.Update, kind allowance) error {
	if s.room.limit == 0 {
		return nil
	}
	if !slices.ContainsFunc(updates, addsData) {
		kind = forDeletes
	} else if kind == forReplicas && s.room.measured.Load()+s.room.written.Load() > s.room.limit {
		wake(s.sweepWanted) // a replica's write cannot wait for garbage to be freed, so that must begin before it is refused
	}
	return s.checkRoom(kind, 0)
}

func addsData(update mutation.Update) bool {
	isValue := func(cell mutation.Cell) bool { return !cell.IsTombstone() }
	hasData := func(row mutation.Row) bool { return row.Marker.Present || slices.ContainsFunc(row.Cells, isValue) }
	return hasData(update.Static) || slices.ContainsFunc(update.Rows, hasData)
}

// CheckRoom refuses a client's updates if the store is in memory and full.
func (s *Store) CheckRoom(updates []mutation.Update) error {
	return s.checkRoomFor(updates, forClients)
}

// CheckRoomForCopy is CheckRoom for a Save of some storage.
func (s *Store) CheckRoomForCopy(ids []schema.StorageID) error {
	if s.room.limit == 0 {
		return nil
	}
	// What is not yet in the files is bounded by the cache, and is seldom worth the flush that would measure it.
	size := int64(0)
	for _, id := range ids {
		bytes, err := s.db.EstimateDiskUsage(layout.Span(id))
		if err != nil {
			return err
		}
		size += int64(bytes)
	}
	return s.checkRoom(forClients, size)
}

// WithRoom makes an attempt. If the store refuses that for being full, it frees what is dead and makes one more, so that
// nobody is refused for the sake of garbage. The caller may hold no lock of the store's.
func (s *Store) WithRoom(ctx context.Context, attempt func() error) error {
	err := attempt()
	if err == nil || !errors.Is(err, s.room.refusal) {
		return err
	}
	if s.maintain(ctx, pressing) != nil { // the background sweeper reports whatever is wrong
		return err
	}
	return attempt()
}

// relieve frees what is dead in a store that has reached its limit.
func (s *Store) relieve(ctx context.Context) {
	if err := s.WithRoom(ctx, func() error { return s.checkRoom(forClients, 0) }); err != nil && ctx.Err() == nil {
		s.room.warning.Do(func() { s.config.Logger.Warn("Writes are refused", "cause", err) })
	}
}

// releaseMemory hands back what files held, once much of it is free. An idle process would not collect for minutes, and
// would then be slow to return it.
func (s *Store) releaseMemory() {
	metrics := s.db.Metrics()
	size := int64(metrics.DiskSpaceUsage())
	var made int64
	for _, level := range metrics.Levels {
		made += int64(level.TableBytesFlushed + level.TableBytesCompacted)
	}
	// Every byte of a file that was made and is no longer there is garbage to Go.
	if freed := made - size; freed-s.room.released > max(releaseBytes, size/4) {
		s.room.released = freed
		debug.FreeOSMemory()
	}
}
