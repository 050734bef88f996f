package membership

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cassd/cassd/ring/duty"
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
func (c *Cluster) keepWatch() {
	for known := []string(nil); duty.Sleep(c.duties.Context(), watchPeriod); {
		c.discoverer.relocate()
		c.findStrangers(c.duties.Context())
		warnings := c.Warnings()
		for _, warning := range warnings {
			if !slices.Contains(known, warning) {
				c.logger.Warn(warning)
			}
		}
		known = warnings
	}
}

// Warnings returns what is wrong with this node's place in its ring, each as sentences without the last full stop.
func (c *Cluster) Warnings() (warnings []string) {
	if split := c.splitWarning(); split != "" {
		warnings = append(warnings, split)
	}
	if deaf := c.cannotCallBack(); deaf != 0 {
		warnings = append(warnings, fmt.Sprintf("This node reaches %s, but they cannot call back to %s, the address that it advertises. "+
			"Open that port to them, or set broadcast_address to an address that they can reach", c.Topology().Names(deaf), c.Address()))
	}
	return warnings
}

// cannotCallBack returns the peers that answer this node, and take it for down.
func (c *Cluster) cannotCallBack() (deaf placement.Set) {
	for place, p := range c.Topology().peers {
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
func (d *discoverer) relocate() {
	if d.config.Locate == nil {
		return
	}
	d.locating.Lock()
	defer d.locating.Unlock()
	topo, old := d.Topology(), d.Address()
	seeds, selves := d.seedHosts()
	var peers []netip.Addr
	for place := range (topo.Live() &^ topo.Self).Places() {
		peers = append(peers, topo.peers[place].lastStatus().Ring.Addr())
	}
	host := d.config.Locate(old.Addr(), seeds, peers, selves)
	if host == old.Addr() {
		return
	}
	next := netip.AddrPortFrom(host, old.Port())
	d.logger.Info("This node advertises another address", "address", next, "former", old)
	d.EditStatus(func(s *Status) {
		if d.own.clientFollows && s.Client.IsValid() {
			s.Client = netip.AddrPortFrom(host, s.Client.Port())
		}
		s.Ring = next
	})
	for _, p := range topo.peers { // a connection from an address that has gone would only time out
		if p != nil {
			p.redirect()
		}
	}
	d.Announce()
}

// seedHosts returns the seeds' addresses at which others have answered, and those at which this node has.
func (d *discoverer) seedHosts() (others, selves []netip.Addr) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for address, found := range d.seeds {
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
func (c *Cluster) noteFailure(p *peer, address netip.AddrPort, err error) {
	if _, isRefusal := errors.AsType[*rpc.RefusalError](err); isRefusal || errors.Is(err, rpc.ErrStranger) {
		c.displace(p, address)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.isVacant = errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, rpc.ErrNoRingPort)
}

// displace notes that something else has a member's address. That stands until the member answers, or has another.
func (c *Cluster) displace(p *peer, address netip.AddrPort) {
	p.mutex.Lock()
	isNews := p.status.Ring == address && p.lostAddress != address
	if isNews {
		p.lostAddress = address
	}
	p.mutex.Unlock()
	if isNews {
		c.logger.Info("Another server has the address of a member that is down, so drivers are no longer told of it", "address", address)
		c.duties.Notify()
	}
}

func (p *peer) isDisplaced() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return !p.isUp.Load() && p.lostAddress.IsValid() && p.lostAddress == p.status.Ring
}

// findStrangers looks at the CQL ports of the members that are down, for servers that have no ring port to give them away.
// An address for clients on another host than the ring port's may mean something else from here, and is left alone.
func (c *Cluster) findStrangers(ctx context.Context) {
	if c.config.IsStranger == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, watchPeriod)
	defer cancel()
	var asking sync.WaitGroup
	topo := c.Topology()
	for place := range topo.Down().Places() {
		p := topo.peers[place]
		p.mutex.Lock()
		known, isVacant := p.status.Addresses, p.isVacant
		p.mutex.Unlock()
		if !isVacant || p.isDisplaced() || known.Client.Addr() != known.Ring.Addr() {
			continue
		}
		asking.Go(func() {
			if c.config.IsStranger(ctx, known.Client, topo.Nodes[place].ID) && !p.isUp.Load() {
				c.displace(p, known.Ring)
			}
		})
	}
	asking.Wait()
}
