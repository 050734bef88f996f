package backend

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
	"github.com/cassd/cassd/ring/placement"
)

// SchemaOnly returns a backend that keeps a schema and roles in memory, and no rows. It begins with the system keyspaces.
// Replication may name only the given datacenters, each of which counts as one node.
func SchemaOnly(system []*schema.Keyspace, datacenters ...string) request.Backend {
	first := &meta.State{Epoch: 1, Schema: schema.Schema{}}
	for _, keyspace := range system {
		first.Schema[keyspace.Name] = keyspace
	}
	for _, datacenter := range datacenters {
		first.Nodes = append(first.Nodes, &placement.Node{ID: uuid.New(), Datacenter: datacenter})
	}
	b := new(schemaOnly)
	b.state.Store(first)
	return b
}

type schemaOnly struct {
	rowless
	altering sync.Mutex
	state    atomic.Pointer[meta.State]
}

func (b *schemaOnly) State() *meta.State { return b.state.Load() }

func (b *schemaOnly) Alter(_ context.Context, decide request.Alteration) error {
	b.altering.Lock()
	defer b.altering.Unlock()
	change, err := decide(b.State())
	if err != nil || change == nil {
		return err
	}
	next, err := b.State().Apply(change)
	if err == nil {
		b.state.Store(next)
	}
	return err
}

// rowless is the part of a backend that finds every table empty, drops every write, and belongs to no ring.
type rowless struct{}

// Observe reports nothing: clients follow a schema where its rows are.
func (rowless) Observe(func(old, next *meta.State)) {}

func (rowless) HostID() uuid.UUID { return uuid.Nil }

func (rowless) Census(state *meta.State) placement.Census { return placement.CountNodes(state.Nodes) }

func (rowless) Ownership(*request.Request, schema.Replication) []request.TokenRange { return nil }

func (rowless) Read(r *request.Request, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	return readStream(r, mutation.NewMemoryStream(nil, query), query, visit)
}

func (rowless) Write(*request.Request, []mutation.Update, bool) error { return nil }

func (b rowless) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	return b.Read(r, query, func(rows *mutation.Cursor) error {
		_, err := decide(rows, r.WriteTime())
		return err
	})
}

func (rowless) Peek(context.Context, *mutation.Query, func(*mutation.Cursor) error) error {
	return errors.ErrUnsupported
}

func (rowless) HasRows() bool { return false }

func (rowless) Sync() error { return nil }
