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
	listener Listener

	conn        *client.Conn // nil between connections
	address     string
	loggedIn    bool
	membersRead time.Time
}

func (c *control) run() {
	for c.context.Err() == nil {
		this := c.chores.take()
		if c.conn != nil {
			if err := c.do(this); err != nil && c.context.Err() == nil {
				err = cmp.Or(c.conn.Err(), err)
				c.logger.Warn("Lost the node through which the cluster was followed", "node", c.address, "error", err)
				c.topology.Load().followed.markDown(c.logger, err)
				c.hangUp()
			}
		}
		if c.conn == nil {
			c.report(c.connect())
		}
		close(this.done)
		c.rest()
	}
	c.hangUp()
}

func (c *control) rest() {
	pause, ended := retryPause, (<-chan struct{})(nil)
	if c.conn != nil {
		pause, ended = heartbeatPause, c.conn.Ended()
	}
	select {
	case <-c.chores.wake:
	case <-time.After(pause):
	case <-ended:
	case <-c.context.Done():
	}
}

func (c *control) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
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

// connect tries each node in turn, until one can be followed.
func (c *control) connect() (outcome contact) {
	var first error
	for _, candidate := range c.candidates() {
		found := c.try(candidate)
		if found.isFollowed {
			return found
		}
		if first = cmp.Or(first, found.trouble); found.authenticator != "" {
			outcome = found
		}
	}
	if outcome.authenticator == "" {
		outcome.trouble = first
	}
	return outcome
}

// candidates lists the nodes that are thought to be up, then the seeds, and then the rest. The followed node, whose
// identity is proven, comes first, and the local ones next.
func (c *Cluster) candidates() []*node {
	var up, down []*node
	nodes := c.topology.Load()
	for _, n := range nodes.all {
		switch {
		case n == nodes.followed && n.isUp():
			up = slices.Insert(up, 0, n)
		case n.unvouched || slices.Contains(c.config.Seeds, n.address) && !n.isUp():
		case n.isUp():
			up = append(up, n)
		default:
			down = append(down, n)
		}
	}
	for _, seed := range c.config.Seeds {
		up = append(up, &node{address: seed})
	}
	return append(up, down...)
}

func (c *control) try(candidate *node) (found contact) {
	err := c.dial(candidate.address, 0, nil)
	if challenge, ok := errors.AsType[*client.ChallengeError](err); ok {
		found.authenticator, found.version = challenge.Authenticator, challenge.Version
		for _, token := range c.logins(maxBorrowedLogins) {
			if err = c.dial(candidate.address, found.version, token); err == nil {
				break
			}
		}
		if err != nil {
			return found
		}
	}
	if err == nil {
		found.version, err = c.conn.Version(), c.follow(candidate)
	}
	found.isFollowed = err == nil
	if err != nil {
		c.hangUp()
		found.trouble = err
	}
	return found
}

func (c *control) dial(address string, version wire.Version, token []byte) (err error) {
	ctx, cancel := context.WithTimeoutCause(c.context, connectTimeout, errNoAnswer(address))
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
		c.listener.EventsMissed()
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
		c.listener.EventsMissed()
		return
	}
	if change, ok := event.(*message.SchemaChangeEvent); ok {
		c.chores.ask(func(next *round) { next.keyspaces[change.Keyspace] = true })
		c.listener.SchemaChanged(change)
		return
	}
	if change, ok := event.(*message.StatusChangeEvent); ok && change.ChangeType == primitive.StatusChangeTypeDown {
		if n := c.topology.Load().at(joinAddress(change.Address.Addr, int(change.Address.Port))); n != nil {
			n.markDown(c.logger, errors.New("the cluster reports it down"))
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
