package ring

import (
	"context"
	"slices"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/rpc"
)

// Engine returns all of the node's store.
func (r *Ring) Engine() *engine.Store { return r.replica.Store }

// LoseHints forgets every hint, as a coordinator's lost disk would.
func (r *Ring) LoseHints() error {
	var all []engine.Entry
	err := r.replica.Store.ScanLocal(localtable.Hints, nil, func(key, value []byte) bool {
		all = append(all, engine.Entry{Key: slices.Clone(key), Value: slices.Clone(value)})
		return true
	})
	if err != nil {
		return err
	}
	return r.hints.Forget(all)
}

// BoundHints lowers the size of the hints that are kept for one node.
func (r *Ring) BoundHints(bytes int64) { r.hints.Bound.Store(bytes) }

// Answer returns the reply to a request from a member that has this node's state.
func (r *Ring) Answer(ctx context.Context, verb uint8, body []byte) ([]byte, error) {
	state, self := r.State(), r.cluster.Number()
	request := rpc.Header{Verb: rpc.Verb(verb), From: self, To: self, Epoch: state.Epoch, Topology: state.TopologyEpoch}.Append(nil)
	answer := r.cluster.Handle(append(request, body...), nil)
	for answer.Later != nil {
		answer = answer.Later(ctx)
	}
	return rpc.ParseReply(answer.Reply, nil)
}

// CatchUp hands this node a state, as a peer that is ahead would.
func (r *Ring) CatchUp(encoded []byte) { r.cluster.CatchUp(encoded, "a test") }
