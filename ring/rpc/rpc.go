// Package rpc carries requests and replies between nodes, and knows nothing of their bodies.
// It is a part of the server, not a supported API.
//
// Whatever is waiting for one node travels as one frame, so a busy ring pays for a system call, and for a sync of the
// log, once for many. A frame is a run of messages, each a call's number and a body. No call is handled twice.
package rpc

import (
	"context"
	"errors"

	"github.com/cassd/cassd/internal/packed"
)

// The bounds of the traffic between two nodes.
const (
	// MaxMessageBytes bounds a request or a reply, and so a row.
	MaxMessageBytes = 256 << 20
	// fullFrameBytes ends a frame after the message that reaches it.
	fullFrameBytes = 1 << 20
	// maxFrameBytes is the most that a Connection must carry at once.
	maxFrameBytes = MaxMessageBytes + fullFrameBytes + 32
	// maxQueuedBytes is how much may wait for a node before calls to it fail.
	maxQueuedBytes = 64 << 20
	// maxSlowRequests is how many of one connection's requests may have goroutines. It is more than a coordinator runs at once,
	// so that requests which wait for other connections cannot hold up those that they wait for.
	maxSlowRequests = 4096
)

// The ways in which a call can fail.
var (
	// ErrNotSent means that the node cannot have seen the request.
	ErrNotSent = errors.New("the node cannot be reached")
	// ErrNoReply means that it may have.
	ErrNoReply = errors.New("the node did not answer")
)

// Network is TCP, or a simulation of it inside a test.
type Network interface {
	Dial(ctx context.Context, address string) (Connection, error)
	// Serve has accept called, on a goroutine of its own, for each connection that is dialled. The connection ends when it returns.
	Serve(accept func(Connection))
	// Close ends the connections that were accepted, and waits for accept to return from each.
	Close()
}

// Connection carries frames both ways. A frame belongs to the connection once it is sent, and to the caller once it is received.
// One Send and one Receive may run at a time.
type Connection interface {
	Send(frame []byte) error
	Receive() ([]byte, error)
	// Close interrupts both, on a connection that was dialled.
	Close()
}

// oneWay is the number of a call that wants no reply.
const oneWay = 0

func appendMessage(frame []byte, number uint64, head, body []byte) []byte {
	return append(append(packed.AppendUint(packed.AppendUint(frame, number), uint64(len(head)+len(body))), head...), body...)
}

func eachMessage(frame []byte, visit func(number uint64, message []byte)) error {
	r := packed.Reader{Rest: frame}
	for r.More() {
		if number, message := r.Uint(), r.Bytes(); r.Err() == nil {
			visit(number, message)
		}
	}
	return r.Err()
}
