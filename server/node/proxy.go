package node

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/server/admin"
	"github.com/cassd/cassd/server/console"
)

// startProxy wires a node that opens neither a store nor a ring.
func (n *Node) startProxy(config Config) error {
	n.backend = backend.SchemaOnly(system.Keyspaces())
	cluster := proxy.New(*config.Proxy, n.backend, config.Logger)
	n.stops = append(n.stops, cluster.Close)
	open, err := openPorts(config)
	if err != nil {
		return err
	}
	n.address = frontend.AddressOf(open.main.Addr())
	n.buildServer(config, open, cluster.System(n.address.Port()), frontend.Config{NewHandler: cluster.NewHandler})
	if err := checkNotItself(config.Proxy.ContactPoints, n.address); err != nil {
		return err
	}
	newConsole := func() http.Handler { return console.OfProxy(n.consoleConfig(config), cluster) }
	if err := n.startAdmin(config, admin.Proxy{Cluster: cluster, Serving: n.server.IsServing}, newConsole); err != nil {
		return err
	}
	cluster.Start(n.server)
	n.takeClients(func() error {
		n.controls.Faults.Clear() // so that no request waits out a delay
		return n.server.Close()
	})
	return nil
}

// checkNotItself catches what the defaults invite: a cluster and its proxy both on 127.0.0.1:9042.
func checkNotItself(contactPoints []string, own netip.AddrPort) error {
	for _, point := range contactPoints {
		resolved, err := net.ResolveTCPAddr("tcp", point)
		if err != nil { // the name may come to exist later
			continue
		}
		to := frontend.AddressOf(resolved)
		if to == own || to.Port() == own.Port() && own.Addr().IsUnspecified() && to.Addr().IsLoopback() {
			return fmt.Errorf("%s is the proxy's own address: give --listen another", point)
		}
	}
	return nil
}
