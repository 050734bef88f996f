package cassdtest

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/cassd/cassd/server/node"
)

// WithNodes gives a cluster that many nodes in datacenter1.
func WithNodes(count int) Option { return WithDatacenter(node.DefaultDatacenter, count) }

// WithDatacenter adds a datacenter to a cluster. Nodes are numbered through the datacenters in the order given.
func WithDatacenter(name string, nodes int) Option {
	return Option{func(s *settings) { s.datacenters = append(s.datacenters, node.Datacenter{Name: name, Nodes: nodes}) }}
}

// WithRacks has the nodes of each datacenter take rack1, rack2 and so on in turn. Without it all are in rack1.
func WithRacks(count int) Option { return Option{func(s *settings) { s.racks = &count }} }

// Cluster is a ring of nodes, numbered from 0. Its methods are safe for concurrent use.
//
// A method that changes it returns when every running node has seen the change, and those that can reach each other agree
// on the schema and have delivered their hints. A driver hears of the change in its own time, as it does from Cassandra.
type Cluster struct {
	local   *node.Local
	servers []*Server
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// StartCluster returns a cluster that is ready for clients: three nodes in datacenter1, unless options give another shape.
// It stops when the test ends. Its warnings and errors go to the test's log.
//
// The nodes are on a free port of 127.0.0.1, 127.0.0.2 and so on, since gocql tells nodes apart by IP address alone.
// On macOS, which lacks those addresses, a driver needs [Cluster.DialContext].
func StartCluster(t TB, options ...Option) *Cluster {
	t.Helper()
	chosen := choose(options)
	if chosen.anyReplication || chosen.localDatacenter != nil {
		t.Fatalf("cassdtest: WithAnyReplication and WithLocalDatacenter are for Start; WithDatacenter gives a cluster real replicas")
	}
	common := chosen.nodeConfig(t)
	common.Tokens = nil // an initial_token is one node's
	if chosen.datacenters == nil {
		WithNodes(node.DefaultLocalNodes).apply(&chosen)
	}
	local, err := node.StartLocal(context.Background(), node.LocalConfig{
		Shape: node.Shape{Datacenters: chosen.datacenters, Racks: *cmp.Or(chosen.racks, new(1))},
		First: netip.AddrPortFrom(loopback, 0), AdvertisesOwnAddresses: true,
		Node: common,
	})
	check(t, err)
	t.Cleanup(func() { check(t, local.Close()) })
	if local.SharesAddress {
		t.Logf("cassdtest: this system lacks 127.0.0.2 or a later address, so drivers must dial through Cluster.DialContext")
	}
	c := &Cluster{local: local}
	for _, member := range local.Members {
		c.servers = append(c.servers, &Server{member: member})
	}
	chosen.fill(t, local.Members[0].Node())
	return c
}

// Addrs returns the HOST:PORT of each node, to give to a driver. They never change.
func (c *Cluster) Addrs() []string {
	addresses := make([]string, len(c.servers))
	for i, server := range c.servers {
		addresses[i] = server.Addr()
	}
	return addresses
}

// DialContext connects to one of [Cluster.Addrs], even on a system that has only 127.0.0.1. It makes the cluster a
// gocql.Dialer, so a test that sets config.Dialer = cluster runs on macOS too.
func (c *Cluster) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if i := slices.Index(c.Addrs(), address); i >= 0 {
		address = c.servers[i].node().Addr()
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Node returns one node, for the faults and findings of the requests that it coordinates. Its findings outlast a stop, and
// its faults do not. Checkpoints and moving the clock fail in a cluster of several nodes.
func (c *Cluster) Node(t TB, number int) *Server {
	t.Helper()
	if number < 0 || number >= len(c.servers) {
		t.Fatalf("cassdtest: there is no node %d; the nodes are 0 to %d", number, len(c.servers)-1)
	}
	return c.servers[number]
}

// Stop shuts some nodes down, once they have answered the requests in flight. They keep their data.
func (c *Cluster) Stop(t TB, nodes ...int) {
	t.Helper()
	check(t, c.local.Stop(context.Background(), c.members(t, nodes)...))
}

// Restart starts some nodes again. It first stops those that are running.
func (c *Cluster) Restart(t TB, nodes ...int) {
	t.Helper()
	c.Stop(t, nodes...)
	check(t, c.local.Start(context.Background(), c.members(t, nodes)...))
}

// Partition cuts some nodes off from the others, but not from each other or from drivers, until [Cluster.Heal].
// A further call splits one of the sides again.
func (c *Cluster) Partition(t TB, nodes ...int) {
	t.Helper()
	check(t, c.local.Partition(context.Background(), c.members(t, nodes)...))
}

// Heal ends every partition. Stopped nodes stay stopped.
func (c *Cluster) Heal(t TB) {
	t.Helper()
	check(t, c.local.Heal(context.Background()))
}

func (c *Cluster) members(t TB, numbers []int) (members []*node.LocalMember) {
	t.Helper()
	if len(numbers) == 0 {
		t.Fatalf("cassdtest: name at least one node")
	}
	for _, number := range numbers {
		members = append(members, c.Node(t, number).member)
	}
	return members
}
