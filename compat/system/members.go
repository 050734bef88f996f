package system

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// addressesOf returns where nodes and drivers reach a member. A node without a ring port has those that system.local gives.
func (s *scan) addressesOf(member membership.Member) (internal, native netip.AddrPort) {
	internal, native = member.Status.Ring, member.Status.Client
	if member.IsLocal && s.state.IsAlone() {
		internal = netip.AddrPortFrom(s.ownAddress(), ring.DefaultPort)
	}
	if member.IsLocal && !native.IsValid() {
		native = netip.AddrPortFrom(s.ownAddress(), s.Address.Port())
	}
	return internal, native
}

// GossipStatus says in the words of Cassandra's gossip what a member is doing.
func GossipStatus(member membership.Member) string {
	switch {
	case member.IsDead:
		return "removing," + member.ID.String()
	case member.Status.IsFeigningDeath:
		return "shutdown,true"
	}
	status := map[placement.Role]string{placement.Normal: "NORMAL", placement.Joining: "BOOT", placement.Leaving: "LEAVING"}[member.Role]
	if len(member.Tokens) > 0 {
		status += "," + formatToken(slices.Min(member.Tokens))
	}
	return status
}

// gossipInfo leaves out the versions, which count the rounds of a protocol that cassd lacks.
func (s *scan) gossipInfo() {
	for _, member := range s.Ring.Members() {
		internal, native := s.addressesOf(member)
		if !internal.IsValid() || member.IsDisplaced {
			continue
		}
		status := GossipStatus(member)
		r := row{
			"address": value.FromAddr(internal.Addr()), "port": integer(int(internal.Port())), "hostname": text(internal.Addr().String()),
			"internal_ip": text(internal.Addr().String()), "internal_address_and_port": text(internal.String()),
			"dc": text(member.Datacenter), "rack": text(member.Rack), "host_id": text(member.ID.String()),
			"release_version": text(ReleaseVersion), "schema": text(member.SchemaVersion.String()),
			"status": text(status), "status_with_port": text(status),
			"load":      text(value.Double.Format(value.FromFloat64(float64(member.Status.LoadBytes)))),
			"rpc_ready": text(strconv.FormatBool(member.IsLocal || member.IsUp && member.Status.TakesClients())),
		}
		if native.IsValid() {
			r["rpc_address"], r["native_address_and_port"] = text(native.Addr().String()), text(native.String())
		}
		if member.Status.Started != 0 {
			r["generation"] = integer(int(member.Status.Started / 1e6))
		}
		s.add(r)
	}
}

func (s *scan) pendingHints() {
	for _, member := range s.Ring.Members() {
		if member.HintBytes == 0 {
			continue
		}
		r := row{"host_id": member.ID[:], "dc": text(member.Datacenter), "rack": text(member.Rack), "status": text("DOWN")}
		if member.IsUp {
			r["status"] = text("UP")
		}
		if address := member.Status.Ring; address.IsValid() {
			r["address"], r["port"] = value.FromAddr(address.Addr()), integer(int(address.Port()))
		}
		s.add(r)
	}
}
