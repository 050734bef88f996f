package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/internal/failure"
)

// A login gives the page a token, which it sends in a header. A cookie would also go to every other port of the host.

const maxLogins = 256

type login struct {
	role    string
	expires time.Time
	// recheck reports whether the login still holds, and if the role is the node's own, the rights that it has now.
	recheck func(ctx context.Context) (rights *auth.Rights, holds bool)
}

// logins are found by the digests of their tokens, so that the time of a look-up tells nothing about a token.
type logins struct {
	mutex    sync.Mutex
	byDigest map[digest]login
}

type digest = [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

// add ends the oldest login if there is no room.
func (l *logins) add(entry login) (token string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.byDigest) >= maxLogins {
		var oldest digest
		for key, other := range l.byDigest {
			if first, chosen := l.byDigest[oldest]; !chosen || other.expires.Before(first.expires) {
				oldest = key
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

type credentials struct {
	Role     string `json:"role"`
	Password string `json:"password"`
}

func (k *call) logIn(given credentials) (token string, err error) {
	if !k.subject.needsLogin() {
		return "", failure.Invalidf("This node has no logins")
	}
	entry, err := k.subject.logIn(k, given)
	if err != nil {
		return "", err
	}
	return k.logins.add(entry), nil
}

func (k *call) logOut(nothing) (nothing, error) {
	k.logins.remove(k.token)
	return nothing{}, nil
}

func errLoggedOut() error { return failure.Newf(failure.BadCredentials, "You have not logged in") }

// authenticate gives the call the rights that its role has now.
func (k *call) authenticate() error {
	if !k.subject.needsLogin() {
		return nil
	}
	entry, found := k.logins.find(k.token)
	if !found || time.Now().After(entry.expires) {
		return errLoggedOut()
	}
	rights, holds := entry.recheck(k.ctx)
	if !holds {
		k.logins.remove(k.token)
		return errLoggedOut()
	}
	k.role, k.rights = entry.role, rights
	return nil
}

// seesAll reports whether the caller may see what others have run.
func (k *call) seesAll() bool { return k.rights == nil || k.rights.IsSuperuser() }
