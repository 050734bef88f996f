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
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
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
		defer r.duties.Contain(&err)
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
	c := rpc.Call{Verb: rpc.VerbLead, Body: codec.AppendUpdates(body, update), Timeout: rpc.CounterTimeout}
	var unreachable placement.Set
	for {
		topo := r.cluster.Topology()
		keyspace := topo.KeyspaceOf(update[0].Table)
		if keyspace == nil {
			return nil
		}
		span := topo.SpanOf(keyspace, update[0].Key.Token)
		p := poll{Topology: topo, demands: appendWriteDemands(topo, nil, keyspace, span, t)}
		// Only a node that is read is sure to hold all that it has added before.
		leader := placement.Demands{{Among: topo.Readers(span)}}.Choose(topo.Live()&^unreachable, topo.Nearest)
		var err error
		for place := range leader.Places() {
			if leader == topo.Self {
				err = r.cluster.AsReply(r.lead(ctx, &packed.Reader{Rest: c.Body}, topo.TopologyEpoch))
			} else {
				_, err = r.cluster.Ask(ctx, topo, place, c)
			}
			if known, is := errors.AsType[*failure.Error](err); err == nil || is && known.Kind != failure.Server {
				return err
			}
			p.noteError(reply{place: place, err: err})
		}
		hasCaughtUp := r.shouldRetry(ctx, &p)
		switch {
		case hasCaughtUp:
			unreachable = 0
		case !rpc.DidNothing(err) || p.outdated > 0:
			return p.shortfall(t.level, writeCounter)
		default:
			unreachable |= leader
		}
	}
}

func (r *Ring) serveLead(ctx context.Context, in *rpc.Request) error {
	return r.lead(ctx, &in.Reader, in.Topology)
}

func (r *Ring) lead(ctx context.Context, request *packed.Reader, topology uint64) (err error) {
	now := clock.Seconds(request.Fixed())
	w := write{terms: terms{protocol.Consistency(request.Uint()), string(request.Bytes())}, writeType: writeCounter, isStored: true}
	if !w.level.IsValid() || request.Err() != nil {
		return packed.ErrMalformed
	}
	if err := r.cluster.ChooseShard(ctx); err != nil {
		return err
	}
	err = replica.UntilCurrent(func() (err error) {
		w.updates, err = r.replica.ParseSound(request.Rest, true)
		if err != nil {
			return err
		}
		return r.replica.Write(w.updates, now, topology)
	})
	if err != nil {
		return err
	}
	// A shard that others had and its leader lost would be replaced by a later one with a smaller sum.
	if err := r.replica.Store.SyncToDisk(); err != nil {
		return err
	}
	return r.replicate(ctx, w)
}
