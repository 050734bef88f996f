package node

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/cassd/cassd/ring/membership"
)

// Run serves until ctx ends or nodetool stops the node, or until the ring will not have this node's store, which is an error.
// A node that gives its store up for another ring's is started again. ready is called each time that it has started, and
// draining once it is asked to stop.
func Run(ctx context.Context, config Config, ready, draining func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	config = config.withDefaults()
	config.stop = stop
	for {
		n, err := StartContext(ctx, config)
		if err == nil {
			ready()
			select {
			case <-ctx.Done():
				draining()
				return n.Close()
			case <-n.ended:
			}
			n.keepPorts(&config)
			err = errors.Join(n.ring.Cluster().Fate(), n.Close())
		}
		yield, yields := errors.AsType[*membership.YieldError](err)
		if !yields {
			return err
		}
		config.Logger.Info("Starting afresh", "cause", yield)
		config.Ring.successor = yield.Successor
	}
}

// keepPorts has the next start take the ports that this one picked.
func (n *Node) keepPorts(config *Config) {
	if listen, err := netip.ParseAddrPort(config.Listen); err != nil || listen.Port() == 0 {
		config.Listen = n.Addr()
	}
	config.Ring.Port = strconv.Itoa(int(n.ring.Cluster().Address().Port()))
	_, config.Admin.Port, _ = net.SplitHostPort(n.AdminAddr()) // it fails only if the port is off
}
