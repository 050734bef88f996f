package engine

import (
	"errors"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// save copies the first table and its indexes to the IDs from first on.
func (f *fixture) save(first schema.StorageID) (pairs []Pair) {
	for i, id := range storageOf(f.tables[0]) {
		pairs = append(pairs, Pair{Live: id, Copy: first + schema.StorageID(i)})
	}
	f.must(f.Save(f.Context(), pairs))
	return pairs
}

func (f *fixture) canRevert(pair Pair) bool {
	can, _, err := f.Compare(f.Context(), pair)
	f.must(err)
	return can
}

func (f *fixture) revertTo(pairs []Pair) error {
	restored := new(*f.tables[0])
	restored.Incarnation++
	next := schema.Schema{"ks": {Name: "ks", Tables: map[string]*schema.Table{restored.Name: restored}}}
	return f.AlterReverting(pairs, next, nil, func() { f.tables = []*schema.Table{restored} })
}

func TestARevertRefusesEarlierRequestsAndLeavesOpenReadsAlone(t *testing.T) {
	f := newFixture(t, Config{}, newTable())
	before, pairs := f.tables[0], f.save(200)
	for p := range 10 {
		f.must(f.apply(insertion(before, p, 0, 1, mutation.Stamp{Time: 1})))
	}
	open, err := f.Scan(new(wholeTable(before)))
	f.must(err)
	f.must(f.revertTo(pairs))
	partitions := 0
	for open.NextPartition() != nil {
		partitions++
	}
	f.must(open.Close())
	if left := f.storedKeys(before.Storage); partitions != 10 || left != 0 {
		t.Errorf("the open read saw %d partitions, and %d are left", partitions, left)
	}
	_, readErr := f.Scan(new(wholeTable(before)))
	writeErr := f.apply(insertion(before, 0, 0, 1, mutation.Stamp{Time: 1}))
	if !errors.Is(readErr, ErrStaleSchema) || !errors.Is(writeErr, ErrStaleSchema) {
		t.Errorf("a read gets %v, and a write %v", readErr, writeErr)
	}
}

func TestAVectorIndexOutlastsARevert(t *testing.T) {
	f := newVectorFixture(t, Config{})
	pairs, table := f.save(200), f.tables[0]
	f.expectProposed(5, 4, 5, 6)
	first := f.vectorIndex().serving.Load()
	f.must(f.apply(placement(table, 2000, 5, mutation.Stamp{Time: 20}), placement(table, 900, 5, mutation.Stamp{Time: 20})))
	f.must(f.apply(mutation.Update{Table: table, Key: partitionKey(30), Deletion: mutation.Deletion{Present: true, Time: 20}}))
	f.expectProposed(5, 5, 900, 2000)
	f.must(f.revertTo(pairs))
	f.expectProposed(5, 4, 5, 6)
	f.expectProposed(900, 899, 900, 901)
	f.expectProposed(305, 304, 305, 306)
	if f.vectorIndex().serving.Load() != first {
		t.Error("the index was built again")
	}
}

func TestJournalsDoNotGrowWithRestoresInTurn(t *testing.T) {
	f := newFixture(t, Config{}, newTable())
	checkpoints := [][]Pair{f.save(200), f.save(300)}
	for p := range 2 * freeKeys {
		f.must(f.apply(insertion(f.tables[0], p, 0, 1, mutation.Stamp{Time: 1})))
		f.must(f.revertTo(checkpoints[p%2]))
	}
	if f.journals.bytes > 4*journalKeyOverhead {
		t.Errorf("the journals have %d bytes", f.journals.bytes)
	}
	f.must(f.Alter(schema.Schema{}, nil, func() {}))
	if f.journals.isKeeping.Load() || f.journals.bytes != 0 {
		t.Error("the journals have outlived their table")
	}
}

func TestTooManyChangesAreNotReverted(t *testing.T) {
	f := newFixture(t, Config{}, newTable())
	pairs := f.save(200)
	for p := range freeKeys + 1 {
		if !f.canRevert(pairs[0]) {
			t.Fatalf("%d changes are too many", p)
		}
		f.must(f.apply(insertion(f.tables[0], p, 0, 1, mutation.Stamp{Time: 1})))
	}
	if err := f.revertTo(pairs); !errors.Is(err, ErrCannotRevert) || f.canRevert(pairs[0]) || f.journals.bytes != 0 {
		t.Errorf("got %v, and the journals have %d bytes", err, f.journals.bytes)
	}
	if rows := len(f.read(wholeTable(f.tables[0]), 1000)); rows != freeKeys+1 {
		t.Errorf("the refused restore left %d rows", rows)
	}
}

func TestTheLargestJournalGivesWay(t *testing.T) {
	f := newFixture(t, Config{})
	begun := f.beginJournals(Pair{100, 200}, Pair{101, 201})
	f.journals.note(begun[0], make([]byte, maxJournalBytes-journalKeyOverhead))
	if !f.journals.note(begun[1], []byte("small")) || !begun[0].isAbandoned {
		t.Errorf("the journals have %d and %d bytes", begun[0].bytes, begun[1].bytes)
	}
}

func TestATableThatWasFoundEqualIsNotRevertedUnderItsRequests(t *testing.T) {
	f := newFixture(t, Config{}, newTable())
	table, pairs := f.tables[0], f.save(200)
	f.must(f.apply(insertion(table, 0, 0, 1, mutation.Stamp{Time: 1})))
	same := schema.Schema{"ks": {Name: "ks", Tables: map[string]*schema.Table{table.Name: table}}}
	if err := f.AlterReverting(pairs, same, nil, func() {}); !errors.Is(err, ErrCannotRevert) || f.storedKeys(table.Storage) != 1 {
		t.Errorf("got %v", err)
	}
}

func TestATruncatedTableIsNotComparedToItsEnd(t *testing.T) {
	const rows = 2000
	f := newFixture(t, Config{}, newTable())
	for p := range rows {
		f.must(f.apply(insertion(f.tables[0], p, 0, 1, mutation.Stamp{Time: 1})))
	}
	f.save(200)
	truncated := newTable()
	truncated.Storage = 300
	f.alter(truncated)
	pair := Pair{Live: 300, Copy: 200}
	canRevert := f.canRevert(pair)
	if _, state := f.journals.find(pair); canRevert || state.copied.keys > 2*freeKeys {
		t.Errorf("%d keys were read, and reverting is allowed: %v", state.copied.keys, canRevert)
	}
}
