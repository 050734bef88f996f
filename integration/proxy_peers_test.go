package integration

import (
	"io"
	"log/slog"
	"net"
	"net/netip"
	"testing"

	"github.com/cassd/cassd/server/node"
)

// startTunnel returns another address for a server.
func startTunnel(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pump(near, far)
			go pump(far, near)
		}
	}()
	return listener.Addr().String()
}

func TestProxyBehindATunnelSendsPasswordsOnlyWhereItWasTold(t *testing.T) {
	t.Parallel()
	cluster, err := node.StartLocal(t.Context(), node.LocalConfig{
		Shape: node.Shape{Datacenters: []node.Datacenter{{Name: node.DefaultDatacenter, Nodes: 3}}, Racks: 1},
		First: netip.MustParseAddrPort("127.0.0.1:0"), AdvertisesOwnAddresses: true, Node: node.Config{CacheBytes: 8 << 20, Auth: true},
	})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	first, second := cluster.Members[0].Node().Addr(), cluster.Members[1].Node().Addr()

	direct := startProxy(t, node.Config{}, first)
	logIn(t, direct.Addr(), "cassandra", "cassandra")
	awaitNodesUp(t, direct, 3)

	var log logBuffer
	tunnelled := startProxy(t, node.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, startTunnel(t, first), second)
	logIn(t, tunnelled.Addr(), "cassandra", "cassandra").run(createKeyspace)
	log.await(t, "A peer is not used")
	awaitNodesUp(t, tunnelled, 2)
}
