package ring

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// AdminStore is what administration may do with a node's store: look at it and keep it up. Rows and schema change only
// through the Ring.
type AdminStore interface {
	Scan(*mutation.Query) (mutation.Stream, error)
	IsBuilt(schema.StorageID) bool
	Statistics() engine.Statistics
	DiskSpace() (used, free int64)
	UncompressedBytes() (int64, error)
	Files(*schema.Table) ([]engine.FileShare, error)
	Unflushed(context.Context, *schema.Table) (cells, size int64, err error)
	Census(context.Context, *schema.Table) (*engine.Census, error)
	PartitionSizes(context.Context, *schema.Table, engine.ReadLimit, func(*engine.PartitionSize)) (isWhole bool, err error)

	Flush() error
	Compact(context.Context, *schema.Table) error
	Sweep(context.Context) error
	TakeSnapshot(name string, ttl time.Duration, tables []*schema.Table) (*engine.Snapshot, error)
	Snapshots() (snapshots []*engine.Snapshot, ownBytes int64, err error)
	IsProvisional() bool
	Settle() error
}

// Store returns this node's store, for its upkeep and its figures.
func (r *Ring) Store() AdminStore { return r.replica.Store }

// HintPolicy returns the one in force.
func (r *Ring) HintPolicy() hints.Policy { return r.hints.Policy() }

// EditHintPolicy changes it until the node stops. edit must take no lock.
func (r *Ring) EditHintPolicy(edit func(*hints.Policy)) {
	r.hints.EditPolicy(edit)
	r.duties.Notify()
}

// TruncateHints drops those for a member. See hints.Handoff.Truncate.
func (r *Ring) TruncateHints(ctx context.Context, id uuid.UUID) error {
	return r.handoff.Truncate(ctx, placement.Number(id))
}

// AwaitBatches returns when the logged batches that this node keeps have had their replay.
func (r *Ring) AwaitBatches(ctx context.Context) error { return r.batches.Await(ctx) }

// ReadRepairs returns how many times a read that this node coordinated has found replicas to differ.
func (r *Ring) ReadRepairs() int64 { return r.readRepairs.Load() }

// HasBuilt reports whether a member is known to have all the rows of a view.
func (r *Ring) HasBuilt(member membership.Member, view *schema.Table) bool {
	if member.IsLocal {
		return r.replica.Store.IsBuilt(view.Storage)
	}
	// A status says nothing of the views that came after it.
	return member.Status.SchemaEpoch >= r.State().SchemaEpoch && !slices.Contains(member.Status.Unbuilt, view.Storage)
}
