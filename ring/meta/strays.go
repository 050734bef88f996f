package meta

// Strays are the rows of system_auth, about one name, that no role accounts for. Only direct writes to its tables make any,
// since each changes one table and leaves the others as they were. They give nobody a right. They are immutable, and stored as JSON.
type Strays struct {
	// Permissions are those of a name that is not a role, by resource.
	Permissions map[string][]string `json:"permissions,omitempty"`
	// Datacenters are those of a name that is not a role. They are kept so that writing its row again does not lift the limit.
	Datacenters []string `json:"datacenters,omitzero"`
	// ListedIn, unless it is nil, has the groups under which role_members lists the name, in place of the role's MemberOf.
	ListedIn *[]string `json:"listed_in,omitempty"`
}

// ListedIn returns the groups under which role_members lists a name.
func ListedIn(role *Role, strays *Strays) []string {
	switch {
	case strays != nil && strays.ListedIn != nil:
		return *strays.ListedIn
	case role != nil:
		return role.MemberOf
	default:
		return nil
	}
}
