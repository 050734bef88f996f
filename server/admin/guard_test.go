package admin

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/compat/nodetool/operations"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/meta"
)

// Callers are only names in RemoteAddr: nothing is sent to them or from them.
const (
	local  = "127.0.0.1:50000"
	remote = "192.0.2.1:50000"
)

// fixture is the handler of a node that counts how often it is drained.
type fixture struct {
	http.Handler
	config Config
	drains int
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, logins bool) *fixture {
	logger, now := slog.New(slog.DiscardHandler), new(clock.Clock)
	r, err := ring.Open(t.Context(), ring.Config{Store: engine.Config{Memory: true, Clock: now, Logger: logger}})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	f := new(fixture)
	subject := Node{Logger: logger, Node: &operations.Node{
		Ring: r, Requests: new(measure.Requests), Address: netip.IPv6Loopback, Logger: logger,
		Serving: func() bool { return true }, Drain: func() error { f.drains++; return nil },
	}}
	if logins {
		hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
		must(t, err)
		must(t, r.Alter(t.Context(), func(*meta.State) (*meta.Change, error) {
			return &meta.Change{Roles: map[string]*meta.Role{
				"root":    {Name: "root", CanLogin: true, Superuser: true, PasswordHash: string(hash)},
				"ops:50%": {Name: "ops:50%", CanLogin: true, MemberOf: []string{"root"}, PasswordHash: string(hash)},
				"app":     {Name: "app", CanLogin: true, PasswordHash: string(hash)},
			}}, nil
		}))
		subject.Gate, err = auth.NewGate(backend.Ring(r), now, auth.Options{})
		must(t, err)
	}
	f.config = Config{Subject: subject, Requests: subject.Requests, Connections: func() int { return 0 }, Logger: logger}
	f.Handler = NewHandler(f.config)
	return f
}

// expect sends a request, which is a drain if it goes to nodetool's route, and checks that it acts only if admitted.
func (f *fixture) expect(t *testing.T, status int, route, caller string, edit func(*http.Request)) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, "http://127.0.0.1:7199"+path, strings.NewReader(`{"args": ["drain"]}`))
	request.RemoteAddr = caller
	request.Header.Set("Content-Type", "application/json")
	if edit != nil {
		edit(request)
	}
	response, before := httptest.NewRecorder(), f.drains
	f.ServeHTTP(response, request)
	if drained := f.drains > before; response.Code != status || drained != (status == http.StatusOK && path == nodetool.Route) {
		t.Errorf("%s from %s: status %d, want %d; drained: %t; %s", route, caller, response.Code, status, drained, response.Body)
	}
	if response.Header().Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("%s lets another origin read the answer", route)
	}
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func host(name string) func(*http.Request) {
	return func(r *http.Request) { r.Host = name; r.Header.Set("Origin", "http://"+name) }
}

func login(name, password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth(name, password) }
}

const command, metrics, health = "POST /nodetool", "GET /metrics", "GET /healthz"

func TestWebPagesCannotTriggerCommands(t *testing.T) {
	f := newFixture(t, false)
	// Through a container's mapped port, the user's browser is a remote caller.
	for _, caller := range []string{local, remote} {
		f.expect(t, http.StatusOK, command, caller, nil)
		for _, origin := range []string{"https://page.example", "null", "http://127.0.0.1:3000"} {
			f.expect(t, http.StatusForbidden, command, caller, header("Origin", origin))
		}
		f.expect(t, http.StatusForbidden, command, caller, header("Sec-Fetch-Site", "same-site"))
		for _, name := range []string{"page.example:7199", "localhost.page.example", "127.0.0.1.page.example:7199"} {
			f.expect(t, http.StatusForbidden, command, caller, host(name))
		}
		for _, name := range []string{"localhost:7199", "127.0.0.1:32768", "[::1]:7199"} {
			f.expect(t, http.StatusOK, command, caller, host(name))
		}
		f.expect(t, http.StatusUnsupportedMediaType, command, caller, header("Content-Type", "text/plain"))
		f.expect(t, http.StatusMethodNotAllowed, "GET /nodetool", caller, nil)
		f.expect(t, http.StatusMethodNotAllowed, "OPTIONS /nodetool", caller, header("Origin", "https://page.example"))
		f.expect(t, http.StatusOK, health, caller, host("cassandra:7199"))
	}
	f.expect(t, http.StatusForbidden, metrics, local, host("page.example:7199"))
}

func TestOnlyAScraperMayAskForMetricsByName(t *testing.T) {
	f := newFixture(t, false)
	as := func(host, name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Host = host; r.Header.Set(name, value) }
	}
	f.expect(t, http.StatusOK, metrics, remote, as("cassandra:7199", "User-Agent", "Prometheus/3.5.0"))
	for name, value := range map[string]string{
		"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)", "Accept-Language": "", "Sec-Fetch-Site": "same-origin",
		"Referer": "http://page.example:7199/", "Origin": "http://page.example:7199",
	} {
		f.expect(t, http.StatusForbidden, metrics, remote, as("page.example:7199", name, value))
		f.expect(t, http.StatusOK, metrics, remote, as("localhost:7199", name, value))
	}
}

func TestOnlyLoopbackAndHealthNeedNoLogin(t *testing.T) {
	f := newFixture(t, true)
	f.expect(t, http.StatusOK, health, remote, nil)
	for _, route := range []string{command, metrics} {
		for _, caller := range []string{local, "[::1]:50000", "[::ffff:127.0.0.1]:50000"} {
			f.expect(t, http.StatusOK, route, caller, nil)
		}
		f.expect(t, http.StatusUnauthorized, route, remote, nil)
		f.expect(t, http.StatusUnauthorized, route, remote, header("X-Forwarded-For", "127.0.0.1"))
		f.expect(t, http.StatusUnauthorized, route, remote, login("root", "wrong"))
		f.expect(t, http.StatusForbidden, route, remote, login("app", "secret"))
		f.expect(t, http.StatusOK, route, remote, login("root", "secret"))
	}
	f.expect(t, http.StatusForbidden, command, remote, func(r *http.Request) {
		login("root", "secret")(r) // as a browser remembers it
		r.Header.Set("Origin", "https://page.example")
	})
}

func TestMalformedCommandsAreRefused(t *testing.T) {
	f := newFixture(t, false)
	for _, body := range []string{"", "drain", `{"args": "drain"}`, `{"args": ["drain", "` + strings.Repeat("x", maxCommandBytes) + `"]}`} {
		f.expect(t, http.StatusBadRequest, command, local, func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader(body)) })
	}
}

func TestNodetoolLogsIn(t *testing.T) {
	f := newFixture(t, true)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = remote
		f.ServeHTTP(w, r)
	}))
	defer server.Close()
	port := server.URL[strings.LastIndex(server.URL, ":")+1:]
	passwords := filepath.Join(t.TempDir(), "passwords")
	must(t, os.WriteFile(passwords, []byte("\uFEFFroot\tsecret\r\n\r\napp wrong"), 0o600))
	for phrase, credentials := range map[string][]string{
		"Credentials required":   nil,
		"password are incorrect": {"-u", "app", "-pwf", passwords},
		"has no line":            {"-u", "nobody", "-pwf", passwords},
		"Only a superuser":       {"-u", "app", "-pw", "secret"},
		"running\n":              {"--username=root", "-pwf", passwords},
		"running":                {"-u", "ops:50%", "-pw", "secret"},
	} {
		words := append([]string{"-h", "localhost", "-p", port, "statusbinary"}, credentials...)
		got := nodetool.Follow(t.Context(), words, "", func(string) {})
		if !strings.Contains(got.Stdout+got.Stderr, phrase) || (got.Exit == 0) != strings.HasPrefix(phrase, "running") {
			t.Errorf("%v: want %q, got %+v", credentials, phrase, got)
		}
	}
}
