package proxy

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

const agreementPause = 20 * time.Millisecond

// finishOnceAgreed holds back the answer to a schema statement until the nodes and the mirror have the change. A driver
// would wait for that itself, but it sees one node, which always agrees.
func (r *Request) finishOnceAgreed(keyspace string, reply wire.Frame) {
	c := r.session.cluster
	c.goroutines.Go(func() {
		ctx, cancel := context.WithTimeout(c.context, client.AgreementLimit)
		defer cancel()
		// The only error is the context's, which also cuts short the questions to the nodes.
		_, _ = client.AwaitAgreement(ctx, agreementPause, func() (bool, error) { return !r.nodesDisagree(ctx), nil })
		if ctx.Err() != nil && c.context.Err() == nil {
			c.logger.Warn("The nodes have not agreed on the schema in time", "keyspace", keyspace, "limit", client.AgreementLimit)
		}
		c.chores.await(ctx, func(next *round) { next.keyspaces[keyspace] = true })
		r.finish(reply, nil)
	})
}

// nodesDisagree asks each node that is up, which is sooner than gossip would tell. One that does not answer has no say.
func (r *Request) nodesDisagree(ctx context.Context) bool {
	nodes := r.session.cluster.topology.Load().all
	if len(nodes) == 1 {
		return false
	}
	var first []byte
	frame := ownQuery("SELECT schema_version FROM system.local WHERE key = 'local'").Encode(r.pool.version)
	return slices.ContainsFunc(nodes, func(n *node) bool {
		if !n.isUp() {
			return false
		}
		rows, _ := rowsOf(r.pool.ask(ctx, n, frame))
		if len(rows) == 1 && first == nil {
			first = rows[0]["schema_version"]
		}
		return len(rows) == 1 && !bytes.Equal(first, rows[0]["schema_version"])
	})
}
