package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// Shelf is a set of keys and values that a ring keeps beside the tables, in the same log. The numbers are reserved
// storage IDs, and are stored.
type Shelf schema.StorageID

// The shelves. docs/storage.md has their contents.
const (
	IdentityShelf Shelf = iota + 2
	RaftShelf
	HintShelf
	BatchShelf
	PaxosShelf
	ArrearsShelf
)

// PaxosPrefix starts the keys of the Paxos shelf that belong to a table. They are discarded with it.
func PaxosPrefix(id schema.StorageID) []byte { return binary.BigEndian.AppendUint32(nil, uint32(id)) }

func (s *Store) discardPaxos(id schema.StorageID) error {
	return s.discardIfAny(PaxosShelf.key(PaxosPrefix(id)), PaxosShelf.key(PaxosPrefix(id+1)))
}

func (s *Store) compactPaxos(ctx context.Context, id schema.StorageID) error {
	return s.logged(func() error {
		return s.db.Compact(ctx, PaxosShelf.key(PaxosPrefix(id)), PaxosShelf.key(PaxosPrefix(id+1)), false)
	})
}

// Entry is a change to a shelf. A nil Value deletes the key.
type Entry struct{ Key, Value []byte }

func (s Shelf) key(rest []byte) []byte {
	return append(layout.AppendStorage(make([]byte, 0, layout.StorageSize+len(rest)), schema.StorageID(s)), rest...)
}

// Shelve makes some changes, all or none. They are durable as a write is.
func (s *Store) Shelve(shelf Shelf, entries ...Entry) error {
	if err := s.checkRoomOn(shelf, entries); err != nil {
		return err
	}
	defer s.shelves.markWritten()
	w := s.newWriter(false)
	defer w.release()
	for _, entry := range entries {
		if entry.Value == nil {
			w.delete(shelf.key(entry.Key))
		} else {
			w.set(shelf.key(entry.Key), entry.Value)
		}
	}
	return w.commit()
}

// Shelved returns a key's value, or nil.
func (s *Store) Shelved(shelf Shelf, key []byte) ([]byte, error) {
	stored, closer, err := s.db.Get(shelf.key(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, nameDamage(err)
	}
	return slices.Clone(stored), closer.Close()
}

// Browse lends visit the entries from a key on, in order, until it returns false.
func (s *Store) Browse(shelf Shelf, from []byte, visit func(key, value []byte) bool) error {
	bounds := spanOptions(schema.StorageID(shelf))
	bounds.LowerBound = shelf.key(from)
	iter, err := s.db.NewIter(bounds)
	if err != nil {
		return err
	}
	for more := iter.First(); more && visit(iter.Key()[layout.StorageSize:], iter.Value()); {
		more = iter.Next()
	}
	return nameDamage(cmp.Or(iter.Error(), iter.Close()))
}

// ClearShelves empties them all.
func (s *Store) ClearShelves() error {
	return s.logged(func() error { return s.discardIfAny(IdentityShelf.key(nil), (ArrearsShelf + 1).key(nil)) })
}

// SyncToDisk is Sync for what must survive a power cut, whatever the configuration.
func (s *Store) SyncToDisk() error {
	if err := s.Sync(); err != nil || s.lazyLog == nil {
		return err
	}
	if err := s.lazyLog.Force(); err != nil {
		return err
	}
	return s.refusal()
}
