package membership

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/cassd/cassd/ring/placement"
)

// ErrRemoved is the fate of a node that has been decommissioned, removed or replaced.
var ErrRemoved = errors.New("this node has been removed from its ring, or replaced by another, and its data is out of date: " +
	"to join again, start it on an empty data folder")

// outdatedCopy is the fate of a store that lacks what the ring knows it to have had.
func outdatedCopy(evidence string) error {
	return fmt.Errorf("this data folder is an outdated copy of a member's: %s, so writes and promises are missing from it. "+
		"Start the member on its newest folder. If that is lost, start an empty one with --replace and the member's address. "+
		"To add a node, start it on an empty folder", evidence)
}

// secondCopy is the fate of a store whose original is running.
func secondCopy(original netip.AddrPort) error {
	return fmt.Errorf("the node at %s is running with this node's host ID, so one data folder is a copy of the other. "+
		"To add a node, start it on an empty folder; to move one, stop it first", original)
}

// Ended is closed when the node must not go on with its store. It then leaves the network, and should be closed.
func (c *Cluster) Ended() <-chan struct{} { return c.fate.Done() }

// Fate returns why the node has ended, with the remedy, or nil. A *YieldError asks for it to be started again.
func (c *Cluster) Fate() error { return context.Cause(c.fate) }

// awaitFate returns when the cluster is closed, or this node is down to its peers. A node that was decommissioned is left
// running, as in Cassandra, so that nodetool gets its answer.
func (c *Cluster) awaitFate() {
	isExpelled := func() bool {
		topo := c.Topology()
		return topo.IsRemoved() && (topo.Local.IsDead || topo.Local.Role != placement.Leaving)
	}
	if c.duties.Await(c.fate, isExpelled) == nil {
		c.sealFate(ErrRemoved)
	}
	if c.Fate() != nil {
		c.withdraw()
	}
}
