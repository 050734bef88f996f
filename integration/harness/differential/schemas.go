package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

type table struct {
	name                                   string
	partition, clustering, static, regular []*column
	dropped                                []*column
	compact                                bool
	audit                                  *viewAudit // of a view
	added                                  int
}

func (t *table) key() []*column    { return slices.Concat(t.partition, t.clustering) }
func (t *table) nonKey() []*column { return slices.Concat(t.static, t.regular) }
func (t *table) all() []*column    { return slices.Concat(t.key(), t.nonKey()) }

func (t *table) primaryKey() string {
	return fmt.Sprintf("PRIMARY KEY (%s)", commas(append([]string{"(" + names(t.partition) + ")"},
		each(t.clustering, func(c *column) string { return c.name })...)))
}

func (t *table) clusteringOrder() string {
	return "CLUSTERING ORDER BY (" + commas(each(t.clustering, func(c *column) string { return c.name + direction(c.descending) })) + ")"
}

func direction(descending bool) string {
	if descending {
		return " DESC"
	}
	return " ASC"
}

func (g *generator) createTable() {
	t := &g.table
	t.name, t.compact = "t", !g.Derived && g.chance(6)
	for i := range pick(g, 1, 1, 2) {
		t.partition = append(t.partition, g.newColumn(fmt.Sprint("k", i), g.newType(true), 4-i*2))
	}
	for i := range pick(g, 0, 1, 1, 2, 2, 3) {
		t.clustering = append(t.clustering, g.newColumn(fmt.Sprint("c", i), g.newType(true), 4-min(i, 2)))
		t.clustering[i].descending = g.chance(40)
	}
	regular := 2 + g.IntN(5)
	if len(t.clustering) > 0 && t.compact {
		regular = 1
	} else if len(t.clustering) > 0 {
		for i := range pick(g, 0, 0, 1, 2) {
			t.static = append(t.static, g.newDataColumn(fmt.Sprint("s", i)))
		}
	}
	for i := range regular {
		t.regular = append(t.regular, g.newDataColumn(fmt.Sprint("v", i)))
	}
	definitions := each(t.all(), func(c *column) string {
		if slices.Contains(t.static, c) {
			return fmt.Sprintf("%s %s STATIC", c.name, c.t)
		}
		return fmt.Sprintf("%s %s", c.name, c.t)
	})
	options := []string{"comment = 'generated'"}
	if len(t.clustering) > 0 {
		options = append(options, t.clusteringOrder())
	}
	if t.compact {
		options = append(options, "COMPACT STORAGE")
		g.tag("compact storage")
	}
	g.emit("create table", fmt.Sprintf("CREATE TABLE t (%s, %s) WITH %s",
		commas(definitions), t.primaryKey(), strings.Join(options, " AND ")))
}

func (g *generator) newDataColumn(name string) *column {
	if g.flavour == counting {
		return g.newColumn(name, value.Counter, 4)
	}
	t := g.newType(false)
	if g.table.compact {
		t = t.Freeze()
	}
	return g.newColumn(name, t, 4)
}

// alter changes the schema. The generator follows the changes that it expects to succeed; if one does not, later
// statements are merely refused by both servers.
func (g *generator) alter() {
	t := &g.table
	switch n := g.IntN(10); {
	case n < 3 && !t.compact:
		t.added++
		added := g.newDataColumn(fmt.Sprint("n", t.added))
		if len(t.dropped) > 0 && g.flavour != counting && !added.t.IsMultiCell() {
			added, t.dropped = t.dropped[0], t.dropped[1:]
		}
		t.regular = append(t.regular, added)
		g.emit("alter table", fmt.Sprintf("ALTER TABLE t ADD %s%s %s", g.maybe(20, "IF NOT EXISTS "), added.name, added.t))
	case n < 6:
		victim := pick(g, t.all()...)
		if i := slices.Index(t.regular, victim); i > 0 && !t.compact && victim.indexes == nil && g.views == nil {
			t.regular, t.dropped = slices.Delete(t.regular, i, i+1), append(t.dropped, victim)
		} else if i == 0 {
			return
		}
		g.emit("alter table", "ALTER TABLE t DROP "+victim.name)
	case n < 7 && !g.Derived:
		renamed := pick(g, t.key()...)
		g.emit("alter table", fmt.Sprintf("ALTER TABLE t RENAME %s TO %sr", renamed.name, renamed.name))
		renamed.name += "r"
	case n < 8:
		g.emit("alter table", "ALTER TABLE t WITH "+pick(g, "gc_grace_seconds = 90000", "caching = {'keys': 'NONE'}",
			"compaction = {'class': 'LeveledCompactionStrategy'}", "speculative_retry = '10ms'", "crc_check_chance = 2"))
	case n < 9 && g.chance(30):
		g.emit("truncate", "TRUNCATE t")
	default:
		// A wider type gives a key two spellings, and which of them Cassandra shows or indexes depends on when it flushed.
		for _, c := range t.nonKey() {
			isKey := slices.ContainsFunc(g.views, func(view table) bool {
				return slices.ContainsFunc(view.key(), func(key *column) bool { return key.name == c.name })
			})
			if c.t.Kind == value.KindUser && !isKey && c.indexes == nil && (!g.Derived || g.hasDerived) {
				g.emit("alter type", fmt.Sprintf("ALTER TYPE %s ADD extra%d int", c.t.Name, len(g.steps)))
				return
			}
		}
	}
}

// administer makes the statements that leave the table as it is.
func (g *generator) administer() {
	const replication = "replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}"
	switch n := g.IntN(5); {
	case n == 0:
		g.emit("use", "USE "+ownKeyspace+g.maybe(20, "_absent"))
	case n == 1:
		g.emit("create keyspace", "CREATE KEYSPACE "+g.maybe(70, "IF NOT EXISTS ")+ownKeyspace+" WITH "+replication)
	case n == 2:
		g.emit("drop keyspace", "DROP KEYSPACE "+g.maybe(70, "IF EXISTS ")+ownKeyspace+"_absent")
	case n == 3 && len(g.views) > 0:
		g.emit("alter view", "ALTER MATERIALIZED VIEW view0 WITH "+pick(g, "comment = 'altered'", "default_time_to_live = 5"))
	default:
		g.emit("alter keyspace", "ALTER KEYSPACE "+ownKeyspace+" WITH "+pick(g, replication, "durable_writes = false", "durable = true"))
	}
}

// dropAll takes the schema apart. Some of it is refused, since it comes before what depends on it.
func (g *generator) dropAll() {
	g.flawed = false
	dropTypes := func() {
		for _, c := range g.some(g.table.all(), 4) {
			if c.t.Kind == value.KindUser {
				g.emit("drop type", "DROP TYPE "+c.t.Name)
			}
		}
	}
	dropTypes()
	if g.Derived {
		g.emit("drop index", "DROP INDEX i0")
		g.query()
	}
	for _, view := range g.views {
		g.emit("drop table", "DROP TABLE t")
		g.emit("drop view", "DROP MATERIALIZED VIEW "+view.name)
	}
	g.emit("drop table", "DROP TABLE "+g.maybe(50, "IF EXISTS ")+"t")
	dropTypes()
	g.describe()
}

func (g *generator) describe() {
	g.emit("describe", "DESCRIBE "+pick(g, "TABLE t", "TYPES", "TABLES", "KEYSPACE"))
}

func (g *generator) createDerived() {
	g.flawed = false
	for i, c := range g.some(g.table.all(), 6) {
		g.createIndex(fmt.Sprint("i", i), c)
	}
	for i := range pick(g, 0, 1, 1, 2) {
		g.createView(fmt.Sprint("view", i))
	}
}

func (g *generator) createIndex(name string, c *column) {
	// Cassandra keeps part of a write that its vector index fails, so floats get no such index.
	holdsFloats := c.t.Kind == value.KindVector && c.t.Elem().Kind == value.KindFloat
	created, target := index{attached: g.chance(50) && !holdsFloats}, c.name
	switch {
	case c.t.IsCollection() && c.t.Frozen:
		created.target = "FULL"
	case c.t.Kind == value.KindMap:
		created.target = pick(g, "KEYS", "VALUES", "ENTRIES")
	case c.t.IsCollection():
		created.target = "VALUES"
	}
	if created.target != "" {
		target = created.target + "(" + c.name + ")"
	}
	text := fmt.Sprintf("CREATE INDEX %s ON t (%s)", name, target)
	if created.attached {
		if text += " USING 'sai'"; c.t.IsString() && slices.Contains(g.table.nonKey(), c) && g.chance(40) {
			text += " WITH OPTIONS = {" + pick(g, "'case_sensitive': 'false'", "'normalize': 'true'", "'ascii': 'true'") + "}"
		}
	}
	if g.acceptsIndex(c, created) {
		c.indexes = append(c.indexes, created)
	}
	g.emit("create index", text)
}

// acceptsIndex foresees the common refusals, so that a query is counted as indexed only if it is.
func (g *generator) acceptsIndex(c *column, created index) bool {
	switch {
	case len(g.table.partition) == 1 && c == g.table.partition[0], c.t.Kind == value.KindUser && c.t.IsMultiCell():
		return false
	case created.attached:
		return c.t.Kind != value.KindVector && c.t.Kind != value.KindDuration && c.t.Kind != value.KindBlob
	default:
		return c.t.Kind != value.KindVector && !c.t.HasDuration()
	}
}

func (g *generator) createView(name string) {
	key, selected := g.table.key(), slices.Clone(g.table.regular)
	if i := g.IntN(len(selected)); g.chance(70) && !selected[i].t.IsMultiCell() && !selected[i].t.HasDuration() {
		key = append(key, selected[i])
		selected = slices.Delete(selected, i, i+1)
	}
	g.Shuffle(len(key), func(i, j int) { key[i], key[j] = key[j], key[i] })
	filter := ""
	where := each(key, func(c *column) string {
		if slices.Contains(g.table.clustering, c) && c == g.table.clustering[0] && g.chance(30) {
			relation := c.name + pick(g, " = ", " >= ", " < ") + c.t.Literal(pick(g, c.values...))
			filter = " WHERE " + relation + " ALLOW FILTERING"
			return relation
		}
		return c.name + " IS NOT NULL"
	})
	view := table{name: name, regular: g.some(selected, 5)}
	for i, base := range key {
		c := &column{name: base.name, t: base.t, values: base.values, keys: base.keys, elements: base.elements}
		c.descending = i > 0 && g.chance(30)
		if i == 0 {
			view.partition = append(view.partition, c)
		} else {
			view.clustering = append(view.clustering, c)
		}
	}
	text := fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT %s FROM t WHERE %s %s", name, names(view.all()),
		strings.Join(where, " AND "), view.primaryKey())
	if len(view.clustering) > 0 {
		text += " WITH " + view.clusteringOrder()
	}
	selection := "SELECT " + names(view.all()) + " FROM "
	view.audit = &viewAudit{view: selection + name, definition: selection + "t" + filter, keyColumns: len(key)}
	g.views = append(g.views, view)
	g.emit("create view", text)
}
