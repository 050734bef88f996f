package ring

import (
	"context"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// Paxos states expire in three steps. Each replica finishes the rounds that it has accepted and whose proposers have gone.
// It then promises a floor for all partitions, and says in its status below which ballot it has nothing unfinished. Below the
// least of those, every state is dropped. A member that is down holds that back, since only a later state can outrank what it
// may have accepted.
const (
	expiryPeriod = 5 * time.Second
	// floorLag keeps the floor below the rounds that are under way. It is counted from the ring's slowest clock: the floor
	// never falls, so one that followed a fast clock would postdate every conditional write, and hide later plain ones.
	floorLag = 10 * time.Second
	// proposerPatience is how long a proposer is given to commit.
	proposerPatience = 2 * writeTimeout
)

// BallotStatus is a node's part in the expiry of Paxos states.
type BallotStatus struct {
	// HasAny asks every member to take part.
	HasAny bool `json:"any,omitempty"`
	// ClearBelow holds for that topology alone, since a move hands states on.
	ClearBelow paxos.Ballot `json:"clear_below,omitempty"`
	Topology   uint64       `json:"topology,omitempty"`
}

// finishAbandonedRounds finishes each at its own level. A wider quorum might outrank a local round with another datacenter's.
func (r *Ring) finishAbandonedRounds() error {
	return r.replica.EachAbandoned(proposerPatience, func(round replica.Abandoned) bool {
		level := placement.Serial
		if round.IsLocal {
			level = placement.LocalSerial
		}
		p := r.newProposer(r.ctx, round.Table, round.Key, r.view().termsOf(level), writeCAS)
		_, _ = p.runPaxos(func(paxos.Ballot) ([]byte, error) { return nil, nil }) // if too few are up, the next pass tries again
		return r.ctx.Err() == nil
	})
}

// expirer is the duty that drops Paxos states.
type expirer struct {
	*Ring
	lastRun time.Time
}

func (e *expirer) expireBallots() error {
	if time.Since(e.lastRun) < expiryPeriod {
		return nil
	}
	e.lastRun = time.Now()
	v, own := e.view(), e.status().Ballots
	own.HasAny = e.replica.HasBallots()
	isWanted, settled, slowest := own.HasAny, own.ClearBelow, e.replica.Clock.WriteTime()
	for place := range v.Nodes {
		if !v.dead.Has(place) {
			status := e.statusOf(v, place)
			theirs := status.Ballots
			isWanted, settled, slowest = isWanted || theirs.HasAny, min(settled, theirs.ClearBelow), min(slowest, status.Stamp)
			if theirs.Topology != v.TopologyEpoch {
				settled = 0
			}
		}
	}
	if isWanted && v.Move == nil && v.down() == 0 {
		floor := slowest - paxos.Ballot(floorLag.Microseconds())
		clearBelow, err := e.replica.RaiseMarks(paxos.Marks{Floor: floor, Settled: settled})
		if err != nil {
			return err
		}
		own.ClearBelow, own.Topology = clearBelow, v.TopologyEpoch
		if err := e.replica.DropObsoleteBallots(e.ctx); err != nil {
			return err
		}
	}
	e.editStatus(func(s *Status) { s.Ballots = own })
	return nil
}

// pullBallots merges the other node's Paxos marks and states into this one's.
func (c *copier) pullBallots(t transfer) error {
	for after := []byte{}; ; {
		request := packed.AppendFixed(packed.AppendFixed(packed.AppendUint(nil, uint64(t.table.Storage)), t.span.First), t.span.Last)
		reply, err := c.call(t, kindBallots, append(request, after...))
		if err == nil {
			after, err = c.adoptBallots(t, &packed.Reader{Rest: reply})
		}
		if err != nil {
			return c.explain(t, err)
		}
		if after == nil {
			return nil
		}
	}
}

// adoptBallots returns the last key of a page of them, or nil if it has none.
func (c *copier) adoptBallots(t transfer, page *packed.Reader) (last []byte, err error) {
	if settled := paxos.ParseMarks(page).Settled; settled > c.replica.Marks().Settled {
		if _, err := c.replica.RaiseMarks(paxos.Marks{Settled: settled}); err != nil {
			return nil, err
		}
	}
	isForeign := c.v.Nodes[t.other].Datacenter != c.v.local.Datacenter
	for page.More() {
		key, stored := mutation.PartitionKeyOf(page.Bytes()), page.Bytes()
		check := func(update []byte) error { return c.checkProposal(t.table, key, update) }
		if err := c.replica.Adopt(t.table, key, c.v.TopologyEpoch, stored, isForeign, check); err != nil {
			return nil, err
		}
		last = key.Bytes
	}
	return last, page.Err()
}

func (r *Ring) serveBallots(_ context.Context, in *incoming) error {
	storage, first, last := schema.StorageID(in.Uint()), mutation.Token(in.Fixed()), mutation.Token(in.Fixed())
	if in.Err() != nil {
		return in.Err()
	}
	var page []byte
	err := r.replica.EachBallot(storage, first, last, in.Rest, func(key, state []byte) bool {
		page = packed.AppendBytes(packed.AppendBytes(page, key), state)
		return len(page) < 1<<20
	})
	// Taken afterwards, the marks stand for every state that had been dropped.
	in.out = append(r.replica.Marks().Append(in.out), page...)
	return err
}
