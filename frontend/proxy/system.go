package proxy

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// PassOn is a comment that ends a statement for the cluster's own system tables. cassd copy must know the real nodes.
const PassOn = " /* cassd proxy: pass on */"

// answersItself reports whether a statement is for the proxy and not for the cluster: one on system_cassd, or a read of
// the tables from which a driver would learn of the real nodes. It also refuses a USE that it cannot read, which could
// change the keyspace of a connection under other clients.
func answersItself(statement *cql.Statement) bool {
	switch statement.SystemKeyspace() {
	case request.ControlKeyspace:
		return true
	case "system":
		table := statement.Table().Name
		return statement.OnlyReads() && (table == "local" || table == "peers" || table == "peers_v2") &&
			!strings.HasSuffix(statement.Text, PassOn)
	default:
		return statement.Tree() == nil && strings.EqualFold(syntax.FirstWord(statement.Text), "use")
	}
}

// System returns the source of those tables' rows, for a proxy that listens on a port. It has no peers, and is the
// followed node but for its address and its ID.
func (c *Cluster) System(port uint16) request.System { return loneNode{c, port} }

type loneNode struct {
	cluster *Cluster
	port    uint16
}

// Rows implements request.System.
func (n loneNode) Rows(r *request.Request, table *schema.Table, _ []mutation.PartitionKey, emit func(...[]byte)) error {
	if table.Name != "local" {
		return nil
	}
	followed := n.cluster.local.Load()
	if followed == nil {
		return unavailable(r.Consistency, errNotFollowed)
	}
	own, address := maps.Clone(*followed), value.FromAddr(r.Address)
	// Drivers know a node by its ID, so that stays the same when the proxy restarts or follows another node.
	id := uuid.NewMD5(uuid.Nil, fmt.Appendf(nil, "%s %s", own["cluster_name"], netip.AddrPortFrom(r.Address, n.port)))
	maps.Copy(own, row{
		"broadcast_address": address, "listen_address": address, "rpc_address": address,
		"rpc_port": value.FromInt32(int32(n.port)), "host_id": id[:], "data_center": []byte(n.cluster.topology.Load().datacenter),
	})
	values := make([][]byte, len(table.Columns))
	for i, column := range table.Columns {
		values[i] = own[column.Name]
	}
	emit(values...)
	return nil
}
