package repair

import (
	"context"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/rpc"
)

// pullBallots merges the other node's Paxos cutoffs and states into this one's.
func (c *copier) pullBallots(t transfer) error {
	for after := []byte{}; ; {
		request := packed.AppendFixed(packed.AppendFixed(packed.AppendUint(nil, uint64(t.table.Storage)), t.span.First), t.span.Last)
		reply, err := c.call(t, rpc.VerbBallots, append(request, after...))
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
	if settled := paxos.ParseCutoffs(page).Settled; settled > c.replica.Cutoffs().Settled {
		if _, err := c.replica.RaiseCutoffs(paxos.Cutoffs{Settled: settled}); err != nil {
			return nil, err
		}
	}
	isForeign := c.topo.Nodes[t.other].Datacenter != c.topo.Local.Datacenter
	for page.More() {
		key, stored := mutation.PartitionKeyOf(page.Bytes()), page.Bytes()
		check := func(update []byte) error { return c.replica.CheckProposal(t.table, key, update) }
		if err := c.replica.Adopt(t.table, key, c.topo.TopologyEpoch, stored, isForeign, check); err != nil {
			return nil, err
		}
		last = key.Bytes
	}
	return last, page.Err()
}

func (r *Repairer) serveBallots(_ context.Context, in *rpc.Request) error {
	storage, first, last := schema.StorageID(in.Uint()), mutation.Token(in.Fixed()), mutation.Token(in.Fixed())
	if in.Err() != nil {
		return in.Err()
	}
	var page []byte
	err := r.replica.EachBallot(storage, first, last, in.Rest, func(key, state []byte) bool {
		page = packed.AppendBytes(packed.AppendBytes(page, key), state)
		return len(page) < 1<<20
	})
	// Taken afterwards, the cutoffs stand for every state that had been dropped.
	in.Out = append(r.replica.Cutoffs().Append(in.Out), page...)
	return err
}
