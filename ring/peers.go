package ring

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/link"
	"github.com/cassd/cassd/ring/placement"
)

// Every node pings every other. A peer is up from its answer until its connection breaks, or it has been silent too long.
const (
	pingPeriod  = time.Second
	pingTimeout = 2 * time.Second
	longSilence = 4 * time.Second
	// raftPatience is how long a node that is behind waits for Raft, before it asks a peer for the whole state.
	raftPatience = 30 * time.Millisecond
)

// Status is what a node says of itself in each ping.
type Status struct {
	ID        uuid.UUID `json:"id"`
	ClusterID uuid.UUID `json:"cluster_id"` // zero until it has a ring
	// Stamp orders one node's statuses.
	Stamp clock.Micros `json:"stamp"`
	placement.Addresses
	// IsServing says that it takes CQL clients.
	IsServing   bool   `json:"serving"`
	Epoch       uint64 `json:"epoch"`
	SchemaEpoch uint64 `json:"schema_epoch"`
	// Settled is the latest topology in which it has done its part of a move.
	Settled   uint64   `json:"settled"`
	LoadBytes int64    `json:"load_bytes"`
	Progress  Progress `json:"progress,omitzero"`
	// Unbuilt are the views of that schema which it is still building.
	Unbuilt []schema.StorageID `json:"unbuilt,omitempty"`
	Ballots BallotStatus       `json:"ballots,omitzero"`
}

// ownStatus holds the fields of this node's Status that nothing else does.
type ownStatus struct {
	mutex    sync.Mutex
	status   Status
	failures rate.Sometimes // of other nodes' requests, in the log
}

func (r *Ring) editStatus(edit func(*Status)) {
	r.own.mutex.Lock()
	defer r.changes.raise()
	defer r.own.mutex.Unlock()
	edit(&r.own.status)
}

func (r *Ring) status() Status {
	r.own.mutex.Lock()
	defer r.own.mutex.Unlock()
	status, state := r.own.status, r.view()
	status.ID, status.ClusterID, status.Epoch, status.SchemaEpoch = r.id, state.ClusterID, state.Epoch, state.SchemaEpoch
	status.Stamp = r.replica.Clock.WriteTime()
	for _, view := range state.materialized {
		if !r.Store().IsBuilt(view) {
			status.Unbuilt = append(status.Unbuilt, view)
		}
	}
	return status
}

// statusOf returns the latest status of a member that is not dead.
func (r *Ring) statusOf(v *view, place int) Status {
	if p := v.peers[place]; p != nil {
		return p.lastStatus()
	}
	return r.status()
}

func (r *Ring) encodeStatus() []byte {
	encoded, _ := json.Marshal(r.status()) // it has nothing that JSON cannot hold
	return encoded
}

// peer is another member. It outlasts the views that it is in.
type peer struct {
	number      uint64
	quick, bulk *link.Line
	isUp        atomic.Bool

	mutex       sync.Mutex
	listed      netip.AddrPort // its address in the state, which its status overrides
	status      Status
	silentSince time.Time
}

// peerFor finds or makes a member's peer. The caller holds r.installing.
func (r *Ring) peerFor(node *placement.Node) *peer {
	p := r.peers[node.ID]
	if p == nil {
		p = &peer{number: placement.Number(node.ID), silentSince: time.Now()}
		address := func() string { return p.lastStatus().Ring.String() }
		p.quick = link.NewLine(r.network, address, func() { r.markDown(p, "its connection failed") })
		p.bulk = link.NewLine(r.network, address, func() {})
		r.peers[node.ID] = p
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listed != node.Ring {
		p.listed, p.status.Ring = node.Ring, node.Ring
	}
	return p
}

// dropFormerPeers closes those that a view does not have. The caller holds r.installing.
func (r *Ring) dropFormerPeers(v *view) {
	for id, p := range r.peers {
		if v.peerOf(p.number) == nil {
			delete(r.peers, id)
			p.close()
		}
	}
}

func (p *peer) close() {
	p.isUp.Store(false)
	p.quick.Close()
	p.bulk.Close()
}

func (p *peer) lastStatus() Status {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.status
}

func (r *Ring) markDown(p *peer, why string) {
	if p.isUp.Swap(false) {
		r.logger.Info("A node is DOWN", "address", p.lastStatus().Ring, "cause", why)
		r.changes.raise()
	}
}

// hear takes in another node's status, and returns its peer if it has one.
func (r *Ring) hear(status Status) *peer {
	v := r.view()
	if status.ClusterID != v.ClusterID {
		return nil
	}
	if status.Epoch > v.Epoch {
		r.lag(source{status.Ring.String(), placement.Number(status.ID), status.Epoch})
	}
	p := v.peerOf(placement.Number(status.ID))
	if p == nil {
		return nil
	}
	defer r.changes.raise()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if status.Stamp > p.status.Stamp || !p.isUp.Load() { // a restart may have put its clock back
		status.Client = cmp.Or(status.Client, p.status.Client) // it has none until it serves
		p.status = status
	}
	return p
}

// ping tells done whether the peer answered.
func (r *Ring) ping(v *view, p *peer, k kind, status []byte, done func(bool)) {
	r.send(v, p, call{kind: k, body: status, timeout: pingTimeout}, func(reply []byte, err error) {
		var theirs Status
		if err != nil || json.Unmarshal(reply, &theirs) != nil {
			done(false)
			return
		}
		r.hear(theirs)
		p.mutex.Lock()
		p.silentSince = time.Now()
		p.mutex.Unlock()
		if !p.isUp.Swap(true) {
			r.logger.Info("A node is UP", "address", theirs.Ring)
			r.changes.raise()
		}
		done(true)
	})
}

// greet pings some nodes, and returns those that are known to have reached the view's epoch and to see this node as up.
func (r *Ring) greet(ctx context.Context, v *view, nodes placement.Set) placement.Set {
	nodes &^= v.self | v.dead
	status, answers, greeted := r.encodeStatus(), make(chan placement.Set, nodes.Size()), v.self
	for place := range nodes.Places() {
		r.ping(v, v.peers[place], kindPing, status, func(answered bool) {
			if answered {
				answers <- placement.Only(place)
			} else {
				answers <- 0
			}
		})
	}
	for range nodes.Size() {
		select {
		case answer := <-answers:
			greeted |= answer
		case <-ctx.Done():
			return greeted
		}
	}
	return greeted
}

// Greet returns when every node that can be reached is seen as up, and sees this one so.
func (r *Ring) Greet(ctx context.Context) {
	v := r.view()
	r.greet(ctx, v, v.down()|v.live())
}

// announce sends this node's status to every peer, and waits for none.
func (r *Ring) announce() {
	v, status := r.view(), r.encodeStatus()
	for _, p := range v.peers {
		if p != nil {
			r.ping(v, p, kindPing, status, func(bool) {})
		}
	}
}

func (r *Ring) keepPinging() {
	for announced := uint64(0); r.ctx.Err() == nil; {
		load := r.Store().Statistics().FileBytes
		r.editStatus(func(s *Status) { s.LoadBytes = load })
		for _, p := range r.view().peers {
			if p != nil && p.runsOutOfPatience() {
				r.markDown(p, "it does not answer")
				p.quick.HangUp()
				p.bulk.HangUp()
			}
		}
		announced = r.State().Epoch
		r.announce()
		r.awaitFor(r.ctx, pingPeriod, func() bool { return r.State().Epoch > announced })
	}
}

// runsOutOfPatience is true once for each long silence.
func (p *peer) runsOutOfPatience() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if time.Since(p.silentSince) <= longSilence {
		return false
	}
	p.silentSince = time.Now()
	return true
}

func (r *Ring) serveEcho(_ context.Context, in *incoming) error {
	var theirs Status
	if err := in.decode(&theirs); err != nil {
		return err
	}
	r.hear(theirs)
	in.out = append(in.out, r.encodeStatus()...)
	return nil
}

func (r *Ring) servePing(ctx context.Context, in *incoming) error {
	var theirs Status
	if err := in.decode(&theirs); err != nil {
		return err
	}
	if in.epoch > r.State().Epoch { // it knows this node's number, so it is of this ring even if this node has no state yet
		r.lag(source{theirs.Ring.String(), in.from, in.epoch})
	}
	if !r.reach(ctx, in.epoch) {
		return errBehind
	}
	if p := r.hear(theirs); p != nil && !p.isUp.Load() {
		r.ping(r.view(), p, kindEcho, r.encodeStatus(), func(bool) {})
		r.awaitFor(ctx, pingTimeout/4, p.isUp.Load)
	}
	in.out = append(in.out, r.encodeStatus()...)
	return nil
}

// source is a node that has reached an epoch.
type source struct {
	address       string
	number, epoch uint64
}

func (p *peer) source(epoch uint64) source {
	return source{p.lastStatus().Ring.String(), p.number, epoch}
}

// lag has this node catch up with another, and does not wait for that.
func (r *Ring) lag(ahead source) {
	for ahead.epoch > r.State().Epoch {
		select {
		case r.lagging <- ahead:
			return
		case queued := <-r.lagging:
			if queued.epoch > ahead.epoch {
				ahead = queued
			}
		}
	}
}

func (r *Ring) keepUp() {
	for {
		select {
		case <-r.ctx.Done():
			return
		case ahead := <-r.lagging:
			if r.awaitFor(r.ctx, raftPatience, func() bool { return r.State().Epoch >= ahead.epoch }) {
				continue
			}
			// If the call fails, the next ping shows again that this node is behind.
			if state, err := r.askAt(r.ctx, ahead.address, ahead.number, call{kind: kindState, timeout: catchUpTimeout}); err == nil {
				r.catchUp(state, ahead.address)
			}
		}
	}
}
