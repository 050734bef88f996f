package auth

import (
	"fmt"
	"slices"

	"golang.org/x/crypto/bcrypt"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// RowEdit turns writes to the tables of system_auth into a change of the roles. As in Cassandra, a write changes its own table
// alone, and rights follow from roles and role_permissions. Membership may have cycles, and names that are no role's.
type RowEdit struct {
	edit           edit
	predatesLogins bool
}

// RoleRow is a row of system_auth.roles.
type RoleRow struct {
	Name, PasswordHash  string
	CanLogin, Superuser bool
	MemberOf            []string
	// HasNulls says that the row lacks can_login or is_superuser.
	HasNulls bool
}

// EditRows begins an edit of a state. With logins it is for superusers alone, since any other role could make itself one.
func EditRows(r *request.Request, state *meta.State) (*RowEdit, error) {
	rights, _ := r.Rights.(*Rights)
	if rights == nil {
		return &RowEdit{edit: edit{state: state}, predatesLogins: !state.HasHadLogins()}, nil
	}
	return &RowEdit{edit: edit{state: state}}, rights.At(state).reserve(true, "can change system tables")
}

// Finish returns the change, or nil if there is none, and the warnings for the client.
func (w *RowEdit) Finish() (*meta.Change, []string) { return w.edit.change(), w.edit.warnings }

// PutRole adds or replaces a row of roles. A role that is added is a new one, whoever had its name before.
func (w *RowEdit) PutRole(row RoleRow) error {
	e := &w.edit
	listed := e.listedIn(row.Name)
	if e.current(row.Name) == nil {
		e.addRole(row.Name, true)
		e.role(row.Name).PredatesLogins = w.predatesLogins
	}
	role := e.role(row.Name)
	if row.PasswordHash != "" && row.PasswordHash != role.PasswordHash {
		if err := w.checkWrittenHash(row); err != nil {
			return err
		}
		giveSecret(role)
	}
	if row.HasNulls {
		e.warnings = append(e.warnings, fmt.Sprintf(
			"Role %.200s lacks can_login or is_superuser. cassd stores false, but Cassandra cannot use the role until both are set.",
			row.Name))
	}
	role.CanLogin, role.Superuser, role.PasswordHash, role.MemberOf = row.CanLogin, row.Superuser, row.PasswordHash, row.MemberOf
	e.list(row.Name, listed)
	return nil
}

// checkWrittenHash lets through what Cassandra stores and then refuses every password for, since some lock a role in that way.
func (w *RowEdit) checkWrittenHash(row RoleRow) error {
	err := checkHash(&row.PasswordHash)
	if cost, _ := bcrypt.Cost([]byte(row.PasswordHash)); err == nil || cost > maxHashCost {
		return err
	}
	w.edit.warnings = append(w.edit.warnings, fmt.Sprintf(
		"The salted_hash of %.200s is not a bcrypt hash that begins with $2a$, so no password will log it in, here or in Cassandra.",
		row.Name))
	return nil
}

// DeleteRole removes a row of roles, and leaves the role's rows in the other tables.
func (w *RowEdit) DeleteRole(name string) {
	e := &w.edit
	listed, strays := e.listedIn(name), e.straysOf(name)
	strays.Permissions, strays.Datacenters = e.current(name).Permissions, e.current(name).Datacenters
	e.put(name, nil)
	e.putStrays(name, strays)
	e.list(name, listed)
}

// SetMember adds or removes a row of role_members.
func (w *RowEdit) SetMember(group, member string, isListed bool) {
	w.edit.setListed(group, member, isListed)
}

// SetDatacenters replaces a row of network_permissions, or with nil removes it.
func (w *RowEdit) SetDatacenters(name string, datacenters []string) {
	e := &w.edit
	if e.current(name) != nil {
		e.role(name).Datacenters = datacenters
		return
	}
	strays := e.straysOf(name)
	strays.Datacenters = datacenters
	e.putStrays(name, strays)
}

// SetPermissions replaces a row of role_permissions, or with no permissions removes it.
func (w *RowEdit) SetPermissions(name, key string, permissions []string) error {
	if err := checkWrittenGrant(key, permissions); err != nil {
		return err
	}
	switch e := &w.edit; {
	case e.current(name) == nil:
		e.setStrayPermissions(name, key, permissions)
	case len(permissions) == 0:
		delete(e.role(name).Permissions, key)
	default:
		e.role(name).Permissions[key] = permissions
	}
	return nil
}

// checkWrittenGrant refuses the rows that Cassandra stores and then cannot read. The resource need not exist.
func checkWrittenGrant(key string, permissions []string) error {
	if len(permissions) > 0 && resourceOf(key).key() != key {
		return failure.Invalidf("Name %.200s is not valid for any resource type", key)
	}
	known := append(syntax.AllKeyspacesResource.Permissions(), syntax.PermissionDescribe, syntax.PermissionExecute)
	for _, permission := range permissions {
		if !slices.Contains(known, syntax.Permission(permission)) {
			return failure.Invalidf("'%.200s' is not a permission: the permissions are %v", permission, known)
		}
	}
	return nil
}
