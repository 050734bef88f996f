package ring

import (
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// speculation is how long a read waits for the replicas that it chose, before it asks the others too.
const speculation = 100 * time.Millisecond

// askForPages has the poll expect a page from each of some nodes.
func (r *Ring) askForPages(ctx context.Context, p *poll, nodes placement.Set, request *replica.PageRequest) {
	topo := p.Topology
	if others := nodes &^ topo.Self; others != 0 {
		c := rpc.Call{Verb: rpc.VerbRead, Body: request.Append(make([]byte, 0, 112), true), Timeout: rpc.ReadTimeout}
		if request.Query.IsRange {
			c.Timeout = rpc.RangeTimeout
		}
		for place := range others.Places() {
			r.cluster.Send(topo, place, c, p.expect(place))
		}
	}
	if nodes&topo.Self != 0 {
		page, err := r.replica.AppendPinnedPage(ctx, make([]byte, 0, 256), request.Query, request.Rows, topo.TopologyEpoch, request.Pin)
		p.expect(topo.Nearest[0])(page, r.cluster.AsReply(err))
	}
}

// gather returns encoded pages from enough replicas, and their poll, or an *unmetError.
func (r *Ring) gather(ctx context.Context, topo *membership.Topology, demands placement.Demands,
	request *replica.PageRequest,
) (pages []reply, p poll, err error) {
	candidates := demands.Nodes() & topo.Live()
	p = newPoll(topo, demands, candidates)
	var asked placement.Set
	ask := func(nodes placement.Set) {
		candidates, asked = candidates&^nodes, asked|nodes
		r.askForPages(ctx, &p, nodes, request)
	}
	ask(demands.Choose(candidates, topo.Nearest))
	var alarm <-chan time.Time
	if candidates != 0 {
		timer := time.NewTimer(speculation)
		defer timer.Stop()
		alarm = timer.C
	}
	heard := 0
	for !p.isMet() && p.pending != 0 && p.outdated == 0 {
		answer := p.next(ctx, alarm)
		if answer.place >= 0 {
			heard++
		}
		if answer.err == nil {
			p.agreed, pages = p.agreed|placement.Only(answer.place), append(pages, answer)
		} else if answer.place >= 0 || errors.Is(answer.err, errRoused) {
			ask(candidates)
		}
	}
	if !p.isMet() {
		if ctx.Err() != nil {
			go r.unpinAfter(p.replies, asked.Size()-heard, pin{request.Pin.ID, topo, asked})
		}
		return nil, p, &unmetError{p}
	}
	return pages, p, nil
}
