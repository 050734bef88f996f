// Package placement says which nodes hold a token, and how many must answer. It does no I/O.
// It is a part of the server, not a supported API.
package placement

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// SpreadTokens returns count tokens, evenly spaced round the ring, in ascending order. The offset turns the whole set.
func SpreadTokens(count int, offset uint64) []mutation.Token {
	step := math.MaxUint64 / uint64(count)
	tokens := make([]mutation.Token, count)
	for i := range tokens {
		tokens[i] = mutation.MinToken + mutation.Token(1+offset%step+uint64(i)*step)
	}
	return tokens
}

// VirtualNode is one token and its owner. It holds the tokens after the one before it, up to and including its own.
type VirtualNode struct {
	Token mutation.Token
	Owner *Node
}

// TokenMap is the ring's virtual nodes in ascending order.
type TokenMap []VirtualNode

// NewTokenMap lays out the nodes' tokens.
func NewTokenMap(nodes []*Node) TokenMap {
	var m TokenMap
	for _, node := range nodes {
		for _, token := range node.Tokens {
			m = append(m, VirtualNode{Token: token, Owner: node})
		}
	}
	slices.SortFunc(m, func(a, b VirtualNode) int { return cmp.Compare(a.Token, b.Token) })
	return m
}

// TokensWithout lays out the tokens of the nodes that do not have a role.
func TokensWithout(nodes []*Node, role Role) TokenMap {
	return slices.DeleteFunc(NewTokenMap(nodes), func(v VirtualNode) bool { return v.Owner.Role == role })
}

// Find returns the index of the virtual node that holds a token.
func (m TokenMap) Find(token mutation.Token) int {
	i, _ := slices.BinarySearchFunc(m, token, func(v VirtualNode, t mutation.Token) int { return cmp.Compare(v.Token, t) })
	return i % len(m)
}

// Replicas returns the nodes that store a token, in the order in which they are met clockwise from it.
func (m TokenMap) Replicas(token mutation.Token, replication schema.Replication) []*Node {
	var clockwise []*Node
	if len(m) == 0 {
		return nil
	}
	for i, start := 0, m.Find(token); i < len(m); i++ {
		if owner := m[(start+i)%len(m)].Owner; !slices.Contains(clockwise, owner) {
			clockwise = append(clockwise, owner)
		}
	}
	if replication.Strategy != schema.NetworkTopologyStrategy {
		return clockwise[:min(len(clockwise), replication.Total())]
	}
	return spreadOverRacks(clockwise, replication.Datacenters)
}

type rack struct{ datacenter, name string }

// spreadOverRacks takes the first node of each rack, and a second from a rack only as far as the datacenter has fewer
// racks than replicas.
func spreadOverRacks(clockwise []*Node, factors map[string]int) []*Node {
	wanted, repeats, unused := maps.Clone(factors), maps.Clone(factors), map[rack]bool{}
	for _, node := range clockwise {
		if r := (rack{node.Datacenter, node.Rack}); !unused[r] && wanted[node.Datacenter] > 0 {
			unused[r] = true
			repeats[node.Datacenter]--
		}
	}
	var replicas []*Node
	for _, node := range clockwise {
		switch r := (rack{node.Datacenter, node.Rack}); {
		case wanted[node.Datacenter] == 0:
			continue
		case unused[r]:
			unused[r] = false
		case repeats[node.Datacenter] > 0:
			repeats[node.Datacenter]--
		default:
			continue
		}
		wanted[node.Datacenter]--
		replicas = append(replicas, node)
	}
	return replicas
}

// Stores reports whether a datacenter's nodes can be replicas of a keyspace.
func Stores(replication schema.Replication, datacenter string) bool {
	if replication.Strategy == schema.NetworkTopologyStrategy {
		return replication.Datacenters[datacenter] > 0
	}
	return replication.Total() > 0
}
