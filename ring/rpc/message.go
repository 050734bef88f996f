package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/packed"
)

// How long a replica may take. These are Cassandra's defaults.
const (
	WriteTimeout   = 2 * time.Second
	ReadTimeout    = 5 * time.Second
	RangeTimeout   = 10 * time.Second
	CounterTimeout = 5 * time.Second
)

// Verb says what a request asks. A change to any request or reply needs a new protocolVersion.
type Verb uint8

// The verbs.
const (
	VerbProbe Verb = iota + 1 // a Status each way, with a node that may be a stranger
	VerbJoin
	VerbPing // a Status each way; the answer waits until its sender is caught up, and knows the caller to be up
	VerbEcho // a ping that is answered at once
	VerbState
	VerbRaft
	VerbWrite
	VerbLead // counter deltas, for the receiver to turn into shards and replicate
	VerbLogBatch
	VerbForgetBatch
	VerbRead
	VerbCompare // a read that carries the hash of the caller's own page
	VerbPrepare
	VerbPropose
	VerbCommit
	VerbBallots // a page of Paxos states
	VerbUnpin
	VerbPeek          // a Paxos state, with no promise
	VerbArrears       // the claims that a repair has met, answered by those that remain
	VerbForeignCommit // a commit at LOCAL_SERIAL, for a replica in another datacenter
	VerbSyncedPeek    // a peek that waits until all that the replica has is on its disk
	VerbSkipped       // arrears that wait for a repair to be asked for, for the receiver to hold too
)

// Header starts every request.
type Header struct {
	Verb     Verb
	From, To uint64 // nodes' numbers; To is zero if the caller knows only an address
	// Epoch and Topology are those of the state that the request was made for.
	Epoch, Topology uint64
}

// MaxHeaderBytes bounds what Append adds.
const MaxHeaderBytes = 40

// Append encodes the header.
func (h Header) Append(dst []byte) []byte {
	dst = packed.AppendFixed(packed.AppendFixed(append(dst, byte(h.Verb)), h.From), h.To)
	return packed.AppendUint(packed.AppendUint(dst, h.Epoch), h.Topology)
}

// Request is another node's request.
type Request struct {
	Header
	packed.Reader
	// Out is the reply so far, to which a handler appends.
	Out []byte
}

// ParseRequest reads the header of a request. Its Err says whether that was sound.
func ParseRequest(message []byte) *Request {
	in := &Request{Reader: packed.Reader{Rest: message}}
	in.Header = Header{Verb: Verb(in.Uint()), From: in.Fixed(), To: in.Fixed(), Epoch: in.Uint(), Topology: in.Uint()}
	return in
}

// Decode reads a body of JSON.
func (in *Request) Decode(into any) error {
	if err := json.Unmarshal(in.Rest, into); err != nil {
		return fmt.Errorf("%w: %w", packed.ErrMalformed, err)
	}
	return nil
}

// Handler says how a node serves one verb.
type Handler struct {
	Run func(context.Context, *Request) error
	// IsQuick is nil for a verb that always needs a goroutine.
	IsQuick func(*Request) bool
	// Stores is for a write or a promise. AwaitsSync holds the reply back until the log has been synced.
	Stores, AwaitsSync bool
	// AnyEpoch is for the verbs by which a node catches up, and AnyCaller for those of a node that is not a member yet.
	AnyEpoch, AnyCaller bool
}

// Always is the IsQuick of a verb that never waits.
func Always(*Request) bool { return true }

// The first byte of a reply.
const (
	replyDone     = iota + 1
	replyOutdated // followed by the replica's epoch
	replyStranger // the request was for another node that once had this address
	replyFailed   // followed by a failure.Error as JSON
)

// DoneReply starts a reply of success, in the memory of spare.
func DoneReply(spare []byte) []byte { return append(spare[:0], replyDone) }

// OutdatedReply is the reply that the caller gets as an OutdatedError.
func OutdatedReply(epoch uint64) []byte { return packed.AppendUint([]byte{replyOutdated}, epoch) }

// StrangerReply is the reply that the caller gets as ErrStranger.
func StrangerReply() []byte { return []byte{replyStranger} }

// FailureReply is the reply that the caller gets as a failure.Error.
func FailureReply(err error) []byte {
	encoded, _ := json.Marshal(failure.From(err)) // it has nothing that JSON cannot hold
	return append([]byte{replyFailed}, encoded...)
}

// OutdatedError is a replica's refusal of a request that was made for an earlier state. It did nothing.
type OutdatedError struct{ Epoch uint64 }

func (e *OutdatedError) Error() string {
	return fmt.Sprintf("the ring has moved on to epoch %d", e.Epoch)
}

// ErrStranger is the end of a call to a node whose address another has.
var ErrStranger = fmt.Errorf("%w: another node has its address", ErrNotSent)

// ParseReply returns the body of a reply that is one of success.
func ParseReply(reply []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	r := packed.Reader{Rest: reply}
	switch r.Uint() {
	case replyDone:
		return r.Rest, nil
	case replyOutdated:
		return nil, &OutdatedError{r.Uint()}
	case replyStranger:
		return nil, ErrStranger
	case replyFailed:
		if failed := new(failure.Error); json.Unmarshal(r.Rest, failed) == nil && failed.Kind < failure.Kinds {
			return nil, failed
		}
	}
	return nil, failure.Newf(failure.Server, "A node's reply is malformed, or larger than %d MiB", MaxMessageBytes>>20)
}

// DidNothing reports whether a call that failed so is known to have had no effect.
func DidNothing(err error) bool {
	_, isOutdated := errors.AsType[*OutdatedError](err)
	return isOutdated || errors.Is(err, ErrNotSent)
}

// Call is a request that is yet to be addressed.
type Call struct {
	Verb    Verb
	Body    []byte
	Timeout time.Duration
	// IsBulk keeps it off the connection on which clients' requests wait.
	IsBulk bool
}

// AwaitReply waits for the call that start makes.
func AwaitReply(ctx context.Context, start func(Done)) ([]byte, error) {
	var body []byte
	outcome := make(chan error, 1)
	start(func(reply []byte, err error) {
		body = reply
		outcome <- err
	})
	select {
	case err := <-outcome:
		return body, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
