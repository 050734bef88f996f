package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// trial drives a store and the model with the same random writes.
type trial struct {
	*fixture
	*rand.Rand
	model
	// floor is the least write time in use. It rises at each purge, after which an older write would rightly be revived.
	floor clock.Micros
}

const neverSweep = time.Duration(math.MaxInt64)

func TestEngineAgreesWithModel(t *testing.T) {
	rowsSeen, viewRowsSeen := 0, 0
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			config := Config{sweepInterval: []time.Duration{neverSweep, time.Millisecond}[seed%2]}
			if seed >= 10 {
				config.pieceBytes = 8 // so most writes are staged
			}
			r := &trial{fixture: newFixture(t, config, newTable()), Rand: rand.New(rand.NewPCG(seed, 0))}
			for step := range 150 {
				if step == int(seed%3)*50 {
					r.addIndexesAndViews()
				}
				r.act()
				rowsSeen += r.checkQuery()
				viewRowsSeen += r.checkViews()
			}
			r.checkNothingOutlivesItsTombstone()
		})
	}
	if min(rowsSeen, viewRowsSeen) < 2500 {
		t.Errorf("the queries returned only %d rows and the views %d, too few to show much", rowsSeen, viewRowsSeen)
	}
}

func (r *trial) addIndexesAndViews() {
	table := r.tables[0].Clone()
	for i, column := range []schema.ColumnID{colV, colS, colB, colM} {
		table.Indexes = append(table.Indexes, &schema.Index{Storage: schema.StorageID(101 + i), Column: column})
	}
	table.Indexes[3].Target = schema.Values
	filtered := newView(table, 107, colA, colV, colB, colP)
	filtered.View.Filter = []schema.Predicate{
		{Column: colV, Operator: schema.Greater, Values: ints(0)}, {Column: colB, Operator: schema.Less, Values: ints(3)},
	}
	r.alter(table, newView(table, 105, colV, colP, colA, colB), newView(table, 106, colB, colP, colA), filtered)
	r.AwaitBuilds(r.Context(), time.Minute) // a build of many pieces goes on in the background
}

func (r *trial) act() {
	switch n := r.IntN(100); {
	case n < 4:
		r.must(r.Flush())
	case n < 6:
		r.restart()
	case n < 12:
		if r.config.sweepInterval != neverSweep {
			r.floor += 100 // a purge may come at any moment from now on
		}
		r.config.Clock.Advance(400 * time.Second)
	case n < 16:
		r.floor += 100
		r.must(r.Sweep(r.Context()))
	default:
		var updates []mutation.Update
		for range 1 + r.IntN(5) {
			w := r.randomWrite()
			r.writes, updates = append(r.writes, w), append(updates, w.update(r.tables[0]))
		}
		r.must(r.apply(updates...))
	}
}

func (r *trial) randomWrite() write {
	w := write{
		kind: setCell, p: r.IntN(domain), a: r.IntN(domain), b: r.IntN(domain), key: r.IntN(domain), value: r.IntN(domain),
		column: colS + schema.ColumnID(r.IntN(4)), rows: r.randomInterval(), time: r.floor + clock.Micros(r.IntN(12)), at: r.now(),
	}
	if r.IntN(3) == 0 {
		w.kind = writeKind(r.IntN(int(writeKinds)))
	}
	if w.kind >= deleteRange {
		w.time = r.floor + clock.Micros(r.IntN(6))
	}
	if r.IntN(4) == 0 {
		w.ttl = clock.TTL(200 + 400*r.IntN(4)) // the real clock moves too, but never near one of these
	}
	return w
}

func (r *trial) randomInterval() interval {
	randomBound := func() bound {
		return bound{prefix: []int{r.IntN(domain), r.IntN(domain)}[:r.IntN(3)], after: r.IntN(2) == 0}
	}
	return interval{randomBound(), randomBound()}
}

func (r *trial) randomQuery() (query mutation.Query, partitions []int, intervals []interval) {
	table := r.tables[0]
	query, partitions, intervals = wholeTable(table), r.Perm(domain)[:1+r.IntN(domain)], []interval{{end: bound{after: true}}}
	if r.IntN(2) == 0 {
		query.IsRange, query.Reversed = false, r.IntN(2) == 0
		for _, p := range partitions {
			query.Keys = append(query.Keys, partitionKey(p))
		}
	} else {
		query.First = partitionKey(r.IntN(domain)).Token - mutation.Token(r.IntN(2))
		query.Last = partitionKey(3).Token - mutation.Token(r.IntN(2))
		partitions = slices.DeleteFunc(inTokenOrder(), func(p int) bool {
			return partitionKey(p).Token < query.First || partitionKey(p).Token > query.Last
		})
	}
	if r.IntN(2) == 0 {
		intervals, query.Slices = []interval{r.randomInterval(), r.randomInterval(), r.randomInterval()}, nil
		for _, each := range intervals {
			query.Slices = append(query.Slices, each.slice(table))
		}
		query.Slices = mutation.Union(query.Slices)
	}
	for n := r.IntN(3); n > 0 && len(table.Indexes) > 0; n-- {
		index := table.Indexes[r.IntN(len(table.Indexes))]
		predicate := schema.Predicate{Column: index.Column, Operator: schema.Operator(max(r.IntN(8)-3, 0)), Values: ints(r.IntN(domain))}
		if index.Column == colM {
			predicate.Operator = schema.Contains
		}
		query.Lookups = append(query.Lookups, mutation.Lookup{Index: index, Predicate: predicate})
	}
	return query, partitions, intervals
}

func inTokenOrder() []int {
	partitions := []int{0, 1, 2, 3}
	slices.SortFunc(partitions, func(a, b int) int { return partitionKey(a).Compare(partitionKey(b)) })
	return partitions
}

func (r *trial) checkQuery() int {
	query, partitions, intervals := r.randomQuery()
	var want []string
	for _, p := range partitions {
		rows, static := r.rows(p, r.now())
		rows = slices.DeleteFunc(rows, func(row modelRow) bool {
			return !slices.ContainsFunc(intervals, func(i interval) bool { return i.contains(row.values[colA], row.values[colB]) })
		})
		if query.Reversed {
			slices.Reverse(rows)
		}
		if len(rows) == 0 && static != nil {
			rows = append(rows, *static)
		}
		for _, row := range rows {
			if !slices.ContainsFunc(query.Lookups, func(l mutation.Lookup) bool { return !row.passes(l.Predicate) }) {
				want = append(want, row.show(query.Table))
			}
		}
	}
	for _, pageSize := range []int{1, 3, 5000} {
		if got := r.read(query, pageSize); !slices.Equal(got, want) {
			r.Fatalf("page size %d, query %+v\ngot  %q\nwant %q", pageSize, query, got, want)
		}
	}
	return len(want)
}

// checkViews checks that each view equals the query that defines it.
func (r *trial) checkViews() (rowsSeen int) {
	for _, view := range r.tables[1:] {
		var want []string
		for p := range domain {
			rows, _ := r.rows(p, r.now())
			for _, row := range rows {
				_, hasKey := row.values[view.PartitionKey[0].ID]
				if hasKey && !slices.ContainsFunc(view.View.Filter, func(p schema.Predicate) bool { return !row.passes(p) }) {
					want = append(want, row.show(view))
				}
			}
		}
		got := r.read(wholeTable(view), 2)
		slices.SortFunc(got, cmp.Compare)
		if slices.Sort(want); !slices.Equal(got, want) {
			r.Fatalf("%s\ngot  %q\nwant %q", view.Name, got, want)
		}
		rowsSeen += len(want)
	}
	return rowsSeen
}

func (r *trial) checkNothingOutlivesItsTombstone() {
	for p := range domain {
		r.must(r.apply(write{kind: deletePartition, p: p, time: r.floor + 50, at: r.now()}.update(r.tables[0])))
	}
	r.config.Clock.Advance((gcGrace + 1) * time.Second)
	r.must(r.Sweep(r.Context()))
	if left := r.storedKeys(100, 101, 102, 103, 104, 105, 106, 107); left != 0 {
		r.Fatalf("%d keys are left after everything was deleted and purged", left)
	}
}
