package admin

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/compat/nodetool/operations"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/proxy"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// Subject is what the port stands for: a Node or a Proxy.
type Subject interface {
	// unhealthy says why queries will not be answered, or returns "".
	unhealthy() string
	hasLogins() bool
	admitSuperuser(ctx context.Context, from netip.Addr, name, password string) error
	// collect sends the metrics that only this kind of subject has.
	collect(metrics scrape)
	// route adds dumps and nodetool's commands, behind the port's guards.
	route(routes *http.ServeMux, port Config)
}

// Trouble says why a subject will not answer queries, or returns "".
func Trouble(subject Subject) string { return subject.unhealthy() }

const (
	commandRoute = "POST " + nodetool.Route
	remoteUse    = "use the admin port from another host"
	notServing   = "not serving CQL clients"
)

// Node is a Subject with a store of its own.
type Node struct {
	*operations.Node
	Clock *clock.Clock
	// Gate is nil if the node has no logins.
	Gate   *auth.Gate
	Logger *slog.Logger
}

func (n Node) unhealthy() string {
	if n.HasLeft() {
		return "this node has left its ring"
	}
	if trouble := n.Ring.Cluster().Health(); trouble != nil {
		return trouble.Error()
	}
	if !n.Serving() {
		return notServing
	}
	if n.Ring.Cluster().Status().IsFeigningDeath {
		return "gossip is disabled"
	}
	return ""
}

func (n Node) hasLogins() bool { return n.Gate != nil }

func (n Node) admitSuperuser(ctx context.Context, from netip.Addr, name, password string) error {
	rights, err := n.Gate.Login(ctx, from, client.PasswordToken(name, password))
	if err == nil && !rights.IsSuperuser() {
		return failure.Unauthorizedf("Only a superuser may %s", remoteUse)
	}
	return err
}

func (n Node) route(routes *http.ServeMux, port Config) {
	routes.Handle(dump.Route, port.guardData(fixedHostRule, n.serveDump))
	routes.Handle(commandRoute, port.guard(n.serveCommand))
}

// Proxy is a Subject whose data and logins are a cluster's.
type Proxy struct {
	Cluster *proxy.Cluster
	Serving func() bool
}

func (p Proxy) unhealthy() string {
	switch {
	case !p.Serving():
		return notServing
	case p.Cluster.Trouble() != nil:
		return "the cluster cannot be reached; see the log"
	}
	return ""
}

func (p Proxy) hasLogins() bool { return p.Cluster.NeedsLogin() }

func (p Proxy) admitSuperuser(ctx context.Context, _ netip.Addr, name, password string) error {
	return p.Cluster.AdmitSuperuser(ctx, name, password, remoteUse)
}

func (Proxy) route(routes *http.ServeMux, _ Config) {
	refuse := func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "This is cassd proxy, which holds no data: use Cassandra's own tools on the cluster's nodes",
			http.StatusNotImplemented)
	}
	routes.HandleFunc(dump.Route, refuse)
	routes.HandleFunc(commandRoute, refuse)
}
