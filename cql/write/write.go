// Package write plans and runs INSERT, UPDATE, DELETE and BATCH. The files named plan_* turn syntax into a Statement
// or a Batch; the others turn those into updates. It is a part of the server, not a supported API.
package write

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/schema"
)

// Kind is the verb of a Statement.
type Kind uint8

// The kinds of statement.
const (
	Insert Kind = iota
	Update
	Delete
)

// Statement is the plan of one INSERT, UPDATE or DELETE.
type Statement struct {
	Kind  Kind
	Table *schema.Table
	Where *where.Restrictions

	// Both lists are in the order of column IDs, and of writing within a column, so that cells seldom need sorting.
	regular, static []operation
	// listsRead are the columns that an operation must read before it writes.
	listsRead []*schema.Column

	guard      guard
	conditions []condition // those on regular columns come first

	timestamp, ttl expr.Term
	json           *jsonRow // set if the row is a bind marker's JSON
	virtual        bool
}

// guard is the form of a statement's IF clause.
type guard uint8

const (
	unconditional guard = iota
	ifExists
	ifNotExists
	ifColumns
)

// IsConditional reports whether the statement has an IF clause.
func (s *Statement) IsConditional() bool { return s.guard != unconditional }

// Tested returns the columns in the statement's IF clause.
func (s *Statement) Tested() (columns []*schema.Column) {
	for i := range s.conditions {
		columns = append(columns, s.conditions[i].column)
	}
	return columns
}

// ReadsFirst reports whether the statement must read a list to change it.
func (s *Statement) ReadsFirst() bool { return len(s.listsRead) > 0 }

// RoutingKey returns the markers that give the partition key.
func (s *Statement) RoutingKey() []uint16 { return s.Where.RoutingKey() }

// IsQuick is true unless an IN can multiply the work, or the table is a computed one.
func (s *Statement) IsQuick() bool {
	return !s.Table.Computed && !s.Where.KeyIsIn() && !s.Where.ClusteringIsIn()
}

// touchesRows is false for a statement on the static columns alone, and for the deletion of a whole partition.
func (s *Statement) touchesRows() bool {
	return len(s.Table.Clustering) == 0 || s.Where.HasClustering()
}

// deletesRanges reports whether the statement is a DELETE that restricts its rows without naming them.
func (s *Statement) deletesRanges() bool {
	return s.Kind == Delete && s.Where.HasClustering() && !s.Where.NamesRows()
}

// Batch is the plan of a BATCH.
type Batch struct {
	Kind       syntax.BatchKind
	Statements []*Statement

	timestamp expr.Term
}

// IsConditional reports whether any statement has an IF clause.
func (b *Batch) IsConditional() bool { return b.has((*Statement).IsConditional) }

// RoutingKey returns the last marker for each partition key column. As in Cassandra there are none unless every marker
// belongs to one table, which the batch's own timestamp does not.
func (b *Batch) RoutingKey() []uint16 {
	if _, isMarker := expr.MarkerIndex(b.timestamp); isMarker || len(b.Statements) == 0 || b.spansTables() {
		return nil
	}
	clauses := make([]*where.Restrictions, len(b.Statements))
	for i, statement := range b.Statements {
		clauses[i] = statement.Where
	}
	return where.RoutingKeyOf(clauses...)
}

// IsQuick is true if it is for every statement.
func (b *Batch) IsQuick() bool { return !b.has(func(s *Statement) bool { return !s.IsQuick() }) }

func (b *Batch) has(test func(*Statement) bool) bool { return slices.ContainsFunc(b.Statements, test) }

func (b *Batch) spansTables() bool {
	return b.has(func(s *Statement) bool { return s.Table.ID != b.Statements[0].Table.ID })
}
