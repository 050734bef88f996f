package system

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// A write to a system table is judged by the rows that it would change. One that changes none succeeds, as do the deletions
// that clean-up scripts make in tables that cassd leaves empty. A change that has a meaning here takes effect, and any other
// refuses the whole request.

// Write implements request.WritableSystem.
func (t *tables) Write(r *request.Request, updates []mutation.Update) error {
	for i := range updates {
		update := &updates[i]
		switch table := update.Table; {
		case isCacheListing(table) && !onlyDeletes(update):
			return failure.Invalidf("Column modification is not supported by table %s", nameOf(table))
		case isVirtual(table) && !isCacheListing(table):
			return failure.Invalidf("Modification is not supported by table %s", nameOf(table))
		}
	}
	if !slices.ContainsFunc(updates, func(update mutation.Update) bool { return !isVirtual(update.Table) }) {
		return nil
	}
	return t.rewrite(r, func(now snapshot) ([]rowChange, error) { return now.changesBy(r, updates) })
}

// CompareAndSet implements request.WritableSystem.
func (t *tables) CompareAndSet(r *request.Request, query *mutation.Query, decide request.Decision) error {
	return t.rewrite(r, func(now snapshot) ([]rowChange, error) {
		var updates []mutation.Update
		err := backend.ReadComputed(r, now, query, func(rows *mutation.Cursor) (err error) {
			updates, err = decide(rows, r.Clock.WriteTime())
			return err
		})
		if err != nil {
			return nil, err
		}
		return now.changesBy(r, updates)
	})
}

// Truncate implements request.WritableSystem.
func (t *tables) Truncate(r *request.Request, table *schema.Table) error {
	switch {
	case isCacheListing(table), isRecomputed(table), nameOf(table) == "system_views.system_logs":
		return nil
	case isVirtual(table):
		return failure.Invalidf("Truncation is not supported by table %s", nameOf(table))
	case table.Keyspace == "system_traces":
		return t.Ring.Alter(r.Context, func(*meta.State) (*meta.Change, error) {
			return &meta.Change{Truncates: table.ID, DataOnly: true}, nil
		})
	}
	return t.rewrite(r, func(now snapshot) (changes []rowChange, _ error) {
		err := now.Rows(r, table, nil, func(values ...[]byte) {
			changes = append(changes, rowChange{table: table, before: rowOf(table, values)})
		})
		return changes, err
	})
}

func isVirtual(table *schema.Table) bool { return table.InKeyOrder }

// isCacheListing tells the tables that list Cassandra's caches of roles and permissions. Deleting a row asks that the entry be
// read afresh, which it always is here.
func isCacheListing(table *schema.Table) bool {
	return table.Keyspace == "system_views" && strings.HasSuffix(table.Name, "_cache_keys")
}

// isRecomputed tells the tables that Cassandra too fills again by itself, so that deleting their rows has no lasting effect.
func isRecomputed(table *schema.Table) bool {
	name := nameOf(table)
	return name == "system.size_estimates" || name == "system.table_estimates" || name == "system.prepared_statements"
}

func onlyDeletes(update *mutation.Update) bool {
	for i := range update.Rows {
		if row := &update.Rows[i]; row.Marker.Present || len(row.Cells) > 0 {
			return false
		}
	}
	return true
}

// rewrite makes all the changes that find returns, or none. They are found against the very state that they change.
func (t *tables) rewrite(r *request.Request, find func(snapshot) ([]rowChange, error)) error {
	var done rewriting
	var warnings []string
	err := t.Ring.Alter(r.Context, func(state *meta.State) (change *meta.Change, err error) {
		done = rewriting{}
		done.roles, err = auth.EditRows(r, state)
		if err != nil {
			return nil, err
		}
		changes, err := find(snapshot{t, state})
		for _, c := range changes {
			err = cmp.Or(err, done.apply(c))
		}
		if err != nil {
			return nil, err
		}
		change, warnings = done.roles.Finish()
		return change, nil
	})
	if err != nil {
		return err
	}
	if done.clusterName != nil {
		t.writtenClusterName.Store(done.clusterName)
	}
	r.Result.Warnings = append(r.Result.Warnings, warnings...)
	return nil
}

// rewriting collects the effects of one request.
type rewriting struct {
	roles       *auth.RowEdit
	clusterName *string
}

func (w *rewriting) apply(c rowChange) error {
	name, key := nameOf(c.table), c.either()
	switch {
	case name == "system_auth.roles" && c.after == nil:
		w.roles.DeleteRole(string(key["role"]))
	case name == "system_auth.roles":
		return w.roles.PutRole(auth.RoleRow{
			HasNulls: c.after["can_login"] == nil || c.after["is_superuser"] == nil,
			Name:     string(key["role"]), PasswordHash: string(c.after["salted_hash"]), MemberOf: textsIn(c.after["member_of"]),
			CanLogin: isTrue(c.after["can_login"]), Superuser: isTrue(c.after["is_superuser"]),
		})
	case name == "system_auth.role_members":
		w.roles.SetMember(string(key["role"]), string(key["member"]), c.after != nil)
	case name == "system_auth.role_permissions":
		return w.roles.SetPermissions(string(key["role"]), string(key["resource"]), textsIn(c.after["permissions"]))
	case name == "system_auth.network_permissions" && bytes.HasPrefix(key["role"], []byte(roleResource)):
		var datacenters []string
		if c.after != nil {
			datacenters = append([]string{}, textsIn(c.after["dcs"])...)
		}
		w.roles.SetDatacenters(string(key["role"][len(roleResource):]), datacenters)
	case name == "system_auth.resource_role_permissons_index": // migrations keep it in step with role_permissions, as it always is
	case name == "system.local" && c.onlySets("cluster_name"):
		w.clusterName = new(string(c.after["cluster_name"]))
	case isRecomputed(c.table) && c.after == nil:
	case name == "system_distributed.partition_denylist":
		return failure.Invalidf("This statement needs the denylist of partitions, which cassd lacks")
	default:
		return failure.Invalidf("This change to %s is not supported by cassd, which computes that table's rows when they are read", name)
	}
	return nil
}

// onlySets reports whether the change gives one column of a row a value, and leaves the rest alone.
func (c rowChange) onlySets(column string) bool {
	if c.before == nil || c.after[column] == nil {
		return false
	}
	expected := maps.Clone(c.before)
	expected[column] = c.after[column]
	return maps.EqualFunc(expected, c.after, bytes.Equal)
}

func isTrue(v []byte) bool { return len(v) > 0 && v[0] != 0 }

// textsIn reads a set of texts that has been validated, or null.
func textsIn(set []byte) (items []string) {
	if set == nil {
		return nil
	}
	parts, _ := value.SetOf(value.Text).Split(set)
	for _, part := range parts {
		items = append(items, string(part))
	}
	return items
}
