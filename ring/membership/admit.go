package membership

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/duty"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// maxTokens is Cassandra's bound on num_tokens.
const maxTokens = 1536

// application is a new node's request to join.
type application struct {
	Node       placement.Node `json:"node"`
	TokenCount int            `json:"token_count"`
	Replace    netip.AddrPort `json:"replace,omitzero"`
	// IsFirstSeed says that its first seed means this node and no other.
	IsFirstSeed bool `json:"first_seed,omitempty"`
}

func (a *application) isSound() bool {
	node := &a.Node
	distinct := slices.Compact(slices.Sorted(slices.Values(node.Tokens)))
	return node.ID.Version() == 4 && node.Ring.IsValid() && node.Role == placement.Normal && !node.IsDead &&
		0 < a.TokenCount && a.TokenCount <= maxTokens && len(node.Tokens) <= maxTokens && len(distinct) == len(node.Tokens) &&
		!slices.Contains(node.Tokens, mutation.MinToken) && len(node.Datacenter)+len(node.Rack)+len(node.Seed) <= 1<<10
}

// serveJoin answers with a state that lists the applicant. An error of the kind Config is final, and any other is not.
func (c *Cluster) serveJoin(ctx context.Context, in *rpc.Request) error {
	var applicant application
	if err := in.Decode(&applicant); err != nil {
		return err
	}
	if !applicant.isSound() {
		return failure.Configf("The node's ID, address, names or tokens are not valid")
	}
	// A founder is not settled until it serves: its init scripts may yet fail, and its store start afresh.
	isReady := func() bool {
		return c.group.Load() != nil && c.Local().Ring.IsValid() && (!c.State().IsAlone() || c.Status().IsServing)
	}
	if !c.duties.AwaitFor(ctx, duty.Period, isReady) || c.Topology().IsRemoved() {
		return failure.Newf(failure.Overloaded, "it is not serving yet")
	}
	ctx, cancel := context.WithTimeout(ctx, alterTimeout)
	defer cancel()
	for c.State().Node(applicant.Node.ID) == nil {
		if c.Topology().Down() != 0 { // a member that has just been admitted, or has just died, is soon seen for what it is
			c.Greet(ctx)
		}
		if err := c.checkHope(c.Topology(), &applicant); err != nil {
			return err
		}
		change, err := c.agree(ctx, func(state *meta.State) (*meta.Change, error) { return c.admission(state, &applicant) })
		if err == nil && change != nil {
			c.logSuccession(applicant.Node.ID, applicant.Replace.IsValid())
		}
		if err != nil && !errors.Is(err, meta.ErrMoving) {
			return err
		}
		if err != nil && !c.duties.AwaitFor(ctx, duty.Period, func() bool { return c.State().Move == nil }) {
			return failure.Newf(failure.Overloaded, "%v", err)
		}
	}
	return c.serveState(ctx, in)
}

func (c *Cluster) admission(state *meta.State, applicant *application) (*meta.Change, error) {
	topo := c.Topology()
	if state.Node(applicant.Node.ID) != nil {
		return nil, nil
	}
	if topo.PlaceOf(placement.Number(applicant.Node.ID)) >= 0 {
		return nil, failure.Configf("The node's ID is too like a member's: empty its data folder, so that it gets another")
	}
	replaced, err := c.predecessor(topo, applicant)
	if err != nil {
		return nil, err
	}
	change, err := state.Admit(applicant.Node, applicant.TokenCount, replaced)
	if err == nil && replaced == nil && change.Move != nil && topo.Down() != 0 {
		return nil, failure.Newf(failure.Overloaded, "no node can join while another is down (%s): start it, take its place "+
			"with --replace, or use nodetool removenode", topo.Names(topo.Down()))
	}
	return change, err
}
