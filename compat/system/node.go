package system

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/membership"
)

const partitioner = "org.apache.cassandra.dht.Murmur3Partitioner"

// ownAddress is the one at which the asking client reached the node. Drivers dial it, and when the listener is on
// every interface no other is sure to work for them, unless one was configured.
func (s *scan) ownAddress() netip.Addr { return cmp.Or(s.request.Address, s.Address.Addr()).Unmap() }

func (s *scan) local() {
	node, version := s.Ring.Local(), s.state.SchemaVersion()
	inet := value.FromAddr(s.ownAddress())
	dial := inet
	if s.Advertise.IsValid() { // the ring's is the same, unless it has followed a change of address
		dial = value.FromAddr(cmp.Or(s.Ring.Cluster().ClientAddress().Addr(), s.Advertise))
	}
	port := ring.DefaultPort
	if own := s.Ring.Cluster().Address(); !s.state.IsAlone() && own.IsValid() { // drivers match it with the other nodes' peers
		inet, port = value.FromAddr(own.Addr()), int(own.Port())
	}
	s.add(row{
		"key":                     text("local"),
		"bootstrapped":            text("COMPLETED"),
		"broadcast_address":       inet,
		"broadcast_port":          integer(port),
		"cluster_name":            text(*cmp.Or(s.writtenClusterName.Load(), &s.ClusterName)),
		"cql_version":             text(CQLVersion),
		"data_center":             text(node.Datacenter),
		"gossip_generation":       integer(int(s.Started.Unix())),
		"host_id":                 node.ID[:],
		"listen_address":          inet,
		"listen_port":             integer(port),
		"native_protocol_version": text(strconv.Itoa(s.ProtocolVersion)),
		"partitioner":             text(partitioner),
		"rack":                    text(node.Rack),
		"release_version":         text(ReleaseVersion),
		"rpc_address":             dial,
		"rpc_port":                integer(int(s.Address.Port())),
		"schema_version":          version[:],
		"tokens":                  tokenSet(node.Tokens),
	})
}

func (s *scan) peers() {
	members := s.Ring.Members()
	for _, member := range members {
		// The older table has one row for all the nodes of a host, which must not be that of one that is down.
		if !member.IsPeer() || s.table.Name == "peers" && !member.IsUp && slices.ContainsFunc(members, func(other membership.Member) bool {
			return other.IsPeer() && other.IsUp && other.Status.Ring.Addr() == member.Status.Ring.Addr()
		}) {
			continue
		}
		ring, client := member.Status.Ring, member.Status.Client
		described := row{
			"peer":            value.FromAddr(ring.Addr()),
			"data_center":     text(member.Datacenter),
			"host_id":         member.ID[:],
			"rack":            text(member.Rack),
			"release_version": text(ReleaseVersion),
			"schema_version":  member.SchemaVersion[:],
			"tokens":          tokenSet(member.Tokens),
		}
		if s.table.Name == "peers" {
			described["rpc_address"] = value.FromAddr(client.Addr())
		} else {
			described["peer_port"] = integer(int(ring.Port()))
			described["native_address"], described["native_port"] = value.FromAddr(client.Addr()), integer(int(client.Port()))
		}
		s.add(described)
	}
}

func tokenSet(tokens []mutation.Token) []byte {
	texts := make([]string, len(tokens))
	for i, token := range tokens {
		texts[i] = formatToken(token)
	}
	return textSet(texts)
}

func formatToken(token mutation.Token) string { return strconv.FormatInt(int64(token), 10) }
