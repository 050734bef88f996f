package schema

import (
	"bytes"
	"encoding/json"

	"github.com/cassd/cassd/engine/value"
)

// WithNewStorage returns a clone that will get new, empty storage when it comes into force, as will its indexes.
func (t *Table) WithNewStorage() *Table {
	clone := t.Clone()
	clone.Storage = 0
	for _, index := range clone.Indexes {
		index.Storage = 0
	}
	return clone
}

// SameButForStorage reports whether a client could see no difference between two definitions.
func (t *Table) SameButForStorage(other *Table) bool {
	return storedAlike(t.WithNewStorage(), other.WithNewStorage())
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
