package rpc

import (
	"context"
	"sync"
)

// Answer is what a Server makes of a request.
type Answer struct {
	Reply []byte
	// Wrote holds the reply back until the server's Sync has returned.
	Wrote bool
	// Later, if set, gives the answer in place of this one, on a goroutine of its own. ctx ends when the connection does.
	Later func(ctx context.Context) Answer
}

// Server answers the requests that reach a node.
type Server struct {
	// Handle holds up every later request of the connection, so it must not wait. It may keep the request. The reply may be
	// appended to spare, which is valid only during the call.
	Handle func(request, spare []byte) Answer
	// Sync makes the writes so far durable. If it fails the connection ends, with them unacknowledged.
	Sync func() error
}

type answering struct {
	Server
	conn    Connection
	sending sync.Mutex
}

// Serve answers a connection's requests until it ends.
func (s Server) Serve(conn Connection) {
	a := &answering{Server: s, conn: conn}
	var workers sync.WaitGroup
	defer workers.Wait()
	ctx, end := context.WithCancel(context.Background())
	defer end()
	slots, spare := make(chan struct{}, maxSlowRequests), make([]byte, 0, 4<<10)
	var replies []byte
	var wrote bool
	flush := func() {
		if a.send(replies, wrote) != nil {
			end()
		}
		replies, wrote = nil, false
	}
	var seen callWindow
	handle := func(number uint64, request []byte) {
		isNew := number == oneWay || seen.admit(number)
		if !isNew {
			return
		}
		switch answer := s.Handle(request, spare); {
		case answer.Later != nil:
			slots <- struct{}{}
			workers.Go(func() {
				if a.finish(ctx, number, answer) != nil {
					end()
				}
				<-slots
			})
		case number != oneWay:
			replies, wrote = answer.appendTo(replies, number), wrote || answer.Wrote
			if len(replies) >= fullFrameBytes {
				flush()
			}
		}
	}
	for ctx.Err() == nil {
		frame, err := conn.Receive()
		if err != nil || eachMessage(frame, handle) != nil {
			return
		}
		flush()
	}
}

// callWindow keeps a request from being handled twice, whatever the network does. A counter would count twice, and Paxos
// would take the refusal of a repeat to mean that the first was not accepted. One that is very late counts as lost.
type callWindow [1024]uint64

func (w *callWindow) admit(number uint64) bool {
	latest := &w[number%uint64(len(w))]
	isNew := number > *latest
	*latest = max(*latest, number)
	return isNew
}

// appendTo leaves a reply that is too large empty, which no caller takes for success.
func (a Answer) appendTo(frame []byte, number uint64) []byte {
	if len(a.Reply) > MaxMessageBytes {
		a.Reply = nil
	}
	return appendMessage(frame, number, nil, a.Reply)
}

func (a *answering) finish(ctx context.Context, number uint64, answer Answer) error {
	for answer.Later != nil {
		answer = answer.Later(ctx)
	}
	if number == oneWay {
		return nil
	}
	return a.send(answer.appendTo(nil, number), answer.Wrote)
}

func (a *answering) send(replies []byte, wrote bool) error {
	if len(replies) == 0 {
		return nil
	}
	if wrote {
		if err := a.Sync(); err != nil {
			return err
		}
	}
	a.sending.Lock()
	defer a.sending.Unlock()
	return a.conn.Send(replies)
}
