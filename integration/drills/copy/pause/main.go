//go:build unix

// Command pause checks that cassd copy doubles no list element and no counter when a node of the target stands still, so
// that writes time out and arrive later from hints. It needs two Cassandra nodes: one to copy through, and the process ID
// of the other. It creates and drops the keyspace copy_pause.
//
//	go run ./integration/drills/copy/pause -reference HOST:PORT -pid PID [-pause TIME] [-replication N] CASSD_BINARY
//
// It is a part of the tests, not a supported API.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/integration/harness/fixture"
	"github.com/cassd/cassd/integration/harness/process"
)

const (
	rows = 3000
	// rate makes a table last for six seconds, so that the pause begins in the middle of it.
	rate = rows / 6
	// hintTime is twice what Cassandra may take to store a hint and send it.
	hintTime = 40 * time.Second

	dropKeyspace = "DROP KEYSPACE IF EXISTS copy_pause"
)

var tables = []struct{ name, columnType, addend string }{{"lists", "list<int>", "[1, 2, 3]"}, {"counters", "counter", "7"}}

type trial struct {
	binary           string
	source, target   client.Config
	pid, replication int
	pause            time.Duration
}

func main() {
	var t trial
	flag.StringVar(&t.target.Address, "reference", "", "the `HOST:PORT` of the Cassandra node that goes on running")
	flag.IntVar(&t.pid, "pid", 0, "the process `ID` of the node to pause")
	flag.DurationVar(&t.pause, "pause", 6*time.Second, "the `TIME` for which it is paused")
	flag.IntVar(&t.replication, "replication", 1, "the keyspace's replication `FACTOR`")
	flag.Parse()
	log.SetFlags(0)
	t.binary = flag.Arg(0)
	if flag.NArg() != 1 || t.target.Address == "" || t.pid <= 0 {
		log.Fatal("usage: pause -reference HOST:PORT -pid PID [-pause TIME] [-replication N] CASSD_BINARY")
	}
	err := process.Serve(t.binary, []string{"--memory", "--admin", "off"}, func(source process.Server) error {
		t.source.Address = source.Address
		return t.run(context.Background())
	})
	if err != nil {
		log.Fatal(err)
	}
}

func (t *trial) run(ctx context.Context) error {
	if err := errors.Join(t.load(ctx), t.dropFromTarget(ctx)); err != nil {
		return err
	}
	if err := t.copyCommand(ctx, "--schema-only").Run(); err != nil {
		return err
	}
	for _, table := range tables {
		if err := t.copyAcrossPause(ctx, table.name); err != nil {
			return fmt.Errorf("%s: %w", table.name, err)
		}
	}
	time.Sleep(hintTime)
	var failures []error
	for _, table := range tables {
		failures = append(failures, t.compare(ctx, table.name))
	}
	return errors.Join(errors.Join(failures...), t.dropFromTarget(ctx))
}

func (t *trial) dropFromTarget(ctx context.Context) error {
	_, err := fixture.Run(ctx, t.target, dropKeyspace)
	return err
}

func (t *trial) load(ctx context.Context) error {
	var script strings.Builder
	fmt.Fprintf(&script, "CREATE KEYSPACE copy_pause WITH replication = {'class': 'SimpleStrategy', 'replication_factor': %d};",
		t.replication)
	for _, table := range tables {
		fmt.Fprintf(&script, "CREATE TABLE copy_pause.%s (k int PRIMARY KEY, v %s);", table.name, table.columnType)
		for k := range rows {
			fmt.Fprintf(&script, "UPDATE copy_pause.%s SET v = v + %s WHERE k = %d;", table.name, table.addend, k)
		}
	}
	_, err := fixture.Run(ctx, t.source, script.String())
	return err
}

func (t *trial) copyCommand(ctx context.Context, flags ...string) *exec.Cmd {
	words := append([]string{"copy", "--from", t.source.Address, "--to", t.target.Address}, flags...)
	command := exec.CommandContext(ctx, t.binary, words...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command
}

func (t *trial) copyAcrossPause(ctx context.Context, table string) error {
	command := t.copyCommand(ctx, "--table", table, "--rate", fmt.Sprint(rate))
	if err := command.Start(); err != nil {
		return err
	}
	err := t.awaitFirstRow(ctx, table)
	if err == nil {
		err = syscall.Kill(t.pid, syscall.SIGSTOP)
		time.Sleep(t.pause)
		err = errors.Join(err, syscall.Kill(t.pid, syscall.SIGCONT))
	}
	return errors.Join(err, command.Wait())
}

func (t *trial) awaitFirstRow(ctx context.Context, table string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		found, err := fixture.Run(ctx, t.target, "SELECT k FROM copy_pause."+table+" LIMIT 1")
		if err != nil || len(found) > 0 {
			return err
		}
	}
	return errors.New("the copy wrote no row in a minute")
}

func (t *trial) compare(ctx context.Context, table string) error {
	query := "SELECT v FROM copy_pause." + table
	ours, sourceErr := fixture.Run(ctx, t.source, query)
	theirs, targetErr := fixture.Run(ctx, t.target, query)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	right := 0
	for _, row := range theirs {
		if string(row[0]) == string(ours[0][0]) { // Every row has the same value.
			right++
		}
	}
	if right != rows || len(theirs) != rows {
		return fmt.Errorf("%s: only %d of the target's %d rows have the source's value", table, right, len(theirs))
	}
	fmt.Printf("%s: all %d rows have the source's value\n", table, rows)
	return nil
}
