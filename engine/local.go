package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// LocalTable is a set of plain keys and values that the store's owner keeps beside the tables, in the same log. The engine
// gives them no meaning.
//
//	| the local table's ID (5) | key |  ->  | value |
type LocalTable struct {
	// ID is a reserved storage ID. The owner's are from 2 to LastReservedStorage.
	ID schema.StorageID
	// Limited lets a store in memory refuse new values when it is full.
	Limited bool
}

// TablePrefix starts the keys that belong to a table, in the local tables of Config.LocalByTable.
func TablePrefix(id schema.StorageID) []byte { return binary.BigEndian.AppendUint32(nil, uint32(id)) }

// eachLocalSpan gives change the bounds of a table's keys in each local table of Config.LocalByTable.
func (s *Store) eachLocalSpan(id schema.StorageID, change func(lower, upper []byte) error) (err error) {
	for _, local := range s.config.LocalByTable {
		lower, upper := local.key(TablePrefix(id)), local.key(TablePrefix(id+1))
		err = errors.Join(err, s.logged(func() error { return change(lower, upper) }))
	}
	return err
}

// Entry is a change to a local table. A nil Value deletes the key.
type Entry struct{ Key, Value []byte }

func (t LocalTable) key(rest []byte) []byte {
	return append(layout.AppendStorage(make([]byte, 0, layout.StorageSize+len(rest)), t.ID), rest...)
}

// PutLocal makes some changes, all or none. They are durable as a write is.
func (s *Store) PutLocal(local LocalTable, entries ...Entry) error {
	if local.Limited && slices.ContainsFunc(entries, func(e Entry) bool { return e.Value != nil }) {
		if err := s.checkRoom(forDeletes, 0); err != nil {
			return err
		}
	}
	defer s.localAudit.markWritten()
	w := s.newWriter(false)
	defer w.release()
	for _, entry := range entries {
		w.put(local.key(entry.Key), entry.Value)
	}
	return w.commit()
}

// GetLocal returns a key's value, or nil.
func (s *Store) GetLocal(local LocalTable, key []byte) ([]byte, error) { return s.get(local.key(key)) }

func (s *Store) get(key []byte) ([]byte, error) {
	stored, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, nameCorruption(err)
	}
	return slices.Clone(stored), closer.Close()
}

// ScanLocal lends visit the entries from a key on, in order, until it returns false.
func (s *Store) ScanLocal(local LocalTable, from []byte, visit func(key, value []byte) bool) error {
	bounds := spanOptions(local.ID)
	bounds.LowerBound = local.key(from)
	iter, err := s.db.NewIter(bounds)
	if err != nil {
		return err
	}
	for more := iter.First(); more && visit(iter.Key()[layout.StorageSize:], iter.Value()); {
		more = iter.Next()
	}
	return nameCorruption(cmp.Or(iter.Error(), iter.Close()))
}

// ClearLocal empties all the local tables.
func (s *Store) ClearLocal() error {
	all := storageSpan(firstLocalStorage, LastReservedStorage)
	return s.logged(func() error { return s.discardIfAny(all.lower, all.upper) })
}
