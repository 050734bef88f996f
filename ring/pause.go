package ring

import (
	"context"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// A move must not fail a write that would have succeeded without it. Raft's leader pauses a move when it sees a
// receiver go down. A write that only the new replicas hold up does not wait for that, but pauses the move itself.

// receivers returns the nodes that gain a range by the move.
func (v *view) receivers() (nodes placement.Set) {
	for _, keyspace := range v.Schema {
		if keyspace.System || len(keyspace.Tables) == 0 {
			continue
		}
		for _, span := range v.layout(keyspace) {
			nodes |= span.After &^ span.Before
		}
	}
	return nodes
}

// wouldPauseHelp reports whether some nodes would be enough for a write if the move were paused.
func (v *view) wouldPauseHelp(table *schema.Table, token mutation.Token, t terms, nodes placement.Set) bool {
	if !v.WritesToBoth() {
		return false
	}
	keyspace := v.keyspaceOf(table)
	return keyspace == nil || v.appendDemands(nil, keyspace, v.spanOf(keyspace, token), t, false).Unmet(nodes) == nil
}

// pauseMove reports whether the view's topology has given way to another.
func (r *Ring) pauseMove(ctx context.Context, v *view) bool {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := r.agree(ctx, func(state *meta.State) (*meta.Change, error) {
		if state.TopologyEpoch != v.TopologyEpoch {
			return nil, nil
		}
		return state.Pause(), nil
	})
	return err == nil
}

// assureWrite returns Unavailable unless enough of a token's replicas are alive. If it has paused a move to that end,
// the write must be planned again.
func (r *Ring) assureWrite(ctx context.Context, v *view, table *schema.Table, token mutation.Token, level placement.Consistency) error {
	if v.isRemoved() { // no horizon would wait for its hints
		return &failure.Error{
			Kind: failure.Unavailable, Replicas: failure.Replicas{Consistency: uint16(level), Required: 1},
			Message: "Cannot achieve consistency level " + level.String() + ": this node has left the ring",
		}
	}
	err := v.assureWrite(table, token, level)
	if err != nil && v.wouldPauseHelp(table, token, v.termsOf(level), v.live()) && r.pauseMove(ctx, v) {
		return ErrStaleSchema
	}
	return err
}

// makeWayFor reports whether a write fell short only among the new replicas, and is worth sending again.
func (r *Ring) makeWayFor(ctx context.Context, w *write, p *poll) bool {
	for i := range w.updates {
		if !p.wouldPauseHelp(w.updates[i].Table, w.updates[i].Key.Token, w.terms, p.agreed) {
			return false
		}
	}
	return !p.isMet() && r.pauseMove(ctx, p.view)
}
