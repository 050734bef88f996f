package differential

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

// writing is what the statements of one write share.
type writing struct {
	partition   []string // a value for each partition key column, if they must all name one partition
	conditional bool
	timeless    bool // the batch has the timestamp
}

func (g *generator) write() {
	w := writing{conditional: g.flavour == conditional && g.chance(60) || g.flaw() && g.flavour != stamped}
	if g.chance(88) {
		g.emit(g.modification(w))
		return
	}
	if w.conditional {
		w.partition = each(g.table.partition, g.valueOf)
		g.tag("conditional batch")
	}
	kind, using := pick(g, "", "UNLOGGED "), ""
	if (g.flavour == counting) != g.flaw() {
		kind = "COUNTER "
	}
	w.timeless = g.flavour == stamped && g.chance(50)
	if w.timeless {
		using = "USING " + g.timestamp(true) + " "
	}
	body := g.several(1, 4, "; ", func() string {
		_, text := g.modification(w)
		w.conditional = w.conditional && g.chance(50)
		return text
	})
	g.emit(strings.ToLower(kind)+"batch", fmt.Sprintf("BEGIN %sBATCH %s%s; APPLY BATCH", kind, using, body))
}

func (g *generator) modification(w writing) (kind, text string) {
	switch n := g.IntN(100); {
	case g.flavour == counting && g.ending: // what an increment does after a delete is undefined
		return g.deletion(w)
	case g.flavour == counting && !g.flaw():
		return "update", g.update(w)
	case n < 35:
		return "insert", g.insert(w)
	case n < 42:
		return "insert json", g.insertJSON(w)
	case n < 80 || g.flavour == counting:
		return "update", g.update(w)
	default:
		return g.deletion(w)
	}
}

// timestamp drifts upwards, with collisions and inversions. Which of two expiring writes wins a tie depends on the wall
// clock, so those get times that no other statement has.
func (g *generator) timestamp(unique bool) string {
	const spread = 4096
	time := int64(len(g.steps)/4+g.IntN(12)) * spread
	if unique {
		time += int64(1 + len(g.steps)%(spread-2))
	}
	// A flaw could leave the time to the server, so this operand has none.
	return "TIMESTAMP " + g.operand(fmt.Sprint(time), value.FromInt64(time))
}

func (g *generator) using(w writing, verb string) string {
	var parts []string
	if verb != "DELETE" && g.flavour != counting && g.chance(15) {
		ttl := 100_000 * g.IntN(4)
		if g.protocol == 5 && !g.Derived && (verb == "UPDATE" || g.rowsExpire) {
			ttl = g.IntN(4)
		}
		parts = append(parts, "TTL "+g.number(ttl))
		g.tag("ttl")
	}
	if g.flavour == stamped && !w.timeless {
		parts = append(parts, g.timestamp(len(parts) > 0))
	}
	if parts == nil {
		return ""
	}
	return " USING " + strings.Join(parts, " AND ")
}

// stored returns what to write to a column.
func (g *generator) stored(c *column) string {
	g.tagType(c.t)
	switch n := g.IntN(100); {
	case n < 6:
		return g.operand("null", nil)
	case n < 9:
		return g.operand("null", value.Unset)
	case n < 13 && len(c.t.Params) == 0 && !g.Derived:
		return g.term(c.valueType(), valuetest.Unusual(g.Rand, c.valueType()))
	case n < 16:
		v := pick(g, c.values...)
		if g.holdsKeys(c) && isRespeltByJSON(c.t, v) {
			return g.valueOf(c)
		}
		return "fromJson(" + g.term(value.Text, c.valueType().AppendJSON(nil, v)) + ")"
	case n < 19:
		return fmt.Sprintf("(%s) %s", c.t, g.valueOf(c))
	case n < 25 && c.t.IsNumeric() && (!g.Derived || c.t.Kind != value.KindDecimal && c.t.Kind != value.KindVarint):
		return g.valueOf(c) + pick(g, " + ", " - ", " * ") + pick(g, "1", "2", g.valueOf(c))
	default:
		return g.valueOf(c)
	}
}

// targets chooses the columns to write, and says how many clustering columns must then be given.
func (g *generator) targets(limit int) (columns []*column, clustering int) {
	t := &g.table
	columns, clustering = g.some(t.nonKey(), limit), len(t.clustering)
	if !slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(t.static, c) }) && !g.flaw() {
		clustering = 0
	} else if g.flaw() {
		clustering = g.IntN(clustering + 1)
	}
	return columns, clustering
}

func (g *generator) insert(w writing) string {
	data, clustering := g.targets(8)
	if g.chance(5) {
		data, clustering = nil, len(g.table.clustering)
	}
	values := w.partition
	if values == nil {
		values = each(g.table.partition, g.valueOf)
	}
	values = slices.Concat(values, each(g.table.clustering[:clustering], g.valueOf), each(data, g.stored))
	return fmt.Sprintf("INSERT INTO t (%s) VALUES (%s)%s%s", names(slices.Concat(g.table.partition, g.table.clustering[:clustering], data)),
		commas(values), g.ifNotExists(w), g.using(w, "INSERT"))
}

func (g *generator) ifNotExists(w writing) string {
	if !w.conditional {
		return ""
	}
	g.tag("if not exists")
	return " IF NOT EXISTS"
}

func (g *generator) insertJSON(w writing) string {
	data, clustering := g.targets(8)
	respelt := false
	fields := each(slices.Concat(g.table.partition, g.table.clustering[:clustering], data), func(c *column) string {
		if g.flaw() {
			return fmt.Sprintf("%q: %s", c.name, pick(g, "null", "1", `"1"`, "[]", "{}", "true", "1.5"))
		}
		v := pick(g, c.values...)
		respelt = respelt || g.holdsKeys(c) && isRespeltByJSON(c.t, v)
		return fmt.Sprintf("%q: %s", c.name, c.valueType().AppendJSON(nil, v))
	})
	if respelt {
		return g.insert(w)
	}
	return "INSERT INTO t JSON " + g.term(value.Text, []byte("{"+commas(fields)+"}")) +
		pick(g, "", " DEFAULT NULL", " DEFAULT UNSET", " DEFAULT UNSET") + g.ifNotExists(w) + g.using(w, "INSERT")
}

// holdsKeys reports whether a column's values may name a row, an index entry or a collection's element.
func (g *generator) holdsKeys(c *column) bool {
	return g.Derived || slices.Contains(g.table.key(), c) || c.t.IsMultiCell() && c.t.Key() != nil
}

// isRespeltByJSON reports whether a value comes back from JSON equal but in other bytes, as the decimal 1.50 does. Two
// such keys name one row, and which of them Cassandra shows depends on when it flushed. Its indexes tell them apart.
func isRespeltByJSON(t *value.Type, v []byte) bool {
	document, _ := value.ParseJSON(string(t.AppendJSON(nil, v)))
	back, err := t.FromJSON(document)
	return err == nil && t.Compare(v, back) == 0 && !bytes.Equal(v, back)
}

func (g *generator) update(w writing) string {
	data, clustering := g.targets(3)
	return fmt.Sprintf("UPDATE t%s SET %s WHERE %s%s", g.using(w, "UPDATE"), commas(each(data, g.assignment)),
		strings.Join(g.rowKey(w, clustering), " AND "), g.conditions(w, clustering))
}

func (g *generator) assignment(c *column) string {
	kind := c.t.Kind
	switch {
	case kind == value.KindCounter:
		g.tagType(c.t)
		return c.name + pick(g, " = "+c.name+" + ", " = "+c.name+" - ", " += ") + g.valueOf(c)
	case len(c.t.Params) == 0 || kind == value.KindTuple || kind == value.KindVector || c.t.Frozen && !g.flaw() || g.chance(20):
		return c.name + " = " + g.stored(c)
	case kind == value.KindUser:
		g.tag("field update")
		field, term := g.fieldOf(c)
		return field + " = " + term
	}
	g.tag("collection update")
	switch n := g.IntN(10); {
	case n < 2 && kind == value.KindMap:
		keys := value.SetOf(c.t.Key())
		return fmt.Sprintf("%s = %s - %s", c.name, c.name, g.term(keys, keys.Join([][]byte{pick(g, c.keys...)})))
	case n < 2:
		return fmt.Sprintf("%s -= %s", c.name, g.stored(c))
	case n < 4 && (kind == value.KindList || g.flaw()):
		return fmt.Sprintf("%s = %s + %s", c.name, g.valueOf(c), c.name)
	case n < 6 && (kind != value.KindSet || g.flaw()):
		return fmt.Sprintf("%s[%s] = %s", c.name, g.subscriptOf(c), pick(g, g.memberOf(c), g.memberOf(c), g.operand("null", nil)))
	default:
		return fmt.Sprintf("%s = %s + %s", c.name, c.name, g.stored(c))
	}
}

// rowKey restricts the partition key and some leading clustering columns.
func (g *generator) rowKey(w writing, clustering int) []string {
	relations := each(g.table.key()[:len(g.table.partition)+clustering], func(c *column) string {
		if i := slices.Index(g.table.partition, c); i >= 0 && w.partition != nil {
			return c.name + " = " + w.partition[i]
		}
		if !w.conditional && g.chance(8) || g.flaw() {
			return g.in(c)
		}
		return c.name + " = " + g.valueOf(c)
	})
	if g.flaw() {
		relations[g.IntN(len(relations))] = g.relation(pick(g, g.table.all()...))
	}
	return relations
}

func (g *generator) deletion(w writing) (kind, text string) {
	t, targets := &g.table, ""
	clustering := len(t.clustering)
	kind = "delete row"
	switch n := g.IntN(100); {
	case n < 45:
		var data []*column
		data, clustering = g.targets(2)
		kind, targets = "delete cell", commas(each(data, g.deletedPart))+" "
	case n < 50 || clustering == 0:
		kind, clustering = "delete partition", 0
	case n < 75:
		kind, clustering = "delete range", g.IntN(clustering)
	}
	where := g.rowKey(w, clustering)
	if kind == "delete range" && (clustering == 0 || g.chance(70)) {
		where = append(where, g.slice(t.clustering[clustering:])...)
	}
	return kind, fmt.Sprintf("DELETE %sFROM t%s WHERE %s%s",
		targets, g.using(w, "DELETE"), strings.Join(where, " AND "), g.conditions(w, clustering))
}

func (g *generator) deletedPart(c *column) string {
	switch {
	case c.t.Frozen && !g.flaw() || g.chance(30):
		return c.name
	case c.t.IsCollection():
		return fmt.Sprintf("%s[%s]", c.name, g.subscriptOf(c))
	case c.t.Kind == value.KindUser:
		field, _ := g.fieldOf(c)
		return field
	default:
		return c.name
	}
}

func (g *generator) conditions(w writing, clustering int) string {
	if !w.conditional {
		return ""
	}
	if g.chance(20) {
		g.tag("if exists")
		return " IF EXISTS"
	}
	g.tag("if condition")
	columns := g.table.nonKey()
	if g.flaw() {
		columns = g.table.all()
	} else if clustering == 0 && len(g.table.static) > 0 {
		columns = g.table.static
	}
	return " IF " + g.several(1, 2, " AND ", func() string { return g.condition(pick(g, columns...)) })
}

func (g *generator) condition(c *column) string {
	left, right := c.name, func() string { return g.valueOf(c) }
	switch {
	case c.t.IsCollection() && g.chance(20):
		return g.containment(c)
	case c.t.IsCollection() && (c.t.Kind != value.KindSet || g.flaw()) && g.chance(40):
		g.hazard(mapValueComparedAsKey, c.t.Kind == value.KindMap && !c.t.Key().Equal(c.t.Elem()))
		left, right = fmt.Sprintf("%s[%s]", c.name, g.subscriptOf(c)), func() string { return g.memberOf(c) }
	case c.t.Kind == value.KindUser && g.chance(40):
		field, term := g.fieldOf(c)
		left, right = field, func() string { return term }
	}
	orNull := func() string { return pick(g, right(), right(), right(), g.operand("null", nil)) }
	switch n := g.IntN(10); {
	case n < 2:
		return left + " IN (" + g.several(0, 3, ", ", orNull) + ")"
	case n < 7:
		return left + pick(g, " = ", " != ", " != ") + orNull()
	default:
		return left + g.inequality() + right()
	}
}
