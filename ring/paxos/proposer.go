package paxos

import (
	"time"

	"github.com/cassd/cassd/ring/placement"
)

// Step is what a proposer has its coordinator do next. The coordinator reports how it went, and is given the next one:
//
//	Prepare ──► Spread ──► Read ──► Propose ──► Done      Spread only if a quorum lacks the last commit
//	  ▲  └────► Propose ──► Commit ─┐                     to finish an update that an earlier round left
//	  └─────────────────────────────┘
//
// A step that falls short leads to Retry. If that leaves the request's own update with some acceptors, it is in doubt, and no
// other is proposed until its fate is known. So a request takes effect at most once.
type Step uint8

// The steps, each with the method that takes its result. Failed takes that of a Prepare, a Spread or a Commit that fell short.
const (
	Prepare Step = iota // ask for promises of NextBallot: Promised
	Spread              // give the rows of the last commit to the acceptors that promised: Ready
	Read                // read the partition at a quorum, and decide on an update: Decided
	Propose             // ask that Proposal be accepted, with History: Proposed
	Commit              // commit Proposal, which an earlier round made: Begin
	Retry               // wait for up to Backoff: Begin
	Done                // Proposal is the request's own, and is chosen
	GiveUp              // nobody can tell any more whether the request's update was chosen
)

// A round that is outbid waits for a random time, up to a bound that doubles from the first of these to the second.
const firstBackoff, lastBackoff = 2 * time.Millisecond, 100 * time.Millisecond

// purpose is why a round proposes.
type purpose uint8

const (
	toDecide  purpose = iota // the request's own update
	toFinish                 // one that an earlier round left unfinished
	toOutrank                // the empty update, against the one in doubt
)

// Proposer is the coordinator's side of one request. The zero value is ready for Begin.
type Proposer struct {
	// Proposal is the subject of the current step.
	Proposal Proposal
	// History is all that any acceptor has told of.
	History History

	purpose purpose
	ballot  Ballot
	// ahead is how far the highest ballot that has been seen was ahead of the coordinator's clock.
	ahead Ballot
	// known is the merged states of the quorum that promised.
	known State
	// inDoubt is the request's update, while some acceptor may have it and its fate is unknown.
	inDoubt *Proposal
	backoff time.Duration
}

// Begin starts a round, unless the request's update is known to be chosen.
func (p *Proposer) Begin() Step {
	if p.IsInDoubt() && p.History.FateOf(p.inDoubt.Origin) == Chosen {
		return p.resolve(false)
	}
	return Prepare
}

// NextBallot returns the ballot of a Prepare. It is above every one that this proposer has used, or been refused for.
func (p *Proposer) NextBallot(now Ballot) Ballot {
	p.ballot = max(now+p.ahead, p.ballot+1)
	return p.ballot
}

// Hear must be given the state in every answer that is counted, to whatever request. Only a refusal reads the clock.
func (p *Proposer) Hear(state *State, agrees bool, now func() Ballot) {
	p.History = p.History.Merge(state.History)
	if !agrees {
		p.ahead = max(p.ahead, state.Bar()-now())
	}
}

// Promised takes the states of the acceptors that promised. All the steps up to the next Prepare must count the same
// quorum, so that their majorities intersect.
func (p *Proposer) Promised(promised States, quorum placement.Demands) Step {
	if quorum.Unmet(promised.all()) != nil {
		return p.Failed()
	}
	p.known = promised.merged()
	p.History = p.History.Merge(p.known.History)
	if p.known.IsUnfinished() {
		return p.propose(toFinish, p.known.Accepted.Origin, p.known.Accepted.Update)
	}
	p.History = p.History.Whole()
	if !p.IsSpread(promised, quorum) {
		return Spread
	}
	return p.Ready()
}

// IsSpread reports whether a quorum has the rows of the last commit. It must before anything is proposed, since that ends
// all memory of the commit, and may be accepted by other acceptors than those that promised.
func (p *Proposer) IsSpread(states States, quorum placement.Demands) bool {
	return quorum.Unmet(states.where(func(_ int, s *State) bool { return s.HasCommit(&p.known) })) == nil
}

// Ready says that a quorum has the rows of the last commit on its disks.
func (p *Proposer) Ready() Step { return p.resolve(true) }

// Failed says that the round has ended before it could propose anything new. What it heard may still settle a doubt.
func (p *Proposer) Failed() Step { return p.resolve(false) }

// resolve settles the doubt first, if there is one and the history can.
func (p *Proposer) resolve(mayPropose bool) Step {
	if p.IsInDoubt() {
		switch p.History.FateOf(p.inDoubt.Origin) {
		case Chosen:
			p.Proposal = *p.inDoubt
			return Done
		case Forgotten:
			return GiveUp
		case Outranked:
			p.inDoubt = nil
		case Undecided:
		}
	}
	switch {
	case !mayPropose:
		return Retry
	case p.IsInDoubt(): // an acceptor outside the quorum may still have it
		return p.propose(toOutrank, 0, nil)
	}
	return Read
}

// Decided takes the request's update, which is empty if it changes nothing. Its write time must be Ballot.
func (p *Proposer) Decided(update []byte) Step { return p.propose(toDecide, p.ballot, update) }

// Ballot is that of the current round.
func (p *Proposer) Ballot() Ballot { return p.ballot }

func (p *Proposer) propose(why purpose, origin Ballot, update []byte) Step {
	p.purpose, p.Proposal = why, Proposal{Ballot: p.ballot, Origin: origin, Update: update}
	return Propose
}

// Proposed takes the acceptors that accepted, and those that may have: all that were asked, but for any that refused or
// that the proposal is known not to have reached.
func (p *Proposer) Proposed(accepted, mayHave placement.Set, quorum placement.Demands) Step {
	isChosen := quorum.Unmet(accepted) == nil
	switch {
	case p.purpose == toFinish && isChosen:
		p.History = p.History.Merge(History{Origins: []Ballot{p.Proposal.Origin}})
		return Commit
	case p.purpose == toFinish:
		return p.Failed()
	case p.purpose == toOutrank && isChosen:
		p.inDoubt = nil
	case p.purpose == toDecide && isChosen:
		return Done
	case p.purpose == toDecide && mayHave != 0 && len(p.Proposal.Update) > 0:
		p.inDoubt = new(p.Proposal)
	}
	return Retry
}

// IsInDoubt reports whether the request's update may yet take effect, so that no error may say that it did not.
func (p *Proposer) IsInDoubt() bool { return p.inDoubt != nil }

// Backoff returns the longest wait of a Retry, and doubles the next one.
func (p *Proposer) Backoff() time.Duration {
	longest := p.backoff
	if p.IsInDoubt() { // the round that outbid this one is given time to end, and so to decide
		longest = max(longest, firstBackoff)
	}
	p.backoff = min(max(2*longest, firstBackoff), lastBackoff)
	return longest
}
