package membership

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/localtable"
)

// A first seed founds a ring without waiting, so that a lone node is ready at once, and two rings can come of that. When
// seeds bring them into touch the lesser yields: each of its nodes discards its store, and joins the other.
//   - A store is blank until a client has written to it or through it, or its node hears that a member's store is not.
//     Only a blank store is ever discarded, and one that is to be discarded takes no write.
//   - Every node ranks two rings alike, by what does not change as their nodes come and go.

// blankKey is in a store for as long as that is blank. Its removal precedes the first write in the log.
var blankKey = []byte("blank")

// YieldError is the fate of a node whose store has been given up for another ring's. It should be started again, with
// Config.Successor.
type YieldError struct{ Successor string }

func (e *YieldError) Error() string {
	return fmt.Sprintf("this node's ring holds no client's writes, and gives way to that of %s", e.Successor)
}

var errYielding = failure.Newf(failure.Overloaded, "Nothing was changed: this node is about to join another ring")

// tenancy says whether clients have used the store.
type tenancy struct {
	// isUsed is the opposite of blank. Writes count once expectsClients is set, which is after the init scripts.
	isUsed, expectsClients atomic.Bool

	mutex     sync.Mutex // guards the rest, and the change of isUsed
	isGivenUp bool
	// otherRing is a node of a ring that this one is in touch with and cannot merge with, as last seen.
	otherRing netip.AddrPort
	seen      time.Time
}

// openTenancy makes a new store blank, if it has seeds by which to meet another ring.
func (c *Cluster) openTenancy(isNew bool) error {
	c.own.status.IsInitializing = c.store.IsProvisional()
	if isNew && len(c.config.Seeds) > 0 {
		return c.store.PutLocal(localtable.Identity, engine.Entry{Key: blankKey, Value: []byte{1}})
	}
	stored, err := c.store.GetLocal(localtable.Identity, blankKey)
	c.tenancy.isUsed.Store(stored == nil)
	return err
}

// ExpectClients says that the init scripts are done, and that every later write is a client's.
func (c *Cluster) ExpectClients() {
	c.tenancy.expectsClients.Store(true)
	c.EditStatus(func(s *Status) { s.IsInitializing = false })
}

// BeginWrite must precede each change of rows, schema or roles that this node coordinates.
func (c *Cluster) BeginWrite() error {
	if !c.tenancy.expectsClients.Load() {
		return nil
	}
	return c.beginStoring()
}

// beginStoring must precede each write or promise that this node takes as a replica.
func (c *Cluster) beginStoring() error {
	c.noteChange()
	return c.markUsed()
}

func (c *Cluster) markUsed() error {
	t := &c.tenancy
	if t.isUsed.Load() {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isGivenUp {
		return errYielding
	}
	err := c.store.PutLocal(localtable.Identity, engine.Entry{Key: blankKey})
	t.isUsed.Store(err == nil)
	return err
}

// outranksRing prefers the ring with clients' writes, then the one that init scripts have filled, then the older.
func (s *Status) outranksRing(other *Status) bool {
	switch {
	case s.IsUsed != other.IsUsed:
		return s.IsUsed
	case s.HasSchema != other.HasSchema:
		return s.HasSchema
	}
	return bytes.Compare(s.ClusterID[:], other.ClusterID[:]) < 0
}

// meetRing yields to a ring that has answered a probe, if this one should.
func (d *discoverer) meetRing(ctx context.Context, other *sighting) {
	d.noteOtherRing(&other.status)
	own := d.Status()
	if own.IsUsed || own.IsInitializing || other.status.IsInitializing || !other.status.outranksRing(&own) {
		return
	}
	// A member that does not answer now may hold writes that this node has not heard of. One whose address another has is
	// gone ahead.
	topo := d.Topology()
	answered := d.greet(ctx, topo, topo.Live())
	for place := range (topo.Everyone() &^ topo.Dead &^ answered).Places() {
		if !topo.peers[place].isDisplaced() {
			d.tenancy.noteOther(other.status.Ring)
			return
		}
	}
	t := &d.tenancy
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isUsed.Load() || t.isGivenUp {
		return
	}
	t.isGivenUp = true
	if err := d.store.Abandon(); err != nil {
		d.sealFate(fmt.Errorf("cannot give up this node's blank store for the ring of %s: %w", other.address, err))
		return
	}
	d.sealFate(&YieldError{Successor: other.address})
}

// noteOtherRing remembers a ring that is in touch, if neither can yield.
func (c *Cluster) noteOtherRing(other *Status) {
	if other.IsUsed && other.IsServing && c.State().Epoch > 0 && c.tenancy.isUsed.Load() {
		c.tenancy.noteOther(other.Ring)
	}
}

// noteOther keeps to one of the other ring's nodes, so that the warning does not change.
func (t *tenancy) noteOther(address netip.AddrPort) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.otherRing == address || time.Since(t.seen) > leadLife {
		t.otherRing, t.seen = address, time.Now()
	}
}

func (t *tenancy) recentOtherRing() netip.AddrPort {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if time.Since(t.seen) > leadLife {
		return netip.AddrPort{}
	}
	return t.otherRing
}

// splitWarning speaks of another ring that this node or any member that is up is in touch with, or is "".
func (c *Cluster) splitWarning() string {
	topo := c.Topology()
	for place := range topo.Live().Places() {
		switch other := c.StatusOf(topo, place).OtherRing; {
		case !other.IsValid():
		case c.tenancy.isUsed.Load():
			return fmt.Sprintf("There are two rings: the node at %s belongs to another ring, and both hold clients' writes, so they "+
				"stay apart. Save what you need of one with cassd copy, and start its nodes again on empty data folders", other)
		case topo.Down() != 0:
			return fmt.Sprintf("There are two rings: the node at %s belongs to another ring, which this one cannot join while a "+
				"member that may hold clients' writes is down (%s)", other, topo.Names(topo.Down()))
		}
	}
	return ""
}
