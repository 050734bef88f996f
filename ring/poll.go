package ring

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// reply is the outcome of a call to the node at some place.
type reply struct {
	place int
	body  []byte
	err   error
}

// poll counts the replicas' answers to one request.
type poll struct {
	*membership.Topology
	demands placement.Demands
	// replies has room for every call, so that the connections never wait for a request that has stopped listening.
	replies chan reply
	// pending have not been heard from. agreed are those whose answers count, and failed those that reported an error.
	pending, agreed, failed placement.Set
	// refused have said no, and untouched are known not to have acted on the request.
	refused, untouched placement.Set
	// outdated is the latest epoch for which a replica refused, if any did.
	outdated uint64
	// objection is a replica's reason for failing, if it is one that the client can act on, such as a full store.
	objection string
}

func newPoll(topo *membership.Topology, demands placement.Demands, candidates placement.Set) poll {
	return poll{Topology: topo, demands: demands, replies: make(chan reply, candidates.Size())}
}

// expect returns the function that takes a node's reply.
func (p *poll) expect(place int) rpc.Done {
	p.pending |= placement.Only(place)
	replies := p.replies
	return func(body []byte, err error) { replies <- reply{place, body, err} }
}

func (p *poll) isMet() bool { return p.demands.Unmet(p.agreed) == nil }

// isOpen reports whether the demands are not met, and still can be.
func (p *poll) isOpen() bool { return !p.isMet() && p.demands.Unmet(p.agreed|p.pending) == nil }

// errRoused is the outcome of a wait that its alarm cut short.
var errRoused = errors.New("no reply yet")

// next returns the next reply, for the caller to count. If the wait ends first, its place is -1. alarm may be nil.
func (p *poll) next(ctx context.Context, alarm <-chan time.Time) reply {
	select {
	case answer := <-p.replies:
		p.pending &^= placement.Only(answer.place)
		if answer.err != nil {
			p.noteError(answer)
		}
		return answer
	case <-alarm:
		return reply{place: -1, err: errRoused}
	case <-ctx.Done():
		p.pending = 0
		return reply{place: -1, err: ctx.Err()}
	}
}

func (p *poll) noteError(answer reply) {
	if rpc.DidNothing(answer.err) {
		p.untouched |= placement.Only(answer.place)
	}
	if outdated, is := errors.AsType[*rpc.OutdatedError](answer.err); is {
		p.outdated = max(p.outdated, outdated.Epoch)
	} else if !errors.Is(answer.err, rpc.ErrNotSent) && !errors.Is(answer.err, rpc.ErrNoReply) &&
		!errors.Is(answer.err, context.DeadlineExceeded) && !errors.Is(answer.err, context.Canceled) {
		p.failed |= placement.Only(answer.place)
		if cause := failure.From(answer.err); cause.Kind == failure.Invalid {
			p.objection = ". " + cause.Message
		}
	}
}

// count waits for one reply, and counts it if it is one of success.
func (p *poll) count(ctx context.Context) {
	if answer := p.next(ctx, nil); answer.err == nil {
		p.agreed |= placement.Only(answer.place)
	}
}

// shouldRetry reports whether the request failed for being out of date, and this node has since caught up.
func (r *Ring) shouldRetry(ctx context.Context, p *poll) bool {
	return p.outdated > 0 && ctx.Err() == nil && r.cluster.Reach(ctx, p.outdated)
}

// shortfall is the error for demands that were not met. writeType is "" for a read.
func (p *poll) shortfall(level protocol.Consistency, writeType string) *failure.Error {
	counts := p.demands.Shortfall(level, p.agreed)
	counts.WriteType = writeType
	if p.demands.Unmet(^p.failed) != nil && p.failed != 0 {
		err := replicaFailure(counts, p.Addresses(p.failed), failure.ReasonUnknown)
		err.Message += p.objection
		return err
	}
	return timeout(counts)
}

func timeout(counts failure.Replicas) *failure.Error {
	kind, message := failure.WriteTimeout, fmt.Sprintf("Operation timed out - received only %d responses.", counts.Responded)
	switch counts.WriteType {
	case "":
		kind = failure.ReadTimeout
	case writeCAS:
		message = fmt.Sprintf("CAS operation timed out: received %d of %d required responses", counts.Responded, counts.Required)
	}
	return &failure.Error{Kind: kind, Replicas: counts, Message: message}
}

func replicaFailure(counts failure.Replicas, replicas []netip.AddrPort, reason failure.Reason) *failure.Error {
	kind, name := failure.WriteFailure, "UNKNOWN"
	if counts.WriteType == "" {
		kind = failure.ReadFailure
	}
	if reason == failure.ReasonTooManyTombstones {
		name = "READ_TOO_MANY_TOMBSTONES"
	}
	var causes []string
	for _, address := range replicas {
		counts.Failed = append(counts.Failed, failure.ReplicaFailure{Address: address.Addr(), Reason: reason})
		causes = append(causes, name+" from /"+address.String())
	}
	return &failure.Error{Kind: kind, Replicas: counts, Message: fmt.Sprintf(
		"Operation failed - received %d responses and %d failures: %s", counts.Responded, len(causes), strings.Join(causes, ", "))}
}
