package where

import (
	"math"
	"slices"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
)

// GuardKeys judges the number of partitions that IN lists multiply to.
func (w *Restrictions) GuardKeys(r *request.Request) error {
	if !r.Guard.Watches(guardrail.CartesianProduct) {
		return nil
	}
	return w.partition.guardProduct(r, "partition key")
}

// GuardRows judges the number of rows that IN lists multiply to. Cassandra does not count slices.
func (w *Restrictions) GuardRows(r *request.Request) error {
	if !r.Guard.Watches(guardrail.CartesianProduct) || !w.NamesRows() {
		return nil
	}
	return w.clustering.guardProduct(r, "clustering key")
}

// guardProduct judges the product after each restriction, with repeated values counted, as Cassandra does.
// It leaves bad values for combinations to report.
func (s *restrictionSet) guardProduct(r *request.Request, subject string) error {
	if !s.has(membership) {
		return nil
	}
	product := 1
	for _, x := range *s {
		product *= x.countChoices(r)
		if product == 0 || product > math.MaxInt32 {
			break
		}
		if err := r.Guard.Limit(guardrail.CartesianProduct, subject, product); err != nil {
			return err
		}
	}
	return nil
}

// countChoices returns 0 if any is not valid.
func (x *restriction) countChoices(r *request.Request) int {
	if values, err := x.choices(r); err == nil && x.checkKeyValues(values) == nil {
		return len(values) / len(x.columns)
	}
	return 0
}

// FiltersIntersection reports whether rows are tested, with no index to answer, on several values that separate writes may
// have set. Replicas that each lack one of the writes would all leave such a row out.
func (w *Restrictions) FiltersIntersection(predicates []schema.Predicate) bool {
	columns := w.others.columns()
	hasStatic := slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Kind == schema.Static })
	return (len(columns) > 1 || hasStatic && len(predicates) > 1) && (w.needsFiltering || !w.usesIndex)
}
