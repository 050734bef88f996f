package membership

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// A node is sick once its store or its Raft loop has failed, or it cannot apply a change of the ring. Only a restart cures
// that. A member that went on answering would be chosen for requests that it must fail, and would serve by metadata that
// no longer changes, so it goes down as if it had crashed. A lone node has nobody to leave the work to, and goes on
// serving reads.

// Health says whether the node is sick.
type Health struct {
	// sick ends, with the first cause, when FallSick is called. That never blocks, so it may be called under any lock.
	sick     context.Context
	FallSick context.CancelCauseFunc

	hasWithdrawn atomic.Bool
	hangingUp    sync.Once
}

// NewHealth comes before the node's store, which must be able to tell it of a failure.
func NewHealth() *Health {
	sick, fallSick := context.WithCancelCause(context.Background())
	return &Health{sick: sick, FallSick: fallSick}
}

// Health returns why this node is not fit for all its work, or nil. Anybody may be shown it, so the details are left to the log.
func (c *Cluster) Health() error {
	switch {
	case c.store.Fault() != nil:
		return errors.New("storage has failed; see the log")
	case c.health.sick.Err() != nil:
		return errors.New("this node cannot follow the ring's changes; see the log")
	case c.cannotCallBack() != 0:
		return errors.New("its peers cannot call back to the address that this node advertises; see the log")
	}
	return nil
}

// withdrawWhenSick returns when the cluster is closed, or this node is down to its peers.
func (c *Cluster) withdrawWhenSick() {
	select {
	case <-c.duties.Context().Done():
		return
	case <-c.health.sick.Done():
	}
	topo, cause := c.Topology(), context.Cause(c.health.sick)
	if len(topo.Nodes) == 1 && topo.Self != 0 {
		c.logger.Error("This node goes on serving reads. Mend the cause, and restart it", "cause", cause)
		return
	}
	c.logger.Error("This node is down to its peers and its clients. Mend the cause, and restart it", "cause", cause)
	c.withdraw()
}

// withdraw ends the node's duties and connections.
func (c *Cluster) withdraw() {
	c.health.hasWithdrawn.Store(true)
	c.duties.Stop()
	c.closeNetwork()
	for _, p := range c.Topology().peers {
		if p != nil {
			p.close()
		}
	}
}

func (c *Cluster) closeNetwork() {
	if c.network != nil {
		c.health.hangingUp.Do(c.network.Close)
	}
}
