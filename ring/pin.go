package ring

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// A read that takes several pages of one partition takes them all from the replicas that gave the first, and from the
// moment at which each gave it. Every replica holds a write whole or not at all, and so then does the merged partition.

// errReadAgain has the session run the statement again from its start, as it does after a change of schema.
var errReadAgain = fmt.Errorf("%w: a replica was lost in the middle of a partition", ErrStaleSchema)

// pin is the moments that some replicas keep for one read. The zero value is none.
type pin struct {
	id    uint64
	view  *view
	nodes placement.Set
}

// unpin does not wait. A replica that never hears of it lets go by itself.
func (r *Ring) unpin(p *pin) {
	for place := range p.nodes.Places() {
		if p.view.self.Has(place) {
			r.replica.Unpin(p.id)
		} else {
			r.send(p.view, p.view.peers[place], call{kind: kindUnpin, body: packed.AppendFixed(nil, p.id)}, nil)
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

func (r *Ring) serveUnpin(_ context.Context, in *incoming) error {
	r.replica.Unpin(in.Fixed())
	return in.Err()
}

func (r *Ring) unpinIdle() error {
	r.replica.UnpinIdle()
	return nil
}

// unmetError ends a step of a read whose replicas fell short.
type unmetError struct{ poll poll }

func (*unmetError) Error() string { return "too few replicas answered" }

// gatherFromAll returns a page from each of some nodes, or an *unmetError or errReadAgain.
func (r *Ring) gatherFromAll(ctx context.Context, v *view, nodes placement.Set, request *pageRequest) (pages []reply, p poll, err error) {
	p = newPoll(v, placement.Demands{{Among: nodes, Required: nodes.Size()}}, nodes)
	r.askForPages(ctx, &p, nodes, request)
	for p.isOpen() {
		answer := p.next(ctx, nil)
		if answer.err == nil {
			p.agreed, pages = p.agreed|placement.Only(answer.place), append(pages, answer)
		} else if isUnpinned(answer.err) {
			return nil, p, errReadAgain
		}
	}
	if !p.isMet() {
		return nil, p, &unmetError{p}
	}
	return pages, p, nil
}

func isUnpinned(err error) bool {
	return failure.From(err).Message == replica.ErrUnpinned.Error()
}

// scanReplicas lends visit the replicas' versions of each page of a query, until it returns false or an error.
func (r *Ring) scanReplicas(ctx context.Context, v *view, nodes placement.Set, query mutation.Query,
	visit func([]version) (more bool, err error),
) error {
	request := &pageRequest{query: &query, rows: transferRows, pin: replica.Pin{ID: rand.Uint64(), Use: replica.PinAlways}}
	defer r.unpin(&pin{request.pin.ID, v, nodes})
	for {
		pages, _, err := r.gatherFromAll(ctx, v, nodes, request)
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
		query.Resume, request.pin.Use = end, replica.Pinned
	}
}
