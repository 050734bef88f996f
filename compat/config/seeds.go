package config

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 5 * time.Second

// Seeds are the nodes that this one is told to form a ring with.
type Seeds struct {
	Hosts []string // each HOST or HOST:PORT
	// Origin names the variable or the setting that gave them.
	Origin      string
	AreFromFile bool
	// AreOwnNames says that each is localhost, or a name that a variable gives this node. They then mean this node, even if
	// it cannot reach its ring port by them.
	AreOwnNames bool
	ownNames    []string
}

// Lookup resolves a host's name, as net.Resolver's LookupNetIP does.
type Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

// AreThisNode reports whether every seed is known to be the node whose CQL port is bound to a host.
func (s Seeds) AreThisNode(ctx context.Context, bound string, lookup Lookup) bool {
	return !slices.ContainsFunc(s.Hosts, func(seed string) bool {
		host, _, err := net.SplitHostPort(seed)
		if err != nil {
			host = strings.Trim(seed, "[]")
		}
		own, _ := IsThisNode(ctx, host, bound, lookup, s.ownNames...) // a name that cannot be found may be a node yet to start
		return !own
	})
}

// areOwnNames does not count the names in cassandra.yaml, since one such file is often mounted in every container.
func (r *reader) areOwnNames(seeds []string) bool {
	own := []string{"localhost"}
	for _, name := range []string{"listen_address", "broadcast_address"} {
		if s := r.settings[name]; s.fromVariable {
			own = append(own, s.value)
		}
	}
	return len(seeds) > 0 && !slices.ContainsFunc(seeds, func(seed string) bool { return !hasHost(own, seed) })
}

func hasHost(names []string, host string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}

// IsThisNode reports whether a host is the node whose CQL port is bound to another, and that may have more names.
// It looks the host up only if it must.
func IsThisNode(ctx context.Context, host, bound string, lookup Lookup, names ...string) (bool, error) {
	hostname, _ := os.Hostname()
	own := append([]string{bound, hostname, "localhost", "127.0.0.1", "::1"}, names...)
	if address, err := netip.ParseAddr(bound); bound == "" || err == nil && address.IsUnspecified() {
		networks, _ := net.InterfaceAddrs()
		for _, network := range networks {
			address, _, _ := strings.Cut(network.String(), "/")
			own = append(own, address)
		}
	}
	if hasHost(own, host) {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := lookup(ctx, "ip", host)
	return slices.ContainsFunc(addresses, func(address netip.Addr) bool { return hasHost(own, address.Unmap().String()) }), err
}
