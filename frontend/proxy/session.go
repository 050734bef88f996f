package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// maxSessionPools is the number of keyspaces between which a client can switch without new connections to the nodes.
const maxSessionPools = 8

var errNotFollowed = errors.New("the cluster's nodes and schema could not be read")

// Session is one client's side of the cluster. It is safe for concurrent use once Startup has returned.
type Session struct {
	cluster *Cluster
	local   *cql.Session // its keyspace is kept in step with the cluster's
	// patience is how long a request waits when too many are in flight.
	patience time.Duration

	mutex         sync.Mutex
	version       wire.Version
	authenticator string
	token         []byte  // nil until it logs in
	pools         []*pool // the latest used first
}

// Startup implements frontend.Handler. It returns the class by which the cluster checks logins, or "" if it asks for none.
func (s *Session) Startup(ctx context.Context, version wire.Version, patience time.Duration) (authenticator string, err error) {
	c := s.cluster
	if c.contact.Load().trouble != nil {
		c.chores.await(ctx, func(*round) {})
	}
	now := c.contact.Load()
	if now.trouble != nil {
		return "", unavailable(protocol.One, cmp.Or(c.Trouble(), now.trouble))
	}
	if version.Released() > now.version {
		return "", failure.Protocolf(
			"Invalid or unsupported protocol version (%d); the newest that the cluster supports is %d", version, now.version)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.version, s.authenticator, s.patience = version.Released(), now.authenticator, patience
	return now.authenticator, nil
}

// AwaitsLogin reports whether the session must log in before it can be served.
func (s *Session) AwaitsLogin() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.authenticator != "" && s.token == nil
}

// Role returns the name in the login's token, or "".
func (s *Session) Role() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if parts := bytes.Split(s.token, []byte{0}); len(parts) == 3 {
		return string(parts[1])
	}
	return ""
}

// Login has the cluster check a token. That a connection is open with the same one is no proof: its password may have changed.
func (s *Session) Login(ctx context.Context, token []byte) error {
	if s.authenticator == "" {
		return nil
	}
	token = append([]byte{}, token...)
	if err := s.cluster.verify(ctx, s.version, token); err != nil {
		return err
	}
	s.mutex.Lock()
	s.releasePools()
	s.token = token
	s.mutex.Unlock()
	p, err := s.holdPool("") // from which the control can borrow the token
	if err != nil {
		return err
	}
	defer p.release()
	if !s.cluster.contact.Load().isFollowed {
		s.cluster.chores.await(ctx, func(*round) {})
	}
	if !s.cluster.contact.Load().isFollowed {
		return unavailable(protocol.One, cmp.Or(s.cluster.Trouble(), errNotFollowed))
	}
	return nil
}

func (c *Cluster) verify(ctx context.Context, version wire.Version, token []byte) error {
	var first error
	for _, candidate := range c.candidates() {
		err := c.verifyAt(ctx, candidate, version, token)
		if refusal, refused := errors.AsType[*wire.ServerError](err); refused {
			return refusal.Failure()
		} else if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return unavailable(protocol.One, first)
}

func (c *Cluster) verifyAt(ctx context.Context, n *node, version wire.Version, token []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errNoAnswer(n.address))
	defer cancel()
	conn, err := client.Dial(ctx, c.dialling(n.address, version, token))
	if err != nil {
		return err
	}
	defer conn.Close()
	return n.checkIdentity(func(text string) ([]row, error) { return rowsOf(conn.Call(ctx, ownQuery(text), false)) })
}

// holdPool returns the session's pool for a keyspace, which the caller must release.
func (s *Session) holdPool(keyspace string) (*pool, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at := slices.IndexFunc(s.pools, func(p *pool) bool { return p.keyspace == keyspace })
	if at < 0 {
		p, err := s.cluster.holdPool(s.version, s.token, keyspace)
		if err != nil {
			return nil, err
		}
		if len(s.pools) == maxSessionPools {
			s.pools[len(s.pools)-1].release()
			s.pools = s.pools[:len(s.pools)-1]
		}
		at, s.pools = len(s.pools), append(s.pools, p)
	}
	p := s.pools[at]
	copy(s.pools[1:], s.pools[:at])
	s.pools[0] = p
	p.hold()
	return p, nil
}

// Close lets go of the session's connections. Requests in flight are still answered.
func (s *Session) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.releasePools()
}

func (s *Session) releasePools() {
	for _, p := range s.pools {
		p.release()
	}
	s.pools = nil
}

// RequireSuperuser asks the cluster whether the session's role is one, or has been granted one. Without logins all are.
func (s *Session) RequireSuperuser(ctx context.Context, deed string) error {
	if s.authenticator == "" {
		return nil
	}
	p, err := s.holdPool("")
	if err != nil {
		return err
	}
	defer p.release()
	asked := s.cluster.pick(&Request{Consistency: protocol.One})
	if asked == nil {
		return unavailable(protocol.One, cmp.Or(s.cluster.Trouble(), errNoNode))
	}
	roles, err := rowsOf(p.ask(ctx, asked, ownQuery("LIST ROLES OF "+syntax.QuoteString(s.Role())).Encode(p.version)))
	if refusal, refused := errors.AsType[*wire.ServerError](err); refused {
		return refusal.Failure()
	} else if err != nil {
		return unavailable(protocol.One, err)
	}
	if !slices.ContainsFunc(roles, func(role row) bool { return value.ToBool(role["super"]) }) {
		return failure.Unauthorizedf("Only superusers are allowed to %s", deed)
	}
	return nil
}

// AdmitSuperuser checks a login that does not come over CQL.
func (c *Cluster) AdmitSuperuser(ctx context.Context, role, password, deed string) error {
	s := &Session{cluster: c}
	defer s.Close()
	if _, err := s.Startup(ctx, wire.V4, 0); err != nil {
		return err
	}
	if err := s.Login(ctx, client.PasswordToken(role, password)); err != nil {
		return err
	}
	return s.RequireSuperuser(ctx, deed)
}
