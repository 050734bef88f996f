package proxy

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/meta"
)

// The mirror holds as much of the cluster's schema as routing and the advisor need. A definition that cassd cannot make
// is left out, and statements on it are then forwarded unadvised, to any node.

// copySchema brings the named keyspaces up to date, or all of them if stale is nil.
func (c *control) copySchema(stale map[string]bool) error {
	listed, err := c.query("SELECT * FROM system_schema.keyspaces")
	if err != nil {
		return err
	}
	current, change := c.mirror.State().Schema, &meta.Change{Keyspaces: map[string]*schema.Keyspace{}}
	isWanted := func(name string) bool {
		return (stale == nil || stale[name]) && (current[name] == nil || !current[name].System)
	}
	for name := range current {
		if isWanted(name) {
			change.Keyspaces[name] = nil
		}
	}
	for _, described := range listed {
		name := string(described["keyspace_name"])
		if !isWanted(name) {
			continue
		}
		definitions, err := c.query("DESCRIBE KEYSPACE " + value.QuoteIdentifier(name))
		if _, refused := errors.AsType[*wire.ServerError](err); err != nil && !refused { // it may just have been dropped
			return err
		}
		change.Keyspaces[name] = reusing(current[name], c.define(keyspaceOf(described), definitions))
	}
	return c.mirror.Alter(context.Background(), func(*meta.State) (*meta.Change, error) { return change, nil })
}

func keyspaceOf(described row) *schema.Keyspace {
	keyspace := &schema.Keyspace{Name: string(described["keyspace_name"]), DurableWrites: value.ToBool(described["durable_writes"])}
	replication := &keyspace.Replication
	for entry := range slices.Chunk(described.texts("replication", textMap), 2) {
		replicas, _, _ := strings.Cut(entry[1], "/") // after it come the transient ones
		switch factor, _ := strconv.Atoi(replicas); {
		case entry[0] == "class":
			replication.Strategy = schema.Strategy(entry[1])
		case entry[0] == "replication_factor":
			replication.Factor = factor
		case replication.Datacenters == nil:
			replication.Datacenters = map[string]int{entry[0]: factor}
		default:
			replication.Datacenters[entry[0]] = factor
		}
	}
	return keyspace.Clone()
}

// define returns an empty keyspace with the rows of DESCRIBE applied to it.
func (c *control) define(keyspace *schema.Keyspace, definitions []row) *schema.Keyspace {
	scratch := &meta.State{Schema: schema.Schema{keyspace.Name: keyspace}}
	r := &request.Request{Environment: &request.Environment{Clock: new(clock.Clock), Settings: request.DefaultSettings()}}
	r.Settings.SASI = true // the cluster has allowed whatever it describes
	r.Settings.Functions, r.Settings.ScriptedFunctions = true, true
	for _, definition := range definitions {
		if !slices.Contains([]string{"type", "function", "aggregate", "table", "index", "materialized_view"}, string(definition["type"])) {
			continue
		}
		change, err := decide(string(definition["create_statement"]), r, scratch)
		if err != nil {
			c.logger.Debug("A definition is not mirrored", "keyspace", keyspace.Name, "name", string(definition["name"]), "error", err)
		} else if change != nil {
			scratch.Schema[keyspace.Name] = change.Keyspaces[keyspace.Name]
		}
		r.Result.Reset()
	}
	return scratch.Schema[keyspace.Name]
}

func decide(text string, r *request.Request, state *meta.State) (*meta.Change, error) {
	parsed, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	switch tree := parsed.Statement.(type) {
	case *syntax.CreateTable:
		tree.Properties = slices.DeleteFunc(tree.Properties, isOfNoInterest)
		for i := range tree.Columns {
			tree.Columns[i].Mask = nil // it may be a user's function
		}
	case *syntax.CreateView:
		tree.Properties = slices.DeleteFunc(tree.Properties, isOfNoInterest)
	}
	plan, err := ddl.Plan(&request.Scope{Schema: state.Schema}, parsed.Statement)
	if err != nil {
		return nil, err
	}
	return plan.Decide(r, state)
}

// isOfNoInterest is true of the options that the advisor does not read, which may name classes that cassd does not know.
func isOfNoInterest(option syntax.Property) bool {
	return option.Name != "default_time_to_live" && option.Name != "gc_grace_seconds" && option.Name != "comment"
}

// reusing keeps the identity of each table that was there before, by which the advisor remembers its traffic.
func reusing(old, fresh *schema.Keyspace) *schema.Keyspace {
	if old == nil {
		return fresh
	}
	for name, table := range fresh.Tables {
		if before := old.Tables[name]; before != nil {
			table.ID, table.Storage = before.ID, before.Storage
			if table.SameButForStorage(before) {
				fresh.Tables[name] = before
			}
		}
	}
	return fresh
}
