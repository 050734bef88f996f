package console

import (
	"math"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// Tokens travel as strings, since JavaScript's numbers cannot hold them.

type ringLayout struct {
	Nodes []member `json:"nodes"`
	// Ranges are in token order. Each ends with its own token, and starts after that of the one before.
	Ranges []tokenRange `json:"ranges"`
}

type member struct {
	ID string `json:"id"`
	// Address is where it serves CQL, or "" if it has not said.
	Address    string         `json:"address"`
	Datacenter string         `json:"datacenter"`
	Rack       string         `json:"rack"`
	IsLocal    bool           `json:"isLocal"`
	IsUp       bool           `json:"isUp"`
	Role       placement.Role `json:"role"`
}

type tokenRange struct {
	Token mutation.Token `json:"token,string"`
	Owner int            `json:"owner"` // an index of Nodes
}

func (k *call) ring(nothing) (ringLayout, error) {
	tokens, members := k.Ring.Tokens(), k.Ring.Members()
	layout := ringLayout{Nodes: listOf(members, k.describeMember), Ranges: []tokenRange{}}
	for _, virtual := range tokens {
		// An owner is missing only if it left between the two calls above.
		if owner := slices.IndexFunc(members, func(m membership.Member) bool { return m.ID == virtual.Owner.ID }); owner >= 0 {
			layout.Ranges = append(layout.Ranges, tokenRange{Token: virtual.Token, Owner: owner})
		}
	}
	return layout, nil
}

func (k *call) describeMember(m membership.Member) member {
	described := member{ID: m.ID.String(), Datacenter: m.Datacenter, Rack: m.Rack, IsLocal: m.IsLocal, IsUp: m.IsUp, Role: m.Role}
	if m.IsDead {
		described.Role = placement.Leaving
	}
	if m.IsLocal {
		described.Address = k.Address.String()
	} else if m.Status.Client.IsValid() {
		described.Address = m.Status.Client.String()
	}
	return described
}

type location struct {
	Token    mutation.Token `json:"token,string"`
	Range    int            `json:"range"`
	Replicas []string       `json:"replicas"` // the nodes' IDs
	// Wanted is the number of replicas that the keyspace asks for, which the ring may be too small to give.
	Wanted int `json:"wanted"`
}

// locate reads nothing that is stored, and so needs no permission.
func (k *call) locate(name partitionName) (location, error) {
	state := k.Ring.State()
	table, err := findIn(state.Schema, name.tableName)
	if err != nil {
		return location{}, err
	}
	key, err := parseKey(table, name.Key)
	if err != nil {
		return location{}, err
	}
	tokens, replication := k.Ring.Tokens(), state.Schema[table.Keyspace].Replication
	return location{
		Token: key.Token, Range: tokens.Find(key.Token), Wanted: replication.Total(),
		Replicas: listOf(tokens.Replicas(key.Token, replication), func(node *placement.Node) string { return node.ID.String() }),
	}, nil
}

// shareUpTo is the part of the ring that lies before a token.
func shareUpTo(token mutation.Token) float64 { return float64(token)/math.MaxUint64 + 0.5 }
