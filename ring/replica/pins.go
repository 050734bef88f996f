package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
)

const (
	// maxPins bounds the points in time that are kept. Beyond it, a new one takes the place of another.
	maxPins = 4096
	// pinPatience is how long one is kept unused, in case its coordinator has gone.
	pinPatience = 30 * time.Second
)

// ErrUnpinned refuses a page of a point in time that is no longer kept. The read can only begin again.
var ErrUnpinned = failure.Newf(failure.Overloaded, "The replica no longer has the state that the read began with")

// Pin ties the pages of one read to one engine.PointInTime, so that they show each write whole or not at all.
type Pin struct {
	// ID is chosen at random by the coordinator.
	ID  uint64
	Use PinUse
}

// PinUse says what a request for a page does with its pin.
type PinUse uint8

// The uses.
const (
	PinIfUnfinished PinUse = iota // keep the page's point in time, if the page ends within a partition
	PinAlways                     // keep the page's point in time
	Pinned                        // read the one that was kept
)

// Keeps reports whether a replica has the point in time, after answering with a page that has this end.
func (p Pin) Keeps(end *mutation.Position) bool {
	return p.Use != PinIfUnfinished || end != nil && end.InPartition
}

type pins struct {
	mutex sync.Mutex
	kept  map[uint64]*keptPoint
}

type keptPoint struct {
	*engine.PointInTime
	used time.Time
}

// AppendPinnedPage is AppendPage for a read that may take several pages of one partition.
func (r *Replica) AppendPinnedPage(ctx context.Context, dst []byte, query *mutation.Query, rows int, topology uint64, pin Pin,
) ([]byte, error) {
	began := measure.Now()
	switch {
	case pin.Use == Pinned: // it has passed the fence already
		stream, err := r.pins.scan(pin.ID, query)
		if err != nil {
			return nil, err
		}
		return r.appendPageOf(ctx, dst, stream, query, rows, began)
	case pin.Use == PinIfUnfinished && len(query.Table.Clustering) == 0:
		return r.AppendPage(ctx, dst, query, rows, topology)
	}
	if err := r.Store.AwaitView(ctx, query.Table, viewLag); err != nil {
		return nil, err
	}
	point, err := r.Store.PointInTime(query.Lookups)
	if err != nil {
		return nil, err
	}
	page, end, err := r.appendFirstPage(ctx, dst, point, query, rows, topology)
	if err != nil || !pin.Keeps(end) {
		return page, errors.Join(err, point.Close())
	}
	r.pins.keep(pin.ID, point)
	return page, nil
}

func (r *Replica) appendFirstPage(ctx context.Context, dst []byte, point *engine.PointInTime, query *mutation.Query, rows int,
	topology uint64,
) (page []byte, end *mutation.Position, err error) {
	began := measure.Now()
	if err := r.checkFence(topology); err != nil {
		return nil, nil, err
	}
	stream, err := point.Scan(query)
	if err != nil {
		return nil, nil, err
	}
	page, err = r.appendPageOf(ctx, dst, stream, query, rows, began)
	if err != nil {
		return nil, nil, err
	}
	end, _, err = codec.SplitPage(page[len(dst):])
	return page, end, err
}

func (p *pins) scan(id uint64, query *mutation.Query) (mutation.Stream, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	point := p.kept[id]
	if point == nil {
		return nil, ErrUnpinned
	}
	point.used = time.Now()
	return point.Scan(query)
}

func (p *pins) keep(id uint64, point *engine.PointInTime) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.kept == nil {
		p.kept = map[uint64]*keptPoint{}
	}
	p.drop(id)
	if len(p.kept) >= maxPins {
		for other := range p.kept {
			p.drop(other)
			break
		}
	}
	p.kept[id] = &keptPoint{PointInTime: point, used: time.Now()}
}

func (p *pins) drop(id uint64) {
	if point := p.kept[id]; point != nil {
		_ = point.Close() // it has read nothing, so it has no error to report
		delete(p.kept, id)
	}
}

// Unpin lets a point in time go, if it is kept.
func (r *Replica) Unpin(id uint64) {
	r.pins.mutex.Lock()
	defer r.pins.mutex.Unlock()
	r.pins.drop(id)
}

// UnpinIdle lets go of those that nobody has come back for.
func (r *Replica) UnpinIdle() { r.pins.dropUnusedFor(pinPatience) }

// UnpinAll must be called before the store is closed.
func (r *Replica) UnpinAll() { r.pins.dropUnusedFor(0) }

func (p *pins) dropUnusedFor(length time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for id, point := range p.kept {
		if time.Since(point.used) >= length {
			p.drop(id)
		}
	}
}
