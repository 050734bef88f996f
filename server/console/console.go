// Package console is the web page of the admin port. The page is the files in web, served as they are. It calls the
// routes under api, each a POST of JSON that is answered with JSON, and which are private to it.
//
// Whoever mounts the handler must keep out other origins and foreign host names.
// It is a part of the server, not a supported API.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/ring"
)

// Root is the path of the page, and the start of every other.
const Root = "/console/"

const (
	maxRequestBytes = 1 << 20
	maxRunningCalls = 8
	callTimeout     = 12 * time.Second

	// policy lets the page load only its own files, keeps it out of frames, and makes the browser refuse to parse any
	// string as markup.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
		"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

//go:embed web
var embedded embed.FS

// Config is what a node and a proxy both have to show.
type Config struct {
	Clock    *clock.Clock
	Executor *cql.Executor
	Advisor  *advisor.Advisor
	Activity *activity.Log
	// Address is where the node serves CQL, and Serving reports whether it still does.
	Address netip.AddrPort
	Serving func() bool
}

type console struct {
	Config
	subject subject
	Ring    *ring.Ring // nil if there is no store, so only a storeRoute may use it
	logins  logins
	running *semaphore.Weighted
}

// call is one request to a route.
type call struct {
	*console
	ctx   context.Context
	from  netip.Addr
	token string
	// role is "" if there are no logins, and rights is nil unless they are the node's own.
	role   string
	rights *auth.Rights
}

// newHandler returns the handler of every path under Root.
func newHandler(config Config, shown subject, own *ring.Ring) http.Handler {
	c := &console{Config: config, subject: shown, Ring: own, running: semaphore.NewWeighted(maxRunningCalls)}
	c.logins.byDigest = map[digest]login{}
	files, _ := fs.Sub(embedded, "web") // it fails only for a malformed name
	routes := http.NewServeMux()
	routes.Handle("GET "+Root, http.StripPrefix(Root, http.FileServerFS(files)))
	routes.Handle("POST "+Root+"api/login", serve(c, (*call).logIn))
	for name, handler := range map[string]http.Handler{
		"logout":         route(c, (*call).logOut),
		"status":         route(c, (*call).status),
		"findings":       route(c, (*call).findings),
		"clear-findings": route(c, (*call).clearFindings),
		"statements":     route(c, (*call).statements),
		"schema":         storeRoute(c, (*call).schema),
		"definition":     storeRoute(c, (*call).definition),
		"sizes":          storeRoute(c, (*call).sizes),
		"partition":      storeRoute(c, (*call).partition),
		"ring":           storeRoute(c, (*call).ring),
		"locate":         storeRoute(c, (*call).locate),
		"split":          storeRoute(c, (*call).split),
		"query":          storeRoute(c, (*call).query),
	} {
		routes.Handle("POST "+Root+"api/"+name, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

// nothing is the input or the answer of a route that has none.
type nothing struct{}

// route is serve for a route that needs a login, if the node has them.
func route[In, Out any](c *console, answer func(*call, In) (Out, error)) http.Handler {
	return serve(c, func(k *call, in In) (out Out, err error) {
		if err := k.authenticate(); err != nil {
			return out, err
		}
		if err := c.running.Acquire(k.ctx, 1); err != nil {
			return out, err
		}
		defer c.running.Release(1)
		return answer(k, in)
	})
}

// storeRoute is route for one that needs the node's own store.
func storeRoute[In, Out any](c *console, answer func(*call, In) (Out, error)) http.Handler {
	return route(c, func(k *call, in In) (out Out, err error) {
		if c.Ring == nil {
			return out, failure.Invalidf("This view is not supported by cassd proxy, which holds no data")
		}
		return answer(k, in)
	})
}

func serve[In, Out any](c *console, answer func(*call, In) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := decode(w, r, &in); err != nil {
			refuse(w, err)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		remote, _ := netip.ParseAddrPort(r.RemoteAddr)
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		out, err := answer(&call{console: c, ctx: ctx, from: remote.Addr().Unmap(), token: token}, in)
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, http.StatusOK, out)
	})
}

func decode(w http.ResponseWriter, r *http.Request, in any) error {
	// A form cannot send this type, and a script on another origin has to ask first, and is not answered.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return failure.Protocolf("A request must be sent as application/json")
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(in)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return failure.Invalidf("The console takes at most %d MiB at once: use cassd cqlsh -f for more", maxRequestBytes>>20)
	} else if err != nil {
		return failure.Protocolf("The request is malformed: %v", err)
	}
	return nil
}

func refuse(w http.ResponseWriter, err error) {
	cause, status := failure.From(err), http.StatusBadRequest
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		cause, status = &failure.Error{Kind: failure.Overloaded, Message: "The request ran out of time"}, http.StatusServiceUnavailable
	case cause.Kind == failure.BadCredentials:
		status = http.StatusUnauthorized
	case cause.Kind == failure.Unauthorized:
		status = http.StatusForbidden
	case cause.Kind == failure.Server:
		status = http.StatusInternalServerError
	}
	reply(w, status, map[string]string{"kind": cause.Kind.String(), "message": cause.Message})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}

// listOf maps items to a list that is never null in JSON.
func listOf[T, U any](items []T, convert func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}
