package auth

import (
	"cmp"
	"fmt"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// Plan plans a statement about roles, permissions or identities. Its checks are made as it runs, in Cassandra's order:
// first the permission, then the statement's sense.
func Plan(scope *request.Scope, statement syntax.Statement) (request.Plan, error) {
	switch s := statement.(type) {
	case *syntax.CreateRole:
		return &change{options: s.RoleOptions, apply: func(e *edit) error { return e.createRole(s) }}, nil
	case *syntax.AlterRole:
		return &change{options: s.RoleOptions, apply: func(e *edit) error { return e.alterRole(s) }}, nil
	case *syntax.DropRole:
		return changeOf(s, (*edit).dropRole), nil
	case *syntax.GrantRole:
		return changeOf(s, (*edit).grantRole), nil
	case *syntax.RevokeRole:
		return changeOf(s, (*edit).revokeRole), nil
	case *syntax.AddIdentity:
		return changeOf(s, (*edit).addIdentity), nil
	case *syntax.DropIdentity:
		return changeOf(s, (*edit).dropIdentity), nil
	case *syntax.GrantPermission:
		return planPermissionChange(scope, s.PermissionChange, true)
	case *syntax.RevokePermission:
		return planPermissionChange(scope, s.PermissionChange, false)
	case *syntax.ListRoles:
		return listRoles(s), nil
	case *syntax.ListUsers:
		return listing(listUsers), nil
	case *syntax.ListPermissions:
		return planListPermissions(scope, s)
	default:
		return nil, fmt.Errorf("%T is not a statement about roles", statement)
	}
}

var errAnonymous = failure.Unauthorizedf("You have to be logged in and not anonymous to perform this request")

// change is the plan of a statement that edits roles.
type change struct {
	options syntax.RoleOptions
	apply   func(*edit) error
}

func changeOf[S any](statement S, apply func(*edit, S) error) *change {
	return &change{apply: func(e *edit) error { return apply(e, statement) }}
}

func (c *change) Run(r *request.Request) error {
	rights, _ := r.Rights.(*Rights)
	if rights == nil {
		return c.refuseAnonymous()
	}
	var e edit
	var passwordHash string
	decide := func(state *meta.State) (*meta.Change, error) {
		e = edit{state: state, rights: rights.At(state), passwordHash: passwordHash}
		if err := e.rights.checkNotReplaced(); err != nil {
			return nil, err
		}
		if err := c.apply(&e); err != nil {
			return nil, err
		}
		return e.change(), nil
	}
	if c.options.HashedPassword != nil {
		passwordHash = *c.options.HashedPassword
	} else if c.options.Password != nil {
		// Hashing is slow, so it waits until a trial has succeeded, and is done outside the backend's lock.
		trial, err := decide(r.Backend.State())
		if trial == nil {
			return err
		}
		if passwordHash, err = rights.gate.hash(r.Context, *c.options.Password); err != nil {
			return err
		}
	}
	if err := r.Backend.Alter(r.Context, decide); err != nil {
		return err
	}
	r.Result.Warnings = append(r.Result.Warnings, e.warnings...)
	return nil
}

// refuseAnonymous gives the answer of a Cassandra without authentication.
func (c *change) refuseAnonymous() error {
	o := c.options
	return cmp.Or(
		new(Rights).reserve(o.Superuser != nil && *o.Superuser, "can give a role superuser status"),
		unsupported(o.Password != nil, "PASSWORD"),
		unsupported(o.HashedPassword != nil, "HASHED_PASSWORD"),
		unsupported(o.Options != nil, "OPTIONS"),
		errAnonymous)
}

func unsupported(given bool, option string) error {
	return invalidIf(given, "org.apache.cassandra.auth.CassandraRoleManager doesn't support %s", option)
}

func invalidIf(wrong bool, format string, args ...any) error {
	if wrong {
		return failure.Invalidf(format, args...)
	}
	return nil
}
