package ring

import (
	"context"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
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

// serveBallot answers with whether this replica agrees, which to a peek it always does, and with its marks and its state.
// A refusal, like an acceptance, leaves out what has been accepted.
func (r *Ring) serveBallot(_ context.Context, in *incoming) error {
	request := parseBallotRequest(&in.Reader)
	if in.Err() != nil {
		return in.Err()
	}
	table := r.Store().Table(request.storage)
	if err := r.checkProposal(table, request.key, request.proposal.Update); err != nil {
		return err
	}
	hasVoted := false
	err := r.replica.Vote(table, request.key, in.topology, func(state *paxos.State) bool {
		switch in.kind {
		case kindPrepare:
			hasVoted = state.Promise(request.proposal.Ballot)
		case kindPropose:
			hasVoted = state.Accept(request.proposal, request.earlier)
		}
		shown, agrees := *state, hasVoted || in.kind == kindPeek || in.kind == kindSyncedPeek
		if !agrees || in.kind == kindPropose {
			shown.Accepted = paxos.Proposal{}
		}
		in.out = shown.Append(shown.Marks.Append(packed.AppendBool(in.out, agrees)))
		return hasVoted
	})
	if err != nil || !hasVoted && in.kind != kindSyncedPeek {
		return err
	}
	return r.Store().SyncToDisk()
}

// checkProposal refuses an update that is not of that partition alone.
func (r *Ring) checkProposal(table *schema.Table, key mutation.PartitionKey, encoded []byte) error {
	switch {
	case table == nil:
		return codec.ErrUnknownTable
	case !codec.IsKeyOf(table, key):
		return packed.ErrMalformed
	case len(encoded) == 0:
		return nil
	}
	updates, err := r.parseSound(encoded, false)
	if err == nil && (len(updates) != 1 || updates[0].Table.Storage != table.Storage || updates[0].Key.Compare(key) != 0) {
		return packed.ErrMalformed
	}
	return err
}

// addressed returns the form of a write's call that is for that node.
func (w *write) addressed(c call, to *placement.Node) call {
	if w.isLocalCommit && to.Datacenter != w.datacenter {
		c.kind = kindForeignCommit
	}
	return c
}

// serveCommit takes only a promise from another datacenter's commit, so that later writes here have later times. As a commit
// it would outrank what this datacenter has chosen, and its round never saw.
func (r *Ring) serveCommit(_ context.Context, in *incoming) error {
	learnt := paxos.State{Promised: paxos.Ballot(in.Fixed())}
	if in.kind == kindCommit {
		learnt.Committed = learnt.Promised
	}
	return r.commit(&learnt, in.Rest, in.topology)
}

func (r *Ring) commit(learnt *paxos.State, update []byte, topology uint64) error {
	err := untilCurrent(func() error {
		updates, err := r.parseSound(update, false)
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
	return r.Store().SyncToDisk()
}
