package ring

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
)

// One replica, the leader, adds a delta to its own shard of a counter, and the shard then travels like any other value.
// A delta is sent again only if it is known to have had no effect, and is never hinted, so it counts once or not at all.

// writeCounters has up to maxFanOut partitions under way. After a failure it starts no more, and waits for those.
func (r *Ring) writeCounters(ctx context.Context, w write, now clock.Seconds) error {
	if len(w.updates) == 1 {
		return r.writeCounter(ctx, w.updates, w.terms, now)
	}
	left := make(chan []mutation.Update, len(w.updates))
	for i := range w.updates {
		left <- w.updates[i : i+1]
	}
	close(left)
	var hasFailed atomic.Bool
	t := w.terms
	work := func() (err error) {
		defer r.contain(&err)
		for update := range left {
			if hasFailed.Load() {
				break
			}
			err = r.writeCounter(ctx, update, t, now)
			if err != nil {
				hasFailed.Store(true)
			}
		}
		return err
	}
	var others errgroup.Group
	for range min(len(w.updates), maxFanOut) - 1 {
		hasSlot := r.fanOutSlots.tryAcquire()
		if !hasSlot {
			break
		}
		others.Go(func() error {
			defer r.fanOutSlots.release()
			return work()
		})
	}
	err := work()
	return cmp.Or(err, others.Wait())
}

func (r *Ring) writeCounter(ctx context.Context, update []mutation.Update, t terms, now clock.Seconds) error {
	body := packed.AppendBytes(packed.AppendUint(packed.AppendFixed(nil, now), uint64(t.level)), []byte(t.datacenter))
	c := call{kind: kindLead, body: codec.AppendUpdates(body, update), timeout: counterTimeout}
	var unreachable placement.Set
	for {
		v := r.view()
		keyspace := v.keyspaceOf(update[0].Table)
		if keyspace == nil {
			return nil
		}
		span := v.spanOf(keyspace, update[0].Key.Token)
		p := poll{view: v, demands: v.appendWriteDemands(nil, keyspace, span, t)}
		// Only a node that is read is sure to hold all that it has added before.
		leader := placement.Demands{{Among: v.readers(span)}}.Choose(v.live()&^unreachable, v.nearest)
		var err error
		for place := range leader.Places() {
			if leader == v.self {
				err = r.asReply(r.lead(ctx, &packed.Reader{Rest: c.body}, v.TopologyEpoch))
			} else {
				_, err = r.ask(ctx, v, v.peers[place], c)
			}
			if known, is := errors.AsType[*failure.Error](err); err == nil || is && known.Kind != failure.Server {
				return err
			}
			p.noteError(reply{place: place, err: err})
		}
		if r.shouldRetry(ctx, &p) {
			unreachable = 0
		} else if !didNothing(err) || p.outdated > 0 {
			return p.shortfall(t.level, writeCounter)
		} else {
			unreachable |= leader
		}
	}
}

func (r *Ring) serveLead(ctx context.Context, in *incoming) error {
	return r.lead(ctx, &in.Reader, in.topology)
}

func (r *Ring) lead(ctx context.Context, request *packed.Reader, topology uint64) (err error) {
	now := clock.Seconds(request.Fixed())
	w := write{terms: terms{placement.Consistency(request.Uint()), string(request.Bytes())}, writeType: writeCounter, isStored: true}
	if !w.level.IsValid() || request.Err() != nil {
		return packed.ErrMalformed
	}
	if err := r.chooseShard(ctx); err != nil {
		return err
	}
	err = untilCurrent(func() (err error) {
		w.updates, err = r.parseSound(request.Rest, true)
		if err != nil {
			return err
		}
		return r.replica.Lead(w.updates, now, topology)
	})
	if err != nil {
		return err
	}
	// A shard that others had and its leader lost would be replaced by a later one with a smaller sum.
	if err := r.Store().SyncToDisk(); err != nil {
		return err
	}
	return r.replicate(ctx, w)
}
