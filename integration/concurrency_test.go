package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/server/node"
)

// A register holds 0 while its row is absent.
type (
	registerCall struct {
		isRead        bool
		expected, set int
	}
	registerAnswer struct {
		applied bool
		found   int // by a read, or by a write that lost
	}
)

var registerModel = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		held, call := state.(int), input.(registerCall)
		if call.isRead || call.expected != held {
			return output == registerAnswer{found: held}, held
		}
		return output == registerAnswer{applied: true}, call.set
	},
}

func (call registerCall) on(session *gocql.Session, key int) (answer registerAnswer, err error) {
	query := session.Query("UPDATE registers SET v = ? WHERE k = ? IF v = ?", call.set, key, call.expected)
	switch {
	case call.isRead:
		err = session.Query("SELECT v FROM registers WHERE k = ?", key).Consistency(gocql.Consistency(gocql.Serial)).Scan(&answer.found)
		if errors.Is(err, gocql.ErrNotFound) {
			err = nil
		}
		return answer, err
	case call.expected == 0:
		query = session.Query("INSERT INTO registers (k, v) VALUES (?, ?) IF NOT EXISTS", key, call.set)
	case call.set == 0:
		query = session.Query("DELETE FROM registers WHERE k = ? IF v = ?", key, call.expected)
	}
	row := map[string]any{}
	answer.applied, err = query.MapScanCAS(row)
	answer.found, _ = row["v"].(int)
	return answer, err
}

func TestConditionalWritesAreLinearizable(t *testing.T) {
	const clients, callsEach, keys = 6, 60, 8
	address := startNode(t, node.Config{Dir: t.TempDir()}).Addr()
	execute(t, openKeyspace(t, address), "CREATE TABLE registers (k int PRIMARY KEY, v int)")
	var sessions []*gocql.Session
	for range clients {
		sessions = append(sessions, openKeyspace(t, address))
	}
	for key := range keys {
		var tick atomic.Int64
		var group errgroup.Group
		history := make([]porcupine.Operation, clients*callsEach)
		for client, session := range sessions {
			group.Go(func() error {
				random := rand.New(rand.NewPCG(uint64(key), uint64(client)))
				for i := range callsEach {
					call := registerCall{isRead: random.IntN(3) == 0, expected: random.IntN(3)}
					call.set = (call.expected + 1 + random.IntN(2)) % 3
					began := tick.Add(1)
					answer, err := call.on(session, key)
					if err != nil {
						return err
					}
					history[client*callsEach+i] = porcupine.Operation{
						ClientId: client, Input: call, Call: began, Output: answer, Return: tick.Add(1),
					}
				}
				return nil
			})
		}
		must(t, group.Wait())
		same(t, porcupine.CheckOperations(registerModel, history), true)

		// The check can fail: no order explains a second winner where the model has just one.
		winner := history[slices.IndexFunc(history, func(o porcupine.Operation) bool { return o.Output.(registerAnswer).applied })]
		same(t, porcupine.CheckOperations(registerModel, []porcupine.Operation{winner, winner}), false)
	}
}

func TestSchemaChangesRaceWithTraffic(t *testing.T) {
	// Under the race detector Pebble records a stack for each file that it reads, so a view builds slowly: keep the table small.
	const writers, rowsEach, rounds = 4, 500, 12
	address := startNode(t, node.Config{Dir: t.TempDir()}).Addr()
	admin := openKeyspace(t, address)
	const createScratch = "CREATE TABLE scratch (k int PRIMARY KEY, v int)"
	for _, statement := range []string{
		"CREATE TABLE t (k int PRIMARY KEY, v int)", "CREATE TABLE totals (k int PRIMARY KEY, n counter)", createScratch,
	} {
		execute(t, admin, statement)
	}
	var written atomic.Int64
	var isOver atomic.Bool
	var traffic errgroup.Group
	for range writers {
		session := openKeyspace(t, address)
		traffic.Go(func() (err error) {
			for i := 0; i < rowsEach && err == nil && !isOver.Load(); i++ {
				err = writeAndReadBack(session, int(written.Add(1)))
			}
			return err
		})
	}
	for i := range rounds {
		for _, change := range []string{
			"DROP INDEX IF EXISTS t_v", "CREATE INDEX t_v ON t (v)", "DROP MATERIALIZED VIEW IF EXISTS by_v",
			fmt.Sprintf("ALTER TABLE t ADD c%d text", i), fmt.Sprintf("ALTER TABLE t DROP c%d", i),
			"CREATE MATERIALIZED VIEW by_v AS SELECT k, v FROM t WHERE v IS NOT NULL AND k IS NOT NULL PRIMARY KEY (v, k)",
			fmt.Sprintf("ALTER TABLE totals WITH comment = '%d'", i), "TRUNCATE scratch", "DROP TABLE scratch", createScratch,
		} {
			execute(t, admin, change)
		}
	}
	isOver.Store(true)
	must(t, traffic.Wait())
	for _, total := range []string{
		"SELECT count(*) FROM t", "SELECT count(*) FROM t WHERE v = 1", "SELECT count(*) FROM by_v", "SELECT n FROM totals",
	} {
		var got int64
		must(t, admin.Query(total).Scan(&got))
		same(t, got, written.Load())
	}
}

func writeAndReadBack(session *gocql.Session, k int) error {
	err := session.Query("INSERT INTO scratch (k, v) VALUES (?, 1)", k).Exec()
	if err != nil && strings.Contains(err.Error(), "does not exist") {
		err = nil
	}
	var v int
	return errors.Join(err, session.Query("INSERT INTO t (k, v) VALUES (?, 1)", k).Exec(),
		session.Query("UPDATE totals SET n = n + 1 WHERE k = 0").Exec(), session.Query("SELECT v FROM t WHERE k = ?", k).Scan(&v))
}
