package node

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/server/controls"
)

// startProxy opens neither a store nor a ring.
func (n *Node) startProxy(config Config) (*Node, error) {
	n.backend = backend.SchemaOnly(system.Keyspaces())
	n.cluster = proxy.New(*config.Proxy, n.backend, config.Logger)
	n.controls = &controls.Controls{Clock: config.Clock, Enabled: config.TestControls, Advisor: newAdvisor(config)}
	if err := n.serve(config); err != nil {
		return nil, err
	}
	return n, nil
}

// ended is closed when the ring will not have this node's store, and so never for a proxy.
func (n *Node) ended() <-chan struct{} {
	if n.ring == nil {
		return nil
	}
	return n.ring.Cluster().Ended()
}

// checkNotItself catches what the defaults invite: a cluster and its proxy both on 127.0.0.1:9042.
func checkNotItself(seeds []string, own netip.AddrPort) error {
	for _, seed := range seeds {
		resolved, err := net.ResolveTCPAddr("tcp", seed)
		if err != nil { // the name may come to exist later
			continue
		}
		to := frontend.AddressOf(resolved)
		if to == own || to.Port() == own.Port() && own.Addr().IsUnspecified() && to.Addr().IsLoopback() {
			return fmt.Errorf("%s is the proxy's own address: give --listen another", seed)
		}
	}
	return nil
}
