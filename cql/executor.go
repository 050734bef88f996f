// Package cql runs clients' statements: it keeps their sessions, parses and plans each text once, and plans it again
// when its schema changes. It is a part of the server, not a supported API.
package cql

import (
	"cmp"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/meta"
)

// Config is what an Executor runs statements against.
type Config struct {
	Ring        *ring.Ring
	Clock       *clock.Clock
	System      request.System
	Controls    request.Controls
	ClusterName string
	// Settings defaults to request.DefaultSettings.
	Settings *request.Settings
	// Gate, if set, makes every session log in.
	Gate *auth.Gate
	// Advisor, if set and not off, reviews the statements.
	Advisor *advisor.Advisor
}

// The caches are bounded by an estimate of their memory.
const (
	preparedBytes   = 64 << 20
	unpreparedBytes = 4 << 20
	maxPreparedText = 8 << 20
	// maxCachedQuery is the longest unprepared text that is worth remembering.
	maxCachedQuery = 1 << 10
)

// Executor is what a node's sessions share. It is safe for concurrent use.
type Executor struct {
	environment request.Environment
	gate        *auth.Gate
	advisor     *advisor.Advisor // nil if there is no advice to give
	prepared    cache            // by ID
	unprepared  cache            // by keyspace and text
}

// New returns an Executor with no prepared statements.
func New(config Config) *Executor {
	if config.Advisor != nil && config.Advisor.Mode() == advisor.Off {
		config.Advisor = nil
	}
	return &Executor{
		environment: request.Environment{
			Ring: config.Ring, Clock: config.Clock, System: config.System, ClusterName: config.ClusterName,
			Controls: config.Controls,
			Settings: *cmp.Or(config.Settings, new(request.DefaultSettings())),
		},
		gate:       config.Gate,
		advisor:    config.Advisor,
		prepared:   cache{limit: preparedBytes},
		unprepared: cache{limit: unpreparedBytes},
	}
}

// Sync returns when every write that has been executed is durable.
func (e *Executor) Sync() error { return e.environment.Ring.Sync() }

// Settings returns what the node was configured with. The caller must not edit it.
func (e *Executor) Settings() *request.Settings { return &e.environment.Settings }

// HasPeers reports whether a statement may have to wait for other nodes.
func (e *Executor) HasPeers() bool { return !e.environment.Ring.State().IsAlone() }

// Prepared returns the statements that clients have prepared, in no order.
func (e *Executor) Prepared() []*Statement { return e.prepared.all() }

// OnSchemaChange has a function told of each keyspace, table and type that changes. It must not block.
func (e *Executor) OnSchemaChange(notify func(protocol.SchemaChange)) {
	e.environment.Ring.Observe(func(old, next *meta.State) {
		if next.SchemaEpoch != old.SchemaEpoch {
			reportChanges(old.Schema, next.Schema, notify)
		}
	})
}
