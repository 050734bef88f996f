package integration

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/server/node"
)

// recordedRing starts the ring of testdata/replicas.txt, and returns the fields of that file's lines by their first word.
func recordedRing(t *testing.T) (*managedRing, map[string][][]string) {
	text, err := os.ReadFile("testdata/replicas.txt")
	must(t, err)
	recorded, r := map[string][][]string{}, startManagedRing(t)
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		recorded[fields[0]] = append(recorded[fields[0]], fields[1:])
	}
	for _, fields := range recorded["node"] {
		config := node.Config{Datacenter: fields[0], Rack: fields[1]}
		for _, digits := range fields[2:] {
			token, err := strconv.ParseInt(digits, 10, 64)
			must(t, err)
			config.Tokens = append(config.Tokens, mutation.Token(token))
		}
		r.add(config)
	}
	session := r.nodes[0].session()
	for _, fields := range recorded["keyspace"] {
		execute(t, session, "CREATE KEYSPACE "+fields[0]+" WITH replication = "+strings.Join(fields[1:], " "))
		execute(t, session, "CREATE TABLE "+fields[0]+".t (k text PRIMARY KEY)")
	}
	return r, recorded
}

var nodeNumber = regexp.MustCompile(`/?127\.0\.2\.(\d)(:7000|\n)`)

func TestReplicasAreCassandras(t *testing.T) {
	t.Parallel()
	r, recorded := recordedRing(t)
	first := r.nodes[0]
	same(t, []int{len(recorded["keyspace"]), len(recorded["key"]), len(recorded["range"])}, []int{8, 100, 80})
	for i, keyspace := range recorded["keyspace"] {
		for _, key := range recorded["key"] {
			command := "getendpoints " + keyspace[0] + " t " + key[0]
			same(t, command+": "+nodeNumber.ReplaceAllString(first.nodetool(command), "$1"), command+": "+key[1+i])
		}
		var name, partitioner, snitch string
		var owners map[string][]string
		must(t, first.sessionIn(keyspace[0]).Query("DESCRIBE CLUSTER").Scan(&name, &partitioner, &snitch, &owners))
		for _, span := range recorded["range"] {
			same(t, nodeNumber.ReplaceAllString(strings.Join(owners[span[0]], ""), "$1"), span[1+i])
		}
	}

	var estimated [][]string
	rows := first.session().Query("SELECT range_type, keyspace_name, range_start, range_end FROM system.table_estimates " +
		"WHERE keyspace_name IN ('e2', 's3', 'w1')").Iter()
	for row := make([]string, 4); rows.Scan(&row[0], &row[1], &row[2], &row[3]); row = make([]string, 4) {
		estimated = append(estimated, row)
	}
	must(t, rows.Close())
	slices.SortFunc(estimated, slices.Compare)
	same(t, estimated, recorded["estimate"])
}

func TestNodetoolHasCassandrasLayoutWithANodeDown(t *testing.T) {
	t.Parallel()
	r, _ := recordedRing(t)
	must(t, r.nodes[2].Close())
	r.nodes[0].await("status", "DN ")
	recorded, err := os.ReadFile("testdata/nodetool-ring.txt")
	must(t, err)
	steps := strings.Split(string(recorded), "\n$ nodetool ")[1:]
	same(t, len(steps), 5)
	// Cassandra lists a datacenter's nodes, and a keyspace's datacenters, in no set order.
	essence := func(output string) string {
		output = regexp.MustCompile(`(west=\d), (east=\d)`).ReplaceAllString(output, "$2, $1")
		shares := regexp.MustCompile(`[\d.]+%`).FindAllString(output, -1)
		lines := slices.Sorted(slices.Values(layoutOf(output)))
		return fmt.Sprintln(strings.Join(slices.Compact(lines), "\n"), slices.Sorted(slices.Values(shares)))
	}
	for _, step := range steps {
		commandLine, want, _ := strings.Cut(step, "\n")
		same(t, essence(r.nodes[0].nodetool(commandLine)), essence(want))
	}
}
