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

// order is the words of a line of the input, or why the line could not be read.
type order struct {
	words []string
	err   error
}

// maxWaitingOrders is how far the input is read ahead, so that its end is seen while the cluster starts.
const maxWaitingOrders = 1024

func readOrders(in io.Reader, orders chan<- order) {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		// Each line is decoded alone, or a first line of one letter would get no answer until the next had come.
		line, _ := text.ReadAll(strings.NewReader(lines.Text()), 2*bufio.MaxScanTokenSize) // no line grows that much
		if words := strings.FieldsFunc(string(line), isSeparator); len(words) > 0 {
			orders <- order{words: words}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		orders <- order{err: errors.New("a line is longer than 64 KiB, so no more commands are read")}
	}
}

// obeyOrders answers each order with a last line of "ok" or "error: CAUSE", until ctx ends or the channel is closed.
func obeyOrders(ctx context.Context, cluster *node.Local, orders <-chan order, out io.Writer) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case next, isOpen := <-orders:
			if !isOpen {
				return nil
			}
			if _, err := fmt.Fprintln(out, answer(ctx, cluster, next)); err != nil {
				return err
			}
		}
	}
}

func answer(ctx context.Context, cluster *node.Local, to order) string {
	err := to.err
	if err == nil {
		err = obey(ctx, cluster, strings.ToLower(to.words[0]), to.words[1:])
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return describeCluster(cluster) + "ok"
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
