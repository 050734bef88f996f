// Package cql runs clients' statements: it keeps their sessions, parses and plans each text once, and plans it again
// when its schema changes. It is a part of the server, not a supported API.
package cql

import (
	"cmp"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/meta"
)

// Config is what an Executor runs statements against.
type Config struct {
	Backend     request.Backend
	Clock       *clock.Clock
	System      request.System
	Controls    request.Controls
	ClusterName string
	// Settings defaults to request.DefaultSettings.
	Settings *request.Settings
	// Disk, if set, is the one that the guardrail on disk usage watches.
	Disk *guardrail.Disk
	// Gate, if set, makes every session log in.
	Gate *auth.Gate
	// Advisor, if set and not off, reviews the statements.
	Advisor *advisor.Advisor
}

// The caches are bounded by an estimate of their memory.
const (
	// PreparedBytes is the bound on a cache of prepared statements.
	PreparedBytes   = 64 << 20
	unpreparedBytes = 4 << 20
	maxPreparedText = 8 << 20
	// maxCachedQuery is the longest unprepared text that is worth remembering.
	maxCachedQuery = 1 << 10
)

// Executor is what a node's sessions share. It is safe for concurrent use.
type Executor struct {
	environment request.Environment
	base        request.Backend
	// backend is base with the virtual tables, metered. traced is the same for a request that asks for a trace.
	backend, traced request.Backend

	gate       *auth.Gate
	advisor    *advisor.Advisor  // nil if there is no advice to give
	prepared   Cache[*Statement] // by ID
	unprepared Cache[*Statement] // by keyspace and text
}

// New returns an Executor with no prepared statements.
func New(config Config) *Executor {
	if config.Advisor != nil && config.Advisor.Mode() == advisor.Off {
		config.Advisor = nil
	}
	tables := &backend.Virtual{Backend: config.Backend}
	e := &Executor{
		base:    config.Backend,
		backend: &backend.Metered{Backend: tables},
		traced:  &backend.Metered{Backend: backend.Traced{Backend: tables}},
		environment: request.Environment{
			Clock: config.Clock, System: config.System, Controls: config.Controls, ClusterName: config.ClusterName,
			Settings: *cmp.Or(config.Settings, new(request.DefaultSettings())), Disk: config.Disk,
		},
		gate:       config.Gate,
		advisor:    config.Advisor,
		prepared:   Cache[*Statement]{Limit: PreparedBytes, ExpectsHits: true},
		unprepared: Cache[*Statement]{Limit: unpreparedBytes},
	}
	e.environment.Guardrails.Store(cmp.Or(e.Settings().Guardrails, guardrail.Defaults()))
	return e
}

func (e *Executor) backendFor(r *request.Request) request.Backend {
	if r.Trace != nil {
		return e.traced
	}
	return e.backend
}

// Sync returns when every write that has been executed is durable.
func (e *Executor) Sync() error { return e.base.Sync() }

// Settings returns what the node was configured with. The caller must not edit it.
func (e *Executor) Settings() *request.Settings { return &e.environment.Settings }

// HasPeers reports whether a statement may have to wait for other nodes.
func (e *Executor) HasPeers() bool { return !e.base.State().IsAlone() }

// Prepared returns the statements that clients have prepared, in no order.
func (e *Executor) Prepared() []*Statement { return e.prepared.all() }

// OnSchemaChange has a function told of each keyspace, table, type and function that changes. It must not block.
func (e *Executor) OnSchemaChange(notify func(protocol.SchemaChange)) {
	e.base.Observe(func(old, next *meta.State) {
		if next.SchemaEpoch != old.SchemaEpoch {
			reportChanges(old.Schema, next.Schema, notify)
		}
	})
}
