package ring

import (
	"context"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/rpc"
)

// readSerially returns a reading whose first page was fetched while no conditional write could come between. Its later pages
// are from the same points in time.
func (r *Ring) readSerially(ctx context.Context, query *mutation.Query, t terms) (rows *reading, err error) {
	fetch := func(paxos.Ballot) ([]byte, error) {
		if rows != nil {
			rows.unpin()
		}
		rows = r.newReading(ctx, query, t)
		rows.fetch()
		return nil, rows.err
	}
	p := r.newProposer(ctx, query.Table, query.Keys[0], t, "")
	isDone, err := p.readAtRest(fetch)
	if err == nil && !isDone {
		_, err = p.runPaxos(fetch)
	}
	if err != nil && rows != nil {
		rows.unpin()
	}
	return rows, err
}

// readAtRest reads without a round, and so without storing anything. It counts if a quorum was at rest before it, and has
// not voted by its end: any round would have needed a promise from one of them.
func (p *proposer) readAtRest(fetch func(paxos.Ballot) ([]byte, error)) (isDone bool, err error) {
	if err := p.aim(); err != nil {
		return false, err
	}
	before := p.peek(rpc.VerbPeek, p.last.Live())
	resting := before.AtRest()
	if p.last.demands.Unmet(resting) != nil {
		return false, nil
	}
	if _, err := fetch(0); err != nil {
		return false, err
	}
	after := p.peek(rpc.VerbPeek, resting)
	return p.last.demands.Unmet(after.UnchangedSince(before)) == nil, nil
}
