package repair

import (
	"errors"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// A tombstone may be purged only when every replica has it, and no older write is still on its way. So each node names
// a moment before which all that it coordinated has arrived everywhere, and the earliest of those is the ring's horizon.
// No replica purges a later tombstone, or leaves it out of a page. A node's own moment stands still while it has hints or
// arrears, and so does the last that was heard from a node that is down.
const (
	// horizonLag is how many seconds a write may take to be acknowledged or hinted, with room for clocks that differ.
	horizonLag = 12
	// absencePatience is how long a node that has been out of touch waits for the hints of one that is down.
	absencePatience = 10 * time.Second
)

// warden keeps the horizon.
type warden struct {
	*Repairer
	// reached is the horizon of this node alone.
	reached clock.Seconds
	// readings of the clock are a second or more apart. They are counted, so a process that was frozen does not pass over
	// the writes that it had in flight.
	readings []clock.Seconds
	lastRead time.Time
	// live are the numbers of the nodes that were last seen up, and reunited is when one of them last came up.
	live     []uint64
	reunited time.Time
	// held is the ring's horizon, which has not moved since that moment.
	held      clock.Seconds
	heldSince time.Time
}

func (w *warden) tend() error {
	topo := w.cluster.Topology()
	if topo.IsAlone() {
		return nil
	}
	w.replica.Store.SetHorizon(max(w.replica.Store.Horizon(), hints.Dawn))
	if err := w.noteLostCoordinators(topo); err != nil {
		return err
	}
	settled, err := w.findSettled()
	w.reached = max(w.reached, settled)
	err = errors.Join(err, w.handoff.ShareSkipped(topo), w.publish(topo))
	w.warnIfHeld(topo)
	return err
}

func (w *warden) warnIfHeld(topo *membership.Topology) {
	if horizon := w.replica.Store.Horizon(); horizon != w.held {
		w.held, w.heldSince = horizon, time.Now()
	} else if time.Since(w.heldSince) >= time.Hour {
		w.heldSince = time.Now()
		w.duties.Logger.Warn("Tombstones are being kept until every replica has them. Start or remove the nodes that are down, "+
			"and see nodetool netstats on each node", "down", topo.Names(topo.Down()))
	}
}

// findSettled returns a moment before which this node has nothing left to hand on. It looks in the order in which a write
// passes from a proposal or a batch to hints, and then to arrears, so that none slips between.
func (w *warden) findSettled() (clock.Seconds, error) {
	lagged, hasProposals := w.readClock(), false
	oldestBatch, err := w.batches.Replay()
	err = errors.Join(err, w.replica.EachAbandoned(replica.ProposerPatience, func(replica.Abandoned) bool {
		hasProposals = true
		return false
	}))
	isRepairing := len(w.upkeep) > 0 // a repair carries rows that a later tombstone must still meet
	if err != nil || hasProposals || isRepairing || !w.hints.IsEmpty() || len(w.arrears.Claims()) > 0 {
		return hints.Dawn, err
	}
	return min(lagged, oldestBatch-horizonLag), nil
}

// readClock returns the time of horizonLag readings ago.
func (w *warden) readClock() clock.Seconds {
	if time.Since(w.lastRead) >= time.Second {
		w.readings, w.lastRead = append(w.readings[max(len(w.readings)-horizonLag, 0):], w.replica.Now()), time.Now()
	}
	if len(w.readings) <= horizonLag {
		return hints.Dawn
	}
	return w.readings[0]
}

// noteLostCoordinators has this node repair itself if hints for it may be with a node that cannot deliver them: one that
// has left the ring, or that is down when this one has been out of touch.
func (w *warden) noteLostCoordinators(topo *membership.Topology) error {
	var live []uint64
	for place := range topo.Live().Places() {
		number := placement.Number(topo.Nodes[place].ID)
		if !slices.Contains(w.live, number) && topo.Nodes[place].Role != placement.Joining {
			w.reunited = time.Now()
		}
		live = append(live, number)
	}
	w.live = live
	if topo.Down() == 0 {
		w.reunited = time.Time{}
	}
	hasWaited := !w.reunited.IsZero() && time.Since(w.reunited) >= absencePatience
	if !hasWaited && w.arrears.Departure == topo.DepartureEpoch {
		return nil
	}
	w.reached = hints.Dawn
	if err := w.arrears.PresumeMissed(topo.State, w.cluster.Number()); err != nil {
		return err
	}
	w.reunited, w.arrears.Departure = time.Time{}, topo.DepartureEpoch
	return nil
}

func (w *warden) publish(topo *membership.Topology) error {
	behind, err := w.arrears.Review(func(number uint64) bool { return w.cluster.Topology().PlaceOf(number) >= 0 })
	own := membership.Horizon{At: w.reached, Topology: topo.TopologyEpoch}
	w.cluster.EditStatusQuietly(func(s *membership.Status) { s.Horizon, s.Behind = own, behind })
	// During a move a new replica may have copied a row, and not be sent its tombstone until it copies again.
	if topo.Move != nil || topo.IsRemoved() {
		return err
	}
	earliest := mutation.Never
	for place := range topo.Nodes {
		theirs := w.cluster.StatusOf(topo, place).Horizon
		if theirs.Topology != topo.TopologyEpoch {
			return err
		}
		earliest = min(earliest, theirs.At)
	}
	w.replica.Store.SetHorizon(max(w.replica.Store.Horizon(), earliest))
	return err
}
