// Package auth checks passwords and permissions, and runs the statements about roles.
//
// Roles are part of the ring's metadata, so a GRANT or a REVOKE is in force for every connection when it returns. A
// statement that changes the metadata is checked against the very state that it changes.
//
// It is a part of the server, not a supported API.
package auth

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// Rights is what one role may do at one epoch. It is immutable.
type Rights struct {
	gate      *Gate
	name, id  string
	epoch     uint64
	roles     []*meta.Role // its own and then all that it inherits; none if it has been dropped
	superuser bool
	replaced  bool
	isShutOut bool // of this node's datacenter
}

func (g *Gate) rightsOf(role *meta.Role, state *meta.State) *Rights {
	roles := heldBy(state, role.Name)
	r := &Rights{gate: g, name: role.Name, id: idOf(role), epoch: state.Epoch, roles: roles, superuser: anySuperuser(roles)}
	r.isShutOut = g.shutsOut(role, r.superuser)
	return r
}

// idOf goes by the name of a role that has no ID, since every later namesake has one.
func idOf(role *meta.Role) string {
	if role.ID == "" {
		return "named " + role.Name
	}
	return role.ID
}

// Role returns the name of the role.
func (r *Rights) Role() string { return r.name }

// RoleID tells the role from every other, its namesakes included. Whatever is kept for a role is kept under this.
func (r *Rights) RoleID() string { return r.id }

// IsDropped reports whether the role is gone, even if another has its name.
func (r *Rights) IsDropped() bool { return len(r.roles) == 0 }

// IsReplaced reports whether the role has been dropped, and another has its name.
func (r *Rights) IsReplaced() bool { return r.replaced }

// checkNotReplaced keeps a dropped role from what any role may do to the role of its own name.
func (r *Rights) checkNotReplaced() error {
	if r.replaced {
		return failure.Unauthorizedf(
			"User %s was dropped after this connection logged in: log in again as the new role of that name", r.name)
	}
	return nil
}

// IsSuperuser reports whether the role is a superuser, or inherits from one.
func (r *Rights) IsSuperuser() bool { return r.superuser }

// At returns the same role's rights in a state: r itself, unless the metadata has changed.
func (r *Rights) At(state *meta.State) *Rights {
	if state.Epoch == r.epoch {
		return r
	}
	role := state.Roles[r.name]
	if role == nil || idOf(role) != r.id {
		return &Rights{gate: r.gate, name: r.name, id: r.id, epoch: state.Epoch, replaced: role != nil, isShutOut: r.gate.checksDatacenters}
	}
	return r.gate.rightsOf(role, state)
}

// MayUnmask implements request.Rights.
func (r *Rights) MayUnmask(table *schema.Table) bool {
	return r.superuser || r.has(syntax.PermissionUnmask, tableNamed(table.Keyspace, table.Name).lineage())
}

// MaySeeAllTraces implements request.Rights. Every role may read the tables of traces, so a grant on one is for this alone.
func (r *Rights) MaySeeAllTraces(table *schema.Table) bool {
	return r.has(syntax.PermissionSelect, tableNamed(table.Keyspace, table.Name).lineage())
}

// Secret implements request.Rights. Until a role has a secret, the random salt in its password's hash serves.
func (r *Rights) Secret() string {
	if r.IsDropped() {
		return r.gate.secret
	}
	return cmp.Or(r.roles[0].Secret, r.roles[0].PasswordHash)
}

func (r *Rights) has(permission syntax.Permission, lineage []string) bool {
	if r.superuser || r.gate.allowAll && !r.IsDropped() {
		return true
	}
	for _, role := range r.roles {
		for _, key := range lineage {
			if slices.Contains(role.Permissions[key], string(permission)) {
				return true
			}
		}
	}
	return false
}

func (r *Rights) require(permission syntax.Permission, on resource) error {
	if r.has(permission, on.lineage()) {
		return nil
	}
	return r.lacks(permission, on)
}

func (r *Rights) lacks(permission syntax.Permission, on resource) error {
	return failure.Unauthorizedf("User %s has no %s permission on %s or any of its parents", r.name, permission, on)
}

// requireOnRoles differs from require in its wording alone.
func (r *Rights) requireOnRoles(permission syntax.Permission, on resource) error {
	if r.has(permission, on.lineage()) {
		return nil
	}
	return failure.Unauthorizedf("User %s does not have sufficient privileges to perform the requested operation", r.name)
}

// requireAuthorizer refuses an operation on permissions if none are kept.
func (r *Rights) requireAuthorizer(operation string, kind failure.Kind) error {
	if r.gate.allowAll {
		return failure.Newf(kind, "%s operation is not supported by AllowAllAuthorizer", operation)
	}
	return nil
}

// reserve refuses an action that is for superusers, if it is asked for.
func (r *Rights) reserve(asked bool, action string) error {
	if asked && !r.superuser {
		return failure.Unauthorizedf("Only superusers %s", action)
	}
	return nil
}

// heldBy returns a role and all that it inherits, each once.
func heldBy(state *meta.State, name string) []*meta.Role {
	var roles []*meta.Role
	seen := map[string]bool{}
	for waiting := []string{name}; len(waiting) > 0; waiting = waiting[1:] {
		if role := state.Roles[waiting[0]]; role != nil && !seen[role.Name] {
			seen[role.Name] = true
			roles, waiting = append(roles, role), append(waiting, role.MemberOf...)
		}
	}
	return roles
}

func includes(roles []*meta.Role, name string) bool {
	return slices.ContainsFunc(roles, func(role *meta.Role) bool { return role.Name == name })
}

func anySuperuser(roles []*meta.Role) bool {
	return slices.ContainsFunc(roles, func(role *meta.Role) bool { return role.Superuser })
}

// CheckRead refuses a role that may not SELECT from a stored table or view. It is for readers that have no statement.
func (r *Rights) CheckRead(table *schema.Table) error {
	name := table.Name
	if table.View != nil {
		name = table.View.Base
	}
	return cmp.Or(r.CheckDatacenter(), r.require(syntax.PermissionSelect, tableNamed(table.Keyspace, name)))
}

// CheckRawRead refuses a role that may not see a table's or a view's stored form, in which nothing is masked.
func (r *Rights) CheckRawRead(table *schema.Table) error {
	if err := r.CheckRead(table); err != nil {
		return err
	}
	if slices.ContainsFunc(table.Columns, func(column *schema.Column) bool { return column.Mask != nil }) {
		return r.require(syntax.PermissionUnmask, tableNamed(table.Keyspace, table.Name))
	}
	return nil
}
