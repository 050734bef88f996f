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
// A node is started again if it gives its store up for another ring's, or finds that its ring has logins. ready is called each
// time that it has started, and draining once it is asked to stop.
func Run(ctx context.Context, config Config, ready func(*Node), draining func()) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	config = config.withDefaults()
	config.stop = stop
	if err := config.recallLogins(); err != nil {
		return err
	}
	for {
		err := runOnce(ctx, &config, ready, draining)
		if yield, yields := errors.AsType[*membership.YieldError](err); yields {
			config.Logger.Info("Starting afresh", "cause", yield)
			config.Ring.successor = yield.Successor
			continue
		}
		met, hasMet := errors.AsType[loginsError](err)
		if !hasMet {
			return err
		}
		if err := config.followLogins(met.kind); err != nil {
			return err
		}
	}
}

func runOnce(ctx context.Context, config *Config, ready func(*Node), draining func()) error {
	run, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	config.Ring.meetLogins = func(kind string) { interrupt(loginsError{kind}) }
	n, err := StartContext(run, *config)
	if err != nil {
		if ctx.Err() == nil {
			err = errors.Join(err, context.Cause(run))
		}
		return err
	}
	ready(n)
	select {
	case <-run.Done():
	case <-n.ended:
	}
	if ctx.Err() != nil {
		draining()
		return n.Close()
	}
	n.keepPorts(config)
	return errors.Join(n.ring.Cluster().Fate(), context.Cause(run), n.Close())
}

// keepPorts has the next start take the ports that this one picked.
func (n *Node) keepPorts(config *Config) {
	if listen, err := netip.ParseAddrPort(config.Listen); err != nil || listen.Port() == 0 {
		config.Listen = n.Addr()
	}
	config.Ring.Port = strconv.Itoa(int(n.ring.Cluster().Address().Port()))
	_, config.Admin.Port, _ = net.SplitHostPort(n.AdminAddr()) // it fails only if the port is off
}
