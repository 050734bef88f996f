// Package wire reads requests and writes replies in versions 3 to 6 of the native protocol: frames, segments,
// compression and size limits.
//
// Messages that carry statements and rows have codecs of their own here, which alias their input and append to their
// output. The rest go through go-cassandra-native-protocol. It is a part of the server, not a supported API.
package wire

import (
	"encoding/binary"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/internal/failure"
)

const (
	// DefaultMaxRequestBytes bounds a request with its header, both as sent and decompressed.
	DefaultMaxRequestBytes = 16 << 20
	// MaxReplyBytes is the protocol's bound on a frame. Drivers hang up on a longer one.
	MaxReplyBytes = 256 << 20

	headerBytes    = 9
	oldHeaderBytes = 8 // before version 3, a stream's number had one byte
	responseBit    = 0x80
)

// Header is the start of a frame.
type Header struct {
	Version    Version
	IsResponse bool
	Flags      primitive.HeaderFlag
	Stream     int16
	Opcode     primitive.OpCode
	// Length is the body's size as the client claims it.
	Length int
}

// Frame is one request. Its body is decompressed, and has no custom payload before it.
type Frame struct {
	Header
	Body []byte
}

// CanSkip reports whether the header's length is plausible, so that the next frame can be found after a refusal.
func (h Header) CanSkip() bool { return h.Length >= 0 && h.Length <= MaxReplyBytes }

// Check refuses a header that cannot begin a request.
func (h Header) Check(maxBytes int) error {
	switch {
	case !h.Version.IsServed():
		return failure.Protocolf(
			"Invalid or unsupported protocol version (%d); supported versions are (%s)", h.Version, strings.Join(Versions(), ", "))
	case h.Version == V6 && !h.Flags.Contains(primitive.HeaderFlagUseBeta):
		return failure.Protocolf("Beta version of the protocol used (%s), but USE_BETA flag is unset", h.Version.Name())
	case !h.Opcode.IsValid() || h.Opcode.IsDse():
		return failure.Protocolf("Unknown opcode %d", uint8(h.Opcode))
	case h.IsResponse || !h.Opcode.IsRequest():
		return failure.Protocolf("Wrong protocol direction for opcode %d: a client may send only requests", uint8(h.Opcode))
	case h.Length < 0:
		return failure.Protocolf("Invalid frame body length %d", h.Length)
	case h.Version < V4 && h.Flags.Contains(primitive.HeaderFlagCustomPayload):
		return failure.Protocolf("Received frame with CUSTOM_PAYLOAD flag for native protocol version < 4")
	}
	return checkRequestSize(h.Length, maxBytes)
}

func checkRequestSize(bodyBytes, maxBytes int) error {
	if total := headerBytes + bodyBytes; total > maxBytes {
		return failure.Invalidf("Request is too big: length %d exceeds maximum allowed length %d.", total, maxBytes)
	}
	return nil
}

func headerSize(v Version) int {
	if v == 1 || v == 2 {
		return oldHeaderBytes
	}
	return headerBytes
}

func versionOf(frame []byte) Version { return Version(frame[0] &^ responseBit) }

func parseHeader(b []byte) Header {
	h := Header{Version: versionOf(b), IsResponse: b[0]&responseBit != 0, Flags: primitive.HeaderFlag(b[1])}
	size := headerSize(h.Version)
	if size == oldHeaderBytes {
		h.Stream = int16(int8(b[2]))
	} else {
		h.Stream = int16(binary.BigEndian.Uint16(b[2:]))
	}
	h.Opcode = primitive.OpCode(b[size-5])
	h.Length = int(int32(binary.BigEndian.Uint32(b[size-4:])))
	return h
}

// frameSize is the size, with its header, of the frame that begins frames.
func frameSize(frames []byte) int {
	size := headerSize(versionOf(frames))
	return size + int(binary.BigEndian.Uint32(frames[size-4:]))
}
