package meta

import (
	"crypto/rand"
	"maps"
	"slices"
)

// Role is a user or a group. It is immutable, and stored as JSON.
type Role struct {
	Name string `json:"name"`
	// ID tells the role from a namesake that came before or comes after. It is "" in roles from the first release.
	ID string `json:"id,omitempty"`
	// Secret is a random text that no client sees, the role itself included. A role from the first release gets one with its
	// next password.
	Secret string `json:"secret,omitempty"`

	CanLogin     bool     `json:"can_login,omitempty"`
	Superuser    bool     `json:"superuser,omitempty"`
	PasswordHash string   `json:"password_hash,omitempty"` // bcrypt
	MemberOf     []string `json:"member_of,omitempty"`
	// Datacenters, which is sorted and only ever replaced whole, confines the role unless it is empty. It is nil if the role
	// has no row in system_auth.network_permissions.
	Datacenters []string `json:"datacenters,omitzero"`
	// Permissions holds the names of the permissions granted on each resource, such as "data/shop/orders".
	Permissions map[string][]string `json:"permissions,omitempty"`
	// Identities are the certificate identities that ADD IDENTITY has bound to the role.
	Identities []string `json:"identities,omitempty"`
	// PredatesLogins marks a role that was written as a row before the ring first had logins, and so its first superuser.
	PredatesLogins bool `json:"predates_logins,omitempty"`
}

// NewRole returns a role that may do nothing.
func NewRole(name string) *Role {
	return &Role{Name: name, ID: rand.Text(), Secret: rand.Text(), Permissions: map[string][]string{}}
}

// Clone returns a copy to edit, whose Permissions is not nil. Each list in that map is shared, and must be replaced whole.
func (r *Role) Clone() *Role {
	clone := *r
	clone.MemberOf, clone.Identities = slices.Clone(r.MemberOf), slices.Clone(r.Identities)
	clone.Permissions = make(map[string][]string, len(r.Permissions))
	maps.Copy(clone.Permissions, r.Permissions)
	return &clone
}

// HasHadLogins reports whether the ring's roles come from a time when it had logins.
func (s *State) HasHadLogins() bool {
	for _, role := range s.Roles {
		if !role.PredatesLogins {
			return true
		}
	}
	return false
}
