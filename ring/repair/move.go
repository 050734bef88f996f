package repair

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// mover does this node's part of each step of a move, and says so in its status.
type mover struct {
	*Repairer
	copier copier
	left   []transfer
	// topology has been in force since that moment, and isTidy says that the ranges which it takes away are removed.
	topology uint64
	since    time.Time
	isTidy   bool
}

// tidyDelay is how long a node keeps the ranges that it has given up, for the reads that had already chosen it.
const tidyDelay = time.Minute

func (m *mover) doPart() error {
	var err error
	switch topo := m.cluster.Topology(); {
	case topo.IsRemoved() || topo.IsAlone():
	case topo.Move == nil:
		err = m.tidy(topo)
	case m.cluster.Status().Settled != topo.TopologyEpoch:
		err = m.doStep(topo)
	}
	if errors.Is(err, replica.ErrMoved) {
		return nil
	}
	return err
}

func (m *mover) tidy(topo *membership.Topology) error {
	if m.topology != topo.TopologyEpoch {
		m.topology, m.since, m.isTidy = topo.TopologyEpoch, time.Now(), false
	}
	if m.isTidy || time.Since(m.since) < tidyDelay {
		return nil
	}
	err := m.evictAll(topo)
	m.isTidy = err == nil
	return err
}

func (m *mover) evictAll(topo *membership.Topology) error {
	c := copier{Repairer: m.Repairer, ctx: m.duties.Context(), topo: topo}
	partitions, err := c.evict(topo.BaseTables(), func() {})
	if partitions > 0 {
		m.duties.Logger.Info("Removed the ranges that this node has given up", "partitions", partitions)
	}
	return err
}

// work reports whether this node's part of the step is done.
func (m *mover) work(topo *membership.Topology) (isDone bool, err error) {
	switch {
	case topo.Move.IsFilled && topo.Local.Role == placement.Leaving: // its other duties deliver the writes that it holds for others
		hasNoBatch, err := m.batches.IsEmpty()
		return hasNoBatch && m.hints.IsEmpty(), err
	case topo.Move.IsFilled:
		return true, nil
	case !topo.Move.IsCleared:
		return true, m.evictAll(topo)
	case topo.Move.IsPaused:
		return topo.Down() == 0, nil
	}
	return true, m.fill(topo)
}

func (m *mover) doStep(topo *membership.Topology) error {
	if isDone, err := m.work(topo); err != nil || !isDone {
		return err
	}
	if err := m.replica.Store.SyncToDisk(); err != nil {
		return err
	}
	m.cluster.EditStatus(func(s *membership.Status) { s.Settled, s.Progress = topo.TopologyEpoch, membership.Progress{} })
	m.cluster.Announce()
	return nil
}

func (m *mover) fill(topo *membership.Topology) error {
	c := &m.copier
	if c.topo == nil || c.topo.TopologyEpoch != topo.TopologyEpoch {
		m.left = gains(topo)
		*c = copier{Repairer: m.Repairer, ctx: m.duties.Context(), topo: topo}
		c.progress = membership.Progress{Activity: "receiving", Total: len(m.left)}
	}
	for len(m.left) > 0 {
		c.report()
		// In this order, the rows that are copied include those of every commit that is.
		if err := c.pullBallots(m.left[0]); err != nil {
			return err
		}
		if err := c.equalize(m.left[:1], true); err != nil {
			return err
		}
		m.left = m.left[1:]
	}
	if c.progress.Total > 0 {
		m.duties.Logger.Info("Received this node's new ranges", "ranges", c.progress.Total, "bytes", c.progress.Bytes)
	}
	return nil
}

// gains returns what this node must copy in a move. It takes from every old replica, since a write at
// ONE may be on any. A replica that stays copies too if there will be fewer, as a quorum of those may have missed a write.
func gains(topo *membership.Topology) (transfers []transfer) {
	for _, name := range slices.Sorted(maps.Keys(topo.Schema)) {
		keyspace := topo.Schema[name]
		tables := meta.BaseTablesOf(keyspace)
		if len(tables) == 0 {
			continue
		}
		_, isAltered := topo.Move.Before[name]
		for _, span := range topo.Layout(keyspace) {
			isNarrowed := span.Before&^span.After != 0 && (isAltered || span.After.Size() < span.Before.Size())
			if span.After&topo.Self != 0 && (span.Before&topo.Self == 0 || isNarrowed) {
				// The rows of a keyspace that has had no replicas are wherever they were last held.
				givers := cmp.Or(span.Before, topo.Everyone())
				transfers = appendTransfers(transfers, tables, span, givers&^topo.Dead&^topo.Self)
			}
		}
	}
	return transfers
}

func appendTransfers(transfers []transfer, tables []*schema.Table, span placement.Span, others placement.Set) []transfer {
	for _, table := range tables {
		for other := range others.Places() {
			transfers = append(transfers, transfer{table, span, other})
		}
	}
	return transfers
}
