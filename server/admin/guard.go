package admin

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/internal/failure"
)

// A web page in the user's browser is on loopback too, where no login is asked. It has two ways in:
//   - From its own origin. The browser then says so, in Sec-Fetch-Site or Origin, and hides the answer to a GET.
//   - By pointing its own DNS name at this node, which makes the origins the same. The Host header then holds that
//     name, so only addresses and localhost are accepted, and over TLS the names in the node's certificate.

// guard lets through the callers that may do more than ask for health.
func (c Config) guard(next http.HandlerFunc) http.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		caller := callerOf(r)
		// Prometheus on another host scrapes by whatever name the node has there. Through a container's mapped port, the
		// user's browser seems to be on another host too.
		isScrape := r.Method != http.MethodPost && !caller.IsLoopback() && !isFromBrowser(r)
		switch {
		case origins.Check(r) != nil:
			http.Error(w, "A request from another origin is refused", http.StatusForbidden)
		case !isScrape && !c.hasFixedHost(r):
			http.Error(w, fixedHostRule, http.StatusForbidden)
		case !c.hasLogins() || caller.IsLoopback() || c.admitSuperuser(w, r):
			next(w, r)
		}
	}
}

func (c Config) hasLogins() bool { return c.Gate != nil || c.Cluster != nil && c.Cluster.NeedsLogin() }

const fixedHostRule = "The Host header must be localhost or an IP address"

// hasFixedHost reports whether a request's Host header names something that a stranger's DNS cannot point here.
func (c Config) hasFixedHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost") || r.TLS != nil && c.isCertifiedName(host)
}

// isFromBrowser looks for several marks, since a page can hide some: over plain HTTP a browser sends no Sec-Fetch headers,
// and a script may replace the User-Agent.
func isFromBrowser(r *http.Request) bool {
	isSent := func(name string) bool { return r.Header.Values(name) != nil }
	return strings.HasPrefix(r.UserAgent(), "Mozilla/") ||
		slices.ContainsFunc([]string{"Accept-Language", "Origin", "Referer", "Sec-Fetch-Site", "Sec-Fetch-Mode"}, isSent)
}

// admitSuperuser checks the request's login, and answers it if that is not a superuser's.
func (c Config) admitSuperuser(w http.ResponseWriter, r *http.Request) bool {
	const demand, deed = "Credentials required: from another host, log in as a superuser", "use the admin port from another host"
	if c.Cluster != nil {
		return checkLogin(w, r, demand, func(ctx context.Context, name, password string) error {
			return c.Cluster.AdmitSuperuser(ctx, name, password, deed)
		})
	}
	rights := c.logIn(w, r, demand)
	if rights != nil && !rights.IsSuperuser() {
		http.Error(w, "Only a superuser may "+deed, http.StatusForbidden)
	}
	return rights != nil && rights.IsSuperuser()
}

// logIn returns the rights of the request's login. If it has none, logIn answers it, and returns nil.
func (c Config) logIn(w http.ResponseWriter, r *http.Request, demand string) (rights *auth.Rights) {
	checkLogin(w, r, demand, func(ctx context.Context, name, password string) (err error) {
		rights, err = c.Gate.Login(ctx, callerOf(r), []byte("\x00"+name+"\x00"+password))
		return err
	})
	return rights
}

// checkLogin answers the request unless it has a login that passes.
func checkLogin(w http.ResponseWriter, r *http.Request, demand string, check func(ctx context.Context, name, password string) error) bool {
	challenge := func(reason string) {
		w.Header().Set("WWW-Authenticate", `Basic realm="cassd", charset="UTF-8"`)
		http.Error(w, reason, http.StatusUnauthorized)
	}
	name, password, given := r.BasicAuth()
	if !given {
		challenge(demand)
		return false
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	ctx, cancel := context.WithTimeout(r.Context(), transferTimeout/2)
	defer cancel()
	err := check(ctx, name, password)
	switch {
	case err == nil:
	case failure.From(err).Kind == failure.BadCredentials:
		challenge(err.Error())
	case failure.From(err).Kind == failure.Unauthorized:
		http.Error(w, err.Error(), http.StatusForbidden)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
	return err == nil
}

func callerOf(r *http.Request) netip.Addr {
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	return remote.Addr().Unmap()
}
