package auth

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// The rules of CassandraNetworkAuthorizer. A role's datacenters are its own, and are not inherited. They do not bind a superuser.

const noDatacenterLimits = "ACCESS TO DATACENTERS operations not supported by AllowAllNetworkAuthorizer"

// CheckDatacenter refuses a role that may not use this node's datacenter. As in Cassandra, such a role can still log in.
func (r *Rights) CheckDatacenter() error {
	if r.isShutOut {
		return failure.Unauthorizedf("You do not have access to this datacenter (%s)", r.gate.datacenter)
	}
	return nil
}

func (g *Gate) shutsOut(role *meta.Role, isSuperuser bool) bool {
	if !g.checksDatacenters {
		return false
	}
	return !role.CanLogin || !isSuperuser && len(role.Datacenters) > 0 && !slices.Contains(role.Datacenters, g.datacenter)
}

// listDatacenters returns what LIST ROLES and LIST USERS show for a role.
func (g *Gate) listDatacenters(state *meta.State, role *meta.Role) []byte {
	switch {
	case g.checksDatacenters && !role.CanLogin:
		return []byte("n/a")
	case !g.checksDatacenters || len(role.Datacenters) == 0 || anySuperuser(heldBy(state, role.Name)):
		return []byte("ALL")
	default:
		return []byte(strings.Join(role.Datacenters, ", "))
	}
}

// checkDatacenters refuses a list that leaves a datacenter out if nothing would enforce it, where Cassandra ignores the list.
func (e *edit) checkDatacenters(access *syntax.Access) error {
	if access == nil || access.All {
		return nil
	}
	named, nodes := datacentersOf(access), e.rights.gate.backend.Census(e.state)
	confines := slices.ContainsFunc(nodes.Datacenters(), func(datacenter string) bool { return !slices.Contains(named, datacenter) })
	if slices.ContainsFunc(named, func(datacenter string) bool { return nodes.In(datacenter) == 0 }) {
		return failure.Invalidf("Invalid value(s) for DATACENTERS '[%s]',All values must be valid datacenters", strings.Join(named, ", "))
	}
	return invalidIf(confines && !e.rights.gate.checksDatacenters, noDatacenterLimits)
}

// setDatacenters takes nil, like ALL, for no limit.
func (e *edit) setDatacenters(name string, access *syntax.Access) {
	if e.rights.gate.checksDatacenters {
		e.role(name).Datacenters = datacentersOf(access)
	}
}

func datacentersOf(access *syntax.Access) []string {
	if access == nil || len(access.Names) == 0 {
		return []string{}
	}
	return slices.Compact(slices.Sorted(slices.Values(access.Names)))
}
