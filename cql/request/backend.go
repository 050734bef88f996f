package request

import (
	"context"
	"net/netip"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// Backend is what plans run on. cql/backend has the implementations and most of the wrappers; a request passes down
//
//	the advisor's review -> Metered -> Traced -> Virtual -> Ring, DryRun or SchemaOnly
//
// and skips the wrappers that it has no use for. None may keep a query or an update.
type Backend interface {
	// State returns the schema and roles in force.
	State() *meta.State
	// Alter makes the change that decide returns for the current state, if it returns one.
	Alter(ctx context.Context, decide Alteration) error
	// Observe has a function told of each change that clients are to hear of, in order. It must not block or call Alter.
	Observe(observer func(old, next *meta.State))
	// HostID names the local node.
	HostID() uuid.UUID
	// Census counts the nodes that a statement can place replicas on, in a state.
	Census(state *meta.State) placement.Census
	// Ownership lists the token ranges, with their replicas under a replication.
	Ownership(r *Request, replication schema.Replication) []TokenRange

	// Read, Write and CompareAndSet serve the methods of Request that have those names.
	Read(r *Request, query *mutation.Query, visit func(*mutation.Cursor) error) error
	Write(r *Request, updates []mutation.Update, isLogged bool) error
	CompareAndSet(r *Request, query *mutation.Query, decide Decision) error
	// Peek reads stored rows from one replica for the server's own ends. Wrappers leave it alone, so it is no part of any
	// request's work or trace.
	Peek(ctx context.Context, query *mutation.Query, visit func(*mutation.Cursor) error) error
	// HasRows is false if reads find every table empty, whatever has been written to it.
	HasRows() bool
	// Sync returns when every write that has returned is durable.
	Sync() error
}

// Alteration returns the change to make to a state, or nil. It may be called again, for a later state.
type Alteration = func(*meta.State) (*meta.Change, error)

// Decision looks at a partition's rows and returns the updates to make, stamped with that time, or none.
// The updates must not share the rows' bytes.
type Decision = func(rows *mutation.Cursor, at clock.Micros) ([]mutation.Update, error)

// TokenRange is the tokens that follow the range before it, up to Last.
type TokenRange struct {
	Last     mutation.Token
	Replicas []netip.AddrPort
}
