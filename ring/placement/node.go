package placement

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
)

// Role is a member's part in the move that is under way. The values are stored.
type Role string

// The roles.
const (
	Normal  Role = ""
	Joining Role = "joining"
	Leaving Role = "leaving"
)

// Node is a member of the ring. It is immutable, and stored as JSON.
type Node struct {
	ID         uuid.UUID        `json:"id"`
	Datacenter string           `json:"datacenter"`
	Rack       string           `json:"rack"`
	Tokens     []mutation.Token `json:"tokens"`
	Role       Role             `json:"role,omitempty"`
	// IsDead marks a leaving member that is being removed or replaced. Nothing is sent to it, and nothing waits for it.
	IsDead bool `json:"dead,omitempty"`
	// IsVolatile marks a member whose store ends with its process.
	IsVolatile bool `json:"volatile,omitempty"`
	Addresses
}

// Addresses say where a node is. They are zero for a node that has never opened its ring port.
type Addresses struct {
	Ring   netip.AddrPort `json:"ring_address,omitzero"`
	Client netip.AddrPort `json:"client_address,omitzero"`
	// Seed is the entry of its own seeds that names it, if any. In a container that outlasts its address.
	Seed string `json:"seed,omitempty"`
}

// Number is the short form of a node's ID, for messages and for Raft. It is never zero, as a UUID's version is in it.
func Number(id uuid.UUID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// String names the node in messages.
func (n *Node) String() string { return "/" + n.Ring.String() }

// Numbers returns the Number of each node.
func Numbers(nodes []*Node) []uint64 {
	all := make([]uint64, len(nodes))
	for i, node := range nodes {
		all[i] = Number(node.ID)
	}
	return all
}
