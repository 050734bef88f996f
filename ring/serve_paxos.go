package ring

import (
	"context"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// ballotRequest is a prepare, a proposal or a peek.
type ballotRequest struct {
	storage  schema.StorageID
	key      mutation.PartitionKey
	proposal paxos.Proposal // that of a prepare has only a ballot
	earlier  paxos.History
}

func (b *ballotRequest) append(dst []byte) []byte {
	dst = packed.AppendBytes(packed.AppendUint(dst, uint64(b.storage)), b.key.Bytes)
	dst = packed.AppendFixed(packed.AppendFixed(dst, b.proposal.Ballot), b.proposal.Origin)
	return append(b.earlier.Append(packed.AppendBool(dst, b.proposal.IsLocal)), b.proposal.Update...)
}

func parseBallotRequest(r *packed.Reader) (b ballotRequest) {
	b.storage, b.key = schema.StorageID(r.Uint()), mutation.PartitionKeyOf(r.Bytes())
	b.proposal.Ballot, b.proposal.Origin = paxos.Ballot(r.Fixed()), paxos.Ballot(r.Fixed())
	b.proposal.IsLocal, b.earlier = r.Bool(), paxos.ParseHistory(r)
	b.proposal.Update = r.Rest
	return b
}

// serveBallot answers with whether this replica agrees, which to a peek it always does, and with its cutoffs and its state.
// A refusal, like an acceptance, leaves out what has been accepted.
func (r *Ring) serveBallot(_ context.Context, in *rpc.Request) error {
	request := parseBallotRequest(&in.Reader)
	if in.Err() != nil {
		return in.Err()
	}
	table := r.replica.Store.Table(request.storage)
	if err := r.replica.CheckProposal(table, request.key, request.proposal.Update); err != nil {
		return err
	}
	hasVoted := false
	err := r.replica.Vote(table, request.key, in.Topology, func(state *paxos.State) bool {
		switch in.Verb {
		case rpc.VerbPrepare:
			hasVoted = state.Promise(request.proposal.Ballot)
		case rpc.VerbPropose:
			hasVoted = state.Accept(request.proposal, request.earlier)
		}
		shown, agrees := *state, hasVoted || in.Verb == rpc.VerbPeek || in.Verb == rpc.VerbSyncedPeek
		if !agrees || in.Verb == rpc.VerbPropose {
			shown.Accepted = paxos.Proposal{}
		}
		in.Out = shown.Append(shown.Cutoffs.Append(packed.AppendBool(in.Out, agrees)))
		return hasVoted
	})
	if err != nil || !hasVoted && in.Verb != rpc.VerbSyncedPeek {
		return err
	}
	return r.replica.Store.SyncToDisk()
}

// serveCommit takes only a promise from another datacenter's commit, so that later writes here have later times. As a commit
// it would outrank what this datacenter has chosen, and its round never saw.
func (r *Ring) serveCommit(_ context.Context, in *rpc.Request) error {
	learnt := paxos.State{Promised: paxos.Ballot(in.Fixed())}
	if in.Verb == rpc.VerbCommit {
		learnt.Committed = learnt.Promised
	}
	return r.commit(&learnt, in.Rest, in.Topology)
}

func (r *Ring) commit(learnt *paxos.State, update []byte, topology uint64) error {
	err := replica.UntilCurrent(func() error {
		updates, err := r.replica.ParseSound(update, false)
		if err != nil {
			return err
		} else if len(updates) != 1 {
			return packed.ErrMalformed
		}
		return r.replica.Learn(updates[0].Table, updates[0].Key, topology, learnt, updates)
	})
	if err != nil {
		return err
	}
	return r.replica.Store.SyncToDisk()
}
