package auth

import (
	"slices"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/ring/meta"
)

// edit is one attempt to apply a statement to the roles of a state.
type edit struct {
	state  *meta.State
	rights *Rights
	// passwordHash stands for the password that the statement sets, if it sets one.
	passwordHash string

	changed  map[string]*meta.Role // nil for a role that is dropped
	strays   map[string]*meta.Strays
	warnings []string
}

// change returns nil if nothing has been edited.
func (e *edit) change() *meta.Change {
	if len(e.changed) == 0 && len(e.strays) == 0 {
		return nil
	}
	return &meta.Change{Roles: e.changed, Strays: e.strays}
}

func (e *edit) put(name string, role *meta.Role) {
	if e.changed == nil {
		e.changed = map[string]*meta.Role{}
	}
	e.changed[name] = role
}

// role returns the edit's own copy of a role that exists.
func (e *edit) role(name string) *meta.Role {
	if e.changed[name] == nil {
		e.put(name, e.state.Roles[name].Clone())
	}
	return e.changed[name]
}

// setPermissions grants or revokes permissions, and returns those that were so already.
func (e *edit) setPermissions(name string, on resource, permissions []syntax.Permission, granted bool) (idle []string) {
	role, key := e.role(name), on.key()
	var held []string
	for _, permission := range on.kind.Permissions() {
		holds := slices.Contains(role.Permissions[key], string(permission))
		if slices.Contains(permissions, permission) {
			if holds == granted {
				idle = append(idle, string(permission))
			}
			holds = granted
		}
		if holds {
			held = append(held, string(permission))
		}
	}
	role.Permissions[key] = held
	if held == nil {
		delete(role.Permissions, key)
	}
	return idle
}

func (e *edit) grantAll(name string, resources ...resource) {
	for _, on := range resources {
		e.setPermissions(name, on, on.kind.Permissions(), true)
	}
}

// forget withdraws every role's grants on some resources, so that a namesake made later starts with none.
func (e *edit) forget(resources ...resource) {
	for _, on := range resources {
		key := on.key()
		for name, role := range e.state.Roles {
			if role.Permissions[key] != nil {
				delete(e.role(name).Permissions, key)
			}
		}
		for name := range e.state.Strays {
			e.setStrayPermissions(name, key, nil)
		}
	}
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}
