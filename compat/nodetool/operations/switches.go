package operations

import (
	"context"
	"errors"

	"github.com/cassd/cassd/compat/nodetool"
)

func (r *run) printRunning(isRunning bool) {
	if !isRunning {
		r.printf("not ")
	}
	r.printf("running\n")
}

func (r *run) statusBinary() error {
	r.printRunning(r.Serving())
	return nil
}

func (r *run) setBinary(isOn bool) error { return r.SetServing(r.ctx, isOn) }

// isGossiping is false after a drain too, as in Cassandra.
func (r *run) isGossiping() bool {
	return !r.Server.IsClosed() && !r.Ring.Cluster().Status().IsFeigningDeath
}

func (r *run) statusGossip() error {
	r.printRunning(r.isGossiping())
	return nil
}

func (r *run) setGossip(isOn bool) error {
	// The others would take a node that is moving for dead, and the move would wait for it.
	if mode := r.mode(); !isOn && (mode == joining || mode == leaving) {
		return nodetool.Usagef("Unable to stop gossip because the node is not in the normal state. Try to stop the node instead.")
	}
	if isOn {
		r.Logger.Warn("Starting gossip by operator request")
	} else {
		r.Logger.Warn("Stopping gossip by operator request")
	}
	r.Ring.Cluster().SetFeigningDeath(r.ctx, !isOn)
	return nil
}

func (r *run) drain() error {
	if err := errors.Join(r.Drain(), r.Ring.Store().Flush()); err != nil {
		return err
	}
	r.Logger.Info("DRAINED") // ccm waits for this word
	return nil
}

func (r *run) stopDaemon() error {
	if r.Stop == nil {
		return nodetool.Usagef("the command 'stopdaemon' is not supported by a node that shares its process, as those of cassd cluster do")
	}
	context.AfterFunc(r.ctx, r.Stop) // when the answer has been sent
	if err := r.drain(); err != nil {
		return err
	}
	r.printf("Cassandra has shutdown.\n")
	return nil
}
