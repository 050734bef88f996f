package engine

import (
	"bytes"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/engine/internal/ivf"
	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

const (
	// catchUpStep is how many changes are read under one hold of a generation's lock.
	catchUpStep = 256
	// maxSearchBacklog is the most changes that a search reads. With more, the table is read instead.
	maxSearchBacklog = 8192
	// maxBacklogBytes bounds the changes that wait. A generation that falls further behind is given up.
	maxBacklogBytes = 16 << 20
	changeOverhead  = 160
)

// generation is one build of a vector index, and the writes that it has yet to take in.
type generation struct {
	column schema.ColumnID
	lost   atomic.Bool // it has missed a write
	bytes  atomic.Int64

	// lock is held from taking changes off the backlog until they are in the index, which keeps their order.
	lock  sync.RWMutex
	index *ivf.Index

	mutex        sync.Mutex // the only lock that writers take
	backlog      []change
	backlogBytes int
}

// change is a place that was written. What is there now must be read, for a write can lose to an earlier one.
type change struct {
	key   mutation.PartitionKey
	slice mutation.Slice
}

func (c *change) size() int {
	return changeOverhead + len(c.key.Bytes) + len(c.slice.Start.Key) + len(c.slice.End.Key)
}

// enqueue returns the length of the backlog.
func (g *generation) enqueue(update *mutation.Update) int {
	key := mutation.PartitionKey{Token: update.Key.Token, Bytes: bytes.Clone(update.Key.Bytes)}
	affected := affectedSlices(update)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, slice := range affected {
		added := change{key: key}
		added.slice.Start.Key, added.slice.End.Key = bytes.Clone(slice.Start.Key), bytes.Clone(slice.End.Key)
		g.backlogBytes += added.size()
		if g.backlogBytes > maxBacklogBytes {
			g.lost.Store(true)
			break
		}
		g.backlog = append(g.backlog, added)
	}
	if g.lost.Load() {
		return math.MaxInt
	}
	return len(g.backlog)
}

func (g *generation) behind() int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return len(g.backlog)
}

func (g *generation) takeStep() []change {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	step := slices.Clone(g.backlog[:min(len(g.backlog), catchUpStep)])
	clear(g.backlog[:len(step)])
	g.backlog = g.backlog[len(step):]
	for i := range step {
		g.backlogBytes -= step[i].size()
	}
	return step
}

// catchUp takes in at least the changes that were queued before it was called, unless somebody who holds the lock is
// doing so.
func (s *Store) catchUp(ctx context.Context, g *generation, base *schema.Table) error {
	for left := g.behind(); left > 0; left -= catchUpStep {
		if err := s.catchUpStep(ctx, g, base); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) catchUpStep(ctx context.Context, g *generation, base *schema.Table) error {
	g.lock.Lock()
	defer g.lock.Unlock()
	for _, changed := range g.takeStep() {
		query := mutation.Query{Table: base, Keys: []mutation.PartitionKey{changed.key}, Slices: []mutation.Slice{changed.slice}}
		isEmpty := true
		if err := s.eachVector(ctx, &query, g.column, func(key, vector []byte, expiry clock.Seconds) error {
			isEmpty = false
			g.index.Put(key, vector, expiry)
			return ctx.Err()
		}); err != nil {
			g.lost.Store(true)
			return err
		}
		if isEmpty { // a restore removes a row and leaves no tombstone
			g.index.Put(append(append(layout.AppendPartition(nil, changed.key), layout.Row), changed.slice.Start.Key...), nil, 0)
		}
	}
	g.bytes.Store(g.index.Bytes())
	return nil
}

// search returns no keys if the generation cannot answer now.
func (s *Store) search(g *generation, base *schema.Table, nearest *mutation.Nearest, now clock.Seconds) ([]string, error) {
	if g.behind() > maxSearchBacklog {
		return nil, nil
	}
	if err := s.catchUp(context.Background(), g, base); err != nil {
		return nil, err
	}
	g.lock.RLock()
	defer g.lock.RUnlock()
	if g.lost.Load() {
		return nil, nil
	}
	return g.index.Search(nearest.Vector, nearest.Candidates, now), nil
}

// eachVector lends visit every stored row of a query: its key without the storage ID, and its vector, which is nil if
// it is absent or deleted. It ignores the clock, since each search brings its own.
func (s *Store) eachVector(ctx context.Context, query *mutation.Query, column schema.ColumnID,
	visit func(key, vector []byte, expiry clock.Seconds) error,
) error {
	timeless := mutation.Judge{Table: query.Table, Now: math.MinInt64}
	var key []byte
	return s.walk(ctx, query, func(partition *mutation.Partition, stream mutation.Stream) (err error) {
		eachFragment(partition, stream, nil, func(row *mutation.Row, outer mutation.Deletion) bool {
			key = append(append(layout.AppendPartition(key[:0], partition.Key), layout.Row), row.Key...)
			timeless.KeepLive(row, outer)
			switch cells := row.CellsOf(column); {
			case len(cells) == 0:
				err = visit(key, nil, 0)
			case cells[0].TTL == 0:
				err = visit(key, cells[0].Value, mutation.Never)
			default:
				err = visit(key, cells[0].Value, cells[0].Expiry)
			}
			return err == nil
		})
		return err
	})
}
