package auth

import (
	"maps"
	"slices"

	"github.com/cassd/cassd/ring/meta"
)

// current returns a role as the edit has left it, or nil. The caller must not change it.
func (e *edit) current(name string) *meta.Role {
	if role, isEdited := e.changed[name]; isEdited {
		return role
	}
	return e.state.Roles[name]
}

// straysOf returns a name's strays as the edit has left them. Their map and list are shared.
func (e *edit) straysOf(name string) meta.Strays {
	strays, isEdited := e.strays[name]
	if !isEdited {
		strays = e.state.Strays[name]
	}
	if strays == nil {
		return meta.Strays{}
	}
	return *strays
}

func (e *edit) putStrays(name string, strays meta.Strays) {
	isEmpty := len(strays.Permissions) == 0 && strays.Datacenters == nil && strays.ListedIn == nil
	if isEmpty && e.state.Strays[name] == nil {
		delete(e.strays, name)
		return
	}
	if e.strays == nil {
		e.strays = map[string]*meta.Strays{}
	}
	e.strays[name] = &strays
	if isEmpty {
		e.strays[name] = nil
	}
}

// addRole makes a new role. Permissions that were written for its name are taken over if a superuser makes it. Otherwise they
// are dropped, or a role that may create others could help itself to them.
func (e *edit) addRole(name string, adopts bool) {
	role, strays := meta.NewRole(name), e.straysOf(name)
	if adopts {
		maps.Copy(role.Permissions, strays.Permissions)
	}
	role.Datacenters = strays.Datacenters
	strays.Permissions, strays.Datacenters = nil, nil
	e.put(name, role)
	e.putStrays(name, strays)
}

func (e *edit) setStrayPermissions(name, key string, permissions []string) {
	strays := e.straysOf(name)
	if slices.Equal(strays.Permissions[key], permissions) {
		return
	}
	edited := map[string][]string{}
	maps.Copy(edited, strays.Permissions)
	edited[key] = permissions
	if len(permissions) == 0 {
		delete(edited, key)
	}
	strays.Permissions = edited
	e.putStrays(name, strays)
}

// listedIn returns a copy of the groups under which role_members lists a name.
func (e *edit) listedIn(name string) []string {
	return slices.Clone(meta.ListedIn(e.current(name), new(e.straysOf(name))))
}

// list sets those groups, which are strays unless they are the role's own.
func (e *edit) list(name string, groups []string) {
	strays := e.straysOf(name)
	sorted := append([]string{}, slices.Sorted(slices.Values(groups))...) // JSON would read a nil list back as none
	strays.ListedIn = &sorted
	if slices.Equal(sorted, slices.Sorted(slices.Values(meta.ListedIn(e.current(name), nil)))) {
		strays.ListedIn = nil
	}
	e.putStrays(name, strays)
}

// setListed adds or removes one row of role_members.
func (e *edit) setListed(group, member string, isListed bool) {
	groups := without(e.listedIn(member), group)
	if isListed {
		groups = append(groups, group)
	}
	e.list(member, groups)
}
