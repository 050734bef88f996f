package ring

import (
	"context"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// AdminStore is what administration may do with a node's store: look at it and keep it up. Rows and schema change only
// through the Ring.
type AdminStore interface {
	Scan(*mutation.Query) (mutation.Stream, error)
	IsBuilt(schema.StorageID) bool
	Statistics() engine.Statistics
	UncompressedBytes() (int64, error)
	Files(*schema.Table) ([]engine.FileShare, error)
	Unflushed(context.Context, *schema.Table) (cells, size int64, err error)
	Census(context.Context, *schema.Table) (*engine.Census, error)
	PartitionSizes(context.Context, *schema.Table, engine.ReadLimit, func(*engine.PartitionSize)) (isWhole bool, err error)

	Flush() error
	Compact(context.Context, *schema.Table) error
	Sweep(context.Context) error
	TakeSnapshot(name string, tables []*schema.Table) (*engine.Snapshot, error)
	Snapshots() (snapshots []*engine.Snapshot, ownBytes int64, err error)
	IsProvisional() bool
	Settle() error
}

// Store returns this node's store, for its upkeep and its figures.
func (r *Ring) Store() AdminStore { return r.replica.Store }
