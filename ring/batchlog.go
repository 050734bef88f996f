package ring

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/placement"
)

// A logged batch of several partitions is first stored on two other nodes of the datacenter. They forget it when the
// coordinator says that it is done, and otherwise write it themselves. Its key is a name that the coordinator chose, and
// its value the time at which it was stored, and then what a hint's is.
const (
	batchKeyBytes = 16
	// batchPatience is how long a coordinator is given.
	batchPatience = 2 * writeTimeout
)

// batchKeepers returns the nodes to store a batch on: of other racks if possible, and this one if there is no other.
func batchKeepers(v *view) placement.Set {
	others := v.live() & v.geography.Datacenters[v.local.Datacenter] &^ v.self &
		placement.Where(v.Nodes, func(node *placement.Node) bool { return node.Role == placement.Normal })
	elsewhere := others & placement.Where(v.Nodes, func(node *placement.Node) bool { return node.Rack != v.local.Rack })
	if others == 0 {
		return v.self
	}
	return placement.Demands{{Among: elsewhere, Required: 2}, {Among: others, Required: 2}}.Choose(others, v.nearest)
}

func (r *Ring) writeLogged(ctx context.Context, v *view, w write) error {
	name := binary.BigEndian.AppendUint64(nil, uint64(r.replica.Clock.WriteTime()))
	name = binary.BigEndian.AppendUint64(name, rand.Uint64())
	entry := codec.AppendUpdates(packed.AppendFixed(slices.Clone(name), mutation.Never), w.updates)
	keepers := batchKeepers(v)
	p := newPoll(v, placement.Demands{{Among: keepers, Required: keepers.Size()}}, keepers)
	for place := range keepers.Places() {
		if done := p.expect(place); keepers != v.self {
			r.send(v, v.peers[place], call{kind: kindLogBatch, body: entry, timeout: writeTimeout}, done)
		} else if err := r.logBatch(entry); err != nil {
			done(nil, err)
		} else {
			done(nil, r.Sync())
		}
	}
	for p.isOpen() {
		p.count(ctx)
	}
	if !p.isMet() {
		return p.shortfall(placement.Consistency(max(keepers.Size(), 1)), writeBatchLog) // ONE or TWO, as in Cassandra
	}
	w.writeType = writeBatch
	if err := r.replicate(ctx, w); err != nil {
		return err
	}
	// This node's own copy, and its hints, must outlast a crash before the keepers let go.
	if err := r.Sync(); err != nil {
		return err
	}
	if keepers == v.self {
		return r.Store().PutLocal(localtable.Batches, engine.Entry{Key: name})
	}
	for place := range keepers.Places() {
		r.send(v, v.peers[place], call{kind: kindForgetBatch, body: name}, nil)
	}
	return nil
}

func (r *Ring) logBatch(entry []byte) error {
	value := append(packed.AppendFixed(nil, r.replica.Clock.Now().UnixMilli()), entry[batchKeyBytes:]...)
	defer r.hasLogged.Store(true)
	return r.Store().PutLocal(localtable.Batches, engine.Entry{Key: entry[:batchKeyBytes], Value: value})
}

func (r *Ring) serveLogBatch(_ context.Context, in *incoming) error {
	if len(in.Rest) < batchKeyBytes+8 {
		return packed.ErrMalformed
	}
	if _, err := r.parseSound(in.Rest[batchKeyBytes+8:], false); err != nil && !isOutdated(err) {
		return err
	}
	return r.logBatch(in.Rest)
}

func (r *Ring) serveForgetBatch(_ context.Context, in *incoming) error {
	return r.Store().PutLocal(localtable.Batches, engine.Entry{Key: in.Rest})
}

// replayBatches writes the batches whose coordinators have not reported in time. It returns when the oldest of the others
// was made, by its coordinator's clock.
func (r *Ring) replayBatches() (oldest clock.Seconds, err error) {
	oldest = mutation.Never
	if !r.hasLogged.Swap(false) {
		return oldest, nil
	}
	defer func() {
		if oldest != mutation.Never || err != nil {
			r.hasLogged.Store(true)
		}
	}()
	for from := []byte{}; ; {
		round, err := r.takeRound(localtable.Batches, nil, from, roundBytes)
		if err != nil || len(round) == 0 {
			return oldest, err
		}
		for _, entry := range round {
			stored := packed.Reader{Rest: entry.Value}
			if r.replica.Clock.Now().Sub(time.UnixMilli(int64(stored.Fixed()))).Abs() < batchPatience {
				oldest = min(oldest, clock.Seconds(binary.BigEndian.Uint64(entry.Key)/1e6))
			} else if err := r.replayBatch(entry.Key, stored.Rest); err != nil {
				return oldest, err
			}
		}
		from = keyAfter(round)
	}
}

func (r *Ring) replayBatch(name, value []byte) error {
	w, err := r.revive(value)
	if err == nil && len(w.updates) > 0 {
		if err = codec.Check(w.updates, false); err == nil {
			err = r.replicate(r.ctx, w)
		}
	}
	if err != nil {
		return err
	}
	return r.Store().PutLocal(localtable.Batches, engine.Entry{Key: name})
}
