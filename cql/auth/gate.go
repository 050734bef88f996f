package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

// Authenticator is the class that drivers are told of. They choose their side of the exchange by it.
const Authenticator = "org.apache.cassandra.auth.PasswordAuthenticator"

const (
	firstRole = "cassandra"
	// firstHash is that of the well-known first password. Computing it would take longer than all the rest of start-up.
	firstHash = "$2a$10$yPX5J2B185rNlX2DfKCdE..k5SIIzVSyQ6HmAAZt41ShuuoAAW52G"
)

// errNoRoles keeps the well-known first password from opening data that other passwords guarded.
var errNoRoles = errors.New("this store is from a partial snapshot, which holds no roles, and the default superuser would open it to " +
	"anybody: set CASSANDRA_PASSWORD to a password of your own for the first superuser, or use a snapshot that names system_auth too")

// Options adjust a Gate. The zero value checks permissions, and the first login is cassandra/cassandra.
type Options struct {
	// LeavesFirstRole leaves it to another node of the ring to create the first superuser.
	LeavesFirstRole bool
	// AllowAll gives every role every permission, as Cassandra's AllowAllAuthorizer does.
	AllowAll bool
	// User and Password are those of the first superuser.
	User, Password string
	// ChecksDatacenters keeps each role to its datacenters, as CassandraNetworkAuthorizer does. Datacenter is this node's.
	ChecksDatacenters bool
	Datacenter        string
}

// Gate lets clients log in. It is safe for concurrent use.
type Gate struct {
	backend  request.Backend
	allowAll bool
	throttle throttle
	// hashing keeps bcrypt to half the processors, so that a flood of logins leaves the rest to queries.
	hashing *semaphore.Weighted

	checksDatacenters bool
	datacenter        string

	secret   string // keys the digests in verified
	mutex    sync.Mutex
	verified map[[sha256.Size]byte]bool
}

// NewGate returns the gate to a backend's roles. If there are none, it creates the first superuser.
func NewGate(roles request.Backend, now *clock.Clock, options Options) (*Gate, error) {
	g := &Gate{
		checksDatacenters: options.ChecksDatacenters,
		datacenter:        options.Datacenter,

		backend:  roles,
		allowAll: options.AllowAll,
		throttle: throttle{clock: now},
		hashing:  semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2))),
		secret:   rand.Text(),
		verified: map[[sha256.Size]byte]bool{},
	}
	return g, roles.Alter(context.Background(), func(state *meta.State) (*meta.Change, error) { return g.beginLogins(state, options) })
}

// beginLogins returns the change for a ring's first start with logins. Roles that were written as rows before then keep their
// passwords, and if one is a superuser there is no need of another.
func (g *Gate) beginLogins(state *meta.State, options Options) (_ *meta.Change, err error) {
	if state.HasHadLogins() || options.LeavesFirstRole {
		return nil, nil
	}
	e := &edit{state: state}
	for name := range state.Roles {
		e.role(name).PredatesLogins = false
	}
	if anySuperuser(everyRole(state)) {
		return e.change(), nil
	}
	hasOwnPassword := options.Password != "" && options.Password != firstRole
	if state.IsPartial && !hasOwnPassword {
		return nil, errNoRoles
	}
	name := cmp.Or(options.User, firstRole)
	if state.Roles[name] == nil {
		e.addRole(name, true)
	}
	first := e.role(name)
	first.CanLogin, first.Superuser, first.PasswordHash = true, true, cmp.Or(first.PasswordHash, firstHash)
	if hasOwnPassword {
		first.PasswordHash, err = g.hash(context.Background(), options.Password)
	}
	return e.change(), err
}

// Login checks the SASL PLAIN token that came from an address, and returns the rights of its role.
func (g *Gate) Login(ctx context.Context, from netip.Addr, token []byte) (*Rights, error) {
	name, password, err := splitToken(token)
	if err != nil {
		return nil, err
	}
	if err := g.throttle.check(from, name); err != nil {
		return nil, err
	}
	if err := g.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer g.hashing.Release(1)
	// Guesses that were sent all at once have passed the first check together.
	if err := g.throttle.check(from, name); err != nil {
		return nil, err
	}
	state := g.backend.State()
	role := state.Roles[name]
	if !g.verify(role, password) {
		g.throttle.noteFailure(from, name)
		return nil, badCredentialsf("Provided username %.1000s and/or password are incorrect", name)
	}
	if !role.CanLogin {
		return nil, badCredentialsf("%s is not permitted to log in", name)
	}
	return g.rightsOf(role, state), nil
}

// Superuser returns, with no login, the rights of the first role if it is a superuser still, or else those of another.
func (g *Gate) Superuser() *Rights {
	state := g.backend.State()
	for _, name := range append([]string{firstRole}, slices.Sorted(maps.Keys(state.Roles))...) {
		if anySuperuser(heldBy(state, name)) {
			return g.rightsOf(state.Roles[name], state)
		}
	}
	return nil
}

// splitToken reads an identity to act as, which Cassandra ignores, a name and a password, with NULs between them.
func splitToken(token []byte) (name string, password []byte, err error) {
	switch parts := bytes.SplitN(token, []byte{0}, 4); {
	case len(parts) > 3:
		return "", nil, badCredentialsf(
			`Credential format error: username or password is empty or contains NUL(\0) character`)
	case len(parts) == 1 || len(parts[len(parts)-1]) == 0:
		return "", nil, badCredentialsf("Password must not be null")
	case len(parts) == 2 || len(parts[1]) == 0:
		return "", nil, badCredentialsf("Authentication ID must not be null")
	default:
		return string(parts[1]), parts[2], nil
	}
}

func badCredentialsf(format string, args ...any) error {
	return failure.Newf(failure.BadCredentials, format, args...)
}
