// Package advisor finds the modelling mistakes that toy data hides. It judges the shape of each statement and table, and
// watches what requests read and write. It never alters a result: it records, warns, or refuses a statement outright.
//
// A Subject is what a statement's text and plan show, and is worked out once. A Review follows one request. A history
// is the little that is remembered of one table's requests. Each file named rules_* has one family of rules.
//
// It is a part of the server, not a supported API.
package advisor

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cassd/cassd/engine/schema"
)

// Mode says what becomes of findings.
type Mode string

// The modes.
const (
	Off    Mode = "off"
	Record Mode = "record" // they are kept
	Warn   Mode = "warn"   // and sent as warnings
	Strict Mode = "strict" // and the statement is refused
)

// DefaultMaxPerRule bounds the findings that are kept, so that one rule cannot crowd out the others.
const DefaultMaxPerRule = 100

// Config describes an Advisor.
type Config struct {
	Mode Mode // Record if empty
	// MaxPerRule defaults to DefaultMaxPerRule. Beyond it, the finding that has gone longest without a hit makes way.
	MaxPerRule int
	// OnHit, if set, is called by the request that hit a finding. Hits is 1 the first time.
	OnHit func(Finding)
}

// Advisor holds one node's findings. It is safe for concurrent use.
type Advisor struct {
	config Config

	mutex     sync.Mutex
	findings  [ruleCount]map[identity]*entry
	hits      uint64 // of all findings, which orders them by their latest hit
	histories map[schema.StorageID]*history
	pruneAt   int
}

// entry is a finding that is kept.
type entry struct {
	Finding
	latestHit uint64
}

// New returns an Advisor with no findings.
func New(config Config) *Advisor {
	config.Mode, config.MaxPerRule = cmp.Or(config.Mode, Record), cmp.Or(config.MaxPerRule, DefaultMaxPerRule)
	return &Advisor{config: config, histories: map[schema.StorageID]*history{}}
}

// Mode returns what becomes of findings.
func (a *Advisor) Mode() Mode { return a.config.Mode }

// Findings returns what has been found, by rule, table and statement.
func (a *Advisor) Findings() []Finding {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	var all []Finding
	for _, ofRule := range a.findings {
		for _, kept := range ofRule {
			all = append(all, kept.Finding)
		}
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Keyspace, b.Keyspace), cmp.Compare(a.Table, b.Table),
			cmp.Compare(a.Statement, b.Statement))
	})
	return all
}

// Clear forgets the findings, and the requests that could lead to more.
func (a *Advisor) Clear() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	clear(a.findings[:])
	for _, h := range a.histories {
		h.clear()
	}
}

// ForgetRequests starts every table's history afresh, and keeps the findings. It follows a restore.
func (a *Advisor) ForgetRequests() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, h := range a.histories {
		h.clear()
		h.bytesWritten.Store(0)
	}
}

func (a *Advisor) record(found *Finding) {
	a.mutex.Lock()
	ofRule := a.findings[found.Rule]
	if ofRule == nil {
		ofRule = map[identity]*entry{}
		a.findings[found.Rule] = ofRule
	}
	kept := ofRule[found.identity]
	if kept == nil {
		if len(ofRule) >= a.config.MaxPerRule {
			delete(ofRule, stalest(ofRule))
		}
		kept = &entry{Finding: *found}
		ofRule[found.identity] = kept
	}
	a.hits++
	kept.Hits, kept.latestHit, kept.presumed = kept.Hits+1, a.hits, kept.presumed && found.presumed
	hit := kept.Finding
	a.mutex.Unlock()
	if a.config.OnHit != nil {
		a.config.OnHit(hit)
	}
}

func stalest(entries map[identity]*entry) identity {
	var oldest *entry
	for _, candidate := range entries {
		if oldest == nil || candidate.latestHit < oldest.latestHit {
			oldest = candidate
		}
	}
	return oldest.identity
}

// retract removes those of a table's findings that no longer hold.
func (a *Advisor) retract(table *schema.Table, isVoid func(*Finding) bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, ofRule := range a.findings {
		for id, kept := range ofRule {
			if id.Keyspace == table.Keyspace && id.Table == table.Name && isVoid(&kept.Finding) {
				delete(ofRule, id)
			}
		}
	}
}

func (a *Advisor) historyOf(table *schema.Table, current schema.Schema) *history {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if known := a.histories[table.Storage]; known != nil {
		return known
	}
	if len(a.histories) >= a.pruneAt {
		a.pruneHistories(current)
	}
	a.histories[table.Storage] = new(history)
	return a.histories[table.Storage]
}

// pruneHistories drops those of retired storage. It runs whenever their number has doubled.
func (a *Advisor) pruneHistories(current schema.Schema) {
	const slack = 64
	inUse := map[schema.StorageID]*history{}
	for _, keyspace := range current {
		for _, table := range keyspace.Tables {
			if known := a.histories[table.Storage]; known != nil {
				inUse[table.Storage] = known
			}
		}
	}
	a.histories, a.pruneAt = inUse, 2*len(inUse)+slack
}
