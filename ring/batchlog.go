package ring

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// A logged batch of several partitions is first stored on two other nodes of the datacenter, in their hints.BatchLog.

// batchKeepers returns the nodes to store a batch on: of other racks if possible, and this one if there is no other.
func batchKeepers(topo *membership.Topology) placement.Set {
	others := topo.Live() & topo.Geography.Datacenters[topo.Local.Datacenter] &^ topo.Self &
		placement.Where(topo.Nodes, func(node *placement.Node) bool { return node.Role == placement.Normal })
	elsewhere := others & placement.Where(topo.Nodes, func(node *placement.Node) bool { return node.Rack != topo.Local.Rack })
	if others == 0 {
		return topo.Self
	}
	return placement.Demands{{Among: elsewhere, Required: 2}, {Among: others, Required: 2}}.Choose(others, topo.Nearest)
}

func (r *Ring) writeLogged(ctx context.Context, topo *membership.Topology, w write) error {
	name := binary.BigEndian.AppendUint64(nil, uint64(r.replica.Clock.WriteTime()))
	name = binary.BigEndian.AppendUint64(name, rand.Uint64())
	entry := codec.AppendUpdates(packed.AppendFixed(slices.Clone(name), mutation.Never), w.updates)
	keepers := batchKeepers(topo)
	p := newPoll(topo, placement.Demands{{Among: keepers, Required: keepers.Size()}}, keepers)
	for place := range keepers.Places() {
		done := p.expect(place)
		if keepers != topo.Self {
			r.cluster.Send(topo, place, rpc.Call{Verb: rpc.VerbLogBatch, Body: entry, Timeout: rpc.WriteTimeout}, done)
		} else if err := r.batches.Add(entry); err != nil {
			done(nil, err)
		} else {
			done(nil, r.Sync())
		}
	}
	for p.isOpen() {
		p.count(ctx)
	}
	if !p.isMet() {
		return p.shortfall(protocol.Consistency(max(keepers.Size(), 1)), writeBatchLog) // ONE or TWO, as in Cassandra
	}
	w.writeType = writeBatch
	if err := r.replicate(ctx, w); err != nil {
		return err
	}
	// This node's own copy, and its hints, must outlast a crash before the keepers let go.
	if err := r.Sync(); err != nil {
		return err
	}
	if keepers == topo.Self {
		return r.batches.Forget(name)
	}
	for place := range keepers.Places() {
		r.cluster.Send(topo, place, rpc.Call{Verb: rpc.VerbForgetBatch, Body: name}, nil)
	}
	return nil
}
