package meta

import (
	"encoding/json"
	"maps"
	"reflect"
	"time"

	"github.com/cassd/cassd/engine/schema"
)

// Checkpoint is the users' keyspaces and the roles as they once were. It is immutable. Its tables and indexes have
// storage of their own, which holds a copy of their data.
type Checkpoint struct {
	Saved time.Time
	// ClockOffset is how far the clock had been advanced.
	ClockOffset time.Duration
	Schema      schema.Schema
	Roles       map[string]*Role
	Strays      map[string]*Strays
}

// Save returns the change that adds or replaces a checkpoint. Its storage is yet to be filled from s.Schema's.
func (s *State) Save(name string, now time.Time, clockOffset time.Duration) *Change {
	saved := &Checkpoint{Saved: now, ClockOffset: clockOffset, Schema: withNewStorage(s.Schema), Roles: s.Roles, Strays: s.Strays}
	return &Change{Checkpoints: map[string]*Checkpoint{name: saved}}
}

// Comparison says whether some storage in force may be kept through a restore, and if so whether it is equal to its copy already.
type Comparison func(live, copied schema.StorageID) (mayKeep, isEqual bool)

// Restore returns the change that goes back to a checkpoint. A table or an index keeps the storage that it has now if
// compare allows, and otherwise gets new storage. Either is yet to be made equal to the checkpoint's copy.
func (s *State) Restore(saved *Checkpoint, compare Comparison) *Change {
	change := &Change{Keyspaces: map[string]*schema.Keyspace{}, Roles: map[string]*Role{}, DataOnly: true}
	for name, keyspace := range s.Schema {
		if !keyspace.System && saved.Schema[name] == nil {
			change.Keyspaces[name] = nil
		}
	}
	for name, keyspace := range saved.Schema {
		restored := keyspace.Clone()
		for _, copied := range keyspace.Tables {
			restored.Tables[copied.Name] = s.restoreTable(s.Schema.Table(name, copied.Name), copied, compare)
		}
		change.Keyspaces[name] = restored
	}
	for name, keyspace := range change.Keyspaces {
		change.DataOnly = change.DataOnly && sameButForStorage(keyspace, s.Schema[name])
	}
	// A checkpoint from before the server had logins must not lock everybody out.
	if len(saved.Roles) > 0 {
		for name := range s.Roles {
			change.Roles[name] = nil
		}
		maps.Copy(change.Roles, saved.Roles)
	}
	change.Strays = map[string]*Strays{}
	for name := range s.Strays {
		change.Strays[name] = nil
	}
	maps.Copy(change.Strays, saved.Strays)
	return change
}

// restoreTable returns copied with what it may keep of the storage of live, which may be nil. If nothing differs that is live
// itself, so its plans stay current. An index goes with its table, since a vector index is made of the table's rows.
func (s *State) restoreTable(live, copied *schema.Table, compare Comparison) *schema.Table {
	var mayKeep, isEqual bool
	// CREATE TABLE can give an ID again, to a table whose rows the engine treats differently.
	if live != nil && live.ID == copied.ID && len(live.Clustering) == len(copied.Clustering) && (live.View == nil) == (copied.View == nil) {
		mayKeep, isEqual = compare(live.Storage, copied.Storage)
	}
	indexStorage := make([]schema.StorageID, len(copied.Indexes))
	for i := 0; mayKeep && i < len(copied.Indexes); i++ {
		var keepsIndex, isIndexEqual bool
		found := live.IndexLike(copied, copied.Indexes[i])
		if found != nil {
			keepsIndex, isIndexEqual = compare(found.Storage, copied.Indexes[i].Storage)
		}
		if keepsIndex {
			indexStorage[i] = found.Storage
		}
		isEqual = isEqual && isIndexEqual
	}
	if isEqual && live.IsEditionOf(copied) {
		return live
	}
	restored := copied.Unplaced()
	restored.Incarnation = s.Epoch + 1
	if mayKeep {
		restored.Storage = live.Storage
	}
	for i, index := range restored.Indexes {
		index.Storage = indexStorage[i]
	}
	return restored
}

func withNewStorage(keyspaces schema.Schema) schema.Schema {
	clones := schema.Schema{}
	for name, keyspace := range keyspaces {
		if keyspace.System {
			continue
		}
		clones[name] = keyspace.Clone()
		for _, table := range keyspace.Tables {
			clones[name].Tables[table.Name] = table.Unplaced()
		}
	}
	return clones
}

func sameButForStorage(a, b *schema.Keyspace) bool {
	return a != nil && b != nil && a.DurableWrites == b.DurableWrites && reflect.DeepEqual(a.Replication, b.Replication) &&
		maps.EqualFunc(a.Types, b.Types, schema.SameType) && maps.EqualFunc(a.Functions, b.Functions, schema.SameFunction) &&
		maps.EqualFunc(a.Tables, b.Tables, (*schema.Table).SameButForStorage)
}

// StorageOf lists the storage of the users' tables and indexes, in an order that depends only on their names.
func StorageOf(keyspaces schema.Schema) []schema.StorageID {
	var ids []schema.StorageID
	for _, id := range storageFields(keyspaces) {
		ids = append(ids, *id)
	}
	return ids
}

// DroppedCheckpoints lists the storage of the checkpoints that old has and s has not.
func (s *State) DroppedCheckpoints(old *State) []schema.StorageID {
	var ids []schema.StorageID
	for name, saved := range old.Checkpoints {
		if s.Checkpoints[name] != saved {
			ids = append(ids, StorageOf(saved.Schema)...)
		}
	}
	return ids
}

// storedCheckpoint holds its definitions as the records that a State would.
type storedCheckpoint struct {
	Saved       time.Time         `json:"saved"`
	ClockOffset time.Duration     `json:"clock_offset_ns"`
	Records     map[string][]byte `json:"records"`
}

// MarshalJSON returns the stored form.
func (c *Checkpoint) MarshalJSON() ([]byte, error) {
	records, err := (&State{Schema: c.Schema, Roles: c.Roles, Strays: c.Strays}).Records(&State{})
	if err != nil {
		return nil, err
	}
	delete(records, headerRecord)
	return json.Marshal(storedCheckpoint{Saved: c.Saved, ClockOffset: c.ClockOffset, Records: records})
}

// UnmarshalJSON reads the stored form.
func (c *Checkpoint) UnmarshalJSON(record []byte) error {
	var stored storedCheckpoint
	if err := json.Unmarshal(record, &stored); err != nil {
		return err
	}
	state, err := Load(stored.Records, nil)
	if err != nil {
		return err
	}
	*c = Checkpoint{Saved: stored.Saved, ClockOffset: stored.ClockOffset, Schema: state.Schema, Roles: state.Roles, Strays: state.Strays}
	return nil
}
