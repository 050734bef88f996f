package ring

import (
	"context"
	"encoding/json"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// Every node pings every other. A peer is up from its answer until its connection breaks, or it has been silent too long.
const (
	pingPeriod  = time.Second
	pingTimeout = 2 * time.Second
	longSilence = 4 * time.Second
	// raftPatience is how long a node that is behind waits for Raft, before it asks a peer for the whole state.
	raftPatience = 30 * time.Millisecond
)

// peer is another member. It outlasts the views that it is in.
type peer struct {
	number      uint64
	quick, bulk *rpc.Client
	isUp        atomic.Bool
	// hasAccepted says that it has answered this run, and taken it for the member.
	hasAccepted atomic.Bool

	mutex        sync.Mutex
	listed       placement.Addresses // those in the state, which its status overrides
	status       Status
	silentSince  time.Time
	mark         Mark           // the latest of its store
	deafSince    time.Time      // from when it has said that it cannot call this node, or zero
	downCause    string         // why it last went down in this run, or ""
	silenceAtEnd time.Duration  // how long it had not answered by then
	isVacant     bool           // the last call found no ring port
	lostAddress  netip.AddrPort // where something else has answered
}

// peerFor finds or makes a member's peer. The caller holds r.installing.
func (r *Ring) peerFor(node *placement.Node) *peer {
	p := r.peers[node.ID]
	if p == nil {
		p = &peer{number: placement.Number(node.ID), silentSince: time.Now()}
		p.mark = r.markOf(p.number)
		address := func() string { return p.lastStatus().Ring.String() }
		p.quick = rpc.NewClient(r.network, address, func() { r.markDown(p, connectionFailed) })
		p.bulk = rpc.NewClient(r.network, address, func() {})
		r.peers[node.ID] = p
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listed != node.Addresses && !p.isUp.Load() {
		p.status.Addresses = node.Addresses
	}
	p.listed = node.Addresses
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

const connectionFailed = "its connection failed"

func (r *Ring) markDown(p *peer, why string) {
	p.mutex.Lock()
	wasUp := p.isUp.Swap(false)
	if wasUp {
		p.downCause, p.silenceAtEnd, p.deafSince = why, time.Since(p.silentSince), time.Time{}
	}
	p.mutex.Unlock()
	if wasUp {
		r.logger.Info("A node is DOWN", "address", p.lastStatus().Ring, "cause", why)
		r.changes.raise()
	}
}

// hear takes in another node's status, and returns its peer if it is that of a member. An impostor's counts for nothing.
func (r *Ring) hear(status Status) *peer {
	v := r.view()
	if status.ClusterID != v.ClusterID {
		return nil
	}
	p := v.peerOf(placement.Number(status.ID))
	if p != nil && !r.record(p, status) {
		return nil
	}
	if status.Epoch > v.Epoch {
		r.lag(source{status.Ring.String(), placement.Number(status.ID), status.Epoch})
	}
	if p != nil && status.IsUsed {
		_ = r.markUsed() // it fails only in a store that is at its end
	}
	return p
}

func (r *Ring) record(p *peer, status Status) (isMember bool) {
	p.mutex.Lock()
	old := p.status
	if p.isImpostor(&status) {
		p.mutex.Unlock()
		return false
	}
	r.rememberMark(p, status.History.latest())
	if status.Run != old.Run || status.Stamp > old.Stamp {
		if !status.Client.IsValid() { // it has none until it serves
			status.Client = clientAfterMove(old.Addresses, status.Ring)
		}
		p.status = status
	}
	hasMoved := p.status.Ring != old.Ring
	p.mutex.Unlock()
	if hasMoved {
		p.redirect()
	}
	r.changes.raise()
	return true
}

// isAcceptedBy keeps a store that may be an outdated copy out of Raft, towards a peer that has not judged it yet.
func (r *Ring) isAcceptedBy(p *peer) bool { return r.wasEmpty || p != nil && p.hasAccepted.Load() }

// ping tells done whether the peer answered, and each of the two takes the other for the member that it claims to be.
func (r *Ring) ping(v *view, p *peer, k kind, status []byte, done func(bool)) {
	address := p.lastStatus().Ring
	r.send(v, p, call{kind: k, body: status, timeout: pingTimeout}, func(reply []byte, err error) {
		var answer response
		if err == nil {
			err = json.Unmarshal(reply, &answer)
		}
		if err == nil && answer.ClusterID != v.ClusterID && answer.ClusterID != uuid.Nil {
			err = errStranger
		}
		if err != nil {
			r.noteFailure(p, address, err)
			done(false)
			return
		}
		// A node that has just been admitted may have no state yet.
		if answer.ClusterID != uuid.Nil && (!r.heed(&answer) || r.hear(answer.Status) == nil) {
			done(false)
			return
		}
		r.markUp(p, &answer, k == kindPing)
		done(true)
	})
}

// markUp takes in an answer. Only that to a ping says whether the peer can call back.
func (r *Ring) markUp(p *peer, answer *response, isToPing bool) {
	p.mutex.Lock()
	p.silentSince, p.isVacant, p.lostAddress = time.Now(), false, netip.AddrPort{}
	if isToPing && !answer.CannotCall {
		p.deafSince = time.Time{}
	} else if isToPing && p.deafSince.IsZero() {
		p.deafSince = p.silentSince
	}
	p.mutex.Unlock()
	p.hasAccepted.Store(true)
	if !p.isUp.Swap(true) {
		r.logger.Info("A node is UP", "address", answer.Ring)
		r.changes.raise()
	}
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
	return r.respond(in, r.respondTo(&theirs))
}

func (r *Ring) servePing(ctx context.Context, in *incoming) error {
	var theirs Status
	if err := in.decode(&theirs); err != nil {
		return err
	}
	if rebuff := r.screen(ctx, &theirs); rebuff != nil {
		return r.respond(in, rebuff)
	}
	// It knows this node's number, so it is of this ring even if this node has no state yet.
	r.lag(source{theirs.Ring.String(), in.from, in.epoch})
	if !r.reach(ctx, in.epoch) {
		return errBehind
	}
	r.followIfUnknown(&theirs)
	p := r.hear(theirs)
	if p != nil && !p.isUp.Load() {
		r.ping(r.view(), p, kindEcho, r.encodeStatus(), func(bool) {})
		r.awaitFor(ctx, pingTimeout/4, p.isUp.Load)
	}
	answer := r.respondTo(&theirs)
	answer.CannotCall, answer.IsRebuff = p != nil && !p.isUp.Load(), p == nil && r.view().peerOf(in.from) != nil
	return r.respond(in, answer)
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
