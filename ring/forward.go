package ring

import (
	"context"
	"net/netip"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/repair"
)

// The names by which the callers know the parts.
type (
	Member       = membership.Member
	MemberChange = membership.MemberChange
	YieldError   = membership.YieldError
	Decide       = membership.Decide
	Status       = membership.Status
	Progress     = membership.Progress
	HintPolicy   = hints.Policy
	RepairScope  = repair.Scope
)

// The changes of a member.
const (
	MemberAdded   = membership.MemberAdded
	MemberRemoved = membership.MemberRemoved
	MemberUp      = membership.MemberUp
	MemberDown    = membership.MemberDown
)

// ErrRemoved is membership's.
var ErrRemoved = membership.ErrRemoved

// Address is that of the cluster.
func (r *Ring) Address() netip.AddrPort { return r.cluster.Address() }

// ClientAddress is that of the cluster.
func (r *Ring) ClientAddress() netip.AddrPort { return r.cluster.ClientAddress() }

// Serve is that of the cluster.
func (r *Ring) Serve(ctx context.Context, client netip.AddrPort) { r.cluster.Serve(ctx, client) }

// Watch is that of the cluster.
func (r *Ring) Watch(changed func(MemberChange, netip.AddrPort), ended func(string)) {
	r.cluster.Watch(changed, ended)
}

// Greet is that of the cluster.
func (r *Ring) Greet(ctx context.Context) { r.cluster.Greet(ctx) }

// Health is that of the cluster.
func (r *Ring) Health() error { return r.cluster.Health() }

// Warnings is that of the cluster.
func (r *Ring) Warnings() []string { return r.cluster.Warnings() }

// Fate is that of the cluster.
func (r *Ring) Fate() error { return r.cluster.Fate() }

// Ended is that of the cluster.
func (r *Ring) Ended() <-chan struct{} { return r.cluster.Ended() }

// ExpectClients is that of the cluster.
func (r *Ring) ExpectClients() { r.cluster.ExpectClients() }

// Observe is that of the cluster.
func (r *Ring) Observe(observer func(old, next *meta.State)) { r.cluster.Observe(observer) }

// Ownership is that of the cluster.
func (r *Ring) Ownership(keyspace string) map[uuid.UUID]float64 { return r.cluster.Ownership(keyspace) }

// Decommission is that of the cluster.
func (r *Ring) Decommission(ctx context.Context, force bool) error {
	return r.cluster.Decommission(ctx, force)
}

// Remove is that of the cluster.
func (r *Ring) Remove(ctx context.Context, id uuid.UUID) error { return r.cluster.Remove(ctx, id) }

// CheckAlone is that of the cluster.
func (r *Ring) CheckAlone(subject string) error { return r.cluster.CheckAlone(subject) }

// Repair is that of the repairer.
func (r *Ring) Repair(ctx context.Context, scope RepairScope) (Progress, error) {
	return r.repairer.Repair(ctx, scope)
}

// Cleanup is that of the repairer.
func (r *Ring) Cleanup(ctx context.Context, tables []*schema.Table) (int, error) {
	return r.repairer.Cleanup(ctx, tables)
}
