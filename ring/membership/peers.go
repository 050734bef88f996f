package membership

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
	PingPeriod  = time.Second
	pingTimeout = 2 * time.Second
	longSilence = 4 * time.Second
	// raftPatience is how long a node that is behind waits for Raft, before it asks a peer for the whole state.
	raftPatience = 30 * time.Millisecond
)

// peer is another member. It outlasts the topologies that it is in.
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
	answered     time.Time      // unlike silentSince, only an answer moves it
	mark         Mark           // the latest of its store
	deafSince    time.Time      // from when it has said that it cannot call this node, or zero
	downCause    string         // why it last went down in this run, or ""
	silenceAtEnd time.Duration  // how long it had not answered by then
	isVacant     bool           // the last call found no ring port
	lostAddress  netip.AddrPort // where something else has answered
}

// peerFor finds or makes a member's peer. The caller holds c.installing.
func (c *Cluster) peerFor(node *placement.Node) *peer {
	p := c.peers[node.ID]
	if p == nil {
		p = &peer{number: placement.Number(node.ID), silentSince: time.Now()}
		p.mark = c.markOf(p.number)
		address := func() string { return p.lastStatus().Ring.String() }
		p.quick = rpc.NewClient(c.network, address, func() { c.markDown(p, connectionFailed) })
		p.bulk = rpc.NewClient(c.network, address, func() {})
		c.peers[node.ID] = p
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listed != node.Addresses && !p.isUp.Load() {
		p.status.Addresses = node.Addresses
	}
	p.listed = node.Addresses
	return p
}

// dropFormerPeers closes those that a topology does not have. The caller holds c.installing.
func (c *Cluster) dropFormerPeers(topo *Topology) {
	for id, p := range c.peers {
		if topo.peerOf(p.number) == nil {
			delete(c.peers, id)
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

func (p *peer) lastAnswer() time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.answered
}

const connectionFailed = "its connection failed"

func (c *Cluster) markDown(p *peer, why string) {
	p.mutex.Lock()
	wasUp := p.isUp.Swap(false)
	if wasUp {
		p.downCause, p.silenceAtEnd, p.deafSince = why, time.Since(p.silentSince), time.Time{}
	}
	p.mutex.Unlock()
	if wasUp {
		c.logger.Info("A node is DOWN", "address", p.lastStatus().Ring, "cause", why)
		c.duties.Notify()
	}
}

// hear takes in another node's status, and returns its peer if it is that of a member. An impostor's counts for nothing.
func (c *Cluster) hear(status Status) *peer {
	topo := c.Topology()
	if status.ClusterID != topo.ClusterID {
		return nil
	}
	p := topo.peerOf(placement.Number(status.ID))
	if p != nil {
		isMember := c.record(p, status)
		if !isMember {
			return nil
		}
	}
	if status.Epoch > topo.Epoch {
		c.lag(source{status.Ring.String(), placement.Number(status.ID), status.Epoch})
	}
	if p != nil && status.IsUsed {
		_ = c.markUsed() // it fails only in a store that is at its end
	}
	return p
}

func (c *Cluster) record(p *peer, status Status) (isMember bool) {
	p.mutex.Lock()
	old := p.status
	if p.isImpostor(&status) {
		p.mutex.Unlock()
		return false
	}
	c.rememberMark(p, status.History.latest())
	if status.Run != old.Run || status.Stamp > old.Stamp {
		if !status.Client.IsValid() { // it has none until it serves
			status.Client = clientAfterMove(old.Addresses, status.Ring)
		}
		p.status = status
	}
	hasMoved, isFeigningDeath := p.status.Ring != old.Ring, p.status.IsFeigningDeath
	p.mutex.Unlock()
	if isFeigningDeath {
		c.markDown(p, "its gossip is disabled")
	}
	if hasMoved {
		p.redirect()
	}
	c.duties.Notify()
	return true
}

// isAcceptedBy keeps a store that may be an outdated copy out of Raft, towards a peer that has not judged it yet.
func (c *Cluster) isAcceptedBy(p *peer) bool { return c.wasEmpty || p != nil && p.hasAccepted.Load() }

// ping tells done whether the peer answered, and each of the two takes the other for the member that it claims to be.
func (c *Cluster) ping(topo *Topology, p *peer, verb rpc.Verb, status []byte, done func(bool)) {
	address := p.lastStatus().Ring
	c.send(topo, p, rpc.Call{Verb: verb, Body: status, Timeout: pingTimeout}, func(reply []byte, err error) {
		var answer response
		if err == nil {
			err = json.Unmarshal(reply, &answer)
		}
		if err == nil && answer.ClusterID != topo.ClusterID && answer.ClusterID != uuid.Nil {
			err = rpc.ErrStranger
		}
		if err != nil {
			c.noteFailure(p, address, err)
			done(false)
			return
		}
		// A node that has just been admitted may have no state yet.
		isMutual := answer.ClusterID == uuid.Nil || c.heed(&answer) && c.hear(answer.Status) != nil
		if !isMutual {
			done(false)
			return
		}
		c.markUp(p, &answer, verb == rpc.VerbPing)
		done(true)
	})
}

// markUp takes in an answer. Only that to a ping says whether the peer can call back.
func (c *Cluster) markUp(p *peer, answer *response, isToPing bool) {
	p.mutex.Lock()
	p.silentSince, p.isVacant, p.lostAddress = time.Now(), false, netip.AddrPort{}
	if isToPing && !answer.CannotCall {
		p.deafSince = time.Time{}
	} else if isToPing && p.deafSince.IsZero() {
		p.deafSince = p.silentSince
	}
	p.hasAccepted.Store(true)
	comesUp := false
	if !p.status.IsFeigningDeath {
		p.answered, comesUp = p.silentSince, !p.isUp.Swap(true)
	}
	p.mutex.Unlock()
	if comesUp {
		c.logger.Info("A node is UP", "address", answer.Ring)
		c.duties.Notify()
	}
}

// greet pings some nodes, and returns those that are known to have reached the topology's epoch and to see this node as up.
func (c *Cluster) greet(ctx context.Context, topo *Topology, nodes placement.Set) placement.Set {
	nodes &^= topo.Self | topo.Dead
	status, answers, greeted := c.encodeStatus(), make(chan placement.Set, nodes.Size()), topo.Self
	for place := range nodes.Places() {
		c.ping(topo, topo.peers[place], rpc.VerbPing, status, func(answered bool) {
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
func (c *Cluster) Greet(ctx context.Context) {
	topo := c.Topology()
	c.greet(ctx, topo, topo.Down()|topo.Live())
}

// Announce sends this node's status to every peer, and waits for none.
func (c *Cluster) Announce() {
	topo, status := c.Topology(), c.encodeStatus()
	for _, p := range topo.peers {
		if p != nil {
			c.ping(topo, p, rpc.VerbPing, status, func(bool) {})
		}
	}
}

func (c *Cluster) keepPinging() {
	for announced := uint64(0); c.duties.Context().Err() == nil; {
		load := c.store.Statistics().FileBytes
		c.EditStatus(func(s *Status) { s.LoadBytes = load })
		for _, p := range c.Topology().peers {
			isLost := p != nil && p.runsOutOfPatience()
			if isLost {
				c.markDown(p, "it does not answer")
				p.quick.HangUp()
				p.bulk.HangUp()
			}
		}
		announced = c.State().Epoch
		c.Announce()
		c.duties.AwaitFor(c.duties.Context(), PingPeriod, func() bool { return c.State().Epoch > announced })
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

func (c *Cluster) serveEcho(_ context.Context, in *rpc.Request) error {
	var theirs Status
	if err := in.Decode(&theirs); err != nil {
		return err
	}
	c.hear(theirs)
	return c.respond(in, c.respondTo(&theirs))
}

func (c *Cluster) servePing(ctx context.Context, in *rpc.Request) error {
	var theirs Status
	if err := in.Decode(&theirs); err != nil {
		return err
	}
	if rebuff := c.screen(ctx, &theirs); rebuff != nil {
		return c.respond(in, rebuff)
	}
	// It knows this node's number, so it is of this ring even if this node has no state yet.
	c.lag(source{theirs.Ring.String(), in.From, in.Epoch})
	if !c.Reach(ctx, in.Epoch) {
		return errBehind
	}
	c.discoverer.followIfUnknown(&theirs)
	p := c.hear(theirs)
	isMissed := func() bool { return p != nil && !p.isUp.Load() && !theirs.IsFeigningDeath }
	if isMissed() {
		c.ping(c.Topology(), p, rpc.VerbEcho, c.encodeStatus(), func(bool) {})
		c.duties.AwaitFor(ctx, pingTimeout/4, p.isUp.Load)
	}
	answer := c.respondTo(&theirs)
	answer.CannotCall, answer.IsRebuff = isMissed(), p == nil && c.Topology().peerOf(in.From) != nil
	return c.respond(in, answer)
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
func (c *Cluster) lag(ahead source) {
	for ahead.epoch > c.State().Epoch {
		select {
		case c.lagging <- ahead:
			return
		case queued := <-c.lagging:
			if queued.epoch > ahead.epoch {
				ahead = queued
			}
		}
	}
}

func (c *Cluster) keepUp() {
	for {
		select {
		case <-c.duties.Context().Done():
			return
		case ahead := <-c.lagging:
			if c.duties.AwaitFor(c.duties.Context(), raftPatience, func() bool { return c.State().Epoch >= ahead.epoch }) {
				continue
			}
			// If the call fails, the next ping shows again that this node is behind.
			request := rpc.Call{Verb: rpc.VerbState, Timeout: catchUpTimeout}
			if state, err := c.askAt(c.duties.Context(), ahead.address, ahead.number, request); err == nil {
				c.CatchUp(state, ahead.address)
			}
		}
	}
}
