package read

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// Nearest is ORDER BY Column ANN OF Vector.
type Nearest struct {
	Column *schema.Column
	Vector expr.Term
}

// planNearest comes before the restrictions, because a vector search changes which of them are allowed.
func (s *Select) planNearest(scope *request.Scope, statement *syntax.Select) error {
	for _, ordering := range statement.OrderBy {
		column, err := expr.ColumnOf(s.Table, ordering.Column)
		if err != nil {
			return err
		}
		if ordering.ANN == nil {
			continue
		}
		vector, err := expr.Bind(scope, ordering.ANN, expr.Receiver(s.Table, column))
		switch {
		case err != nil:
			return err
		case s.Nearest != nil:
			return failure.Invalidf("Cannot specify more than one ANN ordering")
		case ordering.Descending:
			return failure.Invalidf("Descending ANN ordering is not supported")
		}
		s.Nearest = &Nearest{Column: column, Vector: vector}
	}
	if s.Nearest != nil && len(statement.OrderBy) > 1 {
		return failure.Invalidf("ANN ordering does not support any other ordering")
	}
	return nil
}

func (s *Select) planOrder(_ *request.Scope, statement *syntax.Select) error {
	switch {
	case len(statement.OrderBy) == 0 || s.Nearest != nil:
		return nil
	case s.Where.UsesIndex():
		return failure.Invalidf("ORDER BY with 2ndary indexes is not supported, except for ANN queries.")
	case s.Where.IsKeyRange():
		return failure.Invalidf("ORDER BY is only supported when the partition key is restricted by an EQ or an IN.")
	}
	covered, forward := 0, false
	for _, ordering := range withoutRepeats(statement.OrderBy) {
		column := s.Table.Column(ordering.Column)
		if column.Kind != schema.Clustering {
			return failure.Invalidf(
				"Order by is currently only supported on the clustered columns of the PRIMARY KEY, got %s", column.Name)
		}
		if covered = s.advance(s.Table.Clustering, covered, column); covered < 0 {
			return failure.Invalidf(
				"Order by currently only supports the ordering of columns following their declared order in the PRIMARY KEY")
		}
		if ordering.Descending == column.Descending {
			forward = true
		} else {
			s.Reversed = true
		}
	}
	if forward && s.Reversed {
		return failure.Invalidf("Unsupported order by relation")
	}
	if s.Where.KeyIsIn() {
		s.SortColumns = covered
	}
	return nil
}

// withoutRepeats gives a column that is named twice its first place and its last direction.
func withoutRepeats(orderings []syntax.Ordering) []syntax.Ordering {
	var kept []syntax.Ordering
	for _, ordering := range orderings {
		if i := slices.IndexFunc(kept, func(o syntax.Ordering) bool { return o.Column == ordering.Column }); i >= 0 {
			kept[i] = ordering
		} else {
			kept = append(kept, ordering)
		}
	}
	return kept
}
