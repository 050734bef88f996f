// Package request is what every kind of statement shares: the scope it is planned in, the request it runs for and the
// result it writes. It is a part of the server, not a supported API.
package request

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
)

// Plan is a statement with its names resolved and all its static checks passed. It is immutable, and many requests
// run it at once. It is made again whenever a keyspace that it was planned against changes.
type Plan interface {
	// Run executes the statement, and leaves the answer in r.Result.
	Run(r *Request) error
}

// Keyed is a plan on one table whose partition key may come from bind markers.
type Keyed interface {
	Plan
	// RoutingKey returns the marker that gives each partition key column, or nil unless each has exactly one.
	RoutingKey() []uint16
	// IsQuick reports whether a run touches only named partitions or terms and a page of their rows, so that a connection
	// can run it in line without holding up its other requests.
	IsQuick() bool
}

// Request is one execution of a plan. A connection reuses it, so nothing may keep it, or its values' bytes, after Run.
type Request struct {
	protocol.Options
	Context context.Context
	// Address is the server's end of the client's connection.
	Address netip.Addr
	// Rights is what the client's role may do, or nil if the server has no logins.
	Rights Rights
	// Guard applies the guardrails that bind the client.
	Guard guardrail.Guard
	// AskedConsistency is the client's level. Consistency differs from it for a batch at a serial level.
	AskedConsistency protocol.Consistency
	// Trace is nil unless the client asked for one.
	Trace *trace.Trace
	// Backend is set by the session, for each run.
	Backend Backend
	*Environment
	// Time is the time for now() and its kin. Now is the time for expiry, which the client can set.
	Time   time.Time
	Now    clock.Seconds
	Result resultset.Result
	Work   Work
}

// Environment is what a node's requests share.
type Environment struct {
	Clock    *clock.Clock
	System   System
	Controls Controls

	ClusterName string
	Settings    Settings
	// Guardrails are those in force, which nodetool can change. Disk is nil if the node has none to fill.
	Guardrails atomic.Pointer[guardrail.Config]
	Disk       *guardrail.Disk
}

// System computes the rows of the system tables.
type System interface {
	// Rows calls emit for each row of a computed table, in any order, with a value for each of table.Columns. An unfrozen
	// collection is given whole. If keys is not nil, rows of other partitions may be left out. emit keeps the values and their list.
	Rows(r *Request, table *schema.Table, keys []mutation.PartitionKey, emit func(values ...[]byte)) error
}

// WritableSystem is the System of a node that has a ring. Each method either acts in full or refuses.
type WritableSystem interface {
	System
	// Write acts on the coalesced updates of one statement or batch, at least one.
	Write(r *Request, updates []mutation.Update) error
	CompareAndSet(r *Request, query *mutation.Query, decide Decision) error
	Truncate(r *Request, table *schema.Table) error
}

// WritableSystem returns what changes the system tables, if anything can.
func (e *Environment) WritableSystem() (WritableSystem, error) {
	if system, ok := e.System.(WritableSystem); ok {
		return system, nil
	}
	return nil, failure.Invalidf("System tables can be changed only on a node")
}

// ControlKeyspace is cassd's own virtual keyspace.
const ControlKeyspace = "system_cassd"

// Controls serves the tables of ControlKeyspace.
type Controls interface {
	System
	// Write acts on one statement's updates, at least one, in turn.
	Write(r *Request, updates []mutation.Update) error
	Truncate(r *Request, table *schema.Table) error
}

// Rights answers the questions about a role's permissions that arise while a statement runs.
type Rights interface {
	MayUnmask(table *schema.Table) bool
	// MaySeeAllTraces reports whether a table of system_traces shows the role what others have run.
	MaySeeAllTraces(table *schema.Table) bool
	// CheckExecute refuses a role that may not call a user's function.
	CheckExecute(f *schema.Function) error
	IsSuperuser() bool
	RoleID() string
	// Secret is a text that is the same on every node, and that the role does not know.
	Secret() string
}

// Unmasked reports whether the client sees the clear values of a table's masked columns.
// As in Cassandra, everybody does on a server without logins, or with masking switched off.
func (r *Request) Unmasked(table *schema.Table) bool {
	return r.Rights == nil || r.Settings.Masking == Disabled || r.Rights.MayUnmask(table)
}

// WriteTime is the time of the writes that have no USING TIMESTAMP. It is the same throughout a request.
func (r *Request) WriteTime() clock.Micros {
	if !r.HasTimestamp {
		r.Timestamp, r.HasTimestamp = r.Clock.WriteTime(), true
	}
	return r.Timestamp
}

// Read runs a query at the request's consistency level, on a stored or a computed table, and lends its cursor to
// visit. It returns visit's error, or else the one that cut the rows short.
func (r *Request) Read(query *mutation.Query, visit func(*mutation.Cursor) error) error {
	query.Now, query.MaxTombstones, r.Result.ReadSerially = r.Now, r.Settings.TombstonesFail, r.Consistency.IsSerial()
	return r.Backend.Read(r, query, visit)
}

// Write stores updates at the request's consistency level. It may reorder and edit them. Those of several partitions are
// all stored in the end, or none, if isLogged.
func (r *Request) Write(updates []mutation.Update, isLogged bool) error {
	r.Result.Wrote = true
	return r.Backend.Write(r, updates, isLogged)
}

// CompareAndSet reads one partition and stores the updates that decide returns, with no other write to it in between.
// decide must stamp them with the write time that it is given, and may be called more than once.
func (r *Request) CompareAndSet(query *mutation.Query, decide Decision) error {
	query.Now, query.MaxTombstones, r.Result.Wrote = r.Now, r.Settings.TombstonesFail, true
	if err := r.checkCommitLevel(query.Table); err != nil {
		return err
	}
	return r.Backend.CompareAndSet(r, query, decide)
}

// checkCommitLevel refuses EACH_QUORUM where there are no datacenters, as Cassandra does for conditional writes alone.
func (r *Request) checkCommitLevel(table *schema.Table) error {
	if r.Consistency != protocol.EachQuorum || !r.SerialConsistency.IsSerial() {
		return nil
	}
	if keyspace := r.Backend.State().Schema[table.Keyspace]; keyspace == nil || keyspace.Replication.Strategy != schema.SimpleStrategy {
		return nil
	}
	return failure.Invalidf(
		"consistency level EACH_QUORUM not compatible with replication strategy (org.apache.cassandra.locator.SimpleStrategy)")
}

// Work adds up what a request has read and written.
type Work struct {
	Access         measure.Access // the last, so that a write that reads first is a write
	Read           mutation.Statistics
	PartitionsRead int // those that were named, and one for a range
	RowsWritten    int // with one for each deletion of a partition or a range
	BytesWritten   int
	BytesComputed  int // by terms, and kept by aggregates
}
