package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

func (g *generator) inequality() string { return pick(g, " < ", " <= ", " > ", " >= ") }

func (g *generator) in(c *column) string {
	g.tag("in")
	if g.chance(25) {
		list := value.ListOf(c.valueType())
		members := [][]byte{pick(g, c.values...), pick(g, c.values...)}
		literals := c.valueType().Literal(members[0]) + ", " + c.valueType().Literal(members[1])
		return c.name + " IN " + g.operand("("+literals+")", list.Join(members))
	}
	first := len(g.operands)
	members := g.several(pick(g, 0, 1, 1, 2, 2), 3, ", ", func() string { return g.valueOf(c) })
	g.hazard(nullInFilteredIn, slices.ContainsFunc(g.operands[first:], func(o operand) bool { return o.literal == "null" }))
	return c.name + " IN (" + members + ")"
}

// slice bounds the first of some clustering columns, or a tuple of them, on one side or both.
func (g *generator) slice(columns []*column) (relations []string) {
	tuples := g.chance(35)
	lower, upper := []string{" > ", " >= "}, []string{" < ", " <= "}
	for _, operators := range pick(g, [][]string{lower}, [][]string{upper}, [][]string{lower, upper}) {
		if g.flaw() {
			operators = []string{" = ", " != ", " > "}
		}
		// Beside a multi-column limit, Cassandra takes the fields of one column's tuple for several columns.
		if tuples != (columns[0].t.Kind != value.KindTuple && g.flaw()) {
			g.tag("multi-column relation")
			bounded := columns[:1+g.IntN(len(columns))]
			relations = append(relations, "("+names(bounded)+")"+pick(g, operators...)+g.tuple(bounded))
		} else {
			relations = append(relations, columns[0].name+pick(g, operators...)+g.valueOf(columns[0]))
		}
	}
	return relations
}

func (g *generator) tuple(columns []*column) string {
	if g.chance(70) {
		return "(" + commas(each(columns, g.valueOf)) + ")"
	}
	var types []*value.Type
	var parts [][]byte
	for _, c := range columns {
		types, parts = append(types, c.t), append(parts, pick(g, c.values...))
	}
	whole := value.TupleOf(types...)
	return g.term(whole, whole.Join(parts))
}

func (g *generator) containment(c *column) string {
	g.tag("contains")
	if c.t.Kind == value.KindMap && g.chance(50) {
		return c.name + " CONTAINS KEY " + g.keyOf(c)
	}
	return c.name + " CONTAINS " + g.memberOf(c)
}

// relation is any restriction of one column, as a filter would make it.
func (g *generator) relation(c *column) string {
	switch n := g.IntN(10); {
	case g.flaw():
		return c.name + pick(g, " != ", " CONTAINS ", " CONTAINS KEY ", " LIKE ", " = ") + g.valueOf(c)
	case c.t.Kind == value.KindMap && n < 3:
		return fmt.Sprintf("%s[%s] = %s", c.name, g.keyOf(c), g.memberOf(c))
	case c.t.IsCollection() && (!c.t.Frozen || n < 6):
		return g.containment(c)
	case n < 1:
		return g.in(c)
	case n < 5:
		return c.name + " = " + g.valueOf(c)
	default:
		return c.name + g.inequality() + g.valueOf(c)
	}
}

// lookup is a relation that one of the column's indexes serves.
func (g *generator) lookup(c *column) string {
	switch served := pick(g, c.indexes...); {
	case served.target == "KEYS":
		return c.name + " CONTAINS KEY " + g.keyOf(c)
	case served.target == "VALUES":
		return c.name + " CONTAINS " + g.memberOf(c)
	case served.target == "ENTRIES":
		return fmt.Sprintf("%s[%s] = %s", c.name, g.keyOf(c), g.memberOf(c))
	case served.attached && c.t.IsNumeric() && g.chance(60):
		return c.name + g.inequality() + g.valueOf(c)
	default:
		return c.name + " = " + g.valueOf(c)
	}
}

// restrictions is a SELECT's WHERE clause.
type restrictions struct {
	relations []string
	used      []*column
	named     bool // it names its partitions
	filters   bool
}

func (r *restrictions) add(columns []*column, relations ...string) {
	r.used, r.relations = append(r.used, columns...), append(r.relations, relations...)
}

func (g *generator) restrict(t *table) (r restrictions) {
	indexed := slices.DeleteFunc(t.all(), func(c *column) bool { return c.indexes == nil })
	looksUp := t == &g.table && len(indexed) > 0 && g.chance(45)
	if !looksUp || g.chance(30) {
		g.restrictPartitions(t, &r)
	}
	if len(t.clustering) > 0 && (r.named && g.chance(55) || g.chance(10)) {
		g.restrictRows(t.clustering, &r)
	}
	free := func(columns []*column) []*column {
		return slices.DeleteFunc(columns, func(c *column) bool { return slices.Contains(r.used, c) && !g.flaw() })
	}
	if chosen := g.some(free(indexed), pick(g, 1, 1, 2)); looksUp && len(chosen) > 0 {
		r.add(chosen, each(chosen, g.lookup)...)
		r.filters = r.filters || len(chosen) > 1
		g.tag(tagDerived)
	}
	if chosen := g.some(free(t.all()), pick(g, 1, 1, 2)); g.chance(22) && len(chosen) > 0 {
		r.add(chosen, each(chosen, g.relation)...)
		r.filters = true
	}
	g.noteHazards(t, &r)
	g.Shuffle(len(r.relations), func(i, j int) { r.relations[i], r.relations[j] = r.relations[j], r.relations[i] })
	return r
}

func (g *generator) noteHazards(t *table, r *restrictions) {
	usesSAI := t == &g.table && slices.ContainsFunc(r.used, func(c *column) bool {
		return slices.ContainsFunc(c.indexes, func(i index) bool { return i.attached })
	})
	restrictsRows := slices.ContainsFunc(r.used, func(c *column) bool { return slices.Contains(t.clustering, c) })
	for _, c := range r.used {
		hasSecondary := slices.ContainsFunc(c.indexes, func(i index) bool { return !i.attached })
		g.hazard(partitionKeyIndex, hasSecondary && slices.Contains(t.partition, c) && len(t.static) > 0 && restrictsRows)
		mayRepeat := c.t.IsMultiCell() && (c.t.Kind == value.KindList || c.t.Kind == value.KindMap)
		g.hazard(repeatedElement, hasSecondary && mayRepeat && t == &g.table)
		isStatic := slices.Contains(t.static, c)
		searchesFrozen := c.t.Frozen && slices.ContainsFunc(r.relations, func(text string) bool {
			return strings.HasPrefix(text, c.name+" CONTAINS")
		})
		g.hazard(deletedStaticElement, isStatic && c.t.IsMultiCell())
		g.hazard(staticIndex, isStatic && c.indexes != nil)
		g.hazard(saiAddressOrder, usesSAI && c.t.Kind == value.KindInet && slices.ContainsFunc(r.relations, func(text string) bool {
			return strings.HasPrefix(text, c.name+" <") || strings.HasPrefix(text, c.name+" >")
		}))
		g.hazard(saiFilter, usesSAI && (c.t.Kind == value.KindVector || searchesFrozen))
	}
}

func (g *generator) restrictPartitions(t *table, r *restrictions) {
	switch n := g.IntN(100); {
	case n < 65:
		r.named = true
		r.add(t.partition, each(t.partition, func(c *column) string {
			if g.chance(20) {
				return g.in(c)
			}
			return c.name + " = " + g.valueOf(c)
		})...)
	case n < 77:
		g.tag("token range")
		for _, operator := range pick(g, []string{" > "}, []string{" <= "}, []string{" >= ", " < "}, []string{" = "}) {
			token := pick(g, "token("+commas(each(t.partition, g.valueOf))+")", g.term(value.Bigint, value.FromInt64(int64(g.Uint64()))))
			r.add(t.partition, "token("+names(t.partition)+")"+operator+token)
		}
	}
}

func (g *generator) restrictRows(clustering []*column, r *restrictions) {
	r.filters = !r.named
	for rest := clustering; len(rest) > 0; {
		taken := rest[:1]
		switch n := g.IntN(100); {
		case n < 35:
			r.add(taken, taken[0].name+" = "+g.valueOf(taken[0]))
		case n < 47:
			r.add(taken, g.in(taken[0]))
		case n < 57:
			taken = rest[:1+g.IntN(len(rest))]
			tuples := func() string { return g.tuple(taken) }
			r.add(taken, "("+names(taken)+")"+pick(g, " = "+tuples(), " IN ("+g.several(1, 3, ", ", tuples)+")"))
		case n < 62:
			r.filters = true // a column is skipped
		default:
			r.add(rest, g.slice(rest)...)
			return
		}
		if rest = rest[len(taken):]; g.chance(30) {
			return
		}
	}
}
