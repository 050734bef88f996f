package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/engine/internal/ivf"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// An index on a vector column stores nothing. The first search of a large table has an ivf.Index built in memory, which
// only proposes rows: the reader judges them as it would any others. So a dead entry costs time and no more, and what
// must hold is that no live vector is missing:
//   - A writer queues the place of its write after its commit, in every generation that exists by then.
//   - A generation exists before its build reads the table, so each write is either read or queued.
//   - A search first reads again whatever has been queued. Writers never work on an index or wait for one.

const (
	// exactVectors is the size from which a table's vectors are indexed.
	exactVectors = 10_000
	// maxVectorBytes bounds all the indexes that serve searches. A table that does not fit is searched exactly.
	maxVectorBytes = 1 << 30
	// maxCandidates bounds a proposal. If a reader needs more, it reads all the rows that it could want.
	maxCandidates = 16_384
	// buildPatience is how long a search waits for an index. Reading the table at once would slow the build down.
	buildPatience = time.Second
)

// vectorIndex is the state of one index on a vector column. It lives as long as the index's storage ID does.
type vectorIndex struct {
	id     schema.StorageID
	column schema.ColumnID
	space  ivf.Space

	serving, building atomic.Pointer[generation]
	// respite is how many more rows must be written before a build is worth trying.
	respite atomic.Int64

	mutex sync.Mutex
	asked chan struct{} // set while a build is wanted or running, and closed at its end
}

func newVectorIndex(base *schema.Table, index *schema.Index) *vectorIndex {
	return &vectorIndex{
		id: index.Storage, column: index.Column,
		space: ivf.Space{Dimension: base.ColumnByID(index.Column).Type.Dimension, Similarity: index.Similarity},
	}
}

// queueVectorWrite follows the commit of an update.
func (s *Store) queueVectorWrite(v *vectorIndex, update *mutation.Update) {
	touches := func(row mutation.Row) bool { return row.Deletion.Present || len(row.CellsOf(v.column)) > 0 }
	if !update.Deletion.Present && len(update.Ranges) == 0 && !slices.ContainsFunc(update.Rows, touches) {
		return
	}
	v.respite.Add(-int64(max(len(update.Rows), 1)))
	// A generation starts serving before it stops building, so in this order it cannot be missed.
	for _, g := range [...]*generation{v.building.Load(), v.serving.Load()} {
		if g != nil && g.enqueue(update) >= catchUpStep {
			wake(s.vectorsWanted)
		}
	}
}

// askForBuild returns a channel that is closed when the build has ended, with or without an index.
func (s *Store) askForBuild(v *vectorIndex) <-chan struct{} {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.asked == nil {
		v.asked = make(chan struct{})
		wake(s.vectorsWanted)
	}
	return v.asked
}

// generationFor returns the generation that a search can use, or nil, and has a new one built if that is due.
func (s *Store) generationFor(v *vectorIndex) *generation {
	g := v.serving.Load()
	if g != nil && g.lost.Load() {
		g = nil
	}
	if v.respite.Load() > 0 {
		return g
	}
	if ended := s.askForBuild(v); g == nil {
		select {
		case <-ended:
		case <-time.After(buildPatience):
		}
		return v.serving.Load()
	}
	return g
}

// propose returns the rows that may be the nearest, or nil if the search should be exact.
func (c *scan) propose(t *table, lookups []indexSpan) (*matches, error) {
	query, nearest := c.query, c.query.Nearest
	i := slices.IndexFunc(t.vectors, func(v *vectorIndex) bool { return v.id == nearest.Index.Storage })
	wholeRing := query.IsRange && query.First <= mutation.MinToken+1 && query.Last == mutation.MaxToken
	if i < 0 || !wholeRing || nearest.Candidates > maxCandidates {
		return nil, nil
	}
	if few, err := matchFew(c.iter, lookups); few || err != nil {
		return nil, err
	}
	g := c.store.generationFor(t.vectors[i])
	if g == nil {
		return nil, nil
	}
	keys, err := c.store.search(g, t.Table, nearest, query.Now)
	if len(keys) < nearest.Candidates {
		return nil, err
	}
	slices.Sort(keys)
	proposed := &matches{sorted: make([][]byte, len(keys))}
	for i, key := range keys {
		proposed.sorted[i] = []byte(key)
	}
	nearest.Approximate = true
	return proposed, nil
}
