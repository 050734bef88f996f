package ring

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
func (r *Ring) openTenancy(isNew bool) error {
	r.own.status.IsInitializing = r.Store().IsProvisional()
	if isNew && len(r.config.Seeds) > 0 {
		return r.Store().PutLocal(localtable.Identity, engine.Entry{Key: blankKey, Value: []byte{1}})
	}
	stored, err := r.Store().GetLocal(localtable.Identity, blankKey)
	r.tenancy.isUsed.Store(stored == nil)
	return err
}

// ExpectClients says that the init scripts are done, and that every later write is a client's.
func (r *Ring) ExpectClients() {
	r.tenancy.expectsClients.Store(true)
	r.editStatus(func(s *Status) { s.IsInitializing = false })
}

// beginWrite must precede each change of rows, schema or roles that this node coordinates.
func (r *Ring) beginWrite() error {
	if !r.tenancy.expectsClients.Load() {
		return nil
	}
	return r.beginStoring()
}

// beginStoring must precede each write or promise that this node takes as a replica.
func (r *Ring) beginStoring() error {
	r.noteChange()
	return r.markUsed()
}

func (r *Ring) markUsed() error {
	t := &r.tenancy
	if t.isUsed.Load() {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isGivenUp {
		return errYielding
	}
	err := r.Store().PutLocal(localtable.Identity, engine.Entry{Key: blankKey})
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
func (r *Ring) meetRing(ctx context.Context, other *sighting) {
	r.noteOtherRing(&other.status)
	own := r.status()
	if own.IsUsed || own.IsInitializing || other.status.IsInitializing || !other.status.outranksRing(&own) {
		return
	}
	// A member that does not answer now may hold writes that this node has not heard of. One whose address another has is
	// gone ahead.
	v := r.view()
	answered := r.greet(ctx, v, v.live())
	for place := range (v.everyone() &^ v.dead &^ answered).Places() {
		if !v.peers[place].isDisplaced() {
			r.tenancy.noteOther(other.status.Ring)
			return
		}
	}
	t := &r.tenancy
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.isUsed.Load() || t.isGivenUp {
		return
	}
	t.isGivenUp = true
	if err := r.Store().Abandon(); err != nil {
		r.fate.seal(fmt.Errorf("cannot give up this node's blank store for the ring of %s: %w", other.address, err))
		return
	}
	r.fate.seal(&YieldError{Successor: other.address})
}

// noteOtherRing remembers a ring that is in touch, if neither can yield.
func (r *Ring) noteOtherRing(other *Status) {
	if other.IsUsed && other.IsServing && r.State().Epoch > 0 && r.tenancy.isUsed.Load() {
		r.tenancy.noteOther(other.Ring)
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
func (r *Ring) splitWarning() string {
	v := r.view()
	for place := range v.live().Places() {
		switch other := r.statusOf(v, place).OtherRing; {
		case !other.IsValid():
		case r.tenancy.isUsed.Load():
			return fmt.Sprintf("There are two rings: the node at %s belongs to another ring, and both hold clients' writes, so they "+
				"stay apart. Save what you need of one with cassd copy, and start its nodes again on empty data folders", other)
		case v.down() != 0:
			return fmt.Sprintf("There are two rings: the node at %s belongs to another ring, which this one cannot join while a "+
				"member that may hold clients' writes is down (%s)", other, v.names(v.down()))
		}
	}
	return ""
}
