package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

// EventStream is the stream of the frames that the server sends unasked.
const EventStream = -1

// Reply is what surrounds a message to the client. Each of its methods appends one whole frame.
type Reply struct {
	Version Version
	Stream  int16
	// TraceID is the 16-byte id of the request's trace, or nil.
	TraceID []byte
	// Warnings are left out before version 4, which has no place for them.
	Warnings []string
	// Charge, unless it is zero, is sent as Cosmos DB sends it, in a custom payload. That too needs version 4.
	Charge float64
}

// AppendMessage appends one of the library's messages, or a server error if the library cannot encode it.
func (r *Reply) AppendMessage(dst []byte, m message.Message) []byte {
	buffer := bytes.NewBuffer(r.begin(dst, m.GetOpCode()))
	if err := codecOf(m.GetOpCode()).Encode(m, buffer, r.Version.library()); err != nil {
		return r.AppendError(dst, fmt.Errorf("cannot encode the reply: %w", err))
	}
	return r.end(buffer.Bytes(), len(dst))
}

// begin appends a header, whose length end fills in, and what precedes the message in the body.
func (r *Reply) begin(dst []byte, opcode primitive.OpCode) []byte {
	flags := len(dst) + 1
	dst = append(dst, byte(r.Version)|responseBit, 0)
	if headerSize(r.Version) == headerBytes {
		dst = append(dst, byte(r.Stream>>8))
	}
	dst = append(dst, byte(r.Stream), byte(opcode), 0, 0, 0, 0)
	if r.Version == V6 {
		dst[flags] |= byte(primitive.HeaderFlagUseBeta)
	}
	if r.TraceID != nil {
		dst[flags] |= byte(primitive.HeaderFlagTracing)
		dst = append(dst, r.TraceID...)
	}
	if count := min(len(r.Warnings), math.MaxUint16); count > 0 && r.Version >= V4 {
		dst[flags] |= byte(primitive.HeaderFlagWarning)
		dst = appendShort(dst, count)
		for _, warning := range r.Warnings[:count] {
			dst = appendString(dst, warning)
		}
	}
	if r.Charge != 0 && r.Version >= V4 {
		dst[flags] |= byte(primitive.HeaderFlagCustomPayload)
		dst = appendInt(appendString(appendShort(dst, 1), "RequestCharge"), 8)
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(r.Charge))
	}
	return dst
}

func (r *Reply) end(dst []byte, start int) []byte {
	body := start + headerSize(r.Version)
	binary.BigEndian.PutUint32(dst[body-4:], uint32(len(dst)-body))
	return dst
}

func appendShort(dst []byte, n int) []byte { return binary.BigEndian.AppendUint16(dst, uint16(n)) }

func appendInt(dst []byte, n int) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

func appendShortBytes(dst, b []byte) []byte { return append(appendShort(dst, len(b)), b...) }

func appendString(dst []byte, s string) []byte {
	s = fit(s)
	return append(appendShort(dst, len(s)), s...)
}

// fit cuts text to the whole characters that a 16-bit length can count.
func fit(s string) string {
	if len(s) <= math.MaxUint16 {
		return s
	}
	return strings.ToValidUTF8(s[:math.MaxUint16], "")
}
