// Package ring coordinates requests: it finds a partition's replicas and holds them to a consistency level.
// It is a part of the server, not a supported API.
//
// The Ring also opens and joins the node's other parts: membership says who the others are and calls them, replica
// answers for this node's rows, hints keeps what others have missed, and repair copies rows between replicas.
//
// A node that has never had a fellow member calls its own replica, and opens no port unless it is given seeds. In a
// larger ring these hold:
//   - Reads and writes wait only for replicas. Raft orders the changes of metadata, and a node serves from its stored copy.
//   - A request names the topology that it was made for. A replica with an older one catches up first, and a replica with
//     a newer one refuses, under the lock that a change of topology takes.
//   - Liveness steers routing and hints, and never changes who holds what.
//
// # Lock order
//
// This is the order for this package and those beneath it. A goroutine takes no lock of an earlier rank than one that it
// holds, and within a rank only from left to right.
//
//  1. a partition's proposers (keyLocks), or the Repairer's upkeep
//  2. the Cluster's altering, then installing
//  3. the chronicle's choosing, then writing; or the discoverer's locating
//  4. the node's own status, or a peer's, or the discoverer's mutex
//  5. the tenancy; or Arrears, then the hints' Store
//  6. the engine's gate and partition locks, then the replica's ballots and pins
//  7. an rpc.Client, or the duty.Group
//
// An rpc.Done takes none before rank 4, since install waits for the last calls of a former peer.
package ring

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/repair"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// Config describes the local node.
type Config struct {
	Store            engine.Config
	Datacenter, Rack string
	// Tokens are those of a new node. Without any it takes TokenCount, or 16.
	Tokens     []mutation.Token
	TokenCount int
	// Address names the node in errors, if it has no ring port.
	Address         netip.Addr
	SystemKeyspaces []*schema.Keyspace
	Hints           hints.Policy
	// AnyReplication makes a lone node stand for every replica of a healthy cluster, whatever shape a keyspace asks for.
	AnyReplication bool
	// IsUnplaced says that Datacenter is a default, which tells nothing of where that cluster's clients are.
	IsUnplaced bool
	membership.Discovery
}

// Ring is one node's coordinator, and owns the node's other parts. It is safe for concurrent use.
type Ring struct {
	address  netip.Addr
	duties   *duty.Group
	replica  *replica.Replica
	cluster  *membership.Cluster
	hints    *hints.Store
	arrears  *hints.Arrears
	handoff  *hints.Handoff
	batches  *hints.BatchLog
	repairer *repair.Repairer
	solitude solitude

	proposers   keyLocks
	fanOutSlots fanOutSlots
	readRepairs atomic.Int64
}

// Open opens the node's store, and returns when the node is a full member of a ring. ctx bounds only that wait.
func Open(ctx context.Context, config Config) (*Ring, error) {
	health := membership.NewHealth()
	config.Store.Failed, config.Store.LocalByTable = health.FallSick, localtable.ByTable
	store, err := engine.Open(config.Store)
	if err != nil {
		return nil, err
	}
	r := assemble(config, store, health)
	if err := r.start(ctx, config.Seeds); err != nil {
		return nil, errors.Join(r.cluster.Cause(err), r.Close())
	}
	return r, nil
}

func assemble(config Config, store *engine.Store, health *membership.Health) *Ring {
	r := &Ring{address: config.Address, duties: duty.NewGroup(config.Store.Logger)}
	r.replica = &replica.Replica{Store: store, Clock: config.Store.Clock}
	r.solitude = solitude{standsForAll: config.AnyReplication, isUnplaced: config.IsUnplaced, logger: config.Store.Logger}
	r.hints = hints.NewStore(store, config.Hints)
	r.arrears = hints.NewArrears(r.hints)
	node := placement.Node{Datacenter: config.Datacenter, Rack: config.Rack, Tokens: config.Tokens}
	node.IsVolatile = config.Store.Memory && config.Store.Disk == nil
	r.cluster = membership.New(membership.Config{
		Discovery: config.Discovery, Node: node, TokenCount: config.TokenCount, SystemKeyspaces: config.SystemKeyspaces,
		Replica: r.replica, Duties: r.duties, Health: health,
		HasMissed: r.arrears.HasMissed, HintBytes: r.hints.BytesFor, StartDuties: r.startDuties,
	})
	r.handoff = hints.NewHandoff(r.cluster, r.replica, r.duties, r.arrears, r.replay)
	r.batches = hints.NewBatchLog(r.handoff)
	r.repairer = repair.New(r.cluster, r.replica, r.duties, r.hints, r.arrears, r.handoff, r.batches)
	r.cluster.Register(r.replica.Handlers())
	r.cluster.Register(map[rpc.Verb]rpc.Handler{
		rpc.VerbLead:          {Run: r.serveLead, Stores: true, AwaitsSync: true},
		rpc.VerbPrepare:       {Run: r.serveBallot, Stores: true},
		rpc.VerbPropose:       {Run: r.serveBallot, Stores: true},
		rpc.VerbPeek:          {Run: r.serveBallot, IsQuick: rpc.Always},
		rpc.VerbSyncedPeek:    {Run: r.serveBallot},
		rpc.VerbCommit:        {Run: r.serveCommit, Stores: true},
		rpc.VerbForeignCommit: {Run: r.serveCommit, Stores: true},
	})
	return r
}

func (r *Ring) start(ctx context.Context, seeds []string) error {
	if err := r.cluster.Load(); err != nil {
		return err
	}
	if err := r.solitude.check(r.State(), seeds); err != nil {
		return err
	}
	if err := r.hints.Load(); err != nil {
		return err
	}
	if err := errors.Join(r.arrears.Load(r.State()), r.replica.LoadBallots()); err != nil {
		return err
	}
	return r.cluster.Start(ctx)
}

func (r *Ring) startDuties() {
	r.duties.Repeat("Ending abandoned reads", r.unpinIdle)
	r.duties.Repeat("Finishing conditional writes", r.finishAbandonedRounds)
	r.duties.Repeat("Dropping old Paxos states", (&expirer{Ring: r}).expireBallots)
	r.duties.Repeat("Delivering hints", r.handoff.Deliver)
	r.repairer.StartDuties()
}

// Cluster returns the node's membership of its ring.
func (r *Ring) Cluster() *membership.Cluster { return r.cluster }

// Repairer returns what runs the node's repairs and cleanups.
func (r *Ring) Repairer() *repair.Repairer { return r.repairer }

// Arrears returns how many tables a member may lack writes to. See hints.Arrears.Count.
func (r *Ring) Arrears(id uuid.UUID) (unasked, asked int) { return r.arrears.Count(id) }

// State returns the metadata in force.
func (r *Ring) State() *meta.State { return r.cluster.State() }

// Alter changes it. See membership.Cluster.Alter.
func (r *Ring) Alter(ctx context.Context, decide membership.Decide) error {
	return r.cluster.Alter(ctx, decide)
}

// Local returns this node.
func (r *Ring) Local() *placement.Node { return r.cluster.Local() }

// Tokens returns the tokens of the nodes that reads go to.
func (r *Ring) Tokens() placement.TokenMap { return r.cluster.Topology().Tokens() }

// Members returns the ring's nodes, in the order in which they joined.
func (r *Ring) Members() []membership.Member { return r.cluster.Members() }

// Usage returns this node's reads and writes of a table since it started, or nil if there have been none.
func (r *Ring) Usage(table *schema.Table) *measure.Table { return r.replica.Usage(table) }

// Estimate returns the number of partitions that this node has from one token to another, inclusive, and their size.
func (r *Ring) Estimate(table *schema.Table, first, last mutation.Token) (partitions, bytes int64, err error) {
	return r.replica.Store.Estimate(table, first, last)
}

// Sync returns when this node's part of every write that has returned is durable. No write may be acknowledged before then.
func (r *Ring) Sync() error { return r.replica.Store.Sync() }

// Close leaves the network, and flushes and frees the store. No request may be running.
func (r *Ring) Close() error {
	err := r.cluster.Close()
	r.replica.UnpinAll()
	if topo := r.cluster.Topology(); topo != nil && !topo.IsAlone() {
		err = errors.Join(err, r.arrears.RecordStop())
	}
	return errors.Join(err, r.replica.Store.Close())
}
