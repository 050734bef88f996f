// Package backend has what plans can run on: a Ring, a DryRun and SchemaOnly, and the wrappers that add Virtual tables to
// any of them and have it Traced and Metered. It is a part of the server, not a supported API.
package backend

import (
	"context"
	"net/netip"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/meta"
)

// ErrStaleSchema refuses a request, with nothing stored, because its table changed after it was planned. Plan it again.
var ErrStaleSchema = ring.ErrStaleSchema

// Ring returns the backend that keeps rows on a ring.
func Ring(r *ring.Ring) request.Backend { return onRing{r} }

// onRing has State, Census and Sync from the ring as they are.
type onRing struct{ *ring.Ring }

func (b onRing) Alter(ctx context.Context, decide request.Alteration) error {
	return b.Ring.Alter(ctx, decide)
}

func (b onRing) Observe(observer func(old, next *meta.State)) { b.Cluster().Observe(observer) }

func (b onRing) HostID() uuid.UUID { return b.Local().ID }

func (b onRing) Ownership(r *request.Request, replication schema.Replication) (ranges []request.TokenRange) {
	addresses, isAlone := map[uuid.UUID]netip.AddrPort{}, b.State().IsAlone()
	for _, member := range b.Members() {
		addresses[member.ID] = member.Status.Ring
		if isAlone {
			addresses[member.ID] = netip.AddrPortFrom(r.Address, ring.DefaultPort)
		}
	}
	tokens := b.Tokens()
	for _, virtual := range tokens {
		owned := request.TokenRange{Last: virtual.Token}
		for _, replica := range tokens.Replicas(virtual.Token, replication) {
			owned.Replicas = append(owned.Replicas, addresses[replica.ID])
		}
		ranges = append(ranges, owned)
	}
	return ranges
}

func (b onRing) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	switch {
	case query.IsRange:
		r.Work.Access = measure.RangeRead
	case r.Consistency.IsSerial():
		r.Work.Access = measure.SerialRead
	default:
		r.Work.Access = measure.KeyRead
	}
	return b.Ring.Read(r.Context, query, r.Consistency, visit)
}

func (b onRing) Write(r *request.Request, updates []mutation.Update, isLogged bool) error {
	r.Work.Access = measure.PlainWrite
	return b.Ring.Write(r.Context, updates, r.Consistency, r.Now, isLogged)
}

func (b onRing) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	r.Work.Access = measure.ConditionalWrite
	return b.Ring.CompareAndSet(r.Context, query, r.SerialConsistency, r.Consistency, decide)
}

func (b onRing) Peek(ctx context.Context, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	return b.Ring.Read(ctx, query, protocol.One, visit)
}

func (onRing) HasRows() bool { return true }
