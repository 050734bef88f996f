package engine

import (
	"bytes"
	"encoding/binary"

	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// An index entry has its term in the order-preserving encoding, so one term's entries are in the table's order:
//
//	| the index's storage ID (5) | term | the base row's key without its storage ID |  ->  | the term's length (uvarint) |

// afterTerm sorts after the first byte of any token.
const afterTerm = 0xff

// indexEntries emits a row's entries. If row.Row is nil they are those of the static row.
func (w *writer) indexEntries(index *schema.Index, row *mutation.LiveRow, emit emitter) {
	w.eachTerm(index, row, func() { w.finishEntry(row, emit) })
}

// finishEntry emits the entry whose term is in w.key.
func (w *writer) finishEntry(row *mutation.LiveRow, emit emitter) {
	if w.err != nil {
		return
	}
	w.value = binary.AppendUvarint(w.value[:0], uint64(len(w.key)-layout.StorageSize))
	w.key = layout.AppendPartition(w.key, row.Partition.Key)
	if row.Row == nil {
		w.key = append(w.key, layout.StaticRow)
	} else {
		w.key = append(append(w.key, layout.Row), row.Row.Key...)
	}
	emit(w.key, w.value)
}

// eachTerm calls visit with the start of each of a row's entries in w.key: the index's storage ID and a term.
func (w *writer) eachTerm(index *schema.Index, row *mutation.LiveRow, visit func()) {
	column := row.Table.ColumnByID(index.Column)
	if column.Kind == schema.Static && row.Row != nil {
		return
	}
	entry := func(parts ...[]byte) {
		w.key = appendTerm(w.key[:0], index, column, parts)
		visit()
	}
	if index.Analysis.Tokenizer != schema.Untokenized {
		for _, term := range filter.DistinctTerms(index.Analysis, row.Value(column)) {
			w.key = column.Type.AppendOrdered(layout.AppendStorage(w.key[:0], index.Storage), term)
			visit()
		}
		return
	}
	if index.Target == schema.Whole {
		if v := row.Value(column); v != nil {
			entry(v)
		}
		return
	}
	for _, cell := range row.Cells(column) {
		switch {
		case index.Target == schema.Entries:
			entry(cell.Key, cell.Value)
		case index.Target == schema.Keys || column.Type.Kind == value.KindSet:
			entry(cell.Key)
		default:
			entry(cell.Value)
		}
	}
}

// appendTerm appends the start of the entries for one value, or for one key and value of a map.
func appendTerm(dst []byte, index *schema.Index, column *schema.Column, parts [][]byte) []byte {
	dst = layout.AppendStorage(dst, index.Storage)
	for i, part := range parts {
		t := column.Type
		if index.Target == schema.Keys || index.Target == schema.Entries && i == 0 {
			t = t.Key()
		} else if index.Target != schema.Whole {
			t = t.Elem()
		}
		if t.IsString() {
			part = filter.Analyze(index.Analysis, part)
		}
		dst = t.AppendOrdered(dst, part)
	}
	return dst
}

// indexSpan is the entries of an index that can satisfy some predicates.
type indexSpan struct {
	index        *schema.Index
	lower, upper []byte
	oneTerm      bool     // and lower is that term
	pattern      *pattern // if set, only the terms that fit it
}

// usable returns a span for each of the query's lookups that a complete index can serve.
func (c *catalog) usable(query *mutation.Query) []indexSpan {
	if query.Reversed {
		return nil
	}
	var spans []indexSpan
	for _, lookup := range query.Lookups {
		if state := c.states[lookup.Index.Storage]; state != nil && state.has(built) {
			if found, served := spanOf(query.Table, lookup); served {
				spans = addSpan(spans, found)
			}
		}
	}
	return spans
}

var equalities = [...]schema.Operator{
	schema.Whole: schema.Equal, schema.Keys: schema.ContainsKey, schema.Values: schema.Contains, schema.Entries: schema.EntryEqual,
}

func spanOf(table *schema.Table, lookup mutation.Lookup) (indexSpan, bool) {
	index, operator := lookup.Index, lookup.Predicate.Operator
	column := table.ColumnByID(index.Column)
	if operator.IsLike() {
		if !index.SASI.Literal || len(lookup.Predicate.Values) != 1 {
			return indexSpan{}, false
		}
		return likeSpan(lookup), true
	}
	isRange := index.Target == schema.Whole && schema.Less <= operator && operator <= schema.GreaterOrEqual
	if !isRange && operator != equalities[index.Target] || lookup.Predicate.Width > 1 {
		return indexSpan{}, false
	}
	before := appendTerm(nil, index, column, lookup.Predicate.Values)
	after := append(bytes.Clone(before), afterTerm)
	found := indexSpan{index: index}
	found.lower, found.upper = layout.Span(index.Storage)
	switch operator {
	case schema.Less:
		found.upper = before
	case schema.LessOrEqual:
		found.upper = after
	case schema.Greater:
		found.lower = after
	case schema.GreaterOrEqual:
		found.lower = before
	default:
		found.lower, found.upper, found.oneTerm = before, after, true
	}
	return found, true
}

// addSpan joins the two ends of a range on one index. The words of a LIKE stay apart, as different terms may meet them.
func addSpan(spans []indexSpan, added indexSpan) []indexSpan {
	if added.index.SASI.Literal {
		if len(spans) >= maxLikeSpans {
			return spans
		}
		return append(spans, added)
	}
	for i := range spans {
		if other := &spans[i]; other.index == added.index && !other.oneTerm && !added.oneTerm {
			if bytes.Compare(added.lower, other.lower) > 0 {
				other.lower = added.lower
			}
			if bytes.Compare(added.upper, other.upper) < 0 {
				other.upper = added.upper
			}
			return spans
		}
	}
	return append(spans, added)
}
