// Package membership keeps a node in its ring. It finds the others, joins them, pings them, agrees with them on each change
// of the state, and carries the calls of the packages above it.
// It is a part of the server, not a supported API.
package membership

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/consensus"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// virtualNodes is the number of tokens that a new node takes, as in Cassandra.
const virtualNodes = 16

// Discovery says how a node finds the others, and they it. The zero value leaves a new node alone.
type Discovery struct {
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
	// Listen opens the ring port, and says where others reach it. It is called if there are seeds, or other members.
	Listen func(hasRing func() bool) (rpc.Network, netip.AddrPort, error)
}

// Config describes the local node, and joins it to the parts that work on top of it.
type Config struct {
	Discovery
	// Node has the datacenter and the rack, and for a new node IsVolatile and any tokens. Without those it takes TokenCount, or 16.
	Node            placement.Node
	TokenCount      int
	SystemKeyspaces []*schema.Keyspace

	Replica *replica.Replica
	Duties  *duty.Group
	Health  *Health
	// HasMissed reports whether a node is known to lack a write that this one coordinated, and HintBytes how much is held for it.
	HasMissed func(number uint64) bool
	HintBytes func(number uint64) int64
	// StartDuties is called when the node has a state, unless it is alone and has no ring port. A joining node needs them.
	StartDuties func()
}

// Cluster is what one node knows of its ring: the state that all agree on, and who is up. It is safe for concurrent use.
type Cluster struct {
	config  Config
	logger  *slog.Logger
	id      uuid.UUID
	run     uint64 // see Status
	replica *replica.Replica
	store   *engine.Store
	duties  *duty.Group

	altering   chan struct{} // a lock that can be given up on
	installing sync.Mutex    // held while a state comes into force; it guards observer and peers
	current    atomic.Pointer[Topology]
	observer   func(old, next *meta.State)
	health     *Health
	fate       context.Context         // ends, with the cause, when the node must not go on with its store
	sealFate   context.CancelCauseFunc // never blocks, and only the first cause counts
	tenancy    tenancy
	chronicle  chronicle

	// The rest is idle while there is no network.
	network    rpc.Network
	handlers   [math.MaxUint8 + 1]rpc.Handler // by verb
	group      atomic.Pointer[consensus.Group]
	peers      map[uuid.UUID]*peer
	own        ownStatus
	lagging    chan source
	discoverer *discoverer
	// wasEmpty says that the store had no ring when it was opened, and hasEntered that Start has returned.
	wasEmpty   bool
	hasEntered atomic.Bool
}

// New returns a cluster that must be loaded, then started, and in any case closed.
func New(config Config) *Cluster {
	if len(config.Seeds) == 0 && config.Successor != "" { // a member needs no seeds, but an empty node does
		config.Seeds = []string{config.Successor}
	}
	c := &Cluster{
		config: config, logger: config.Duties.Logger, run: rand.Uint64() | 1,
		replica: config.Replica, store: config.Replica.Store, duties: config.Duties, health: config.Health,
		altering: make(chan struct{}, 1), lagging: make(chan source, 1), peers: map[uuid.UUID]*peer{},
	}
	c.discoverer = &discoverer{Cluster: c, leads: map[lead]time.Time{}, asking: map[string]int{}, seeds: map[string]finding{}}
	c.fate, c.sealFate = context.WithCancelCause(context.Background())
	c.own.status.Started, c.chronicle.wake = c.replica.Clock.WriteTime(), make(chan struct{}, 1)
	c.Register(c.ownHandlers())
	return c
}

// Load reads the stored state, and finds out which node this is.
func (c *Cluster) Load() error {
	records, err := c.store.Metadata()
	if err != nil {
		return err
	}
	stored, err := meta.Load(records, c.config.SystemKeyspaces)
	if err != nil {
		return err
	}
	if stored, err = c.detachSnapshot(stored); err != nil {
		return err
	}
	if stored.IsPartial { // whoever took a snapshot of one keyspace may take it for a backup of all
		c.logger.Warn("This store was started from a partial snapshot, which held only the keyspaces and tables that were " +
			"named. For a full backup, give nodetool snapshot no keyspace")
	}
	local, err := c.identify(stored)
	if err != nil {
		return err
	}
	c.current.Store(&Topology{State: stored, Local: local})
	return nil
}

// Start returns when the node is a full member of a ring. ctx bounds only that wait.
func (c *Cluster) Start(ctx context.Context) error {
	stored := c.State()
	c.wasEmpty = stored.Epoch == 0
	if err := c.openTenancy(c.wasEmpty); err != nil {
		return err
	}
	if len(c.config.Seeds) > 0 || len(stored.Nodes) > 1 {
		network, address, err := c.config.Listen(func() bool { return c.State().Epoch > 0 })
		if err != nil {
			return err
		}
		c.network, c.own.status.Ring = network, address
	}
	if stored.Epoch > 0 {
		if err := errors.Join(c.store.DiscardAbove(stored.LastStorage), c.install(stored, func() {})); err != nil {
			return err
		}
	}
	switch {
	case c.network != nil:
		return c.enter(ctx)
	case stored.Epoch == 0:
		return c.found()
	case !stored.IsAlone(): // the last member of a larger ring still changes its metadata through Raft
		if err := c.storeIdentity(); err != nil {
			return err
		}
		return c.startDuties()
	}
	return nil
}

// identityKey holds the node's ID, from before it first asks to join. A store without it is its ring's only member.
var identityKey = []byte("id")

// storeIdentity must precede all dealings with other nodes.
func (c *Cluster) storeIdentity() error {
	return errors.Join(c.store.PutLocal(localtable.Identity, engine.Entry{Key: identityKey, Value: c.id[:]}),
		c.openHistory(c.wasEmpty), c.store.SyncToDisk())
}

func (c *Cluster) loadID(stored *meta.State) error {
	known, err := c.store.GetLocal(localtable.Identity, identityKey)
	switch {
	case len(known) == len(c.id):
		c.id = uuid.UUID(known)
	case stored.Epoch > 0:
		c.id = stored.Nodes[0].ID
	default:
		c.id = uuid.New()
	}
	return err
}

// identify returns the local node, which in a new store has no tokens yet unless it was given some.
func (c *Cluster) identify(stored *meta.State) (*placement.Node, error) {
	config := &c.config
	if err := c.loadID(stored); err != nil {
		return nil, err
	}
	c.replica.Host = c.id
	if stored.Epoch == 0 {
		fresh := config.Node
		fresh.ID = c.id
		return &fresh, nil
	}
	local := stored.Node(c.id)
	if local == nil || local.IsDead {
		return nil, ErrRemoved
	}
	// Keyspaces place their replicas by these names, so a change would leave them with none.
	if local.Datacenter != config.Node.Datacenter || local.Rack != config.Node.Rack {
		return nil, fmt.Errorf("the store belongs to datacenter %q and rack %q, not to %q and %q",
			local.Datacenter, local.Rack, config.Node.Datacenter, config.Node.Rack)
	}
	if held := len(local.Tokens); config.TokenCount != 0 && config.TokenCount != held {
		return nil, fmt.Errorf("cannot change the number of tokens from %d to %d: num_tokens is fixed when a store is made",
			held, config.TokenCount)
	}
	return local, nil
}

func (c *Cluster) found() error {
	founder, empty := *c.Local(), *c.State()
	if len(founder.Tokens) == 0 {
		founder.Tokens = placement.SpreadTokens(cmp.Or(c.config.TokenCount, virtualNodes), binary.BigEndian.Uint64(founder.ID[8:]))
	}
	// The ID starts with the time, by which the older of two rings is known.
	empty.ClusterID, empty.LastStorage = uuid.Must(uuid.NewV7()), engine.LastReservedStorage
	first, err := empty.Apply(&meta.Change{Nodes: []*placement.Node{&founder}})
	if err != nil {
		return err
	}
	return c.install(first, func() {})
}

// State returns the metadata in force.
func (c *Cluster) State() *meta.State { return c.Topology().State }

// Local returns this node.
func (c *Cluster) Local() *placement.Node { return c.Topology().Local }

// Number returns the placement.Number of this node.
func (c *Cluster) Number() uint64 { return placement.Number(c.id) }

// Cause returns the node's fate or sickness if it has one, since that is what an error of its start follows from, or else err.
func (c *Cluster) Cause(err error) error { return cmp.Or(c.Fate(), context.Cause(c.health.sick), err) }

// Close ends the duties and every call to or from another node.
func (c *Cluster) Close() error {
	c.duties.Stop()
	c.closeNetwork()
	c.duties.Wait()
	for _, p := range c.peers {
		p.close()
	}
	return c.closeHistory()
}
