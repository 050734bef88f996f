package read

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// fixture is the rows of a computed table (p int, a int, b int DESC, v blob).
type fixture [][][]byte

func (f fixture) Rows(_ *request.Request, _ *schema.Table, _ []mutation.PartitionKey, emit func(...[]byte)) error {
	for _, row := range f {
		emit(row...)
	}
	return nil
}

func (f *fixture) add(p, a, b int32, v []byte) {
	*f = append(*f, [][]byte{value.FromInt32(p), value.FromInt32(a), value.FromInt32(b), v})
}

func grid() (f fixture) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range int32(6 * 4 * 3) {
		if random.IntN(4) > 0 {
			f.add(i/12, i/3%4, i%3, []byte{byte(i)})
		}
	}
	return f
}

func plan(t testing.TB, text string, indexes ...*schema.Index) *Select {
	t.Helper()
	table := &schema.Table{Keyspace: "ks", Name: "t", Computed: true, Columns: []*schema.Column{
		{Name: "p", Type: value.Int, Kind: schema.PartitionKey},
		{Name: "a", Type: value.Int, Kind: schema.Clustering},
		{Name: "b", Type: value.Int, Kind: schema.Clustering, Position: 1, Descending: true},
		{Name: "v", Type: value.Blob, Kind: schema.Regular},
	}}
	table.Indexes = indexes
	keyspace := &schema.Keyspace{Name: "ks", Tables: map[string]*schema.Table{"t": table.Seal()}}
	parsed, err := syntax.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	scope := &request.Scope{Schema: schema.Schema{"ks": keyspace}, DefaultKeyspace: "ks"}
	planned, err := Plan(scope, parsed.Statement.(*syntax.Select))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return planned.(*Select)
}

func (f fixture) page(s *Select, size int, state []byte) (resultset.Result, error) {
	r := &request.Request{Context: context.Background(), Environment: &request.Environment{System: f, Settings: request.DefaultSettings()}}
	r.Backend = backend.Virtual{}
	r.PageSize, r.PagingState = size, state
	err := s.Run(r)
	return r.Result, err
}

// pages returns the cells of all pages, and how many rows each had.
func (f fixture) pages(t testing.TB, s *Select, size int) (cells []byte, counts []int) {
	t.Helper()
	var state []byte
	for range len(f) + 1 {
		result, err := f.page(s, size, state)
		if err != nil {
			t.Fatal(err)
		}
		cells, counts = append(cells, result.Cells...), append(counts, result.RowCount)
		if state = result.PagingState; state == nil {
			return cells, counts
		}
	}
	t.Fatal("the pages never end")
	return nil, nil
}

func TestPagesAddUpToTheUnpagedResult(t *testing.T) {
	rows := grid()
	for _, form := range []string{
		"* FROM t",
		"JSON * FROM t WHERE token(p) > -5000000000000000000 PER PARTITION LIMIT 5",
		"* FROM t WHERE p IN (4, 9, 1, 2) AND a IN (0, 2)",
		"* FROM t WHERE p = 1 AND a >= 1 ORDER BY a DESC",
		"* FROM t WHERE b = 1 PER PARTITION LIMIT 2",
		"DISTINCT p FROM t",
		"DISTINCT p FROM t WHERE p IN (5, 0, 3)",
		"p, count(*) FROM t GROUP BY p",
		"p, a, max(v) FROM t WHERE p IN (0, 1, 2) GROUP BY p, a PER PARTITION LIMIT 3",
		"a, count(v) FROM t WHERE p = 2 GROUP BY a ORDER BY a DESC",
		"count(*) FROM t",
	} {
		for _, limit := range []string{"", " LIMIT 3", " LIMIT 10"} {
			text := "SELECT " + form + limit + " ALLOW FILTERING"
			s := plan(t, text)
			want, _ := rows.pages(t, s, 0)
			for size := 1; size <= 7; size++ {
				got, counts := rows.pages(t, s, size)
				if len(want) == 0 || !bytes.Equal(got, want) || slices.Max(counts) > size {
					t.Errorf("%s: pages of %d (%v) give %x, want %x", text, size, counts, got, want)
				}
			}
		}
	}
}

// The counts are those that Cassandra 5.0.9 gives.
func TestWhenAFullLastPageHasAState(t *testing.T) {
	var rows fixture
	for i := range int32(4) {
		rows.add(i/2, i%2, 0, nil)
	}
	for form, want := range map[string][]int{
		"v FROM t WHERE p = 1":                             {2, 0},
		"v FROM t WHERE p = 1 LIMIT 2":                     {2},
		"v FROM t WHERE p = 1 LIMIT 3":                     {2, 0},
		"v FROM t WHERE p IN (0, 1) PER PARTITION LIMIT 2": {2, 2},
		"v FROM t PER PARTITION LIMIT 2":                   {2, 2, 0},
		"DISTINCT p FROM t":                                {2, 0},
		"DISTINCT p FROM t WHERE p IN (0, 1)":              {2},
		"DISTINCT p FROM t WHERE p IN (0, 1, 2)":           {2, 0},
		"count(*) FROM t WHERE p IN (0, 1) GROUP BY p":     {2, 0},
	} {
		if _, got := rows.pages(t, plan(t, "SELECT "+form), 2); !slices.Equal(got, want) {
			t.Errorf("%s: pages of %v, want %v", form, got, want)
		}
	}
}

func TestAForgedStateReadsNothingOutsideItsQuery(t *testing.T) {
	rows, random := grid(), rand.New(rand.NewPCG(3, 4))
	const rowBytes = 3 * (lengthBytes + 4)
	for _, clause := range []string{
		"p IN (1, 2) AND a = 1", "p = 1 AND a < 2 ORDER BY a DESC", "token(p) > token(2) AND token(p) <= token(4)",
	} {
		cells, _ := rows.pages(t, plan(t, "SELECT p, a, b FROM t WHERE "+clause), 0)
		allowed := slices.Collect(slices.Chunk(cells, rowBytes))
		s, accepted, refused := plan(t, "SELECT p, a, b FROM t WHERE "+clause+" LIMIT 3"), 0, 0
		for range 500 {
			row := rows[random.IntN(len(rows))]
			forged := pagingState{left: random.IntN(100), leftInPartition: random.IntN(100)}
			forged.Partition.Bytes, forged.Row = row[0], mutation.AppendClusteringKey(nil, s.Table, row[1:1+random.IntN(3)])
			state := forged.encode()
			if random.IntN(3) == 0 {
				state[random.IntN(len(state))] = byte(random.Uint32())
			}
			result, err := rows.page(s, 100, state)
			if err != nil {
				if refused++; failure.From(err).Kind != failure.Protocol {
					t.Fatalf("%s: state %x: %v", clause, state, err)
				}
				continue
			}
			accepted += result.RowCount
			if result.RowCount > 3 {
				t.Fatalf("%s: state %x passes the limit", clause, state)
			}
			for got := range slices.Chunk(result.Cells, rowBytes) {
				if !slices.ContainsFunc(allowed, func(r []byte) bool { return bytes.Equal(r, got) }) {
					t.Fatalf("%s: state %x reads %x", clause, state, got)
				}
			}
		}
		if accepted == 0 || refused == 0 {
			t.Errorf("%s: %d rows returned and %d states refused", clause, accepted, refused)
		}
	}
}

// FuzzPagingState checks that any state is refused, or gives only rows of its own query and within its limit.
func FuzzPagingState(f *testing.F) {
	const rowBytes = 3 * (lengthBytes + 4)
	rows := grid()
	var limited []*Select
	var allowed [][][]byte
	for i, clause := range []string{
		"p IN (1, 2) AND a = 1", "p = 1 AND a < 2 ORDER BY a DESC", "token(p) > token(2) AND token(p) <= token(4)",
		"p = 3 AND (a, b) > (1, 1)", "b = 1",
	} {
		text := "SELECT p, a, b FROM t WHERE " + clause
		cells, _ := rows.pages(f, plan(f, text+" ALLOW FILTERING"), 0)
		allowed = append(allowed, slices.Collect(slices.Chunk(cells, rowBytes)))
		limited = append(limited, plan(f, text+" LIMIT 3 ALLOW FILTERING"))
		first, _ := rows.page(limited[i], 1, nil)
		f.Add(uint8(i), first.PagingState)
	}
	f.Fuzz(func(t *testing.T, choice uint8, state []byte) {
		i := int(choice) % len(limited)
		result, err := rows.page(limited[i], 100, state)
		if err != nil && failure.From(err).Kind != failure.Protocol || result.RowCount > 3 {
			t.Fatalf("%d rows, %v", result.RowCount, err)
		}
		for got := range slices.Chunk(result.Cells, rowBytes) {
			if !slices.ContainsFunc(allowed[i], func(r []byte) bool { return bytes.Equal(r, got) }) {
				t.Fatalf("it reads %x", got)
			}
		}
	})
}

func TestACutStateIsRefused(t *testing.T) {
	rows, s := grid(), plan(t, "SELECT * FROM t")
	first, err := rows.page(s, 1, nil)
	if err != nil || first.PagingState == nil {
		t.Fatalf("no state: %v", err)
	}
	for size := 1; size < len(first.PagingState); size++ {
		if _, err := rows.page(s, 1, first.PagingState[:size]); err == nil || failure.From(err).Kind != failure.Protocol {
			t.Errorf("%d bytes of a state: %v", size, err)
		}
	}
}

func TestByteBounds(t *testing.T) {
	var rows fixture
	large := make([]byte, MaxPageBytes/2)
	for a := range int32(4) {
		rows.add(1, a, 0, large)
	}
	for _, text := range []string{"SELECT v FROM t", "SELECT v FROM t WHERE p = 1 GROUP BY a"} {
		if _, counts := rows.pages(t, plan(t, text), 100); !slices.Equal(counts, []int{2, 2}) {
			t.Errorf("%s: pages of %v, want 2 and 2", text, counts)
		}
	}
	for a := range int32(MaxResultBytes / len(large)) {
		rows.add(2, a, 0, large)
	}
	if _, err := rows.page(plan(t, "SELECT v FROM t"), 0, nil); err == nil || failure.From(err).Kind != failure.Invalid {
		t.Errorf("an unpaged result past the bound: %v", err)
	}
}

// Scripts cannot show this, since they run with paging on. The orders are those that Cassandra 5.0.9 gives.
func TestOrderByMergesThePartitionsOfAnIn(t *testing.T) {
	var rows fixture
	for v, key := range [][3]int32{{1, 1, 1}, {1, 1, 2}, {1, 2, 1}, {1, 3, 1}, {2, 1, 2}, {2, 2, 2}, {5, 1, 1}} {
		rows.add(key[0], key[1], key[2], []byte{'a' + byte(v)})
	}
	for rest, want := range map[string]string{
		"ORDER BY a":                         "baegcfd",
		"ORDER BY a DESC":                    "dcfabeg",
		"ORDER BY a DESC, b ASC LIMIT 4":     "dcfa",
		"AND a = 1 ORDER BY b ASC":           "agbe",
		"GROUP BY p ORDER BY a DESC LIMIT 2": "df",
	} {
		cells, _ := rows.pages(t, plan(t, "SELECT v FROM t WHERE p IN (2, 1, 5) "+rest), 0)
		if got := string(bytes.ReplaceAll(cells, []byte{0, 0, 0, 1}, nil)); got != want {
			t.Errorf("%s: got %s, want %s", rest, got, want)
		}
	}
}

func TestOnlyLookupsOfOneTermAreQuick(t *testing.T) {
	index := &schema.Index{Name: "by_b", Column: plan(t, "SELECT b FROM t").Selected()[0].ID, Target: schema.Whole, Class: "sai"}
	for form, want := range map[string]bool{
		"* FROM t WHERE b = 1":                              true,
		"* FROM t WHERE p = 1 AND b = 1":                    true,
		"* FROM t WHERE b > 1":                              false,
		"count(*) FROM t WHERE b = 1":                       false,
		"* FROM t WHERE b = 1 AND v = 0x01 ALLOW FILTERING": false,
		"* FROM t WHERE v = 0x01 ALLOW FILTERING":           false,
	} {
		if got := plan(t, "SELECT "+form, index).IsQuick(); got != want {
			t.Errorf("%s: quick is %v", form, got)
		}
	}
}

func TestOnlyPlainReadsOfNamedPartitionsAreQuick(t *testing.T) {
	for form, want := range map[string]bool{
		"* FROM t WHERE p = 1 AND a > 1":                 true,
		"* FROM t WHERE p IN (1, 2)":                     true,
		"* FROM t":                                       false,
		"count(*) FROM t WHERE p = 1":                    false,
		"* FROM t WHERE p = 1 AND b = 1 ALLOW FILTERING": false,
	} {
		if got := plan(t, "SELECT "+form).IsQuick(); got != want {
			t.Errorf("%s: quick is %v", form, got)
		}
	}
}
