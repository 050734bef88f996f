// Package system defines Cassandra's system keyspaces and computes their rows, when they are read, from the ring's
// metadata and the node's status. A table about machinery that cassd lacks is empty, and no figure is made up.
// It is a part of the server, not a supported API.
package system

import (
	"crypto/tls"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/meta"
)

// The versions that the server reports. Drivers choose their schema queries by the first.
const (
	ReleaseVersion = "5.0.9"
	CQLVersion     = "3.4.7"
)

// Config is what the system tables know of their node. A nil source gives no rows.
type Config struct {
	Ring        *ring.Ring
	ClusterName string
	// Address is where the CQL listener is bound, which may be every interface.
	Address netip.AddrPort
	// Advertise, if valid, is the address that drivers are told to dial.
	Advertise netip.Addr
	// ProtocolVersion is the highest that is served.
	ProtocolVersion int
	Started         time.Time
	// Settings overrides the defaults in system_views.settings. The names are those of cassandra.yaml.
	Settings map[string]string
	// Guardrails, if set, returns the settings of the guardrails that are in force.
	Guardrails func() map[string]string
	// Changed, if set, returns those of them that have been set since the start.
	Changed  func() map[string]string
	Clients  func() []Client
	Prepared func() []Prepared
	Queries  func() []Query
	// Answered counts the statements and batches that have been run.
	Answered func() int64
	Traces   *trace.Store
}

// Client is one open connection.
type Client struct {
	Address         netip.AddrPort
	Options         map[string]string // those of STARTUP, or nil before it
	Ready           bool
	Keyspace, User  string
	ProtocolVersion int
	Requests        int64
	TLS             *tls.ConnectionState
}

// New returns the source of the rows of every table in Keyspaces.
func New(config Config) request.WritableSystem { return &tables{Config: config} }

type tables struct {
	Config
	// writtenClusterName is what system.local shows, from when a client sets it until the node restarts.
	writtenClusterName atomic.Pointer[string]
}

// Rows implements request.System.
func (t *tables) Rows(r *request.Request, table *schema.Table, keys []mutation.PartitionKey, emit func(...[]byte)) error {
	return snapshot{t, t.Ring.State()}.Rows(r, table, keys, emit)
}

// snapshot is the tables at a single state of the ring.
type snapshot struct {
	*tables
	state *meta.State
}

// Rows implements request.System.
func (now snapshot) Rows(r *request.Request, table *schema.Table, keys []mutation.PartitionKey, emit func(...[]byte)) error {
	all := sources()
	rows := all[nameOf(table)]
	if rows == nil {
		rows = all[table.Keyspace]
	}
	if rows == nil {
		return nil
	}
	return rows(&scan{snapshot: now, request: r, table: table, keys: keys, emit: emit})
}

func nameOf(table *schema.Table) string { return table.Keyspace + "." + table.Name }

// scan is one read of one table.
type scan struct {
	snapshot
	request *request.Request
	table   *schema.Table
	keys    []mutation.PartitionKey
	emit    func(...[]byte)
}

// source adds the rows of a scan's table.
type source func(*scan) error

// sure is a source that cannot fail.
func sure(rows func(*scan)) source {
	return func(s *scan) error {
		rows(s)
		return nil
	}
}

// sources has what fills each table, or each keyspace whose tables share their loops. Any other table is empty.
var sources = sync.OnceValue(func() map[string]source {
	return map[string]source{
		"system_auth":           (*scan).authRows,
		"system_schema":         (*scan).schemaRows,
		"system_traces":         (*scan).traceRows,
		"system_virtual_schema": (*scan).schemaRows,

		"system.IndexInfo":               sure((*scan).builtIndexes),
		"system.built_views":             sure((*scan).viewBuilds),
		"system.local":                   sure((*scan).local),
		"system.peers":                   sure((*scan).peers),
		"system.peers_v2":                sure((*scan).peers),
		"system.prepared_statements":     sure((*scan).preparedStatements),
		"system.size_estimates":          (*scan).estimates,
		"system.table_estimates":         (*scan).estimates,
		"system.view_builds_in_progress": sure((*scan).viewBuilds),

		"system_auth.network_permissions":            sure((*scan).networkPermissions),
		"system_auth.role_members":                   sure((*scan).roleMembers),
		"system_auth.role_permissions":               sure((*scan).rolePermissions),
		"system_auth.resource_role_permissons_index": sure((*scan).rolePermissions),
		"system_distributed.view_build_status":       sure((*scan).viewBuildStatus),

		"system_views.caches":                    sure((*scan).caches),
		"system_views.clients":                   sure((*scan).clients),
		"system_views.coordinator_read_latency":  whenAlone((*scan).readLatency),
		"system_views.coordinator_scan_latency":  whenAlone((*scan).scanLatency),
		"system_views.coordinator_write_latency": whenAlone((*scan).writeLatency),
		"system_views.cql_metrics":               sure((*scan).cqlMetrics),
		"system_views.disk_usage":                (*scan).fileSizes,
		"system_views.gossip_info":               sure((*scan).gossipInfo),
		"system_views.local_read_latency":        (*scan).readLatency,
		"system_views.local_scan_latency":        (*scan).scanLatency,
		"system_views.local_write_latency":       (*scan).writeLatency,
		"system_views.max_partition_size":        (*scan).maxPartitionSize,
		"system_views.max_sstable_size":          (*scan).fileSizes,
		"system_views.pending_hints":             sure((*scan).pendingHints),
		"system_views.queries":                   sure((*scan).queries),
		"system_views.rows_per_read":             (*scan).perRead,
		"system_views.sai_column_indexes":        sure((*scan).saiColumnIndexes),
		"system_views.settings":                  sure((*scan).settings),
		"system_views.snapshots":                 (*scan).snapshots,
		"system_views.thread_pools":              sure((*scan).threadPools),
		"system_views.tombstones_per_read":       (*scan).perRead,
	}
})

func (s *scan) unknownTable() error {
	return fmt.Errorf("nothing computes the rows of %s.%s", s.table.Keyspace, s.table.Name)
}

// keyspaces returns those that a table needs whose partition key begins with a keyspace's name.
func (s *scan) keyspaces() schema.Schema {
	if s.keys == nil {
		return s.state.Schema
	}
	wanted := schema.Schema{}
	for _, key := range s.keys {
		if keyspace := s.state.Schema[string(key.Part(s.table, 0))]; keyspace != nil {
			wanted[keyspace.Name] = keyspace
		}
	}
	return wanted
}

// eachTable visits the stored tables and views of those keyspaces.
func (s *scan) eachTable(visit func(*schema.Table)) {
	for _, keyspace := range s.keyspaces() {
		for _, table := range keyspace.Tables {
			visit(table)
		}
	}
}
