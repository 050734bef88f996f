package ring

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// Nobody drives a move. Each node works out its part from the state and says in its status when it has done it, and
// Raft's leader takes the next step when all have. So a move goes on whichever node is restarted.

// mover does this node's part of each step.
type mover struct {
	*Ring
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
	switch v := m.view(); {
	case v.isRemoved() || v.IsAlone():
	case v.Move == nil:
		err = m.tidy(v)
	case m.status().Settled != v.TopologyEpoch:
		err = m.doStep(v)
	}
	if errors.Is(err, replica.ErrMoved) {
		return nil
	}
	return err
}

func (m *mover) tidy(v *view) error {
	if m.topology != v.TopologyEpoch {
		m.topology, m.since, m.isTidy = v.TopologyEpoch, time.Now(), false
	}
	if m.isTidy || time.Since(m.since) < tidyDelay {
		return nil
	}
	err := m.evictAll(v)
	m.isTidy = err == nil
	return err
}

func (m *mover) evictAll(v *view) error {
	c := copier{Ring: m.Ring, ctx: m.ctx, v: v}
	partitions, err := c.evict(v.storedTables(), func() {})
	if partitions > 0 {
		m.logger.Info("Removed the ranges that this node has given up", "partitions", partitions)
	}
	return err
}

// work reports whether this node's part of the step is done.
func (m *mover) work(v *view) (isDone bool, err error) {
	switch {
	case v.Move.IsFilled && v.local.Role == placement.Leaving: // its other duties deliver the writes that it holds for others
		batches, err := m.takeRound(localtable.Batches, nil, nil, 1)
		return len(batches) == 0 && m.hints.isEmpty(), err
	case v.Move.IsFilled:
		return true, nil
	case !v.Move.IsCleared:
		return true, m.evictAll(v)
	case v.Move.IsPaused:
		return v.down() == 0, nil
	}
	return true, m.fill(v)
}

func (m *mover) doStep(v *view) error {
	if isDone, err := m.work(v); err != nil || !isDone {
		return err
	}
	if err := m.Store().SyncToDisk(); err != nil {
		return err
	}
	m.editStatus(func(s *Status) { s.Settled, s.Progress = v.TopologyEpoch, Progress{} })
	m.announce()
	return nil
}

func (m *mover) fill(v *view) error {
	c := &m.copier
	if c.v == nil || c.v.TopologyEpoch != v.TopologyEpoch {
		m.left = v.gains()
		*c = copier{Ring: m.Ring, ctx: m.ctx, v: v, progress: Progress{Activity: "receiving", Total: len(m.left)}}
	}
	for ; len(m.left) > 0; m.left = m.left[1:] {
		c.report()
		// In this order, the rows that are copied include those of every commit that is.
		if err := c.pullBallots(m.left[0]); err != nil {
			return err
		}
		differed, err := c.pull(m.left[0])
		if err != nil {
			return err
		}
		c.progress.Done++
		if differed {
			c.progress.Differing++
		}
	}
	if c.progress.Total > 0 {
		m.logger.Info("Received this node's new ranges", "ranges", c.progress.Total, "bytes", c.progress.Bytes)
	}
	return nil
}

// gains returns what this node must copy in a move. It takes from every old replica, since a write at
// ONE may be on any. A replica that stays copies too if there will be fewer, as a quorum of those may have missed a write.
func (v *view) gains() (transfers []transfer) {
	for _, name := range slices.Sorted(maps.Keys(v.Schema)) {
		keyspace := v.Schema[name]
		tables := baseTables(keyspace)
		if len(tables) == 0 {
			continue
		}
		_, isAltered := v.Move.Before[name]
		for _, span := range v.layout(keyspace) {
			isNarrowed := span.Before&^span.After != 0 && (isAltered || span.After.Size() < span.Before.Size())
			if span.After&v.self != 0 && (span.Before&v.self == 0 || isNarrowed) {
				// The rows of a keyspace that has had no replicas are wherever they were last held.
				givers := cmp.Or(span.Before, v.everyone())
				transfers = appendTransfers(transfers, tables, span, givers&^v.dead&^v.self)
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

// storedTables returns the base tables of every keyspace.
func (v *view) storedTables() (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(v.Schema)) {
		tables = append(tables, baseTables(v.Schema[name])...)
	}
	return tables
}

// baseTables returns a keyspace's stored tables other than views, in the order of their names.
func baseTables(keyspace *schema.Keyspace) (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(keyspace.Tables)) {
		if table := keyspace.Tables[name]; !keyspace.System && table.View == nil {
			tables = append(tables, table)
		}
	}
	return tables
}

// steer makes the changes that nobody asks for, if this node is the leader: the next step of a move, and new addresses.
func (r *Ring) steer() error {
	decide := func(state *meta.State) (*meta.Change, error) {
		return cmp.Or(r.nextStep(state), r.readdressing(state)), nil
	}
	if leads := r.group.Load().Standing().Leader == placement.Number(r.id) && r.assureMajority(r.view()) == nil; !leads {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, alterTimeout)
	defer cancel()
	_, err := r.agree(ctx, decide)
	return err
}

func (r *Ring) nextStep(state *meta.State) *meta.Change {
	if state.Move == nil {
		return nil
	}
	v, voters := r.view(), r.group.Load().Standing().Voters
	if down := v.down(); down != 0 && !state.WritesToBoth() {
		return nil
	} else if down != 0 && down&v.receivers() != 0 {
		return state.Pause()
	}
	for place, node := range v.Nodes {
		// A voter that left before Raft had let it go could take the majority with it.
		stillVotes := state.Move.IsFilled && node.Role == placement.Leaving && slices.Contains(voters, placement.Number(node.ID))
		if !node.IsDead && r.statusOf(v, place).Settled != state.TopologyEpoch || stillVotes {
			return nil
		}
	}
	return state.Advance()
}

// readdressing returns the change that brings the state's addresses up to date, or nil. They are for the nodes that have not
// heard from a member directly.
func (r *Ring) readdressing(state *meta.State) *meta.Change {
	moved := map[uuid.UUID]placement.Addresses{}
	v := r.view()
	for place := range v.live().Places() {
		status := r.statusOf(v, place)
		if node := state.Node(status.ID); node != nil && status.IsServing && node.Addresses != status.Addresses {
			moved[node.ID] = status.Addresses
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return state.EditNodes(func(node *placement.Node) { node.Addresses = cmp.Or(moved[node.ID], node.Addresses) })
}
