package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
	"github.com/cassd/cassd/tools/lint"
)

func readExample(t *testing.T, name string) lint.File {
	file, err := lint.ReadFile("../examples/" + name)
	must(t, err)
	file.Text = strings.ReplaceAll(file.Text, "\r\n", "\n")
	return file
}

// claims returns the texts of the comments "-- KIND: TEXT" that stand right above a statement.
func claims(file lint.File, piece syntax.Piece, kind string) (texts []string) {
	lines := strings.Split(file.Text, "\n")
	for i := piece.Line - 2; i >= 0 && strings.HasPrefix(lines[i], "--"); i-- {
		if text, found := strings.CutPrefix(lines[i], "-- "+kind+": "); found {
			texts = append([]string{text}, texts...)
		}
	}
	return texts
}

func TestExamplesHaveTheFindingsThatTheyClaim(t *testing.T) {
	for name, count := range map[string]int{"1-relational.sql": 3, "2-by-entity.cql": 4, "3-by-query.cql": 0} {
		file := readExample(t, name)
		var got, want []string
		for _, piece := range syntax.Split(file.Text) {
			for _, rule := range claims(file, piece, "lint") {
				want = append(want, fmt.Sprint(piece.Line, " ", rule))
			}
		}
		report, err := lint.Check(t.Context(), []lint.File{file})
		must(t, err)
		for _, found := range report.Findings {
			got = append(got, fmt.Sprint(found.Line, " ", found.Rule))
		}
		same(t, got, want)
		same(t, len(got), count)
	}
}

func TestExamplesAnswerTheirQueries(t *testing.T) {
	file, server := readExample(t, "3-by-query.cql"), startNode(t, node.Config{})
	session, checked := connect(t, server.Addr()), 0
	for _, piece := range syntax.Split(file.Text) {
		if keyspace, isUse := strings.CutPrefix(piece.Text, "USE "); isUse {
			session = connect(t, server.Addr(), func(c *gocql.ClusterConfig) { c.Keyspace = strings.TrimSuffix(keyspace, ";") })
			continue
		}
		rows, err := session.Query(piece.Text).Iter().SliceMap()
		must(t, err)
		for _, want := range claims(file, piece, "rows") {
			var ids []any
			for _, row := range rows {
				ids = append(ids, row["order_id"])
			}
			same(t, fmt.Sprint(ids), "["+want+"]")
			checked++
		}
	}
	same(t, checked, 2)
}

func TestExamplesLeaveTheTombstonesThatTheyClaim(t *testing.T) {
	file, now := readExample(t, "4-tombstones.cql"), new(clock.Clock)
	m, checked := startManaged(t, node.Config{Clock: now}), 0
	must(t, m.RunCQL(t.Context(), file.Name, file.Text))
	now.Advance(time.Second)
	for _, piece := range syntax.Split(file.Text) {
		for _, want := range claims(file, piece, "dump") {
			key := strings.Split(piece.Text[max(0, strings.Index(piece.Text, "WHERE")):], "'")[1]
			got := m.dump(dump.Request{Keyspace: "market", Table: "prices", Keys: []string{key}})
			if checked++; !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
				t.Errorf("line %d: no %s in\n%s", piece.Line, want, got)
			}
		}
	}
	same(t, checked, 6)
}
