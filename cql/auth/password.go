package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"regexp"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring/meta"
)

const (
	hashCost = 10 // Cassandra's
	// maxHashCost bounds a HASHED PASSWORD. Any role may set its own, and each step doubles the work of a login.
	maxHashCost = 14
	// significantBytes is how much of a password bcrypt reads. Cassandra ignores the rest.
	significantBytes = 72
	maxVerified      = 1024
)

// hashPattern has the one revision of bcrypt that Cassandra's library writes.
var hashPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$2a\$\d\d\$[./A-Za-z0-9]{53}$`) })

func checkHash(hash *string) error {
	if hash == nil {
		return nil
	}
	cost, err := bcrypt.Cost([]byte(*hash))
	if err != nil || !hashPattern().MatchString(*hash) {
		return failure.Invalidf("Invalid hashed password value. Please use jBcrypt.")
	}
	return invalidIf(cost > maxHashCost, "Invalid hashed password value: a bcrypt cost above %d is not supported", maxHashCost)
}

func significant(password []byte) []byte { return password[:min(len(password), significantBytes)] }

// awaitTurn takes one of the hashing slots, which the caller releases.
func (g *Gate) awaitTurn(ctx context.Context) error {
	if g.hashing.Acquire(ctx, 1) != nil {
		return failure.Newf(failure.Overloaded, "Server is in overloaded state: too many passwords are waiting to be checked")
	}
	return nil
}

func (g *Gate) hash(ctx context.Context, password string) (string, error) {
	if err := g.awaitTurn(ctx); err != nil {
		return "", err
	}
	defer g.hashing.Release(1)
	hash, err := bcrypt.GenerateFromPassword(significant([]byte(password)), hashCost)
	return string(hash), err
}

// verify reports whether a role, which may be nil, has that password. A match is remembered as a keyed digest of the
// hash and the password, so that a driver's pool of connections pays for bcrypt once.
func (g *Gate) verify(role *meta.Role, password []byte) bool {
	password = significant(password)
	if role == nil || checkHash(&role.PasswordHash) != nil {
		// The time taken must not tell which roles exist.
		_ = bcrypt.CompareHashAndPassword([]byte(firstHash), password)
		return false
	}
	mac := hmac.New(sha256.New, []byte(g.secret))
	mac.Write(append([]byte(role.PasswordHash), password...))
	digest := [sha256.Size]byte(mac.Sum(nil))
	g.mutex.Lock()
	known := g.verified[digest]
	g.mutex.Unlock()
	if known {
		return true
	}
	if bcrypt.CompareHashAndPassword([]byte(role.PasswordHash), password) != nil {
		return false
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if len(g.verified) >= maxVerified {
		clear(g.verified)
	}
	g.verified[digest] = true
	return true
}
