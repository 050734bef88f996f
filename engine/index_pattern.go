package engine

import (
	"bytes"

	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// A SASI index stores whole terms in every mode. LIKE therefore seeks to a prefix, and finds a suffix or a substring by
// trying each distinct term. Storing every suffix, as Cassandra does, would make a write quadratic in its term's length.

// afterText sorts after every byte of UTF-8.
const afterText = 0xff

// maxLikeSpans bounds the words of a query that race to lead it. Further ones only filter.
const maxLikeSpans = 8

// pattern picks the terms that end with, or contain, a text. It compares ordered forms without their closing byte. An
// escape in them can make a term fit wrongly, which the reader's filter mends, but cannot hide one that fits.
type pattern struct {
	operator schema.Operator
	sought   []byte
}

// likeSpan returns the entries that can meet a LIKE.
func likeSpan(lookup mutation.Lookup) indexSpan {
	found, operator := indexSpan{index: lookup.Index}, lookup.Predicate.Operator
	term := value.Text.AppendOrdered(layout.AppendStorage(nil, lookup.Index.Storage), lookup.Predicate.Values[0])
	unclosed := term[:len(term)-1]
	switch operator {
	case schema.LikeMatches:
		found.lower, found.upper, found.oneTerm = term, append(bytes.Clone(term), afterTerm), true
	case schema.LikePrefix:
		found.lower, found.upper = unclosed, append(bytes.Clone(unclosed), afterText)
	default:
		found.lower, found.upper = layout.Span(lookup.Index.Storage)
		found.pattern = &pattern{operator: operator, sought: unclosed[layout.StorageSize:]}
	}
	return found
}

// fits takes the start of an entry's key, up to the end of its term.
func (p *pattern) fits(term []byte) bool {
	return filter.Fits(p.operator, term[layout.StorageSize:len(term)-1], p.sought)
}
