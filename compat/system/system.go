// Package system defines Cassandra's system keyspaces and computes their rows, when they are read, from the ring's
// metadata and the node's status. It lists only the tables that it can fill truthfully.
// It is a part of the server, not a supported API.
package system

import (
	"crypto/tls"
	"fmt"
	"net/netip"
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
	// Settings adds to and overrides the rows of system_views.settings. The names are those of cassandra.yaml.
	Settings map[string]string
	Clients  func() []Client
	Prepared func() []Prepared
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

// Prepared is one statement in the node's cache.
type Prepared struct {
	ID             []byte
	Keyspace, Text string
}

// New returns the source of the rows of every table in Keyspaces.
func New(config Config) request.System { return &config }

// scan is one read of one table. It sees a single state of the ring.
type scan struct {
	*Config
	request *request.Request
	state   *meta.State
	table   *schema.Table
	keys    []mutation.PartitionKey
	emit    func(...[]byte)
}

// Rows implements request.System.
func (c *Config) Rows(r *request.Request, table *schema.Table, keys []mutation.PartitionKey, emit func(...[]byte)) error {
	s := &scan{Config: c, request: r, state: c.Ring.State(), table: table, keys: keys, emit: emit}
	// The tables of these keyspaces share their loops.
	switch table.Keyspace {
	case "system_schema", "system_virtual_schema":
		return s.schemaRows()
	case "system_auth":
		return s.authRows()
	case "system_traces":
		return s.traceRows()
	}
	switch table.Keyspace + "." + table.Name {
	case "system.local":
		s.local()
	case "system.peers", "system.peers_v2":
		s.peers()
	case "system.size_estimates", "system.table_estimates":
		return s.estimates()
	case "system.IndexInfo":
		s.builtIndexes()
	case "system.built_views", "system.view_builds_in_progress":
		s.viewBuilds()
	case "system.prepared_statements":
		s.preparedStatements()
	case "system_distributed.view_build_status":
		s.viewBuildStatus()
	case "system_views.clients":
		s.clients()
	case "system_views.settings":
		s.settings()
	default:
		return s.unknownTable()
	}
	return nil
}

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

// eachTable visits the tables and views of those keyspaces.
func (s *scan) eachTable(visit func(*schema.Table)) {
	for _, keyspace := range s.keyspaces() {
		for _, table := range keyspace.Tables {
			visit(table)
		}
	}
}
