package engine

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cassd/cassd/engine/internal/ivf"
	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// The table is the usual one with w vector<float, 2>. Row i has p = i/10, a = i%10, and at first the vector (i, 0).
const vectorRows = 1000

func newVectorTable(storage schema.StorageID) *schema.Table {
	table := newTable()
	table.Storage, table.ColumnByID(colW).Type = storage, value.VectorOf(value.Float, 2)
	table.Indexes = []*schema.Index{{Storage: storage + 1, Column: colW, Class: "sai", Similarity: schema.Euclidean}}
	return table
}

func point(x float32) []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, []float32{x, 0})
	return encoded
}

func placement(table *schema.Table, i int, x float32, stamp mutation.Stamp) mutation.Update {
	update := insertion(table, i/10, i%10, 0, stamp)
	update.Rows[0].Cells[0].Column, update.Rows[0].Cells[0].Value = colW, point(x)
	return update
}

func newVectorFixture(t *testing.T, config Config) *fixture {
	config.exactVectors = vectorRows / 2
	f := newFixture(t, config, newVectorTable(100))
	f.place(0, vectorRows)
	return f
}

func (f *fixture) place(from, to int) {
	for i := from; i < to; i++ {
		f.must(f.apply(placement(f.tables[0], i, float32(i), mutation.Stamp{Time: 10})))
	}
}

func (f *fixture) vectorIndex() *vectorIndex {
	return f.catalog.Load().tables[f.tables[0].Storage].vectors[0]
}

// proposed returns the stored rows, dead or alive, that a search for three candidates gives, or nil if it gives all.
func (f *fixture) proposed(x float32) (rows []int) {
	if v := f.vectorIndex(); v.respite.Load() <= 0 {
		<-f.askForBuild(v) // a search would give up waiting on a slow machine
	}
	query := wholeTable(f.tables[0])
	query.Now, query.Nearest = f.now(), &mutation.Nearest{Index: query.Table.Indexes[0], Vector: point(x), Candidates: 3}
	stream, err := f.Scan(&query)
	f.must(err)
	for partition := stream.NextPartition(); partition != nil; partition = stream.NextPartition() {
		eachFragment(partition, stream, nil, func(row *mutation.Row, _ mutation.Deletion) bool {
			rows = append(rows, int(10*value.ToInt32(partition.Key.Bytes)+value.ToInt32(row.Clustering[0])))
			return true
		})
	}
	if f.must(stream.Close()); !query.Nearest.Approximate {
		if stored := f.rowsRead(wholeTable(query.Table)); len(rows) != stored {
			f.Errorf("an exact search read %d rows of %d", len(rows), stored)
		}
		return nil
	}
	slices.Sort(rows)
	return rows
}

func (f *fixture) expectProposed(x float32, want ...int) {
	f.Helper()
	if got := f.proposed(x); !slices.Equal(got, want) {
		f.Errorf("near %v the rows %v are proposed, want %v", x, got, want)
	}
}

func TestASearchSeesTheWriteBeforeIt(t *testing.T) {
	f := newVectorFixture(t, Config{})
	table, now := f.tables[0], f.now()
	remove := func(kind writeKind, i int, at clock.Micros) {
		rows := interval{bound{prefix: []int{i % 10}}, bound{prefix: []int{i%10 + 1}, after: true}}
		f.must(f.apply(write{kind: kind, p: i / 10, a: i % 10, column: colW, rows: rows, time: at, at: now}.update(table)))
	}
	f.expectProposed(5, 4, 5, 6)
	first := f.vectorIndex().serving.Load()

	f.must(f.apply(placement(table, 2000, 5, mutation.Stamp{Time: 20}), placement(table, 900, 5, mutation.Stamp{Time: 20})))
	f.expectProposed(5, 5, 900, 2000)
	f.expectProposed(900.4, 899, 901, 902)
	f.must(f.apply(placement(table, 105, 7000, mutation.Stamp{Time: 1})))
	remove(deleteRow, 104, 1)
	f.expectProposed(105, 104, 105, 106)

	remove(deleteCell, 205, 20)
	f.expectProposed(205.4, 204, 206, 207)
	remove(deleteRow, 305, 20)
	f.expectProposed(305.4, 304, 306, 307)
	remove(deleteRange, 405, 20)
	f.expectProposed(405, 403, 404, 407)
	remove(deletePartition, 505, 20)
	f.expectProposed(501, 497, 498, 499)

	f.must(f.apply(placement(table, 605, 605, mutation.NewStamp(20, 500, now))))
	f.expectProposed(605.4, 604, 605, 606)
	f.config.Clock.Advance(600 * time.Second)
	f.expectProposed(605.4, 604, 606, 607)
	if f.vectorIndex().serving.Load() != first {
		t.Error("the index was built again, so this showed nothing about its upkeep")
	}

	f.restart()
	f.expectProposed(5, 5, 900, 2000)
	f.expectProposed(501, 497, 498, 499)
	f.expectProposed(605.4, 604, 606, 607)
}

func TestATableIsSearchedExactlyWhileItIsSmall(t *testing.T) {
	f := newVectorFixture(t, Config{Memory: true})
	f.expectProposed(5, 4, 5, 6)
	f.alter(newVectorTable(200)) // as TRUNCATE does
	f.expectProposed(5)
	f.place(100, 100+f.config.exactVectors-1)
	f.expectProposed(5)
	f.place(7, 8)
	f.expectProposed(5, 7, 100, 101)
}

func TestExpiredVectorsGiveTheirMemoryBack(t *testing.T) {
	f := newVectorFixture(t, Config{Memory: true})
	for i := range vectorRows {
		f.must(f.apply(placement(f.tables[0], i, float32(i), mutation.NewStamp(20, 500, f.now()))))
	}
	f.expectProposed(5, 4, 5, 6)
	f.config.Clock.Advance(600 * time.Second)
	f.expectProposed(5)
	f.config.Clock.Advance(gcGrace * time.Second)
	f.must(f.Sweep(t.Context()))
	if f.expectProposed(5); f.vectorIndex().serving.Load() != nil {
		t.Error("the index is still held")
	}
}

func TestATableThatOutgrowsTheMemoryIsSearchedExactly(t *testing.T) {
	f := newVectorFixture(t, Config{Memory: true, maxVectorBytes: ivf.Space{Dimension: 2}.EntryBytes(30) * vectorRows * 5 / 4})
	f.expectProposed(5, 4, 5, 6)
	f.place(vectorRows, 2*vectorRows)
	wake(f.vectorsWanted)
	f.await("the index to go", func() bool { return f.vectorIndex().serving.Load() == nil })
	f.expectProposed(5)
}

func TestABacklogIsBounded(t *testing.T) {
	e, update := new(generation), placement(newVectorTable(100), 1, 1, mutation.Stamp{})
	for range maxBacklogBytes / changeOverhead {
		e.enqueue(&update)
	}
	if !e.lost.Load() || e.behind() >= maxBacklogBytes/changeOverhead {
		t.Errorf("lost is %v with %d changes waiting", e.lost.Load(), e.behind())
	}
}

func TestAnIndexThatMissedAWriteIsReplaced(t *testing.T) {
	f := newVectorFixture(t, Config{Memory: true})
	f.expectProposed(5, 4, 5, 6)
	v := f.vectorIndex()
	v.serving.Load().lost.Store(true)
	f.must(f.apply(placement(f.tables[0], 5, 7000, mutation.Stamp{Time: 20})))
	f.await("the index to go", func() bool { return v.respite.Load() == 0 })
	f.expectProposed(5.4, 4, 6, 7)
}

// Enough rows are moved that the index is built again several times meanwhile.
func TestNoWriteIsLostToABuild(t *testing.T) {
	const writers, moves = 2, 2 * vectorRows
	f := newVectorFixture(t, Config{Memory: true})
	var group sync.WaitGroup
	where := make([]float32, vectorRows)
	for writer := range writers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(uint64(writer), 0))
			for move := range moves {
				i := random.IntN(vectorRows/writers)*writers + writer
				where[i] = float32((i+vectorRows/7*(1+move))%vectorRows) + random.Float32()
				if err := f.apply(placement(f.tables[0], i, where[i], mutation.Stamp{Time: clock.Micros(20 + move)})); err != nil {
					t.Error(err)
				}
				if move%100 == 0 {
					f.askForBuild(f.vectorIndex())
				}
			}
		})
	}
	group.Wait()
	v := f.vectorIndex()
	f.await("the last build", func() bool {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		return v.asked == nil
	})
	for i, x := range where {
		if x == 0 {
			continue
		}
		nearest := &mutation.Nearest{Vector: point(x), Candidates: 10}
		keys, err := f.search(v.serving.Load(), f.tables[0], nearest, f.now())
		if f.must(err); !slices.Contains(keys, rowKeyOf(f.tables[0], i)) {
			t.Fatalf("row %d is not found at %v", i, x)
		}
	}
}

func rowKeyOf(table *schema.Table, i int) string {
	return string(append(append(layout.AppendPartition(nil, partitionKey(i/10)), layout.Row), newRow(table, i%10, 0).Key...))
}
