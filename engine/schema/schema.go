// Package schema holds the definitions of keyspaces, tables, indexes and views.
//
// A definition that is reachable from a Schema never changes, so readers need no lock and an unchanged definition is
// recognised by its pointer. To alter one, Clone it, edit the clone and put that in a clone of its parent. Definitions
// are stored as JSON, so their tags are part of the storage format. It is a part of the server, not a supported API.
package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cassd/cassd/engine/value"
)

// Schema is every keyspace, by name.
type Schema map[string]*Keyspace

// Table returns the named table or view, or nil.
func (s Schema) Table(keyspace, name string) *Table {
	if found := s[keyspace]; found != nil {
		return found.AllTables()[name]
	}
	return nil
}

// Keyspace is a named group of tables, types and functions that share a replication setting.
type Keyspace struct {
	Name          string      `json:"name"`
	Replication   Replication `json:"replication"`
	DurableWrites bool        `json:"durable_writes"`
	// Types holds the user types in their unfrozen form.
	Types map[string]*value.Type `json:"types,omitempty"`
	// Functions holds the user's functions and aggregates, by their signatures.
	Functions map[string]*Function `json:"functions,omitempty"`
	// Tables holds the views too. Each is stored as a record of its own. A system keyspace has none.
	Tables map[string]*Table `json:"-"`
	// SystemTables returns the tables of a system keyspace, which are defined at its first call.
	SystemTables func() map[string]*Table `json:"-"`
	// System marks a keyspace that comes with the server. Its tables are computed, not stored.
	System bool `json:"-"`
	// Virtual marks a system keyspace that Cassandra lists in system_virtual_schema instead of system_schema.
	Virtual bool `json:"-"`
}

// AllTables is Tables for a keyspace that may be one of the system's.
func (k *Keyspace) AllTables() map[string]*Table {
	if k.SystemTables != nil {
		return k.SystemTables()
	}
	return k.Tables
}

// Clone returns a copy whose fields and maps may be edited. The definitions in it are shared.
func (k *Keyspace) Clone() *Keyspace {
	clone := *k
	clone.Tables = make(map[string]*Table, len(k.Tables)+1)
	clone.Types = make(map[string]*value.Type, len(k.Types))
	clone.Functions = make(map[string]*Function, len(k.Functions))
	maps.Copy(clone.Functions, k.Functions)
	maps.Copy(clone.Tables, k.Tables)
	maps.Copy(clone.Types, k.Types)
	return &clone
}

// Views returns the views of a table, in the order of their names.
func (k *Keyspace) Views(base *Table) []*Table {
	var views []*Table
	for _, table := range k.Tables {
		if table.View != nil && table.View.Base == base.Name {
			views = append(views, table)
		}
	}
	slices.SortFunc(views, func(a, b *Table) int { return cmp.Compare(a.Name, b.Name) })
	return views
}

// Index returns the named index and its table, or nils. Index names are unique within a keyspace.
func (k *Keyspace) Index(name string) (*Table, *Index) {
	for _, table := range k.Tables {
		for _, index := range table.Indexes {
			if index.Name == name {
				return table, index
			}
		}
	}
	return nil, nil
}

// Strategy is a way to choose a token's replicas, by the name that Cassandra reports for it.
type Strategy string

// The replication strategies. LocalStrategy is for system keyspaces alone.
const (
	SimpleStrategy          Strategy = "org.apache.cassandra.locator.SimpleStrategy"
	NetworkTopologyStrategy Strategy = "org.apache.cassandra.locator.NetworkTopologyStrategy"
	LocalStrategy           Strategy = "org.apache.cassandra.locator.LocalStrategy"
)

// Replication says how many copies of a keyspace's data there are, and where.
type Replication struct {
	Strategy    Strategy       `json:"strategy"`
	Factor      int            `json:"factor,omitempty"`      // SimpleStrategy
	Datacenters map[string]int `json:"datacenters,omitempty"` // NetworkTopologyStrategy
}

// Total is the number of copies in all datacenters.
func (r Replication) Total() int {
	if r.Strategy == LocalStrategy {
		return 1
	}
	total := r.Factor
	for _, factor := range r.Datacenters {
		total += factor
	}
	return total
}
