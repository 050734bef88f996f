package proxy

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

const maxPools = 1024

// poolKey is all that a node knows of a connection, and so what clients must have in common to share one.
type poolKey struct {
	version  wire.Version
	login    [sha256.Size]byte // the digest of the token
	keyspace string
}

// pool has a connection to each node that has been needed. It lasts as long as a session or a request holds it.
type pool struct {
	poolKey
	cluster *Cluster
	token   []byte // nil if the cluster asks for no login
	context context.Context
	close   context.CancelCauseFunc
	holders atomic.Int64

	mutex       sync.RWMutex
	connections map[*node]*connection
}

var errUnused = errors.New("the connection is no longer needed")

// holdPool returns a pool, which the caller must release.
func (c *Cluster) holdPool(version wire.Version, token []byte, keyspace string) (*pool, error) {
	key := poolKey{version, sha256.Sum256(token), keyspace}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	p := c.pools[key]
	if p == nil && len(c.pools) >= maxPools {
		return nil, failure.Newf(failure.Overloaded,
			"Server is in overloaded state: cassd proxy's clients use %d combinations of login and keyspace", maxPools)
	}
	if p == nil {
		p = &pool{poolKey: key, cluster: c, token: token, connections: map[*node]*connection{}}
		p.context, p.close = context.WithCancelCause(c.context)
		c.pools[key] = p
	}
	p.hold()
	return p, nil
}

// hold is for a caller that knows the pool to be held already.
func (p *pool) hold() { p.holders.Add(1) }

func (p *pool) release() {
	if p.holders.Add(-1) > 0 {
		return
	}
	c := p.cluster
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if p.holders.Load() == 0 && c.pools[p.poolKey] == p {
		delete(c.pools, p.poolKey)
		p.close(errUnused)
	}
}

// logins returns some different tokens of connected clients, chosen at random.
func (c *Cluster) logins(most int) (tokens [][]byte) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	seen := map[[sha256.Size]byte]bool{}
	for key, p := range c.pools {
		if p.token != nil && !seen[key.login] && len(tokens) < most {
			seen[key.login], tokens = true, append(tokens, p.token)
		}
	}
	return tokens
}

// post queues a request for a node. If it returns an error, the request will not be settled.
func (p *pool) post(to *node, item *pendingRequest) error {
	p.mutex.RLock()
	conn := p.connections[to]
	p.mutex.RUnlock()
	if conn == nil {
		var err error
		if conn, err = p.open(to); err != nil {
			return err
		}
	}
	err := conn.post(item)
	if err != nil && conn.wasOpen.Load() { // it broke a moment ago, which says little about its node
		p.forget(conn)
		if conn, err = p.open(to); err == nil {
			err = conn.post(item)
		}
	}
	return err
}

func (p *pool) open(to *node) (*connection, error) {
	p.cluster.mutex.Lock()
	defer p.cluster.mutex.Unlock()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.context.Err() != nil {
		return nil, context.Cause(p.context)
	}
	if p.connections[to] == nil {
		p.connections[to] = newConnection(p, to)
		p.cluster.goroutines.Go(p.connections[to].run)
	}
	return p.connections[to], nil
}

func (p *pool) forget(conn *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.connections[conn.node] == conn {
		delete(p.connections, conn.node)
	}
}

// ask sends a request of the proxy's own, and waits for the answer.
func (p *pool) ask(ctx context.Context, to *node, frame wire.Frame) (*wire.Response, error) {
	return await(ctx, frame, func(item *pendingRequest) error { return p.post(to, item) })
}
