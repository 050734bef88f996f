package repair

import (
	"math"
	"slices"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

var table = &schema.Table{Keyspace: "ks", Name: "t", Storage: 100}

// seenFrom returns the topology, at one place, of nodes that have a token each and these roles.
func seenFrom(place, factor int, move *meta.Move, roles ...placement.Role) *membership.Topology {
	state := &meta.State{Move: move, Schema: schema.Schema{"ks": {
		Name: "ks", Replication: schema.Replication{Strategy: schema.SimpleStrategy, Factor: factor},
		Tables: map[string]*schema.Table{"t": table},
	}}}
	for i, role := range roles {
		state.Nodes = append(state.Nodes, &placement.Node{Role: role, Tokens: []mutation.Token{mutation.Token(100 * i)}})
	}
	return &membership.Topology{State: state, Local: state.Nodes[place], Self: placement.Only(place)}
}

// giversOf returns the nodes from which some transfers take a token.
func giversOf(transfers []transfer, token mutation.Token) (givers placement.Set) {
	for _, t := range transfers {
		if t.span.First <= token && token <= t.span.Last {
			givers |= placement.Only(t.other)
		}
	}
	return givers
}

func TestAJoinerTakesItsRangesFromEveryOldReplica(t *testing.T) {
	roles := []placement.Role{placement.Normal, placement.Normal, placement.Normal, placement.Joining}
	transfers := gains(seenFrom(3, 2, &meta.Move{}, roles...))
	for token, want := range map[mutation.Token]placement.Set{50: 0, 150: 0b101, 250: 0b011, 350: 0} {
		if got := giversOf(transfers, token); got != want {
			t.Errorf("token %d is taken from %b, not %b", token, got, want)
		}
	}
	if stayer := gains(seenFrom(0, 2, &meta.Move{}, roles...)); len(stayer) != 0 {
		t.Errorf("a node that gains nothing copies %v", stayer)
	}
}

func TestAReplicaThatStaysCopiesWhenThereWillBeFewer(t *testing.T) {
	move := &meta.Move{Before: map[string]schema.Replication{"ks": {Strategy: schema.SimpleStrategy, Factor: 3}}}
	transfers := gains(seenFrom(1, 1, move, make([]placement.Role, 3)...))
	if own, foreign := giversOf(transfers, 50), giversOf(transfers, 150); own != 0b101 || foreign != 0 {
		t.Errorf("its own range is taken from %b, and another's from %b", own, foreign)
	}
}

func TestARepairCoversOnlyTheNodesWhoseEveryRangeItCompared(t *testing.T) {
	for name, test := range map[string]struct {
		factor       int
		onlyReceives bool
		others, want placement.Set
	}{
		"all replicas":       {3, false, 0b110, 0b111},
		"it only receives":   {3, true, 0b110, 0b001},
		"one is left out":    {3, false, 0b010, 0},
		"others hold others": {2, false, 0b110, 0b001},
	} {
		scope := Scope{Tables: []*schema.Table{table}, OnlyReceives: test.onlyReceives}
		topo := seenFrom(0, test.factor, nil, make([]placement.Role, 3)...)
		if got := coveredBy(topo, scope, test.others)[table.Storage]; got != test.want {
			t.Errorf("%s: it covers %b, not %b", name, got, test.want)
		}
	}
}

func TestARangeHasTheTokensAfterItsStartAndUpToItsEnd(t *testing.T) {
	const least, most = math.MinInt64, math.MaxInt64
	edges := []mutation.Token{least, least + 1, -1, 0, 1, 9, 10, 11, most - 1, most}
	for _, span := range []placement.Span{{First: least, Last: most}, {First: 0, Last: 10}} {
		for _, start := range edges {
			for _, end := range edges {
				parts := Scope{Start: start, End: end}.partsOf(span)
				for _, token := range edges {
					has := func(part placement.Span) bool { return part.First <= token && token <= part.Last }
					isInRange := start < token && token <= end || start >= end && (start < token || token <= end)
					if slices.ContainsFunc(parts, has) != (isInRange && has(span)) {
						t.Fatalf("(%d, %d] of %v is %v, which is wrong at %d", start, end, span, parts, token)
					}
				}
			}
		}
	}
}

func TestARepairOfSomeTokensCoversNoNode(t *testing.T) {
	scope := Scope{Tables: []*schema.Table{table}, Start: 0, End: 150}
	if got := coveredBy(seenFrom(0, 3, nil, make([]placement.Role, 3)...), scope, 0b110)[table.Storage]; got != 0 {
		t.Errorf("it covers %b", got)
	}
}
