package cql

import (
	"sync"
	"sync/atomic"
)

// These stand for the bytes of a statement's tree and plan.
const (
	statementWeight = 1 << 10
	tokenWeight     = 128
)

// Weight estimates the statement's memory, in bytes.
func (s *Statement) Weight() int { return len(s.Text) + statementWeight + tokenWeight*s.parsed.Tokens }

// Cache holds statements up to a bound on their weight. A hit only sets a flag, so that readers share the lock. When it
// is full it evicts at random among those that have had no hit since it last looked at them.
type Cache[S interface {
	comparable
	Weight() int
}] struct {
	Limit int
	// ExpectsHits counts a new entry as hit, as suits statements that were prepared in order to be used.
	ExpectsHits bool

	mutex   sync.RWMutex
	entries map[string]*cached[S]
	weight  int
}

type cached[S any] struct {
	statement S
	weight    int
	recent    atomic.Bool
}

// Get returns the zero value if the key has no statement.
func (c *Cache[S]) Get(key []byte) (none S) {
	c.mutex.RLock()
	entry := c.entries[string(key)]
	c.mutex.RUnlock()
	if entry == nil {
		return none
	}
	if !entry.recent.Load() {
		entry.recent.Store(true)
	}
	return entry.statement
}

// Put adds or replaces a key's statement.
func (c *Cache[S]) Put(key []byte, statement S) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.put(string(key), statement)
}

// Replace is Put, unless a third statement has taken the place of old.
func (c *Cache[S]) Replace(key []byte, old, fresh S) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if entry := c.entries[string(key)]; entry != nil && entry.statement == old {
		c.put(string(key), fresh)
	}
}

func (c *Cache[S]) put(key string, statement S) {
	entry := &cached[S]{statement: statement, weight: statement.Weight()}
	entry.recent.Store(c.ExpectsHits)
	c.remove(key)
	for len(c.entries) > 0 && c.weight+entry.weight > c.Limit {
		for other, candidate := range c.entries {
			wasHit := candidate.recent.Swap(false)
			if !wasHit {
				c.remove(other)
				break
			}
		}
	}
	if c.entries == nil {
		c.entries = map[string]*cached[S]{}
	}
	c.entries[key] = entry
	c.weight += entry.weight
}

func (c *Cache[S]) evict(key []byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.remove(string(key))
}

func (c *Cache[S]) remove(key string) {
	if entry := c.entries[key]; entry != nil {
		c.weight -= entry.weight
		delete(c.entries, key)
	}
}

func (c *Cache[S]) all() (statements []S) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	for _, entry := range c.entries {
		statements = append(statements, entry.statement)
	}
	return statements
}
