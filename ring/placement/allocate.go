package placement

import (
	"slices"

	"github.com/cassd/cassd/engine/mutation"
)

// AllocateTokens returns tokens, in ascending order, that no node has and that give a new node of that datacenter an even
// share of it. The offset places a datacenter's first node.
func AllocateTokens(nodes []*Node, datacenter string, count int, offset uint64) []mutation.Token {
	neighbours := slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return n.Datacenter != datacenter || n.Role == Leaving })
	tokens := SpreadTokens(count, offset)
	if len(neighbours) > 0 {
		tokens = takeFromRichest(neighbours, count)
	}
	taken := map[mutation.Token]bool{mutation.MinToken: true}
	for _, virtual := range NewTokenMap(nodes) {
		taken[virtual.Token] = true
	}
	for i := range tokens {
		for taken[tokens[i]] {
			tokens[i]++
		}
		taken[tokens[i]] = true
	}
	slices.Sort(tokens)
	return tokens
}

// takeFromRichest cuts each token's range from the widest range of the node that owns most.
func takeFromRichest(nodes []*Node, count int) []mutation.Token {
	type arc struct {
		after mutation.Token
		width uint64
		owner *Node
	}
	var arcs []arc
	owned, existing := map[*Node]float64{}, NewTokenMap(nodes)
	for i, virtual := range existing {
		after := existing[(i+len(existing)-1)%len(existing)].Token
		// One less than the width, so that a single token's whole ring fits.
		arcs = append(arcs, arc{after, uint64(virtual.Token-after) - 1, virtual.Owner})
		owned[virtual.Owner] += float64(arcs[i].width)
	}
	tokens, wanted := make([]mutation.Token, count), ^uint64(0)/uint64(len(nodes)+1)
	for i := range tokens {
		best := &arcs[0]
		for j := range arcs {
			if a := &arcs[j]; owned[a.owner] > owned[best.owner] || owned[a.owner] == owned[best.owner] && a.width > best.width {
				best = a
			}
		}
		cut := min(wanted/uint64(count-i), best.width/4*3)
		best.after, best.width, wanted = best.after+mutation.Token(cut), best.width-cut, wanted-cut
		tokens[i] = best.after
		owned[best.owner] -= float64(cut)
	}
	return tokens
}
