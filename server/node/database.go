package node

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/cassd/cassd/compat/nodetool/operations"
	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/server/admin"
	"github.com/cassd/cassd/server/console"
)

// startDatabase wires a node that has a store and a ring of its own.
func (n *Node) startDatabase(ctx context.Context, config Config) (err error) {
	n.ring, err = n.openRing(ctx, config)
	if err != nil {
		return err
	}
	var leaving sync.WaitGroup // the drain that follows its removal from the ring
	n.stops = append(n.stops, func() error {
		defer leaving.Wait()
		return n.ring.Close()
	})
	cluster := n.ring.Cluster()
	n.backend, n.controls.Ring, n.ended = backend.Ring(n.ring), n.ring, cluster.Ended()
	if config.Auth {
		config.Logins.Datacenter = n.ring.Local().Datacenter
		n.gate, err = auth.NewGate(n.backend, config.Clock, config.Logins)
		if err != nil {
			return err
		}
	}
	if err := n.initialize(config); err != nil {
		return err
	}
	cluster.ExpectClients()
	if err := n.listen(config); err != nil {
		return err
	}
	if config.StartsSuspended {
		config.Logger.Info("Not starting native transport as requested. Use nodetool enablebinary to start it")
		cluster.SetSuspended(ctx, true)
		if err := n.server.Suspend(); err != nil {
			return err
		}
	}
	subject := admin.Node{Clock: config.Clock, Gate: n.gate, Logger: config.Logger, Node: n.operations}
	newConsole := func() http.Handler {
		return console.OfNode(n.consoleConfig(config), n.ring, n.gate, config.ClusterName)
	}
	n.transport.mutex.Lock() // a command that comes at once must not switch the ports during the rest of the start
	defer n.transport.mutex.Unlock()
	if err := n.startAdmin(config, subject, newConsole); err != nil {
		return err
	}
	config.logMemoryLimit()
	n.takeClients(n.drain)

	// This node tells its drivers of the others, and they send drivers to it.
	cluster.Watch(n.server.MemberChanged, func(why string) {
		n.logger.Warn("This node " + why + ", and serves no more clients")
		leaving.Go(func() { _ = n.drain() }) // Close reports the same error
	})
	cluster.Serve(ctx, n.clientAddress(config))
	return nil
}

// listen opens the CQL ports, and builds their server. Init's private node has its own.
func (n *Node) listen(config Config) error {
	open, err := openPorts(config)
	if err != nil {
		return err
	}
	if open.tls != nil {
		n.transport.tlsAddress = open.tls.Addr().String()
	}
	n.address = frontend.AddressOf(open.main.Addr())
	n.advertised = netip.AddrPortFrom(cmp.Or(open.advertise, n.ownAddress()), n.address.Port())
	traces := &trace.Store{Epoch: func() uint64 { return n.ring.State().Epoch }}
	n.controls.Traces = traces
	tables := system.New(system.Config{
		Ring:            n.ring,
		ClusterName:     config.ClusterName,
		Address:         n.address,
		Advertise:       open.advertise,
		ProtocolVersion: int(wire.V5),
		Started:         time.Now(),
		Settings:        config.settings(),
		Changed:         func() map[string]string { return n.operations.ChangedSettings() },
		Guardrails:      func() map[string]string { return n.executor.Guardrails().Values() },
		Clients:         n.clients,
		Prepared:        n.prepared,
		Queries:         n.queries,
		Answered:        func() int64 { return n.server.Requests().Statements().Count },
		Traces:          traces,
	})
	n.buildServer(config, open, tables, frontend.Config{Traces: traces})
	n.operations = n.newOperations(config)
	return nil
}

// newOperations gives nodetool's commands their hold on a node whose CQL server has been made.
func (n *Node) newOperations(config Config) *operations.Node {
	return &operations.Node{
		Ring: n.ring, Server: n.server, Requests: n.server.Requests(), Started: time.Now(),
		Address: n.ownAddress, Advertised: n.advertised, Seeds: config.Ring.seedsWithPorts(),
		ClusterName: config.ClusterName, DefaultFactor: config.Settings.DefaultFactor, Guardrails: n.executor, Given: config.Given,
		HasTLS: n.tls != nil || config.Ring.TLS != TLSFiles{},
		Logger: config.Logger, LogLevel: &n.logLevel,
		Serving: n.server.IsServing, SetServing: n.setServing, Drain: n.drain, Stop: config.stop,
		Pools: func() []system.Pool { return system.Pools(n.ring, n.queries(), n.server.Requests().Statements().Count) },
	}
}

func (n *Node) prepared() []system.Prepared {
	var prepared []system.Prepared
	for _, s := range n.executor.Prepared() {
		// An ID is the text's bare MD5, against which a password in the text could be guessed at speed.
		if s.PublicText() == s.Text {
			prepared = append(prepared, system.Prepared{ID: s.ID, Keyspace: s.Keyspace, Text: s.Text, RoleID: s.PreparedBy})
		}
	}
	return prepared
}

func (n *Node) queries() []system.Query {
	var queries []system.Query
	for _, query := range n.server.Queries() {
		queries = append(queries, system.Query(query))
	}
	return queries
}

func (n *Node) clients() []system.Client {
	var clients []system.Client
	for _, c := range n.server.Clients() {
		clients = append(clients, system.Client{
			Address: c.Address, Options: c.Options, Ready: c.Ready, User: c.Role, Keyspace: c.Keyspace,
			ProtocolVersion: int(c.Version), Requests: c.Requests, TLS: c.TLS,
		})
	}
	return clients
}
