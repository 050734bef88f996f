// Command failover sends QUORUM writes to one address while a command of yours kills and restarts a node behind it, and
// then checks that no acknowledged write is lost and no counter was incremented twice.
// It is a part of the tests, not a supported API.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

const (
	writers = 16
	// calm is the traffic before and after the disturbance.
	calm       = 5 * time.Second
	maxTime    = 10 * time.Minute
	maxSilence = 5 * time.Second
)

func main() {
	address := flag.String("address", "127.0.0.1:9042",
		"the loopback `HOST:PORT` of a proxy for three nodes; the keyspace failover is dropped")
	flag.Parse()
	log.SetFlags(0)
	if target, err := netip.ParseAddrPort(*address); err != nil || !target.Addr().IsLoopback() || flag.NArg() == 0 {
		log.Fatal("usage: failover [-address LOOPBACK:PORT] COMMAND [ARG...]")
	}
	if err := run(*address, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(address string, disturbance []string) error {
	cluster := gocql.NewCluster(address)
	cluster.Consistency, cluster.Timeout = gocql.Quorum, time.Minute
	session, err := cluster.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	for _, statement := range []string{
		"DROP KEYSPACE IF EXISTS failover",
		"CREATE KEYSPACE failover WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}",
		"CREATE TABLE failover.plain (k int PRIMARY KEY, n bigint)",
		"CREATE TABLE failover.counted (k int PRIMARY KEY, n counter)",
	} {
		if err := session.Query(statement).Exec(); err != nil {
			return err
		}
	}
	tables := []*ledger{
		{table: "failover.plain", write: "UPDATE failover.plain SET n = 1 WHERE k = ?", errors: map[string]int{}},
		{table: "failover.counted", write: "UPDATE failover.counted SET n = n + 1 WHERE k = ?", errors: map[string]int{}},
	}
	ctx, stop := context.WithTimeout(context.Background(), maxTime)
	defer stop()
	var traffic sync.WaitGroup
	for i := range writers {
		traffic.Go(func() { tables[i%len(tables)].fill(ctx, session) })
	}
	time.Sleep(calm)
	command := exec.CommandContext(ctx, disturbance[0], disturbance[1:]...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	err = command.Run()
	time.Sleep(calm)
	stop()
	traffic.Wait()
	return errors.Join(err, tables[0].check(session), tables[1].check(session))
}

// ledger is what was written to a table. Each key is written once, so any value but 1 is a repeat.
type ledger struct {
	table, write string

	mutex        sync.Mutex
	acknowledged []bool // by key
	errors       map[string]int
	lastSuccess  time.Time
	silence      time.Duration // the longest between two successes
}

func (l *ledger) fill(ctx context.Context, session *gocql.Session) {
	for ctx.Err() == nil {
		l.mutex.Lock()
		key := len(l.acknowledged)
		l.acknowledged = append(l.acknowledged, false)
		l.mutex.Unlock()
		l.note(key, session.Query(l.write, key).Exec())
	}
}

func (l *ledger) note(key int, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.lastSuccess.IsZero() {
		l.silence = max(l.silence, time.Since(l.lastSuccess))
	}
	if err != nil {
		l.errors[fmt.Sprintf("%T", err)]++
		return
	}
	l.acknowledged[key], l.lastSuccess = true, time.Now()
}

func (l *ledger) check(session *gocql.Session) error {
	stored, rows := map[int]int64{}, session.Query("SELECT k, n FROM "+l.table).PageSize(1000).Iter()
	for key, n := 0, int64(0); rows.Scan(&key, &n); {
		stored[key] = n
	}
	if err := rows.Close(); err != nil {
		return err
	}
	var acknowledged, lost, repeated int
	for key, wasAcknowledged := range l.acknowledged {
		if wasAcknowledged {
			acknowledged++
		}
		if wasAcknowledged && stored[key] == 0 {
			lost++
		} else if stored[key] > 1 {
			repeated++
		}
	}
	fmt.Printf("%s: %d of %d writes acknowledged, %d stored, %d lost, %d repeated; longest silence %s\n",
		l.table, acknowledged, len(l.acknowledged), len(stored), lost, repeated, l.silence.Round(time.Millisecond))
	for _, kind := range slices.Sorted(maps.Keys(l.errors)) {
		fmt.Printf("  %d %s\n", l.errors[kind], kind)
	}
	if acknowledged == 0 || lost+repeated > 0 || l.silence > maxSilence {
		return fmt.Errorf("%s failed the check", l.table)
	}
	return nil
}
