// Package meta is what every node of a ring agrees on: an immutable State and a pure function that changes it.
// It is a part of the server, not a supported API.
package meta

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/placement"
)

// State is the ring's metadata at one epoch. Its JSON form is the stored header; the rest has records of its own.
type State struct {
	// ClusterID tells this ring from every other.
	ClusterID uuid.UUID `json:"cluster_id"`
	// Epoch rises with every change, and SchemaEpoch is its value at the last change that drivers can see.
	Epoch       uint64            `json:"epoch"`
	SchemaEpoch uint64            `json:"schema_epoch"`
	LastStorage schema.StorageID  `json:"last_storage"`
	Nodes       []*placement.Node `json:"nodes"`
	// TopologyEpoch is the epoch of the last change to who holds what, and zero until a second node is admitted.
	TopologyEpoch uint64 `json:"topology_epoch,omitempty"`
	Move          *Move  `json:"move,omitempty"`
	// DepartureEpoch is the epoch at which a member was last taken off the list. Its hints may have gone with it.
	DepartureEpoch uint64 `json:"departure_epoch,omitempty"`
	// Proposals names the latest changes, the newest last, so that a node can tell whether its own was among them.
	Proposals []uint64 `json:"proposals,omitempty"`
	// IsPartial says that the ring was started on a snapshot of only some keyspaces or tables.
	IsPartial bool `json:"partial,omitempty"`
	// Truncated has the epoch at which each system table was last emptied, for those whose rows every node keeps for itself.
	Truncated map[uuid.UUID]uint64 `json:"truncated,omitempty"`

	Schema      schema.Schema          `json:"-"`
	Roles       map[string]*Role       `json:"-"`
	Strays      map[string]*Strays     `json:"-"`
	Checkpoints map[string]*Checkpoint `json:"-"`
}

// SchemaVersion is what drivers compare to see whether nodes agree.
func (s *State) SchemaVersion() uuid.UUID { return s.SchemaVersionAt(s.SchemaEpoch) }

// SchemaVersionAt is the version of a node of this ring that has another SchemaEpoch.
func (s *State) SchemaVersionAt(schemaEpoch uint64) uuid.UUID {
	return uuid.NewMD5(s.ClusterID, binary.BigEndian.AppendUint64(nil, schemaEpoch))
}

// Change is a step from one State to the next. In each map a nil value removes the entry.
type Change struct {
	Keyspaces map[string]*schema.Keyspace
	Roles     map[string]*Role
	Strays    map[string]*Strays
	Nodes     []*placement.Node // replaces the members, unless it is nil
	// DataOnly says that Keyspaces differ only in storage IDs, as after TRUNCATE.
	DataOnly bool
	// Truncates, unless it is zero, is the ID of a table to enter in Truncated.
	Truncates uuid.UUID
	// Reshapes makes Move the one under way, and begins a new topology.
	Reshapes bool
	Move     *Move

	Checkpoints map[string]*Checkpoint
}

// PutKeyspace is the change that creates or replaces one keyspace.
func PutKeyspace(keyspace *schema.Keyspace) *Change {
	return &Change{Keyspaces: map[string]*schema.Keyspace{keyspace.Name: keyspace}}
}

// Apply returns the state after a change. It takes the change's definitions over, and gives new, empty storage to each
// table and index among them whose storage ID is zero.
func (s *State) Apply(change *Change) (*State, error) {
	next := *s
	next.Epoch++
	if len(change.Keyspaces) > 0 && !change.DataOnly {
		next.SchemaEpoch = next.Epoch
	}
	if change.Nodes != nil {
		next.Nodes = change.Nodes
	}
	if slices.ContainsFunc(s.Nodes, func(node *placement.Node) bool { return next.Node(node.ID) == nil }) {
		next.DepartureEpoch = next.Epoch
	}
	next.Schema, next.Roles = edited(s.Schema, change.Keyspaces), edited(s.Roles, change.Roles)
	next.Strays, next.Checkpoints = edited(s.Strays, change.Strays), edited(s.Checkpoints, change.Checkpoints)
	if change.Truncates != uuid.Nil {
		next.Truncated = map[uuid.UUID]uint64{}
		maps.Copy(next.Truncated, s.Truncated)
		next.Truncated[change.Truncates] = next.Epoch
	}
	if change.Reshapes {
		next.TopologyEpoch, next.Move = next.Epoch, change.Move
	} else if !s.IsAlone() {
		if err := next.followReplication(s, change.Keyspaces); err != nil {
			return nil, err
		}
	}
	for _, id := range change.unassigned() {
		if next.LastStorage == math.MaxUint32 {
			return nil, failure.Newf(failure.Server, "This store has used all its table IDs; copy the data to a new one")
		}
		next.LastStorage++
		*id = next.LastStorage
	}
	return &next, nil
}

func edited[M ~map[string]*T, T any](old M, edits map[string]*T) M {
	if len(edits) == 0 {
		return old
	}
	result := make(M, len(old)+len(edits))
	maps.Copy(result, old)
	maps.Copy(result, edits)
	maps.DeleteFunc(result, func(_ string, entry *T) bool { return entry == nil })
	return result
}

// unassigned lists the storage IDs that are zero, in an order that every node will find.
func (c *Change) unassigned() []*schema.StorageID {
	ids := storageFields(c.Keyspaces)
	for _, name := range slices.Sorted(maps.Keys(c.Checkpoints)) {
		if saved := c.Checkpoints[name]; saved != nil {
			ids = append(ids, storageFields(saved.Schema)...)
		}
	}
	return slices.DeleteFunc(ids, func(id *schema.StorageID) bool { return *id != 0 })
}

func storageFields(keyspaces map[string]*schema.Keyspace) []*schema.StorageID {
	var ids []*schema.StorageID
	for _, keyspace := range slices.Sorted(maps.Keys(keyspaces)) {
		if keyspaces[keyspace] == nil || keyspaces[keyspace].System {
			continue
		}
		tables := keyspaces[keyspace].Tables
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			ids = append(ids, &tables[name].Storage)
			for _, index := range tables[name].Indexes {
				ids = append(ids, &index.Storage)
			}
		}
	}
	return ids
}

// BaseTables returns the base tables of every keyspace.
func (s *State) BaseTables() (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(s.Schema)) {
		tables = append(tables, BaseTablesOf(s.Schema[name])...)
	}
	return tables
}

// BaseTablesOf returns a keyspace's stored tables other than views, in the order of their names.
func BaseTablesOf(keyspace *schema.Keyspace) (tables []*schema.Table) {
	for _, name := range slices.Sorted(maps.Keys(keyspace.Tables)) {
		if table := keyspace.Tables[name]; !keyspace.System && table.View == nil {
			tables = append(tables, table)
		}
	}
	return tables
}
