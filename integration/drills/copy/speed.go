package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/cassd/cassd/integration/harness/fixture"
)

// race times each large table's way into an empty target, by stock cqlsh and then by cassd copy.
func (c *check) race(ctx context.Context, name, from, to string) error {
	var took [2][]time.Duration
	for i, move := range []func(table string) error{
		func(table string) error { return c.throughFile(ctx, from, to, table) },
		func(table string) error { return runQuietly(c.copyCommand(ctx, from, to, "--table", table)) },
	} {
		if err := drop(ctx, to); err != nil {
			return err
		}
		if err := runQuietly(c.copyCommand(ctx, from, to, "--schema-only")); err != nil {
			return err
		}
		for _, table := range fixture.Bulk {
			start := time.Now()
			if err := move(table); err != nil {
				return err
			}
			took[i] = append(took[i], time.Since(start))
		}
	}
	report := func(what string, stock, ours time.Duration) {
		fmt.Printf("%s, %-10s  stock cqlsh %6.1f s  cassd copy %6.1f s  %4.1f times\n",
			name, what, stock.Seconds(), ours.Seconds(), stock.Seconds()/ours.Seconds())
	}
	var stock, ours time.Duration
	for i, table := range fixture.Bulk {
		report(table, took[0][i], took[1][i])
		stock, ours = stock+took[0][i], ours+took[1][i]
	}
	report("all", stock, ours)
	// A copy that left rows out would have been quicker.
	for _, table := range fixture.Bulk {
		if err := runQuietly(c.copyCommand(ctx, from, to, "--table", table, "--verify-only")); err != nil {
			return err
		}
	}
	return nil
}

var rowsMoved = regexp.MustCompile(`(\d+) rows (?:exported|imported)`)

func (c *check) throughFile(ctx context.Context, from, to, table string) error {
	file, moved := filepath.Join(c.dir, table+".csv"), 0
	for _, step := range []struct{ address, direction string }{{from, "TO"}, {to, "FROM"}} {
		host, port, err := net.SplitHostPort(step.address)
		if err != nil {
			return err
		}
		statement := fmt.Sprintf("COPY %s.%s %s '%s'", fixture.Keyspace, table, step.direction, file)
		command := exec.CommandContext(ctx, c.cqlsh, host, port, "--request-timeout", "120", "-e", statement)
		command.Dir, command.Env = c.dir, append(os.Environ(), "HOME="+c.dir, "LC_ALL=C.UTF-8")
		output, err := command.CombinedOutput()
		rows := 0
		if match := rowsMoved.FindSubmatch(output); match != nil {
			rows, _ = strconv.Atoi(string(match[1])) // It is all digits.
		}
		if err != nil || rows == 0 || moved != 0 && rows != moved {
			return fmt.Errorf("%s moved %d rows: %w\n%s", statement, rows, err, output[max(len(output)-2000, 0):])
		}
		moved = rows
	}
	return os.Remove(file)
}
