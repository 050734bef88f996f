package auth

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// listing is the plan of a LIST statement. As in Cassandra its answer is not paged, and has no columns if it has no rows.
type listing func(*meta.State, *Rights, *resultset.Result) error

func (list listing) Run(r *request.Request) error {
	rights, _ := r.Rights.(*Rights)
	if rights == nil {
		return errAnonymous
	}
	state := r.Backend.State()
	err := list(state, rights.At(state), &r.Result)
	if r.Result.RowCount == 0 {
		r.Result.Columns = nil
	}
	return err
}

func column(table, name string, t *value.Type) resultset.Column {
	return resultset.Column{Keyspace: "system_auth", Table: table, Name: name, Type: t}
}

func byName(roles []*meta.Role) []*meta.Role {
	return slices.SortedFunc(slices.Values(roles), func(a, b *meta.Role) int { return cmp.Compare(a.Name, b.Name) })
}

func everyRole(state *meta.State) []*meta.Role { return slices.Collect(maps.Values(state.Roles)) }

// rolesToList returns the roles that a LIST ROLES names, which for most roles are at most their own.
func rolesToList(state *meta.State, rights *Rights, s *syntax.ListRoles) ([]*meta.Role, error) {
	seesAll := rights.has(syntax.PermissionDescribe, allRoles().lineage())
	switch {
	case s.Of == "" && seesAll:
		return everyRole(state), nil
	case s.Of != "" && state.Roles[s.Of] == nil:
		return nil, failure.Invalidf("%s doesn't exist", roleNamed(s.Of))
	case s.Of != "" && !seesAll && !includes(rights.roles, s.Of):
		return nil, failure.Unauthorizedf("You are not authorized to view roles granted to %s ", s.Of)
	}
	name := cmp.Or(s.Of, rights.name)
	return slices.DeleteFunc(heldBy(state, name), func(role *meta.Role) bool {
		return s.NoRecursive && role.Name != name && !slices.Contains(state.Roles[name].MemberOf, role.Name)
	}), nil
}

func listRoles(s *syntax.ListRoles) listing {
	return func(state *meta.State, rights *Rights, result *resultset.Result) error {
		roles, err := rolesToList(state, rights, s)
		options := value.MapOf(value.Text, value.Text)
		result.Columns = []resultset.Column{
			column("roles", "role", value.Text), column("roles", "super", value.Boolean),
			column("roles", "login", value.Boolean), column("roles", "options", options),
			column("roles", "datacenters", value.Text),
		}
		for _, role := range byName(roles) {
			result.AppendRow([]byte(role.Name), value.FromBool(role.Superuser), value.FromBool(role.CanLogin),
				options.Join(nil), rights.gate.listDatacenters(state, role))
		}
		return err
	}
}

func listUsers(state *meta.State, rights *Rights, result *resultset.Result) error {
	roles, err := rolesToList(state, rights, &syntax.ListRoles{})
	result.Columns = []resultset.Column{
		column("users", "name", value.Text), column("users", "super", value.Boolean),
		column("users", "datacenters", value.Text),
	}
	for _, role := range byName(roles) {
		if role.CanLogin {
			isSuperuser := anySuperuser(heldBy(state, role.Name))
			result.AppendRow([]byte(role.Name), value.FromBool(isSuperuser), rights.gate.listDatacenters(state, role))
		}
	}
	return err
}

func planListPermissions(scope *request.Scope, s *syntax.ListPermissions) (request.Plan, error) {
	on := allKeyspaces()
	var keys []string // nil for every resource
	if s.Resource != nil {
		var err error
		if on, err = resolve(scope, *s.Resource); err != nil {
			return nil, err
		}
		if keys = on.ancestry(); s.NoRecursive {
			keys = keys[:1]
		}
	}
	return listing(func(state *meta.State, rights *Rights, result *resultset.Result) error {
		roles, err := granteesToList(state, rights, s.Of)
		err = cmp.Or(invalidIf(!on.existsIn(state), "%s doesn't exist", on),
			rights.requireAuthorizer("LIST PERMISSIONS", failure.Invalid), err)
		if err != nil {
			return err
		}
		for _, name := range []string{"role", "username", "resource", "permission"} {
			result.Columns = append(result.Columns, column("permissions", name, value.Text))
		}
		for _, role := range byName(roles) {
			appendGrants(result, state, role, keys, s.Permissions)
		}
		return nil
	}), nil
}

func granteesToList(state *meta.State, rights *Rights, of string) ([]*meta.Role, error) {
	switch {
	case of == "" && rights.has(syntax.PermissionDescribe, allRoles().lineage()):
		return everyRole(state), nil
	case of == "":
		return nil, failure.Unauthorizedf("You are not authorized to view everyone's permissions")
	case state.Roles[of] == nil:
		return nil, failure.Invalidf("%s doesn't exist", roleNamed(of))
	case includes(rights.roles, of) || rights.has(syntax.PermissionDescribe, roleNamed(of).lineage()):
		return heldBy(state, of), nil
	default:
		return nil, failure.Unauthorizedf("You are not authorized to view %s's permissions", of)
	}
}

func appendGrants(result *resultset.Result, state *meta.State, role *meta.Role, keys []string, wanted []syntax.Permission) {
	for _, key := range slices.Sorted(maps.Keys(role.Permissions)) {
		for _, permission := range wanted {
			if (keys == nil || slices.Contains(keys, key)) && slices.Contains(role.Permissions[key], string(permission)) {
				result.AppendRow([]byte(role.Name), []byte(role.Name), []byte(resourceOf(key).shownIn(state.Schema)), []byte(permission))
			}
		}
	}
}
