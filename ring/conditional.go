package ring

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/parcel"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
)

const (
	// contentionTimeout is how long a conditional write or a serial read goes on trying.
	contentionTimeout = 5 * time.Second
	// A round that is outbid waits for a random time, up to a bound that doubles from the first of these to the second.
	firstBackoff, lastBackoff = 2 * time.Millisecond, 100 * time.Millisecond
)

// proposer is the coordinator's side of Paxos, for one request. Package paxos has the rules.
type proposer struct {
	*Ring
	ctx context.Context
	terms
	table *schema.Table
	key   mutation.PartitionKey
	// writeType is "" for a serial read.
	writeType string

	ballot paxos.Ballot
	// ahead is how far the highest ballot that has been seen was ahead of this node's clock.
	ahead paxos.Ballot
	// last is the latest poll of this round. All have one view, so that their quorums intersect.
	last poll
}

// outcome is how a step of a round ends.
type outcome uint8

const (
	carried outcome = iota
	again           // nothing of this request's can take effect, so a new round may begin
	doubtful
)

// runPaxos calls read while it has a quorum's promise and every earlier update is committed, and has the update that it
// returns, if any, chosen. read is called again if another round comes first.
func (p *proposer) runPaxos(read func(at paxos.Ballot) ([]byte, error)) (chosen []byte, err error) {
	patience, cancel := context.WithTimeout(p.ctx, contentionTimeout)
	defer cancel()
	unlock, err := p.proposers.lock(patience, p.table.Storage, p.key.Bytes)
	if err != nil {
		return nil, p.timeout()
	}
	defer unlock()
	for backoff := time.Duration(0); ; backoff = min(max(2*backoff, firstBackoff), lastBackoff) {
		step, err := p.begin()
		if step == carried && err == nil {
			if chosen, err = read(p.ballot); err == nil {
				step = p.propose(chosen)
			}
		}
		switch {
		case err != nil || step == carried:
			return chosen, err
		case step == doubtful && len(chosen) > 0:
			return nil, p.unknown()
		}
		if chosen = nil; !p.shouldRetry(patience, &p.last) && !pause(patience, rand.N(backoff+1)) || patience.Err() != nil {
			return nil, p.timeout()
		}
	}
}

func (p *proposer) timeout() error {
	if p.last.view == nil || p.last.isMet() { // it was outbid, or never had its turn
		keyspace := p.State().Schema[p.table.Keyspace]
		if keyspace == nil {
			return ErrStaleSchema
		}
		required := p.level.Required(keyspace.Replication, p.datacenter)
		return timeout(failure.Replicas{Consistency: uint16(p.level), Required: required, WriteType: p.writeType})
	}
	return p.last.shortfall(p.level, p.writeType)
}

// unknown reports a proposal that some replica may have accepted, and that a later round may therefore finish.
func (p *proposer) unknown() error {
	err := p.last.shortfall(p.level, writeCAS)
	if err.Kind == failure.WriteTimeout && p.last.refused != 0 {
		err.Kind, err.Message = failure.CASWriteUnknown, fmt.Sprintf(
			"CAS operation result is unknown - proposal accepted by %d but not a quorum.", err.Replicas.Responded)
	}
	return err
}

// begin wins a ballot under which a new update may be proposed.
func (p *proposer) begin() (outcome, error) {
	for {
		v := p.view()
		keyspace := v.keyspaceOf(p.table)
		if keyspace == nil {
			return again, ErrStaleSchema
		}
		p.last = poll{view: v, demands: v.appendWriteDemands(nil, keyspace, v.spanOf(keyspace, p.key.Token), p.terms)}
		if err := p.last.demands.Assure(p.level, v.live()); err != nil {
			return again, err
		}
		known, haveCommit := p.prepare()
		switch {
		case !p.last.isMet():
			return again, nil
		case len(known.Unfinished()) > 0:
			if p.propose(known.Unfinished()) != carried || !p.spread(paxos.Proposal{Ballot: p.ballot, Update: known.Unfinished()}) {
				return again, nil
			}
		case p.last.demands.Unmet(haveCommit) == nil || p.spread(known.Committed):
			return carried, nil
		default:
			return again, nil
		}
	}
}

// prepare returns what the replicas that promised know, and which of them have the latest commit.
func (p *proposer) prepare() (known paxos.State, haveCommit placement.Set) {
	p.ballot = max(p.replica.Clock.WriteTime()+p.ahead, p.ballot+1)
	p.canvass(kindPrepare, nil)
	for p.last.isOpen() {
		if place, state, agrees := p.hear(); agrees {
			if state.Committed.Ballot > known.Committed.Ballot {
				haveCommit = 0
			}
			if known.Merge(&state); state.Committed.Ballot == known.Committed.Ballot {
				haveCommit |= placement.Only(place)
			}
		} else if p.last.refused != 0 { // a higher ballot is about, and waiting for a silent replica would be in vain
			break
		}
	}
	return known, haveCommit
}

func (p *proposer) propose(update []byte) outcome {
	asked := p.canvass(kindPropose, update)
	// Once it has failed, the remaining answers can only show that nobody has accepted.
	for p.last.isOpen() && (len(update) > 0 || p.last.refused == 0) || p.last.agreed == 0 && p.last.pending != 0 && len(update) > 0 {
		p.hear()
	}
	switch {
	case p.last.isMet():
		return carried
	case asked&^p.last.refused&^p.last.untouched == 0:
		return again
	}
	return doubtful
}

// canvass starts a new poll of the live replicas, and returns them.
func (p *proposer) canvass(k kind, update []byte) placement.Set {
	v := p.last.view
	asked := p.last.demands.Nodes() & v.live()
	p.last = newPoll(v, p.last.demands, asked)
	body := packed.AppendBytes(packed.AppendUint(nil, uint64(p.table.Storage)), p.key.Bytes)
	c := call{kind: k, body: append(packed.AppendFixed(body, p.ballot), update...), timeout: writeTimeout}
	for place := range (asked &^ v.self).Places() {
		p.send(v, v.peers[place], c, p.last.expect(place))
	}
	if asked&v.self != 0 {
		in := &incoming{header: p.headerFor(v, k, 0), Reader: packed.Reader{Rest: c.body}}
		err := p.serveBallot(p.ctx, in)
		p.last.expect(v.nearest[0])(in.out, p.asReply(err))
	}
	return asked
}

// hear counts the next answer to a prepare or a proposal.
func (p *proposer) hear() (place int, state paxos.State, agrees bool) {
	answer := p.last.next(p.ctx, nil)
	if answer.err != nil {
		return answer.place, state, false
	}
	body := packed.Reader{Rest: answer.body}
	switch agrees, state = body.Bool(), paxos.Parse(&body); {
	case body.Err() != nil:
		p.last.failed |= placement.Only(answer.place)
		return answer.place, state, false
	case agrees:
		p.last.agreed |= placement.Only(answer.place)
	default:
		p.last.refused |= placement.Only(answer.place)
		p.ahead = max(p.ahead, state.Promised-p.replica.Clock.WriteTime())
	}
	return answer.place, state, agrees
}

// spread reports whether a quorum has a commit.
func (p *proposer) spread(commit paxos.Proposal) bool { return p.commitAt(p.level, commit) == nil }

func (p *proposer) commitAt(level placement.Consistency, commit paxos.Proposal) error {
	updates, err := parcel.ParseUpdates(commit.Update, func(schema.StorageID) *schema.Table { return p.table })
	if err != nil {
		return err
	}
	return p.replicate(p.ctx, write{terms: terms{level, p.datacenter}, updates: updates, writeType: writeSimple, ballot: commit.Ballot})
}

func (r *Ring) newProposer(ctx context.Context, query *mutation.Query, t terms, writeType string) *proposer {
	return &proposer{Ring: r, ctx: ctx, terms: t, table: query.Table, key: query.Keys[0], writeType: writeType}
}

// readSerially returns a reading whose first page was fetched within a round of Paxos.
func (r *Ring) readSerially(ctx context.Context, query *mutation.Query, t terms) (rows *reading, err error) {
	_, err = r.newProposer(ctx, query, t, "").runPaxos(func(paxos.Ballot) ([]byte, error) {
		if rows != nil {
			rows.unpin()
		}
		rows = r.newReading(ctx, query, t)
		rows.fetch()
		return nil, rows.err
	})
	return rows, err
}

func (r *Ring) compareAndSetReplicated(ctx context.Context, query *mutation.Query, t terms, commit placement.Consistency,
	decide Decision,
) error {
	p := r.newProposer(ctx, query, t, writeCAS)
	chosen, err := p.runPaxos(func(at paxos.Ballot) (encoded []byte, err error) {
		err = r.visitReading(r.newReading(ctx, query, t), query, func(rows *mutation.Cursor) error {
			updates, err := r.checked(decide)(rows, at)
			encoded = parcel.AppendUpdates(nil, mutation.Coalesce(updates))
			return err
		})
		return encoded, err
	})
	if err != nil || len(chosen) == 0 {
		return err
	}
	return p.commitAt(commit, paxos.Proposal{Ballot: p.ballot, Update: chosen})
}
