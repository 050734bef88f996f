package cql

import (
	"context"
	"net/netip"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/failure"
)

// Login makes the session act as the role in a SASL token. A server that asks for no login accepts any token.
func (s *Session) Login(ctx context.Context, from netip.Addr, token []byte) error {
	if s.executor.gate == nil {
		return nil
	}
	rights, err := s.executor.gate.Login(ctx, from, token)
	if err == nil {
		s.rights.Store(rights)
	}
	return err
}

// NewTrustedSession returns a session for the server's own scripts. If there are logins, it acts as a superuser.
func (e *Executor) NewTrustedSession() *Session {
	if e.gate == nil {
		return e.NewSession()
	}
	s := e.NewSessionAs(e.gate.Superuser())
	s.isTrusted = true
	return s
}

// NewSessionAs returns a session for a role that has logged in elsewhere. Without logins, rights is nil.
func (e *Executor) NewSessionAs(rights *auth.Rights) *Session {
	s := e.NewSession()
	s.rights.Store(rights)
	return s
}

// AwaitsLogin reports whether the session must log in before it can be served.
func (s *Session) AwaitsLogin() bool { return s.executor.gate != nil && s.rights.Load() == nil }

// Role returns the role that has logged in, or "".
func (s *Session) Role() string {
	if rights := s.rights.Load(); rights != nil {
		return rights.Role()
	}
	return ""
}

// RoleID returns what tells that role from its namesakes, or "".
func (s *Session) RoleID() string {
	if rights := s.rights.Load(); rights != nil {
		return rights.RoleID()
	}
	return ""
}

// HasLapsed reports whether the last statement found that a new role has the name of the session's own. Nothing serves the
// client then but to log in again.
func (s *Session) HasLapsed() bool {
	rights := s.rights.Load()
	return rights != nil && rights.IsReplaced()
}

// mayRunAnywhere exempts from a role's datacenters the server's own scripts and, as Cassandra does, DESCRIBE.
func (s *Session) mayRunAnywhere(statement *Statement) bool {
	_, describes := statement.parsed.Statement.(*syntax.Describe)
	return describes || s.isTrusted
}

// authorize checks a statement against the roles in force, and gives the request its rights.
func (s *Session) authorize(statement *Statement, r *request.Request) error {
	if s.executor.gate == nil {
		return nil
	}
	known := s.rights.Load()
	if known == nil {
		return failure.Unauthorizedf("You have not logged in")
	}
	rights := known.At(s.executor.base.State())
	if rights != known {
		s.rights.CompareAndSwap(known, rights)
	}
	r.Rights = rights
	if err := rights.CheckDatacenter(); err != nil && !s.mayRunAnywhere(statement) {
		return err
	}
	needs := statement.needs.Load()
	if needs == nil {
		needs = auth.NeedsOf(statement.plan, statement.dependsOn)
		statement.needs.Store(needs)
	}
	return needs.Check(rights, r.Settings.Masking)
}
