package meta

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring/placement"
)

const authKeyspace = "system_auth"

// Selection says what a partial snapshot holds. The tables of system_auth stand for the roles.
type Selection struct {
	// Has reports whether a table is selected, or with an empty name a whole keyspace.
	Has func(keyspace, table string) bool
	// AllDefinitions adds the schema of all the rest, without its rows.
	AllDefinitions bool
}

// Select returns the state of a new ring of one node, like that member, which has only what is selected. It also returns
// the tables whose rows belong to it.
func (s *State) Select(selection Selection, member *placement.Node) (part *State, filled []*schema.Table, err error) {
	node := &placement.Node{ID: uuid.New(), Datacenter: member.Datacenter, Rack: member.Rack, Tokens: member.Tokens}
	part = &State{
		ClusterID: uuid.New(), Epoch: s.Epoch, SchemaEpoch: s.SchemaEpoch, LastStorage: s.LastStorage, IsPartial: true,
		Nodes: []*placement.Node{node}, Schema: schema.Schema{}, Roles: selection.roles(s.Roles),
	}
	for name, keyspace := range s.Schema {
		selected := keyspace.Clone()
		maps.DeleteFunc(selected.Tables, func(table string, _ *schema.Table) bool { return !selection.Has(name, table) })
		for _, table := range selected.Tables {
			if table.View != nil && selected.Tables[table.View.Base] == nil {
				return nil, nil, fmt.Errorf("the view %s.%s cannot be restored without its table: name %[1]s.%[3]s too",
					name, table.Name, table.View.Base)
			}
			filled = append(filled, table)
		}
		switch {
		case selection.AllDefinitions || selection.Has(name, ""):
			part.Schema[name] = keyspace
		case len(selected.Tables) > 0:
			maps.DeleteFunc(selected.Functions, func(_ string, f *schema.Function) bool { return !masksWith(selected, f) })
			maps.DeleteFunc(selected.Types, func(_ string, t *value.Type) bool { return !usesType(selected, t) })
			part.Schema[name] = selected
		}
	}
	return part, filled, nil
}

func usesType(keyspace *schema.Keyspace, t *value.Type) bool {
	uses := func(column *schema.Column) bool { return column.Type.References(t.Keyspace, t.Name) }
	used := func(dropped schema.DroppedColumn) bool { return uses(&dropped.Column) }
	for _, table := range keyspace.Tables {
		if slices.ContainsFunc(table.Columns, uses) || slices.ContainsFunc(table.Dropped, used) {
			return true
		}
	}
	return len(keyspace.FunctionsWhere(func(f *schema.Function) bool { return f.References(t) })) > 0
}

func masksWith(keyspace *schema.Keyspace, f *schema.Function) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(keyspace.Tables)), func(t *schema.Table) bool { return t.IsMaskedWith(f) })
}

func (s Selection) roles(all map[string]*Role) map[string]*Role {
	if !s.Has(authKeyspace, "roles") {
		return nil
	}
	selected := map[string]*Role{}
	for name, role := range all {
		role = role.Clone()
		if !s.Has(authKeyspace, "role_permissions") {
			role.Permissions = nil
		}
		if !s.Has(authKeyspace, "identity_to_role") {
			role.Identities = nil
		}
		selected[name] = role
	}
	return selected
}
