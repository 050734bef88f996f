package repair

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// mender repairs this node when any says that it is behind. It takes what the other replicas have, and changes none of them.
type mender struct {
	*Repairer
	topology uint64
	jobs     map[schema.StorageID]*mending
}

// mending is the repair of one table. It outlasts a round if it needs a replica that is down.
type mending struct {
	claims []hints.Claim
	left   []transfer
}

func (m *mender) isBehind(topo *membership.Topology) bool {
	for place := range topo.Live().Places() {
		if slices.Contains(m.cluster.StatusOf(topo, place).Behind, m.cluster.Number()) {
			return true
		}
	}
	return false
}

func (m *mender) mend() error {
	topo := m.cluster.Topology()
	if topo.WritesToBoth() || !m.isBehind(topo) { // a paused move may wait for ever
		return nil
	}
	// A node that has just started must first hear from those that skipped hints for it.
	if !duty.Sleep(m.duties.Context(), membership.PingPeriod) {
		return nil
	}
	claims, heard, err := m.exchangeClaims(m.duties.Context(), topo, nil)
	// The last write that this node missed may still be on its way to the others.
	if err != nil || !duty.Sleep(m.duties.Context(), rpc.WriteTimeout) {
		return err
	}
	if m.cluster.State().TopologyEpoch != topo.TopologyEpoch { // the claims may be for ranges that topo does not give this node
		return nil
	}
	m.plan(topo, claims)
	if err := m.work(topo, heard); !errors.Is(err, replica.ErrMoved) {
		return err
	}
	return nil
}

// plan keeps the jobs that cover their table's claims, and starts the others afresh.
func (m *mender) plan(topo *membership.Topology, claims []hints.Claim) {
	byTable := map[schema.StorageID][]hints.Claim{}
	for _, c := range claims {
		if c.Node == m.cluster.Number() {
			byTable[c.Table] = append(byTable[c.Table], c)
		}
	}
	earlier := m.jobs
	if m.topology != topo.TopologyEpoch {
		earlier = nil
	}
	m.topology, m.jobs = topo.TopologyEpoch, map[schema.StorageID]*mending{}
	for _, table := range topo.BaseTables() {
		own, job := byTable[table.Storage], earlier[table.Storage]
		if len(own) == 0 || slices.ContainsFunc(own, hints.Claim.IsSkipped) {
			continue
		}
		if job == nil || slices.ContainsFunc(own, func(c hints.Claim) bool { return !slices.Contains(job.claims, c) }) {
			job = &mending{claims: own, left: transfersToSelf(topo, table)}
		}
		m.jobs[table.Storage] = job
	}
}

func transfersToSelf(topo *membership.Topology, table *schema.Table) (transfers []transfer) {
	eachSpan(topo, []*schema.Table{table}, func(_ *schema.Table, span placement.Span) {
		if span.Before&topo.Self != 0 {
			transfers = appendTransfers(transfers, []*schema.Table{table}, span, span.Before&^topo.Self&^topo.Dead)
		}
	})
	return transfers
}

// work takes only from the nodes whose claims were heard, since any other may know that a table is to be left alone.
func (m *mender) work(topo *membership.Topology, heard placement.Set) (failure error) {
	c := &copier{Repairer: m.Repairer, ctx: m.duties.Context(), topo: topo, progress: membership.Progress{Activity: "catching up"}}
	for _, job := range m.jobs {
		c.progress.Total += len(job.left)
	}
	var repaired []hints.Claim
	for _, table := range slices.Sorted(maps.Keys(m.jobs)) {
		job := m.jobs[table]
		job.left = slices.DeleteFunc(job.left, func(t transfer) bool {
			if !(heard & topo.Live()).Has(t.other) || m.duties.Context().Err() != nil ||
				m.cluster.State().TopologyEpoch != topo.TopologyEpoch {
				return false
			}
			err := c.pullGently(t)
			failure = cmp.Or(failure, err)
			return err == nil
		})
		if len(job.left) == 0 {
			repaired = append(repaired, job.claims...)
		}
	}
	if c.progress.Done > 0 || failure != nil {
		m.endProgress()
	}
	if c.progress.Differing > 0 {
		m.duties.Logger.Info("Repaired what this node may have missed", "ranges", c.progress.Differing, "bytes", c.progress.Bytes)
	}
	return cmp.Or(failure, m.reportRepaired(m.duties.Context(), topo, repaired))
}

// pullGently rests as long as it has worked, up to a second, since nobody is waiting for it.
func (c *copier) pullGently(t transfer) error {
	began := time.Now()
	if err := c.equalize([]transfer{t}, true); err != nil {
		return err
	}
	duty.Sleep(c.ctx, min(time.Since(began), time.Second))
	return nil
}
