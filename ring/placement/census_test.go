package placement

import (
	"reflect"
	"testing"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
)

func TestAnAmpleClusterAnswersAsARingWithEveryReplica(t *testing.T) {
	const most = 5
	first := func(count int) Set { return Only(count) - 1 }
	where := Geography{Local: "east", Datacenters: map[string]Set{"east": first(most), "west": first(most) << most}}
	compare := func(replication schema.Replication, replicas Set) {
		for level := protocol.Any; level <= protocol.NodeLocal; level++ {
			want := AppendDemands(nil, level, replication, replicas, where).Assure(level, first(2*most))
			if got := AssureAmple(level, replication, where.Local); !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %v: got %#v, want %#v", level, replication, got, want)
			}
		}
	}
	for east := range most + 1 {
		compare(simple(east), first(east))
		for west := range most + 1 {
			if east+west > 0 { // a keyspace needs a datacenter
				compare(topology(east, west), first(east)|first(west)<<most)
			}
		}
	}
}

func TestTheLargestDatacenterIsChosenByFactorAndThenByName(t *testing.T) {
	replication := schema.Replication{Datacenters: map[string]int{"analytics": 1, "us": 3, "eu": 3, "za": 3, "asia": 2}}
	for range 20 { // a map has no order
		if got := LargestDatacenter(replication); got != "eu" {
			t.Fatalf("got %q", got)
		}
	}
}
