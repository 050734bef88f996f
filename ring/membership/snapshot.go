package membership

import (
	"bytes"
	"cmp"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/localtable"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// snapshotKey holds the ID of the snapshot that the store was, once it has been started on.
var snapshotKey = []byte("snapshot")

// detachSnapshot returns the state to start with. A snapshot becomes the one node of a new ring: under its old name it would
// break promises that it made to Raft and Paxos after it was taken, and could pose as a member that is still running.
func (c *Cluster) detachSnapshot(stored *meta.State) (*meta.State, error) {
	snapshotID, err := c.store.SnapshotID()
	if err != nil || snapshotID == nil || stored.Epoch == 0 {
		return stored, err
	}
	if known, err := c.store.GetLocal(localtable.Identity, snapshotKey); err != nil || bytes.Equal(known, snapshotID) {
		return stored, err
	}
	if err := c.loadID(stored); err != nil {
		return nil, err
	}
	// An interrupted attempt may have left the new node beside the old ID.
	local, detached := *cmp.Or(stored.Node(c.id), stored.Nodes[0]), *stored
	local = placement.Node{ID: uuid.New(), Datacenter: local.Datacenter, Rack: local.Rack, Tokens: local.Tokens}
	detached.ClusterID, detached.Nodes, detached.TopologyEpoch, detached.Move = uuid.New(), []*placement.Node{&local}, 0, nil
	records, err := detached.Records(stored)
	if err != nil {
		return nil, err
	}
	if err := c.store.Alter(detached.Schema, records, func() {}); err != nil {
		return nil, err
	}
	if err := c.store.ClearLocal(); err != nil {
		return nil, err
	}
	if !stored.IsAlone() {
		c.logger.Warn("This snapshot of a ring's member starts as a single node, with the rows that the member held")
	}
	return &detached, c.store.PutLocal(localtable.Identity, engine.Entry{Key: snapshotKey, Value: snapshotID})
}
