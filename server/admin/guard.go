package admin

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// A web page in the user's browser is on loopback too, where no login is asked. It has two ways in:
//   - From its own origin. The browser then says so, in Sec-Fetch-Site or Origin, and hides the answer to a GET.
//   - By pointing its own DNS name at this node, which makes the origins the same. The Host header then holds that
//     name, so only addresses and localhost are accepted, and over TLS the names in the node's certificate.

// sameOrigin closes the first of those ways.
func sameOrigin(next http.HandlerFunc) http.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	return func(w http.ResponseWriter, r *http.Request) {
		if origins.Check(r) != nil {
			http.Error(w, "A request from another origin is refused", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

// guard lets through the callers that may do more than ask for health.
func (c Config) guard(next http.HandlerFunc) http.HandlerFunc {
	const demand = "Credentials required: from another host, log in as a superuser"
	return sameOrigin(func(w http.ResponseWriter, r *http.Request) {
		caller := callerOf(r)
		// Prometheus on another host scrapes by whatever name the node has there. Through a container's mapped port, the
		// user's browser seems to be on another host too.
		isScrape := r.Method != http.MethodPost && !caller.IsLoopback() && !isFromBrowser(r)
		switch {
		case !isScrape && !c.hasFixedHost(r):
			http.Error(w, fixedHostRule, http.StatusForbidden)
		case !c.Subject.hasLogins() || caller.IsLoopback() || checkLogin(w, r, demand, c.Subject.admitSuperuser):
			next(w, r)
		}
	})
}

// guardData is for a route that shows stored data and checks its own logins. Unlike guard, it trusts no caller for where it is.
func (c Config) guardData(hostRule string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !c.hasFixedHost(r):
			http.Error(w, hostRule, http.StatusForbidden)
		case c.lacksCertificate(r) && !c.Subject.hasLogins():
			http.Error(w, certificateRule, http.StatusForbidden)
		default:
			next(w, r)
		}
	}
}

// guardConsole relies on the console to show or change something only for a POST.
func (c Config) guardConsole(next http.HandlerFunc) http.HandlerFunc {
	const hostRule = "Open the console by localhost or an IP address, or over https by a name in the node's certificate"
	return sameOrigin(c.guardData(hostRule, next))
}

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

type loginCheck func(ctx context.Context, from netip.Addr, name, password string) error

// checkLogin answers the request unless it has a login that passes.
func checkLogin(w http.ResponseWriter, r *http.Request, demand string, check loginCheck) bool {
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
	err := check(ctx, callerOf(r), name, password)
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
