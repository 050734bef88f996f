// Package admin serves a node's HTTP port: its health, its metrics, the commands of nodetool, dumps and the console.
// It is a part of the server, not a supported API.
package admin

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/server/console"
)

const (
	maxConnections  = 256
	maxHeaderBytes  = 16 << 10
	maxCommandBytes = 1 << 20
	// transferTimeout bounds the reading of a request and the writing of its answer, but not the command in between.
	transferTimeout = 30 * time.Second
	idleTimeout     = 2 * time.Minute
)

// Config is what the port serves.
type Config struct {
	Subject Subject
	// TLS is CQL's, or nil. NeedsCertificates says that every CQL client must show one.
	TLS               *tls.Config
	NeedsCertificates bool
	Requests          *measure.Requests
	// Connections returns the number of CQL clients.
	Connections func() int
	// Console makes the handler of the console's routes, which checks its own logins.
	Console func() http.Handler
	Logger  *slog.Logger
}

// Server is the admin port.
type Server struct {
	http        http.Server
	abort       context.CancelFunc
	connections atomic.Int32
	goroutines  sync.WaitGroup
}

// Serve takes the listeners over, and answers on them until Close.
func Serve(listeners []net.Listener, config Config) *Server {
	ctx, abort := context.WithCancel(context.Background())
	s := &Server{abort: abort}
	s.http = http.Server{
		Handler:        withTLSState(NewHandler(config)),
		ReadTimeout:    transferTimeout,
		WriteTimeout:   transferTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(config.Logger.Handler(), slog.LevelError),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext:    withConnection,
		ConnState:      s.track,
	}
	for _, listener := range listeners {
		if config.TLS != nil {
			listener = listenForEither(listener, config.TLS)
		}
		s.goroutines.Go(func() {
			if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				config.Logger.Error("The admin port has stopped", "error", err)
			}
		})
	}
	return s
}

// track bounds the connections, and counts their goroutines, for which http.Server.Close does not wait.
func (s *Server) track(connection net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.goroutines.Add(1)
		open := s.connections.Add(1)
		if open > maxConnections {
			_ = connection.Close()
		}
	case http.StateClosed:
		s.connections.Add(-1)
		s.goroutines.Done()
	}
}

// Close cuts off running commands. When it returns, nothing uses the node.
func (s *Server) Close() error {
	s.abort()
	err := s.http.Close()
	s.goroutines.Wait()
	return err
}

// NewHandler returns the routes, behind their guards.
func NewHandler(config Config) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", config.guard(onDemand(config.metricsHandler)))
	config.Subject.route(routes, config)
	routes.Handle("GET /{$}", http.RedirectHandler(console.Root, http.StatusFound))
	routes.Handle(console.Root, config.guardConsole(onDemand(config.Console)))
	all := http.NewServeMux()
	all.HandleFunc("GET "+nodetool.HealthRoute, config.serveHealth)
	all.Handle("/", config.guardTransport(routes))
	return all
}

// onDemand makes a handler when it is first asked for, so that a node pays for no route that it never serves.
func onDemand(newHandler func() http.Handler) http.HandlerFunc {
	handler := sync.OnceValue(newHandler)
	return func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) }
}

func (c Config) serveHealth(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if c.lacksTLS(r) {
		w.Header().Set(nodetool.TLSHeader, "true")
	}
	if reason := c.Subject.unhealthy(); reason != "" {
		http.Error(w, reason, http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

func (n Node) serveCommand(w http.ResponseWriter, r *http.Request) {
	// A form cannot send this type, and a script on another origin has to ask first, and is not answered.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		http.Error(w, "A command must be sent as application/json", http.StatusUnsupportedMediaType)
		return
	}
	var request nodetool.Request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxCommandBytes)).Decode(&request); err != nil {
		http.Error(w, `A command has the form {"args": ["status"]}: `+err.Error(), http.StatusBadRequest)
		return
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Time{})
	_ = deadlines.SetWriteDeadline(time.Time{})
	outcome := n.Run(r.Context(), request)
	_ = deadlines.SetWriteDeadline(time.Now().Add(transferTimeout))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(outcome) // it fails only if the caller has gone
	_ = deadlines.Flush()                  // stopdaemon closes the port as soon as this function returns
}
