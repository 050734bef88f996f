package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

func simple(factor int) schema.Replication {
	return schema.Replication{Strategy: schema.SimpleStrategy, Factor: factor}
}

func topology(east, west int) schema.Replication {
	return schema.Replication{Strategy: schema.NetworkTopologyStrategy, Datacenters: map[string]int{"east": east, "west": west}}
}

func TestReplicasGoClockwiseAndSpreadOverRacks(t *testing.T) {
	var nodes []*Node
	for i, place := range [][2]string{{"east", "a"}, {"east", "a"}, {"west", "a"}, {"east", "a"}, {"east", "b"}} {
		nodes = append(nodes, &Node{Datacenter: place[0], Rack: place[1], Tokens: []mutation.Token{mutation.Token(10 * i)}})
	}
	for _, test := range []struct {
		token       mutation.Token
		replication schema.Replication
		want        []int
	}{
		{10, simple(2), []int{1, 2}},
		{11, simple(2), []int{2, 3}},
		{41, simple(9), []int{0, 1, 2, 3, 4}},
		{0, topology(2, 0), []int{0, 4}},
		{0, topology(3, 2), []int{0, 1, 2, 4}},
		{35, topology(2, 1), []int{4, 0, 2}},
	} {
		var got []int
		for _, node := range NewTokenMap(nodes).Replicas(test.token, test.replication) {
			got = append(got, slices.Index(nodes, node))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("token %d, %v: got %v, want %v", test.token, test.replication, got, test.want)
		}
	}
}

func TestEachDatacenterGetsItsReplicasOnAsManyRacksAsPossible(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		nodes := make([]*Node, 1+random.IntN(9))
		for i := range nodes {
			nodes[i] = &Node{
				Datacenter: []string{"east", "west"}[random.IntN(2)], Rack: fmt.Sprint(random.IntN(3)),
				Tokens: SpreadTokens(4, random.Uint64()),
			}
		}
		replication := topology(random.IntN(5), random.IntN(5))
		replicas := NewTokenMap(nodes).Replicas(mutation.Token(random.Uint64()), replication)
		for datacenter, factor := range replication.Datacenters {
			allNodes, allRacks := census(nodes, datacenter)
			if gotNodes, gotRacks := census(replicas, datacenter); gotNodes != min(factor, allNodes) || gotRacks != min(factor, allRacks) {
				t.Fatalf("factor %d over %d nodes and %d racks gave %d and %d", factor, allNodes, allRacks, gotNodes, gotRacks)
			}
		}
	}
}

func census(nodes []*Node, datacenter string) (count, racks int) {
	seen := map[string]bool{}
	for _, node := range nodes {
		if node.Datacenter == datacenter {
			seen[node.Rack] = true
			count++
		}
	}
	return count, len(seen)
}

func TestAssure(t *testing.T) {
	const live Set = 0b111
	where := Geography{Local: "east", Datacenters: map[string]Set{"east": 0b011, "west": 0b100}}
	for _, test := range []struct {
		level       protocol.Consistency
		replication schema.Replication
		want        string // required/alive, if it is unavailable
	}{
		{protocol.Quorum, simple(5), ""},
		{protocol.Quorum, simple(6), "4/3"},
		{protocol.All, simple(4), "4/3"},
		{protocol.Three, simple(3), ""},
		{protocol.Serial, topology(3, 3), "4/3"},
		{protocol.LocalQuorum, topology(3, 3), ""},
		{protocol.LocalSerial, topology(4, 1), "3/2"},
		{protocol.EachQuorum, topology(3, 3), "2/0"},
		{protocol.EachQuorum, topology(3, 1), ""},
		{protocol.Any, topology(9, 9), ""},
	} {
		got := ""
		if err := AppendDemands(nil, test.level, test.replication, live, where).Assure(test.level, live); err != nil {
			counts := failure.From(err).Replicas
			got = fmt.Sprintf("%d/%d", counts.Required, counts.Responded)
		}
		if got != test.want {
			t.Errorf("%s, %v: got %q, want %q", test.level, test.replication, got, test.want)
		}
	}
}
