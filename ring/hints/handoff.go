package hints

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// Replay writes updates to all their replicas as they are now, and returns when each has them or is hinted.
type Replay func(context.Context, []mutation.Update) error

// Handoff decides what becomes of a missed write, and delivers the hints. It is safe for concurrent use.
type Handoff struct {
	cluster *membership.Cluster
	replica *replica.Replica
	duties  *duty.Group
	hints   *Store
	arrears *Arrears
	replay  Replay
	// couriers has the numbers of the nodes to which hints are being delivered.
	couriers sync.Map
	// truncations counts the calls of Truncate, for which the couriers stop.
	truncations atomic.Int32
	warnings    rate.Sometimes
}

// NewHandoff serves the calls that are its own. Deliver must be repeated as a duty.
func NewHandoff(cluster *membership.Cluster, local *replica.Replica, duties *duty.Group, arrears *Arrears, replay Replay) *Handoff {
	h := &Handoff{cluster: cluster, replica: local, duties: duties, hints: arrears.hints, arrears: arrears, replay: replay}
	h.warnings.Interval = 5 * time.Second
	cluster.Register(map[rpc.Verb]rpc.Handler{rpc.VerbSkipped: {Run: h.serveSkipped}})
	return h
}

// Hint reports whether it has stored one. If not, it has recorded arrears.
func (h *Handoff) Hint(number uint64, missed *Write) bool {
	topo, logger := h.cluster.Topology(), h.duties.Logger
	datacenter := ""
	if place := topo.PlaceOf(number); place >= 0 {
		datacenter = topo.Nodes[place].Datacenter
	}
	var why cause
	if !missed.IsReplay && h.hints.skips(number, datacenter) {
		why = skipped
	} else if err := h.hints.Add(number, missed); err == nil {
		return true
	}
	// A store that fails here cannot record a clean stop either, so its next start makes up for the loss.
	isNew, _ := h.arrears.owe([]uint64{number}, missed.Tables, why)
	if place := topo.PlaceOfPeer(number); isNew && place >= 0 && why == skipped {
		logger.Warn("A node gets no hints, as configured, and will need nodetool repair", "address", topo.AddressAt(place))
	} else if isNew && place >= 0 {
		logger.Warn("A node has missed more writes than hints hold, and will repair itself", "address", topo.AddressAt(place))
	}
	return false
}

// Deliver starts a courier for each node that can take its hints, so that a slow one holds up no other.
func (h *Handoff) Deliver() error {
	topo := h.cluster.Topology()
	var down []uint64
	for place := range topo.Down().Places() {
		down = append(down, placement.Number(topo.Nodes[place].ID))
	}
	numbers, needsSync := h.hints.review(down)
	for _, number := range numbers {
		if !h.mayDeliver(number) {
			continue
		}
		_, isRunning := h.couriers.LoadOrStore(number, true)
		if !isRunning {
			h.duties.Go((&courier{Handoff: h, number: number, budget: firstRoundBytes}).run)
		}
	}
	if needsSync {
		return h.replica.Store.Sync()
	}
	return nil
}

func (h *Handoff) mayDeliver(number uint64) bool {
	return !h.hints.Policy().IsPaused && h.truncations.Load() == 0 && takesHints(h.cluster.Topology(), number)
}

// takesHints reports whether a node's hints can be delivered. Those for a dead one wait until its heirs take writes.
func takesHints(topo *membership.Topology, number uint64) bool {
	if place := topo.PlaceOfPeer(number); place >= 0 {
		return topo.Live().Has(place)
	}
	place := topo.PlaceOf(number)
	return place < 0 || !topo.Dead.Has(place) || topo.WritesToBoth()
}

// revive returns those of the updates of a hint or a logged batch that are still worth writing.
// Only those of format 1 expire: no horizon kept the tombstones that may have come after them.
func (h *Handoff) revive(value []byte) ([]mutation.Update, error) {
	stored := packed.Reader{Rest: value}
	if expiry := clock.Seconds(stored.Fixed()); expiry < h.replica.Now() {
		return nil, stored.Err()
	}
	updates, err := codec.ParseUpdates(stored.Rest, h.replica.Store.Table)
	if errors.Is(err, codec.ErrUnknownTable) {
		err = nil
	}
	return updates, err
}

// ShareSkipped has the live nodes hold this one's new skipped arrears too. They are the ones from which the stale node
// could take the writes, and so it learns to leave those tables alone even if this node is down or gone by then.
func (h *Handoff) ShareSkipped(topo *membership.Topology) error {
	h.arrears.mutex.Lock()
	unshared := h.arrears.unshared
	h.arrears.unshared = nil
	h.arrears.mutex.Unlock()
	if len(unshared) == 0 {
		return nil
	}
	body, err := json.Marshal(unshared)
	if err != nil {
		return err
	}
	for place := range (topo.Live() &^ topo.Self).Places() {
		h.cluster.Send(topo, place, rpc.Call{Verb: rpc.VerbSkipped, Body: body}, nil)
	}
	return nil
}

func (h *Handoff) serveSkipped(_ context.Context, in *rpc.Request) error {
	var shared []arrear
	if err := in.Decode(&shared); err != nil {
		return err
	}
	for _, owed := range shared {
		if _, err := h.arrears.owe([]uint64{owed.Node}, []schema.StorageID{owed.Table}, skipped|presumed); err != nil {
			return err
		}
	}
	return h.replica.Store.SyncToDisk()
}
