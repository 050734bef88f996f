package engine

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// PointInTime is the whole store as it once was, for reads that must agree with each other. It keeps memtables and files
// alive, so it is for seconds, not for minutes. Its Close must not overlap its other calls, but its streams may outlast it.
type PointInTime struct {
	store *Store
	// origin is never moved. Its clones see what it sees.
	origin *pebble.Iterator
	// built are the indexes that may be used, since they were whole by then.
	built []schema.StorageID
}

// PointInTime returns the store as it is now, with the indexes of some lookups. The caller must close it before the store.
func (s *Store) PointInTime(lookups []mutation.Lookup) (p *PointInTime, err error) {
	p = &PointInTime{store: s}
	for _, lookup := range lookups {
		if state := s.catalog.Load().states[lookup.Index.Storage]; state != nil && state.has(built) {
			p.built = append(p.built, lookup.Index.Storage)
		}
	}
	p.origin, err = s.db.NewIter(nil)
	return p, err
}

// Scan is the Store's Scan at this point in time.
func (p *PointInTime) Scan(query *mutation.Query) (mutation.Stream, error) {
	if len(query.Lookups) > 0 {
		then := *query
		then.Lookups = slices.DeleteFunc(slices.Clone(query.Lookups), func(lookup mutation.Lookup) bool {
			return !slices.Contains(p.built, lookup.Index.Storage)
		})
		query = &then
	}
	return p.store.scan(clones{p.origin}, query)
}

// Close frees what it keeps alive.
func (p *PointInTime) Close() error { return p.origin.Close() }

// iterators makes them: the database for now, and clones for a PointInTime.
type iterators interface {
	NewIter(*pebble.IterOptions) (*pebble.Iterator, error)
}

type clones struct{ origin *pebble.Iterator }

func (c clones) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	return c.origin.Clone(pebble.CloneOptions{IterOptions: options})
}
