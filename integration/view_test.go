package integration

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

// definedView is a view of t. Its key columns that the filter leaves free are only required not to be null.
type definedView struct{ name, columns, key, filter string }

// selection gives each row as one text. Write times are part of it, since a view must keep those of its base.
func (v definedView) selection(added bool) string {
	columns := v.columns
	if columns == "*" {
		if columns = "p, a, b, v, w, writetime(w), s, l, m"; added {
			columns += ", added"
		}
	}
	return "SELECT JSON " + columns
}

func (v definedView) definition() string {
	var relations []string
	for _, column := range regexp.MustCompile(`\w+`).FindAllString(v.key, -1) {
		if !regexp.MustCompile(`\b` + column + `\b`).MatchString(v.filter) {
			relations = append(relations, column+" IS NOT NULL")
		}
	}
	if v.filter != "" {
		relations = append(relations, v.filter)
	}
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS SELECT %s FROM t WHERE %s PRIMARY KEY (%s)",
		v.name, v.columns, strings.Join(relations, " AND "), v.key)
}

// query is what follows FROM in the query that defines the view. No value is negative, so v >= 0 says that v is not null.
func (v definedView) query() string {
	relations := slices.DeleteFunc([]string{v.filter}, func(relation string) bool { return relation == "" })
	if strings.Contains(v.key, "v") {
		relations = append(relations, "v >= 0")
	}
	if len(relations) == 0 {
		return "t"
	}
	return "t WHERE " + strings.Join(relations, " AND ") + " ALLOW FILTERING"
}

func sortedTexts(t *testing.T, session *gocql.Session, statement string) (texts []string) {
	t.Helper()
	iter := session.Query(statement).Iter()
	for text := ""; iter.Scan(&text); {
		texts = append(texts, text)
	}
	must(t, iter.Close())
	slices.Sort(texts)
	return texts
}

// randomViewWrite has times from a window that moves on slowly, so writes tie and arrive out of order.
func randomViewWrite(random *rand.Rand, step int, added bool) string {
	const row = " WHERE p = # AND a = # AND b = #"
	kinds := []string{
		"INSERT INTO t (p, a, b) VALUES (#, #, #) @ ~",
		"INSERT INTO t (p, a, b, v, w) VALUES (#, #, #, #, #) @ ~",
		"INSERT INTO t (p, a, b, v, w, s, m) VALUES (#, #, #, #, null, {#}, {#: #}) @ ~",
		"UPDATE t @ ~ SET v = #" + row,
		"UPDATE t @ ~ SET v = #, w = # WHERE p IN (#, #) AND a = # AND b IN (#, #)",
		"UPDATE t @ ~ SET w = #" + row,
		"UPDATE t @ ~ SET s = s + {#}, l = l + [#], m[#] = #" + row,
		"UPDATE t @ ~ SET s = s - {#}, l = [#], m = {}" + row,
		"DELETE v FROM t @" + row,
		"DELETE w, m[#], l FROM t @" + row,
		"DELETE FROM t @" + row,
		[]string{
			"DELETE FROM t @ WHERE p = #",
			"DELETE FROM t @ WHERE p = # AND a = # AND b >= #",
			"DELETE FROM t @ WHERE p = # AND a > # AND a <= #",
		}[random.IntN(3)],
	}
	if added {
		kinds = append(kinds, "UPDATE t @ ~ SET added = #"+row)
	}
	var statement strings.Builder
	for _, r := range kinds[random.IntN(len(kinds))] {
		switch r {
		case '#':
			fmt.Fprint(&statement, random.IntN(3))
		case '@':
			fmt.Fprint(&statement, "USING TIMESTAMP ", step/5+random.IntN(8))
		case '~': // the real clock moves too, but never near the end of one of these
			fmt.Fprint(&statement, "AND TTL ", []int{0, 0, 500, 1500}[random.IntN(4)])
		default:
			statement.WriteRune(r)
		}
	}
	return statement.String()
}

// The engine's property test checks views against a model. This one adds what CQL does on the way there.
func TestAViewEqualsItsQuery(t *testing.T) {
	t.Parallel()
	const seeds, steps = 4, 120
	views := []definedView{
		{"by_value", "*", "v, p, a, b", ""},
		{"reordered", "*", "(b, a), p", ""},
		{"keys_only", "p, a, b", "a, b, p", ""},
		{"filtered", "p, a, b, v, m", "(p, v), b, a", "a IN (0, 2) AND b > 0"},
		{"one_partition", "p, a, b, w", "b, p, a", "p = 1"},
	}
	rowsSeen := map[string]int{}
	for seed := range uint64(seeds) {
		random, config := rand.New(rand.NewPCG(seed, 0)), node.Config{Clock: new(clock.Clock)}
		session := openKeyspace(t, startNode(t, config).Addr(), promptly)
		execute(t, session, "CREATE TABLE t (p int, a int, b int, v int, w int, s set<int>, l list<int>, m map<int, int>, "+
			"PRIMARY KEY (p, a, b)) WITH CLUSTERING ORDER BY (a DESC, b ASC)")
		created, alteredAt := 0, random.IntN(steps)
		for step := range steps {
			added := step >= alteredAt
			if step == alteredAt {
				execute(t, session, "ALTER TABLE t ADD added int")
			}
			if step%10 == 0 && created < len(views) { // all but the first over existing data
				execute(t, session, views[created].definition())
				created++
			}
			statement := randomViewWrite(random, step, added)
			switch n := random.IntN(100); {
			case n < 1:
				statement = "TRUNCATE t"
			case n < 5:
				config.Clock.Advance(1000 * time.Second)
			case n < 40:
				statement = "BEGIN BATCH " + statement + "; " + randomViewWrite(random, step, added) + "; APPLY BATCH"
			}
			execute(t, session, statement)
			for _, view := range views[:created] {
				want := sortedTexts(t, session, view.selection(added)+" FROM "+view.query())
				if got := sortedTexts(t, session, view.selection(added)+" FROM "+view.name); !slices.Equal(got, want) {
					t.Fatalf("seed %d, step %d: %s after %s\ngot  %q\nwant %q", seed, step, view.name, statement, got, want)
				}
				rowsSeen[view.name] += len(want)
			}
		}
		views = append(views[1:], views[0])
	}
	for name, rows := range rowsSeen {
		if rows < seeds*steps {
			t.Errorf("%s had only %d rows in all, too few to show much", name, rows)
		}
	}
}

func TestAViewIsPagedPastKeysThatNoTableCouldHave(t *testing.T) {
	t.Parallel()
	session := openKeyspace(t, startNode(t, node.Config{}).Addr(), promptly, func(c *gocql.ClusterConfig) { c.PageSize = 1 })
	execute(t, session, "CREATE TABLE t (p text, c text, v text, PRIMARY KEY (p, c))")
	execute(t, session, definedView{name: "empty_key", columns: "*", key: "v, p, c"}.definition())
	execute(t, session, definedView{name: "long_key", columns: "*", key: "(v, p), c"}.definition())
	long := strings.Repeat("x", 40_000)
	for c, row := range [][2]string{{"a", ""}, {"b", ""}, {long, long}, {"a", "a"}} {
		execute(t, session, "INSERT INTO t (p, c, v) VALUES (?, ?, ?)", row[0], fmt.Sprint(c), row[1])
	}
	for _, view := range []string{"empty_key", "long_key"} {
		same(t, sortedTexts(t, session, "SELECT c FROM "+view), []string{"0", "1", "2", "3"})
	}
}

func TestALargeBuildIsReportedOnlyWhenComplete(t *testing.T) {
	t.Parallel()
	const rows = 30_000
	session := openKeyspace(t, startNode(t, node.Config{}).Addr(), promptly)
	execute(t, session, "CREATE TABLE t (p int, c int, v int, PRIMARY KEY (p, c))")
	insertAll(t, session, rows, func(i int) string { return fmt.Sprintf("INSERT INTO t (p, c, v) VALUES (%d, %d, %[2]d)", i/10, i) })
	await := func(statement, want string) {
		t.Helper()
		for deadline := time.Now().Add(patience); !slices.Contains(sortedTexts(t, session, statement), want); {
			if time.Now().After(deadline) {
				t.Fatalf("%s never gave %s", statement, want)
			}
		}
	}

	for name, report := range map[string][2]string{
		"listed":    {"SELECT view_name FROM system.built_views", "listed"},
		"succeeded": {"SELECT status FROM system_distributed.view_build_status", "SUCCESS"},
	} {
		execute(t, session, definedView{name: name, columns: "*", key: "v, p, c"}.definition())
		await(report[0], report[1])
		same(t, sortedTexts(t, session, "SELECT CAST(count(*) AS text) FROM "+name), []string{fmt.Sprint(rows)})
		same(t, sortedTexts(t, session, "SELECT view_name FROM system.view_builds_in_progress"), []string(nil))
		execute(t, session, "DROP MATERIALIZED VIEW "+name)
	}

	execute(t, session, "CREATE INDEX by_v ON t (v)")
	await(`SELECT index_name FROM system."IndexInfo"`, "by_v")
	if ids, read := selectIDs(t, session, "SELECT c FROM t WHERE v = 7"); !slices.Equal(ids, []int{7}) || read != 1 {
		t.Errorf("got %v, by reading %d rows", ids, read)
	}
}
