package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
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
	// history is all that any replica has told of.
	history paxos.History

	// inDoubt is this request's update, if some replica may have accepted it. No other is proposed until its fate is known,
	// and if that is never learnt, the client is given unknown.
	inDoubt paxos.Proposal
	unknown error
}

// states are those of the replicas that agreed, by place.
type states map[int]*paxos.State

func (all states) merged() (known paxos.State) {
	for _, state := range all {
		known.Merge(state)
	}
	return known
}

func (all states) where(holds func(place int, state *paxos.State) bool) (nodes placement.Set) {
	for place, state := range all {
		if holds(place, state) {
			nodes |= placement.Only(place)
		}
	}
	return nodes
}

// outcome is how a proposal ends.
type outcome uint8

const (
	carried outcome = iota
	refused         // by all, so it can never take effect
	doubtful
)

// runPaxos calls read while it has a quorum's promise and every earlier update is committed, and has the update that it
// returns, if any, chosen. read is called again if another round comes first.
func (p *proposer) runPaxos(read func(at paxos.Ballot) ([]byte, error)) (paxos.Proposal, error) {
	patience, cancel := context.WithTimeout(p.ctx, contentionTimeout)
	defer cancel()
	unlock, err := p.proposers.lock(patience, p.table.Storage, p.key.Bytes)
	if err != nil {
		return paxos.Proposal{}, p.timeout()
	}
	defer unlock()
	for backoff := time.Duration(0); patience.Err() == nil; backoff = min(max(2*backoff, firstBackoff), lastBackoff) {
		chosen, err := p.round(read)
		if chosen != nil {
			return *chosen, nil
		} else if err != nil {
			return paxos.Proposal{}, cmp.Or(p.unknown, err)
		}
		if p.unknown != nil { // the round that outbid this one is given time to end, and so to decide
			backoff = max(backoff, firstBackoff)
		}
		if !p.shouldRetry(patience, &p.last) {
			pause(patience, rand.N(backoff+1))
		}
	}
	return paxos.Proposal{}, cmp.Or(p.unknown, p.timeout())
}

// round returns this request's proposal once that has been chosen, and neither it nor an error if another round is needed.
func (p *proposer) round(read func(at paxos.Ballot) ([]byte, error)) (*paxos.Proposal, error) {
	mayPropose, err := p.begin()
	if p.unknown != nil {
		switch p.history.FateOf(p.inDoubt.Origin) {
		case paxos.Chosen:
			return &p.inDoubt, nil
		case paxos.Forgotten:
			return nil, p.unknown
		case paxos.Outranked:
			p.unknown = nil
		case paxos.Undecided: // a replica outside the quorum may still have it, so it must be outranked
			if mayPropose && p.propose(paxos.Proposal{Ballot: p.ballot}) == carried {
				p.unknown = nil
			}
			return nil, err
		}
	}
	if !mayPropose {
		return nil, err
	}
	update, err := read(p.ballot)
	if err != nil {
		return nil, err
	}
	proposal := paxos.Proposal{Ballot: p.ballot, Origin: p.ballot, Update: update}
	switch outcome := p.propose(proposal); {
	case outcome == carried:
		return &proposal, nil
	case outcome == doubtful && len(update) > 0:
		p.inDoubt, p.unknown = proposal, p.describeDoubt()
	}
	return nil, nil
}

func (p *proposer) timeout() error {
	if p.last.view == nil || p.last.isMet() { // it was outbid, or never had its turn
		keyspace := p.State().Schema[p.table.Keyspace]
		if keyspace == nil {
			return ErrStaleSchema
		}
		required := placement.Required(p.level, keyspace.Replication, p.datacenter)
		return timeout(failure.Replicas{Consistency: uint16(p.level), Required: required, WriteType: p.writeType})
	}
	return p.last.shortfall(p.level, p.writeType)
}

// describeDoubt reports a proposal that some replica may have accepted, and that a later round may therefore finish.
func (p *proposer) describeDoubt() error {
	err := p.last.shortfall(p.level, writeCAS)
	if err.Kind == failure.WriteTimeout && p.last.refused != 0 {
		err.Kind, err.Message = failure.CASWriteUnknown, fmt.Sprintf(
			"CAS operation result is unknown - proposal accepted by %d but not a quorum.", err.Replicas.Responded)
	}
	return err
}

// aim finds the partition's replicas, for a new round.
func (p *proposer) aim() error {
	v := p.view()
	keyspace := v.keyspaceOf(p.table)
	if keyspace == nil {
		return ErrStaleSchema
	}
	p.last = poll{view: v, demands: v.appendWriteDemands(nil, keyspace, v.spanOf(keyspace, p.key.Token), p.terms)}
	return p.last.demands.Assure(p.level, v.live())
}

// begin reports whether it has won a ballot under which a new update may be proposed.
func (p *proposer) begin() (bool, error) {
	for p.unknown == nil || p.history.FateOf(p.inDoubt.Origin) != paxos.Chosen {
		if err := p.aim(); err != nil {
			return false, err
		}
		promised := p.prepare()
		if !p.last.isMet() {
			return false, nil
		}
		known := promised.merged()
		p.history = p.history.Merge(known.History)
		if !known.IsUnfinished() {
			p.history = p.history.Whole()
			return p.spreadCommit(promised, &known)
		}
		again := paxos.Proposal{Ballot: p.ballot, Origin: known.Accepted.Origin, Update: known.Accepted.Update}
		if p.propose(again) != carried {
			return false, nil
		}
		p.history = p.history.Merge(paxos.History{Origins: []paxos.Ballot{again.Origin}})
		if p.commitAt(p.level, again) != nil {
			return false, nil //nolint:nilerr // the next round tries again
		}
	}
	return false, nil
}

// spreadCommit reports whether a quorum has the rows of the last commit on its disks. The next proposal ends all memory of
// that commit, and may be accepted by other replicas than these.
func (p *proposer) spreadCommit(promised states, known *paxos.State) (bool, error) {
	quorumHasIt := func(all states) bool {
		return p.last.demands.Unmet(all.where(func(_ int, s *paxos.State) bool { return s.HasCommit(known) })) == nil
	}
	if quorumHasIt(promised) {
		return true, nil
	}
	v, nodes := p.last.view, p.last.agreed
	query := mutation.Query{Table: p.table, Keys: []mutation.PartitionKey{p.key}, Now: p.now()}
	hasArrived := false
	err := p.repairPartition(p.ctx, v, nodes, query, func() (bool, error) {
		hasArrived = quorumHasIt(p.peek(kindSyncedPeek, nodes))
		return hasArrived, nil
	})
	if unmet, isUnmet := errors.AsType[*unmetError](err); isUnmet {
		p.last = unmet.poll
		return false, nil
	}
	if err != nil || hasArrived {
		return hasArrived, err
	}
	p.peek(kindSyncedPeek, nodes)
	return p.last.isMet(), nil
}

// prepare returns the states of the replicas that promised.
func (p *proposer) prepare() states {
	p.ballot = max(p.replica.Clock.WriteTime()+p.ahead, p.ballot+1)
	p.canvass(kindPrepare, p.last.live(), &paxos.Proposal{Ballot: p.ballot})
	promised := states{}
	// After a refusal a higher ballot is about, and waiting for a silent replica would be in vain.
	for p.last.isOpen() && p.last.refused == 0 {
		p.hear(promised)
	}
	return promised
}

func (p *proposer) propose(proposal paxos.Proposal) outcome {
	asked := p.canvass(kindPropose, p.last.live(), &proposal)
	for p.last.isOpen() && p.last.refused == 0 {
		p.hear(states{})
	}
	switch {
	case p.last.isMet():
		return carried
	case asked&^p.last.refused&^p.last.untouched == 0:
		return refused
	}
	return doubtful
}

// canvass starts a new poll of the replicas among some nodes, and returns them. A peek has no proposal.
func (p *proposer) canvass(k kind, nodes placement.Set, proposal *paxos.Proposal) placement.Set {
	v := p.last.view
	asked := p.last.demands.Nodes() & nodes
	p.last = newPoll(v, p.last.demands, asked)
	request := ballotRequest{storage: p.table.Storage, key: p.key, proposal: *cmp.Or(proposal, &paxos.Proposal{})}
	if k == kindPropose {
		request.proposal.IsLocal, request.earlier = p.level.IsLocal(), p.history
	}
	c := call{kind: k, body: request.append(nil), timeout: writeTimeout}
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

// hear counts the next answer of a poll, and adds its state to agreed if it does.
func (p *proposer) hear(agreed states) {
	answer := p.last.next(p.ctx, nil)
	if answer.err != nil {
		return
	}
	body := packed.Reader{Rest: answer.body}
	agrees, marks, state := body.Bool(), paxos.ParseMarks(&body), paxos.Parse(&body)
	if body.Err() != nil {
		p.last.failed |= placement.Only(answer.place)
		return
	}
	state.Marks, p.history = marks, p.history.Merge(state.History)
	if agrees {
		p.last.agreed |= placement.Only(answer.place)
		agreed[answer.place] = &state
	} else {
		p.last.refused |= placement.Only(answer.place)
		p.ahead = max(p.ahead, state.Bar()-p.replica.Clock.WriteTime())
	}
}

func (p *proposer) commitAt(level placement.Consistency, commit paxos.Proposal) error {
	updates, err := codec.ParseUpdates(commit.Update, func(schema.StorageID) *schema.Table { return p.table })
	if err != nil {
		return err
	}
	return p.replicate(p.ctx, write{
		terms: terms{level, p.datacenter}, updates: updates, writeType: writeSimple,
		ballot: commit.Ballot, isLocalCommit: p.level.IsLocal(),
	})
}

func (r *Ring) newProposer(ctx context.Context, table *schema.Table, key mutation.PartitionKey, t terms, writeType string) *proposer {
	return &proposer{Ring: r, ctx: ctx, terms: t, table: table, key: key, writeType: writeType}
}

func (r *Ring) compareAndSetReplicated(ctx context.Context, query *mutation.Query, t terms, commit placement.Consistency,
	decide Decision,
) error {
	p := r.newProposer(ctx, query.Table, query.Keys[0], t, writeCAS)
	chosen, err := p.runPaxos(func(at paxos.Ballot) (encoded []byte, err error) {
		err = r.visitReading(r.newReading(ctx, query, t), query, func(rows *mutation.Cursor) error {
			updates, err := r.checked(decide)(rows, at)
			encoded = codec.AppendUpdates(nil, mutation.Coalesce(updates))
			return err
		})
		return encoded, err
	})
	if err != nil || len(chosen.Update) == 0 {
		return err
	}
	return p.commitAt(commit, chosen)
}
