package hints

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openEngine(t *testing.T) *engine.Store {
	store, err := engine.Open(engine.Config{Memory: true, Clock: new(clock.Clock), Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func TestEachNodesHintsAreBoundedAndOutlastARun(t *testing.T) {
	const hintBytes = hintKeyBytes + 8 + 100
	store := openEngine(t)
	first, write := NewStore(store, Policy{}), &Write{Encoded: make([]byte, 100)}
	first.Bound.Store(hintBytes)
	must(t, errors.Join(first.Add(1, write), first.Add(2, write)))
	if err := first.Add(1, write); !errors.Is(err, errHintBound) || first.BytesFor(1) != hintBytes {
		t.Errorf("a hint beyond the bound gives %v, and leaves %d bytes", err, first.BytesFor(1))
	}
	must(t, first.Add(1, &Write{Encoded: write.Encoded, IsReplay: true}))

	second := NewStore(store, Policy{})
	must(t, errors.Join(second.Load(), second.Add(1, write)))
	third := NewStore(store, Policy{})
	must(t, third.Load())
	if third.BytesFor(1) != 3*hintBytes || third.BytesFor(2) != hintBytes {
		t.Errorf("the hints of earlier runs come to %d and %d bytes", third.BytesFor(1), third.BytesFor(2))
	}
}

func TestTheWindowCountsFromWhenANodeLastWentDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore(nil, Policy{Window: time.Hour})
		s.review([]uint64{1, 2})
		time.Sleep(40 * time.Minute)
		s.review([]uint64{1})
		s.review([]uint64{1, 2})
		time.Sleep(40 * time.Minute)
		if !s.skips(1, "") || s.skips(2, "") || s.skips(3, "") {
			t.Errorf("it skips: %t, %t, %t", s.skips(1, ""), s.skips(2, ""), s.skips(3, ""))
		}
	})
}

func TestAMissDuringARepairIsStillOwedAfterIt(t *testing.T) {
	a := NewArrears(NewStore(openEngine(t), Policy{}))
	_, err := a.owe([]uint64{1, 2}, []schema.StorageID{100}, 0)
	must(t, err)
	claims := a.Claims()
	isNew, err := a.owe([]uint64{2}, []schema.StorageID{100}, 0)
	must(t, errors.Join(err, a.Settle(claims)))
	if isNew || a.HasMissed(1) || !a.HasMissed(2) {
		t.Errorf("news: %t; left: %v", isNew, a.Claims())
	}
}

func TestOnlyACrashPresumesThatWritesWereMissed(t *testing.T) {
	node := &placement.Node{ID: uuid.New()}
	state := &meta.State{TopologyEpoch: 1, Nodes: []*placement.Node{node}, Schema: schema.Schema{
		"ks": {Tables: map[string]*schema.Table{"t": {Storage: 100}}},
	}}
	store := openEngine(t)
	start := func(want int, after string) *Arrears {
		t.Helper()
		a := NewArrears(NewStore(store, Policy{}))
		must(t, a.Load(state))
		if tables, _ := a.Count(node.ID); tables != want {
			t.Errorf("%d tables are in arrears after %s", tables, after)
		}
		must(t, a.Settle(a.Claims()))
		return a
	}
	must(t, start(1, "a run of which nothing is known").RecordStop())
	start(0, "a clean stop")
	start(1, "a crash")
}
