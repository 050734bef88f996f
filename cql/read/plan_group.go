package read

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// Grouping says which rows are aggregated together. They are always neighbours, so one group is open at a time.
type Grouping struct {
	// Everything makes one group of all rows, even of none. Otherwise a group lies within a partition.
	Everything bool
	// Columns is how many leading clustering values the rows of a group share.
	Columns int
	// Function, if not nil, is a monotonic function of the next clustering column, whose result they share too.
	Function *expr.Selector
}

func (g *Grouping) isEverything() bool { return g != nil && g.Everything }

func (s *Select) planGrouping(scope *request.Scope, statement *syntax.Select) error {
	if len(statement.GroupBy) == 0 {
		if slices.ContainsFunc(s.Selectors, func(selector *expr.Selector) bool { return selector.Aggregates }) {
			s.Grouping = &Grouping{Everything: true}
		}
		return nil
	}
	s.Grouping = &Grouping{}
	key := slices.Concat(s.Table.PartitionKey, s.Table.Clustering)
	covered := 0
	for _, item := range statement.GroupBy {
		column, err := s.planGroupItem(scope, item)
		if err != nil {
			return err
		}
		if covered = s.advance(key, covered, column); covered < 0 {
			return failure.Invalidf(
				"Group by currently only support groups of columns following their declared order in the PRIMARY KEY")
		}
	}
	s.Grouping.Columns = covered - len(s.Table.PartitionKey)
	switch {
	case s.Grouping.Columns < 0:
		return failure.Invalidf("Group by is not supported on only a part of the partition key")
	case s.Grouping.Columns > 0 && s.Distinct:
		return failure.Invalidf("Grouping on clustering columns is not allowed for SELECT DISTINCT queries")
	case s.Grouping.Function != nil:
		s.Grouping.Columns--
	}
	return nil
}

// advance returns the place after column in key, looking from start. GROUP BY and ORDER BY may pass over only the
// columns that are fixed by =, so it returns -1 if another is in the way.
func (s *Select) advance(key []*schema.Column, start int, column *schema.Column) int {
	for i := start; i < len(key); i++ {
		if key[i] == column {
			return i + 1
		}
		if !s.Where.IsEqual(key[i]) {
			break
		}
	}
	return -1
}

// planGroupItem returns the key column that an item of GROUP BY stands for.
func (s *Select) planGroupItem(scope *request.Scope, item syntax.Expr) (*schema.Column, error) {
	switch item := item.(type) {
	case *syntax.Call, *syntax.CountRows, *syntax.Arithmetic, *syntax.Negation:
		return s.planGroupFunction(scope, item)
	case *syntax.Column:
		column, err := expr.ColumnOf(s.Table, item.Name)
		switch {
		case err != nil:
			return nil, err
		case !column.IsKey():
			return nil, notGroupable(column.Name)
		case s.Grouping.Function != nil:
			return nil, failure.Invalidf("Functions are only supported on the last element of the GROUP BY clause")
		}
		return column, nil
	default:
		return nil, notGroupable(item.String())
	}
}

func notGroupable(item string) error {
	return failure.Invalidf("Group by is currently only supported on the columns of the PRIMARY KEY, got %s", item)
}

func (s *Select) planGroupFunction(scope *request.Scope, item syntax.Expr) (*schema.Column, error) {
	function, err := expr.BindSelector(scope, s.Table, item)
	if err != nil {
		return nil, err
	}
	if err := function.CheckGroupBy(); err != nil {
		return nil, err
	}
	s.Grouping.Function = function
	return function.Columns[0], nil
}
