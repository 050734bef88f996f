package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/internal/failure"
)

// A login gives the page a token, which it sends in a header. A cookie would also go to every other port of the host.

const (
	maxLogins     = 256
	loginLifetime = 12 * time.Hour
	// A proxy does not hear of changes to roles, so it tries a login that is in use again at this interval. The console is
	// most wanted when the cluster is in trouble, so a login outlasts a cluster that cannot answer, up to clusterLoginLifetime.
	recheckInterval      = 10 * time.Second
	clusterLoginLifetime = time.Hour
)

type login struct {
	role   string
	rights *auth.Rights // nil in a proxy
	// passwordHash is the one that was checked, so that a new password ends the login.
	passwordHash string
	began        time.Time
	cluster      *clusterLogin // nil unless in a proxy
}

// clusterLogin is a login that a proxy's cluster has accepted.
type clusterLogin struct {
	credentials
	mutex   sync.Mutex
	tried   time.Time
	refused bool
}

func (k *call) admitAtCluster(given credentials) error {
	return k.Cluster.AdmitSuperuser(k.ctx, given.Role, given.Password, "use a proxy's console")
}

// stillHolds reports false once the cluster has refused the login.
func (k *call) stillHolds(l *clusterLogin) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.refused || k.Clock.Now().Sub(l.tried) < recheckInterval {
		return !l.refused
	}
	if err := k.admitAtCluster(l.credentials); err != nil {
		kind := failure.From(err).Kind
		l.refused = kind == failure.BadCredentials || kind == failure.Unauthorized
	}
	if !errors.Is(k.ctx.Err(), context.Canceled) { // hanging up must not put the check off
		l.tried = k.Clock.Now()
	}
	return !l.refused
}

// logins are found by the digests of their tokens, so that the time of a look-up tells nothing about a token.
type logins struct {
	mutex    sync.Mutex
	byDigest map[[sha256.Size]byte]login
}

func digestOf(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

// add ends the oldest login if there is no room.
func (l *logins) add(entry login) (token string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.byDigest == nil {
		l.byDigest = map[[sha256.Size]byte]login{}
	}
	if len(l.byDigest) >= maxLogins {
		var oldest [sha256.Size]byte
		for digest, other := range l.byDigest {
			if first, chosen := l.byDigest[oldest]; !chosen || other.began.Before(first.began) {
				oldest = digest
			}
		}
		delete(l.byDigest, oldest)
	}
	token = rand.Text()
	l.byDigest[digestOf(token)] = entry
	return token
}

func (l *logins) find(token string) (login, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	entry, found := l.byDigest[digestOf(token)]
	return entry, found
}

func (l *logins) remove(token string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.byDigest, digestOf(token))
}

func bearerToken(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

type credentials struct {
	Role     string `json:"role"`
	Password string `json:"password"`
}

func (k *call) logIn(given credentials) (token string, err error) {
	if k.Cluster != nil && k.Cluster.NeedsLogin() {
		if err := k.admitAtCluster(given); err != nil {
			return "", err
		}
		accepted := &clusterLogin{credentials: given, tried: k.Clock.Now()}
		return k.logins.add(login{role: given.Role, began: time.Now(), cluster: accepted}), nil
	}
	if k.Gate == nil {
		return "", failure.Invalidf("This node has no logins")
	}
	// If the password changes during the check, the login holds the older hash and is void.
	role := k.Ring.State().Roles[given.Role]
	rights, err := k.Gate.Login(k.ctx, k.from, []byte("\x00"+given.Role+"\x00"+given.Password))
	if err != nil {
		return "", err
	}
	if role == nil {
		return "", errLoggedOut()
	}
	return k.logins.add(login{role: rights.Role(), rights: rights, passwordHash: role.PasswordHash, began: time.Now()}), nil
}

func (k *call) logOut(nothing) (nothing, error) {
	k.logins.remove(k.token)
	return nothing{}, nil
}

func errLoggedOut() error { return failure.Newf(failure.BadCredentials, "You have not logged in") }

// authenticate gives the call the rights that its role has now.
func (k *call) authenticate() error {
	if k.Gate == nil && (k.Cluster == nil || !k.Cluster.NeedsLogin()) {
		return nil
	}
	entry, found := k.logins.find(k.token)
	if age := time.Since(entry.began); !found || age > loginLifetime || k.Cluster != nil && age > clusterLoginLifetime {
		return errLoggedOut()
	}
	k.role = entry.role
	if entry.cluster != nil {
		if !k.stillHolds(entry.cluster) {
			k.logins.remove(k.token)
			return errLoggedOut()
		}
		return nil
	}
	state := k.Ring.State()
	rights, role := entry.rights.At(state), state.Roles[entry.role]
	if rights.IsDropped() || !role.CanLogin || role.PasswordHash != entry.passwordHash {
		k.logins.remove(k.token)
		return errLoggedOut()
	}
	k.rights = rights
	return nil
}

// seesAll reports whether the caller may see what others have run.
func (k *call) seesAll() bool { return k.rights == nil || k.rights.IsSuperuser() }
