// Package replica is one node's side of a request: it reads and writes that node's store under the right locks.
// It is a part of the server, not a supported API.
package replica

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/measure"
)

// Replica serves the partitions that one node holds.
type Replica struct {
	Store *engine.Store
	Host  uuid.UUID // names this node's shard of each counter, until UseShard
	Clock *clock.Clock

	shard    atomic.Pointer[uuid.UUID]
	topology atomic.Uint64
	cursors  sync.Pool
	pins     pins
	ballots  ballots
	usage    sync.Map // from a table's ID to its *tableUsage
}

// viewLag is how long a read waits for this replica to build a view that its coordinator has built already.
const viewLag = time.Second

// ErrMoved refuses a request, with nothing done, that was made for an earlier topology.
var ErrMoved = errors.New("the ring's topology has changed")

// Fence has requests for earlier topologies refused. It must be called while the store's Alter publishes, so that each of
// them is either refused or already done.
func (r *Replica) Fence(topology uint64) { r.topology.Store(topology) }

func (r *Replica) checkFence(topology uint64) error {
	if topology < r.topology.Load() {
		return ErrMoved
	}
	return nil
}

// Read lends visit a cursor over the query's live rows. It returns visit's error, or else the one that cut them short.
func (r *Replica) Read(ctx context.Context, query *mutation.Query, visit func(*mutation.Cursor) error) (err error) {
	began := measure.Now()
	stream, err := r.Store.Scan(query)
	if err != nil {
		return err
	}
	cursor := r.openCursor(ctx, stream, query)
	defer func() {
		err = cmp.Or(err, cursor.Close())
		r.countRead(query, began, cursor.LiveRows, cursor.Tombstones)
		r.Store.ReportCovered(query.Table, cursor.Covered)
		r.cursors.Put(cursor)
	}()
	return visit(cursor)
}

// Visit is Read for a stream that is not this replica's.
func (r *Replica) Visit(ctx context.Context, stream mutation.Stream, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	cursor := r.openCursor(ctx, stream, query)
	defer r.cursors.Put(cursor)
	// A stream that has failed looks empty, which may be the cause of visit's error.
	err := visit(cursor)
	return cmp.Or(stream.Close(), err, cursor.Close())
}

func (r *Replica) openCursor(ctx context.Context, stream mutation.Stream, query *mutation.Query) *mutation.Cursor {
	cursor, _ := r.cursors.Get().(*mutation.Cursor)
	if cursor == nil {
		cursor = new(mutation.Cursor)
	}
	cursor.Open(ctx, stream, query)
	return cursor
}

// AppendPage appends this replica's page of about that many rows.
func (r *Replica) AppendPage(ctx context.Context, dst []byte, query *mutation.Query, rows int, topology uint64) ([]byte, error) {
	began := measure.Now()
	if err := r.Store.AwaitView(ctx, query.Table, viewLag); err != nil {
		return nil, err
	}
	stream, err := r.Store.Scan(query)
	if err != nil {
		return nil, err
	}
	// The stream sees one point in time, at which no cleanup for a later topology can have begun.
	if err := r.checkFence(topology); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return r.appendPageOf(ctx, dst, stream, query, rows, began)
}

// appendPageOf closes the stream.
func (r *Replica) appendPageOf(ctx context.Context, dst []byte, stream mutation.Stream, query *mutation.Query, rows int,
	began measure.Instant,
) (page []byte, err error) {
	defer func() { err = cmp.Or(err, stream.Close()) }()
	query.Horizon = r.Store.Horizon()
	page, tally, err := codec.AppendPage(ctx, dst, stream, query, rows)
	r.countRead(query, began, tally.Rows, 0)
	r.Store.ReportCovered(query.Table, tally.Covered)
	return page, err
}

// Write stores coalesced updates, at least one, atomically. It first turns any counter deltas among them into this node's next
// shards, and needs now only for that.
func (r *Replica) Write(updates []mutation.Update, now clock.Seconds, topology uint64) error {
	began := measure.Now()
	locked := r.Store.LockUpdates(updates)
	defer locked.Unlock()
	if err := r.checkFence(topology); err != nil {
		return err
	}
	for i := range updates {
		if updates[i].Table.HasCounters() {
			if err := r.leadCounters(&updates[i], now); err != nil {
				return err
			}
		}
	}
	return r.apply(locked, updates, began)
}

func (r *Replica) apply(locked engine.Locked, updates []mutation.Update, began measure.Instant) error {
	err := locked.Apply(updates)
	if err == nil {
		r.countWrites(updates, began)
	}
	return err
}

// ReadThenWrite reads one partition and stores the updates that decide returns, with no other write to it in between.
// The time that decide is given is later than that of every earlier call.
func (r *Replica) ReadThenWrite(ctx context.Context, query *mutation.Query, topology uint64,
	decide func(*mutation.Cursor, clock.Micros) ([]mutation.Update, error),
) error {
	locked := r.Store.LockPartition(query.Keys[0])
	defer locked.Unlock()
	if !locked.InForce(query.Table) {
		return engine.ErrStaleSchema
	}
	if err := r.checkFence(topology); err != nil {
		return err
	}
	var updates []mutation.Update
	err := r.Read(ctx, query, func(rows *mutation.Cursor) (err error) {
		updates, err = decide(rows, r.Clock.WriteTime())
		return err
	})
	if err != nil || len(updates) == 0 {
		return err
	}
	return r.apply(locked, mutation.Coalesce(updates), measure.Now())
}
