package integration

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cassdtest"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/server/node"
	"github.com/cassd/cassd/tools/datacopy"
)

// startCopyOf gives both servers the keyspace ks, and the source alone the statements.
func startCopyOf(t *testing.T, statements ...string) copyPair {
	t.Helper()
	t.Parallel()
	from, to := startNode(t, node.Config{TestControls: true}).Addr(), startNode(t, node.Config{TestControls: true}).Addr()
	p := copyPair{t, client.Config{Address: from}, client.Config{Address: to}, openKeyspace(t, from), openKeyspace(t, to)}
	executeAll(t, p.source, statements...)
	return p
}

func (p copyPair) fromCassandra() copyPair {
	p.from.Address = startRelay(p.t, p.from.Address, asCassandra)
	return p
}

func (p copyPair) toCassandra() copyPair {
	p.to.Address = startRelay(p.t, p.to.Address, asCassandra)
	return p
}

func (p copyPair) advance(by string) {
	for _, session := range []*gocql.Session{p.source, p.target} {
		execute(p.t, session, "UPDATE system_cassd.control SET value = ? WHERE name = 'advance_clock'", by)
	}
}

func (p copyPair) answersAlike() {
	p.t.Helper()
	same(p.t, p.targetRows(), firstColumn(p.t, p.source, "SELECT JSON * FROM t"))
}

func (p copyPair) targetRows() string { return firstColumn(p.t, p.target, "SELECT JSON * FROM t") }

// eachKindOfSide runs a test between two cassds, and with each side showing only what Cassandra does.
func eachKindOfSide(t *testing.T, statements []string, test func(t *testing.T, p copyPair)) {
	t.Parallel()
	t.Run("cassd", func(t *testing.T) { test(t, startCopyOf(t, statements...)) })
	t.Run("from Cassandra", func(t *testing.T) { test(t, startCopyOf(t, statements...).fromCassandra()) })
	t.Run("to Cassandra", func(t *testing.T) { test(t, startCopyOf(t, statements...).toCassandra()) })
}

func TestCopyKeepsWhenEachRowEnds(t *testing.T) {
	statements := []string{"CREATE TABLE t (p int, c int, v int, PRIMARY KEY (p, c))"}
	for c := range 360 {
		p := c % 2 * c // one wide partition, and many small ones
		if ttl := []int{-1, 0, 500, 3000, 5000 + c, 7000}[c/2%6]; ttl >= 0 {
			statements = append(statements, fmt.Sprintf("INSERT INTO t (p, c) VALUES (%d, %d) USING TTL %d", p, c, ttl))
		}
		statements = append(statements, fmt.Sprintf("UPDATE t USING TTL %d SET v = 1 WHERE p = %d AND c = %d", 1000+c%7, p, c))
	}
	eachKindOfSide(t, statements, func(t *testing.T, p copyPair) {
		p.copies(datacopy.Options{Verify: true})
		for range 4 {
			p.answersAlike()
			p.advance("2000s")
		}
		same(t, firstColumn(t, p.target, "SELECT count(*) FROM t"), "60")
	})
}

func TestVerifyFindsRowsThatEndTooSoon(t *testing.T) {
	const table = "CREATE TABLE t (p int, c int, v int, PRIMARY KEY (p, c))"
	eachKindOfSide(t, []string{table}, func(t *testing.T, p copyPair) {
		execute(t, p.target, table)
		for c := range 100 {
			update := "UPDATE t USING TIMESTAMP 5 AND TTL 1000 SET v = 1 WHERE p = 1 AND c = ?"
			execute(t, p.source, "INSERT INTO t (p, c) VALUES (1, ?) USING TTL 9000", c)
			execute(t, p.source, update, c)
			execute(t, p.target, update, c)
		}
		differences, err := p.run(datacopy.Options{VerifyOnly: true})
		same(t, []any{errors.Is(err, datacopy.ErrDifferent), len(differences)}, []any{true, 100})
	})
}

func TestCopyCarriesMarkersExactly(t *testing.T) {
	p := startCopyOf(t, `CREATE TABLE t (k int PRIMARY KEY, "true" int)`, `UPDATE t SET "true" = 1 WHERE k = 1`,
		"INSERT INTO t (k) VALUES (2) USING TIMESTAMP 10", `UPDATE t USING TIMESTAMP 30 SET "true" = 1 WHERE k = 2`,
		"INSERT INTO t (k) VALUES (3) USING TTL 1000", `UPDATE t SET "true" = 1 WHERE k = 3`, `INSERT INTO t (k, "true") VALUES (4, 1)`)
	p.from.Address = startProxy(t, node.Config{}, p.from.Address).Addr()
	p.copies(datacopy.Options{Verify: true})
	p.answersAlike()
	execute(t, p.target, "INSERT INTO t (k) VALUES (3)")
	differences, _ := p.run(datacopy.Options{VerifyOnly: true})
	same(t, differences, []string{"ks.t WHERE k = 3: differs in the marker that INSERT leaves\n"})
	executeAll(t, p.target, "DELETE FROM t USING TIMESTAMP 20 WHERE k = 2", `DELETE "true" FROM t WHERE k IN (1, 2, 4)`)
	same(t, firstColumn(t, p.target, "SELECT k FROM t WHERE k IN (1, 2, 4)"), "4")
}

func TestCopySaysFirstThatCassandraShowsNoMarkers(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (k int PRIMARY KEY, v int)", "UPDATE t SET v = 1 WHERE k = 1")
	var hidden, shown logBuffer
	p.fromCassandra().copies(datacopy.Options{Log: &hidden})
	p.copies(datacopy.Options{Log: &shown})
	const notice = "The source does not show which rows were made by INSERT"
	same(t, []bool{strings.HasPrefix(hidden.String(), notice), strings.Contains(shown.String(), notice)}, []bool{true, false})
}

func TestMarkersAndDeletionsNeedThePermissionToSelect(t *testing.T) {
	t.Parallel()
	address := startNode(t, node.Config{Auth: true}).Addr()
	logIn(t, address, "cassandra", "cassandra").run(createKeyspace, "CREATE TABLE ks.t (k int PRIMARY KEY)",
		"CREATE ROLE ann WITH PASSWORD = 'ann' AND LOGIN = true")
	conn, err := client.Dial(t.Context(), client.Config{Address: address, Username: "ann", Password: "ann"})
	must(t, err)
	defer conn.Close()
	for _, alias := range []string{"cassd marker", "cassd deletions"} {
		_, err := conn.Tell(t.Context(), rawQuery(`SELECT (blob)null AS "`+alias+`" FROM ks.t WHERE k = 1`))
		expectPhrase(t, fmt.Sprint(err), "no SELECT permission")
	}
}

func randomChange(random *rand.Rand) string {
	partition := fmt.Sprintf(" WHERE p = %d", random.IntN(6))
	n, ttl := random.IntN(4), []int{0, 0, 500, 2500}[random.IntN(4)]
	row, update := fmt.Sprintf("%s AND c = %d", partition, random.IntN(5)), fmt.Sprintf("UPDATE t USING TTL %d SET ", ttl)
	changes := []string{
		"v = #", "v = null", "s = s + {#}", "s = s - {#}", "s = {#, 9}", "m[#] = 1", "m = m - {#}", "l = l + [#]", "l = [#] + l",
		"l = l - [#]", "l = [#, #]", "l = null", "u.a = #", "u.b = #", "u.a = null",
	}
	statements := []string{
		"DELETE FROM t" + row, "DELETE FROM t" + partition + " AND c > #", update + "st = st + {#}" + partition,
		fmt.Sprintf("INSERT INTO t (p, c) VALUES (%d, %d) USING TTL %d", random.IntN(6), random.IntN(5), ttl),
		[]string{"DELETE FROM t", "DELETE st[#] FROM t", "DELETE st FROM t"}[random.IntN(3)] + partition,
	}
	for _, change := range changes {
		statements = append(statements, update+change+row)
	}
	return strings.ReplaceAll(statements[random.IntN(len(statements))], "#", fmt.Sprint(n))
}

func TestEachCopyMakesTheTargetAnswerAsTheSourceDoes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := startCopyOf(t, "CREATE TYPE u (a int, b int)",
				"CREATE TABLE t (p int, c int, st set<int> STATIC, v int, s set<int>, m map<int, int>, l list<int>, u u, "+
					"PRIMARY KEY (p, c))")
			if seed%2 == 1 {
				p = p.toCassandra()
			}
			random := rand.New(rand.NewPCG(seed, 0))
			for range 6 {
				for range 100 {
					execute(t, p.source, randomChange(random))
				}
				p.advance("1000s")
				p.copies(datacopy.Options{Verify: true})
				p.answersAlike()
			}
			p.advance("3000s")
			p.answersAlike()
		})
	}
}

func TestLaterWritesOnTheTargetWin(t *testing.T) {
	statements := []string{"CREATE TABLE t (k int PRIMARY KEY, v int, w int, l list<int>)"}
	for k := range 5 {
		statements = append(statements, fmt.Sprintf("INSERT INTO t (k, v, l) VALUES (%d, 1, [1, 2]) USING TIMESTAMP 10", k))
	}
	eachKindOfSide(t, statements, func(t *testing.T, p copyPair) {
		p.copies(datacopy.Options{})
		executeAll(t, p.target, "UPDATE t USING TIMESTAMP 11 SET v = 0 WHERE k = 0", "UPDATE t SET w = 2 WHERE k = 1",
			"DELETE FROM t WHERE k = 2", "UPDATE t USING TIMESTAMP 11 SET l = [3] WHERE k = 3",
			"INSERT INTO t (k) VALUES (9) USING TIMESTAMP 1")
		before := p.targetRows()
		var log logBuffer
		p.copies(datacopy.Options{Log: &log})
		same(t, p.targetRows(), before)
		expectPhrase(t, log.String(), "a later write or deletion on the target wins in 4 rows")
	})
}

func TestCopyNamesWhatItCannotCarryBeforeItWrites(t *testing.T) {
	const values, counters = "CREATE TABLE t (k int PRIMARY KEY, v int, s set<int>)", "CREATE TABLE t (k int PRIMARY KEY, n counter)"
	const insert, count = "INSERT INTO t (k, v, s) VALUES (1, 1, {1}) USING TIMESTAMP 10", "UPDATE t SET n = n + 3 WHERE k = 1"
	t.Parallel()
	for name, c := range map[string]struct {
		table, source string
		target        []string
		phrase        string
	}{
		"another count":   {counters, count, []string{"UPDATE t SET n = n + 4000000 WHERE k = 1"}, "n is 4000000 on the target and 3 on"},
		"deleted counter": {counters, count, []string{count, "DELETE n FROM t WHERE k = 1"}, "discards the counter n"},
		"dropped column":  {values, insert, []string{"ALTER TABLE t DROP v", "ALTER TABLE t ADD v int"}, "discard the value of v"},
		"dropped set":     {values, insert, []string{"ALTER TABLE t DROP s", "ALTER TABLE t ADD s set<int>"}, "discard the value of s"},
		"a tie":           {values, insert, []string{"UPDATE t USING TIMESTAMP 10 SET v = 2 WHERE k = 1"}, "very same write time"},
		"an older value": {
			values, "INSERT INTO t (k) VALUES (1)", []string{"UPDATE t USING TIMESTAMP 1 SET v = 2 WHERE k = 1"}, "keep a value in v",
		},
		"an older INSERT": {
			values, "UPDATE t USING TTL 900 SET v = 1 WHERE k = 1", []string{"INSERT INTO t (k) VALUES (1) USING TIMESTAMP 1"},
			"an earlier INSERT",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := startCopyOf(t, "CREATE TABLE a (k int PRIMARY KEY)", c.table, c.source)
			executeAll(t, p.target, append([]string{c.table}, c.target...)...)
			before := p.targetRows()
			p.refuses(datacopy.Options{}, c.phrase)
			same(t, p.targetRows(), before)
			same(t, firstColumn(t, p.target, "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'ks'"), "t")
		})
	}
}

func TestCopyFailsIfCassandraDiscardsACounter(t *testing.T) {
	const table = "CREATE TABLE t (k int PRIMARY KEY, n counter)"
	p := startCopyOf(t, table, "UPDATE t SET n = n + 3 WHERE k = 1").toCassandra()
	executeAll(t, p.target, table, "DELETE n FROM t WHERE k = 1")
	p.refuses(datacopy.Options{OverwriteCounters: true}, "discards the counter n")
}

func TestCopyFailsIfADeletionThatIsNoLaterHidesAValue(t *testing.T) {
	const table = "CREATE TABLE t (k int PRIMARY KEY, v int)"
	p := startCopyOf(t, table, "INSERT INTO t (k, v) VALUES (1, 1) USING TIMESTAMP 10")
	executeAll(t, p.target, table, "DELETE v FROM t USING TIMESTAMP 10 WHERE k = 1")
	p.refuses(datacopy.Options{}, "a deletion of the very same write time")
}

func TestCopyChangesOnlyItsOwnCountersUnlessTold(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (k int PRIMARY KEY, n counter)", "UPDATE t SET n = n + 3 WHERE k = 1")
	options := datacopy.Options{ResumeFile: filepath.Join(t.TempDir(), "resume")}
	stopped := func() {
		execute(t, p.target, "INSERT INTO system_cassd.faults (name, pattern, error, times, applied) "+
			"VALUES ('stop', 'SET', 'invalid', 1, true)")
		p.refuses(options, "injected by fault")
		execute(t, p.source, "UPDATE t SET n = n + 1 WHERE k = 1")
	}
	stopped()
	stopped()
	same(t, p.targetRows(), `{"k": 1, "n": 4}`)
	execute(t, p.target, "UPDATE t SET n = n + 100 WHERE k = 1")
	p.refuses(options, "n is 104 on the target and 5 on the source")
	options.OverwriteCounters = true
	p.copies(options)
	p.answersAlike()

	execute(t, p.source, "DELETE FROM t WHERE k = 1")
	p.refuses(datacopy.Options{}, "n is 5 on the target and null on the source")
	p.copies(datacopy.Options{OverwriteCounters: true, Verify: true})
}

func TestAResumedCopyTrustsNoRowsThatTheTargetHasLost(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (k int PRIMARY KEY, v int)", "INSERT INTO t (k, v) VALUES (1, 1)",
		"CREATE TABLE z (k int PRIMARY KEY)", "INSERT INTO z (k) VALUES (1)")
	options := datacopy.Options{ResumeFile: filepath.Join(t.TempDir(), "resume")}
	execute(t, p.target, "INSERT INTO system_cassd.faults (name, pattern, error) VALUES ('stop', 'INTO ks.z', 'invalid')")
	p.refuses(options, "injected by fault")
	execute(t, p.target, "TRUNCATE t")
	p.refuses(options, "injected by fault")
	p.answersAlike()
	executeAll(t, p.target, "ALTER TABLE t DROP v", "ALTER TABLE t ADD v int")
	p.refuses(options, "discard the value of v")
}

func TestCopyDoublesNoListWhenAWriteArrivesAfterIt(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (p int, c int, sl list<int> STATIC, l list<int>, PRIMARY KEY (p, c))")
	for c := range 50 {
		execute(t, p.source, "INSERT INTO t (p, c, sl, l) VALUES (1, ?, [7], [1, 2])", c)
		execute(t, p.source, "UPDATE t SET l = l + [3] WHERE p = 1 AND c = ?", c/2)
	}
	direct, late := p, &hints{room: 3}
	p.to.Address = startRelay(t, p.to.Address, late.meddle)
	p.copies(datacopy.Options{})
	late.replay(t, direct.to.Address)
	p.answersAlike()
	direct.copies(datacopy.Options{Verify: true})
	execute(t, p.source, "UPDATE t SET l = l - [1] WHERE p = 1 AND c = 0")
	direct.copies(datacopy.Options{Verify: true})
	p.answersAlike()
}

func TestCopyWaitsForACounterThatIsLate(t *testing.T) {
	p := startCopyOf(t, "CREATE TABLE t (k int PRIMARY KEY, n counter)", "UPDATE t SET n = n + 3 WHERE k = 1")
	late, server := &hints{room: 1}, p.to.Address
	readBack := make(chan struct{})
	signal := sync.OnceFunc(func() { close(readBack) })
	p.to.Address = startRelay(t, server, func(request *wire.Frame) message.Message {
		if request.Opcode == primitive.OpCodeExecute && late.count() > 0 {
			signal()
		}
		return late.meddle(request)
	})
	options := datacopy.Options{Parallel: 1, Settle: 10 * time.Second}
	options.From.Config, options.To.Config = p.from, p.to
	ended := make(chan error)
	go func() { ended <- datacopy.Run(t.Context(), options) }()
	<-readBack
	late.replay(t, server)
	must(t, <-ended)
	p.answersAlike()
}

func TestCopyReadsAQuorumThroughAProxy(t *testing.T) {
	t.Parallel()
	cluster := cassdtest.StartCluster(t)
	first, to := cluster.Node(t, 1).Addr(), startNode(t, node.Config{}).Addr()
	source := connect(t, first)
	executeAll(t, source, "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
		"CREATE TABLE ks.t (k int PRIMARY KEY, v int)", "INSERT INTO ks.t (k, v) VALUES (1, 1)", "UPDATE ks.t SET v = 2 WHERE k = 2")
	var mutex sync.Mutex
	levels := map[string]bool{}
	watched := startRelay(t, startProxy(t, node.Config{}, first).Addr(), func(request *wire.Frame) message.Message {
		var call wire.Call
		if request.Opcode == primitive.OpCodeExecute && call.Decode(*request) == nil {
			mutex.Lock()
			defer mutex.Unlock()
			levels[call.Options.Consistency.String()] = true
		}
		return nil
	})
	p := copyPair{t: t, from: client.Config{Address: watched}, to: client.Config{Address: to}}
	p.copies(datacopy.Options{Replication: "1", Verify: true})
	execute(t, source, "DELETE FROM ks.t WHERE k = 1")
	p.copies(datacopy.Options{Verify: true})
	same(t, firstColumn(t, connect(t, to), "SELECT k FROM ks.t"), "2")
	same(t, levels, map[string]bool{"QUORUM": true})

	// Another's proxy would not pass the question about the peers on.
	hiding := p
	hiding.from.Address = startRelay(t, watched, func(request *wire.Frame) message.Message {
		request.Body = bytes.ReplaceAll(request.Body, []byte(proxy.PassOn), bytes.ToUpper([]byte(proxy.PassOn)))
		return nil
	})
	hiding.copies(datacopy.Options{})
	same(t, levels, map[string]bool{"QUORUM": true})

	p.to.Address = cluster.Node(t, 2).Addr()
	p.refuses(datacopy.Options{}, "the same server or cluster")
}

func TestCopyNeedsNoQuorumOfALoneNode(t *testing.T) {
	p := startCopyOf(t, "CREATE KEYSPACE three WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
		"CREATE TABLE three.t (k int PRIMARY KEY)")
	must(t, p.source.Query("INSERT INTO three.t (k) VALUES (1)").Consistency(gocql.One).Exec())
	p.from.Address = startProxy(t, node.Config{}, p.from.Address).Addr()
	var log logBuffer
	p.copies(datacopy.Options{Verify: true, Log: &log})
	expectPhrase(t, log.String(), "three.t: 1 row compared")
}

func TestCopyRefusesAViewOfOtherRows(t *testing.T) {
	const table = "CREATE TABLE t (k int, c int, PRIMARY KEY (k, c))"
	const view = "CREATE MATERIALIZED VIEW v AS SELECT * FROM t WHERE k IS NOT NULL AND c > %d PRIMARY KEY (c, k)"
	p := startCopyOf(t, table, fmt.Sprintf(view, 1))
	executeAll(t, p.target, table, fmt.Sprintf(view, 2))
	p.refuses(datacopy.Options{}, "the source has WHERE c > 1 where the target has WHERE c > 2")
}
