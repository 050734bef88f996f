package ring

import (
	"context"
	"slices"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/placement"
)

// LoseHints forgets every hint, as a coordinator's lost disk would.
func (r *Ring) LoseHints() error {
	var all []engine.Entry
	err := r.Store().ScanLocal(localtable.Hints, nil, func(key, _ []byte) bool {
		all = append(all, engine.Entry{Key: slices.Clone(key)})
		return true
	})
	r.hints.mutex.Lock()
	clear(r.hints.bytes)
	r.hints.mutex.Unlock()
	if err != nil {
		return err
	}
	return r.Store().PutLocal(localtable.Hints, all...)
}

// BoundHints lowers the size of the hints that are kept for one node.
func (r *Ring) BoundHints(bytes int64) {
	r.hints.mutex.Lock()
	defer r.hints.mutex.Unlock()
	r.hints.bound = bytes
}

// Answer returns the reply to a request from a member that has this node's state.
func (r *Ring) Answer(ctx context.Context, k uint8, body []byte) ([]byte, error) {
	request := r.headerFor(r.view(), kind(k), placement.Number(r.id)).append(nil)
	answer := r.handle(append(request, body...), nil)
	for answer.Later != nil {
		answer = answer.Later(ctx)
	}
	return parseReply(answer.Reply, nil)
}

// CatchUp hands this node a state, as a peer that is ahead would.
func (r *Ring) CatchUp(encoded []byte) { r.catchUp(encoded, "a test") }
