package ring

import (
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
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// contentionTimeout is how long a conditional write or a serial read goes on trying.
const contentionTimeout = 5 * time.Second

// proposer carries out the steps of a paxos.Proposer, for one request.
type proposer struct {
	*Ring
	ctx context.Context
	terms
	table *schema.Table
	key   mutation.PartitionKey
	// writeType is "" for a serial read.
	writeType string

	rules paxos.Proposer
	// last is the latest poll of this round. All have one topology, so that their quorums intersect.
	last poll
	// asked are the replicas that the latest prepare, proposal or peek was sent to.
	asked placement.Set
	// unknown is what the client is told if the request ends with its update in doubt.
	unknown error
}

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
	for patience.Err() == nil {
		step := p.rules.Begin()
		for step != paxos.Retry && step != paxos.Done && step != paxos.GiveUp {
			step, err = p.carryOut(step, read)
		}
		if step == paxos.Done {
			return p.rules.Proposal, nil
		} else if step == paxos.GiveUp || err != nil {
			return paxos.Proposal{}, p.unlessInDoubt(err)
		}
		longest := p.rules.Backoff()
		if !p.shouldRetry(patience, &p.last) {
			duty.Sleep(patience, rand.N(longest+1))
		}
	}
	return paxos.Proposal{}, p.unlessInDoubt(p.timeout())
}

// carryOut returns the next step. An error comes only with one that ends the round, and says that no other round is worth trying.
func (p *proposer) carryOut(step paxos.Step, read func(at paxos.Ballot) ([]byte, error)) (paxos.Step, error) {
	switch step {
	case paxos.Prepare:
		if err := p.aim(); err != nil {
			return p.rules.Failed(), err
		}
		promised := p.vote(rpc.VerbPrepare, p.last.Live(), paxos.Proposal{Ballot: p.rules.NextBallot(p.replica.Clock.WriteTime())})
		return p.rules.Promised(promised, p.last.demands), nil
	case paxos.Spread:
		isSpread, err := p.spreadCommit()
		if !isSpread {
			return p.rules.Failed(), err
		}
		return p.rules.Ready(), nil
	case paxos.Read:
		update, err := read(p.rules.Ballot())
		if err != nil {
			return paxos.Retry, err
		}
		return p.rules.Decided(update), nil
	case paxos.Propose:
		return p.propose(), nil
	default:
		err := p.commitAt(p.level, p.rules.Proposal)
		if err != nil {
			return p.rules.Failed(), nil //nolint:nilerr // the next round tries again
		}
		return p.rules.Begin(), nil
	}
}

func (p *proposer) unlessInDoubt(err error) error {
	if p.rules.IsInDoubt() {
		return p.unknown
	}
	return err
}

func (p *proposer) timeout() error {
	if p.last.Topology == nil || p.last.isMet() { // it was outbid, or never had its turn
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
	topo := p.cluster.Topology()
	keyspace := topo.KeyspaceOf(p.table)
	if keyspace == nil {
		return ErrStaleSchema
	}
	p.last = poll{Topology: topo, demands: appendWriteDemands(topo, nil, keyspace, topo.SpanOf(keyspace, p.key.Token), p.terms)}
	return p.last.demands.Assure(p.level, topo.Live())
}

// spreadCommit reports whether the replicas that promised now have the rows of the last commit on their disks.
func (p *proposer) spreadCommit() (bool, error) {
	topo, nodes := p.last.Topology, p.last.agreed
	query := mutation.Query{Table: p.table, Keys: []mutation.PartitionKey{p.key}, Now: p.replica.Now()}
	hasArrived := false
	err := p.repairPartition(p.ctx, topo, nodes, query, func() (bool, error) {
		synced := p.peek(rpc.VerbSyncedPeek, nodes)
		hasArrived = p.rules.IsSpread(synced, p.last.demands)
		return hasArrived, nil
	})
	if unmet, isUnmet := errors.AsType[*unmetError](err); isUnmet {
		p.last = unmet.poll
		return false, nil
	}
	if err != nil || hasArrived {
		return hasArrived, err
	}
	p.peek(rpc.VerbSyncedPeek, nodes)
	return p.last.isMet(), nil
}

// vote returns the states of those replicas, among some nodes, that agree to a prepare, a proposal or a peek. It stops at a quorum.
func (p *proposer) vote(verb rpc.Verb, nodes placement.Set, proposal paxos.Proposal) paxos.States {
	p.canvass(verb, nodes, proposal)
	agreed := paxos.States{}
	// After a refusal a higher ballot is about, and waiting for a silent replica would be in vain.
	for p.last.isOpen() && p.last.refused == 0 {
		p.hear(agreed)
	}
	return agreed
}

// peek is a vote on nothing, which no replica refuses.
func (p *proposer) peek(verb rpc.Verb, nodes placement.Set) paxos.States {
	return p.vote(verb, nodes, paxos.Proposal{})
}

func (p *proposer) propose() paxos.Step {
	wasInDoubt := p.rules.IsInDoubt()
	p.vote(rpc.VerbPropose, p.last.Live(), p.rules.Proposal)
	step := p.rules.Proposed(p.last.agreed, p.asked&^p.last.refused&^p.last.untouched, p.last.demands)
	if p.rules.IsInDoubt() && !wasInDoubt {
		p.unknown = p.describeDoubt()
	}
	return step
}

// canvass starts a new poll of the replicas among some nodes.
func (p *proposer) canvass(verb rpc.Verb, nodes placement.Set, proposal paxos.Proposal) {
	topo := p.last.Topology
	asked := p.last.demands.Nodes() & nodes
	p.last, p.asked = newPoll(topo, p.last.demands, asked), asked
	request := ballotRequest{storage: p.table.Storage, key: p.key, proposal: proposal}
	if verb == rpc.VerbPropose {
		request.proposal.IsLocal, request.earlier = p.level.IsLocal(), p.rules.History
	}
	c := rpc.Call{Verb: verb, Body: request.append(nil), Timeout: rpc.WriteTimeout}
	for place := range (asked &^ topo.Self).Places() {
		p.cluster.Send(topo, place, c, p.last.expect(place))
	}
	if asked&topo.Self != 0 {
		in := &rpc.Request{Header: rpc.Header{Verb: verb, Topology: topo.TopologyEpoch}, Reader: packed.Reader{Rest: c.Body}}
		err := p.serveBallot(p.ctx, in)
		p.last.expect(topo.Nearest[0])(in.Out, p.cluster.AsReply(err))
	}
}

// hear counts the next answer of a poll, and adds its state to agreed if it does.
func (p *proposer) hear(agreed paxos.States) {
	answer := p.last.next(p.ctx, nil)
	if answer.err != nil {
		return
	}
	body := packed.Reader{Rest: answer.body}
	agrees, cutoffs, state := body.Bool(), paxos.ParseCutoffs(&body), paxos.Parse(&body)
	if body.Err() != nil {
		p.last.failed |= placement.Only(answer.place)
		return
	}
	state.Cutoffs = cutoffs
	p.rules.Hear(&state, agrees, p.replica.Clock.WriteTime)
	if agrees {
		p.last.agreed |= placement.Only(answer.place)
		agreed[answer.place] = &state
	} else {
		p.last.refused |= placement.Only(answer.place)
	}
}

func (p *proposer) commitAt(level protocol.Consistency, commit paxos.Proposal) error {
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

func (r *Ring) compareAndSetReplicated(ctx context.Context, query *mutation.Query, t terms, commit protocol.Consistency,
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
