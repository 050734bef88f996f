package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

const workers = 8

// traffic is the load on one keyspace, and the ledger of what it has been told.
type traffic struct {
	ring     *ring
	keyspace string
	session  *gocql.Session
	level    gocql.Consistency
	serial   gocql.SerialConsistency

	versions   atomic.Int64
	partitions []partition
	counters   [counterCount]sum
	registers  [registerCount]sum

	cancel  context.CancelFunc
	working sync.WaitGroup

	mutex sync.Mutex
	tally tally
}

// tally is the outcome of the requests in one phase of a drill.
type tally struct {
	began     time.Time
	successes map[string]int // by kind of request
	errors    map[string]int
	// undecided counts conditional writes with an unknown outcome, which contention alone can cause, as in Cassandra.
	undecided int
	slowest   time.Duration
	wrong     faults
}

func (t tally) requireRight() { check(t.wrong.err()) }

// wrongError is an answer that contradicts the ledger.
type wrongError struct{ error }

func wrongf(format string, arguments ...any) error {
	return wrongError{fmt.Errorf(format, arguments...)}
}

// newTraffic creates a keyspace and fills it at ALL.
func newTraffic(r *ring, keyspace string, session *gocql.Session, replication factors, partitions int) *traffic {
	t := &traffic{
		ring: r, keyspace: keyspace, session: session, level: gocql.Quorum, serial: gocql.Serial, partitions: make([]partition, partitions),
	}
	for _, statement := range []string{
		"CREATE KEYSPACE @ WITH replication = " + replication.String(),
		"CREATE TABLE @.rows (k int, c int, v bigint, padding blob, PRIMARY KEY (k, c))",
		"CREATE INDEX ON @.rows (v) USING 'sai'",
		"CREATE MATERIALIZED VIEW @.by_version AS SELECT v, k, c FROM @.rows " +
			"WHERE v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (v, k, c)",
		"CREATE TABLE @.counters (k int PRIMARY KEY, n counter)",
		"CREATE TABLE @.registers (k int PRIMARY KEY, n bigint)",
	} {
		check(t.query(statement).Exec())
	}
	for k := range registerCount {
		check(t.query("INSERT INTO @.registers (k, n) VALUES (?, 0) USING TIMESTAMP 1", k).Consistency(gocql.All).Exec())
	}
	check(inParallel(partitions, func(k int) error { return t.writeRows(gocql.UnloggedBatch, gocql.All, k) }))
	t.eachRow(func(_, _ int, row *history) { row.isTouched = false })
	return t
}

// inParallel does the jobs numbered below count. Each worker stops at its first error.
func inParallel(count int, job func(int) error) error {
	failures := make([]error, workers)
	var group sync.WaitGroup
	for worker := range failures {
		group.Go(func() {
			for i := worker; i < count && failures[worker] == nil; i += len(failures) {
				failures[worker] = job(i)
			}
		})
	}
	group.Wait()
	return cmp.Or(failures...)
}

// inKeyspace puts the keyspace's name for each @.
func (t *traffic) inKeyspace(statement string) string {
	return strings.ReplaceAll(statement, "@", t.keyspace)
}

func (t *traffic) query(statement string, values ...any) *gocql.Query {
	return t.session.Query(t.inKeyspace(statement), values...).Consistency(t.level).SerialConsistency(t.serial)
}

func (t *traffic) start() {
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(t.ring.ctx)
	t.takeTally()
	for range workers {
		t.working.Go(func() {
			for ctx.Err() == nil {
				kind, began := requests[rand.IntN(len(requests))], time.Now()
				err := kind.send(t)
				t.note(kind.name, time.Since(began), err)
				if err != nil {
					time.Sleep(pollPeriod) // a refusal is instant, and would soon leave every row uncertain
				}
			}
		})
	}
}

func (t *traffic) stop() {
	t.cancel()
	t.working.Wait()
	t.takeTally().requireRight()
}

var particulars = regexp.MustCompile(`[\d.:]*\d`)

func (t *traffic) note(kind string, took time.Duration, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.tally.slowest = max(t.tally.slowest, took)
	switch _, isWrong := errors.AsType[wrongError](err); {
	case err == nil:
		t.tally.successes[kind]++
	case isWrong:
		t.tally.wrong.add("%s at %s: %w", kind, time.Now().Format("15:04:05.000"), err)
	case strings.Contains(err.Error(), "CAS operation result is unknown"):
		t.tally.undecided++
	default:
		t.tally.errors[kind+": "+particulars.ReplaceAllString(err.Error(), "N")]++
	}
}

func (t *traffic) takeTally() tally {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	taken := t.tally
	t.tally = tally{began: time.Now(), successes: map[string]int{}, errors: map[string]int{}}
	return taken
}

// endPhase reports on the requests since the last phase, and returns how many failed. Some of each kind must have
// succeeded, and none may have had a wrong answer.
func (t *traffic) endPhase(name string) (failed int) {
	taken, succeeded := t.takeTally(), 0
	for _, count := range taken.successes {
		succeeded += count
	}
	for _, count := range taken.errors {
		failed += count
	}
	report("%s, %s: %d requests succeeded, %d were undecided and %d failed in %s; the slowest took %s",
		t.keyspace, name, succeeded, taken.undecided, failed, since(taken.began), taken.slowest.Round(time.Millisecond))
	for _, message := range slices.Sorted(maps.Keys(taken.errors)) {
		report("  %d %s", taken.errors[message], message)
	}
	taken.requireRight()
	for _, kind := range requests {
		require(taken.successes[kind.name] > 0, "no %s succeeded", kind.name)
	}
	return failed
}
