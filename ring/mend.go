package ring

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// mender repairs this node when any says that it is behind. It takes what the other replicas have, and changes none of them.
type mender struct {
	*Ring
	topology uint64
	jobs     map[schema.StorageID]*mending
}

// mending is the repair of one table. It outlasts a round if it needs a replica that is down.
type mending struct {
	claims []claim
	left   []transfer
}

func (m *mender) isBehind(v *view) bool {
	for place := range v.live().Places() {
		if slices.Contains(m.statusOf(v, place).Behind, placement.Number(m.id)) {
			return true
		}
	}
	return false
}

func (m *mender) mend() error {
	v := m.view()
	if v.WritesToBoth() || !m.isBehind(v) { // a paused move may wait for ever
		return nil
	}
	// A node that has just started must first hear from those that skipped hints for it.
	if !pause(m.ctx, pingPeriod) {
		return nil
	}
	claims, heard, err := m.exchangeClaims(m.ctx, v, nil)
	// The last write that this node missed may still be on its way to the others.
	if err != nil || !pause(m.ctx, writeTimeout) {
		return err
	}
	if m.State().TopologyEpoch != v.TopologyEpoch { // the claims may be for ranges that v does not give this node
		return nil
	}
	m.plan(v, claims)
	if err := m.work(v, heard); !errors.Is(err, replica.ErrMoved) {
		return err
	}
	return nil
}

// plan keeps the jobs that cover their table's claims, and starts the others afresh.
func (m *mender) plan(v *view, claims []claim) {
	byTable := map[schema.StorageID][]claim{}
	for _, c := range claims {
		if c.Node == placement.Number(m.id) {
			byTable[c.Table] = append(byTable[c.Table], c)
		}
	}
	earlier := m.jobs
	if m.topology != v.TopologyEpoch {
		earlier = nil
	}
	m.topology, m.jobs = v.TopologyEpoch, map[schema.StorageID]*mending{}
	for _, table := range v.storedTables() {
		own, job := byTable[table.Storage], earlier[table.Storage]
		if len(own) == 0 || slices.ContainsFunc(own, claim.isSkipped) {
			continue
		}
		if job == nil || slices.ContainsFunc(own, func(c claim) bool { return !slices.Contains(job.claims, c) }) {
			job = &mending{claims: own, left: v.transfersToSelf(table)}
		}
		m.jobs[table.Storage] = job
	}
}

func (v *view) transfersToSelf(table *schema.Table) (transfers []transfer) {
	v.eachSpan([]*schema.Table{table}, func(_ *schema.Table, span placement.Span) {
		if span.Before&v.self != 0 {
			transfers = appendTransfers(transfers, []*schema.Table{table}, span, span.Before&^v.self&^v.dead)
		}
	})
	return transfers
}

// work takes only from the nodes whose claims were heard, since any other may know that a table is to be left alone.
func (m *mender) work(v *view, heard placement.Set) (failure error) {
	c := &copier{Ring: m.Ring, ctx: m.ctx, v: v, progress: Progress{Activity: "catching up"}}
	for _, job := range m.jobs {
		c.progress.Total += len(job.left)
	}
	var repaired []claim
	for _, table := range slices.Sorted(maps.Keys(m.jobs)) {
		job := m.jobs[table]
		job.left = slices.DeleteFunc(job.left, func(t transfer) bool {
			if !(heard & v.live()).Has(t.other) || m.ctx.Err() != nil || m.State().TopologyEpoch != v.TopologyEpoch {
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
		m.logger.Info("Repaired what this node may have missed", "ranges", c.progress.Differing, "bytes", c.progress.Bytes)
	}
	return cmp.Or(failure, m.reportRepaired(m.ctx, v, repaired))
}

// pullGently rests as long as it has worked, up to a second, since nobody is waiting for it.
func (c *copier) pullGently(t transfer) error {
	c.report()
	began := time.Now()
	differed, err := c.pull(t)
	if err != nil {
		return err
	}
	c.progress.Done++
	if differed {
		c.progress.Differing++
	}
	pause(c.ctx, min(time.Since(began), time.Second))
	return nil
}
