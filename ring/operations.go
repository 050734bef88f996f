package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// Decommission hands this node's data over to the others, and returns when it has left. The move goes on if ctx ends,
// and after a restart. Unless forced, it refuses to leave a keyspace with fewer nodes than replicas.
func (r *Ring) Decommission(ctx context.Context, force bool) error {
	err := r.Alter(ctx, func(state *meta.State) (*meta.Change, error) {
		local := state.Node(r.id)
		if local == nil || local.Role == placement.Leaving {
			return nil, nil
		}
		change, err := state.Decommission(local, force)
		if v := r.view(); v.down() != 0 && !errors.Is(err, meta.ErrMoving) {
			err = cmp.Or(err, failure.Invalidf("Cannot decommission while a node is down (%s): start it, or use nodetool removenode",
				v.names(v.down())))
		}
		return change, err
	})
	if err != nil && !r.view().isRemoved() {
		return err
	}
	if err := r.await(ctx, func() bool { return r.view().isRemoved() || r.Local().Role != placement.Leaving }); err != nil {
		return err
	}
	if !r.view().isRemoved() {
		return failure.Invalidf("The decommission was called off, because another node was removed or replaced meanwhile")
	}
	return nil
}

// Remove takes a dead member out, and returns when the others have copied its ranges among themselves. The move goes on
// if ctx ends.
func (r *Ring) Remove(ctx context.Context, id uuid.UUID) error {
	if r.State().Node(id) == nil {
		return failure.Invalidf("Host ID not found.")
	}
	err := r.Alter(ctx, func(state *meta.State) (*meta.Change, error) {
		switch node, p := state.Node(id), r.view().peerOf(placement.Number(id)); {
		case id == r.id:
			return nil, failure.Invalidf("Cannot remove self")
		case node == nil || node.IsDead:
			return nil, nil
		case p != nil && p.isUp.Load():
			return nil, failure.Invalidf("Node %s is alive and owns this ID. Use decommission command to remove it from the ring", node)
		}
		return state.Expel(id), nil
	})
	if err != nil {
		return err
	}
	return r.await(ctx, func() bool { return r.State().Node(id) == nil })
}

// RepairScope says what a repair covers, of the ranges that this node holds.
type RepairScope struct {
	Tables []*schema.Table
	// Datacenters, if any are named, leaves out the replicas of the others.
	Datacenters []string
	// OnlyReceives changes no node but this one.
	OnlyReceives bool
}

// beginUpkeep returns the view for a repair or a cleanup, which must then call endUpkeep.
func (r *Ring) beginUpkeep(ctx context.Context) (*view, error) {
	if err := acquire(ctx, r.upkeep); err != nil {
		return nil, err
	}
	v := r.view()
	if v.Move != nil || v.isRemoved() {
		<-r.upkeep
		if v.isRemoved() {
			return nil, ErrRemoved
		}
		return nil, meta.ErrMoving
	}
	return v, nil
}

func (r *Ring) endUpkeep() {
	r.endProgress()
	<-r.upkeep
}

// Repair makes the replicas of this node's ranges equal: it takes what each of the others has, and then gives each what
// it lacks. Views and indexes follow their tables.
func (r *Ring) Repair(ctx context.Context, scope RepairScope) (Progress, error) {
	v, err := r.beginUpkeep(ctx)
	if err != nil {
		return Progress{}, err
	}
	defer r.endUpkeep()
	others := placement.Where(v.Nodes, func(node *placement.Node) bool {
		return node.ID != r.id && (len(scope.Datacenters) == 0 || slices.Contains(scope.Datacenters, node.Datacenter))
	})
	var ranges [][]transfer
	var needed placement.Set
	v.eachSpan(scope.Tables, func(table *schema.Table, span placement.Span) {
		if span.After&v.self != 0 && span.After&others != 0 {
			ranges, needed = append(ranges, appendTransfers(nil, []*schema.Table{table}, span, span.After&others)), needed|span.After&others
		}
	})
	if down := needed &^ v.live(); down != 0 {
		return Progress{}, fmt.Errorf("Endpoint not alive: %v", v.names(down)) //nolint:staticcheck // Cassandra's phrase
	}
	claims, _, err := r.exchangeClaims(ctx, v, nil)
	if err != nil {
		return Progress{}, err
	}
	c := copier{Ring: r, ctx: ctx, v: v, progress: Progress{Activity: "repairing", Total: len(ranges)}}
	for _, transfers := range ranges {
		if err := c.equalize(transfers, scope.OnlyReceives); err != nil {
			return c.progress, err
		}
	}
	covered := v.coveredBy(scope, others)
	claims = slices.DeleteFunc(claims, func(c claim) bool {
		place := v.placeOf(c.Node)
		return place < 0 || !covered[c.Table].Has(place)
	})
	return c.progress, r.reportRepaired(ctx, v, claims)
}

// coveredBy returns, for each table, the nodes to which a repair with some others has brought all that they lacked.
func (v *view) coveredBy(scope RepairScope, others placement.Set) map[schema.StorageID]placement.Set {
	covered, receivers := map[schema.StorageID]placement.Set{}, v.self
	if !scope.OnlyReceives {
		receivers |= others
	}
	for _, table := range scope.Tables {
		covered[table.Storage] = receivers
	}
	v.eachSpan(scope.Tables, func(table *schema.Table, span placement.Span) {
		if span.After&v.self == 0 || span.After&^v.self&^others != 0 {
			covered[table.Storage] &^= span.After
		}
	})
	return covered
}

func (c *copier) equalize(transfers []transfer, onlyReceives bool) error {
	c.report()
	differs := false
	for _, t := range transfers {
		differed, err := c.pull(t)
		if differs = differs || differed; err != nil {
			return err
		}
	}
	for i := 0; differs && !onlyReceives && i < len(transfers); i++ {
		if err := c.push(transfers[i]); err != nil {
			return err
		}
	}
	if c.progress.Done++; differs {
		c.progress.Differing++
	}
	return nil
}

// eachSpan visits the spans of those of some tables that exist, and are stored at their own tokens.
func (v *view) eachSpan(tables []*schema.Table, visit func(*schema.Table, placement.Span)) {
	for _, table := range tables {
		if keyspace := v.keyspaceOf(table); keyspace != nil && !keyspace.System && table.View == nil {
			for _, span := range v.layout(keyspace) {
				visit(table, span)
			}
		}
	}
}

// Cleanup removes from some tables the partitions that this node no longer holds, and returns how many there were.
func (r *Ring) Cleanup(ctx context.Context, tables []*schema.Table) (partitions int, err error) {
	v, err := r.beginUpkeep(ctx)
	if err != nil {
		return 0, err
	}
	defer r.endUpkeep()
	c := copier{Ring: r, ctx: ctx, v: v, progress: Progress{Activity: "cleaning up"}}
	partitions, err = c.evict(tables, c.report)
	return partitions, cmp.Or(err, r.Sync())
}

// evict removes the partitions that this node does not hold, or did not before the move. It calls report before each range.
func (c *copier) evict(tables []*schema.Table, report func()) (partitions int, err error) {
	var foreign []transfer
	c.v.eachSpan(tables, func(table *schema.Table, span placement.Span) {
		// A node keeps what it has of a keyspace that has no replicas, since nobody else does.
		if span.Before&c.v.self == 0 && span.Before != 0 {
			foreign = append(foreign, transfer{table: table, span: span})
		}
	})
	c.progress.Total = len(foreign)
	for _, t := range foreign {
		report()
		err = untilCurrent(func() error {
			evicted, err := c.replica.Evict(c.ctx, t.table.Storage, t.span.First, t.span.Last, c.v.TopologyEpoch)
			partitions += evicted
			return err
		})
		if err != nil {
			return partitions, err
		}
		c.progress.Done++
	}
	return partitions, nil
}
