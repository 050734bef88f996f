package where

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

type form uint8

const (
	equality    form = iota // operands has one
	membership              // operands, or list
	interval                // lower, upper or both
	containment             // tests
	likeness                // operands has the pattern
)

// restriction is all the relations on one column, on one run of clustering columns, or on the token.
type restriction struct {
	form    form
	columns []*schema.Column
	// tuple says that it was written (a, b) op ..., which changes some rules even for one column.
	tuple bool

	operands     []operand
	list         *packed
	lower, upper *comparison
	tests        []*comparison
}

// comparison is one end of an interval, which may cover fewer columns than its restriction. Or it is a test of a collection's
// elements: CONTAINS or CONTAINS KEY with one term, or m[key] = value with two.
type comparison struct {
	operand
	operator schema.Operator
}

func (c *comparison) inclusive() bool {
	return c.operator == schema.LessOrEqual || c.operator == schema.GreaterOrEqual
}

func (x *restriction) first() *schema.Column { return x.columns[0] }

func (x *restriction) namesValues() bool { return x.form == equality || x.form == membership }

// comparisons returns the ends of an interval, or the tests of a containment.
func (x *restriction) comparisons() []*comparison {
	switch {
	case x.form != interval:
		return x.tests
	case x.lower == nil || x.upper == nil:
		return []*comparison{cmp.Or(x.lower, x.upper)}
	}
	return []*comparison{x.lower, x.upper}
}

func (x *restriction) sharedWith(other *restriction) []*schema.Column {
	return slices.DeleteFunc(slices.Clone(x.columns), func(c *schema.Column) bool { return !slices.Contains(other.columns, c) })
}

func (x *restriction) overlaps(other *restriction) bool {
	return slices.ContainsFunc(x.columns, func(c *schema.Column) bool { return slices.Contains(other.columns, c) })
}

// merge takes in a later restriction that has a column in common with x.
func (x *restriction) merge(other *restriction) error {
	shared := joinNames(x.sharedWith(other), " ,")
	switch {
	case x.form == equality:
		return failure.Invalidf("%s cannot be restricted by more than one relation if it includes an Equal", shared)
	case x.form == membership:
		return failure.Invalidf("%s cannot be restricted by more than one relation if it includes a IN", shared)
	case x.form == likeness:
		return failure.Invalidf("%s cannot be restricted by more than one relation if it includes a LIKE", shared)
	case x.form == containment && other.form != containment:
		return failure.Invalidf(
			"Collection column %s can only be restricted by CONTAINS, CONTAINS KEY, or map-entry equality", shared)
	case x.form == containment:
		x.tests = append(x.tests, other.tests...)
		return nil
	case other.form != interval:
		return failure.Invalidf(`Column "%s" cannot be restricted by both an equality and an inequality relation`, shared)
	case x.first() != other.first():
		return failure.Invalidf(`Column "%s" cannot be restricted by two inequalities not starting with the same column`,
			x.sharedWith(other)[0].Name)
	}
	return x.mergeLimits(other, shared)
}

func (x *restriction) mergeLimits(other *restriction, names string) error {
	if x.lower != nil && other.lower != nil {
		return failure.Invalidf("More than one restriction was found for the start bound on %s", names)
	}
	if x.upper != nil && other.upper != nil {
		return failure.Invalidf("More than one restriction was found for the end bound on %s", names)
	}
	x.lower, x.upper, x.tuple = cmp.Or(x.lower, other.lower), cmp.Or(x.upper, other.upper), x.tuple || other.tuple
	if len(other.columns) > len(x.columns) {
		x.columns = other.columns
	}
	return nil
}

// restrictionSet is in the order of its columns, and no two of its members share one.
type restrictionSet []*restriction

func (s *restrictionSet) add(added *restriction) error {
	for _, x := range *s {
		if !x.overlaps(added) {
			continue
		}
		if err := x.merge(added); err != nil {
			return err
		}
		// Having grown, x may now reach a later restriction. That one starts on another column, so they cannot merge.
		for _, later := range *s {
			if later != x && later.overlaps(added) {
				return later.merge(added)
			}
		}
		return nil
	}
	at, _ := slices.BinarySearchFunc(*s, added, func(a, b *restriction) int {
		return cmp.Or(cmp.Compare(a.first().Position, b.first().Position), cmp.Compare(a.first().Name, b.first().Name))
	})
	*s = slices.Insert(*s, at, added)
	return nil
}

func (s *restrictionSet) on(column *schema.Column) *restriction {
	for _, x := range *s {
		if slices.Contains(x.columns, column) {
			return x
		}
	}
	return nil
}

func (s *restrictionSet) has(f form) bool {
	return slices.ContainsFunc(*s, func(x *restriction) bool { return x.form == f })
}

func (s *restrictionSet) columns() []*schema.Column {
	var columns []*schema.Column
	for _, x := range *s {
		columns = append(columns, x.columns...)
	}
	return columns
}

// names reports whether each of the columns, which are all those of one kind, is restricted by = or IN.
func (s *restrictionSet) names(columns []*schema.Column) bool {
	named := 0
	for _, x := range *s {
		if x.namesValues() {
			named += len(x.columns)
		}
	}
	return named == len(columns)
}

func (s *restrictionSet) missing(columns []*schema.Column) []*schema.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(column *schema.Column) bool { return s.on(column) != nil })
}

func joinNames(columns []*schema.Column, separator string) string {
	return strings.Join(schema.Names(columns), separator)
}
