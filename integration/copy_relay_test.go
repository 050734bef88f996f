package integration

import (
	"bytes"
	"context"
	"math"
	"net"
	"sync"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
)

// meddler sees each request on its way through a relay, and may change it. If it returns an answer, the request goes no further.
type meddler func(request *wire.Frame) message.Message

// startRelay returns the address of a relay to a server that has no logins.
func startRelay(t *testing.T, server string, meddle meddler) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	behind, err := client.Dial(t.Context(), client.Config{Address: server})
	must(t, err)
	var connections sync.WaitGroup
	t.Cleanup(func() {
		must(t, listener.Close())
		behind.Close()
		connections.Wait()
	})
	connections.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Go(func() { relayRequests(t.Context(), socket, behind, meddle) })
		}
	})
	return listener.Addr().String()
}

func relayRequests(ctx context.Context, socket net.Conn, behind *client.Conn, meddle meddler) {
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	reader, writer := wire.NewReader(socket, func(int) error { return nil }), wire.NewWriter(socket)
	for {
		header, err := reader.Header()
		if err != nil {
			return
		}
		body, _, err := reader.Body(header)
		if err != nil {
			return
		}
		request, reply := wire.Frame{Header: header, Body: bytes.Clone(body)}, wire.Reply{Version: header.Version, Stream: header.Stream}
		if header.Opcode == primitive.OpCodeStartup {
			_ = writer.Send(reply.AppendMessage(nil, &message.Ready{}))
			reader.Negotiated(header.Version, wire.Uncompressed)
			writer.Negotiated(header.Version, wire.Uncompressed)
		} else if answer := meddle(&request); answer != nil {
			_ = writer.Send(reply.AppendMessage(nil, answer))
		} else if answer, err := behind.Exchange(ctx, request); err == nil {
			_ = writer.Send(reply.AppendRelayed(nil, answer))
		}
	}
}

// asCassandra hides markers and deletions, and takes a time past 2038 for one long ago, as Cassandra 4's nodes do.
func asCassandra(request *wire.Frame) message.Message {
	for _, alias := range []string{read.MarkerAlias, read.DeletionsAlias} {
		request.Body = bytes.ReplaceAll(request.Body, []byte(alias), bytes.ToUpper([]byte(alias)))
	}
	var call wire.Call
	if request.Opcode == primitive.OpCodeExecute && call.Decode(*request) == nil && call.Options.NowInSeconds > math.MaxInt32 {
		call.Options.NowInSeconds = 1
		*request = call.Encode(request.Version)
	}
	return nil
}

// hints answers the first batches with a timeout, and keeps them for later.
type hints struct {
	mutex sync.Mutex
	room  int
	kept  []wire.Frame
}

func (h *hints) meddle(request *wire.Frame) message.Message {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if request.Opcode != primitive.OpCodeBatch || len(h.kept) == h.room {
		return nil
	}
	h.kept = append(h.kept, *request)
	return &message.WriteTimeout{Consistency: primitive.ConsistencyLevelOne, BlockFor: 1, WriteType: primitive.WriteTypeUnloggedBatch}
}

func (h *hints) count() int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return len(h.kept)
}

func (h *hints) replay(t *testing.T, server string) {
	t.Helper()
	same(t, h.count(), h.room)
	conn, err := client.Dial(t.Context(), client.Config{Address: server})
	must(t, err)
	defer conn.Close()
	for _, batch := range h.kept {
		answer, err := conn.Exchange(t.Context(), batch)
		must(t, err)
		must(t, wire.OutlineOf(answer).Err())
	}
}
