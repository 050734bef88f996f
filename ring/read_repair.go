package ring

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/repair"
)

// A read does not answer until the replicas that it read have what they lacked, so that no later read at the same level can
// go back to an older value. A replica is given all that it lacks of a partition, in one write. Given only the rows that
// were read, as in Cassandra, it could hold half of a batch, which a later read would show.

// repair returns an *unmetError if the replicas fall short. end is where the page of the part ends.
func (g *reading) repair(part *mutation.Query, end *mutation.Position, versions []version, lacking [][]mutation.Update) error {
	g.ring.readRepairs.Add(1)
	topo, nodes := g.last.Topology, g.last.agreed
	whole, cut := make([][]mutation.Update, len(versions)), map[string][]shortage{}
	for i := range lacking {
		for _, missed := range lacking[i] {
			if showsAllOf(part, end, missed.Key) {
				whole[i] = append(whole[i], missed)
			} else {
				cut[string(missed.Key.Bytes)] = append(cut[string(missed.Key.Bytes)], shortage{versions[i].place, missed})
			}
		}
	}
	group, ctx := errgroup.WithContext(g.ctx)
	group.SetLimit(concurrentRereads)
	for _, shortages := range cut {
		group.Go(func() (err error) {
			defer g.ring.duties.Contain(&err)
			query := mutation.Query{Table: part.Table, Keys: []mutation.PartitionKey{shortages[0].missed.Key}, Now: part.Now}
			return g.ring.repairPartition(ctx, topo, nodes, query,
				func() (bool, error) { return g.ring.areFilled(ctx, topo, query, shortages) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return g.ring.supply(g.ctx, topo, g.last.demands, versions, whole)
}

// showsAllOf reports whether a page of a part has all of one of its partitions.
func showsAllOf(part *mutation.Query, end *mutation.Position, key mutation.PartitionKey) bool {
	cuts := func(at *mutation.Position) bool { return at != nil && at.InPartition && at.Partition.Compare(key) == 0 }
	all := &mutation.AllRows()[0]
	hasAllRows := len(part.Slices) == 1 && len(part.Slices[0].Start.Key) == 0 && slices.Equal(part.Slices[0].End.Key, all.End.Key)
	return len(part.Table.Clustering) == 0 || hasAllRows && !cuts(part.Resume) && !cuts(end)
}

// shortage is what the replica at some place was seen to lack of a partition.
type shortage struct {
	place  int
	missed mutation.Update
}

// areFilled reports whether the replicas have since been given what they lacked. Mostly the write was only on its way.
func (r *Ring) areFilled(ctx context.Context, topo *membership.Topology, query mutation.Query, shortages []shortage) (bool, error) {
	for _, s := range shortages {
		query.Slices = nil
		for i := range s.missed.Rows {
			query.Slices = append(query.Slices, mutation.RowSlice(s.missed.Rows[i].Key))
		}
		for i := range s.missed.Ranges {
			query.Slices = append(query.Slices, s.missed.Ranges[i].Slice)
		}
		query.Slices = mutation.Union(query.Slices)
		held := mutation.Update{Table: query.Table, Key: query.Keys[0]}
		err := r.scanReplicas(ctx, topo, placement.Only(s.place), query, func(versions []version) (bool, error) {
			for i := range versions[0].Partitions {
				held = mutation.MergeVersions(&held, &versions[0].Partitions[i])
			}
			return held.Size() < repair.MaxPartitionBytes, nil
		})
		merged := mutation.MergeVersions(&held, &s.missed)
		if lacking := merged.Beyond(&held); err != nil || !lacking.IsEmpty() {
			return false, err
		}
	}
	return true, nil
}

// repairPartition gives each of some nodes what the others have of the query's one partition. That takes a scan of all of
// it, so isNeedless is asked before each page, and may call it off.
func (r *Ring) repairPartition(ctx context.Context, topo *membership.Topology, nodes placement.Set, query mutation.Query,
	isNeedless func() (bool, error),
) error {
	if needless, err := isNeedless(); needless || err != nil {
		return err
	}
	query.Slices = mutation.AllRows()
	all := placement.Demands{{Among: nodes, Required: nodes.Size()}}
	var receivers []version
	var due [][]mutation.Update // parallel to receivers, with at most one update each
	dueBytes, pages := 0, 0
	err := r.scanReplicas(ctx, topo, nodes, query, func(versions []version) (more bool, err error) {
		pages++
		if pages > 1 {
			if needless, err := isNeedless(); needless || err != nil {
				due = nil
				return false, err
			}
		}
		slices.SortFunc(versions, func(a, b version) int { return a.place - b.place })
		_, lacking := reconcile(versions)
		if due == nil {
			receivers, due = versions, make([][]mutation.Update, len(versions))
		}
		for i := range lacking {
			for _, missed := range lacking[i] {
				dueBytes += missed.Size()
				due[i] = []mutation.Update{mergeAll(append(due[i], missed))}
			}
		}
		if dueBytes >= repair.MaxPartitionBytes {
			err = r.supply(ctx, topo, all, receivers, due)
			due, dueBytes = nil, 0
		}
		return true, err
	})
	if err != nil || due == nil {
		return err
	}
	return r.supply(ctx, topo, all, receivers, due)
}

// supply writes to each version's replica what it lacks, and returns an *unmetError unless those that then have it meet the demands.
func (r *Ring) supply(ctx context.Context, topo *membership.Topology, demands placement.Demands, versions []version,
	lacking [][]mutation.Update,
) error {
	p := newPoll(topo, demands, demands.Nodes())
	for i, missed := range lacking {
		place := versions[i].place
		if len(missed) == 0 {
			p.agreed |= placement.Only(place)
			continue
		}
		c := new(write).callFor(missed)
		done := p.expect(place)
		if !topo.Self.Has(place) {
			r.cluster.Send(topo, place, c, done)
		} else if err := r.replica.WriteEncoded(c.Body, topo.TopologyEpoch); err != nil {
			done(nil, r.cluster.AsReply(err))
		} else {
			done(nil, r.Sync())
		}
	}
	for p.isOpen() {
		p.count(ctx)
	}
	if !p.isMet() {
		return &unmetError{p}
	}
	return nil
}
