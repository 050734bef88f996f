package node

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/server/admin"
	"github.com/cassd/cassd/server/console"
)

const usualCQLPort = 9042

// AdminPort says where the admin port is. The zero value leaves it off.
type AdminPort struct {
	On bool
	// Host defaults to CQL's, with 127.0.0.1 beside it if that is not on loopback.
	Host string
	// AlwaysOnLocalhost adds 127.0.0.1 to a default host that is another loopback address. Nodes that share a machine
	// cannot all have it.
	AlwaysOnLocalhost bool
	// Port defaults to nodetool's if CQL is on its usual one, and else to a free one.
	Port string
}

const localhost = "127.0.0.1"

// beside returns where the port opens, given where CQL has. The last host is the one for callers on this machine.
func (a AdminPort) beside(cql netip.AddrPort) (hosts []string, port string) {
	port = "0"
	if cql.Port() == usualCQLPort {
		port = nodetool.DefaultPort
	}
	own := cql.Addr()
	switch {
	case a.Host != "":
		hosts = []string{a.Host}
	case own.IsUnspecified(), own.String() == localhost, own.IsLoopback() && !a.AlwaysOnLocalhost:
		hosts = []string{own.String()}
	default:
		hosts = []string{own.String(), localhost}
	}
	return hosts, cmp.Or(a.Port, port)
}

// open gives every host the same port, even if that is a free one.
func (a AdminPort) open(cql netip.AddrPort) (listeners []net.Listener, _ error) {
	hosts, port := a.beside(cql)
	for _, host := range hosts {
		address := net.JoinHostPort(host, port)
		listener, err := listen(address)
		if err != nil {
			for _, opened := range listeners {
				_ = opened.Close() // nothing was accepted on it
			}
			return nil, fmt.Errorf("cannot open the admin port on %s (--admin moves it): %w", address, err)
		}
		listeners, port = append(listeners, listener), strconv.Itoa(int(frontend.AddressOf(listener.Addr()).Port()))
	}
	return listeners, nil
}

// localAddress returns the HOST:PORT at which this machine reaches a listener.
func localAddress(bound netip.AddrPort) string {
	if bound.Addr().IsUnspecified() {
		return net.JoinHostPort(localhost, strconv.Itoa(int(bound.Port())))
	}
	return bound.String()
}

// startAdmin opens the admin port, if it is wanted, of a node whose CQL server has been made.
func (n *Node) startAdmin(config Config, subject admin.Subject, newConsole func() http.Handler) error {
	n.subject = subject
	if !config.Admin.On {
		return nil
	}
	listeners, err := config.Admin.open(n.address)
	if err != nil {
		return err
	}
	n.adminAddress = localAddress(frontend.AddressOf(listeners[len(listeners)-1].Addr()))
	server := admin.Serve(listeners, admin.Config{
		Subject: subject, Console: newConsole, TLS: n.tls, NeedsCertificates: n.needsCertificates(config),
		Requests: n.server.Requests(), Connections: func() int { return len(n.server.Clients()) }, Logger: config.Logger,
	})
	n.stops = append(n.stops, server.Close)
	config.Logger.Info("Admin port open", "address", frontend.AddressOf(listeners[0].Addr()),
		"console", n.consoleURL(config))
	return nil
}

// consoleURL uses HTTPS where the console would refuse a plain caller on this machine.
func (n *Node) consoleURL(config Config) string {
	isOnLoopback := netip.MustParseAddrPort(n.adminAddress).Addr().IsLoopback()
	if n.tls != nil && !isOnLoopback || n.needsCertificates(config) && !config.Auth {
		return "https://" + n.adminAddress + console.Root
	}
	return "http://" + n.adminAddress + console.Root
}

func (n *Node) consoleConfig(config Config) console.Config {
	return console.Config{
		Clock: config.Clock, Executor: n.executor, Advisor: n.Advisor(), Activity: n.server.Activity(),
		Address: netip.AddrPortFrom(n.ownAddress(), n.address.Port()), Serving: n.server.IsServing,
	}
}

// AdminAddr returns the HOST:PORT at which this machine reaches the admin port, or "" if it is off.
func (n *Node) AdminAddr() string { return n.adminAddress }

// Trouble says why the node will not answer queries, as /healthz does, or returns "".
func (n *Node) Trouble() string { return admin.Trouble(n.subject) }

// ownAddress is CQL's address, as a container's healthcheck looks for it in nodetool status.
func (n *Node) ownAddress() netip.Addr { return reachable(n.address.Addr()) }

// reachable returns a bound address, or if that is every interface, the first that others can reach.
func reachable(bound netip.Addr) netip.Addr {
	if !bound.IsUnspecified() {
		return bound
	}
	own := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		prefix, _ := netip.ParsePrefix(network.String())
		if address := prefix.Addr(); address.IsGlobalUnicast() && (own.IsLoopback() || own.Is6() && address.Is4()) {
			own = address
		}
	}
	return own
}
