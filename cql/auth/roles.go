package auth

import (
	"cmp"
	"crypto/rand"
	"math"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

func (e *edit) createRole(s *syntax.CreateRole) error {
	exists := e.state.Roles[s.Role] != nil
	err := cmp.Or(
		e.rights.requireOnRoles(syntax.PermissionCreate, allRoles()),
		e.rights.reserve(s.Superuser != nil && *s.Superuser, "can create a role with superuser status"),
		e.checkOptions(s.RoleOptions),
		invalidIf(s.Role == "", "Role name can't be an empty string"),
		checkKeyLength(s.Role),
		invalidIf(exists && !s.IfNotExists, "%s already exists", s.Role))
	if err != nil || exists {
		return err
	}
	e.addRole(s.Role, e.rights.superuser)
	e.setOptions(s.Role, s.RoleOptions)
	e.grantAll(e.rights.name, roleNamed(s.Role))
	e.setDatacenters(s.Role, s.Datacenters)
	return nil
}

// checkKeyLength bounds a name that is a partition key in system_auth.
func checkKeyLength(name string) error {
	return invalidIf(len(name) > math.MaxUint16, "Key length of %d is longer than maximum of %d", len(name), math.MaxUint16)
}

func (e *edit) alterRole(s *syntax.AlterRole) error {
	exists := e.state.Roles[s.Role] != nil
	empty := s.Password == nil && s.HashedPassword == nil && s.Superuser == nil && s.Login == nil && s.CIDRs == nil && s.Datacenters == nil
	err := cmp.Or(
		e.mayAlter(s),
		e.checkOptions(s.RoleOptions),
		invalidIf(s.Datacenters != nil && !e.rights.gate.checksDatacenters, noDatacenterLimits),
		invalidIf(empty, "ALTER [ROLE|USER] can't be empty"),
		invalidIf(!exists && !s.IfExists, "Role %s doesn't exist", s.Role))
	if err != nil || !exists {
		return err
	}
	e.setOptions(s.Role, s.RoleOptions)
	if s.Datacenters != nil {
		e.setDatacenters(s.Role, s.Datacenters)
	}
	return nil
}

func (e *edit) mayAlter(s *syntax.AlterRole) error {
	if s.Superuser != nil && includes(e.rights.roles, s.Role) {
		return failure.Unauthorizedf("You aren't allowed to alter your own superuser status or that of a role granted to you")
	}
	err := cmp.Or(
		e.rights.reserve(s.Superuser != nil, "are allowed to alter superuser status"),
		e.rights.reserve(s.Datacenters != nil, "are allowed to alter access to datacenters."),
		e.rights.reserve(s.CIDRs != nil, "are allowed to alter access from CIDR groups."))
	switch {
	case err != nil || e.rights.superuser:
		return err
	case s.Role != e.rights.name:
		return e.rights.requireOnRoles(syntax.PermissionAlter, roleNamed(s.Role))
	case s.Login != nil:
		return failure.Unauthorizedf("You aren't allowed to alter LOGIN")
	case s.Options != nil:
		return failure.Unauthorizedf("You aren't allowed to alter OPTIONS")
	default:
		return nil
	}
}

func (e *edit) checkOptions(o syntax.RoleOptions) error {
	return cmp.Or(unsupported(o.Options != nil, "OPTIONS"), checkHash(o.HashedPassword),
		e.checkDatacenters(o.Datacenters), checkCIDRs(o.CIDRs))
}

func checkCIDRs(access *syntax.Access) error {
	if access == nil || access.All {
		return nil
	}
	return failure.Invalidf("Invalid CIDR group(s): [%s]. Available CIDR Groups are: [], since cassd lacks CIDR groups",
		strings.Join(access.Names, ", "))
}

func (e *edit) setOptions(name string, o syntax.RoleOptions) {
	role := e.role(name)
	if e.passwordHash != "" {
		giveSecret(role)
	}
	role.PasswordHash = cmp.Or(e.passwordHash, role.PasswordHash)
	role.Superuser, role.CanLogin = *cmp.Or(o.Superuser, &role.Superuser), *cmp.Or(o.Login, &role.CanLogin)
}

// giveSecret is for a role of the first release, as it gets a new password.
func giveSecret(role *meta.Role) {
	if role.Secret == "" {
		role.Secret = rand.Text()
	}
}

func (e *edit) isSuperuser(name string) bool { return anySuperuser(heldBy(e.state, name)) }

func (e *edit) dropRole(s *syntax.DropRole) error {
	exists := e.state.Roles[s.Role] != nil
	err := cmp.Or(
		e.rights.requireOnRoles(syntax.PermissionDrop, roleNamed(s.Role)),
		e.rights.reserve(e.isSuperuser(s.Role), "can drop a role with superuser status"),
		invalidIf(!exists && !s.IfExists, "%s doesn't exist", s.Role),
		invalidIf(s.Role == e.rights.name, "Cannot DROP primary role for current login"))
	if err != nil || !exists {
		return err
	}
	e.forget(roleNamed(s.Role))
	for name, role := range e.state.Roles {
		if slices.Contains(role.MemberOf, s.Role) {
			member := e.role(name)
			member.MemberOf = without(member.MemberOf, s.Role)
		}
	}
	for name := range e.state.Strays {
		e.setListed(s.Role, name, false)
	}
	e.put(s.Role, nil)
	e.putStrays(s.Role, meta.Strays{})
	return nil
}

func (e *edit) checkMembershipChange(role, grantee string) error {
	return cmp.Or(
		e.rights.requireOnRoles(syntax.PermissionAuthorize, roleNamed(role)),
		invalidIf(e.state.Roles[role] == nil, "%s doesn't exist", role),
		invalidIf(e.state.Roles[grantee] == nil, "%s doesn't exist", grantee))
}

func (e *edit) grantRole(s *syntax.GrantRole) error {
	err := cmp.Or(
		e.checkMembershipChange(s.Role, s.Grantee),
		invalidIf(includes(heldBy(e.state, s.Grantee), s.Role), "%s is a member of %s", s.Grantee, s.Role),
		invalidIf(includes(heldBy(e.state, s.Role), s.Grantee), "%s is a member of %s", s.Role, s.Grantee))
	if err == nil {
		member := e.role(s.Grantee)
		member.MemberOf = append(member.MemberOf, s.Role)
		e.setListed(s.Role, s.Grantee, true)
	}
	return err
}

func (e *edit) revokeRole(s *syntax.RevokeRole) error {
	if err := e.checkMembershipChange(s.Role, s.Grantee); err != nil {
		return err
	}
	member := e.role(s.Grantee)
	if !slices.Contains(member.MemberOf, s.Role) {
		return failure.Invalidf("%s is not a member of %s", s.Grantee, s.Role)
	}
	member.MemberOf = without(member.MemberOf, s.Role)
	e.setListed(s.Role, s.Grantee, false)
	return nil
}
