package differential

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/integration/harness/probe"
	"github.com/cassd/cassd/server/node"
)

// A guarded case runs on servers that have logins and guardrails, and is sent by a role that is not a superuser.
// Its answers include all that a guardrail says, word for word.

const (
	ordinaryRole = "differential"

	warningPrefix = "warning: "
)

// GuardedConfig describes a cassd with the settings of a cassandra.yaml from testdata/guardrails.
func GuardedConfig(file string) (node.Config, error) {
	settings, err := config.Load(config.Sources{File: file})
	if err != nil {
		return node.Config{}, err
	}
	return node.Config{Memory: true, Auth: true, Logins: auth.Options{AllowAll: true}, Settings: &settings.CQL}, nil
}

// openGuarded follows open, whose connection stays for the steps of the superuser.
func (s *session) openGuarded() (err error) {
	if err := s.conn.Run(fmt.Sprintf("CREATE ROLE IF NOT EXISTS %s WITH LOGIN = true AND PASSWORD = '%[1]s'", ordinaryRole)); err != nil {
		return err
	}
	s.ordinary, err = probe.DialAs(s.Address, s.protocol, ordinaryRole)
	if err != nil {
		return err
	}
	return s.ordinary.Run("USE " + s.keyspace)
}

// closeGuarded drops the other keyspaces that the case may have made, since guardrails count them.
func (s *session) closeGuarded() error {
	if s.ordinary == nil {
		return nil
	}
	s.ordinary.Close()
	return s.conn.Run("DROP KEYSPACE IF EXISTS "+s.keyspace+"_a", "DROP KEYSPACE IF EXISTS "+s.keyspace+"_b")
}

// movingThreshold is a bound on timestamps, which follows the clock.
var movingThreshold = regexp.MustCompile(`(allowable \w+ threshold) \d+`)

// guardedAnswerOf adds the guardrails' warnings to an answer, before its rows.
func guardedAnswerOf(step *Step, said *probe.Answer) Answer {
	// Cassandra takes the columns of a JSON row in the order of their hashes, so any of them may be the first to be refused.
	if answerOf(said).isGuardrail() && strings.Contains(step.Text, "INTO t JSON") {
		return Answer{invalid + ": Guardrail refused a JSON row"}
	}
	var warnings Answer
	for _, warning := range said.Warnings {
		if strings.HasPrefix(warning, "Guardrail ") {
			warnings = append(warnings, warningPrefix+escape(warning))
		}
	}
	slices.Sort(warnings)
	lines := answerOf(said)
	lines = slices.Concat(lines.metadata(), warnings, lines.rows())
	for i, line := range lines {
		lines[i] = strings.TrimSpace(movingThreshold.ReplaceAllString(line, "$1 N"))
	}
	return lines
}

// isGuardrail reports whether the answer is a guardrail's refusal.
func (a Answer) isGuardrail() bool {
	return a.is(invalid, "Guardrail ")
}

var violated = regexp.MustCompile(`Guardrail (\w+) violated`)

// guardrails names those that warned, and the one that refused.
func (a Answer) guardrails() (names []string) {
	for i, line := range a.metadata() {
		switch found := violated.FindStringSubmatch(line); {
		case found == nil:
		case a.failed() && i == 0:
			names = append(names, found[1]+" refused")
		case !a.isGuardrail():
			names = append(names, found[1]+" warned")
		}
	}
	return names
}

// GenerateGuarded returns the guarded case for a seed: the usual statements, and between them others that
// aim at the guardrails.
func GenerateGuarded(seed uint64, shape Shape) *Case {
	shape.Statements = shape.Statements * 2 / 3
	usual := Generate(seed, shape)
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), protocol: max(usual.Protocol, 4)} // 3 has no warnings
	g.createTargets()
	for _, step := range usual.Steps {
		// Cassandra leaves a term out of an index if no guardrail has kept it out of the table. So no index meets older rows,
		// or a superuser's. The rest of the case needs its schema, so a guardrail seldom gets to refuse that.
		if step.Kind == "create index" && !g.hasDerived {
			g.hasDerived = true
			g.emit("truncate", "TRUNCATE t")
			g.steps[len(g.steps)-1].Superuser = true
		}
		step.Superuser = step.isSchema() && g.chance(70) || step.isSelect() && g.chance(5)
		g.steps = append(g.steps, step)
		g.second = step.Second
		if g.chance(50) {
			pick(g, g.aimAtSchema, g.aimAtRead, g.aimAtRead, g.aimAtWrite, g.aimAtWrite)()
			g.steps[len(g.steps)-1].Superuser = g.chance(8)
		}
	}
	g.aimAtReplicas()
	return &Case{Seed: seed, Protocol: g.protocol, Guarded: true, Steps: g.steps}
}

// createTargets makes the tables at which statements are aimed.
func (g *generator) createTargets() {
	const columns = " (k int, j int, c int, d int, s int STATIC, v text, w int, x int, l list<text>, e set<text>, m map<text, text>, " +
		"f frozen<list<text>>, PRIMARY KEY ((k, j), c, d))"
	for _, text := range []string{
		"CREATE TABLE g" + columns, "CREATE INDEX gx ON g (x) USING 'sai'", "CREATE TABLE h (k int PRIMARY KEY, a int, b int, c int)",
		"CREATE TYPE u (a int)",
	} {
		g.emit(strings.ToLower(strings.Join(strings.Fields(text)[:2], " ")), text)
		g.steps[len(g.steps)-1].Superuser = true
	}
}

func (g *generator) aimAtSchema() {
	name, other := pick(g, "a", "b", "c"), ownKeyspace+pick(g, "_a", "_b")
	ifAbsent, ifPresent := g.maybe(30, "IF NOT EXISTS "), g.maybe(30, "IF EXISTS ")
	switch g.IntN(16) {
	case 0:
		g.emit("create keyspace", "CREATE KEYSPACE "+ifAbsent+other+" WITH "+g.guardedReplication())
	case 1:
		g.emit("alter keyspace", "ALTER KEYSPACE "+ifPresent+other+" WITH "+pick(g, g.guardedReplication(), "durable_writes = true"))
	case 2:
		g.emit("drop keyspace", "DROP KEYSPACE "+ifPresent+other)
	case 3, 4, 5:
		g.emit("create table", fmt.Sprintf("CREATE TABLE %st%s (k int PRIMARY KEY, %s) WITH %s%s", ifAbsent, name,
			g.guardedColumns(pick(g, 1, 2, 5, 14)), g.guardedProperties(), g.maybe(10, " AND COMPACT STORAGE")))
	case 6:
		g.emit("alter table", "ALTER TABLE "+ifPresent+"t"+name+" WITH "+g.guardedProperties())
	case 7:
		g.emit("alter table", "ALTER TABLE "+ifPresent+"t"+name+pick(g, " DROP IF EXISTS n0", " RENAME k TO kk",
			" ADD "+ifAbsent+"("+g.guardedColumns(pick(g, 1, 6, 14))+")"))
	case 8:
		g.emit("drop table", "DROP TABLE "+ifPresent+"t"+name)
	case 9:
		g.emit("truncate", "TRUNCATE "+pick(g, "t"+name, "v"+name))
	case 10:
		g.emit("create type", "CREATE TYPE "+ifAbsent+"y"+name+" ("+g.guardedColumns(pick(g, 1, 3, 6))+")")
	case 11:
		g.emit("alter type", fmt.Sprintf("ALTER TYPE %s ADD %sz%d %s", pick(g, "u", "y"+name), ifAbsent, g.IntN(9), g.guardedType()))
	case 12, 13:
		g.emit("create index", "CREATE INDEX "+pick(g, "IF NOT EXISTS ", "IF NOT EXISTS j"+name+" ")+"ON h ("+pick(g, name, "z")+")"+
			g.maybe(50, " USING 'sai'"))
	case 14:
		g.emit("create view", fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS v%s AS SELECT * FROM h WHERE k IS NOT NULL AND "+
			"%[1]s IS NOT NULL PRIMARY KEY (%[1]s, k) WITH %s", name, g.guardedProperties()))
	default:
		g.emit("alter view", "ALTER MATERIALIZED VIEW "+ifPresent+"v"+name+" WITH "+g.guardedProperties())
	}
}

func (g *generator) guardedReplication() string {
	class := pick(g, "SimpleStrategy", "org.apache.cassandra.locator.SimpleStrategy", "NetworkTopologyStrategy")
	return fmt.Sprintf("replication = {'class': '%s', 'replication_factor': %d}", class, g.IntN(6))
}

func (g *generator) guardedType() string {
	vector := fmt.Sprintf("vector<float, %d>", pick(g, 2, 3, 9))
	return pick(g, "int", "text", vector, "frozen<list<"+vector+">>", "tuple<int, "+vector+">", "vector<"+vector+", 2>")
}

// guardedColumns has at most one vector, for Cassandra judges a table's columns in no fixed order.
func (g *generator) guardedColumns(count int) string {
	columns := []string{"n0 " + g.guardedType()}
	for i := 1; i < count; i++ {
		columns = append(columns, fmt.Sprintf("n%d int", i))
	}
	return commas(columns)
}

func (g *generator) guardedProperties() string {
	if g.chance(15) { // Cassandra may fail when it ignores one property of several
		return pick(g, "read_repair = 'NONE'", "crc_check_chance = 0.5")
	}
	properties := []string{
		"comment = 'c'", "gc_grace_seconds = 100", "speculative_retry = '10ms'",
		pick(g, "min_index_interval = 64", "caching = {'keys': 'NONE'}"), "compression = {'enabled': false}",
		"compaction = {'class': 'TimeWindowCompactionStrategy'}", pick(g, "default_time_to_live = 0", "default_time_to_live = 900"),
	}
	g.Shuffle(len(properties), func(i, j int) { properties[i], properties[j] = properties[j], properties[i] })
	return strings.Join(properties[:1+g.IntN(3)], " AND ")
}

// guardedKey restricts a column by =, or by an IN that may repeat itself.
func (g *generator) guardedKey(name string, percentIn int) string {
	small := func() string { return g.number(g.IntN(3)) }
	if g.chance(percentIn) {
		return name + " IN (" + g.several(pick(g, 1, 2, 2, 2), 3, ", ", small) + ")"
	}
	return name + " = " + small()
}

func (g *generator) guardedKeys(percentIn int, names ...string) string {
	relations := make([]string, len(names))
	for i, name := range names {
		relations[i] = g.guardedKey(name, percentIn)
	}
	return strings.Join(relations, " AND ")
}

// atLevel gives the last statement one of the levels.
func (g *generator) atLevel(levels ...string) { g.steps[len(g.steps)-1].Level = pick(g, levels...) }

func (g *generator) aimAtRead() {
	var clause string
	switch g.IntN(6) {
	case 0, 1, 2:
		clause = "g WHERE " + g.guardedKeys(40, []string{"k", "j", "c", "d"}[:2+g.IntN(3)]...) + g.maybe(10, " GROUP BY k, j")
	case 3:
		clause = "g WHERE " + g.maybe(50, g.guardedKeys(0, "k", "j")+" AND ") + pick(g, "x = 1", "x > 0 AND w = 1", "w = 1")
	case 4:
		clause = pick(g, "g", "g", "g WHERE k = 1 AND j IN ()", "g WHERE k = 1 AND j = 1 AND c IN ()")
	default:
		clause = "system.local WHERE key " + pick(g, "= 'none'", "IN ('a', 'b')")
	}
	selectors := pick(g, "*", "*", "count(*)")
	if selectors == "*" && strings.HasPrefix(clause, "system") { // whose columns are not the same on both
		selectors = "key"
	}
	clause += g.maybe(30, fmt.Sprint(" LIMIT ", pick(g, 1, 3, 7, 8))) + g.maybe(30, " ALLOW FILTERING")
	g.emit(kindSelect, "SELECT "+selectors+" FROM "+clause)
	g.atLevel("", "", "", "ALL", "QUORUM", "LOCAL_ONE", "LOCAL_QUORUM")
}

// aimAtReplicas ends a case with filters that two replicas must answer. One node cannot, but a guardrail speaks first.
func (g *generator) aimAtReplicas() {
	g.emit("alter keyspace", "ALTER KEYSPACE "+ownKeyspace+" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}")
	g.steps[len(g.steps)-1].Superuser = true
	for range 12 {
		relations := []string{"k = 1 AND j = 1", "c = 1", "d = 1", "s = 1", "x = 1", "w > 1 AND w < 5", "v = 'a'"}
		g.Shuffle(len(relations), func(i, j int) { relations[i], relations[j] = relations[j], relations[i] })
		g.emit(kindSelect, "SELECT * FROM g WHERE "+strings.Join(relations[:1+g.IntN(3)], " AND ")+" ALLOW FILTERING")
		g.steps[len(g.steps)-1].PageSize = 0
		g.atLevel("QUORUM", "QUORUM", "")
	}
}

func (g *generator) aimAtWrite() {
	text := func() string { return "'" + strings.Repeat(pick(g, "a", "b", "c"), pick(g, 1, 1, 2, 20, 21, 61)) + "'" }
	texts := func() string { return g.several(0, pick(g, 2, 4), ", ", text) }
	keys := 0 // which of two entries with one key Cassandra keeps is a matter of chance
	entry := func() string {
		keys++
		return fmt.Sprintf("'%d%s: %s", keys, text()[1:], text())
	}
	assignments := []string{
		"v = " + text(), "f = [" + texts() + "]", "x = 1", "w = 1",
		pick(g, "l = ["+texts()+"]", "l = l + ["+texts()+"]", "l = l - ["+texts()+"]", "l = ["+text()+"] + l", "l[0] = "+text()),
		pick(g, "e = {"+texts()+"}", "e = e + {"+texts()+"}", "e = e - {"+texts()+"}"),
		pick(g, "m = m + {"+g.several(1, 4, ", ", entry)+"}", "m["+text()+"] = "+text(), "m["+text()+"] = null"),
	}
	g.Shuffle(len(assignments), func(i, j int) { assignments[i], assignments[j] = assignments[j], assignments[i] })
	set := " SET " + commas(assignments[:1+g.IntN(3)]) + " WHERE "
	// The last two are in the years 2096 and 2286.
	using := " USING TIMESTAMP " + pick(g, "5", "4000000000000000", "9999999999999999")
	switch g.IntN(8) {
	case 0:
		g.emit("update", "UPDATE h"+using+" SET a = 1 WHERE k = 1")
	case 1:
		g.emit("batch", "BEGIN BATCH"+pick(g, using+" UPDATE h", " UPDATE h"+using, " UPDATE h")+" SET a = 1 WHERE k = 1 APPLY BATCH")
	case 2:
		g.emit("delete", "DELETE "+pick(g, "", "l[0] ", "m["+text()+"] ")+"FROM g WHERE "+g.guardedKeys(30, "k", "j", "c", "d"))
	case 3:
		g.emit("update", "UPDATE g"+set+g.guardedKeys(0, "k", "j", "c", "d")+" IF "+pick(g, "EXISTS", "w = null"))
	default:
		g.emit("update", "UPDATE g"+set+g.guardedKeys(15, "k", "j", "c", "d"))
	}
	g.atLevel("", "", "", "", "ALL", "QUORUM", "LOCAL_ONE")
}
