package ring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// Repairs and moves use one means. A node reads a page of its own, and sends the query and the page's hash to another,
// which answers with its own page unless that has the same hash. So what is equal costs a scan and no traffic, and work
// that was interrupted needs no record of how far it had come.
const (
	transferRows    = 1024
	transferTimeout = 15 * time.Second
	// transferAttempts is how often a call is made to a node that seems to be up. Each has twice the time of the last,
	// since the network may be too slow for a page.
	transferAttempts = 8
)

// Progress is how far a node has come with a move, a repair or a cleanup.
type Progress struct {
	Activity string `json:"activity"`
	// Done and Total count ranges of tables.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Differing is how many of them needed a change, and Bytes what was sent or received for that.
	Differing int   `json:"differing"`
	Bytes     int64 `json:"bytes"`
}

func (p Progress) String() string {
	if p.Activity == "" {
		return "nothing to copy"
	}
	return fmt.Sprintf("%s: %d of %d ranges, %d bytes", p.Activity, p.Done, p.Total, p.Bytes)
}

// transfer is one span of one table, between this node and another.
type transfer struct {
	table *schema.Table
	span  placement.Span
	other int // a place
}

// copier runs transfers in one view, and shows its progress.
type copier struct {
	*Ring
	ctx      context.Context
	v        *view
	progress Progress
}

func (c *copier) report() {
	c.own.mutex.Lock()
	defer c.own.mutex.Unlock()
	c.own.status.Progress = c.progress
}

func (r *Ring) endProgress() { r.editStatus(func(s *Status) { s.Progress = Progress{} }) }

// pull gives this node all that the other has, and reports whether their pages differed.
func (c *copier) pull(t transfer) (bool, error) { return c.compare(t, false) }

// push gives the other node all that this one has.
func (c *copier) push(t transfer) error {
	_, err := c.compare(t, true)
	return err
}

func (c *copier) compare(t transfer, pushes bool) (differed bool, err error) {
	x := comparison{copier: c, transfer: t, pushes: pushes}
	defer c.unpin(&x.pin)
	x.query = mutation.Query{Table: t.table, IsRange: true, First: t.span.First, Last: t.span.Last, Slices: mutation.AllRows()}
	for more := true; more && err == nil; {
		more, err = x.step()
	}
	if err != nil {
		return x.differed, c.explain(t, err)
	}
	return x.differed, nil
}

func (c *copier) call(t transfer, k kind, body []byte) (reply []byte, err error) {
	other := c.v.peers[t.other]
	for attempt := range transferAttempts {
		reply, err = c.ask(c.ctx, c.v, other, call{kind: k, body: body, timeout: transferTimeout << attempt, isBulk: true})
		if !errors.Is(err, rpc.ErrNoReply) || !other.isUp.Load() {
			break
		}
	}
	return reply, err
}

// explain returns nil if the transfer failed because its table has been dropped or truncated.
func (c *copier) explain(t transfer, err error) error {
	if outdated, is := errors.AsType[*outdatedError](c.asReply(err)); is {
		c.reach(c.ctx, outdated.epoch)
	}
	switch now := c.view(); {
	case now.TopologyEpoch != c.v.TopologyEpoch:
		return replica.ErrMoved
	case now.keyspaceOf(t.table) == nil:
		return nil
	}
	return fmt.Errorf("%s.%s with %s: %w", t.table.Keyspace, t.table.Name, c.v.Nodes[t.other], err)
}
