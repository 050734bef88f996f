package meta_test

import (
	"bytes"
	"errors"
	"maps"
	"testing"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// apply also checks that another node gets the same state from the change's records.
func apply(t *testing.T, old *meta.State, change *meta.Change) *meta.State {
	t.Helper()
	next, err := old.Apply(change)
	must(t, err)
	records, err := next.Records(old)
	must(t, err)
	replayed, err := old.With(records)
	must(t, err)
	want, wantErr := next.Records(&meta.State{})
	got, gotErr := replayed.Records(&meta.State{})
	must(t, errors.Join(wantErr, gotErr))
	if !maps.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("the records give %s, not %s", got, want)
	}
	return next
}

// founded returns a lone node's state, with one table.
func founded(t *testing.T) *meta.State {
	empty, err := meta.Load(nil, nil)
	must(t, err)
	table := &schema.Table{Keyspace: "ks", Name: "t", Columns: []*schema.Column{{Name: "k", Type: value.Int, Kind: schema.PartitionKey}}}
	change := meta.PutKeyspace(&schema.Keyspace{
		Name: "ks", Replication: schema.Replication{Strategy: schema.SimpleStrategy, Factor: 1},
		Tables: map[string]*schema.Table{"t": table.Seal()},
	})
	change.Nodes = []*placement.Node{{ID: uuid.New(), Tokens: []mutation.Token{0}}}
	return apply(t, empty, change)
}

func TestOnlyAChangeOfSchemaChangesItsVersion(t *testing.T) {
	first := founded(t)
	second := apply(t, first, &meta.Change{Roles: map[string]*meta.Role{"ann": meta.NewRole("ann")}})
	third := apply(t, second, &meta.Change{Keyspaces: map[string]*schema.Keyspace{"ks": nil}})
	if second.SchemaVersion() != first.SchemaVersion() || third.SchemaVersion() == second.SchemaVersion() {
		t.Errorf("the schema's epochs are %d, %d and %d", first.SchemaEpoch, second.SchemaEpoch, third.SchemaEpoch)
	}
	if tables := second.BaseTables(); len(tables) != 1 || tables[0].Storage == 0 || len(first.Roles) != 0 || len(third.Schema) != 0 {
		t.Errorf("the states are %+v, %+v and %+v", first, second, third)
	}
}

func TestAJoinWritesToBothBeforeItReadsFromTheNewReplica(t *testing.T) {
	state, joiner := founded(t), placement.Node{ID: uuid.New()}
	change, err := state.Admit(joiner, 4, nil)
	must(t, err)
	for i, step := range []struct {
		writesToBoth, readsNew bool
		next                   func(*meta.State) *meta.Change
	}{
		{false, false, (*meta.State).Advance},
		{true, false, (*meta.State).Pause},
		{false, false, (*meta.State).Advance},
		{true, false, (*meta.State).Advance},
		{true, true, (*meta.State).Advance},
	} {
		state = apply(t, state, change)
		if state.WritesToBoth() != step.writesToBoth || state.IsFilled() != step.readsNew || state.TopologyEpoch != state.Epoch {
			t.Fatalf("step %d is %+v, in topology %d", i, state.Move, state.TopologyEpoch)
		}
		if _, err := state.Admit(placement.Node{ID: uuid.New()}, 4, nil); !errors.Is(err, meta.ErrMoving) {
			t.Errorf("a second move gives %v", err)
		}
		change = step.next(state)
	}
	state = apply(t, state, change)
	if node := state.Node(joiner.ID); state.Move != nil || node.Role != placement.Normal || len(node.Tokens) != 4 {
		t.Errorf("the join ends with %+v and %+v", state.Move, node)
	}
}

func TestVotersAreOddAndSpreadOverDatacenters(t *testing.T) {
	state := new(meta.State)
	for i, want := range []int{1, 1, 3, 3, 5, 5, 5} {
		state.Nodes = append(state.Nodes, &placement.Node{Datacenter: "east"})
		if got := len(state.Voters()); got != want {
			t.Errorf("%d nodes have %d voters", i+1, got)
		}
	}
	state.Nodes = append(state.Nodes, &placement.Node{Datacenter: "west"})
	if state.Voters()[1].Datacenter != "west" {
		t.Error("the second datacenter has no voter")
	}
}
