package node

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/cassd/cassd/ring/placement"
)

// The default and the bound of a local cluster's size. A ring keeps its last place for a node that replaces another.
const (
	DefaultLocalNodes = 3
	MaxLocalNodes     = placement.MaxNodes - 1
)

// Shape is how a local cluster's nodes are laid out.
type Shape struct {
	Datacenters []Datacenter
	// Racks is how many each datacenter has. Its nodes take rack1, rack2 and so on in turn.
	Racks int
}

// Datacenter is a part of a Shape.
type Datacenter struct {
	Name  string
	Nodes int
}

// site is where one node stands.
type site struct{ datacenter, rack string }

func (s Shape) sites() (sites []site, err error) {
	if s.Racks < 1 {
		return nil, fmt.Errorf("a datacenter needs at least one rack, not %d", s.Racks)
	}
	for _, datacenter := range s.Datacenters {
		switch {
		case datacenter.Name == "":
			return nil, fmt.Errorf("the datacenter of %d nodes needs a name", datacenter.Nodes)
		case slices.ContainsFunc(sites, func(s site) bool { return s.datacenter == datacenter.Name }):
			return nil, fmt.Errorf("the datacenter %q is given twice", datacenter.Name)
		case datacenter.Nodes < 1:
			return nil, fmt.Errorf("the datacenter %q needs at least one node, not %d", datacenter.Name, datacenter.Nodes)
		case datacenter.Nodes > MaxLocalNodes-len(sites):
			return nil, fmt.Errorf("a cluster has at most %d nodes", MaxLocalNodes)
		}
		for i := range datacenter.Nodes {
			sites = append(sites, site{datacenter.Name, fmt.Sprintf("rack%d", i%s.Racks+1)})
		}
	}
	return sites, nil
}

// consecutiveAddresses also reports whether this system has them all on loopback. macOS has only 127.0.0.1 by default.
func consecutiveAddresses(first netip.Addr, count int) (addresses []netip.Addr, exist bool) {
	exist = true
	for address := first; len(addresses) < count; address = address.Next() {
		addresses, exist = append(addresses, address), exist && address.IsLoopback() && canBind(address)
	}
	return addresses, exist
}

func canBind(address netip.Addr) bool {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(address, 0).String())
	return err == nil && listener.Close() == nil
}
