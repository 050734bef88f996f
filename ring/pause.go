package ring

import (
	"context"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// A move must not fail a write that would have succeeded without it. Raft's leader pauses a move when it sees a
// receiver go down. A write that only the new replicas hold up does not wait for that, but pauses the move itself.

// wouldPauseHelp reports whether some nodes would be enough for a write if the move were paused.
func wouldPauseHelp(topo *membership.Topology, table *schema.Table, token mutation.Token, t terms, nodes placement.Set) bool {
	if !topo.WritesToBoth() {
		return false
	}
	keyspace := topo.KeyspaceOf(table)
	return keyspace == nil || appendDemands(topo, nil, keyspace, topo.SpanOf(keyspace, token), t, false).Unmet(nodes) == nil
}

// assureWrite returns Unavailable unless enough of a token's replicas are alive. If it has paused a move to that end,
// the write must be planned again.
func (r *Ring) assureWrite(ctx context.Context, topo *membership.Topology, table *schema.Table, token mutation.Token,
	level protocol.Consistency,
) error {
	if topo.IsRemoved() { // no horizon would wait for its hints
		return &failure.Error{
			Kind: failure.Unavailable, Replicas: failure.Replicas{Consistency: uint16(level), Required: 1},
			Message: "Cannot achieve consistency level " + level.String() + ": this node has left the ring",
		}
	}
	if topo.IsAlone() {
		return r.solitude.assure(topo, table, level)
	}
	var buffer [2]placement.Demand
	keyspace, t := topo.Schema[table.Keyspace], termsOf(topo, level)
	err := appendWriteDemands(topo, buffer[:0], keyspace, topo.SpanOf(keyspace, token), t).Assure(level, topo.Live())
	if err == nil || !wouldPauseHelp(topo, table, token, t, topo.Live()) {
		return err
	}
	isPaused := r.cluster.PauseMove(ctx, topo)
	if isPaused {
		return ErrStaleSchema
	}
	return err
}

// makeWayFor reports whether a write fell short only among the new replicas, and is worth sending again.
func (r *Ring) makeWayFor(ctx context.Context, w *write, p *poll) bool {
	for i := range w.updates {
		if !wouldPauseHelp(p.Topology, w.updates[i].Table, w.updates[i].Key.Token, w.terms, p.agreed) {
			return false
		}
	}
	return !p.isMet() && r.cluster.PauseMove(ctx, p.Topology)
}
