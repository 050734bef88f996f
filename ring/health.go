package ring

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

// health says whether the node is sick.
type health struct {
	// sick ends, with the first cause, when fallSick is called. That never blocks, so it may be called under any lock.
	sick     context.Context
	fallSick context.CancelCauseFunc

	hasWithdrawn atomic.Bool
	hangingUp    sync.Once
}

// Health returns why this node is not fit for all its work, or nil. Anybody may be shown it, so the details are left to the log.
func (r *Ring) Health() error {
	switch {
	case r.Store().Fault() != nil:
		return errors.New("storage has failed; see the log")
	case r.health.sick.Err() != nil:
		return errors.New("this node cannot follow the ring's changes; see the log")
	case r.cannotCallBack() != 0:
		return errors.New("its peers cannot call back to the address that this node advertises; see the log")
	}
	return nil
}

// withdrawWhenSick returns when the ring is closed, or this node is down to its peers.
func (r *Ring) withdrawWhenSick() {
	select {
	case <-r.ctx.Done():
		return
	case <-r.health.sick.Done():
	}
	v, cause := r.view(), context.Cause(r.health.sick)
	if len(v.Nodes) == 1 && v.self != 0 {
		r.logger.Error("This node goes on serving reads. Mend the cause, and restart it", "cause", cause)
		return
	}
	r.logger.Error("This node is down to its peers and its clients. Mend the cause, and restart it", "cause", cause)
	r.withdraw()
}

// withdraw ends the node's duties and connections.
func (r *Ring) withdraw() {
	r.health.hasWithdrawn.Store(true)
	r.stop()
	r.closeNetwork()
	for _, p := range r.view().peers {
		if p != nil {
			p.close()
		}
	}
}

func (r *Ring) closeNetwork() {
	if r.network != nil {
		r.health.hangingUp.Do(r.network.Close)
	}
}
