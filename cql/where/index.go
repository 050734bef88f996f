package where

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// serves reports whether an index can find the rows that pass one test of a column.
func serves(index *schema.Index, column *schema.Column, operator schema.Operator) bool {
	if index.Column != column.ID {
		return false
	}
	if index.IsSASI() {
		return sasiServes(index, operator)
	}
	switch operator {
	case schema.Equal:
		return index.Target == schema.Whole
	case schema.In:
		return false
	case schema.Contains:
		return index.Target == schema.Values
	case schema.ContainsKey:
		return index.Target == schema.Keys
	case schema.EntryEqual:
		return index.Target == schema.Entries
	default:
		return !operator.IsLike() && index.IsStorageAttached() && hasIndexedRanges(column.Type)
	}
}

func hasIndexedRanges(t *value.Type) bool {
	return t.IsNative() && !t.IsString() && t.Kind != value.KindBoolean && t.Kind != value.KindUUID
}

// servesColumn reports whether an index can serve any of the tests that x makes of one of its columns.
func (x *restriction) servesColumn(index *schema.Index, column *schema.Column) bool {
	if x.form == equality {
		return serves(index, column, schema.Equal)
	}
	if x.form == likeness {
		return serves(index, column, schema.LikeMatches)
	}
	return slices.ContainsFunc(x.comparisons(), func(c *comparison) bool { return serves(index, column, c.operator) })
}

func (x *restriction) isServedBy(index *schema.Index) bool {
	return slices.ContainsFunc(x.columns, func(column *schema.Column) bool { return x.servesColumn(index, column) })
}

func (w *Restrictions) usableIndexes() []*schema.Index {
	if w.options.Statement != Select {
		return nil
	}
	return w.table.Indexes
}

func (w *Restrictions) isIndexed(x *restriction) bool {
	return slices.ContainsFunc(w.usableIndexes(), x.isServedBy)
}

// indexesAnswer reports whether one secondary or SASI index, or the storage-attached ones together, serve all the restrictions.
func (w *Restrictions) indexesAnswer(set restrictionSet) bool {
	var attached []*schema.Index
	for _, index := range w.usableIndexes() {
		if index.IsStorageAttached() {
			attached = append(attached, index)
		} else if w.options.ANN == nil && groupAnswers([]*schema.Index{index}, set) && len(set[0].tests) <= 1 {
			return true
		}
	}
	return groupAnswers(attached, set)
}

func groupAnswers(group []*schema.Index, set restrictionSet) bool {
	for _, x := range set {
		for _, column := range x.columns {
			if !slices.ContainsFunc(group, func(index *schema.Index) bool { return x.servesColumn(index, column) }) {
				return false
			}
		}
	}
	return true
}

// chooseIndexes finds the indexes to read. Cassandra prefers a secondary or SASI index to the storage-attached ones,
// whose analysis then does not apply.
func (w *Restrictions) chooseIndexes() {
	hasSecondary := false
	for _, index := range w.usableIndexes() {
		if slices.ContainsFunc(w.filtered, func(x *restriction) bool { return x.isServedBy(index) }) {
			w.indexes = append(w.indexes, index)
			hasSecondary = hasSecondary || !index.IsStorageAttached()
		}
	}
	if hasSecondary && w.options.ANN == nil {
		w.indexes = slices.DeleteFunc(w.indexes, func(index *schema.Index) bool {
			return index.IsStorageAttached() && index.Analysis != schema.Analysis{}
		})
	}
}

// LooksUpOneTerm reports whether the rows are just those under one term of an index, so that none is read in vain.
func (w *Restrictions) LooksUpOneTerm() bool {
	if len(w.filtered) != 1 || len(w.indexes) == 0 || len(w.sliced) > 0 {
		return false
	}
	only := w.filtered[0]
	return !only.tuple && (only.form == equality || len(only.tests) == 1)
}

// isLedBySecondary reports whether Cassandra finds the rows through a secondary or SASI index, and only filters on the others.
func (w *Restrictions) isLedBySecondary() bool {
	return w.options.ANN == nil && slices.ContainsFunc(w.indexes, func(index *schema.Index) bool { return !index.IsStorageAttached() })
}

func (w *Restrictions) indexFor(p *schema.Predicate) *schema.Index {
	for _, index := range w.indexes {
		if index.Column == p.Column && serves(index, w.table.ColumnByID(p.Column), p.Operator) {
			return index
		}
	}
	return nil
}

// Lookups appends those of the results of Predicates that an index can serve, each with its index.
func (w *Restrictions) Lookups(predicates []schema.Predicate, dst []mutation.Lookup) []mutation.Lookup {
	for i := range predicates {
		p := &predicates[i]
		excludesOnlyEmpty := p.Operator == schema.Greater && len(p.Values[0]) == 0
		if index := w.indexFor(p); index != nil && !excludesOnlyEmpty {
			dst = append(dst, mutation.Lookup{Index: index, Predicate: *p})
		}
	}
	return dst
}

func (w *Restrictions) hasIndex(column *schema.Column) bool {
	return slices.ContainsFunc(w.usableIndexes(), func(index *schema.Index) bool { return index.Column == column.ID })
}

func (w *Restrictions) vectorIndex(column *schema.Column) *schema.Index {
	for _, index := range w.usableIndexes() {
		if index.Column == column.ID && index.IsStorageAttached() && column.Type.Kind == value.KindVector {
			return index
		}
	}
	return nil
}

func (w *Restrictions) checkVectors() error {
	ranked := w.options.ANN
	if ranked != nil {
		if x := w.others.on(ranked); x != nil {
			return x.merge(&restriction{form: equality, columns: x.columns})
		}
		return w.checkRanking(ranked)
	}
	// Cassandra looks only at the first of the vectors by name.
	vectors := slices.DeleteFunc(w.others.columns(), func(c *schema.Column) bool { return c.Type.Kind != value.KindVector })
	byName := func(a, b *schema.Column) int { return strings.Compare(a.Name, b.Name) }
	if len(vectors) > 0 && w.hasIndex(slices.MinFunc(vectors, byName)) {
		return failure.Invalidf("Vector indexes only support ANN queries")
	}
	return nil
}

func (w *Restrictions) checkRanking(ranked *schema.Column) error {
	if ranked.Type.Kind != value.KindVector || ranked.Type.Elem().Kind != value.KindFloat {
		return failure.Invalidf("ANN ordering is only supported on float vector indexes")
	}
	w.annIndex = w.vectorIndex(ranked)
	if w.annIndex == nil {
		return failure.Invalidf("ANN ordering by vector requires the column to be indexed")
	}
	needIndexes := w.others.columns()
	if w.SkipsClustering() || !w.HasPartitionKey() {
		needIndexes = append(needIndexes, w.clustering.columns()...)
	}
	if w.filtersPartitions() || slices.ContainsFunc(needIndexes, func(c *schema.Column) bool { return !w.hasIndex(c) }) {
		return failure.Invalidf("ANN ordering by vector requires all restricted column(s) to be indexed")
	}
	return nil
}

// refuseExpressions refuses expr(index, value), which only an index with a class of the user's own can answer.
func (w *Restrictions) refuseExpressions(clause syntax.Where) error {
	var names []string
	for i := range clause {
		if clause[i].Kind == syntax.CustomRelation {
			names = append(names, clause[i].Index)
		}
	}
	switch {
	case len(names) == 0:
		return nil
	case w.options.Statement == View:
		return failure.Invalidf("WHERE clause for materialized view cannot contain custom index expressions")
	case w.options.Statement.writes():
		return failure.Invalidf("Custom index expressions cannot be used in WHERE clauses for UPDATE or DELETE statements")
	case len(names) > 1:
		return failure.Invalidf("Multiple custom index expressions in a single query are not supported")
	}
	at := slices.IndexFunc(w.table.Indexes, func(index *schema.Index) bool { return index.Name == names[0] })
	switch {
	case at < 0:
		return failure.Invalidf("Invalid index expression, index %s not found for %s.%s",
			names[0], w.table.Keyspace, w.table.Name)
	case !w.table.Indexes[at].IsCustom():
		return failure.Invalidf("Only CUSTOM indexes may be used in custom index expressions, %s is not valid", names[0])
	}
	return failure.Invalidf("Index %s does not support custom expressions", names[0])
}
