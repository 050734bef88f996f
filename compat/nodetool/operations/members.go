package operations

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// memberOf also describes a node that has just left.
func (r *run) memberOf(node *placement.Node) membership.Member {
	if i := slices.IndexFunc(r.members, func(m membership.Member) bool { return m.ID == node.ID }); i >= 0 {
		return r.members[i]
	}
	return membership.Member{Node: node, Status: membership.Status{Addresses: node.Addresses}}
}

func (r *run) local() membership.Member { return r.memberOf(r.Ring.Local()) }

func (r *run) datacenters() (names []string) {
	for _, m := range r.members {
		names = append(names, m.Datacenter)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *run) addressOf(m membership.Member) netip.AddrPort {
	if r.state.IsAlone() || !m.Status.Ring.IsValid() {
		return netip.AddrPortFrom(r.Address(), ring.DefaultPort)
	}
	return m.Status.Ring
}

// nameOf leaves the port out, unless it is asked for or is all that tells two members apart.
func (r *run) nameOf(m membership.Member) string {
	address := r.addressOf(m)
	isShared := slices.ContainsFunc(r.members, func(other membership.Member) bool {
		return other.ID != m.ID && other.Status.Ring != address && other.Status.Ring.Addr() == address.Addr()
	})
	host := cmp.Or(r.hostNames[address.Addr()], address.Addr().String())
	if isShared || r.Has(nodetool.PrintPortOption) {
		return net.JoinHostPort(host, strconv.Itoa(int(address.Port())))
	}
	return host
}

// resolveTimeout bounds the search for the members' names. One that is not found is shown by its address, as in Cassandra.
const resolveTimeout = 3 * time.Second

func (r *run) resolveHosts() {
	ctx, cancel := context.WithTimeout(r.ctx, resolveTimeout)
	defer cancel()
	found := make([][]string, len(r.members))
	var lookups sync.WaitGroup
	for i, m := range r.members {
		lookups.Go(func() { found[i], _ = net.DefaultResolver.LookupAddr(ctx, r.addressOf(m).Addr().String()) })
	}
	lookups.Wait()
	r.hostNames = map[netip.Addr]string{}
	for i, names := range found {
		if len(names) > 0 {
			r.hostNames[r.addressOf(r.members[i]).Addr()] = strings.TrimSuffix(names[0], ".")
		}
	}
}

// membersAt returns the members that have a HOST or a HOST:PORT.
func (r *run) membersAt(name string) (found []membership.Member, err error) {
	host, port, err := net.SplitHostPort(name)
	if err != nil {
		host = name
	}
	addresses, err := net.DefaultResolver.LookupNetIP(r.ctx, "ip", host)
	for _, m := range r.members {
		own := r.addressOf(m)
		isOwn := func(address netip.Addr) bool { return address.Unmap() == own.Addr() }
		if slices.ContainsFunc(addresses, isOwn) && (port == "" || port == strconv.Itoa(int(own.Port()))) {
			found = append(found, m)
		}
	}
	return found, err
}

// conditionOf gives the words whose initials status shows.
func conditionOf(m membership.Member) (health, state string) {
	if health = "Down"; m.IsUp {
		health = "Up"
	}
	switch {
	case m.Role == placement.Leaving || m.IsDead:
		return health, "Leaving"
	case m.Role == placement.Joining:
		return health, "Joining"
	}
	return health, "Normal"
}

// loadOf is the last that the member has reported.
func loadOf(m membership.Member) string {
	if m.Status.Stamp == 0 {
		return "?"
	}
	return spacedSize(m.Status.LoadBytes)
}

// mode is what this node is doing, in Cassandra's word.
type mode string

const (
	normal         mode = "NORMAL"
	joining        mode = "JOINING"
	leaving        mode = "LEAVING"
	decommissioned mode = "DECOMMISSIONED"
	drained        mode = "DRAINED"
)

// HasLeft reports whether the node has been decommissioned, or has learnt that the others removed it.
func (n *Node) HasLeft() bool {
	local := n.Ring.State().Node(n.Ring.Local().ID)
	return local == nil || local.IsDead
}

func (r *run) mode() mode {
	switch local := r.Ring.Local(); {
	case r.HasLeft():
		return decommissioned
	case local.Role == placement.Joining:
		return joining
	case local.Role == placement.Leaving:
		return leaving
	case r.Server.IsClosed():
		return drained
	}
	return normal
}

func (m mode) bootstrapState() string {
	switch m {
	case joining:
		return "IN_PROGRESS"
	case decommissioned:
		return string(m)
	default:
		return "COMPLETED"
	}
}
