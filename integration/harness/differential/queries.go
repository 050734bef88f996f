package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

func (g *generator) query() {
	t := &g.table
	if len(g.views) > 0 && g.chance(25) {
		t = &g.views[g.IntN(len(g.views))]
		g.tag(tagDerived)
	}
	where := g.restrict(t)
	selection, grouping := g.selection(t)
	g.hazard(expiredMarker, g.rowsExpire && !strings.HasSuffix(selection, "*"))
	text := "SELECT " + selection + " FROM " + t.name
	if len(where.relations) > 0 {
		text += " WHERE " + strings.Join(where.relations, " AND ")
	}
	if text += grouping; len(t.clustering) > 0 && (where.named && g.chance(30) || g.flaw()) {
		text += g.ordering(t)
	}
	if g.chance(12) {
		g.tag("per partition limit")
		text += " PER PARTITION LIMIT " + g.number(1+g.IntN(3))
	}
	if g.chance(25) {
		g.tag("limit")
		text += " LIMIT " + g.number(1+g.IntN(6))
	}
	if where.filters && g.chance(90) || g.chance(8) {
		g.tag("allow filtering")
		text += " ALLOW FILTERING"
	}
	g.emit(kindSelect, text)
	g.steps[len(g.steps)-1].audit = t.audit
}

func (g *generator) ordering(t *table) string {
	g.tag("order by")
	reversed := g.chance(65)
	columns := t.clustering[:1+g.IntN(len(t.clustering))]
	if g.flaw() {
		columns = g.some(t.all(), 2)
	}
	return " ORDER BY " + commas(each(columns, func(c *column) string { return c.name + direction(c.descending != reversed != g.flaw()) }))
}

func (g *generator) selection(t *table) (selection, grouping string) {
	anyOf := func(selector func(*table, *column) string) string {
		return g.several(1, 3, ", ", func() string {
			// Cassandra names to_json by whichever of its two spellings any client used first.
			chosen := selector(t, pick(g, t.all()...))
			if strings.Contains(chosen, "to_json") || g.chance(8) {
				chosen += " AS alias"
			}
			return chosen
		})
	}
	if g.chance(10) {
		g.tag("select json")
		selection = "JSON "
	}
	switch n := g.IntN(100); {
	case n < 35:
		return selection + "*", ""
	case n < 45:
		return selection + names(g.some(t.all(), 4)), ""
	case n < 52:
		g.tag("distinct")
		return selection + "DISTINCT " + names(slices.Concat(t.partition, t.static[:g.IntN(len(t.static)+1)])), ""
	case n < 62:
		g.tag("aggregate")
		return selection + anyOf(g.aggregate), ""
	case n < 73 && (g.protocol > 3 || len(t.clustering) == 0): // on protocol 3 Cassandra can spin for seconds over a group
		g.tag("group by")
		key := t.key()[:len(t.partition)+g.IntN(len(t.clustering)+1)]
		if g.flaw() {
			key = g.some(t.all(), 2)
		}
		return selection + names(key) + ", " + anyOf(g.aggregate), " GROUP BY " + names(key)
	default:
		return selection + anyOf(g.selector), ""
	}
}

func (g *generator) aggregate(t *table, c *column) string {
	switch n := g.IntN(10); {
	case n < 2:
		return "count(*)"
	case n < 3:
		return g.selector(t, c)
	case n < 7 && (c.t.IsNumeric() || g.flaw()):
		return pick(g, "sum(", "avg(") + c.name + ")"
	case g.chance(66):
		return pick(g, "count(", "min(", "max(") + c.name + ")"
	default:
		g.aggregating = true
		defer func() { g.aggregating = false }()
		return pick(g, "count(", "min(", "max(") + g.selector(t, c) + ")"
	}
}

func (g *generator) selector(t *table, c *column) string {
	isKey := slices.Contains(t.key(), c)
	switch n := g.IntN(100); {
	case n < 15 && g.flavour == stamped && (!isKey || g.flaw()):
		g.tag("writetime")
		return pick(g, "writetime(", "maxwritetime(") + g.part(c) + ")"
	case n < 22 && g.protocol == 5 && (!isKey || g.flaw()):
		return "ttl(" + g.part(c) + ")"
	case n < 28:
		return "to_json(" + c.name + ")"
	case n < 32:
		return "token(" + names(t.partition) + ")"
	case n < 36:
		other := pick(g, c, pick(g, t.all()...))
		g.hazard(descendingInLiteral, g.aggregating && (c.descending || other.descending))
		return fmt.Sprintf(pick(g, "(%s, %s)", "[%s, %s]", "{%s: %s}"), c.name, other.name)
	case n < 40:
		return fmt.Sprintf("(%s) %s", c.t, g.valueOf(c))
	case g.flaw():
		return g.function(t, &column{name: c.name, t: pick(g, valuetest.Natives()...), values: [][]byte{nil}})
	default:
		return g.function(t, c)
	}
}

// part selects a column, or an element, a slice or a field of it.
func (g *generator) part(c *column) string {
	switch {
	case g.chance(35):
		return c.name
	case c.keys != nil:
		g.tag("element selection")
		return c.name + "[" + pick(g, g.keyOf(c), g.keyOf(c)+" .. ", " .. "+g.keyOf(c), g.keyOf(c)+" .. "+g.keyOf(c)) + "]"
	case c.t.Kind == value.KindUser:
		field, _ := g.fieldOf(c)
		return field
	default:
		return c.name
	}
}

func (g *generator) function(t *table, c *column) string {
	g.tag("function")
	call := func(functions ...string) string { return pick(g, functions...) + "(" + c.name + ")" }
	switch kind := c.t.Kind; {
	case len(c.t.Params) > 0 && (!c.t.IsCollection() || g.chance(50)):
		return g.part(c)
	case kind == value.KindMap:
		return call("map_keys", "map_values", "collection_count")
	case c.t.IsCollection():
		return call("collection_count", "collection_min", "collection_max", "collection_sum", "collection_avg")
	case g.chance(15):
		return call(c.t.String()+"_as_blob", "mask_null", "mask_default")
	case g.chance(30):
		g.tag("cast")
		return fmt.Sprintf("CAST(%s AS %s)", c.name, pick(g, value.Text, value.Text, pick(g, valuetest.Natives()...)))
	case c.t.IsNumeric() && g.chance(25):
		return call("abs", "round", "- ")
	case c.t.IsNumeric():
		g.tag("arithmetic")
		numbers := slices.DeleteFunc(t.all(), func(other *column) bool { return !other.t.IsNumeric() })
		return c.name + pick(g, " + ", " - ", " * ", " / ", " % ") + pick(g, "2", "0.5", pick(g, append(numbers, c)...).name)
	case kind == value.KindTimestamp || kind == value.KindDate || kind == value.KindTimeUUID:
		return pick(g, call("to_date", "to_timestamp", "to_unix_timestamp"), c.name+pick(g, " + 1d", " - 1mo"), "floor("+c.name+", 2d)")
	case c.t.IsString():
		return pick(g, c.name+" + "+c.name, "mask_inner("+c.name+", 1, 0)", call("mask_hash"))
	default:
		return c.name
	}
}
