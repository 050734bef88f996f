package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// ErrStaleSchema refuses a write that was planned for a table definition which is no longer in force, and a read of
// storage that has been retired or restored.
var ErrStaleSchema = errors.New("the table's definition has changed")

// The storage IDs up to LastReservedStorage never hold a table. The engine keeps two local tables there, and its owner the rest.
const (
	firstLocalStorage   schema.StorageID = 2
	LastReservedStorage schema.StorageID = 63
)

var (
	metadataTable = LocalTable{ID: 0} // the records that Alter is given, by name
	stateTable    = LocalTable{ID: 1} // the storageState of each table and index
)

// catalog is the schema as the engine needs it. It is immutable, and replaced under the schema lock.
type catalog struct {
	tables map[schema.StorageID]*table
	states map[schema.StorageID]*storageState // of tables, views and indexes alike
}

type table struct {
	*schema.Table
	state *storageState
	// What is derived from the table.
	indexes []*schema.Index
	views   []*schema.Table
	vectors []*vectorIndex // these have no stored entries, and are not among the indexes
}

// current returns the table if that definition is in force.
func (c *catalog) current(definition *schema.Table) *table {
	if found := c.tables[definition.Storage]; found != nil && found.Table == definition {
		return found
	}
	return nil
}

func spanOptions(id schema.StorageID) *pebble.IterOptions {
	lower, upper := layout.Span(id)
	return &pebble.IterOptions{LowerBound: lower, UpperBound: upper}
}

// Metadata returns the records that Alter has stored.
func (s *Store) Metadata() (map[string][]byte, error) {
	iter, err := s.db.NewIter(spanOptions(metadataTable.ID))
	if err != nil {
		return nil, err
	}
	return readRecords(iter), nameCorruption(iter.Close())
}

func readRecords(iter *pebble.Iterator) map[string][]byte {
	records := map[string][]byte{}
	for valid := iter.First(); valid; valid = iter.Next() {
		records[string(iter.Key()[layout.StorageSize:])] = slices.Clone(iter.Value())
	}
	return records
}

// Alter brings a schema into force and stores some metadata records, as one durable step; a nil record is deleted.
// Storage that the schema no longer names is discarded in constant time. publish is called before any write can see
// the new schema. New indexes and views of small tables are complete on return, and others are built in the background.
// copies, which Save filled and no schema names, are discarded too.
func (s *Store) Alter(next schema.Schema, records map[string][]byte, publish func(), copies ...schema.StorageID) error {
	return s.AlterReverting(nil, next, records, publish, copies...)
}

// AlterReverting is an Alter that, in the same step, makes the storage of some pairs equal to their copies. Compare must have
// accepted each pair. Unless it found the two equal, the schema must give the table a new Incarnation.
func (s *Store) AlterReverting(pairs []Pair, next schema.Schema, records map[string][]byte, publish func(),
	copies ...schema.StorageID,
) error {
	if err := s.replaceCatalog(pairs, next, records, publish, copies); err != nil {
		return err
	}
	s.startBuilds()
	return s.Sync()
}

// Table returns the table or view in force that has a storage ID, or nil.
func (s *Store) Table(id schema.StorageID) *schema.Table {
	if found := s.catalog.Load().tables[id]; found != nil {
		return found.Table
	}
	return nil
}

// AwaitAlter returns once any Alter that has retired a table has also published what replaces it.
func (s *Store) AwaitAlter() { s.publishedCatalog() }

func (s *Store) publishedCatalog() *catalog {
	s.schemaLock.RLock()
	defer s.schemaLock.RUnlock()
	return s.catalog.Load()
}

func (s *Store) replaceCatalog(pairs []Pair, next schema.Schema, records map[string][]byte, publish func(),
	retired []schema.StorageID,
) error {
	s.schemaLock.Lock()
	defer s.schemaLock.Unlock()
	old := s.catalog.Load()
	fresh, err := s.newCatalog(next, old)
	if err != nil {
		return err
	}
	w := s.newWriter(false)
	defer w.release()
	for name, encoded := range records {
		w.put(metadataTable.key([]byte(name)), encoded)
	}
	for id := range old.states {
		if fresh.states[id] == nil {
			retired = append(retired, id)
		}
	}
	for _, id := range retired {
		lower, upper := layout.Span(id)
		w.check(w.batch.DeleteRange(lower, upper, nil))
		w.delete(stateKey(id))
	}
	var reversions []reversion
	if len(pairs) > 0 {
		unlock := s.lockAllPartitions()
		defer unlock()
		reversions = w.revert(pairs, fresh)
	}
	if w.err != nil {
		return w.err
	}
	// A reader checks the catalog after it has made its iterator, so the catalog must change before the data goes.
	s.catalog.Store(fresh)
	if err := w.commit(); err != nil {
		s.catalog.Store(old)
		return err
	}
	s.finishReversions(reversions)
	publish()
	if len(retired) > 0 {
		slices.Sort(retired)
		isRetired := func(id schema.StorageID) bool {
			_, found := slices.BinarySearch(retired, id)
			return found
		}
		s.journals.forget(func(pair Pair) bool { return isRetired(pair.Live) || isRetired(pair.Copy) })
		s.retiredAudit.markWritten()
		defer s.localAudit.markWritten()
	}
	for _, id := range retired {
		err = errors.Join(err, s.eachLocalSpan(id, s.discardIfAny))
	}
	return err
}

func (s *Store) newCatalog(next schema.Schema, old *catalog) (*catalog, error) {
	// Most changes leave most tables alone, and the two catalogs share those.
	fresh := &catalog{tables: maps.Clone(old.tables), states: maps.Clone(old.states)}
	for id, t := range old.tables {
		if len(t.views) > 0 || next.Table(t.Keyspace, t.Name) != t.Table {
			delete(fresh.tables, id)
			for _, id := range storageOf(t.Table) {
				delete(fresh.states, id)
			}
		}
	}
	var views []*schema.Table
	for _, keyspace := range next {
		if keyspace.System {
			continue
		}
		for _, definition := range keyspace.Tables {
			if definition.View != nil {
				views = append(views, definition)
			}
			if fresh.current(definition) != nil {
				continue
			}
			if err := s.addTable(fresh, old, definition); err != nil {
				return nil, fmt.Errorf("table %s.%s: %w", definition.Keyspace, definition.Name, err)
			}
		}
	}
	for _, view := range views {
		base := *fresh.tables[next.Table(view.Keyspace, view.View.Base).Storage] // a copy, as the old catalog may have it too
		base.views = append(base.views, view)
		fresh.tables[base.Storage] = &base
	}
	return fresh, nil
}

// storageOf lists the storage IDs of a table and of its indexes.
func storageOf(definition *schema.Table) []schema.StorageID {
	ids := []schema.StorageID{definition.Storage}
	for _, index := range definition.Indexes {
		ids = append(ids, index.Storage)
	}
	return ids
}

func (s *Store) addTable(fresh, old *catalog, definition *schema.Table) error {
	for _, id := range storageOf(definition) {
		found := old.states[id]
		if found == nil {
			var err error
			if found, err = s.loadState(id); err != nil {
				return err
			}
		}
		fresh.states[id] = found
	}
	added := &table{Table: definition, state: fresh.states[definition.Storage]}
	for _, index := range definition.Indexes {
		added.addIndex(index, fresh.states[index.Storage])
	}
	fresh.tables[definition.Storage] = added
	// A new definition may have a shorter gc_grace_seconds or a dropped column, and a restart forgets what was due.
	if before := old.tables[definition.Storage]; added.mayHoldDead() && (before == nil || !before.IsEditionOf(definition)) {
		added.state.sweepBy(0)
		added.state.markWritten()
	}
	return nil
}

func (t *table) mayHoldDead() bool { return t.state.has(hadTombstones) || len(t.Dropped) > 0 }

func (t *table) addIndex(index *schema.Index, state *storageState) {
	column := t.ColumnByID(index.Column)
	if column.Type.Kind != value.KindVector {
		t.indexes = append(t.indexes, index)
		return
	}
	if state.vectors == nil {
		state.vectors = newVectorIndex(t.Table, index)
	}
	if column.Kind == schema.Regular && index.IsStorageAttached() { // any other is always searched exactly
		t.vectors = append(t.vectors, state.vectors)
	}
}
