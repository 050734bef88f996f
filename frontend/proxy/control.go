package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

const (
	// The control reads its node's system.local at every heartbeat, and the peers at every membersPause too.
	heartbeatPause = 2 * time.Second
	membersPause   = time.Minute
	// maxBorrowedLogins is how many clients' logins the control tries in one round.
	maxBorrowedLogins = 3
)

// control follows the cluster through one of its nodes. It has no login of its own, and borrows a connected client's:
// with that it reads only the nodes and the schema, which Cassandra shows to every role.
type control struct {
	*Cluster
	server *frontend.Server

	// These describe the latest connection that was dialled.
	conn        *client.Conn
	address     string
	loggedIn    bool
	membersRead time.Time
}

// run does one round at a time. If that fails it ends the connection, and the session replaces it before the round is over.
func (c *control) run() {
	session := client.NewSessionThrough(c.connect)
	defer session.Close()
	for c.context.Err() == nil {
		this := c.chores.take()
		if c.contact.Load().isFollowed {
			if err := c.do(this); err != nil && c.context.Err() == nil {
				err = cmp.Or(c.conn.Err(), err)
				c.logger.Warn("Lost the node through which the cluster was followed", "node", c.address, "error", err)
				c.topology.Load().followed.markDown(c.logger, err)
				c.conn.Close()
			}
		}
		pause, ended := retryPause, (<-chan struct{})(nil)
		if conn, err := session.Connect(c.context); err == nil {
			pause, ended = heartbeatPause, conn.Ended()
		}
		close(this.done)
		select {
		case <-c.chores.wake:
		case <-time.After(pause):
		case <-ended:
		case <-c.context.Done():
		}
	}
}

// report publishes an outcome, and logs it if it is news.
func (c *control) report(now contact) {
	before := c.contact.Load()
	if now.trouble != nil {
		now.authenticator = before.authenticator
	}
	c.contact.Store(&now)
	switch {
	case c.context.Err() != nil:
	case now.isFollowed:
		nodes := c.topology.Load()
		c.logger.Info("Following the cluster", "node", c.address, "nodes", len(nodes.all), "datacenter", nodes.datacenter)
	case now.trouble == nil && (before.trouble != nil || before.isFollowed):
		c.logger.Info("The cluster asks for a login, and will be followed when a client brings one")
	case now.trouble != nil && (before.trouble == nil || before.trouble.Error() != now.trouble.Error()):
		c.logger.Warn("The cluster cannot be reached; trying again", "error", now.trouble)
	}
}

func (c *control) do(this *round) error {
	if err := c.readLocal(); err != nil {
		return err
	}
	if this.nodes || time.Since(c.membersRead) > membersPause {
		if err := c.readMembers(); err != nil {
			return err
		}
	}
	if len(this.keyspaces) == 0 {
		return nil
	}
	return c.copySchema(this.keyspaces)
}

// connect tries each node in turn, until one can be followed, and reports the outcome.
func (c *control) connect(ctx context.Context) (*client.Conn, error) {
	var outcome contact
	var first error
	for _, candidate := range c.candidates() {
		found := c.try(ctx, candidate)
		if found.isFollowed {
			c.report(found)
			return c.conn, nil
		}
		first = cmp.Or(first, found.trouble)
		if found.authenticator != "" {
			outcome = found
		}
	}
	if outcome.authenticator == "" {
		outcome.trouble = first
	}
	c.report(outcome)
	return nil, errNotFollowed
}

// candidates lists the nodes that are thought to be up, then the contact points, and then the rest. The followed node, whose
// identity is proven, comes first, and the local ones next.
func (c *Cluster) candidates() []*node {
	var up, down []*node
	nodes := c.topology.Load()
	for _, n := range nodes.all {
		switch {
		case n == nodes.followed && n.isUp():
			up = slices.Insert(up, 0, n)
		case n.unvouched || slices.Contains(c.config.ContactPoints, n.address) && !n.isUp():
		case n.isUp():
			up = append(up, n)
		default:
			down = append(down, n)
		}
	}
	for _, point := range c.config.ContactPoints {
		up = append(up, &node{address: point})
	}
	return append(up, down...)
}

func (c *control) try(ctx context.Context, candidate *node) (found contact) {
	err := c.dial(ctx, candidate.address, 0, nil)
	if challenge, ok := errors.AsType[*client.ChallengeError](err); ok {
		found.authenticator, found.version = challenge.Authenticator, challenge.Version
		for _, token := range c.logins(maxBorrowedLogins) {
			if err = c.dial(ctx, candidate.address, found.version, token); err == nil {
				break
			}
		}
		if err != nil {
			return found
		}
	}
	if err != nil {
		return contact{trouble: err}
	}
	found.version, found.trouble = c.conn.Version(), c.follow(candidate)
	found.isFollowed = found.trouble == nil
	if !found.isFollowed {
		c.conn.Close()
	}
	return found
}

func (c *control) dial(ctx context.Context, address string, version wire.Version, token []byte) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, errNoAnswer(address))
	defer cancel()
	config := c.dialling(address, version, token)
	config.OnEvent = c.hear
	c.address, c.loggedIn = address, token != nil
	c.conn, err = client.Dial(ctx, config)
	return err
}

// follow registers before it reads, so that no change falls between the two.
func (c *control) follow(candidate *node) error {
	ctx, cancel := context.WithTimeoutCause(c.context, connectTimeout, errNoAnswer(c.address))
	defer cancel()
	if err := candidate.checkIdentity(c.query); err != nil {
		return err
	}
	if _, err := c.conn.Tell(ctx, &message.Register{EventTypes: []primitive.EventType{
		primitive.EventTypeSchemaChange, primitive.EventTypeTopologyChange, primitive.EventTypeStatusChange,
	}}); err != nil {
		return err
	}
	before := c.local.Load()
	if err := c.readLocal(); err != nil {
		return err
	}
	if before != nil && !bytes.Equal((*before)["schema_version"], (*c.local.Load())["schema_version"]) {
		c.server.EventsMissed()
	}
	if err := c.readMembers(); err != nil {
		return err
	}
	return c.copySchema(nil)
}

func (c *control) hear(frame wire.Frame) {
	event, err := wire.DecodeEvent(frame)
	if err != nil {
		c.logger.Warn("Cannot read an event of the cluster", "error", err)
		c.server.EventsMissed()
		return
	}
	if change, ok := event.(*message.SchemaChangeEvent); ok {
		c.chores.ask(func(next *round) { next.keyspaces[change.Keyspace] = true })
		c.server.SchemaChanged(change)
		return
	}
	if change, ok := event.(*message.StatusChangeEvent); ok && change.ChangeType == primitive.StatusChangeTypeDown {
		nodes, address := c.topology.Load().all, joinAddress(change.Address.Addr, int(change.Address.Port))
		if i := slices.IndexFunc(nodes, func(n *node) bool { return n.address == address }); i >= 0 {
			nodes[i].markDown(c.logger, errors.New("the cluster reports it down"))
		}
	}
	c.chores.ask(func(next *round) { next.nodes = true })
}

func (c *control) readLocal() error {
	rows, err := c.query("SELECT * FROM system.local WHERE key = 'local'")
	if err == nil && len(rows) != 1 {
		err = fmt.Errorf("%s has no row in system.local", c.address)
	}
	if err == nil {
		c.local.Store(&rows[0])
	}
	return err
}

func (c *control) query(text string) ([]row, error) {
	ctx, cancel := context.WithTimeoutCause(c.context, silenceLimit, errNoAnswer(c.address))
	defer cancel()
	return rowsOf(c.conn.Call(ctx, ownQuery(text), false))
}

func errNoAnswer(address string) error { return fmt.Errorf("%s does not answer", address) }
