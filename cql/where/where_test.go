package where_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// newTable has the key ((p, q), a, b, c) and the column v. The bits of descending give the clustering order.
func newTable(descending int) *schema.Table {
	table := &schema.Table{Keyspace: "ks", Name: "t", Columns: []*schema.Column{
		{Name: "p", Type: value.Int}, {Name: "q", Type: value.Int, Position: 1},
		{Name: "v", Type: value.Int, Kind: schema.Regular},
	}}
	for i, name := range []string{"a", "b", "c"} {
		table.Columns = append(table.Columns, &schema.Column{
			Name: name, Type: value.Int, Kind: schema.Clustering, Position: i, Descending: descending>>i&1 == 1,
		})
	}
	return table.Seal()
}

func plan(t *testing.T, table *schema.Table, clause string, statement where.Statement) *where.Restrictions {
	t.Helper()
	parsed, err := syntax.Parse("SELECT * FROM t WHERE " + clause)
	if err != nil {
		t.Fatal(err)
	}
	scope := &request.Scope{Variables: make([]resultset.Column, len(parsed.Markers))}
	options := where.Options{Statement: statement, AllowFiltering: true}
	w, err := where.Plan(scope, table, parsed.Statement.(*syntax.Select).Where, options)
	if err != nil {
		t.Fatalf("%s: %v", clause, err)
	}
	return w
}

func bound(values ...[]byte) *request.Request {
	return &request.Request{Options: protocol.Options{Values: values}}
}

// randomRange returns relations on the clustering columns, and a naive test of the same condition.
func randomRange(random *rand.Rand) (string, func(row []int) bool) {
	relations, skipped := []string{"p = 0 AND q = 0"}, random.IntN(2)
	choices := []int{random.IntN(3), random.IntN(3)}
	tests := []func([]int) bool{func(row []int) bool { return skipped == 0 || slices.Contains(choices, row[0]) }}
	if skipped == 1 {
		relations = append(relations, fmt.Sprintf("a IN (%d, %d)", choices[0], choices[1]))
	}
	for end, operator := range []string{"<", ">"} {
		limit, inclusive := make([]int, random.IntN(4-skipped)), random.IntN(2) == 0
		if len(limit) == 0 {
			continue
		}
		for i := range limit {
			limit[i] = random.IntN(3)
		}
		if inclusive {
			operator += "="
		}
		columns := strings.Join([]string{"a", "b", "c"}[skipped:skipped+len(limit)], ",")
		values := strings.ReplaceAll(strings.Trim(fmt.Sprint(limit), "[]"), " ", ",")
		relations = append(relations, fmt.Sprintf("(%s) %s (%s)", columns, operator, values))
		tests = append(tests, func(row []int) bool {
			order := slices.Compare(row[skipped:skipped+len(limit)], limit)
			return order == 2*end-1 || order == 0 && inclusive
		})
	}
	return strings.Join(relations, " AND "), func(row []int) bool {
		return !slices.ContainsFunc(tests, func(test func([]int) bool) bool { return !test(row) })
	}
}

func TestSlicesAndViewFiltersHoldExactlyTheMatchingRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	key, _ := mutation.NewPartitionKey([][]byte{value.FromInt32(0), value.FromInt32(0)})
	for round := range 2000 {
		table := newTable(round % 8)
		clause, naive := randomRange(random)
		parts, err := plan(t, table, clause, where.Select).Slices(bound(), nil)
		predicates, viewErr := plan(t, table, clause, where.View).Predicates(bound(), nil)
		if err != nil || viewErr != nil {
			t.Fatal(clause, err, viewErr)
		}
		for i := range parts {
			if parts[i].IsEmpty() || i > 0 && bytes.Compare(parts[i-1].End.Key, parts[i].Start.Key) > 0 {
				t.Fatalf("%s, order %03b: slice %d is empty or out of order", clause, round%8, i)
			}
		}
		for n := range int32(27) {
			row := mutation.Row{Clustering: [][]byte{value.FromInt32(n / 9), value.FromInt32(n / 3 % 3), value.FromInt32(n % 3)}}
			row.Key = mutation.AppendClusteringKey(nil, table, row.Clustering)
			sliced := slices.ContainsFunc(parts, func(s mutation.Slice) bool { return s.Contains(row.Key) })
			kept := filter.Matches(predicates, &mutation.LiveRow{Table: table, Partition: &mutation.Partition{Key: key}, Row: &row})
			if want := naive([]int{int(n / 9), int(n / 3 % 3), int(n % 3)}); sliced != want || kept != want {
				t.Fatalf("%s, order %03b, row %d: sliced %t, kept %t, want %t", clause, round%8, n, sliced, kept, want)
			}
		}
	}
}

func thousandNumbers() []byte {
	const count = 1000
	parts := make([][]byte, count)
	for i := range parts {
		parts[i] = value.FromInt32(int32(count - i))
	}
	return value.ListOf(value.Int).Join(parts)
}

func TestBoundValuesAreChecked(t *testing.T) {
	withNull := value.ListOf(value.Int).Join([][]byte{nil})
	for _, c := range []struct {
		clause string
		values [][]byte
		want   string
	}{
		{"p = ? AND q = 1", [][]byte{nil}, "Invalid null value in condition for column p"},
		{"p = 1 AND q = ?", [][]byte{value.Unset}, "Invalid unset value for column q"},
		{"p IN ? AND q = 1", [][]byte{withNull}, "Invalid null value in condition for column p"},
		{"p IN ? AND q = 1", [][]byte{{0, 0, 0, 1, 0, 0, 0, 1, 7}}, "Expected 4 or 0 byte int"},
		{"p IN ? AND q IN ?", [][]byte{thousandNumbers(), thousandNumbers()}, "too many keys"},
		{"p = 1 AND q = 1 AND a IN ? AND b IN ?", [][]byte{thousandNumbers(), thousandNumbers()}, "too many keys"},
		{"p = 1 AND q = 1 AND (a, b) > ?", [][]byte{value.Unset}, "Invalid unset value for tuple (a,b)"},
		{"p = 1 AND q = 1 AND (a, b) = (1, ?)", [][]byte{nil}, "Invalid null value for column b"},
		{"p = 1 AND q = 1 AND (a, b) > ?", [][]byte{{0xff, 0xff, 0xff, 0xff}}, "Invalid null value in condition for column a"},
		{"p = 1 AND q = 1 AND a IN ?", [][]byte{{}}, "Not enough bytes to read a list"},
		{"p = 1 AND q = 1 AND v > ?", [][]byte{value.Unset}, "Unsupported unset value for column v"},
	} {
		w, r := plan(t, newTable(0), c.clause, where.Select), bound(c.values...)
		_, keysErr := w.PartitionKeys(r, nil)
		_, slicesErr := w.Slices(r, nil)
		_, predicatesErr := w.Predicates(r, nil)
		if got := fmt.Sprint(keysErr, slicesErr, predicatesErr); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.clause, got, c.want)
		}
	}
}

func TestNamingOneRowAllocatesOnlyItsKeys(t *testing.T) {
	w, one := plan(t, newTable(0), "p = ? AND q = ? AND a = ? AND b = ? AND c = ?", where.Update), value.FromInt32(1)
	r, keys, rows := bound(one, one, one, one, one), make([]mutation.PartitionKey, 0, 1), make([]mutation.Row, 0, 1)
	allocations := testing.AllocsPerRun(10, func() {
		keys, _ = w.PartitionKeys(r, keys[:0])
		rows, _ = w.Clusterings(r, rows[:0])
	})
	if len(keys) != 1 || len(rows) != 1 || allocations > 4 {
		t.Errorf("%d keys, %d rows, %v allocations", len(keys), len(rows), allocations)
	}
}
