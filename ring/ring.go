// Package ring coordinates requests: it finds a partition's replicas and holds them to a consistency level.
// It is a part of the server, not a supported API.
//
// A node that has never had a fellow member calls its own replica, and opens no port unless it is given seeds. In a
// larger ring these hold:
//   - Reads and writes wait only for replicas. Raft orders the changes of metadata, and a node serves from its stored copy.
//   - A request names the topology that it was made for. A replica with an older one catches up first, and a replica with
//     a newer one refuses, under the lock that a change of topology takes.
//   - Liveness steers routing and hints, and never changes who holds what.
package ring

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/ring/consensus"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// virtualNodes is the number of tokens that a new node takes, as in Cassandra.
const virtualNodes = 16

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

	// Seeds are the HOST:PORT of some ring ports. A new node joins the ring that one of them has, or founds one if it
	// is the first of them.
	Seeds []string
	// Replace, if valid, is the address of a dead member whose place a new node takes.
	Replace netip.AddrPort
	// Successor, if set, is from the YieldError of the node's last run. It joins that ring, and founds none.
	Successor string
	// Resolve, if set, gives the addresses of a seed that is a name, each as HOST:PORT.
	Resolve func(ctx context.Context, seed string) ([]string, error)
	// Locate, if set, returns the address to advertise: one from which this node reaches a target of the first group that
	// it reaches at all, and if it can the current one. Calls do not overlap.
	Locate func(current netip.Addr, targets ...[]netip.Addr) netip.Addr
	// IsStranger, if set, reports whether a server other than that member takes clients at an address.
	IsStranger func(ctx context.Context, client netip.AddrPort, member uuid.UUID) bool
	Hints      HintPolicy
	// Listen opens the ring port, and says where others reach it. It is called if there are seeds, or other members.
	Listen func(hasRing func() bool) (rpc.Network, netip.AddrPort, error)
}

// Ring is one node's view of the ring. It is safe for concurrent use.
type Ring struct {
	config  Config
	logger  *slog.Logger
	id      uuid.UUID
	run     uint64 // see Status
	replica *replica.Replica

	altering   chan struct{} // a lock that can be given up on
	installing sync.Mutex    // held while a state comes into force; it guards observer and peers
	current    atomic.Pointer[view]
	observer   func(old, next *meta.State)
	changes    signal
	health     health
	fate       fate
	tenancy    tenancy
	chronicle  chronicle

	// The rest is idle while there is no network.
	network  rpc.Network
	group    atomic.Pointer[consensus.Group]
	peers    map[uuid.UUID]*peer
	own      ownStatus
	lagging  chan source
	contacts contacts
	locating sync.Mutex
	// wasEmpty says that the store had no ring when it was opened, and hasEntered that Open has returned.
	wasEmpty   bool
	hasEntered atomic.Bool

	hints     hintLedger
	arrears   arrearsLedger
	hasLogged atomic.Bool // the batch log may hold something
	proposers keyLocks
	upkeep    chan struct{} // a lock: one repair or cleanup at a time

	fanOutSlots fanOutSlots

	ctx    context.Context
	stop   context.CancelFunc
	duties sync.WaitGroup
}

// Open opens the node's store, and returns when the node is a full member of a ring. ctx bounds only that wait.
func Open(ctx context.Context, config Config) (*Ring, error) {
	if len(config.Seeds) == 0 && config.Successor != "" { // a member needs no seeds, but an empty node does
		config.Seeds = []string{config.Successor}
	}
	r := &Ring{
		config: config, logger: config.Store.Logger,
		altering: make(chan struct{}, 1), upkeep: make(chan struct{}, 1), lagging: make(chan source, 1), peers: map[uuid.UUID]*peer{},
	}
	r.health.sick, r.health.fallSick = context.WithCancelCause(context.Background())
	r.fate.sealed, r.fate.seal = context.WithCancelCause(context.Background())
	r.run, r.own.status.Started, r.chronicle.wake = rand.Uint64()|1, config.Store.Clock.WriteTime(), make(chan struct{}, 1)
	r.contacts = contacts{leads: map[lead]time.Time{}, asking: map[string]int{}, seeds: map[string]finding{}}
	config.Store.Failed = r.health.fallSick
	config.Store.LocalByTable = localtable.ByTable
	store, err := engine.Open(config.Store)
	if err != nil {
		return nil, err
	}
	r.replica = &replica.Replica{Store: store, Clock: config.Store.Clock}
	r.ctx, r.stop = context.WithCancel(context.Background())
	if err := r.start(ctx); err != nil {
		return nil, errors.Join(cmp.Or(r.Fate(), context.Cause(r.health.sick), err), r.Close())
	}
	return r, nil
}

func (r *Ring) start(ctx context.Context) error {
	records, err := r.Store().Metadata()
	if err != nil {
		return err
	}
	stored, err := meta.Load(records, r.config.SystemKeyspaces)
	if err != nil {
		return err
	}
	if stored, err = r.detachSnapshot(stored); err != nil {
		return err
	}
	r.warnIfPartial(stored)
	local, err := r.identify(stored)
	if err != nil {
		return err
	}
	r.current.Store(&view{State: stored, local: local})
	if err := errors.Join(r.loadOwed(r.view()), r.replica.LoadBallots()); err != nil {
		return err
	}
	r.wasEmpty = stored.Epoch == 0
	if err := r.openTenancy(r.wasEmpty); err != nil {
		return err
	}
	if len(r.config.Seeds) > 0 || len(stored.Nodes) > 1 {
		if r.network, r.own.status.Ring, err = r.config.Listen(func() bool { return r.State().Epoch > 0 }); err != nil {
			return err
		}
	}
	if stored.Epoch > 0 {
		if err := errors.Join(r.Store().DiscardAbove(stored.LastStorage), r.install(stored, func() {})); err != nil {
			return err
		}
	}
	switch {
	case r.network != nil:
		return r.enter(ctx)
	case stored.Epoch == 0:
		return r.found()
	case !stored.IsAlone(): // the last member of a larger ring still changes its metadata through Raft
		if err := r.storeIdentity(); err != nil {
			return err
		}
		return r.startDuties()
	}
	return nil
}

// identityKey holds the node's ID, from before it first asks to join. A store without it is its ring's only member.
var identityKey = []byte("id")

// storeIdentity must precede all dealings with other nodes.
func (r *Ring) storeIdentity() error {
	return errors.Join(r.Store().PutLocal(localtable.Identity, engine.Entry{Key: identityKey, Value: r.id[:]}),
		r.openHistory(r.wasEmpty), r.Store().SyncToDisk())
}

func (r *Ring) loadID(stored *meta.State) error {
	known, err := r.Store().GetLocal(localtable.Identity, identityKey)
	switch {
	case len(known) == len(r.id):
		r.id = uuid.UUID(known)
	case stored.Epoch > 0:
		r.id = stored.Nodes[0].ID
	default:
		r.id = uuid.New()
	}
	return err
}

// identify returns the local node, which in a new store has no tokens yet unless it was given some.
func (r *Ring) identify(stored *meta.State) (*placement.Node, error) {
	config := &r.config
	if err := r.loadID(stored); err != nil {
		return nil, err
	}
	if r.replica.Host = r.id; stored.Epoch == 0 {
		return &placement.Node{
			ID: r.id, Datacenter: config.Datacenter, Rack: config.Rack, Tokens: config.Tokens,
			IsVolatile: config.Store.Memory && config.Store.Disk == nil,
		}, nil
	}
	local := stored.Node(r.id)
	if local == nil || local.IsDead {
		return nil, ErrRemoved
	}
	// Keyspaces place their replicas by these names, so a change would leave them with none.
	if local.Datacenter != config.Datacenter || local.Rack != config.Rack {
		return nil, fmt.Errorf("the store belongs to datacenter %q and rack %q, not to %q and %q",
			local.Datacenter, local.Rack, config.Datacenter, config.Rack)
	}
	if held := len(local.Tokens); config.TokenCount != 0 && config.TokenCount != held {
		return nil, fmt.Errorf("cannot change the number of tokens from %d to %d: num_tokens is fixed when a store is made",
			held, config.TokenCount)
	}
	return local, nil
}

func (r *Ring) found() error {
	founder, empty := *r.Local(), *r.State()
	if len(founder.Tokens) == 0 {
		founder.Tokens = placement.SpreadTokens(cmp.Or(r.config.TokenCount, virtualNodes), binary.BigEndian.Uint64(founder.ID[8:]))
	}
	// The ID starts with the time, by which the older of two rings is known.
	empty.ClusterID, empty.LastStorage = uuid.Must(uuid.NewV7()), engine.LastReservedStorage
	first, err := empty.Apply(&meta.Change{Nodes: []*placement.Node{&founder}})
	if err != nil {
		return err
	}
	return r.install(first, func() {})
}

// State returns the metadata in force.
func (r *Ring) State() *meta.State { return r.view().State }

// Local returns this node.
func (r *Ring) Local() *placement.Node { return r.view().local }

// Tokens returns the tokens of the nodes that reads go to.
func (r *Ring) Tokens() placement.TokenMap { return r.view().tokens() }

// Store returns this node's store, for its upkeep and its figures.
func (r *Ring) Store() *engine.Store { return r.replica.Store }

// Usage returns this node's reads and writes of a table since it started, or nil if there have been none.
func (r *Ring) Usage(table *schema.Table) *measure.Table { return r.replica.Usage(table) }

// Estimate returns the number of partitions that this node has from one token to another, inclusive, and their size.
func (r *Ring) Estimate(table *schema.Table, first, last mutation.Token) (partitions, bytes int64, err error) {
	return r.Store().Estimate(table, first, last)
}

// Sync returns when this node's part of every write that has returned is durable. No write may be acknowledged before then.
func (r *Ring) Sync() error { return r.Store().Sync() }

// Close leaves the network, and flushes and frees the store. No request may be running.
func (r *Ring) Close() error {
	r.stop()
	r.closeNetwork()
	r.duties.Wait()
	for _, p := range r.peers {
		p.close()
	}
	r.replica.UnpinAll()
	return errors.Join(r.recordStop(), r.closeHistory(), r.Store().Close())
}
