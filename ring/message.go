package ring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// kind says what a request asks. A change to any request or reply needs a new protocolVersion in package rpc.
type kind uint8

const (
	kindProbe kind = iota + 1 // a Status each way, with a node that may be a stranger
	kindJoin
	kindPing // a Status each way; the answer waits until its sender is caught up, and knows the caller to be up
	kindEcho // a ping that is answered at once
	kindState
	kindRaft
	kindWrite
	kindLead // counter deltas, for the receiver to turn into shards and replicate
	kindLogBatch
	kindForgetBatch
	kindRead
	kindCompare // a read that carries the hash of the caller's own page
	kindPrepare
	kindPropose
	kindCommit
	kindBallots // a page of Paxos states
	kindUnpin
	kindPeek          // a Paxos state, with no promise
	kindArrears       // the claims that a repair has met, answered by those that remain
	kindForeignCommit // a commit at LOCAL_SERIAL, for a replica in another datacenter
	kindSyncedPeek    // a peek that waits until all that the replica has is on its disk
	kindSkipped       // arrears that wait for a repair to be asked for, for the receiver to hold too
)

// header starts every request.
type header struct {
	kind     kind
	from, to uint64 // nodes' numbers; to is zero if the caller knows only an address
	// epoch and topology are those of the state that the request was made for.
	epoch, topology uint64
}

const maxHeaderBytes = 40

func (h header) append(dst []byte) []byte {
	dst = packed.AppendFixed(packed.AppendFixed(append(dst, byte(h.kind)), h.from), h.to)
	return packed.AppendUint(packed.AppendUint(dst, h.epoch), h.topology)
}

func parseHeader(r *packed.Reader) header {
	return header{kind: kind(r.Uint()), from: r.Fixed(), to: r.Fixed(), epoch: r.Uint(), topology: r.Uint()}
}

// The first byte of a reply.
const (
	replyDone     = iota + 1
	replyOutdated // followed by the replica's epoch
	replyStranger // the request was for another node that once had this address
	replyFailed   // followed by a failure.Error as JSON
)

// outdatedError is a replica's refusal of a request that was made for an earlier state. It did nothing.
type outdatedError struct{ epoch uint64 }

func (e *outdatedError) Error() string {
	return fmt.Sprintf("the ring has moved on to epoch %d", e.epoch)
}

var errStranger = fmt.Errorf("%w: another node has its address", rpc.ErrNotSent)

// parseReply returns the body of a reply that is one of success.
func parseReply(reply []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	r := packed.Reader{Rest: reply}
	switch r.Uint() {
	case replyDone:
		return r.Rest, nil
	case replyOutdated:
		return nil, &outdatedError{r.Uint()}
	case replyStranger:
		return nil, errStranger
	case replyFailed:
		if failed := new(failure.Error); json.Unmarshal(r.Rest, failed) == nil && failed.Kind < failure.Kinds {
			return nil, failed
		}
	}
	return nil, failure.Newf(failure.Server, "A node's reply is malformed, or larger than %d MiB", rpc.MaxMessageBytes>>20)
}

// didNothing reports whether a call that failed so is known to have had no effect.
func didNothing(err error) bool {
	_, isOutdated := errors.AsType[*outdatedError](err)
	return isOutdated || errors.Is(err, rpc.ErrNotSent)
}

// call is a request that is yet to be addressed.
type call struct {
	kind    kind
	body    []byte
	timeout time.Duration
	// isBulk keeps it off the connection on which clients' requests wait.
	isBulk bool
}

func (r *Ring) headerFor(v *view, k kind, to uint64) header {
	return header{kind: k, from: placement.Number(r.id), to: to, epoch: v.Epoch, topology: v.TopologyEpoch}
}

// send never waits, and does not keep the body. done, which may be nil, has the duties of a rpc.Done.
func (r *Ring) send(v *view, to *peer, c call, done rpc.Done) {
	client := to.quick
	if c.isBulk {
		client = to.bulk
	}
	var buffer [maxHeaderBytes]byte
	head := r.headerFor(v, c.kind, to.number).append(buffer[:0])
	if done == nil {
		client.Call(head, c.body, 0, nil)
		return
	}
	client.Call(head, c.body, c.timeout, func(reply []byte, err error) {
		if reply, err = parseReply(reply, err); err != nil {
			if outdated, is := errors.AsType[*outdatedError](err); is {
				r.lag(to.source(outdated.epoch))
			} else if errors.Is(err, errStranger) {
				client.HangUp() // so that the next call goes to wherever the peer has been heard from since
			}
		}
		done(reply, err)
	})
}

// reply is the outcome of a call to the node at some place.
type reply struct {
	place int
	body  []byte
	err   error
}

func awaitReply(ctx context.Context, start func(rpc.Done)) ([]byte, error) {
	replies := make(chan reply, 1)
	start(func(body []byte, err error) { replies <- reply{body: body, err: err} })
	select {
	case answer := <-replies:
		return answer.body, answer.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ask sends a call and waits for its reply.
func (r *Ring) ask(ctx context.Context, v *view, to *peer, c call) ([]byte, error) {
	return awaitReply(ctx, func(done rpc.Done) { r.send(v, to, c, done) })
}

// askAt is ask for a node that need not be a peer, on a connection of its own.
func (r *Ring) askAt(ctx context.Context, address string, number uint64, c call) ([]byte, error) {
	client := rpc.NewClient(r.network, func() string { return address }, func() {})
	defer client.Close()
	head := r.headerFor(r.view(), c.kind, number).append(nil)
	return parseReply(awaitReply(ctx, func(done rpc.Done) { client.Call(head, c.body, c.timeout, done) }))
}
