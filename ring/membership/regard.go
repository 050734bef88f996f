package membership

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// response answers a ping or a probe: the answerer's status, and what it knows that the caller cannot.
type response struct {
	Status
	// YourMark is the latest that it has heard from the caller's store.
	YourMark Mark `json:"your_mark,omitzero"`
	// YourTwin is where another process answers under the caller's ID.
	YourTwin netip.AddrPort `json:"your_twin,omitzero"`
	// IsRebuff says that it does not take the caller for the member.
	IsRebuff bool `json:"rebuff,omitempty"`
	// CannotCall says that it has tried the caller's address in vain.
	CannotCall bool `json:"cannot_call,omitempty"`
	// Hearsay is about the nodes that the caller misses, by their numbers.
	Hearsay map[uint64]hearsay `json:"hearsay,omitempty"`
}

type hearsay struct {
	// Address is zero unless the node has been heard from in the answerer's run.
	Address netip.AddrPort `json:"address,omitzero"`
	Mark    Mark           `json:"mark,omitzero"`
}

func (p *peer) hearsay() hearsay {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.status.Run == 0 {
		return hearsay{Mark: p.mark}
	}
	return hearsay{p.status.Ring, p.mark}
}

func (c *Cluster) respondTo(caller *Status) *response {
	answer, topo := &response{Status: c.Status(), Hearsay: map[uint64]hearsay{}}, c.Topology()
	if caller.ClusterID != topo.ClusterID {
		return answer
	}
	if p := topo.peerOf(placement.Number(caller.ID)); p != nil {
		p.mutex.Lock()
		answer.YourMark = p.mark
		if p.isUp.Load() && p.status.isRivalOf(caller) && !caller.History.includes(p.mark) {
			answer.YourTwin = p.status.Ring
		}
		p.mutex.Unlock()
	}
	for _, number := range caller.Missing {
		if p := topo.peerOf(number); p != nil {
			answer.Hearsay[number] = p.hearsay()
		}
	}
	return answer
}

// respond lets no node that has ended pass for a live one, lest its twin give way to it too.
func (c *Cluster) respond(in *rpc.Request, answer *response) error {
	if c.Fate() != nil {
		return failure.Newf(failure.Overloaded, "it is stopping")
	}
	encoded, err := json.Marshal(answer)
	in.Out = append(in.Out, encoded...)
	return err
}

// heed acts on the response of a node of this ring, and reports whether that accepts this one.
func (c *Cluster) heed(answer *response) bool {
	if !c.Status().History.includes(answer.YourMark) {
		if answer.YourTwin.IsValid() {
			c.sealFate(secondCopy(answer.YourTwin))
		}
		c.sealFate(outdatedCopy(fmt.Sprintf("the node at %s has seen a later state of it", answer.Ring)))
		return false
	}
	if answer.YourTwin.IsValid() {
		c.discoverer.twinReports.Add(1)
		c.discoverer.addLead(answer.YourTwin, toTwin)
	}
	for number, heard := range answer.Hearsay {
		p := c.Topology().peerOf(number)
		if p == nil || p.isUp.Load() {
			continue
		}
		p.mutex.Lock()
		c.rememberMark(p, heard.Mark)
		hasMoved := heard.Address.IsValid() && heard.Address != p.status.Ring
		p.mutex.Unlock()
		if hasMoved {
			c.discoverer.addLead(heard.Address, toMember)
		}
	}
	return !answer.IsRebuff
}

// screen returns the response for a caller that is not who it claims to be, or nil.
func (c *Cluster) screen(ctx context.Context, caller *Status) *response {
	if topo := c.Topology(); topo.Epoch > 0 && caller.ClusterID != topo.ClusterID {
		return c.respondTo(caller)
	}
	twin, p := c.findTwin(ctx, caller), c.Topology().peerOf(placement.Number(caller.ID))
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	isImpostor := p.isImpostor(caller)
	p.mutex.Unlock()
	if !isImpostor && !twin.IsValid() {
		return nil
	}
	rebuff := c.respondTo(caller)
	rebuff.YourTwin, rebuff.IsRebuff = twin, true
	return rebuff
}

// isImpostor reports whether a status is that of an outdated copy, or of a second process beside one that is up. The
// caller holds p.mutex.
func (p *peer) isImpostor(status *Status) bool {
	return status.Run != p.status.Run && (!status.History.includes(p.mark) || p.isUp.Load() && p.status.isRivalOf(status))
}

// findTwin returns the address of a process that still answers for the member which the caller claims to be. If the one
// that this node knows does not, it makes way.
func (c *Cluster) findTwin(ctx context.Context, caller *Status) netip.AddrPort {
	topo := c.Topology()
	p := topo.peerOf(placement.Number(caller.ID))
	if p == nil || !p.isUp.Load() {
		return netip.AddrPort{}
	}
	known := p.lastStatus()
	if !known.isRivalOf(caller) {
		return netip.AddrPort{}
	}
	answers := make(chan bool, 1)
	c.ping(topo, p, rpc.VerbEcho, c.encodeStatus(), func(answered bool) { answers <- answered })
	select {
	case answered := <-answers:
		if answered && p.lastStatus().Run == known.Run { // a call that waits for a connection follows the member to a new address
			return known.Ring
		}
	case <-time.After(pingTimeout / 4):
	case <-ctx.Done():
		return known.Ring
	}
	if p.lastStatus().Run == known.Run {
		c.markDown(p, "it does not answer, and has been started elsewhere")
	}
	return netip.AddrPort{}
}

// missTwin is for a twin that a peer has told of, and that does not answer. It may just have given way. If a peer still
// tells of it, the ring has chosen it.
func (d *discoverer) missTwin(ctx context.Context, address netip.AddrPort) {
	before := d.twinReports.Load()
	d.Greet(ctx)
	if d.twinReports.Load() > before {
		d.sealFate(secondCopy(address))
	}
}

// isRivalOf reports whether two statuses of one member may come from processes that both run.
func (s *Status) isRivalOf(other *Status) bool {
	return s.Run != 0 && s.Run != other.Run && s.Ring != other.Ring
}

// outranksTwin says which of two processes under one ID goes on: the one that serves, then the one with the later store,
// then the one that started first.
func (s *Status) outranksTwin(other *Status) bool {
	knowsOther, isKnown := s.History.includes(other.History.latest()), other.History.includes(s.History.latest())
	switch {
	case s.IsServing != other.IsServing:
		return s.IsServing
	case knowsOther != isKnown:
		return knowsOther
	case s.Started != other.Started:
		return s.Started < other.Started
	}
	return s.Run < other.Run
}
