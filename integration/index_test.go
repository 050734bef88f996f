package integration

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

type traceID []byte

func (t *traceID) Trace(id []byte) { *t = id }

// selectIDs returns the one int column of a query, and how many rows its trace says that the server read for it.
func selectIDs(t *testing.T, session *gocql.Session, statement string) (ids []int, rowsRead int) {
	t.Helper()
	var trace traceID
	iter := session.Query(statement).Trace(&trace).Iter()
	for id := 0; iter.Scan(&id); {
		ids = append(ids, id)
	}
	must(t, iter.Close())
	iter = session.Query("SELECT activity FROM system_traces.events WHERE session_id = ?", []byte(trace)).Iter()
	for activity := ""; iter.Scan(&activity); {
		var rows int
		if _, err := fmt.Sscanf(activity, "Read %d live rows", &rows); err == nil {
			rowsRead += rows
		}
	}
	must(t, iter.Close())
	return ids, rowsRead
}

func insertAll(t *testing.T, session *gocql.Session, count int, statement func(i int) string) {
	t.Helper()
	for first := 0; first < count; first += 10 {
		batch := session.NewBatch(gocql.UnloggedBatch)
		for i := first; i < min(first+10, count); i++ {
			batch.Query(statement(i))
		}
		must(t, session.ExecuteBatch(batch))
	}
}

func promptly(c *gocql.ClusterConfig) { c.WriteCoalesceWaitTime = 0 }

func TestEveryKindOfIndexReadsOnlyWhatMatches(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"", " USING 'sai'"} {
		session := openKeyspace(t, startNode(t, node.Config{}).Addr(), promptly)
		execute(t, session, "CREATE TABLE t (p int, q int, c int, s int static, v int, x text, l list<int>, "+
			"m map<int, int>, f frozen<set<int>>, PRIMARY KEY ((p, q), c))")
		insertAll(t, session, 300, func(i int) string {
			return strings.ReplaceAll("INSERT INTO t (p, q, c, s, v, x, l, m, f) "+
				"VALUES (#, #, #, #, #, 'Name#', [#, -1], {#: #}, {#})", "#", fmt.Sprint(i))
		})
		relations := map[string]string{
			"q": "q = 7", "c": "c = 7", "s": "s = 7", "v": "v = 7", "l": "l CONTAINS 7", "KEYS(m)": "m CONTAINS KEY 7",
			"VALUES(m)": "m CONTAINS 7", "ENTRIES(m)": "m[7] = 7", "FULL(f)": "f = {7}",
		}
		for target := range relations {
			execute(t, session, "CREATE INDEX ON t ("+target+")"+class)
		}
		if class != "" {
			execute(t, session, "CREATE INDEX ON t (x) USING 'sai' WITH OPTIONS = {'case_sensitive': false}")
			relations["text"], relations["range"] = "x = 'NAME7'", "v > 6 AND v < 8"
			relations["several"] = "l CONTAINS -1 AND c >= 0 AND v = 7"
		}
		for _, relation := range relations {
			if ids, read := selectIDs(t, session, "SELECT p FROM t WHERE "+relation); !slices.Equal(ids, []int{7}) || read != 1 {
				t.Errorf("%s%s: got %v, by reading %d rows", relation, class, ids, read)
			}
		}
	}
}

func TestALargeVectorSearchGivesTheExactAnswerFromFewRows(t *testing.T) {
	t.Parallel()
	const rows = 12_000
	random, points := rand.New(rand.NewPCG(1, 2)), make([][3]float32, rows)
	literal := func(p [3]float32) string { return fmt.Sprintf("[%f, %f, %f]", p[0], p[1], p[2]) }
	config := node.Config{Clock: new(clock.Clock)}
	session := openKeyspace(t, startNode(t, config).Addr(), promptly)
	execute(t, session, "CREATE TABLE t (p int, id int, fifth int, v vector<float, 3>, PRIMARY KEY (p, id))")
	execute(t, session, "CREATE INDEX ON t (v) USING 'sai' WITH OPTIONS = {'similarity_function': 'euclidean'}")
	execute(t, session, "CREATE INDEX ON t (fifth) USING 'sai'")
	execute(t, session, "CREATE INDEX ON t (id) USING 'sai'")
	insertAll(t, session, rows, func(id int) string {
		points[id] = [3]float32{float32(id) / rows, random.Float32(), random.Float32()}
		return fmt.Sprintf("INSERT INTO t (p, id, fifth, v) VALUES (%d, %d, %d, %s)", id%100, id, id%5, literal(points[id]))
	})

	sought, ranking := [3]float32{0.1, 0.5, 0.5}, random.Perm(rows)
	distance := func(id int) (square float32) {
		for i, component := range points[id] {
			square += (component - sought[i]) * (component - sought[i])
		}
		return square
	}
	slices.SortFunc(ranking, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	search := func(where string, limit int) ([]int, int) {
		return selectIDs(t, session, fmt.Sprintf("SELECT id FROM t %s ORDER BY v ANN OF %s LIMIT %d", where, literal(sought), limit))
	}
	check := func(where string, passes func(id int) bool, limit, mostRead int) {
		t.Helper()
		want := slices.DeleteFunc(slices.Clone(ranking), func(id int) bool { return !passes(id) })
		if got, read := search(where, limit); !slices.Equal(got, want[:min(limit, len(want))]) || read > mostRead {
			t.Errorf("%q, limit %d: got %v by reading %d rows, want %v", where, limit, got, read, want[:min(limit, len(want))])
		}
	}
	// On a slow machine the first searches read the table, while the index is built.
	for deadline, read := time.Now().Add(patience), rows; read == rows && time.Now().Before(deadline); {
		_, read = search("", 1)
	}
	all := func(int) bool { return true }
	check("", all, 1, 10)
	check("", all, 10, 25)
	check("", all, 200, 320)
	check("WHERE fifth = 2", func(id int) bool { return id%5 == 2 }, 10, 500)
	check("WHERE id > 11990", func(id int) bool { return id > 11990 }, 20, 9)
	check("WHERE id > 9000", func(id int) bool { return id > 9000 }, 10, rows) // all far from what is sought
	check("WHERE p = 3", func(id int) bool { return id%100 == 3 }, 10, rows/100)

	for i, change := range []string{
		"DELETE FROM t", "DELETE v FROM t", "UPDATE t SET v = [9, 9, 9]", "UPDATE t USING TTL 100 SET v = " + literal(sought),
	} {
		execute(t, session, change+" WHERE p = ? AND id = ?", ranking[i]%100, ranking[i])
	}
	ranking = ranking[3:]
	check("", all, 10, 25)
	config.Clock.Advance(101 * time.Second)
	ranking = ranking[1:]
	check("", all, 10, 25)

	execute(t, session, "TRUNCATE t")
	execute(t, session, "INSERT INTO t (p, id, v) VALUES (0, 0, [5, 5, 5])")
	ranking = []int{0}
	check("", all, 10, 1)
}

// The refusals and the warnings to ann are those of Cassandra 5.0.9.
func TestALongValueInAStorageAttachedIndexMeetsItsGuardrail(t *testing.T) {
	t.Parallel()
	address, root := protectedServer(t)
	root.run("CREATE TABLE ks.long (k int PRIMARY KEY, v text, folded text, pair tuple<text>, m map<text, text>)",
		"CREATE INDEX ON ks.long (v) USING 'sai'", "CREATE INDEX ON ks.long (pair) USING 'sai'",
		"CREATE INDEX ON ks.long (folded) USING 'sai' WITH OPTIONS = {'ascii': true}",
		"CREATE INDEX ON ks.long (entries(m)) USING 'sai'", "GRANT MODIFY ON ks.long TO ann")
	ann := logIn(t, address, "ann", "secret")
	for _, c := range []struct {
		client *rawClient
		set    string
		length int
		want   string
	}{
		{ann, "v = '%s'", 512, "VOID []"},
		{ann, "v = '%s'", 513, "[Guardrail sai_string_term_size violated: Value of column 'v' has size 1026, this exceeds the warning"},
		{ann, "v = '%s'", 4096, "size 8192, this exceeds the warning threshold of 1024.]"},
		{ann, "v = '%s'", 4097, "size 8194, this exceeds the failure threshold of 8192."},
		{ann, "folded = '%s'", 1024, "VOID []"},
		{ann, "pair = ('%s')", 4500, "sai_frozen_term_size violated: Value of column 'pair' has size 9004, this exceeds the failure"},
		{ann, "m['a'] = '%s'", 750, "sai_string_term_size violated: Value of column 'm' has size 1507, this exceeds the warning"},
		{ann, "m['%s'] = null", 4500, "VOID []"},
		{root, "v = '%s'", 4096, "VOID []"},
		{root, "v = '%s'", 4097, "VOID [Value of column 'v' has size 8194. Cassandra leaves"},
	} {
		statement := fmt.Sprintf("UPDATE ks.long SET "+c.set+" WHERE k = 1", strings.Repeat("é", c.length))
		c.client.write(c.client.encode(1, rawQuery(statement)))
		reply := c.client.receive().Body
		if got := fmt.Sprint(reply.Message, " ", reply.Warnings); !strings.Contains(got, c.want) {
			t.Errorf("%s, of %d letters: got %s, want %s", c.set, c.length, got, c.want)
		}
	}
}
