package node

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
)

// useSystemNetwork gives a ring that has a real port the means to find addresses.
func useSystemNetwork(settings *ring.Config, config Config) {
	host, _, _ := net.SplitHostPort(config.Listen)
	bound, _ := netip.ParseAddr(host)
	settings.Resolve = func(ctx context.Context, seed string) ([]string, error) { return resolveSeed(ctx, seed, bound.Is4()) }
	settings.IsStranger = isStranger
	_, err := netip.ParseAddr(config.Ring.Advertise)
	switch {
	case config.Ring.Advertise == "" && (host == "" || bound.IsUnspecified()):
		settings.Locate = func(current netip.Addr, targets ...[]netip.Addr) netip.Addr { return locate(current, bound, targets) }
	case config.Ring.Advertise != "" && err != nil:
		settings.Locate = followName(config.Ring.Advertise)
	}
}

// resolveSeed leaves out the IPv6 addresses of a name that has both kinds, for a node that cannot be reached by that kind.
func resolveSeed(ctx context.Context, seed string, isIPv4Only bool) (addresses []string, err error) {
	host, port, err := net.SplitHostPort(seed)
	if err != nil {
		return nil, err
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	isIPv4 := func(address netip.Addr) bool { return address.Unmap().Is4() }
	for _, address := range found {
		if isIPv4(address) || !isIPv4Only || !slices.ContainsFunc(found, isIPv4) {
			addresses = append(addresses, net.JoinHostPort(address.Unmap().String(), port))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), err
}

// locate is ring.Config.Locate for a node that listens on every interface.
func locate(current, bound netip.Addr, targets [][]netip.Addr) netip.Addr {
	for _, group := range targets {
		var sources []netip.Addr
		for _, target := range group {
			if source := sourceFor(target); source.IsGlobalUnicast() && (source.Is4() || !bound.Is4()) {
				sources = append(sources, source)
			}
		}
		if slices.Contains(sources, current) {
			return current
		} else if len(sources) > 0 {
			return sources[0]
		}
	}
	if !current.IsLoopback() && sourceFor(current) == current {
		return current
	}
	if first := reachable(netip.IPv4Unspecified()); !first.IsLoopback() {
		return first
	}
	return current
}

// sourceFor asks the routing table from which address this machine reaches another, and is zero if it does not.
// Connecting a UDP socket sends nothing.
func sourceFor(target netip.Addr) netip.Addr {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(target, ring.DefaultPort)))
	if err != nil {
		return netip.Addr{}
	}
	defer func() { _ = socket.Close() }() // nothing was sent on it
	return socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

// followName is ring.Config.Locate for a broadcast address that is a name. It looks the name up again only after the
// address that it stood for has been on this machine, and gone.
func followName(name string) func(netip.Addr, ...[]netip.Addr) netip.Addr {
	wasLocal := false
	return func(current netip.Addr, _ ...[]netip.Addr) netip.Addr {
		isLocal := sourceFor(current) == current
		wasLocal = wasLocal || isLocal
		if isLocal || !wasLocal {
			return current
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // it is tried again
		for _, address := range found {
			if sourceFor(address) == address.Unmap() {
				return address.Unmap()
			}
		}
		return current
	}
}

// isStranger is ring.Config.IsStranger. The member's ring port is shut, and a member opens that first and closes it
// last, so a server that refuses to say who it is counts as a stranger.
func isStranger(ctx context.Context, address netip.AddrPort, member uuid.UUID) bool {
	conn, err := client.Dial(ctx, client.Config{Address: address.String()})
	if err != nil {
		failed, isNetwork := errors.AsType[*net.OpError](err)
		return ctx.Err() == nil && (!isNetwork || failed.Op != "dial")
	}
	defer conn.Close()
	response, err := conn.Call(ctx, client.Query("SELECT host_id FROM system.local", protocol.Options{Consistency: protocol.One}), false)
	if err != nil {
		return ctx.Err() == nil
	}
	return len(response.Rows) != 1 || len(response.Rows[0]) != 1 || !bytes.Equal(response.Rows[0][0], member[:])
}

// clientAddress is where the other nodes should send drivers. Its host is unspecified if it is to follow the ring port's.
func (n *Node) clientAddress(config Config) netip.AddrPort {
	isUnchosen := config.Advertise == "" && config.Ring.Advertise == "" && n.address.Addr().IsUnspecified()
	if isUnchosen || config.Advertise != "" && config.Advertise == config.Ring.Advertise {
		return netip.AddrPortFrom(netip.IPv4Unspecified(), n.address.Port())
	}
	return n.advertised
}
