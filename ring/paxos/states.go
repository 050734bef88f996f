package paxos

import "github.com/cassd/cassd/ring/placement"

// States are those of the acceptors that agreed to one request, by their places in the ring.
type States map[int]*State

// AtRest returns the acceptors that have seen the end of the last round that any of them knows of.
func (states States) AtRest() placement.Set {
	known := states.merged()
	return states.where(func(_ int, s *State) bool { return s.IsAtRest(&known) })
}

// UnchangedSince returns the acceptors that cannot have voted since they had the earlier states.
func (states States) UnchangedSince(earlier States) placement.Set {
	return states.where(func(place int, s *State) bool { return !s.MayHaveVotedSince(earlier[place]) })
}

func (states States) merged() (known State) {
	for _, state := range states {
		known.Merge(state)
	}
	return known
}

func (states States) all() placement.Set { return states.where(func(int, *State) bool { return true }) }

func (states States) where(holds func(place int, state *State) bool) (acceptors placement.Set) {
	for place, state := range states {
		if holds(place, state) {
			acceptors |= placement.Only(place)
		}
	}
	return acceptors
}
