package ring

import (
	"context"
	"errors"
	"time"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// speculation is how long a read waits for the replicas that it chose, before it asks the others too.
const speculation = 100 * time.Millisecond

// pageRequest asks a replica for a page of about so many rows.
type pageRequest struct {
	query *mutation.Query
	rows  int
	pin   replica.Pin
}

// append starts with whether the page is quick to read, so that the replica need not parse the rest to know.
func (p *pageRequest) append(dst []byte, withPin bool) []byte {
	dst = packed.AppendBool(dst, !p.query.IsRange && len(p.query.Lookups) == 0)
	dst = codec.AppendQuery(packed.AppendUint(dst, uint64(p.rows)), p.query)
	if withPin {
		dst = packed.AppendUint(packed.AppendFixed(dst, p.pin.ID), uint64(p.pin.Use))
	}
	return dst
}

func isQuickRead(in *incoming) bool { return len(in.Rest) > 0 && in.Rest[0] != 0 }

// askForPages has the poll expect a page from each of some nodes.
func (r *Ring) askForPages(ctx context.Context, p *poll, nodes placement.Set, request *pageRequest) {
	v := p.view
	if others := nodes &^ v.self; others != 0 {
		c := call{kind: kindRead, body: request.append(make([]byte, 0, 112), true), timeout: readTimeout}
		if request.query.IsRange {
			c.timeout = rangeTimeout
		}
		for place := range others.Places() {
			r.send(v, v.peers[place], c, p.expect(place))
		}
	}
	if nodes&v.self != 0 {
		page, err := r.replica.AppendPinnedPage(ctx, make([]byte, 0, 256), request.query, request.rows, v.TopologyEpoch, request.pin)
		p.expect(v.nearest[0])(page, r.asReply(err))
	}
}

// gather returns encoded pages from enough replicas, and their poll, or an *unmetError.
func (r *Ring) gather(ctx context.Context, v *view, demands placement.Demands, request *pageRequest) (pages []reply, p poll, err error) {
	candidates := demands.Nodes() & v.live()
	p = newPoll(v, demands, candidates)
	var asked placement.Set
	ask := func(nodes placement.Set) {
		candidates, asked = candidates&^nodes, asked|nodes
		r.askForPages(ctx, &p, nodes, request)
	}
	ask(demands.Choose(candidates, v.nearest))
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
			go r.unpinAfter(p.replies, asked.Size()-heard, pin{request.pin.ID, v, asked})
		}
		return nil, p, &unmetError{p}
	}
	return pages, p, nil
}

func (r *Ring) serveRead(ctx context.Context, in *incoming) error {
	isQuick, rows := in.Bool(), int(min(in.Uint(), codec.MaxPageRows))
	query, err := codec.ParseQuery(&in.Reader, r.Store().Table)
	if err != nil {
		return err
	}
	if !isQuick {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rangeTimeout)
		defer cancel()
	}
	if !in.More() {
		in.out, err = r.replica.AppendPage(ctx, in.out, query, rows, in.topology)
		return err
	}
	pin := replica.Pin{ID: in.Fixed(), Use: replica.PinUse(in.Uint())}
	if in.Err() != nil {
		return in.Err()
	}
	in.out, err = r.replica.AppendPinnedPage(ctx, in.out, query, rows, in.topology, pin)
	return err
}
