package engine

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
)

// There are no statistics to choose a way by, so the ways race: each is counted up to a limit, which grows until one
// ends below it. Choosing thus costs a constant factor of the best way.
const (
	firstProbe  = 32
	probeGrowth = 8
	// maxProbedMatches ends the race if one of the ways needs no sorting, and so costs nothing until it is read.
	maxProbedMatches = firstProbe * probeGrowth * probeGrowth
)

// choose returns the span with the fewest entries, or false if the query names partitions that have fewer rows.
func (m *matches) choose(query *mutation.Query, spans []indexSpan) (indexSpan, bool) {
	term := slices.IndexFunc(spans, func(entries indexSpan) bool { return entries.oneTerm })
	tried := slices.IndexFunc(spans, func(entries indexSpan) bool { return entries.pattern != nil })
	if len(spans) == 1 && (term == 0 || query.IsRange) {
		return spans[0], true
	}
	for limit := firstProbe; ; limit = min(limit*probeGrowth, maxSortedMatches) {
		chosen, least := m.narrowest(spans, limit)
		switch {
		case least < limit:
			return chosen, true
		case !query.IsRange && m.countRows(query, limit) < limit:
			return indexSpan{}, false
		case term >= 0 && limit >= maxProbedMatches:
			return spans[term], true
		case limit == maxSortedMatches && query.IsRange && tried >= 0: // its steps were not all matches
			return spans[tried], true
		case limit == maxSortedMatches:
			return indexSpan{}, false
		}
	}
}

// narrowest counts no further than the limit.
func (m *matches) narrowest(spans []indexSpan, limit int) (chosen indexSpan, least int) {
	least = limit
	for _, candidate := range spans {
		if count := m.count(candidate, least); count < least {
			chosen, least = candidate, count
		}
	}
	return chosen, least
}

func (m *matches) count(entries indexSpan, limit int) int {
	return m.walk(entries, limit, func() bool { return true })
}

// countRows counts the stored rows that a query of named partitions covers, no further than the limit.
func (m *matches) countRows(query *mutation.Query, limit int) (count int) {
	for _, key := range query.Keys {
		rows := append(layout.AppendPrefix(nil, query.Table.Storage, key), layout.Row)
		for _, slice := range query.Slices {
			stored := indexSpan{lower: slices.Concat(rows, slice.Start.Key), upper: slices.Concat(rows, slice.End.Key)}
			if count += max(m.count(stored, limit-count), 1); count >= limit { // an empty slice still costs a seek
				return count
			}
		}
	}
	return count
}

// matchFew reports whether one of the spans has fewer than maxProbedMatches entries.
func matchFew(parent *pebble.Iterator, spans []indexSpan) (bool, error) {
	if len(spans) == 0 {
		return false, nil
	}
	iter, err := parent.Clone(pebble.CloneOptions{})
	if err != nil {
		return false, err
	}
	m := &matches{iter: iter}
	_, least := m.narrowest(spans, maxProbedMatches)
	return least < maxProbedMatches, m.close()
}
