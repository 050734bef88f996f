package membership

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// A node that has lost its data comes back as a stranger at the same address, or under the same name among the seeds. So
// does a new container that has been handed the address of one that was only stopped, and whose data is wanted.

// predecessor returns the member whose place the applicant takes, or nil.
func (c *Cluster) predecessor(topo *Topology, applicant *application) (*placement.Node, error) {
	place, isAsked := topo.claimedBy(applicant), applicant.Replace.IsValid()
	if place < 0 && isAsked && applicant.Replace != applicant.Node.Ring {
		return nil, failure.Configf("Cannot replace_address /%s because it doesn't exist in the ring", applicant.Replace)
	} else if place < 0 {
		return nil, nil
	}
	found := topo.Nodes[place]
	switch isUp := topo.Live().Has(place); {
	case isUp && found.Ring == applicant.Replace:
		return nil, failure.Newf(failure.Overloaded, "Cannot replace a live node: %s is up", found)
	case isUp:
		return nil, failure.Newf(failure.Overloaded, "%s has this node's address or name, and still seems to be up", found)
	case isAsked || found.IsDead:
		return found, nil
	}
	if risk := topo.riskOfReplacing(place, c.isSameFirstSeed(found, applicant)); risk != "" {
		return nil, failure.Newf(failure.Overloaded, "this node has the address or name of the member %s, which is down, and taking "+
			"its place could lose acknowledged writes: %s. Start that member again, at any address, or if its data is gone for good "+
			"start this node with --replace %s", found.ID, risk, topo.AddressAt(place))
	}
	return found, nil
}

// logSuccession says so if a node that has just been admitted takes a member's place.
func (c *Cluster) logSuccession(id uuid.UUID, isAsked bool) {
	state := c.State()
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
		c.logger.Warn("An empty node replaces a member that is down",
			"address", heir.Ring, "host_id", id, "replaced", old.ID, "because", why)
	}
}

// claimedBy returns the place of the member that the applicant asks for, or else has the name or the address of, or -1.
func (topo *Topology) claimedBy(applicant *application) int {
	const byAddress, byName, byRequest = 1, 2, 3
	claimed, strongest := -1, 0
	for place, node := range topo.Nodes {
		claim := 0
		switch address := topo.AddressAt(place); {
		case applicant.Replace.IsValid() && address == applicant.Replace.String():
			claim = byRequest
		case applicant.Replace.IsValid():
		case node.Seed != "" && node.Seed == applicant.Node.Seed:
			claim = byName
		case address == applicant.Node.Ring.String():
			claim = byAddress
		}
		// Of two members with one address, the one that is down is meant, unless it has been given up already.
		if claim > strongest || claim > 0 && claim == strongest && (topo.Nodes[claimed].IsDead || topo.Down().Has(place)) {
			claimed, strongest = place, claim
		}
	}
	return claimed
}

// isSameFirstSeed reports whether the operator calls the applicant and the member that it claims by one seed. That the
// applicant names itself first is not enough, since it may have been handed any member's address.
func (c *Cluster) isSameFirstSeed(member *placement.Node, applicant *application) bool {
	return applicant.IsFirstSeed && member.Seed == applicant.Node.Seed && (member.Seed != "" || c.discoverer.isSeed(applicant.Node.Ring))
}

// riskOfReplacing says which acknowledged writes only a member that is down may have, or is "".
func (topo *Topology) riskOfReplacing(place int, isFirstSeed bool) string {
	node, p := topo.Nodes[place], topo.peers[place]
	p.mutex.Lock()
	hasHungUp := p.downCause == connectionFailed && p.silenceAtEnd <= pingTimeout
	hasGoneSilent := p.downCause != connectionFailed && p.downCause != ""
	p.mutex.Unlock()
	// It has nothing that the others lack, or nothing any more. One that fell silent may only have been cut off.
	if node.Role == placement.Joining || node.IsVolatile && (!hasGoneSilent || isFirstSeed) {
		return ""
	}
	owed := placement.Where(topo.Nodes, func(n *placement.Node) bool {
		return slices.Contains(p.lastStatus().Owed, placement.Number(n.ID))
	})
	for _, name := range slices.Sorted(maps.Keys(topo.Schema)) {
		if len(meta.BaseTablesOf(topo.Schema[name])) == 0 {
			continue
		}
		for _, span := range topo.Layout(topo.Schema[name]) {
			switch others := span.Before &^ placement.Only(place); {
			case !span.Before.Has(place):
			case others == 0:
				return fmt.Sprintf("it is the only replica of a part of keyspace %s", name)
			case others&^topo.Live() != 0:
				return fmt.Sprintf("it shares a part of keyspace %s with %s, down too", name, topo.Names(others&^topo.Live()))
			case others&^owed == 0:
				return fmt.Sprintf("it held writes that %s had missed", topo.Names(others))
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
func (c *Cluster) checkHope(topo *Topology, applicant *application) error {
	if place := topo.claimedBy(applicant); place >= 0 && topo.Down().Has(place) {
		c.displace(topo.peers[place], topo.peers[place].lastStatus().Ring)
	}
	var lost placement.Set
	voters := c.group.Load().Standing().Voters
	for _, number := range voters {
		if p := topo.peerOf(number); p != nil && topo.Nodes[topo.PlaceOf(number)].IsVolatile && p.hasEnded() {
			lost |= placement.Only(topo.PlaceOf(number))
		}
	}
	if lost == 0 || 2*lost.Size() < len(voters) || len(topo.Nodes)-topo.Dead.Size() <= 2 {
		return nil
	}
	return failure.Configf("no node can ever join it again: that takes most of its %d voters, and %s ran with --memory and "+
		"have lost their stores. Restart all of the ring's nodes, after saving what you need with cassd copy", len(voters),
		topo.Names(lost))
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
