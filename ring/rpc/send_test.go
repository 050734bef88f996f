package rpc

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// askForMuch has a server start on a large reply, and returns the caller's end, and a channel that is closed when the server lets go.
func askForMuch(t *testing.T, replyBytes int) (net.Conn, chan struct{}) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	server := Server{Handle: func(_, _ []byte) Answer {
		return Answer{Later: func(context.Context) Answer { return Answer{Reply: make([]byte, replyBytes)} }}
	}}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		server.Serve(newTCPConnection(far, far))
	}()
	if err := newTCPConnection(near, near).Send(appendMessage(nil, 1, nil, nil)); err != nil {
		t.Fatal(err)
	}
	return near, ended
}

func TestACallerThatDoesNotReadIsHungUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, ended := askForMuch(t, 1<<20)
		select {
		case <-ended:
		case <-time.After(2 * sendPatience):
			t.Error("the server still holds the connection and its reply")
		}
	})
}

func TestACallerThatReadsSlowlyGetsItsReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pieces = 16
		near, _ := askForMuch(t, pieces*sendBytes)
		for piece := range pieces {
			time.Sleep(sendPatience / 3)
			if _, err := io.CopyN(io.Discard, near, sendBytes); err != nil {
				t.Fatalf("piece %d: %v", piece, err)
			}
		}
	})
}
