package paxos

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/ring/placement"
)

// A script fixes the order of all messages between some proposers and three acceptors. Each line is
//
//	PROPOSER STEP ACCEPTORS [ARGUMENT] -> NEXT
//
// STEP must be what the proposer has asked for. Its messages reach only ACCEPTORS, such as 12, and the others stay silent. NEXT
// is what the proposer must ask for then. An update is a letter, and - is the empty one. A read's argument is SEEN/UPDATE: the
// updates that it must find among the rows, and the one that it then decides on. A chosen update may be committed after "done".
// The line "expire" has every acceptor drop its state, as they do once the ring has settled all earlier ballots.
//
//nolint:dupword // one line ends with an update, and the next begins with its proposer
var scripts = map[string]string{
	"one after the other": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 12     -> done a
		a commit  123    -> done a
		b prepare 23     -> read
		b read    23 a/b -> propose b
		b propose 23     -> done b`,

	"the first of a race wins if it proposes in time": `
		a prepare 123    -> read
		a read    12 -/a -> propose a
		a propose 12     -> done a
		b prepare 23     -> propose a
		b propose 23     -> commit a
		b commit  23     -> prepare
		b prepare 23     -> read
		b read    23 a/- -> propose -
		b propose 23     -> done -`,

	"the second wins if it prepares in time, and the first is in no doubt": `
		a prepare 123    -> read
		b prepare 123    -> read
		a read    12 -/a -> propose a
		b read    23 -/b -> propose b
		a propose 123    -> retry
		b propose 23     -> done b
		b commit  123    -> done b
		a prepare 12     -> read
		a read    12 b/- -> propose -`,

	"a proposal that another round finishes is not made again": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		b prepare 12     -> propose a
		b propose 23     -> commit a
		b commit  23     -> prepare
		a prepare 3      -> done a`,

	"a proposer finishes its own proposal": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		a prepare 12     -> propose a in doubt
		a propose 12     -> commit a in doubt
		a commit  12     -> done a`,

	"a proposal that a later one has outranked is decided afresh": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		b prepare 23     -> read
		b read    23 -/b -> propose b
		b propose 23     -> done b
		b commit  23     -> done b
		c prepare 23     -> read
		c read    23 b/- -> propose -
		c propose 23     -> done -
		a prepare 12     -> read
		a read    12 b/x -> propose x`,

	"a proposer outranks its own proposal before it makes another": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		a prepare 23     -> propose - in doubt
		a propose 2      -> retry in doubt
		a prepare 23     -> propose - in doubt
		a propose 23     -> retry
		b prepare 12     -> read
		b read    12 -/b -> propose b`,

	"a read outranks what it has missed": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		b prepare 23     -> read
		b read    23 -/- -> propose -
		b propose 23     -> done -
		c prepare 12     -> read
		c read    12 -/- -> propose -`,

	"an empty proposal leaves no doubt": `
		a prepare 12     -> read
		a read    12 -/- -> propose -
		a propose 1      -> retry`,

	"a missed commit reaches a quorum before the next read": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 12     -> done a
		a commit  1      -> done a
		b prepare 13     -> spread
		b spread  1      -> retry
		b prepare 13     -> spread
		b spread  13     -> read
		b read    23 a/b -> propose b`,

	"a round that cannot finish an earlier update makes none of its own": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 12     -> done a
		b prepare 2      -> retry
		b prepare 23     -> propose a
		b propose 3      -> retry
		b prepare 23     -> propose a
		b propose 23     -> commit a
		b commit  3      -> retry`,

	"a doubt that outlasts the acceptors' states is never settled": `
		a prepare 12     -> read
		a read    12 -/a -> propose a
		a propose 1      -> retry in doubt
		b prepare 12     -> propose a
		b propose 123    -> commit a
		b commit  123    -> prepare
		expire
		a prepare 12     -> give up in doubt`,

	"a proposal that comes after the expiry of its promises is refused": `
		a prepare 123    -> read
		a read    12 -/a -> propose a
		expire
		a propose 123    -> retry
		a prepare 12     -> read`,
}

var (
	majority  = placement.Demands{{Among: 0b111, Required: 2}}
	stepNames = map[Step]string{
		Prepare: "prepare", Spread: "spread", Read: "read", Propose: "propose", Commit: "commit",
		Retry: "retry", Done: "done", GiveUp: "give up",
	}
)

type stage struct {
	*testing.T
	clock     Ballot
	acceptors [3]State
	rows      [3]string
}

type actor struct {
	Proposer
	next Step
}

func TestScripts(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		t.Run(name, func(t *testing.T) {
			s, actors := &stage{T: t}, map[string]*actor{"a": {}, "b": {}, "c": {}}
			for line := range strings.Lines(strings.TrimSpace(scripts[name])) {
				s.clock += 10
				command, wanted, _ := strings.Cut(strings.TrimSpace(line), " -> ")
				words := strings.Fields(command)
				if words[0] == "expire" {
					expired := State{Cutoffs: Cutoffs{Floor: s.clock, Settled: s.clock}}
					expired.Merge(&State{})
					s.acceptors = [3]State{expired, expired, expired}
					continue
				}
				a := actors[words[0]]
				s.play(a, words[1], words[2], words[len(words)-1])
				if got := a.String(); got != wanted {
					t.Fatalf("%s -> %s, and not %s", command, got, wanted)
				}
			}
		})
	}
}

func (a *actor) String() string {
	text := stepNames[a.next]
	if a.next == Propose || a.next == Commit || a.next == Done {
		text += " " + letters(string(a.Proposal.Update))
	}
	if a.IsInDoubt() && a.next != Done {
		text += " in doubt"
	}
	return text
}

func letters(updates string) string {
	if updates == "" {
		return "-"
	}
	return string(slices.Compact(slices.Sorted(slices.Values([]byte(updates)))))
}

func (s *stage) play(a *actor, step, acceptors, argument string) {
	var reached placement.Set
	rows := ""
	for _, digit := range acceptors {
		reached, rows = reached|placement.Only(int(digit-'1')), rows+s.rows[digit-'1']
	}
	if a.next == Retry {
		a.next = a.Begin()
	}
	switch {
	case a.next == Done && step == "commit":
		s.commit(a, reached)
		return
	case step != stepNames[a.next]:
		s.Fatalf("the script has %s where the proposer asks for %s", step, a)
	}
	switch a.next {
	case Prepare:
		ballot := a.NextBallot(s.clock)
		promised, _ := s.ask(a, reached, func(state *State) bool { return state.Promise(ballot) })
		a.next = a.Promised(promised, majority)
	case Propose:
		accepted, refused := s.ask(a, reached, func(state *State) bool { return state.Accept(a.Proposal, a.History) })
		a.next = a.Proposed(accepted.all(), 0b111&^refused, majority)
	case Read:
		seen, update, _ := strings.Cut(argument, "/")
		if letters(rows) != seen {
			s.Fatalf("the read sees %s, and not %s", letters(rows), seen)
		}
		a.next = a.Decided([]byte(strings.Trim(update, "-")))
	case Spread:
		for place := range reached.Places() {
			s.rows[place] = rows
		}
		a.next = a.after(reached, a.Ready)
	default:
		s.commit(a, reached)
		a.next = a.after(reached, a.Begin)
	}
}

func (a *actor) after(reached placement.Set, succeeded func() Step) Step {
	if majority.Unmet(reached) != nil {
		return a.Failed()
	}
	return succeeded()
}

func (s *stage) ask(a *actor, reached placement.Set, vote func(*State) bool) (agreed States, refused placement.Set) {
	agreed = States{}
	for place := range reached.Places() {
		agrees := vote(&s.acceptors[place])
		state := s.acceptors[place]
		a.Hear(&state, agrees, func() Ballot { return s.clock })
		if agrees {
			agreed[place] = &state
		} else {
			refused |= placement.Only(place)
		}
	}
	return agreed, refused
}

func (s *stage) commit(a *actor, reached placement.Set) {
	for place := range reached.Places() {
		s.acceptors[place].Merge(&State{Committed: a.Proposal.Ballot})
		s.rows[place] += string(a.Proposal.Update)
	}
}

func TestASlowClockOutbidsWhatRefusedIt(t *testing.T) {
	var p Proposer
	first := p.NextBallot(100)
	p.Hear(&State{Promised: 5000}, false, func() Ballot { return 110 })
	if second, third := p.NextBallot(120), p.NextBallot(120); first != 100 || second != 5010 || third != 5011 {
		t.Errorf("the ballots are %d, %d and %d", first, second, third)
	}
}

func TestBackoffDoublesUpToItsBound(t *testing.T) {
	var p Proposer
	for _, wanted := range []int64{0, 2, 4, 8, 16, 32, 64, 100, 100} {
		if got := p.Backoff(); got.Milliseconds() != wanted {
			t.Fatalf("the backoff is %s, and not %d ms", got, wanted)
		}
	}
}
