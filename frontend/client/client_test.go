package client_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/server/node"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, version wire.Version) (*client.Conn, *node.Node) {
	server, err := node.Start(node.Config{Memory: true, CacheBytes: 32 << 20})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	conn, err := client.Dial(t.Context(), client.Config{Address: server.Addr(), Version: version})
	must(t, err)
	t.Cleanup(conn.Close)
	return conn, server
}

func query(text string) *wire.Call {
	return client.Query(text, protocol.Options{Consistency: protocol.One})
}

func TestEachReplyReachesItsSender(t *testing.T) {
	for _, version := range []wire.Version{wire.V3, wire.V4, wire.V5} {
		conn, _ := dial(t, version)
		prepared, err := conn.Prepare(t.Context(), "SELECT (text) ? FROM system.local")
		must(t, err)
		var senders sync.WaitGroup
		// There are more senders than streams, and the longest values span segments.
		for i := range 1500 {
			senders.Go(func() {
				want := fmt.Sprintf("%*d", i/1495*300_000, i)
				response, err := conn.Call(t.Context(), &wire.Call{
					Statements: []wire.Statement{{IsPrepared: true, TextOrID: prepared.ID}}, ResultID: prepared.ResultID,
					Options: protocol.Options{Consistency: protocol.One, Values: [][]byte{value.FromString(want)}},
				}, false)
				if err != nil || string(response.Rows[0][0]) != want {
					t.Errorf("version %d, sender %d: %v", version, i, err)
				}
			})
		}
		senders.Wait()
	}
}

func TestFailures(t *testing.T) {
	conn, server := dial(t, 0)
	_, err := conn.Call(t.Context(), query("SELEC"), false)
	if refusal, ok := errors.AsType[*wire.ServerError](err); !ok || refusal.Code != primitive.ErrorCodeSyntaxError {
		t.Errorf("a bad statement: %v", err)
	}
	good := query("SELECT key FROM system.local")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := conn.Call(cancelled, good, false); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call: %v", err)
	}
	_, err = conn.Call(t.Context(), good, false)
	must(t, err)
	must(t, server.Close())
	if _, err := conn.Call(t.Context(), good, false); !errors.Is(err, client.ErrClosed) {
		t.Errorf("a stopped server: %v", err)
	}
}

func TestTruncatedResponsesAreRefused(t *testing.T) {
	conn, _ := dial(t, 0)
	const nested = "SELECT (map<int, frozen<tuple<text, duration>>>) {1: ('a', 1h)}, (vector<float, 2>) [1, 2] FROM system.local"
	frame, err := conn.Exchange(t.Context(), query(nested).Encode(conn.Version()))
	must(t, err)
	response, err := wire.DecodeResponse(frame)
	must(t, err)
	got := response.Columns[0].Type.Literal(response.Rows[0][0]) + response.Columns[1].Type.String()
	if got != "{1: ('a', 1h)}vector<float, 2>" {
		t.Errorf("got %s", got)
	}
	for len(frame.Body) > 0 {
		frame.Body = frame.Body[:len(frame.Body)-1]
		if _, err := wire.DecodeResponse(frame); err == nil {
			t.Fatalf("the first %d bytes were taken for a response", len(frame.Body))
		}
	}
}
