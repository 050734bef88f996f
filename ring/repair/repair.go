// Package repair copies rows between replicas: in a repair that is asked for, after missed writes, and in a move. It also
// keeps the horizon, before which every replica is known to have every tombstone.
// It is a part of the server, not a supported API.
package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// Repairer does a node's part in making replicas equal. It is safe for concurrent use.
type Repairer struct {
	cluster *membership.Cluster
	replica *replica.Replica
	duties  *duty.Group
	hints   *hints.Store
	arrears *hints.Arrears
	handoff *hints.Handoff
	batches *hints.BatchLog
	upkeep  chan struct{} // a lock: one repair or cleanup at a time
}

// New returns a repairer, and serves the calls that are its own.
func New(cluster *membership.Cluster, local *replica.Replica, duties *duty.Group,
	stored *hints.Store, arrears *hints.Arrears, handoff *hints.Handoff, batches *hints.BatchLog,
) *Repairer {
	r := &Repairer{
		cluster: cluster, replica: local, duties: duties, hints: stored, arrears: arrears, handoff: handoff, batches: batches,
		upkeep: make(chan struct{}, 1),
	}
	cluster.Register(map[rpc.Verb]rpc.Handler{
		rpc.VerbCompare: {Run: r.serveCompare},
		rpc.VerbBallots: {Run: r.serveBallots},
		rpc.VerbArrears: {Run: r.serveArrears},
	})
	return r
}

// StartDuties starts the work that nobody asks for.
func (r *Repairer) StartDuties() {
	r.duties.Repeat("Completing logged batches", (&warden{Repairer: r, reached: hints.Dawn}).tend)
	r.duties.Repeat("Repairing missed writes", (&mender{Repairer: r}).mend)
	r.duties.Repeat("Moving data", (&mover{Repairer: r}).doPart)
}

// beginUpkeep returns the topology for a repair or a cleanup, which must then call endUpkeep.
func (r *Repairer) beginUpkeep(ctx context.Context) (*membership.Topology, error) {
	if err := duty.Acquire(ctx, r.upkeep); err != nil {
		return nil, err
	}
	topo := r.cluster.Topology()
	if topo.Move != nil || topo.IsRemoved() {
		<-r.upkeep
		if topo.IsRemoved() {
			return nil, membership.ErrRemoved
		}
		return nil, meta.ErrMoving
	}
	return topo, nil
}

func (r *Repairer) endUpkeep() {
	r.endProgress()
	<-r.upkeep
}

// Repair makes the replicas of this node's ranges equal: it takes what each of the others has, and then gives each what
// it lacks. Views and indexes follow their tables.
func (r *Repairer) Repair(ctx context.Context, scope Scope) (membership.Progress, error) {
	topo, err := r.beginUpkeep(ctx)
	if err != nil {
		return membership.Progress{}, err
	}
	defer r.endUpkeep()
	others := scope.others(topo)
	var ranges [][]transfer
	var needed placement.Set
	eachSpan(topo, scope.Tables, func(table *schema.Table, span placement.Span) {
		if span.After&topo.Self == 0 || span.After&others == 0 {
			return
		}
		for _, part := range scope.partsOf(span) {
			ranges, needed = append(ranges, appendTransfers(nil, []*schema.Table{table}, part, span.After&others)), needed|span.After&others
		}
	})
	if down := needed &^ topo.Live(); down != 0 {
		return membership.Progress{}, fmt.Errorf("Endpoint not alive: %v", topo.Names(down)) //nolint:staticcheck // Cassandra's phrase
	}
	claims, _, err := r.exchangeClaims(ctx, topo, nil)
	if err != nil {
		return membership.Progress{}, err
	}
	c := copier{Repairer: r, ctx: ctx, topo: topo, progress: membership.Progress{Activity: "repairing", Total: len(ranges)}}
	for _, transfers := range ranges {
		if err := c.equalize(transfers, scope.OnlyReceives); err != nil {
			return c.progress, err
		}
	}
	covered := coveredBy(topo, scope, others)
	claims = slices.DeleteFunc(claims, func(c hints.Claim) bool {
		place := topo.PlaceOf(c.Node)
		return place < 0 || !covered[c.Table].Has(place)
	})
	return c.progress, r.reportRepaired(ctx, topo, claims)
}

// coveredBy returns, for each table, the nodes to which a repair with some others has brought all that they lacked.
func coveredBy(topo *membership.Topology, scope Scope, others placement.Set) map[schema.StorageID]placement.Set {
	covered, receivers := map[schema.StorageID]placement.Set{}, topo.Self
	if !scope.OnlyReceives {
		receivers |= others
	}
	for _, table := range scope.Tables {
		covered[table.Storage] = receivers
	}
	eachSpan(topo, scope.Tables, func(table *schema.Table, span placement.Span) {
		isWhole := slices.Contains(scope.partsOf(span), span)
		if !isWhole || span.After&topo.Self == 0 || span.After&^topo.Self&^others != 0 {
			covered[table.Storage] &^= span.After
		}
	})
	return covered
}

// equalize runs the transfers of one range, and counts it as done.
func (c *copier) equalize(transfers []transfer, onlyReceives bool) error {
	c.report()
	differs := false
	for _, t := range transfers {
		differed, err := c.pull(t)
		if err != nil {
			return err
		}
		differs = differs || differed
	}
	for i := 0; differs && !onlyReceives && i < len(transfers); i++ {
		if err := c.push(transfers[i]); err != nil {
			return err
		}
	}
	c.progress.Done++
	if differs {
		c.progress.Differing++
	}
	return nil
}

// eachSpan visits the spans of those of some tables that exist, and are stored at their own tokens.
func eachSpan(topo *membership.Topology, tables []*schema.Table, visit func(*schema.Table, placement.Span)) {
	for _, table := range tables {
		if keyspace := topo.KeyspaceOf(table); keyspace != nil && !keyspace.System && table.View == nil {
			for _, span := range topo.Layout(keyspace) {
				visit(table, span)
			}
		}
	}
}

// Cleanup removes from some tables the partitions that this node no longer holds, and returns how many there were.
func (r *Repairer) Cleanup(ctx context.Context, tables []*schema.Table) (partitions int, err error) {
	topo, err := r.beginUpkeep(ctx)
	if err != nil {
		return 0, err
	}
	defer r.endUpkeep()
	c := copier{Repairer: r, ctx: ctx, topo: topo, progress: membership.Progress{Activity: "cleaning up"}}
	partitions, err = c.evict(tables, c.report)
	return partitions, cmp.Or(err, r.replica.Store.Sync())
}

// evict removes the partitions that this node does not hold, or did not before the move. It calls report before each range.
func (c *copier) evict(tables []*schema.Table, report func()) (partitions int, err error) {
	var foreign []transfer
	eachSpan(c.topo, tables, func(table *schema.Table, span placement.Span) {
		// A node keeps what it has of a keyspace that has no replicas, since nobody else does.
		if span.Before&c.topo.Self == 0 && span.Before != 0 {
			foreign = append(foreign, transfer{table: table, span: span})
		}
	})
	c.progress.Total = len(foreign)
	for _, t := range foreign {
		report()
		err = replica.UntilCurrent(func() error {
			evicted, err := c.replica.Evict(c.ctx, t.table.Storage, t.span.First, t.span.Last, c.topo.TopologyEpoch)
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
