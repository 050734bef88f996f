package repair

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// Repairs and moves use one means. A node reads a page of its own, and sends the query and the page's hash to another,
// which answers with its own page unless that has the same hash. So what is equal costs a scan and no traffic, and work
// that was interrupted needs no record of how far it had come.
const (
	// PageRows is the size of a page.
	PageRows = 1024
	// MaxPartitionBytes is how much of one partition a replica is given at once.
	MaxPartitionBytes = 16 << 20

	transferTimeout = 15 * time.Second
	// transferAttempts is how often a call is made to a node that seems to be up. Each has twice the time of the last,
	// since the network may be too slow for a page.
	transferAttempts = 8
)

// transfer is one span of one table, between this node and another.
type transfer struct {
	table *schema.Table
	span  placement.Span
	other int // a place
}

// copier runs transfers in one topology, and shows its progress.
type copier struct {
	*Repairer
	ctx      context.Context
	topo     *membership.Topology
	progress membership.Progress
}

func (c *copier) report() {
	c.cluster.EditStatusQuietly(func(s *membership.Status) { s.Progress = c.progress })
}

func (r *Repairer) endProgress() {
	r.cluster.EditStatus(func(s *membership.Status) { s.Progress = membership.Progress{} })
}

// pull gives this node all that the other has, and reports whether their pages differed.
func (c *copier) pull(t transfer) (bool, error) { return c.compare(t, false) }

// push gives the other node all that this one has.
func (c *copier) push(t transfer) error {
	_, err := c.compare(t, true)
	return err
}

func (c *copier) compare(t transfer, pushes bool) (differed bool, err error) {
	x := comparison{copier: c, transfer: t, pushes: pushes}
	defer x.unpin()
	x.query = mutation.Query{Table: t.table, IsRange: true, First: t.span.First, Last: t.span.Last, Slices: mutation.AllRows()}
	for more := true; more && err == nil; {
		more, err = x.step()
	}
	if err != nil {
		return x.differed, c.explain(t, err)
	}
	return x.differed, nil
}

func (c *copier) call(t transfer, verb rpc.Verb, body []byte) (reply []byte, err error) {
	for attempt := range transferAttempts {
		request := rpc.Call{Verb: verb, Body: body, Timeout: transferTimeout << attempt, IsBulk: true}
		reply, err = c.cluster.Ask(c.ctx, c.topo, t.other, request)
		if !errors.Is(err, rpc.ErrNoReply) || !c.topo.Live().Has(t.other) {
			break
		}
	}
	return reply, err
}

// explain returns nil if the transfer failed because its table has been dropped or truncated.
func (c *copier) explain(t transfer, err error) error {
	if outdated, is := errors.AsType[*rpc.OutdatedError](c.cluster.AsReply(err)); is {
		c.cluster.Reach(c.ctx, outdated.Epoch)
	}
	switch now := c.cluster.Topology(); {
	case now.TopologyEpoch != c.topo.TopologyEpoch:
		return replica.ErrMoved
	case now.KeyspaceOf(t.table) == nil:
		return nil
	}
	return fmt.Errorf("%s.%s with %s: %w", t.table.Keyspace, t.table.Name, c.topo.Nodes[t.other], err)
}
