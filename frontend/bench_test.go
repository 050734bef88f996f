package frontend

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

// BenchmarkLanes sends the same bytes again and again, so every allocation that it reports is the server's.
func BenchmarkLanes(b *testing.B) {
	lone := newClient(b, Config{}, nil)
	lone.fill(1, 1)
	for _, server := range []struct {
		name string
		*client
	}{{"lone", lone}, {"ring", newRingClient(b, 1)}} {
		for _, statement := range [][2]string{
			{"read", largeRead}, {"scan", "SELECT v FROM ks.t"}, {"write", "UPDATE ks.t SET v = 'v' WHERE k = 1"},
			{"conditional", "UPDATE ks.t SET v = 'v' WHERE k = 1 IF v = 'v'"},
		} {
			server.send(&message.Prepare{Query: statement[1]})
			execute := &message.Execute{
				QueryId: expect[*message.PreparedResult](b, server.socket).PreparedQueryId,
				Options: &message.QueryOptions{Consistency: primitive.ConsistencyLevelOne},
			}
			var encoded bytes.Buffer
			must(b, frame.NewCodec().EncodeFrame(frame.NewFrame(primitive.ProtocolVersion4, 1, execute), &encoded))
			b.Run(server.name+"/"+statement[0], func(b *testing.B) { repeat(b, server.socket, encoded.Bytes()) })
		}
	}
}

func repeat(b *testing.B, socket io.ReadWriter, request []byte) {
	b.ReportAllocs()
	header, body := make([]byte, primitive.FrameHeaderLengthV3AndHigher), make([]byte, 1<<10)
	for b.Loop() {
		_, err := socket.Write(request)
		must(b, err)
		_, err = io.ReadFull(socket, header)
		must(b, err)
		_, err = io.ReadFull(socket, body[:binary.BigEndian.Uint32(header[5:])])
		must(b, err)
		if primitive.OpCode(header[4]) != primitive.OpCodeResult {
			b.Fatalf("the reply is %.80q", body)
		}
	}
}
