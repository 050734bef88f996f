// Package where checks a WHERE clause as Cassandra does, and turns it into the partitions, slices of rows and predicates
// of each request. It is a part of the server, not a supported API.
package where

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// Statement is the kind of statement that a clause belongs to.
type Statement uint8

// The kinds of statement. View is the SELECT that defines a materialized view.
const (
	Select Statement = iota
	Update
	Delete
	View
	insert
)

// String is the statement's keyword.
func (s Statement) String() string {
	return [...]string{"SELECT", "UPDATE", "DELETE", "SELECT", "INSERT"}[s]
}

func (s Statement) writes() bool { return s != Select && s != View }

// Options are the facts about the rest of a statement that decide what its clause may hold.
type Options struct {
	Statement Statement
	// OnlyStatic says that the statement selects or changes static columns and no others.
	OnlyStatic     bool
	AllowFiltering bool
	// ANN is the column of ORDER BY ... ANN OF.
	ANN *schema.Column
}

// Restrictions is a checked clause. It is immutable. Its methods that take a request append to dst, and what they return
// may share bytes with the request's values.
type Restrictions struct {
	table   *schema.Table
	options Options

	partition, clustering, others restrictionSet
	token                         *restriction
	notNull                       []*schema.Column
	routing                       []int // the marker of each partition key column, or -1

	keyRange, usesIndex bool
	// sliced is the leading part of clustering that can be read as slices of a partition.
	sliced restrictionSet
	// filtered is what rows are tested against after they are read.
	filtered restrictionSet
	// needsFiltering says that no index answers the whole query.
	needsFiltering bool
	// indexes are those that serve some of filtered.
	indexes  []*schema.Index
	annIndex *schema.Index
}

func newRestrictions(table *schema.Table, options Options) *Restrictions {
	return &Restrictions{table: table, options: options, routing: slices.Repeat([]int{-1}, len(table.PartitionKey))}
}

// Plan binds a clause to a table, and makes every check that needs no bound value, except CheckFiltering.
func Plan(scope *request.Scope, table *schema.Table, clause syntax.Where, options Options) (*Restrictions, error) {
	if keyspace := scope.Schema[table.Keyspace]; options.Statement == View || keyspace != nil && keyspace.Virtual {
		options.AllowFiltering = true
	}
	w := newRestrictions(table, options)
	for i := range clause {
		if err := w.addRelation(scope, &clause[i]); err != nil {
			return nil, err
		}
	}
	if err := w.refuseExpressions(clause); err != nil {
		return nil, err
	}
	return w, w.choosePath()
}

// PlanInsert takes the key of an INSERT from its columns and their terms. No column may occur twice.
func PlanInsert(table *schema.Table, columns []*schema.Column, terms []expr.Term, onlyStatic bool) (*Restrictions, error) {
	w := newRestrictions(table, Options{Statement: insert, OnlyStatic: onlyStatic})
	for i, column := range columns {
		if !column.IsKey() {
			continue
		}
		w.noteRouting(column, terms[i])
		x := &restriction{form: equality, columns: []*schema.Column{column}, operands: []operand{{terms: terms[i : i+1]}}}
		if err := w.add(x); err != nil {
			return nil, err
		}
	}
	return w, w.choosePath()
}

// IsKeyRange reports whether the partitions come from TokenRange. Otherwise they come from PartitionKeys.
func (w *Restrictions) IsKeyRange() bool { return w.keyRange }

// KeyIsIn reports whether the partitions are named with IN. A list of one term counts as =.
func (w *Restrictions) KeyIsIn() bool {
	return w.partition.has(membership) && (w.token == nil || !w.keyRange)
}

// ClusteringIsIn reports whether a clustering column is restricted by IN. A list of one term counts as =.
func (w *Restrictions) ClusteringIsIn() bool { return w.clustering.has(membership) }

// IsEqual reports whether the column is restricted by =.
func (w *Restrictions) IsEqual(column *schema.Column) bool {
	found := w.setOf(column).on(column)
	return found != nil && found.form == equality
}

// IsRestricted reports whether any relation is on the column, even IS NOT NULL.
func (w *Restrictions) IsRestricted(column *schema.Column) bool {
	return w.setOf(column).on(column) != nil || slices.Contains(w.notNull, column)
}

// HasPartitionKey reports whether any relation is on a partition key column or on the token.
func (w *Restrictions) HasPartitionKey() bool { return len(w.partition) > 0 || w.token != nil }

// HasToken reports whether a range of partitions is restricted by token().
func (w *Restrictions) HasToken() bool { return w.token != nil && w.keyRange }

// HasClustering reports whether any relation is on a clustering column.
func (w *Restrictions) HasClustering() bool { return len(w.clustering) > 0 }

// NamesRows reports whether every clustering column is restricted by = or IN.
func (w *Restrictions) NamesRows() bool { return w.clustering.names(w.table.Clustering) }

// NonKeyColumns returns the static and regular columns that are restricted other than by IS NOT NULL.
func (w *Restrictions) NonKeyColumns() []*schema.Column { return w.others.columns() }

// UsesIndex reports whether Cassandra counts the query as one on an index, which rules out ORDER BY.
func (w *Restrictions) UsesIndex() bool { return w.usesIndex }

// Filters reports whether Predicates returns any.
func (w *Restrictions) Filters() bool { return len(w.filtered) > 0 }

// ANNIndex returns the index that ranks the rows for Options.ANN.
func (w *Restrictions) ANNIndex() *schema.Index { return w.annIndex }

// RoutingKey returns the marker that gives each partition key column, or nil if one has none.
func (w *Restrictions) RoutingKey() []uint16 { return RoutingKeyOf(w) }

// RoutingKeyOf is RoutingKey for one or more clauses on one table. Of several markers for a column, Cassandra reports
// the last, even if the columns then come from different clauses.
func RoutingKeyOf(clauses ...*Restrictions) []uint16 {
	markers := make([]uint16, len(clauses[0].routing))
	for position := range markers {
		last := -1
		for _, clause := range clauses {
			last = max(last, clause.routing[position])
		}
		if last < 0 {
			return nil
		}
		markers[position] = uint16(last)
	}
	return markers
}

func (w *Restrictions) noteRouting(column *schema.Column, term expr.Term) {
	if marker, ok := expr.MarkerIndex(term); ok && column.Kind == schema.PartitionKey {
		w.routing[column.Position] = marker
	}
}

func (w *Restrictions) setOf(column *schema.Column) *restrictionSet {
	switch column.Kind {
	case schema.PartitionKey:
		return &w.partition
	case schema.Clustering:
		return &w.clustering
	default:
		return &w.others
	}
}
