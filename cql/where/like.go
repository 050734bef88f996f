package where

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// maxPatternTerms bounds the words of a LIKE, each of which is looked up and tested on its own.
const maxPatternTerms = 256

// sasiServes is serves for a SASI index on the column.
func sasiServes(index *schema.Index, operator schema.Operator) bool {
	sasi, tokenizes := index.SASI, index.Analysis.Tokenizer != schema.Untokenized
	switch operator {
	case schema.Equal:
		return !tokenizes
	case schema.Less, schema.LessOrEqual, schema.Greater, schema.GreaterOrEqual:
		return !sasi.Literal && sasi.Mode != schema.ContainsMode
	case schema.LikeMatches:
		return sasi.Literal
	case schema.LikePrefix:
		return sasi.Literal && (sasi.Mode == schema.PrefixMode || !tokenizes)
	case schema.LikeSuffix, schema.LikeContains:
		return sasi.Literal && sasi.Mode == schema.ContainsMode
	default:
		return false
	}
}

// addLike files a LIKE whose operand is bound. The form of its pattern is judged only when the statement runs.
func (w *Restrictions) addLike(x *restriction, relation *syntax.Relation) error {
	x.form = likeness
	if w.options.Statement == View && slices.ContainsFunc(w.table.Indexes, x.isServedBy) {
		return failure.Invalidf("cassd does not support LIKE in the WHERE clause of a materialized view: %s", relation)
	}
	if !w.isIndexed(x) {
		return failure.Invalidf("LIKE restriction is only supported on properly indexed columns. %s is not valid.", relation)
	}
	return w.add(x)
}

// patternForms is how Cassandra's messages show each operator.
var patternForms = map[schema.Operator]string{
	schema.LikeMatches: "<term>", schema.LikePrefix: "<term>%", schema.LikeSuffix: "%<term>", schema.LikeContains: "%<term>%",
}

// appendLike appends a predicate for each term of a LIKE's pattern, since a text must have them all.
func (w *Restrictions) appendLike(r *request.Request, dst []schema.Predicate, x *restriction) (_ []schema.Predicate, err error) {
	column := x.first()
	p := schema.Predicate{Column: column.ID}
	p.Values, err = x.choices(r)
	if err != nil {
		return nil, err
	}
	if err := checkOperands(&p, column); err != nil {
		return nil, err
	}
	var text []byte
	p.Operator, text = parsePattern(p.Values[0])
	index := w.indexFor(&p)
	switch {
	case len(text) == 0:
		return nil, failure.Invalidf("LIKE value can't be empty.")
	case index == nil:
		return nil, failure.Invalidf("%s LIKE '%s' %.200s is only supported on properly indexed columns",
			column.Name, patternForms[p.Operator], text)
	case len(text) > maxLookupBytes:
		return nil, lookupTooLarge()
	}
	terms := filter.DistinctTerms(index.Analysis, text)
	if len(terms) > maxPatternTerms {
		return nil, failure.Invalidf("The LIKE on %s has %d different terms: the limit is %d", column.Name, len(terms), maxPatternTerms)
	}
	if len(terms) == 0 { // then nothing matches, and no text has an empty term
		p.Operator, terms = schema.LikeMatches, [][]byte{{}}
	}
	for i := range terms {
		p.Analysis, p.Values = index.Analysis, terms[i:i+1]
		dst = append(dst, p)
	}
	return dst, nil
}

// parsePattern takes the wildcards off a pattern. Only a % at either end is one.
func parsePattern(pattern []byte) (schema.Operator, []byte) {
	text, openEnd := bytes.CutSuffix(pattern, []byte("%"))
	text, openStart := bytes.CutPrefix(text, []byte("%"))
	switch {
	case openStart && openEnd:
		return schema.LikeContains, text
	case openStart:
		return schema.LikeSuffix, text
	case openEnd:
		return schema.LikePrefix, text
	default:
		return schema.LikeMatches, text
	}
}
