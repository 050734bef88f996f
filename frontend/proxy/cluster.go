// Package proxy is a frontend.Handler that passes clients' requests on to a Cassandra cluster, which they see as one node.
//
// A request goes as the client sent it, over a connection that is shared only by clients with the same protocol version, login
// and keyspace. One more connection, the control, follows the cluster's nodes and schema. What it learns serves only to
// route and to advise: whether a statement is valid is always for the cluster to say.
// It is a part of the server, not a supported API.
package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	connectTimeout = 5 * time.Second
	// retryPause is the time between attempts to reach a node, or the cluster.
	retryPause = 500 * time.Millisecond
	// maxForwardedBytes bounds, over all clients, the requests that await the cluster. Each weighs requestOverhead more
	// than its size.
	maxForwardedBytes = 256 << 20
	requestOverhead   = 1 << 10
)

// Config says how to reach a cluster.
type Config struct {
	// ContactPoints are the HOST:PORT of some of its nodes.
	ContactPoints []string
	// Datacenter is the local one. It defaults to that of the first node that answers.
	Datacenter  string
	TLS         *tls.Config
	Compression wire.Compression
}

// Cluster is what a proxy's clients share. It is safe for concurrent use.
type Cluster struct {
	config Config
	logger *slog.Logger
	mirror request.Backend

	context    context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	contact  atomic.Pointer[contact]
	topology atomic.Pointer[topology]
	local    atomic.Pointer[row] // the control node's system.local
	chores   chores

	room      *semaphore.Weighted
	prepared  cql.Cache[*prepared] // by ID
	preparing singleflight.Group
	turn      atomic.Uint32 // spreads requests over the nodes that are equally good

	mutex sync.Mutex
	pools map[poolKey]*pool
}

// contact is the outcome of the latest attempt to reach the cluster. It is immutable.
type contact struct {
	trouble error
	// isFollowed says that the control connection is open. A cluster that asks for a login cannot be followed before a
	// client brings one.
	isFollowed    bool
	authenticator string       // "" if no login is asked
	version       wire.Version // the newest that both sides speak
}

// New returns a cluster that is not contacted before Start. It keeps a copy of the schema in mirror, which needs no rows.
func New(config Config, mirror request.Backend, logger *slog.Logger) *Cluster {
	c := &Cluster{
		config: config, logger: logger, mirror: mirror,
		room: semaphore.NewWeighted(maxForwardedBytes), pools: map[poolKey]*pool{}, chores: newChores(),
		prepared: cql.Cache[*prepared]{Limit: cql.PreparedBytes, ExpectsHits: true},
	}
	c.context, c.stop = context.WithCancel(context.Background())
	c.contact.Store(&contact{trouble: errors.New("no node has answered yet")})
	c.topology.Store(new(topology))
	return c
}

// Start follows the cluster until Close, and waits for nothing. The server's clients hear of changes to the schema.
func (c *Cluster) Start(server *frontend.Server) {
	c.goroutines.Go((&control{Cluster: c, server: server}).run)
	c.goroutines.Go(c.probeDownNodes)
}

// Close fails the requests in flight and closes every connection. No session may be used after it.
func (c *Cluster) Close() error {
	c.mutex.Lock() // so that no connection is started unseen
	c.stop()
	c.mutex.Unlock()
	c.goroutines.Wait()
	return nil
}

// Trouble says why the cluster cannot be reached, or returns nil.
func (c *Cluster) Trouble() error {
	if trouble := c.contact.Load().trouble; trouble != nil {
		return fmt.Errorf("cannot reach the cluster at %s: %w", strings.Join(c.config.ContactPoints, ", "), trouble)
	}
	return nil
}

// NeedsLogin reports whether the cluster asked for one when it was last reached.
func (c *Cluster) NeedsLogin() bool { return c.contact.Load().authenticator != "" }

// Name returns the cluster's name, or "" if it has never been followed.
func (c *Cluster) Name() string {
	if followed := c.local.Load(); followed != nil {
		return string((*followed)["cluster_name"])
	}
	return ""
}

// Nodes counts the cluster's members.
func (c *Cluster) Nodes() (up, all int) {
	nodes := c.topology.Load().all
	for _, n := range nodes {
		if n.isUp() {
			up++
		}
	}
	return up, len(nodes)
}

func (c *Cluster) dialling(address string, version wire.Version, token []byte) client.Config {
	return client.Config{
		Address: address, TLS: c.config.TLS, Version: version, Compression: c.config.Compression, Token: token,
		DriverName: "cassd proxy",
	}
}

// unavailable tells a driver that a request was not run, so that it may send it again.
func unavailable(level protocol.Consistency, cause error) error {
	return &failure.Error{
		Kind: failure.Unavailable, Replicas: failure.Replicas{Consistency: uint16(level), Required: 1},
		Message: fmt.Sprintf("Cannot achieve consistency level %s: cassd proxy: %v", level, cause),
	}
}
