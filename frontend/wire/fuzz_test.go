package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

func sampleRequests(f *testing.F, version Version) (requests [][]byte) {
	options := protocol.Options{Values: [][]byte{{1}, nil}, Names: []string{"a", "b"}, PageSize: 1, PagingState: []byte{1}, Keyspace: "ks"}
	text, prepared := Statement{TextOrID: bytes.Repeat([]byte("USE ks;"), 99)}, Statement{IsPrepared: true, TextOrID: []byte{1, 2}}
	for _, statements := range [][]Statement{{text}, {prepared}, {text, prepared}} {
		requests = append(requests, AppendRequest(nil, (&Call{Statements: statements, Options: options}).Encode(version)))
	}
	for _, m := range []message.Message{
		message.NewStartup(), &message.Options{}, &message.Prepare{Query: "USE ks"}, &message.AuthResponse{Token: []byte{0, 'a', 0, 'b'}},
		&message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}},
	} {
		frame, err := EncodeMessage(m, version)
		if err != nil {
			f.Fatal(err)
		}
		requests = append(requests, AppendRequest(nil, frame))
	}
	return requests
}

// readAll reads requests as a connection does. Every refusal must be the client's fault, and say so.
func readAll(t *testing.T, input []byte, version Version, c Compression) {
	check := func(err error) bool {
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !ended && failure.From(err).Kind != failure.Protocol && failure.From(err).Kind != failure.Invalid {
			t.Fatal(err)
		}
		return err == nil
	}
	reader := NewReader(bytes.NewReader(input), reserveFreely)
	reader.Negotiated(version, c)
	var call Call
	for {
		header, err := reader.Header()
		if !check(err) || !check(header.Check(DefaultMaxRequestBytes)) {
			return
		}
		body, refusal, err := reader.Body(header)
		switch frame := (Frame{header, body}); {
		case !check(err):
			return
		case !check(refusal):
		case slices.Contains([]primitive.OpCode{primitive.OpCodeQuery, primitive.OpCodeExecute, primitive.OpCodeBatch}, header.Opcode):
			check(call.Decode(frame))
		default:
			_, err := DecodeMessage(frame)
			check(err)
		}
	}
}

func FuzzFrames(f *testing.F) {
	algorithms := []Compression{Uncompressed, LZ4, Snappy}
	for _, frame := range slices.Concat(sampleRequests(f, V4), sampleRequests(f, V5)) {
		f.Add(uint8(0), frame)
		for i, c := range algorithms[1:] {
			compressed, _ := appendCompressedFrames(nil, frame, c)
			f.Add(uint8(1+i), compressed)
		}
	}
	f.Fuzz(func(t *testing.T, algorithm uint8, input []byte) { readAll(t, input, V4, algorithms[algorithm%3]) })
}

// FuzzSegments reads its input as segments, and again as the payload of one, since few inputs would pass the checksums.
func FuzzSegments(f *testing.F) {
	algorithms := []Compression{Uncompressed, LZ4}
	for i, frame := range sampleRequests(f, V5) {
		segments, _ := appendSegments(nil, frame, algorithms[i%2])
		f.Add(uint8(i), frame)
		f.Add(uint8(i), segments)
	}
	f.Fuzz(func(t *testing.T, mode uint8, input []byte) {
		c := algorithms[mode%2]
		readAll(t, input, V5, c)
		wrapped, err := appendSegment(nil, input[:min(len(input), maxSegmentBytes)], mode&2 == 0, c)
		must(t, err)
		readAll(t, wrapped, V5, c)
	})
}
