package ring

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/placement"
)

// A node that has lost its data comes back as a stranger at the same address, or under the same name among the seeds. So
// does a new container that has been handed the address of one that was only stopped, and whose data is wanted.

// predecessor returns the member whose place the applicant takes, or nil.
func (r *Ring) predecessor(v *view, applicant *application) (*placement.Node, error) {
	place, isAsked := v.claimedBy(applicant), applicant.Replace.IsValid()
	if place < 0 && isAsked && applicant.Replace != applicant.Node.Ring {
		return nil, failure.Configf("Cannot replace_address /%s because it doesn't exist in the ring", applicant.Replace)
	} else if place < 0 {
		return nil, nil
	}
	found := v.Nodes[place]
	switch isUp := v.live().Has(place); {
	case isUp && found.Ring == applicant.Replace:
		return nil, failure.Newf(failure.Overloaded, "Cannot replace a live node: %s is up", found)
	case isUp:
		return nil, failure.Newf(failure.Overloaded, "%s has this node's address or name, and still seems to be up", found)
	case isAsked || found.IsDead:
		return found, nil
	}
	if risk := v.riskOfReplacing(place, r.isSameFirstSeed(found, applicant)); risk != "" {
		return nil, failure.Newf(failure.Overloaded, "this node has the address or name of the member %s, which is down, and taking "+
			"its place could lose acknowledged writes: %s. Start that member again, at any address, or if its data is gone for good "+
			"start this node with --replace %s", found.ID, risk, v.addressAt(place))
	}
	return found, nil
}

// logSuccession says so if a node that has just been admitted takes a member's place.
func (r *Ring) logSuccession(id uuid.UUID, isAsked bool) {
	state := r.State()
	heir := state.Node(id)
	for _, old := range state.Nodes {
		if heir == nil || !old.IsDead || !slices.Equal(old.Tokens, heir.Tokens) {
			continue
		}
		why := "it has that member's address or name, and no acknowledged write can be lost, as other replicas have them"
		if isAsked {
			why = "it was asked to"
		} else if old.IsVolatile {
			why = "it has that member's address or name, and that member's store was in memory, and has ended with it"
		}
		r.logger.Warn("An empty node replaces a member that is down",
			"address", heir.Ring, "host_id", id, "replaced", old.ID, "because", why)
	}
}

func (v *view) addressAt(place int) string {
	if p := v.peers[place]; p != nil {
		return p.lastStatus().Ring.String()
	}
	return v.Nodes[place].Ring.String()
}

// claimedBy returns the place of the member that the applicant asks for, or else has the name or the address of, or -1.
func (v *view) claimedBy(applicant *application) int {
	const byAddress, byName, byRequest = 1, 2, 3
	claimed, strongest := -1, 0
	for place, node := range v.Nodes {
		claim := 0
		switch address := v.addressAt(place); {
		case applicant.Replace.IsValid() && address == applicant.Replace.String():
			claim = byRequest
		case applicant.Replace.IsValid():
		case node.Seed != "" && node.Seed == applicant.Node.Seed:
			claim = byName
		case address == applicant.Node.Ring.String():
			claim = byAddress
		}
		// Of two members with one address, the one that is down is meant, unless it has been given up already.
		if claim > strongest || claim > 0 && claim == strongest && (v.Nodes[claimed].IsDead || v.down().Has(place)) {
			claimed, strongest = place, claim
		}
	}
	return claimed
}

// isSameFirstSeed reports whether the operator calls the applicant and the member that it claims by one seed. That the
// applicant names itself first is not enough, since it may have been handed any member's address.
func (r *Ring) isSameFirstSeed(member *placement.Node, applicant *application) bool {
	return applicant.IsFirstSeed && member.Seed == applicant.Node.Seed && (member.Seed != "" || r.contacts.isSeed(applicant.Node.Ring))
}

// riskOfReplacing says which acknowledged writes only a member that is down may have, or is "".
func (v *view) riskOfReplacing(place int, isFirstSeed bool) string {
	node, p := v.Nodes[place], v.peers[place]
	p.mutex.Lock()
	hasHungUp := p.downCause == connectionFailed && p.silenceAtEnd <= pingTimeout
	hasGoneSilent := p.downCause != connectionFailed && p.downCause != ""
	p.mutex.Unlock()
	// It has nothing that the others lack, or nothing any more. One that fell silent may only have been cut off.
	if node.Role == placement.Joining || node.IsVolatile && (!hasGoneSilent || isFirstSeed) {
		return ""
	}
	owed := placement.Where(v.Nodes, func(n *placement.Node) bool {
		return slices.Contains(p.lastStatus().Owed, placement.Number(n.ID))
	})
	for _, name := range slices.Sorted(maps.Keys(v.Schema)) {
		if len(baseTables(v.Schema[name])) == 0 {
			continue
		}
		for _, span := range v.layout(v.Schema[name]) {
			switch others := span.Before &^ placement.Only(place); {
			case !span.Before.Has(place):
			case others == 0:
				return fmt.Sprintf("it is the only replica of a part of keyspace %s", name)
			case others&^v.live() != 0:
				return fmt.Sprintf("it shares a part of keyspace %s with %s, down too", name, v.names(others&^v.live()))
			case others&^owed == 0:
				return fmt.Sprintf("it held writes that %s had missed", v.names(others))
			// The first seed's address or name is its own by the operator's word, so whatever it alone had is gone already.
			case !hasHungUp && !isFirstSeed:
				return "it was not seen to stop, and may have taken writes while the other replicas were away"
			}
		}
	}
	return ""
}

// checkHope refuses an applicant for good if most voters kept their stores in memory, and have ended. A ring of two
// outlasts its voter.
func (r *Ring) checkHope(v *view, applicant *application) error {
	if place := v.claimedBy(applicant); place >= 0 && v.down().Has(place) {
		r.displace(v.peers[place], v.peers[place].lastStatus().Ring)
	}
	var lost placement.Set
	voters := r.group.Load().Standing().Voters
	for _, number := range voters {
		if p := v.peerOf(number); p != nil && v.Nodes[v.placeOf(number)].IsVolatile && p.hasEnded() {
			lost |= placement.Only(v.placeOf(number))
		}
	}
	if lost == 0 || 2*lost.Size() < len(voters) || len(v.Nodes)-v.dead.Size() <= 2 {
		return nil
	}
	return failure.Configf("no node can ever join it again: that takes most of its %d voters, and %s ran with --memory and "+
		"have lost their stores. Restart all of the ring's nodes, after saving what you need with cassd copy", len(voters), v.names(lost))
}

// hasEnded reports whether the member's process has hung up, or is not at its address.
func (p *peer) hasEnded() bool {
	if p.isDisplaced() {
		return true
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return !p.isUp.Load() && (p.isVacant || p.downCause == connectionFailed)
}
