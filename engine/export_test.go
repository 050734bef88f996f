package engine

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// Stored returns all that is stored under an ID, dead or alive.
func (s *Store) Stored(id schema.StorageID) (map[string]string, error) {
	iter, err := s.db.NewIter(spanOptions(id))
	if err != nil {
		return nil, err
	}
	stored := map[string]string{}
	for iter.First(); iter.Valid(); iter.Next() {
		stored[string(iter.Key()[layout.StorageSize:])] = string(iter.Value())
	}
	return stored, iter.Close()
}

// On returns the config with another file system under it.
func (c Config) On(files vfs.FS) Config {
	c.fs = files
	return c
}
