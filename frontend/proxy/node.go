package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/cassd/cassd/frontend/client"
)

// node is a member of the cluster at one address. A contact point that has not yet named itself has no id.
type node struct {
	id      uuid.UUID
	address string
	// unvouched says that nothing shows its address to lead to it from here, so it is not dialled: it would be sent passwords.
	unvouched bool
	// A node gets no request before it has been reached: behind a tunnel, the addresses of peers may lead nowhere.
	state   atomic.Uint32
	probing atomic.Bool
}

// The states of a node.
const (
	untried = iota
	up
	down
)

func (n *node) isUp() bool { return n.state.Load() == up }

func (n *node) markUp(logger *slog.Logger) {
	if n.state.Swap(up) == down {
		logger.Info("A node is back", "node", n.address)
	}
}

func (n *node) markDown(logger *slog.Logger, cause error) {
	if n.state.Swap(down) != down {
		logger.Warn("A node cannot be reached", "node", n.address, "error", cause)
	}
}

// errImpostor says that an address leads to another node, which may be of another cluster.
var errImpostor = errors.New("it is not the node that the cluster names at that address")

func (n *node) checkIdentity(query func(text string) ([]row, error)) error {
	if n.id == uuid.Nil {
		return nil
	}
	rows, err := query("SELECT host_id FROM system.local WHERE key = 'local'")
	if err == nil && (len(rows) != 1 || !bytes.Equal(rows[0]["host_id"], n.id[:])) {
		return fmt.Errorf("%s: %w", n.address, errImpostor)
	}
	return err
}

func (c *Cluster) probeDownNodes() {
	for client.Pause(c.context, retryPause) == nil {
		c.probe()
	}
}

// probe greets each node that is not up, with no login. It must be called by one of the cluster's goroutines.
func (c *Cluster) probe() {
	for _, n := range c.topology.Load().all {
		if n.isUp() || n.unvouched || n.probing.Swap(true) {
			continue
		}
		c.goroutines.Go(func() {
			defer n.probing.Store(false)
			err := c.verifyAt(c.context, &node{address: n.address}, 0, nil) // with no id, it is asked for none
			if err == nil || errors.Is(err, client.ErrLoginNeeded) {
				n.markUp(c.logger)
			} else if c.context.Err() == nil {
				n.markDown(c.logger, err)
			}
		})
	}
}
