package ring

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/repair"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// A read that takes several pages of one partition takes them all from the replicas that gave the first, and from the
// point in time at which each gave it. Every replica holds a write whole or not at all, and so then does the merged partition.

// errReadAgain has the session run the statement again from its start, as it does after a change of schema.
var errReadAgain = fmt.Errorf("%w: a replica was lost in the middle of a partition", ErrStaleSchema)

// pin is the points in time that some replicas keep for one read. The zero value is none.
type pin struct {
	id uint64
	*membership.Topology
	nodes placement.Set
}

// unpin does not wait. A replica that never hears of it lets go by itself.
func (r *Ring) unpin(p *pin) {
	for place := range p.nodes.Places() {
		if p.Self.Has(place) {
			r.replica.Unpin(p.id)
		} else {
			r.cluster.Send(p.Topology, place, rpc.Call{Verb: rpc.VerbUnpin, Body: packed.AppendFixed(nil, p.id)}, nil)
		}
	}
	*p = pin{}
}

// unpinAfter is for a page that was called off. It waits for the replies that are due, since a replica that is still reading
// has nothing to let go of yet.
func (r *Ring) unpinAfter(replies <-chan reply, due int, p pin) {
	for range due {
		<-replies
	}
	r.unpin(&p)
}

func (r *Ring) unpinIdle() error {
	r.replica.UnpinIdle()
	return nil
}

// unmetError ends a step of a read whose replicas fell short.
type unmetError struct{ poll poll }

func (*unmetError) Error() string { return "too few replicas answered" }

// gatherFromAll returns a page from each of some nodes, or an *unmetError or errReadAgain.
func (r *Ring) gatherFromAll(ctx context.Context, topo *membership.Topology, nodes placement.Set,
	request *replica.PageRequest,
) (pages []reply, p poll, err error) {
	p = newPoll(topo, placement.Demands{{Among: nodes, Required: nodes.Size()}}, nodes)
	r.askForPages(ctx, &p, nodes, request)
	for p.isOpen() {
		answer := p.next(ctx, nil)
		if answer.err == nil {
			p.agreed, pages = p.agreed|placement.Only(answer.place), append(pages, answer)
		} else if replica.IsUnpinned(answer.err) {
			return nil, p, errReadAgain
		}
	}
	if !p.isMet() {
		return nil, p, &unmetError{p}
	}
	return pages, p, nil
}

// scanReplicas lends visit the replicas' versions of each page of a query, until it returns false or an error.
func (r *Ring) scanReplicas(ctx context.Context, topo *membership.Topology, nodes placement.Set, query mutation.Query,
	visit func([]version) (more bool, err error),
) error {
	request := &replica.PageRequest{Query: &query, Rows: repair.PageRows, Pin: replica.Pin{ID: rand.Uint64(), Use: replica.PinAlways}}
	defer r.unpin(&pin{request.Pin.ID, topo, nodes})
	for {
		pages, _, err := r.gatherFromAll(ctx, topo, nodes, request)
		if err != nil {
			return err
		}
		versions, err := appendVersions(nil, pages, &query)
		if err != nil {
			return err
		}
		end := trimToNearestEnd(versions, false)
		if more, err := visit(versions); err != nil || !more || end == nil {
			return err
		}
		query.Resume, request.Pin.Use = end, replica.Pinned
	}
}
