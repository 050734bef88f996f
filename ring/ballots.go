package ring

import (
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/replica"
)

// Paxos states expire in three steps. Each replica finishes the rounds that it has accepted and whose proposers have gone.
// It then promises a floor for all partitions, and says in its status below which ballot it has nothing unfinished. Below the
// least of those, every state is dropped. A member that is down holds that back, since only a later state can outrank what it
// may have accepted.
const (
	expiryPeriod = 5 * time.Second
	// floorLag keeps the floor below the rounds that are under way. It is counted from the ring's slowest clock: the floor
	// never falls, so one that followed a fast clock would postdate every conditional write, and hide later plain ones.
	floorLag = 10 * time.Second
)

// finishAbandonedRounds finishes each at its own level. A wider quorum might outrank a local round with another datacenter's.
func (r *Ring) finishAbandonedRounds() error {
	return r.replica.EachAbandoned(replica.ProposerPatience, func(round replica.Abandoned) bool {
		level := protocol.Serial
		if round.IsLocal {
			level = protocol.LocalSerial
		}
		p := r.newProposer(r.duties.Context(), round.Table, round.Key, termsOf(r.cluster.Topology(), level), writeCAS)
		_, _ = p.runPaxos(func(paxos.Ballot) ([]byte, error) { return nil, nil }) // if too few are up, the next pass tries again
		return r.duties.Context().Err() == nil
	})
}

// expirer is the duty that drops Paxos states.
type expirer struct {
	*Ring
	lastRun time.Time
}

func (e *expirer) expireBallots() error {
	if time.Since(e.lastRun) < expiryPeriod {
		return nil
	}
	e.lastRun = time.Now()
	topo, own := e.cluster.Topology(), e.cluster.Status().Ballots
	own.HasAny = e.replica.HasBallots()
	isWanted, settled, slowest := own.HasAny, own.ClearBelow, e.replica.Clock.WriteTime()
	for place := range topo.Nodes {
		if !topo.Dead.Has(place) {
			status := e.cluster.StatusOf(topo, place)
			theirs := status.Ballots
			isWanted, settled, slowest = isWanted || theirs.HasAny, min(settled, theirs.ClearBelow), min(slowest, status.Stamp)
			if theirs.Topology != topo.TopologyEpoch {
				settled = 0
			}
		}
	}
	if isWanted && topo.Move == nil && topo.Down() == 0 {
		floor := slowest - paxos.Ballot(floorLag.Microseconds())
		clearBelow, err := e.replica.RaiseCutoffs(paxos.Cutoffs{Floor: floor, Settled: settled})
		if err != nil {
			return err
		}
		own.ClearBelow, own.Topology = clearBelow, topo.TopologyEpoch
		if err := e.replica.DropObsoleteBallots(e.duties.Context()); err != nil {
			return err
		}
	}
	e.cluster.EditStatus(func(s *membership.Status) { s.Ballots = own })
	return nil
}
