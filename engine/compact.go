package engine

import (
	"context"
	"errors"

	"github.com/cassd/cassd/engine/schema"
)

// Compact purges from a table what is covered, expired or past gc_grace_seconds, and merges its files, with those of its indexes
// and views. It does nothing to a table that has been dropped or truncated.
func (s *Store) Compact(ctx context.Context, definition *schema.Table) error {
	s.maintenance.Lock()
	defer s.maintenance.Unlock()
	t := s.publishedCatalog().tables[definition.Storage]
	if t == nil {
		return nil
	}
	if t.View == nil && (t.state.has(hadTombstones) || len(t.Dropped) > 0) {
		if _, err := s.sweepTable(ctx, t, s.now(), 0); err != nil {
			return err
		}
	}
	compactSpan := func(lower, upper []byte) error { return s.db.Compact(ctx, lower, upper, false) }
	return errors.Join(s.compact(ctx, t), s.eachLocalSpan(t.Storage, compactSpan))
}
