package engine

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// Moment is the whole store as it once was, for reads that must agree with each other. It keeps memtables and files
// alive, so it is for seconds, not for minutes. Its Close must not overlap its other calls, but its streams may outlast it.
type Moment struct {
	store *Store
	// origin is never moved. Its clones see what it sees.
	origin *pebble.Iterator
	// built are the indexes that may be used, since they were whole by then.
	built []schema.StorageID
}

// Moment returns the store as it is now, with the indexes of some lookups. The caller must close it before the store.
func (s *Store) Moment(lookups []mutation.Lookup) (m *Moment, err error) {
	m = &Moment{store: s}
	for _, lookup := range lookups {
		if notes := s.catalog.Load().notes[lookup.Index.Storage]; notes != nil && notes.has(built) {
			m.built = append(m.built, lookup.Index.Storage)
		}
	}
	m.origin, err = s.db.NewIter(nil)
	return m, err
}

// Scan is the Store's Scan at this moment.
func (m *Moment) Scan(query *mutation.Query) (mutation.Stream, error) {
	if len(query.Lookups) > 0 {
		then := *query
		then.Lookups = slices.DeleteFunc(slices.Clone(query.Lookups), func(lookup mutation.Lookup) bool {
			return !slices.Contains(m.built, lookup.Index.Storage)
		})
		query = &then
	}
	return m.store.scan(clones{m.origin}, query)
}

// Close lets the moment go.
func (m *Moment) Close() error { return m.origin.Close() }

// iterators makes them: the database for now, and clones for a Moment.
type iterators interface {
	NewIter(*pebble.IterOptions) (*pebble.Iterator, error)
}

type clones struct{ origin *pebble.Iterator }

func (c clones) NewIter(options *pebble.IterOptions) (*pebble.Iterator, error) {
	return c.origin.Clone(pebble.CloneOptions{IterOptions: options})
}
