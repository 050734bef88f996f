package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/gocql/gocql"
)

// The checks here compare what is stored with the ledger, and need the traffic to have stopped.

// contents has the version of every row, by partition.
type contents [][rowsPerPartition]version

// repeated stands for a row that a scan met twice, as one of a view may while hints are arriving. No history allows it.
const repeated version = -1

// reader is a way of reading: at ONE, a replica that coordinates reads its own copy, and repairs nothing.
type reader struct {
	*traffic
	session *gocql.Session
	level   gocql.Consistency
}

func (r reader) iterate(statement string) *gocql.Iter {
	return r.session.Query(r.inKeyspace(statement)).Consistency(r.level).PageSize(1000).Iter()
}

// scan runs a query for k, c, v and perhaps padding.
func (r reader) scan(statement string) contents {
	found, rows := make(contents, len(r.partitions)), r.iterate(statement)
	var k, c int
	var v version
	var padding []byte
	for columns := []any{&k, &c, &v, &padding}[:len(rows.Columns())]; rows.Scan(columns...); {
		require(k < len(found) && c < rowsPerPartition, "%s: row %d:%d was never written", statement, k, c)
		require(padding == nil || bytes.Equal(padding, v.padding()), "row %d:%d mixes two writes", k, c)
		if found[k][c] != absent {
			v = repeated
		}
		found[k][c] = v
	}
	if err := rows.Close(); err != nil {
		check(fmt.Errorf("%s at %s: %w", r.inKeyspace(statement), r.level, err))
	}
	return found
}

const (
	scanTable = "SELECT k, c, v, padding FROM @.rows"
	scanIndex = "SELECT k, c, v FROM @.rows WHERE v > 0"
	scanView  = "SELECT k, c, v FROM @.by_version"
)

// faults counts what is wrong, and keeps the first few.
type faults struct {
	count    int
	examples []error
}

func (f *faults) add(format string, arguments ...any) {
	f.count++
	if f.count <= 5 {
		f.examples = append(f.examples, fmt.Errorf(format, arguments...))
	}
}

func (f *faults) err() error {
	if f.count == 0 {
		return nil
	}
	return fmt.Errorf("%d values are lost or wrong:\n%w", f.count, errors.Join(f.examples...))
}

func (t *traffic) eachRow(visit func(k, c int, row *history)) {
	for k := range t.partitions {
		for c := range rowsPerPartition {
			visit(k, c, &t.partitions[k].rows[c])
		}
	}
}

// compare reads everything. The table comes last, so that its read repair cannot hide a fault of the index or the view.
func (r reader) compare() error {
	var f faults
	for _, statement := range []string{scanView, scanIndex, scanTable} {
		found := r.scan(statement)
		r.eachRow(func(k, c int, row *history) {
			if !row.allows(found[k][c]) {
				f.add("%s: row %d:%d has version %d, and not one of %v", statement, k, c, found[k][c], row.possible)
			}
		})
	}
	for table, sums := range map[string][]sum{"counters": r.counters[:], "registers": r.registers[:]} {
		found, rows := map[int]int64{}, r.iterate("SELECT k, n FROM @."+table)
		for k, n := 0, int64(0); rows.Scan(&k, &n); {
			found[k] = n
		}
		check(rows.Close())
		for k := range sums {
			if s := &sums[k]; !s.allows(found[k]) {
				f.add("%s: %d is %d, and not from %d to %d", table, k, found[k], s.floor(), s.acknowledged+s.uncertain)
			}
		}
	}
	return f.err()
}

// verify reads everything at the traffic's own level.
func (t *traffic) verify() {
	check(reader{t, t.session, t.level}.compare())
	touched := 0
	t.eachRow(func(_, _ int, row *history) {
		if row.isTouched {
			touched++
		}
	})
	report("%s: nothing lost at %s of %d rows (%d changed under load), their index and view, %d counters and %d registers",
		t.keyspace, t.level, len(t.partitions)*rowsPerPartition, touched, counterCount, registerCount)
}

// verifyCopies reads each replica's own copy, since a read at QUORUM would hide one that was never filled. What was
// written at ALL must be on all, and the rest on a quorum: a coordinator that is killed may not have stored its hints.
func (t *traffic) verifyCopies(nodes []*node, replication factors) {
	replicasOf := t.ring.placement(nodes, replication)
	replicas := make([][]*node, len(t.partitions))
	for k := range replicas {
		replicas[k] = replicasOf(k)
	}
	var f faults
	for _, statement := range []string{scanTable, scanIndex} {
		copies := map[*node]contents{}
		for _, n := range nodes {
			copies[n] = reader{t, t.ring.through(n), gocql.One}.scan(statement)
		}
		t.eachRow(func(k, c int, row *history) {
			var behind []string
			for _, n := range replicas[k] {
				if !row.allows(copies[n][k][c]) {
					behind = append(behind, n.Host)
				}
			}
			if len(behind) > 0 && (!row.isTouched || 2*len(behind) >= len(replicas[k])) {
				f.add("%s: of the %d replicas of row %d:%d, %v lack %v", statement, len(replicas[k]), k, c, behind, row.possible)
			}
		})
	}
	check(f.err())
	report("%s: read one by one, every replica has the rows written at ALL, and a quorum has the others", t.keyspace)
}
