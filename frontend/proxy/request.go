package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// maxAttempts bounds the nodes that one request is sent to.
const maxAttempts = 3

var errNoNode = errors.New("no node that may serve the request can be reached")

// Request is a QUERY, PREPARE, EXECUTE or BATCH on its way to a node and back.
//
// It is sent a second time only if it changes nothing, or is known not to have run: it never left the queue, or the node
// answered Unprepared. Otherwise the client gets a write timeout, and its driver decides.
type Request struct {
	frontend.Deferred
	BatchKind                      syntax.BatchKind
	Consistency, SerialConsistency protocol.Consistency

	partition    backend.Partition // the first that it names
	prepared     []*prepared       // those of its statements that the cluster has prepared
	onlyPrepared [1]*prepared

	session  *Session
	pool     *pool
	pending  pendingRequest
	node     *node   // the latest that was tried
	tried    []*node // those that have failed
	attempts int
	prepares int
}

// Start forwards the request. It waits only for room among those in flight, until its client's patience or the context ends.
func (r *Request) Start(ctx context.Context) {
	s := r.session
	if !s.claimRoom(ctx, r.weight()) {
		r.Finish(wire.Frame{}, failure.Newf(failure.Overloaded,
			"Server is in overloaded state: the requests that await the cluster exceed %d bytes", maxForwardedBytes))
		return
	}
	// A USE goes over a connection that is in its keyspace already, and so changes nothing for other clients.
	keyspace := s.local.Keyspace()
	if len(r.Items) == 1 && r.Frame.Opcode != primitive.OpCodePrepare {
		keyspace = cmp.Or(r.Items[0].Statement.Uses(), keyspace)
	}
	var err error
	r.pending = pendingRequest{frame: r.Frame, settle: r.settle}
	r.pool, err = s.holdPool(keyspace)
	if err != nil {
		r.finish(wire.Frame{}, err)
		return
	}
	r.dispatch(nil)
}

func (s *Session) claimRoom(ctx context.Context, weight int64) bool {
	if s.cluster.room.TryAcquire(weight) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	return s.cluster.room.Acquire(ctx, weight) == nil
}

func (r *Request) weight() int64 { return int64(len(r.Frame.Body) + requestOverhead) }

// dispatch posts the request to the best node that is left. cause is why the one before failed, if there was one.
func (r *Request) dispatch(cause error) {
	for {
		r.node = r.session.cluster.pick(r)
		if r.node == nil {
			break
		}
		cause = r.pool.post(r.node, &r.pending)
		if cause == nil {
			return
		}
		r.tried = append(r.tried, r.node)
	}
	if client.HasCode(cause, primitive.ErrorCodeAuthenticationError) || errors.Is(cause, client.ErrLoginNeeded) {
		lapsed := failure.Unauthorizedf("cassd proxy: the cluster no longer accepts this connection's login: %v", cause)
		r.finish(wire.Frame{}, errors.Join(frontend.ErrLoginLapsed, lapsed))
		return
	}
	r.finish(wire.Frame{}, unavailable(r.Consistency, cmp.Or(cause, r.session.cluster.Trouble(), errNoNode)))
}

func (r *Request) moveOn(cause error) {
	r.tried = append(r.tried, r.node)
	r.dispatch(cause)
}

// ChangesNothing reports whether the request is known to be harmless to repeat or to drop.
func (r *Request) ChangesNothing() bool {
	return r.Frame.Opcode == primitive.OpCodePrepare || len(r.Items) == 1 && r.Items[0].Statement.OnlyReads()
}

func (r *Request) settle(reply wire.Frame, err error) {
	if r.pending.wasSent {
		r.attempts++
	}
	mayRepeat := r.attempts < maxAttempts && r.ChangesNothing()
	switch outline := wire.OutlineOf(reply); {
	case err != nil && !r.pending.wasSent:
		r.moveOn(err)
	case err != nil && mayRepeat:
		r.dispatch(err) // if it is the node that has gone, and not only the connection, the request will come back unsent
	case err != nil:
		r.finish(wire.Frame{}, r.OutcomeUnknown(err))
	case outline.Is(primitive.ErrorCodeUnprepared):
		r.prepareAgain(outline.UnpreparedID(), kept(reply))
	case mayRepeat && (outline.Is(primitive.ErrorCodeOverloaded) || outline.Is(primitive.ErrorCodeIsBootstrapping)):
		// The driver would try another node, but it sees only one.
		r.tried = append(r.tried, r.node)
		if r.session.cluster.pick(r) == nil {
			r.finish(reply, nil)
		} else {
			r.dispatch(nil)
		}
	case outline.Result == primitive.ResultTypeSetKeyspace:
		r.session.local.Use(outline.Keyspace())
		r.finish(reply, nil)
	case outline.Result == primitive.ResultTypePrepared:
		// The ID comes first, and is good even if a type that cassd does not know follows it.
		if response, _ := wire.DecodeResponse(kept(reply)); response != nil && response.Prepared != nil {
			r.session.cluster.adopt(r.Items[0].Statement, response.Prepared)
		}
		r.finish(reply, nil)
	case outline.Result == primitive.ResultTypeSchemaChange:
		r.finishOnceAgreed(outline.Keyspace(), kept(reply))
	default:
		r.finish(reply, nil)
	}
}

func kept(reply wire.Frame) wire.Frame {
	return wire.Frame{Header: reply.Header, Body: bytes.Clone(reply.Body)}
}

func (r *Request) finish(reply wire.Frame, err error) {
	if r.pool != nil {
		r.pool.release()
	}
	r.session.cluster.room.Release(r.weight())
	r.Finish(reply, err)
}

// Undelivered implements frontend.Responder.
func (r *Request) Undelivered(cause error) error {
	if r.ChangesNothing() {
		return cause
	}
	return r.OutcomeUnknown(cause) // Overloaded would tell its driver that it has not run
}

// OutcomeUnknown is the error for a request that was sent, and whose reply is lost.
func (r *Request) OutcomeUnknown(cause error) error {
	timeout := &failure.Error{
		Kind: failure.ReadTimeout, Replicas: failure.Replicas{Consistency: uint16(r.Consistency), Required: 1},
		Message: fmt.Sprintf("Operation timed out - received only 0 responses. cassd proxy: %v", cause),
	}
	if r.ChangesNothing() {
		return timeout
	}
	timeout.Kind, timeout.Message = failure.WriteTimeout, timeout.Message+"; the write may or may not have been applied"
	timeout.Replicas.WriteType = frontend.WriteType(r.Frame.Opcode, r.BatchKind, r.Items)
	return timeout
}

// staysLocal reports whether the request would mean something else in another datacenter.
func (r *Request) staysLocal() bool {
	return r.Consistency.IsLocal() || r.SerialConsistency == protocol.LocalSerial
}

// pick returns the best node that is up and has not failed the request, or nil.
func (c *Cluster) pick(r *Request) *node {
	nodes := c.topology.Load()
	var best []*node
	switch {
	case len(nodes.all) <= 1:
	case r.partition.Table != nil:
		best = nodes.localReplicas(c.mirror.State().Schema[r.partition.Table.Keyspace], r.partition.Token)
	case len(r.Items) == 1 && r.Items[0].Statement.ConcernsCluster():
		// A driver that has heard of a change must find it, and two nodes that alter one table at once can disagree.
		best = []*node{nodes.followed}
	}
	remote := nodes.remote
	if r.staysLocal() {
		remote = nil
	}
	turn := int(c.turn.Add(1) >> 1)
	for _, choice := range [...][]*node{best, nodes.local, remote} {
		for i := range choice {
			if n := choice[(turn+i)%len(choice)]; n.isUp() && !slices.Contains(r.tried, n) {
				return n
			}
		}
	}
	return nil
}
