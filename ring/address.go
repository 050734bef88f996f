package ring

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// An address is not an identity: this node's may change or be of no use to its peers, and a member's may pass to a stranger.
const (
	watchPeriod = 500 * time.Millisecond
	// callbackPatience is how long a peer may fail to reach this node, which reaches it, before that is reported.
	callbackPatience = 2 * time.Second
)

// keepWatch follows addresses, and logs each warning when it arises.
func (r *Ring) keepWatch() {
	for known := []string(nil); pause(r.ctx, watchPeriod); {
		r.relocate()
		r.findStrangers(r.ctx)
		warnings := r.Warnings()
		for _, warning := range warnings {
			if !slices.Contains(known, warning) {
				r.logger.Warn(warning)
			}
		}
		known = warnings
	}
}

// Warnings returns what is wrong with this node's place in its ring, each as sentences without the last full stop.
func (r *Ring) Warnings() (warnings []string) {
	if split := r.splitWarning(); split != "" {
		warnings = append(warnings, split)
	}
	if deaf := r.cannotCallBack(); deaf != 0 {
		warnings = append(warnings, fmt.Sprintf("This node reaches %s, but they cannot call back to %s, the address that it advertises. "+
			"Open that port to them, or set broadcast_address to an address that they can reach", r.view().names(deaf), r.Address()))
	}
	return warnings
}

// cannotCallBack returns the peers that answer this node, and take it for down.
func (r *Ring) cannotCallBack() (deaf placement.Set) {
	for place, p := range r.view().peers {
		if p == nil || !p.isUp.Load() {
			continue
		}
		p.mutex.Lock()
		if !p.deafSince.IsZero() && p.silentSince.Sub(p.deafSince) >= callbackPatience {
			deaf |= placement.Only(place)
		}
		p.mutex.Unlock()
	}
	return deaf
}

// relocate advertises the address from which this node reaches its seeds, or else its peers, or else by which the seeds
// name it.
func (r *Ring) relocate() {
	if r.config.Locate == nil {
		return
	}
	r.locating.Lock()
	defer r.locating.Unlock()
	v, old := r.view(), r.Address()
	seeds, selves := r.contacts.seedHosts()
	var peers []netip.Addr
	for place := range (v.live() &^ v.self).Places() {
		peers = append(peers, v.peers[place].lastStatus().Ring.Addr())
	}
	host := r.config.Locate(old.Addr(), seeds, peers, selves)
	if host == old.Addr() {
		return
	}
	next := netip.AddrPortFrom(host, old.Port())
	r.logger.Info("This node advertises another address", "address", next, "former", old)
	r.editStatus(func(s *Status) {
		if r.own.clientFollows && s.Client.IsValid() {
			s.Client = netip.AddrPortFrom(host, s.Client.Port())
		}
		s.Ring = next
	})
	for _, p := range v.peers { // a connection from an address that has gone would only time out
		if p != nil {
			p.redirect()
		}
	}
	r.announce()
}

// seedHosts returns the seeds' addresses at which others have answered, and those at which this node has.
func (c *contacts) seedHosts() (others, selves []netip.Addr) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for address, found := range c.seeds {
		if literal, err := netip.ParseAddrPort(address); err == nil && found.isSelf {
			selves = append(selves, literal.Addr())
		} else if err == nil {
			others = append(others, literal.Addr())
		}
	}
	slices.SortFunc(others, netip.Addr.Compare)
	slices.SortFunc(selves, netip.Addr.Compare)
	return others, selves
}

func (p *peer) redirect() {
	p.quick.Redirect()
	p.bulk.Redirect()
}

// clientAfterMove guesses where a node that has not said so yet will take clients. Its former address may be another's by now.
func clientAfterMove(old placement.Addresses, ring netip.AddrPort) netip.AddrPort {
	if old.Client.IsValid() && old.Client.Addr() == old.Ring.Addr() {
		return netip.AddrPortFrom(ring.Addr(), old.Client.Port())
	}
	return old.Client
}

// noteFailure draws what it can from a ping to an address that has failed.
func (r *Ring) noteFailure(p *peer, address netip.AddrPort, err error) {
	if _, isRefusal := errors.AsType[*rpc.RefusalError](err); isRefusal || errors.Is(err, errStranger) {
		r.displace(p, address)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.isVacant = errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, rpc.ErrNoRingPort)
}

// displace notes that something else has a member's address. That stands until the member answers, or has another.
func (r *Ring) displace(p *peer, address netip.AddrPort) {
	p.mutex.Lock()
	isNews := p.status.Ring == address && p.lostAddress != address
	if isNews {
		p.lostAddress = address
	}
	p.mutex.Unlock()
	if isNews {
		r.logger.Info("Another server has the address of a member that is down, so drivers are no longer told of it", "address", address)
		r.changes.raise()
	}
}

func (p *peer) isDisplaced() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return !p.isUp.Load() && p.lostAddress.IsValid() && p.lostAddress == p.status.Ring
}

// findStrangers looks at the CQL ports of the members that are down, for servers that have no ring port to give them away.
// An address for clients on another host than the ring port's may mean something else from here, and is left alone.
func (r *Ring) findStrangers(ctx context.Context) {
	if r.config.IsStranger == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, watchPeriod)
	defer cancel()
	var asking sync.WaitGroup
	v := r.view()
	for place := range v.down().Places() {
		p := v.peers[place]
		p.mutex.Lock()
		known, isVacant := p.status.Addresses, p.isVacant
		p.mutex.Unlock()
		if !isVacant || p.isDisplaced() || known.Client.Addr() != known.Ring.Addr() {
			continue
		}
		asking.Go(func() {
			if r.config.IsStranger(ctx, known.Client, v.Nodes[place].ID) && !p.isUp.Load() {
				r.displace(p, known.Ring)
			}
		})
	}
	asking.Wait()
}
