package node

import "github.com/cassd/cassd/cql/guardrail"

// disk is nil for a proxy, whose cluster has guardrails of its own.
func (n *Node) disk() *guardrail.Disk {
	if n.ring == nil {
		return nil
	}
	return &guardrail.Disk{Measure: n.ring.Store().DiskSpace}
}
