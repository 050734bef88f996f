package rpc_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cassd/cassd/ring/rpc"
)

var echo = rpc.Server{Handle: func(request, _ []byte) rpc.Answer { return rpc.Answer{Reply: request} }}

// listen returns a network on loopback that echoes each request, and its address.
func listen(t testing.TB, credentials rpc.Credentials) (rpc.Network, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	guard, guardErr := rpc.NewGuard(credentials, func() bool { return true }, slog.New(slog.DiscardHandler))
	if err := errors.Join(err, guardErr); err != nil {
		t.Fatal(err)
	}
	network := rpc.NewTCP(listener, guard)
	network.Serve(echo.Serve)
	t.Cleanup(network.Close)
	return network, listener.Addr().String()
}

func connect(t testing.TB, network rpc.Network, address string) *rpc.Client {
	client := rpc.NewClient(network, func() string { return address }, func() {})
	t.Cleanup(client.Close)
	return client
}

func ask(client *rpc.Client, request []byte) (reply []byte, err error) {
	done := make(chan struct{})
	client.Call(nil, request, time.Minute, func(body []byte, failure error) {
		reply, err = body, failure
		close(done)
	})
	<-done
	return reply, err
}

func TestMessagesOfEverySizeCrossTCP(t *testing.T) {
	network, address := listen(t, rpc.Credentials{Secret: []byte("secret")})
	client := connect(t, network, address)
	for _, size := range []int{0, 1, 16 << 10, 2 << 20, 5<<20 + 1} {
		request := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		if reply, err := ask(client, request); err != nil || !bytes.Equal(reply, request) {
			t.Errorf("%d bytes came back as %d: %v", size, len(reply), err)
		}
	}
}

func TestOtherCredentialsAreRefusedWithTheReason(t *testing.T) {
	_, address := listen(t, rpc.Credentials{ClusterName: "ours", Secret: []byte("secret")})
	for reason, credentials := range map[string]rpc.Credentials{
		"secret is wrong": {ClusterName: "ours", Secret: []byte("guess")},
		"only one of":     {ClusterName: "ours"},
		"cluster name":    {ClusterName: "theirs", Secret: []byte("secret")},
	} {
		stranger, _ := listen(t, credentials)
		_, err := ask(connect(t, stranger, address), nil)
		refusal, is := errors.AsType[*rpc.RefusalError](err)
		if !is || !refusal.ByMember || !strings.Contains(refusal.Reason, reason) || !errors.Is(err, rpc.ErrNotSent) {
			t.Errorf("got %v, and not a refusal with %q", err, reason)
		}
	}
}

func TestCloseEndsAcceptedConnections(t *testing.T) {
	network, address := listen(t, rpc.Credentials{})
	silent, err := net.Dial("tcp", address) // it never greets
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	conn, err := network.Dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	network.Close()
	if _, err := conn.Receive(); err == nil {
		t.Error("a connection has outlasted its network")
	}
}

// BenchmarkCalls times round trips over TLS on loopback.
func BenchmarkCalls(b *testing.B) {
	for _, load := range []struct{ bytes, callers int }{{128, 1}, {128, 64}, {256 << 10, 4}} {
		b.Run(fmt.Sprintf("bytes=%d/callers=%d", load.bytes, load.callers), func(b *testing.B) {
			network, address := listen(b, rpc.Credentials{})
			client, request := connect(b, network, address), make([]byte, load.bytes)
			if _, err := ask(client, request); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(load.bytes))
			b.ResetTimer()
			var callers sync.WaitGroup
			for first := range load.callers {
				callers.Go(func() {
					for i := first; i < b.N; i += load.callers {
						if _, err := ask(client, request); err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
		})
	}
}
