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
	// maxPins bounds the moments that are kept. Beyond it, a new one takes the place of another.
	maxPins = 4096
	// pinPatience is how long a moment is kept unused, in case its coordinator has gone.
	pinPatience = 30 * time.Second
)

// ErrUnpinned refuses a page of a moment that is no longer kept. The read can only begin again.
var ErrUnpinned = failure.Newf(failure.Overloaded, "The replica no longer has the state that the read began with")

// Pin ties the pages of one read to one moment of the store, so that they show each write whole or not at all.
type Pin struct {
	// ID is chosen at random by the coordinator.
	ID  uint64
	Use PinUse
}

// PinUse says what a request for a page does with its pin.
type PinUse uint8

// The uses.
const (
	PinIfUnfinished PinUse = iota // keep the page's moment, if the page ends within a partition
	PinAlways                     // keep the page's moment
	Pinned                        // read the moment that was kept
)

// Keeps reports whether a replica has the moment, after answering with a page that has this end.
func (p Pin) Keeps(end *mutation.Position) bool {
	return p.Use != PinIfUnfinished || end != nil && end.InPartition
}

type pins struct {
	mutex sync.Mutex
	kept  map[uint64]*keptMoment
}

type keptMoment struct {
	*engine.PointInTime
	used time.Time
}

// AppendPinnedPage is AppendPage for a read that may take several pages of one partition.
func (r *Replica) AppendPinnedPage(ctx context.Context, dst []byte, query *mutation.Query, rows int, topology uint64, pin Pin,
) ([]byte, error) {
	began := measure.Now()
	switch {
	case pin.Use == Pinned: // its moment has passed the fence already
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
	moment, err := r.Store.PointInTime(query.Lookups)
	if err != nil {
		return nil, err
	}
	page, end, err := r.appendFirstPage(ctx, dst, moment, query, rows, topology)
	if err != nil || !pin.Keeps(end) {
		return page, errors.Join(err, moment.Close())
	}
	r.pins.keep(pin.ID, moment)
	return page, nil
}

func (r *Replica) appendFirstPage(ctx context.Context, dst []byte, moment *engine.PointInTime, query *mutation.Query, rows int,
	topology uint64,
) (page []byte, end *mutation.Position, err error) {
	began := measure.Now()
	if err := r.checkFence(topology); err != nil {
		return nil, nil, err
	}
	stream, err := moment.Scan(query)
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
	moment := p.kept[id]
	if moment == nil {
		return nil, ErrUnpinned
	}
	moment.used = time.Now()
	return moment.Scan(query)
}

func (p *pins) keep(id uint64, moment *engine.PointInTime) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.kept == nil {
		p.kept = map[uint64]*keptMoment{}
	}
	p.drop(id)
	if len(p.kept) >= maxPins {
		for other := range p.kept {
			p.drop(other)
			break
		}
	}
	p.kept[id] = &keptMoment{PointInTime: moment, used: time.Now()}
}

func (p *pins) drop(id uint64) {
	if moment := p.kept[id]; moment != nil {
		_ = moment.Close() // it has read nothing, so it has no error to report
		delete(p.kept, id)
	}
}

// Unpin lets a moment go, if it is kept.
func (r *Replica) Unpin(id uint64) {
	r.pins.mutex.Lock()
	defer r.pins.mutex.Unlock()
	r.pins.drop(id)
}

// UnpinIdle lets go of the moments that nobody has come back for.
func (r *Replica) UnpinIdle() { r.pins.dropUnusedFor(pinPatience) }

// UnpinAll must be called before the store is closed.
func (r *Replica) UnpinAll() { r.pins.dropUnusedFor(0) }

func (p *pins) dropUnusedFor(length time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for id, moment := range p.kept {
		if time.Since(moment.used) >= length {
			p.drop(id)
		}
	}
}
