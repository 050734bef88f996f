// Package paxos has the rules by which the replicas of a partition agree on its next conditional write. It does no I/O.
// It is a part of the server, not a supported API.
//
// A round asks a quorum to promise a ballot, and then to accept a proposal under it. These must hold:
//   - A ballot is promised only if it is higher than every earlier one. Quorums intersect, so at most one round wins a
//     ballot, and ballots need no node's name.
//   - A round proposes an update of its own only if its quorum shows none unfinished, and once a quorum has the rows of the
//     last commit. So every update that was chosen earlier is among the rows that it reads.
//   - A round that changes nothing proposes the empty update. That outranks whatever a minority may have accepted, which
//     could otherwise surface after a read has missed it. It needs no commit, since nothing is left to do.
//   - An update's origin and write time are the ballot of the round that made it, and stay so if another round finishes it.
//   - A commit leaves only its ballot behind. A replica that missed it is given the rows as they are now, and never the
//     update, which may have been deleted since.
//   - An acceptor's state is on its disk before anyone acts on its vote.
package paxos

import (
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
)

// Ballot numbers a round. Zero is none.
type Ballot = clock.Micros

// Proposal is an encoded update, perhaps empty, under a ballot.
type Proposal struct {
	Ballot, Origin Ballot
	Update         []byte
	// IsLocal says that a quorum of one datacenter chooses it.
	IsLocal bool
}

// Cutoffs stand for the states that an acceptor has dropped. It has one pair for all its partitions.
type Cutoffs struct {
	// Floor is a promise for every partition.
	Floor Ballot
	// Settled says that no acceptor of the ring has an unfinished update from below it, or will accept one. So whatever was
	// chosen below it is among a quorum's rows, and a state that is all below it tells nothing.
	Settled Ballot
}

// State is what an acceptor knows of one partition. Accepted is zero unless it is later than Committed.
type State struct {
	Promised  Ballot
	Accepted  Proposal
	Committed Ballot
	History   History
	Cutoffs
}

// Promise reports whether the acceptor has promised to accept nothing below the ballot.
func (s *State) Promise(ballot Ballot) bool {
	if ballot <= s.Bar() {
		return false
	}
	s.Promised = ballot
	return true
}

// Bar is the ballot that a new round must outbid.
func (s *State) Bar() Ballot { return max(s.Promised, s.Floor) }

// Accept reports whether the acceptor has accepted the proposal, which comes with all that was chosen before it.
func (s *State) Accept(proposal Proposal, earlier History) bool {
	if proposal.Ballot < s.Bar() {
		return false
	}
	s.Merge(&State{Accepted: proposal, History: earlier})
	return true
}

// Merge adds what another acceptor knows, or a commit.
func (s *State) Merge(other *State) {
	s.Promised = max(s.Promised, other.Promised, other.Accepted.Ballot, other.Committed)
	s.Committed = max(s.Committed, other.Committed)
	s.Cutoffs = Cutoffs{Floor: max(s.Floor, other.Floor), Settled: max(s.Settled, other.Settled)}
	s.History = s.History.Merge(other.History)
	if other.Accepted.Ballot > s.Accepted.Ballot {
		s.Accepted = other.Accepted
	}
	if s.Accepted.Ballot == s.Committed && s.IsUnfinished() {
		s.History = s.History.Merge(History{Origins: []Ballot{s.Accepted.Origin}})
	}
	if s.Accepted.Ballot <= s.Committed || s.Accepted.Ballot < s.Settled {
		s.Accepted = Proposal{}
	}
	s.History.Forgotten = max(s.History.Forgotten, s.Settled)
}

// IsUnfinished reports whether Accepted is an update that may have been chosen and not committed.
func (s *State) IsUnfinished() bool { return len(s.Accepted.Update) > 0 }

// IsObsolete reports whether the cutoffs say all that the state does.
func (s *State) IsObsolete() bool { return s.Promised < s.Settled || s.Promised == 0 }

// HasCommit reports whether an acceptor needs no rows for the last commit in known, the merged states of a quorum. It needs
// none if a quorum is known to have them, as it is once a later round has gone as far as to propose.
func (s *State) HasCommit(known *State) bool {
	return s.Committed >= known.Committed || known.Committed < known.Settled || known.Accepted.Ballot > known.Committed
}

// IsAtRest reports whether an acceptor has seen the end of the last round in known, the merged states of a quorum. If a
// quorum has, nothing is under way, and its rows can be read without a round.
func (s *State) IsAtRest(known *State) bool {
	return known.IsObsolete() || s.Committed == known.Promised || s.Accepted.Ballot == known.Promised && !s.IsUnfinished()
}

// MayHaveVotedSince compares a state with one that the same acceptor had earlier. A vote since then was above the earlier bar,
// so it still shows unless it has expired.
func (s *State) MayHaveVotedSince(earlier *State) bool {
	return s.Promised > earlier.Promised || s.Settled > earlier.Bar()
}

// Append appends the state's stored form, which leaves out the cutoffs. Ballots take eight bytes, and an update follows its
// length. The empty update stands where format 1 had the commit's, and ended.
//
//	| Promised | Accepted.Ballot | Accepted.Update | Committed | empty update | Accepted.Origin | Accepted.IsLocal | History |
func (s *State) Append(dst []byte) []byte {
	dst = packed.AppendFixed(dst, s.Promised)
	dst = packed.AppendBytes(packed.AppendFixed(dst, s.Accepted.Ballot), s.Accepted.Update)
	dst = packed.AppendBytes(packed.AppendFixed(dst, s.Committed), nil)
	return s.History.Append(packed.AppendBool(packed.AppendFixed(dst, s.Accepted.Origin), s.Accepted.IsLocal))
}

// Parse is the inverse of Append, and takes all that is left. The state shares the reader's bytes. One of format 1 has the
// commit's update, which is passed over, and ends there.
func Parse(r *packed.Reader) State {
	s := State{Promised: Ballot(r.Fixed()), Accepted: Proposal{Ballot: Ballot(r.Fixed()), Update: r.Bytes()}, Committed: Ballot(r.Fixed())}
	r.Bytes()
	if r.More() {
		s.Accepted.Origin, s.Accepted.IsLocal, s.History = Ballot(r.Fixed()), r.Bool(), ParseHistory(r)
	}
	return s
}

// Append appends the cutoffs' stored form.
func (c Cutoffs) Append(dst []byte) []byte {
	return packed.AppendFixed(packed.AppendFixed(dst, c.Floor), c.Settled)
}

// ParseCutoffs is the inverse of Append.
func ParseCutoffs(r *packed.Reader) Cutoffs {
	return Cutoffs{Floor: Ballot(r.Fixed()), Settled: Ballot(r.Fixed())}
}
