// Command copy checks cassd copy against Cassandra. It takes a keyspace with every type from cassd to Cassandra and back,
// kills and resumes both copies, and compares the three servers. Then it times both directions beside stock cqlsh's COPY.
// It creates and drops the keyspace copy_check.
//
//	go run ./integration/drills/copy -reference HOST:PORT [-cqlsh STOCK_CQLSH] [-rows N] CASSD_BINARY
//
// It is a part of the tests, not a supported API.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/integration/harness/fixture"
	"github.com/cassd/cassd/integration/harness/process"
)

type check struct {
	binary, cqlsh, dir string
	rows               int
}

func main() {
	var c check
	reference := flag.String("reference", "", "Cassandra's `HOST:PORT`")
	flag.StringVar(&c.cqlsh, "cqlsh", "", "stock cqlsh's `path`; without it nothing is timed")
	flag.IntVar(&c.rows, "rows", 1_000_000, "the `number` of rows")
	flag.Parse()
	log.SetFlags(0)
	c.binary = flag.Arg(0)
	if flag.NArg() != 1 || *reference == "" {
		log.Fatal("usage: copy -reference HOST:PORT [-cqlsh STOCK_CQLSH] [-rows N] CASSD_BINARY")
	}
	var err error
	c.dir, err = os.MkdirTemp("", "copy")
	if err != nil {
		log.Fatal(err)
	}
	err = process.Serve(c.binary, []string{"--data", filepath.Join(c.dir, "first"), "--admin", "off"}, func(first process.Server) error {
		return process.Serve(c.binary, []string{"--data", filepath.Join(c.dir, "last"), "--admin", "off"}, func(last process.Server) error {
			return c.run(context.Background(), first.Address, *reference, last.Address)
		})
	})
	if err := errors.Join(err, os.RemoveAll(c.dir)); err != nil {
		log.Fatal(err)
	}
}

func at(address string) client.Config { return client.Config{Address: address} }

func drop(ctx context.Context, address string) error {
	_, err := fixture.Run(ctx, at(address), "DROP KEYSPACE IF EXISTS "+fixture.Keyspace)
	return err
}

func (c *check) run(ctx context.Context, first, cassandra, last string) error {
	if err := errors.Join(drop(ctx, cassandra), fixture.Load(ctx, at(first), c.rows)); err != nil {
		return err
	}
	for _, leg := range []struct{ name, from, to string }{{"to Cassandra", first, cassandra}, {"back to cassd", cassandra, last}} {
		if err := c.copyWithKills(ctx, leg.from, leg.to); err != nil {
			return fmt.Errorf("%s: %w", leg.name, err)
		}
		rows, err := fixture.Compare(ctx, at(first), at(leg.to))
		if err != nil || rows < c.rows {
			return fmt.Errorf("%s, after %d rows: %w", leg.name, rows, err)
		}
		fmt.Printf("%s: killed in each of %d tables and resumed; %d rows agree\n", leg.name, len(fixture.Bulk), rows)
	}
	if c.cqlsh != "" {
		if err := c.race(ctx, "cassd to Cassandra", first, cassandra); err != nil {
			return err
		}
		if err := c.race(ctx, "Cassandra to cassd", cassandra, last); err != nil {
			return err
		}
	}
	return drop(ctx, cassandra)
}

func (c *check) copyCommand(ctx context.Context, from, to string, flags ...string) *exec.Cmd {
	return exec.CommandContext(ctx, c.binary, append([]string{"copy", "--from", from, "--to", to, fixture.Keyspace}, flags...)...)
}

func runQuietly(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", command.Args, err, output[max(len(output)-2000, 0):])
	}
	return nil
}

// copyWithKills kills the copy once in each large table, in the order in which they are copied.
func (c *check) copyWithKills(ctx context.Context, from, to string) error {
	file := filepath.Join(c.dir, "resume.json")
	for _, table := range []string{"counts", "events", "everything"} {
		// The rate makes the smallest table last for several saves.
		command := c.copyCommand(ctx, from, to, "--resume", file, "--rate", fmt.Sprint(max(c.rows/30, 1)))
		if err := command.Start(); err != nil {
			return err
		}
		ended := make(chan error, 1)
		go func() { ended <- command.Wait() }()
		for savedRows(file, table) == 0 {
			select {
			case err := <-ended:
				return fmt.Errorf("the copy ended before it could be killed in %s: %w", table, err)
			case <-time.After(50 * time.Millisecond):
			}
		}
		time.Sleep(500 * time.Millisecond) // so that the target has rows that the file knows nothing of
		if err := command.Process.Kill(); err != nil {
			return err
		}
		<-ended
	}
	return runQuietly(c.copyCommand(ctx, from, to, "--resume", file, "--verify"))
}

func savedRows(file, table string) int {
	var saved struct{ Tables map[string]struct{ Rows int } }
	if contents, err := os.ReadFile(file); err != nil || json.Unmarshal(contents, &saved) != nil {
		return 0
	}
	return saved.Tables[fixture.Keyspace+"."+table].Rows
}
