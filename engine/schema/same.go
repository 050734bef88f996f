package schema

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/cassd/cassd/engine/value"
)

// WithNewStorage returns a clone that will get new, empty storage when it comes into force, as will its indexes.
func (t *Table) WithNewStorage() *Table { return t.Clone().Unplaced() }

// Unplaced is a cheap WithNewStorage that shares the columns. Only its storage IDs and its Incarnation may be edited.
func (t *Table) Unplaced() *Table {
	clone := new(*t)
	clone.Storage, clone.Indexes = 0, cloneEach(t.Indexes)
	for _, index := range clone.Indexes {
		index.Storage = 0
	}
	return clone
}

// SameButForStorage reports whether a client could see no difference between two definitions.
func (t *Table) SameButForStorage(other *Table) bool {
	return t.IsEditionOf(other) || storedAlike(t.Unplaced(), other.Unplaced())
}

// IsEditionOf is a quick SameButForStorage that recognises only what Unplaced has made of one definition.
func (t *Table) IsEditionOf(other *Table) bool { return t.edition != nil && t.edition == other.edition }

// IsStoredAs reports whether two definitions are known to have one stored form.
func (t *Table) IsStoredAs(other *Table) bool {
	sameStorage := func(a, b *Index) bool { return a.Storage == b.Storage }
	return t == other || t.IsEditionOf(other) && t.Storage == other.Storage && slices.EqualFunc(t.Indexes, other.Indexes, sameStorage)
}

// IndexLike returns the index that is, but for its storage, the same as another table's, or nil.
func (t *Table) IndexLike(other *Table, index *Index) *Index {
	at := slices.IndexFunc(t.Indexes, func(own *Index) bool { return own.Name == index.Name })
	if at < 0 {
		return nil
	}
	own := t.Indexes[at]
	if t.IsEditionOf(other) {
		return own
	}
	theirs := *index
	theirs.Storage = own.Storage
	if storedAlike(own, theirs) && storedAlike(t.ColumnByID(own.Column), other.ColumnByID(index.Column)) {
		return own
	}
	return nil
}

// SameType reports whether two user types have one definition.
func SameType(a, b *value.Type) bool { return a == b || storedAlike(a, b) }

// SameFunction reports whether two functions or aggregates have one definition.
func SameFunction(a, b *Function) bool { return a == b || storedAlike(a, b) }

// storedAlike compares stored forms, since a definition that has been read back differs in memory from its original.
func storedAlike(a, b any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
