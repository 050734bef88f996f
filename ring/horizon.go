package ring

import (
	"errors"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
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
	// dawn is the horizon that keeps every tombstone.
	dawn clock.Seconds = 1
	// absencePatience is how long a node that has been out of touch waits for the hints of one that is down.
	absencePatience = 10 * time.Second
)

// Horizon is a node's own. It counts only in its topology, since a departure can leave the node with arrears.
type Horizon struct {
	At       clock.Seconds `json:"at"`
	Topology uint64        `json:"topology"`
}

func (r *Ring) startHealing() {
	r.hasLogged.Store(true)
	r.repeat("Delivering hints", r.deliverHints)
	r.repeat("Completing logged batches", (&warden{Ring: r, reached: dawn}).tend)
	r.repeat("Repairing missed writes", (&mender{Ring: r}).mend)
}

// warden keeps the horizon.
type warden struct {
	*Ring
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
	v := w.view()
	if v.IsAlone() {
		return nil
	}
	w.Store().SetHorizon(max(w.Store().Horizon(), dawn))
	if err := w.noteLostCoordinators(v); err != nil {
		return err
	}
	settled, err := w.findSettled()
	w.reached = max(w.reached, settled)
	err = errors.Join(err, w.shareSkipped(v), w.publish(v))
	w.warnIfHeld(v)
	return err
}

func (w *warden) warnIfHeld(v *view) {
	if horizon := w.Store().Horizon(); horizon != w.held {
		w.held, w.heldSince = horizon, time.Now()
	} else if time.Since(w.heldSince) >= time.Hour {
		w.heldSince = time.Now()
		w.logger.Warn("Tombstones are being kept until every replica has them. Start or remove the nodes that are down, "+
			"and see nodetool netstats on each node", "down", v.names(v.down()))
	}
}

// findSettled returns a moment before which this node has nothing left to hand on. It looks in the order in which a write
// passes from a proposal or a batch to hints, and then to arrears, so that none slips between.
func (w *warden) findSettled() (clock.Seconds, error) {
	lagged, hasProposals := w.readClock(), false
	oldestBatch, err := w.replayBatches()
	err = errors.Join(err, w.replica.EachAbandoned(proposerPatience, func(replica.Abandoned) bool {
		hasProposals = true
		return false
	}))
	isRepairing := len(w.upkeep) > 0 // a repair carries rows that a later tombstone must still meet
	if err != nil || hasProposals || isRepairing || !w.hints.isEmpty() || len(w.arrears.claims()) > 0 {
		return dawn, err
	}
	return min(lagged, oldestBatch-horizonLag), nil
}

// readClock returns the time of horizonLag readings ago.
func (w *warden) readClock() clock.Seconds {
	if time.Since(w.lastRead) >= time.Second {
		w.readings, w.lastRead = append(w.readings[max(len(w.readings)-horizonLag, 0):], w.now()), time.Now()
	}
	if len(w.readings) <= horizonLag {
		return dawn
	}
	return w.readings[0]
}

// noteLostCoordinators has this node repair itself if hints for it may be with a node that cannot deliver them: one that
// has left the ring, or that is down when this one has been out of touch.
func (w *warden) noteLostCoordinators(v *view) error {
	var live []uint64
	for place := range v.live().Places() {
		number := placement.Number(v.Nodes[place].ID)
		if !slices.Contains(w.live, number) && v.Nodes[place].Role != placement.Joining {
			w.reunited = time.Now()
		}
		live = append(live, number)
	}
	w.live = live
	if v.down() == 0 {
		w.reunited = time.Time{}
	}
	hasWaited := !w.reunited.IsZero() && time.Since(w.reunited) >= absencePatience
	if !hasWaited && w.arrears.departure == v.DepartureEpoch {
		return nil
	}
	w.reached = dawn
	if err := w.presumeMissed(v, placement.Number(w.id)); err != nil {
		return err
	}
	w.reunited, w.arrears.departure = time.Time{}, v.DepartureEpoch
	return nil
}

func (w *warden) publish(v *view) error {
	behind, err := w.reviewArrears()
	w.own.mutex.Lock() // not editStatus, which would wake this duty again
	w.own.status.Horizon, w.own.status.Behind = Horizon{w.reached, v.TopologyEpoch}, behind
	w.own.mutex.Unlock()
	// During a move a new replica may have copied a row, and not be sent its tombstone until it copies again.
	if v.Move != nil || v.isRemoved() {
		return err
	}
	earliest := mutation.Never
	for place := range v.Nodes {
		theirs := w.statusOf(v, place).Horizon
		if theirs.Topology != v.TopologyEpoch {
			return err
		}
		earliest = min(earliest, theirs.At)
	}
	w.Store().SetHorizon(max(w.Store().Horizon(), earliest))
	return err
}
