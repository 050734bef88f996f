package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/cassd/cassd/internal/text"
	"github.com/cassd/cassd/server/node"
)

const clusterOrders = `  stop NODE...        take nodes down, by their numbers or a datacenter's name
  start NODE...       bring them back, with their data
  partition NODE...   cut them off from the other nodes, but not from clients
  heal                end every partition
  status              list the nodes
`

// obeyOrders answers each line of the input with a last line of "ok" or "error: CAUSE", until ctx ends. The cluster outlasts
// the input, which a process in the background does not have.
func obeyOrders(ctx context.Context, cluster *node.Local, in io.Reader, out io.Writer) error {
	ignoreBackgroundReads()
	orders, tooLong := make(chan []string), make(chan struct{})
	go func() { // a read cannot be interrupted, so this ends with the process
		lines := bufio.NewScanner(in)
		for lines.Scan() {
			// Each line is decoded alone, or a first line of one letter would get no answer until the next had come.
			order, _ := text.ReadAll(strings.NewReader(lines.Text()), 2*bufio.MaxScanTokenSize) // no line grows that much
			if words := strings.FieldsFunc(string(order), isSeparator); len(words) > 0 {
				orders <- words
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			tooLong <- struct{}{}
		}
	}()
	for {
		var answer string
		select {
		case <-ctx.Done():
			return nil
		case <-tooLong:
			answer = "error: a line is longer than 64 KiB, so no more commands are read"
		case words := <-orders:
			if err := obey(ctx, cluster, strings.ToLower(words[0]), words[1:]); err != nil {
				answer = "error: " + err.Error()
			} else {
				answer = describeCluster(cluster) + "ok"
			}
		}
		if _, err := fmt.Fprintln(out, answer); err != nil {
			return err
		}
	}
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || r == ',' }

func obey(ctx context.Context, cluster *node.Local, verb string, names []string) error {
	change := map[string]func(context.Context, ...*node.LocalMember) error{
		"stop": cluster.Stop, "start": cluster.Start, "partition": cluster.Partition,
	}[verb]
	switch {
	case change != nil && len(names) > 0:
		members, err := findMembers(cluster, names)
		if err != nil {
			return err
		}
		return change(ctx, members...)
	case verb == "heal" && len(names) == 0:
		return cluster.Heal(ctx)
	case verb == "status" && len(names) == 0:
		return nil
	}
	return errors.New("expected stop NODE..., start NODE..., partition NODE..., heal or status")
}

func findMembers(cluster *node.Local, names []string) (members []*node.LocalMember, err error) {
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil && 1 <= number && number <= len(cluster.Members) {
			members = append(members, cluster.Members[number-1])
			continue
		}
		named := slices.DeleteFunc(slices.Clone(cluster.Members), func(m *node.LocalMember) bool { return m.Datacenter != name })
		if members = append(members, named...); len(named) == 0 {
			return nil, fmt.Errorf("%q is neither a node from 1 to %d nor a datacenter", name, len(cluster.Members))
		}
	}
	return members, nil
}

func describeCluster(cluster *node.Local) string {
	var text strings.Builder
	rows := []byte("Node\tDatacenter\tRack\tCQL\tnodetool and console\tState\n")
	for i, m := range cluster.Members {
		rows = fmt.Appendf(rows, "%d\t%s\t%s\t%s\thttp://%s\t%s\n",
			i+1, m.Datacenter, m.Rack, m.Addr(), m.Node().AdminAddr(), cluster.StateOf(m))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = table.Write(rows) // a Builder takes every write
	_ = table.Flush()
	return text.String()
}
