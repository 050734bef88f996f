package auth

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
)

const builtinKeyspace = "system"

var errBuiltin = failure.Invalidf("Altering permissions on builtin functions is not supported")

func resolve(scope *request.Scope, written syntax.Resource) (on resource, err error) {
	on = resource{kind: written.Kind, keyspace: written.Keyspace, name: written.Name}
	switch on.kind {
	case syntax.TableResource:
		on.keyspace, err = scope.KeyspaceName(on.keyspace)
	case syntax.FunctionResource:
		return resolveFunction(scope, written)
	}
	return on, err
}

func planPermissionChange(scope *request.Scope, s syntax.PermissionChange, granted bool) (request.Plan, error) {
	on, err := resolve(scope, s.Resource)
	if err != nil {
		return nil, err
	}
	if on == functionsIn(builtinKeyspace) {
		return nil, errBuiltin
	}
	if on.kind == syntax.FunctionResource && on.functionIn(scope.Schema) == nil { // Cassandra looks for it while it parses
		return nil, failure.Syntaxf("Failed parsing statement: %s doesn't exist", on)
	}
	return &change{apply: func(e *edit) error { return e.changePermissions(s, on, granted) }}, nil
}

// checkGrantable allows only SELECT and ALTER on the system's stored keyspaces.
func checkGrantable(permissions []syntax.Permission, on resource) error {
	for _, permission := range permissions {
		if on.isIn(storedSystemKeyspaces) && permission != syntax.PermissionSelect && permission != syntax.PermissionAlter {
			return failure.Unauthorizedf(
				"Granting permissions on system keyspaces is strictly limited, this operation is not permitted")
		}
	}
	return nil
}

func (e *edit) changePermissions(s syntax.PermissionChange, on resource, granted bool) error {
	// A role can pass on, or take away, only what it holds.
	err := e.rights.require(syntax.PermissionAuthorize, on)
	for _, permission := range s.Permissions {
		err = cmp.Or(err, e.rights.require(permission, on))
	}
	operation, barred := "REVOKE", error(nil)
	if granted {
		operation, barred = "GRANT", checkGrantable(s.Permissions, on)
	}
	err = cmp.Or(err,
		invalidIf(e.state.Roles[s.Role] == nil, "Role %s doesn't exist", s.Role),
		invalidIf(!on.existsIn(e.state), "Resource %s doesn't exist", on),
		barred,
		e.rights.requireAuthorizer(operation, failure.Server))
	if err != nil {
		return err
	}
	if idle := e.setPermissions(s.Role, on, s.Permissions, granted); idle != nil {
		how := "not"
		if granted {
			how = "already"
		}
		e.warnings = append(e.warnings,
			fmt.Sprintf("Role '%s' was %s granted %s on %s", s.Role, how, strings.Join(idle, ", "), on))
	}
	return nil
}
