package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring"
)

const (
	loginLifetime = 12 * time.Hour
	// A proxy does not hear of changes to roles, so it tries a login that is in use again at this interval. The console is
	// most wanted when the cluster is in trouble, so a login outlasts a cluster that cannot answer, up to clusterLoginLifetime.
	recheckInterval      = 10 * time.Second
	clusterLoginLifetime = time.Hour
)

// subject is what the console shows: a node, or a proxy's cluster.
type subject interface {
	needsLogin() bool
	logIn(k *call, given credentials) (login, error)
	// status fills in the fields that describe the subject.
	status() status
}

// OfNode returns the console of a node with a store. The gate is nil if it has no logins.
func OfNode(config Config, own *ring.Ring, gate *auth.Gate, clusterName string) http.Handler {
	return newHandler(config, ownNode{own, gate, clusterName}, own)
}

type ownNode struct {
	ring        *ring.Ring
	gate        *auth.Gate
	clusterName string
}

func (n ownNode) needsLogin() bool { return n.gate != nil }

func (n ownNode) status() status { return status{Cluster: n.clusterName} }

func (n ownNode) logIn(k *call, given credentials) (login, error) {
	// A new password ends the login. If it changes during the check, the login holds the older hash and is void.
	checked := n.ring.State().Roles[given.Role]
	granted, err := n.gate.Login(k.ctx, k.from, client.PasswordToken(given.Role, given.Password))
	if err != nil {
		return login{}, err
	}
	if err := granted.CheckDatacenter(); err != nil {
		return login{}, err
	}
	if checked == nil {
		return login{}, errLoggedOut()
	}
	recheck := func(context.Context) (*auth.Rights, bool) {
		state := n.ring.State()
		rights, role := granted.At(state), state.Roles[granted.Role()]
		return rights, !rights.IsDropped() && role.CanLogin && rights.CheckDatacenter() == nil && role.PasswordHash == checked.PasswordHash
	}
	return login{granted.Role(), time.Now().Add(loginLifetime), recheck}, nil
}

// OfProxy returns the console of a proxy. Only the cluster's superusers can log in, and no view shows rows.
func OfProxy(config Config, cluster *proxy.Cluster) http.Handler {
	return newHandler(config, proxied{cluster}, nil)
}

type proxied struct{ cluster *proxy.Cluster }

func (p proxied) needsLogin() bool { return p.cluster.NeedsLogin() }

func (p proxied) status() status {
	now := status{Cluster: "Proxy for " + cmp.Or(p.cluster.Name(), "a cluster"), IsProxy: true}
	if err := p.cluster.Trouble(); err != nil {
		now.Trouble = err.Error()
	}
	return now
}

func (p proxied) logIn(k *call, given credentials) (login, error) {
	admit := func(ctx context.Context) error {
		return p.cluster.AdmitSuperuser(ctx, given.Role, given.Password, "use a proxy's console")
	}
	if err := admit(k.ctx); err != nil {
		return login{}, err
	}
	var mutex sync.Mutex
	clock := k.Clock
	tried, refused := clock.Now(), false
	recheck := func(ctx context.Context) (*auth.Rights, bool) {
		mutex.Lock()
		defer mutex.Unlock()
		if refused || clock.Now().Sub(tried) < recheckInterval {
			return nil, !refused
		}
		if err := admit(ctx); err != nil {
			kind := failure.From(err).Kind
			refused = kind == failure.BadCredentials || kind == failure.Unauthorized
		}
		if !errors.Is(ctx.Err(), context.Canceled) { // hanging up must not put the check off
			tried = clock.Now()
		}
		return nil, !refused
	}
	return login{given.Role, time.Now().Add(clusterLoginLifetime), recheck}, nil
}
