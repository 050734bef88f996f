package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

const (
	// settlePatience bounds the wait for the nodes to see a change, which includes the delivery of hints.
	settlePatience = time.Minute
	settlePoll     = time.Millisecond
)

// Local is a ring inside one process. Clients reach its nodes over TCP, and the nodes reach each other over a simulated
// network, so there is no ring port. It is safe for concurrent use.
//
// A method that changes it returns when every running node sees just those nodes as up that it can reach, agrees with
// them on the schema, and has handed them its hints.
type Local struct {
	Members []*LocalMember
	// SharesAddress says that the system lacks an address for each node, so that all listen on the first.
	SharesAddress bool

	world    *simulated.World
	changing sync.Mutex
	sides    int // how many partitions are in force
	isClosed bool
}

// LocalMember is a node of a Local, through all its restarts.
type LocalMember struct {
	Datacenter, Rack string

	config    Config
	latest    atomic.Pointer[Node]
	isRunning atomic.Bool
	// side is equal for the nodes that can reach each other.
	side int
	// hasPickedPort says that its CQL port was a free one, which is therefore reserved while the node is stopped.
	hasPickedPort bool
}

// Node returns the running node, or else the one that was stopped last.
func (m *LocalMember) Node() *Node { return m.latest.Load() }

// IsRunning reports whether the node has not been stopped.
func (m *LocalMember) IsRunning() bool { return m.isRunning.Load() }

// Addr returns the HOST:PORT that drivers are told.
func (m *LocalMember) Addr() string { return m.Node().advertised.String() }

func (m *LocalMember) start(ctx context.Context, world *simulated.World) error {
	if m.IsRunning() {
		return nil
	}
	m.config.Ring.Network = world.Host(m.config.Ring.Address.String())
	started, err := StartContext(ctx, m.config)
	if err != nil {
		return fmt.Errorf("node %s: %w", m.config.Ring.Address.Addr(), err)
	}
	m.config.Listen, m.config.advisor = started.Addr(), started.Advisor()
	_, m.config.Admin.Port, _ = net.SplitHostPort(started.AdminAddr()) // it fails only if the port is off
	m.latest.Store(started)
	m.isRunning.Store(true)
	return nil
}

func (m *LocalMember) stop() error {
	if !m.isRunning.Swap(false) {
		return nil
	}
	return m.Node().Close()
}

// Stop drains and stops some nodes. Those that are stopped already stay so.
func (l *Local) Stop(ctx context.Context, members ...*LocalMember) error {
	return l.change(ctx, func() error { return each(members, (*LocalMember).stopAndKeepPort) })
}

func (m *LocalMember) stopAndKeepPort() error {
	if !m.IsRunning() {
		return nil
	}
	err := m.stop()
	if m.hasPickedPort {
		m.config.release = reserve(m.config.Listen)
	}
	return err
}

// Start starts those of some nodes that are stopped, with their data and on their ports.
func (l *Local) Start(ctx context.Context, members ...*LocalMember) error {
	return l.change(ctx, func() error { return each(members, func(m *LocalMember) error { return m.start(ctx, l.world) }) })
}

// Partition cuts some nodes off from the rest. Earlier partitions stay.
func (l *Local) Partition(ctx context.Context, members ...*LocalMember) error {
	return l.change(ctx, func() error {
		if len(distinct(members)) == len(l.Members) {
			return errors.New("a partition must leave some nodes on the other side")
		}
		if slices.ContainsFunc(members, func(m *LocalMember) bool { return m.side != members[0].side }) {
			return errors.New("an earlier partition parts these nodes: heal it first")
		}
		l.sides++
		for _, m := range members {
			m.side = l.sides
		}
		for _, m := range members {
			for _, other := range l.Members {
				if other.side != m.side {
					l.world.Sever(m.config.Ring.Address.String(), other.config.Ring.Address.String())
				}
			}
		}
		return nil
	})
}

// Heal ends every partition.
func (l *Local) Heal(ctx context.Context) error {
	return l.change(ctx, func() error {
		l.world.Heal()
		l.sides = 0
		for _, m := range l.Members {
			m.side = 0
		}
		return each(l.Members, func(m *LocalMember) error {
			if m.IsRunning() {
				m.Node().ring.Cluster().Greet(ctx)
			}
			return nil
		})
	})
}

// StateOf says in a few words how a node stands.
func (l *Local) StateOf(m *LocalMember) string {
	l.changing.Lock()
	defer l.changing.Unlock()
	switch {
	case !m.IsRunning():
		return "down"
	case m.Node().server.IsClosed():
		return "drained"
	case m.side != 0:
		return fmt.Sprintf("up, in partition %d", m.side)
	}
	return "up"
}

// Close stops every node. Later calls do nothing more.
func (l *Local) Close() error {
	l.changing.Lock()
	defer l.changing.Unlock()
	l.isClosed = true
	return each(l.Members, func(m *LocalMember) error {
		m.config.release()
		return m.stop()
	})
}

func (l *Local) change(ctx context.Context, apply func() error) error {
	l.changing.Lock()
	defer l.changing.Unlock()
	if l.isClosed {
		return errors.New("the cluster has been shut down")
	}
	if err := apply(); err != nil {
		return err
	}
	return await(ctx, l.unsettled)
}

// await returns when there is no obstacle.
func await(ctx context.Context, obstacle func() error) error {
	ctx, cancel := context.WithTimeout(ctx, settlePatience)
	defer cancel()
	for {
		err := obstacle()
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return fmt.Errorf("the cluster has not settled: %w: %w", err, ctx.Err())
		}
		time.Sleep(settlePoll)
	}
}

// unsettled returns one thing that a node has yet to see or do, or nil.
func (l *Local) unsettled() error {
	for _, m := range l.Members {
		if !m.IsRunning() {
			continue
		}
		own := m.Node().ring
		known := own.Members()
		if !slices.ContainsFunc(known, func(k membership.Member) bool { return k.IsLocal }) { // it has been decommissioned
			continue
		}
		for _, peer := range known {
			i := slices.IndexFunc(l.Members, func(other *LocalMember) bool { return other.Node().ring.Local().ID == peer.ID })
			if peer.IsLocal || i < 0 {
				continue
			}
			other, lack := l.Members[i], ""
			switch isReachable := other.IsRunning() && other.side == m.side && !other.Node().ring.Cluster().Status().IsFeigningDeath; {
			case peer.IsUp != isReachable:
				lack = "has not seen the change of"
			case !isReachable:
			case own.State().Epoch != other.Node().ring.State().Epoch || peer.SchemaVersion != own.State().SchemaVersion():
				lack = "differs in its schema or topology from"
			case peer.Status.TakesClients() != other.Node().server.IsServing():
				lack = "does not know whether to send clients to"
			case peer.HintBytes > 0 && !m.Node().ring.HintPolicy().IsPaused:
				lack = "still has hints for"
			}
			if lack != "" {
				return fmt.Errorf("%s %s %s", m.Addr(), lack, other.Addr())
			}
		}
	}
	return nil
}

func distinct(members []*LocalMember) map[*LocalMember]bool {
	set := map[*LocalMember]bool{}
	for _, m := range members {
		set[m] = true
	}
	return set
}

// each acts once on every member, on all at the same time, and returns the first error.
func each(members []*LocalMember, act func(*LocalMember) error) error {
	var acting errgroup.Group
	for m := range distinct(members) {
		acting.Go(func() error { return act(m) })
	}
	return acting.Wait()
}
