package system

import (
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring/meta"
)

// authRows serves the tables of system_auth that have no strays.
func (s *scan) authRows() error {
	for name, role := range s.state.Roles {
		switch s.table.Name {
		case "roles":
			s.add(row{
				"role": text(name), "can_login": value.FromBool(role.CanLogin), "is_superuser": value.FromBool(role.Superuser),
				"salted_hash": textOrNull(role.PasswordHash), "member_of": textSet(role.MemberOf),
			})
		case "cidr_groups", "cidr_permissions": // no role is confined to some networks
		case "identity_to_role":
			for _, identity := range role.Identities {
				s.add(row{"identity": text(identity), "role": text(name)})
			}
		default:
			return s.unknownTable()
		}
	}
	return nil
}

// roleResource begins the keys of network_permissions.
const roleResource = "roles/"

func (s *scan) networkPermissions() {
	add := func(name string, datacenters []string) {
		if datacenters != nil {
			s.add(row{"role": text(roleResource + name), "dcs": textSet(datacenters)})
		}
	}
	for name, role := range s.state.Roles {
		add(name, role.Datacenters)
	}
	for name, strays := range s.state.Strays {
		add(name, strays.Datacenters)
	}
}

func (s *scan) roleMembers() {
	add := func(name string) {
		for _, group := range meta.ListedIn(s.state.Roles[name], s.state.Strays[name]) {
			s.add(row{"role": text(group), "member": text(name)})
		}
	}
	for name := range s.state.Roles {
		add(name)
	}
	for name := range s.state.Strays {
		if s.state.Roles[name] == nil {
			add(name)
		}
	}
}

// rolePermissions serves role_permissions and its index.
func (s *scan) rolePermissions() {
	add := func(name string, granted map[string][]string) {
		for resource, permissions := range granted {
			s.add(row{"role": text(name), "resource": text(resource), "permissions": textSet(permissions)})
		}
	}
	for name, role := range s.state.Roles {
		add(name, role.Permissions)
	}
	for name, strays := range s.state.Strays {
		add(name, strays.Permissions)
	}
}
