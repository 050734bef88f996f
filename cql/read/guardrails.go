package read

import (
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/internal/protocol"
)

// GroupedError is a mistake in a SELECT with GROUP BY, which Cassandra finds only after its guardrail has allowed that clause.
type GroupedError struct{ error }

func (e GroupedError) Unwrap() error { return e.error }

// CheckFeatures refuses the clauses that a guardrail forbids.
func (s *Select) CheckFeatures(guard *guardrail.Guard) error {
	if s.Grouping != nil && !s.Grouping.Everything {
		if err := guard.Allow(guardrail.GroupBy); err != nil {
			return err
		}
	}
	if s.AllowFiltering && !s.Table.Computed {
		return guard.Allow(guardrail.AllowFiltering)
	}
	return nil
}

// guardStatement makes the checks that come before any value is looked at.
func (x *run) guardStatement() error {
	r := x.request
	if err := x.CheckFeatures(&r.Guard); err != nil || r.Consistency == protocol.Any { // which no read may have
		return err
	}
	return r.Guard.Levels(guardrail.ReadLevels, r.Consistency, r.Consistency)
}

// guardFilter judges how the query finds its rows, once it has its predicates.
func (x *run) guardFilter() error {
	guard := &x.request.Guard
	if guard.Watches(guardrail.IntersectFiltering) && x.reconciles() && x.Where.FiltersIntersection(x.predicates) {
		if err := guard.Allow(guardrail.IntersectFiltering); err != nil {
			return err
		}
	}
	if x.Where.IsKeyRange() && x.Where.UsesIndex() && !x.Table.Computed {
		return guard.Allow(guardrail.IndexQueryWithoutKey)
	}
	return nil
}

// reconciles reports whether Cassandra expects the answers of several replicas. It lowers the level of a vector search.
func (x *run) reconciles() bool {
	if level := x.request.Consistency; level == protocol.One || level == protocol.LocalOne || x.Nearest != nil {
		return false
	}
	keyspace := x.request.Backend.State().Schema[x.Table.Keyspace]
	return keyspace != nil && keyspace.Replication.Total() > 1
}

// guardKeys judges the partitions that have been named, and then the rows.
func (x *run) guardKeys() error {
	if x.request.Guard.Watches(guardrail.KeysInSelect) && x.Where.KeyIsIn() {
		if err := x.request.Guard.Limit(guardrail.KeysInSelect, x.Table.Name, len(x.keys)); err != nil {
			return err
		}
	}
	return x.Where.GuardRows(x.request)
}

// guardPageSize judges only a query that Cassandra pages: one that aggregates, or whose limit exceeds the page.
func (x *run) guardPageSize() error {
	r := x.request
	if !r.Guard.Watches(guardrail.PageSize) {
		return nil
	}
	readsNothing := len(x.keys) == 0
	if x.Where.IsKeyRange() {
		readsNothing = len(x.slices) > 0 && !x.query.IsRange
	}
	if x.Grouping == nil && (readsNothing || x.needsNoRead() || x.limit <= r.PageSize && x.SortColumns == 0) {
		return nil
	}
	return r.Guard.Limit(guardrail.PageSize, x.Table.Name, r.PageSize)
}
