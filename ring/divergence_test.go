package ring_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/cassd/cassd/internal/protocol"
)

var divergences = flag.Int("divergences", 6, "how many seeds TestDisagreeingReplicas tries")

const divergenceSchema = `CREATE TABLE t (k int, c int, d int, s int STATIC, a int, b int, tags set<int>, w text,
	PRIMARY KEY (k, c, d)) WITH read_repair = '%[1]s';
	CREATE CUSTOM INDEX ON t (w) USING 'org.apache.cassandra.index.sasi.SASIIndex' WITH OPTIONS = {'mode': 'CONTAINS', 'analyzed': 'true'};
	CREATE INDEX ON t (a) USING 'sai'; CREATE INDEX ON t (b) USING 'sai'; CREATE INDEX ON t (tags) USING 'sai'; CREATE INDEX ON t (s);
	CREATE TABLE u (k int, c int, a int, b int, PRIMARY KEY (k, c)) WITH read_repair = '%[1]s';
	CREATE MATERIALIZED VIEW by_a AS SELECT * FROM u WHERE k IS NOT NULL AND c IS NOT NULL AND a IS NOT NULL PRIMARY KEY (a, k, c);
	CREATE MATERIALIZED VIEW by_c AS SELECT k, c, b FROM u WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)`

// In these, %[1]d is a partition, %[2]d and %[3]d are clustering values, and %[4]d and %[5]d are others.
var (
	divergentWrites = []string{
		"INSERT INTO t (k, c, d, a, b) VALUES (%[1]d, %[2]d, %[3]d, %[4]d, %[5]d) USING TIMESTAMP %[6]d",
		"UPDATE t USING TIMESTAMP %[6]d SET a = %[4]d WHERE k = %[1]d AND c = %[2]d AND d IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)",
		"UPDATE t USING TIMESTAMP %[6]d SET b = %[5]d WHERE k = %[1]d AND c IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9) AND d = %[3]d",
		"UPDATE t USING TIMESTAMP %[6]d SET tags = tags + {%[4]d} WHERE k = %[1]d AND c = %[2]d AND d IN (0, 1, 2)",
		"UPDATE t USING TIMESTAMP %[6]d SET tags = {%[5]d}, a = null WHERE k = %[1]d AND c = %[2]d AND d = 1",
		"UPDATE t USING TIMESTAMP %[6]d SET w = 'x%[4]d y%[5]d' WHERE k = %[1]d AND c IN (%[2]d, %[3]d) AND d IN (0, 1, 2, 3)",
		"UPDATE t USING TIMESTAMP %[6]d SET s = %[4]d WHERE k = %[1]d",
		"DELETE FROM t USING TIMESTAMP %[6]d WHERE k = %[1]d AND c = %[2]d AND d IN (1, 3, 5, 7)",
		"DELETE FROM t USING TIMESTAMP %[6]d WHERE k = %[1]d AND c = %[2]d AND d > %[4]d AND d <= %[3]d",
		"DELETE FROM t USING TIMESTAMP %[6]d WHERE k = %[1]d AND (c, d) >= (%[2]d, %[4]d) AND (c, d) < (%[3]d, %[5]d)",
		"INSERT INTO u (k, c, a) VALUES (%[1]d, %[2]d, %[4]d) USING TIMESTAMP %[6]d",
		"UPDATE u USING TIMESTAMP %[6]d SET a = %[4]d WHERE k = %[1]d AND c IN (%[2]d, %[3]d)",
		"UPDATE u USING TIMESTAMP %[6]d SET b = %[5]d WHERE k = %[1]d AND c IN (%[2]d, %[3]d)",
		"DELETE a FROM u USING TIMESTAMP %[6]d WHERE k = %[1]d AND c = %[2]d",
		"DELETE FROM u USING TIMESTAMP %[6]d WHERE k = %[1]d AND c > %[2]d AND c < %[3]d",
	}
	rareWrites = []string{"DELETE FROM t USING TIMESTAMP %[6]d WHERE k = %[1]d", "DELETE FROM u USING TIMESTAMP %[6]d WHERE k = %[1]d"}

	divergentReads = []string{
		"SELECT * FROM t WHERE w LIKE 'x%[4]d y%[5]d'",
		"SELECT * FROM t WHERE w LIKE '%%%[4]d' AND a > %[5]d LIMIT 1%[2]d ALLOW FILTERING",
		"SELECT * FROM t LIMIT 1%[2]d%[3]d",
		"SELECT * FROM t WHERE k = %[1]d LIMIT 1%[2]d",
		"SELECT * FROM t WHERE k = %[1]d AND c <= %[2]d ORDER BY c DESC, d DESC",
		"SELECT * FROM t WHERE k IN (%[1]d, %[4]d, 99) AND c IN (%[2]d, %[3]d) AND d > %[5]d",
		"SELECT * FROM t WHERE token(k) > token(%[1]d) PER PARTITION LIMIT 2",
		"SELECT DISTINCT k, s FROM t WHERE token(k) <= token(%[1]d)",
		"SELECT k, c, count(*), max(a) FROM t WHERE token(k) >= token(%[1]d) GROUP BY k, c",
		"SELECT * FROM t WHERE d = %[3]d AND c > %[4]d LIMIT 9 ALLOW FILTERING",
		"SELECT * FROM t WHERE a = %[4]d",
		"SELECT * FROM t WHERE a = %[4]d AND b = %[5]d",
		"SELECT * FROM t WHERE a >= %[4]d AND b < %[5]d LIMIT 2%[2]d",
		"SELECT * FROM t WHERE k = %[1]d AND b = %[5]d",
		"SELECT * FROM t WHERE tags CONTAINS %[4]d AND tags CONTAINS %[5]d",
		"SELECT * FROM t WHERE s = %[4]d",
		"SELECT * FROM by_a WHERE a = %[4]d",
		"SELECT * FROM by_a WHERE a = %[4]d ORDER BY k DESC LIMIT 3",
		"SELECT * FROM by_c WHERE token(c) >= token(%[2]d)",
	}
)

func draw(random *rand.Rand, formats []string) string {
	// Write times are few, so that some tie, and do not follow the order of the writes.
	return fmt.Sprintf(formats[random.IntN(len(formats))],
		random.IntN(8), random.IntN(10), random.IntN(10), random.IntN(4), random.IntN(4), random.IntN(300))
}

// TestDisagreeingReplicas gives every write to a lone node too, and a different quorum of the ring's replicas each time.
// Any quorum must then answer as the lone node does, and so must any one replica after a repair.
func TestDisagreeingReplicas(t *testing.T) {
	for seed := range uint64(*divergences) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, seed, func(c *cluster) { diverge(c, seed) })
		})
	}
}

func diverge(c *cluster, seed uint64) {
	random, apart := rand.New(rand.NewPCG(seed, 0)), &cluster{t: c.t, world: c.world}
	nodes, lone := c.form([]string{"dc", "dc", "dc", "dc", "dc"}[:3+seed%3]...), apart.add("dc")
	lone.seeds = nil
	lone.start()
	defer lone.crash()
	for _, node := range []*site{lone, nodes[0]} {
		node.member()
		node.define(simple(3), fmt.Sprintf(divergenceSchema, []string{"NONE", "BLOCKING"}[seed%2]))
	}
	eachQuorum := func(work func(through *site)) {
		for i, absent := range nodes {
			absent.isolate()
			through := nodes[(i+1+random.IntN(len(nodes)-1))%len(nodes)]
			work(through)
			c.must(through.member().LoseHints())
			c.heal()
		}
	}
	eachQuorum(func(through *site) {
		for i := range 150 {
			formats := divergentWrites
			if i%75 == 0 {
				formats = rareWrites
			}
			statement := draw(random, formats)
			lone.run(protocol.One, "%s", statement)
			through.run(protocol.Quorum, "%s", statement)
			time.Sleep(10 * time.Millisecond) // so that the moments of deletions differ
		}
	})
	nonEmpty := 0
	compare := func(through *site, level protocol.Consistency) {
		for range 40 {
			statement, pageSize := draw(random, divergentReads), []int{0, 1, 3, 20}[random.IntN(4)]
			got, err := through.page(protocol.Options{Consistency: level, PageSize: pageSize}, statement)
			want := lone.run(protocol.One, "%s", statement)
			if nonEmpty += min(len(want), 1); err != nil || !reflect.DeepEqual(got, want) {
				c.t.Fatalf("%s at %s in pages of %d: %v\ngot  %x\nwant %x", statement, level, pageSize, err, got, want)
			}
		}
	}
	eachQuorum(func(through *site) { compare(through, protocol.Quorum) })
	compare(nodes[0], protocol.All)
	c.repairAll()
	c.expectEqualReplicas("t")
	c.expectEqualReplicas("u")
	for _, node := range nodes {
		compare(node, protocol.One)
	}
	if nonEmpty < 40*len(nodes) {
		c.t.Errorf("only %d answers had rows", nonEmpty)
	}
}
