// Package read plans and runs SELECT. The plan files check a statement once; the others run it, a page at a time.
// It is a part of the server, not a supported API.
package read

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Select is the plan of a SELECT. Its fields are there to be inspected, and must not be changed.
type Select struct {
	Table     *schema.Table
	Selectors []*expr.Selector // for *, one for each column
	Where     *where.Restrictions

	JSON           bool
	Distinct       bool
	AllowFiltering bool

	Grouping *Grouping // nil unless rows are aggregated
	Reversed bool      // each partition is read against its clustering order
	// SortColumns is how many clustering columns the rows of several partitions are sorted by, once all are read.
	SortColumns int
	Nearest     *Nearest // nil unless this is a vector search

	Limit, PerPartitionLimit expr.Term // nil if absent

	columns []resultset.Column
	// plain has, for each selector, the column whose bytes are copied as they are, or nil.
	plain []*schema.Column
	// jsonKeys has the text that comes before each selector's value in a JSON row.
	jsonKeys [][]byte
	masked   bool
	// staticRows says that a partition with static cells and no rows yields a row.
	staticRows bool

	markerSelector int // the one under MarkerAlias, or noSelector
	asksDeletions  bool
}

// Plan checks a SELECT against the schema. The plan is a *Select.
func Plan(scope *request.Scope, statement *syntax.Select) (request.Plan, error) {
	table, err := scope.Table(statement.Table.Keyspace, statement.Table.Name)
	if err != nil {
		return nil, err
	}
	s := &Select{Table: table, JSON: statement.JSON, Distinct: statement.Distinct, AllowFiltering: statement.AllowFiltering}
	if err := runSteps(scope, statement, s.planSelectors, s.planNearest, s.planWhere); err != nil {
		return nil, err
	}
	err = runSteps(scope, statement, s.checkDistinct, s.planGrouping, s.planOrder, s.planLimits, s.checkFiltering)
	switch {
	case err == nil:
		return s, nil
	case len(statement.GroupBy) > 0:
		return nil, GroupedError{err}
	default:
		return nil, err
	}
}

func runSteps(scope *request.Scope, statement *syntax.Select, steps ...func(*request.Scope, *syntax.Select) error) error {
	for _, step := range steps {
		if err := step(scope, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *Select) checkFiltering(*request.Scope, *syntax.Select) error {
	return s.Where.CheckFiltering()
}

// Columns describes the rows of the result.
func (s *Select) Columns() []resultset.Column { return s.columns }

// RoutingKey returns the marker that gives each partition key column, or nil unless each has exactly one.
func (s *Select) RoutingKey() []uint16 { return s.Where.RoutingKey() }

// IsQuick reports whether the partitions or an index's term are named, and every row that is read is returned.
func (s *Select) IsQuick() bool {
	isKeyed := !s.Where.IsKeyRange() && !s.Where.Filters()
	return (isKeyed || s.Where.LooksUpOneTerm()) && s.Grouping == nil && s.Nearest == nil && s.SortColumns == 0
}

// Selected returns the columns that the selectors read, in the order of their first use.
func (s *Select) Selected() []*schema.Column {
	var columns []*schema.Column
	seen := map[*schema.Column]bool{}
	for _, selector := range s.Selectors {
		for _, column := range selector.Columns {
			if !seen[column] {
				columns, seen[column] = append(columns, column), true
			}
		}
	}
	return columns
}

// maxSelectors bounds a plan, in which a selector takes hundreds of times the bytes of its text.
const maxSelectors = 65_535

func (s *Select) planSelectors(scope *request.Scope, statement *syntax.Select) error {
	written := statement.Selectors
	if len(written) > maxSelectors {
		return failure.Invalidf("A SELECT may list at most %d selectors", maxSelectors)
	}
	if written == nil {
		for _, column := range s.Table.Columns {
			written = append(written, syntax.Selector{Expr: &syntax.Column{Name: column.Name}})
		}
	}
	s.markerSelector = noSelector
	for _, item := range written {
		selector, err := expr.BindSelector(scope, s.Table, item.Expr)
		if err != nil {
			return err
		}
		s.noteAlias(item.Alias, selector)
		s.Selectors, s.plain = append(s.Selectors, selector), append(s.plain, selector.Plain())
		s.columns = append(s.columns, s.describe(cmp.Or(item.Alias, selector.Name), selector.Type))
	}
	s.masked = slices.ContainsFunc(s.Selected(), func(column *schema.Column) bool { return column.Mask != nil })
	if s.JSON {
		opening := "{"
		for _, column := range s.columns {
			s.jsonKeys = append(s.jsonKeys, append(value.AppendJSONName([]byte(opening), column.Name), ": "...))
			opening = ", "
		}
		s.columns = []resultset.Column{s.describe("[json]", value.Text)}
	}
	return nil
}

func (s *Select) describe(name string, t *value.Type) resultset.Column {
	return resultset.Column{Keyspace: s.Table.Keyspace, Table: s.Table.Name, Name: name, Type: t}
}

func (s *Select) planWhere(scope *request.Scope, statement *syntax.Select) (err error) {
	var reach expr.Reach
	for _, selector := range s.Selectors {
		reach |= selector.Reach
	}
	options := where.Options{
		Statement:      where.Select,
		AllowFiltering: s.AllowFiltering,
		OnlyStatic:     reach == expr.ReachesStatic && len(s.Table.Static) > 0,
	}
	if s.Nearest != nil {
		options.ANN = s.Nearest.Column
	}
	s.Where, err = where.Plan(scope, s.Table, statement.Where, options)
	if err != nil {
		return err
	}
	s.staticRows = !s.Where.HasClustering() && !hasKind(s.Where.NonKeyColumns(), schema.Regular)
	return nil
}

func hasKind(columns []*schema.Column, kinds ...schema.ColumnKind) bool {
	return slices.ContainsFunc(columns, func(column *schema.Column) bool { return slices.Contains(kinds, column.Kind) })
}

func (s *Select) checkDistinct(_ *request.Scope, statement *syntax.Select) error {
	if !s.Distinct {
		return nil
	}
	if statement.PerPartitionLimit != nil {
		return failure.Invalidf("PER PARTITION LIMIT is not allowed with SELECT DISTINCT queries")
	}
	if s.Nearest != nil || s.Where.HasClustering() || s.firstPerRow(s.Where.NonKeyColumns()) != nil {
		return failure.Invalidf(
			"SELECT DISTINCT with WHERE clause only supports restriction by partition key and/or static columns.")
	}
	selected := s.Selected()
	if s.Where.KeyIsIn() { // the sort needs its columns, as if they were selected
		for _, ordering := range statement.OrderBy {
			column, err := expr.ColumnOf(s.Table, ordering.Column)
			if err != nil {
				return err
			}
			selected = append(selected, column)
		}
	}
	if column := s.firstPerRow(selected); column != nil {
		return failure.Invalidf(
			"SELECT DISTINCT queries must only request partition key columns and/or static columns (not %s)", column.Name)
	}
	for _, column := range s.Table.PartitionKey {
		if s.Where.IsKeyRange() && !slices.Contains(selected, column) {
			return failure.Invalidf(
				"SELECT DISTINCT queries must request all the partition key columns (missing %s)", column.Name)
		}
	}
	return nil
}

// firstPerRow returns the first column that belongs to rows rather than to their partition, or nil.
// In a compact table without clustering columns, Cassandra holds every column to be static.
func (s *Select) firstPerRow(columns []*schema.Column) *schema.Column {
	if s.Table.IsStaticCompact() {
		return nil
	}
	for _, column := range columns {
		if column.Kind == schema.Clustering || column.Kind == schema.Regular {
			return column
		}
	}
	return nil
}

func (s *Select) planLimits(scope *request.Scope, statement *syntax.Select) (err error) {
	if statement.PerPartitionLimit != nil {
		if s.Grouping.isEverything() {
			return failure.Invalidf("PER PARTITION LIMIT is not allowed with aggregate queries.")
		}
		s.PerPartitionLimit, err = expr.Bind(scope, statement.PerPartitionLimit, s.describe("[per_partition_limit]", value.Int))
	}
	if statement.Limit != nil && err == nil {
		s.Limit, err = expr.Bind(scope, statement.Limit, s.describe("[limit]", value.Int))
	}
	return err
}
