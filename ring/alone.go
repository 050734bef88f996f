package ring

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// A lone node stores every row that it accepts, whatever the replication. So all that sets Config.AnyReplication apart is
// which keyspaces and which levels it accepts, and both are decided here. Nothing of it is stored.

// solitude is what a lone node takes itself for.
type solitude struct {
	standsForAll bool
	isUnplaced   bool // nobody has named its datacenter
	logger       *slog.Logger
	advising     sync.Once
}

// localDatacenter is the one whose replicas the local levels would count on the cluster that a keyspace asks for.
// Unless somebody has said where the clients are, they are where the keyspace is.
func (s *solitude) localDatacenter(topo *membership.Topology, replication schema.Replication) string {
	if own := topo.Local.Datacenter; !s.isUnplaced || placement.Stores(replication, own) {
		return own
	}
	return placement.LargestDatacenter(replication)
}

// check refuses a node that stands for every replica and could also meet real ones.
func (s *solitude) check(stored *meta.State, seeds []string) error {
	switch {
	case !s.standsForAll:
		return nil
	case len(seeds) > 0:
		return errors.New("--any-replication makes one node stand for every replica, so it cannot have seeds")
	case !stored.IsAlone():
		return errors.New("--any-replication makes one node stand for every replica, but this store belongs to a member of a ring")
	}
	return nil
}

// Census counts the nodes that a keyspace can name in a state.
func (r *Ring) Census(state *meta.State) placement.Census {
	if r.solitude.standsForAll {
		return placement.Ample(state.Nodes, r.solitude.isUnplaced)
	}
	return placement.CountNodes(state.Nodes)
}

// assure returns Unavailable unless the lone node can meet a level.
func (s *solitude) assure(topo *membership.Topology, table *schema.Table, level protocol.Consistency) error {
	keyspace := topo.Schema[table.Keyspace]
	if keyspace == nil {
		return ErrStaleSchema
	}
	local := s.localDatacenter(topo, keyspace.Replication)
	var err error
	if s.standsForAll {
		err = placement.AssureAmple(level, keyspace.Replication, local)
	} else {
		err = assureSingle(topo, keyspace.Replication, level)
	}
	if err != nil {
		s.advise(topo, keyspace, level)
	}
	return err
}

// assureSingle is for a node that is one replica of every token, or of none.
func assureSingle(topo *membership.Topology, replication schema.Replication, level protocol.Consistency) error {
	var replicas placement.Set
	if placement.Stores(replication, topo.Local.Datacenter) {
		replicas = topo.Self
	}
	var buffer [2]placement.Demand
	return placement.AppendDemands(buffer[:0], level, replication, replicas, topo.Geography).Assure(level, topo.Self)
}

// advise logs the first refusal that a flag would have prevented. The client's error stays Cassandra's own.
func (s *solitude) advise(topo *membership.Topology, keyspace *schema.Keyspace, level protocol.Consistency) {
	var advice string
	switch {
	case placement.AssureAmple(level, keyspace.Replication, s.localDatacenter(topo, keyspace.Replication)) == nil:
		advice = "A request was Unavailable because this node is only one replica: with --any-replication it stands for them all"
	case s.standsForAll && level.IsLocal() && keyspace.Replication.Total() > 0:
		advice = "A request was Unavailable because its keyspace has no replica in this node's datacenter, which --dc names"
	default:
		return
	}
	s.advising.Do(func() {
		s.logger.Warn(advice, "keyspace", keyspace.Name, "consistency", level.String(), "datacenter", topo.Local.Datacenter)
	})
}

// required is how many replicas an error says that a request needed, if this node was the only one asked.
func (s *solitude) required(topo *membership.Topology, table *schema.Table, level protocol.Consistency) int {
	keyspace := topo.Schema[table.Keyspace]
	if keyspace == nil {
		return 1
	}
	return max(placement.Required(level, keyspace.Replication, s.localDatacenter(topo, keyspace.Replication)), 1)
}
