// Package probe is a frame-level client for tests. Unlike a driver it neither retries nor decodes, so it reports exactly
// what a server said. It is a part of the tests, not a supported API.
package probe

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"github.com/datastax/go-cassandra-native-protocol/segment"
)

const patience = 2 * time.Minute

// Conn is one connection, with one request at a time.
type Conn struct {
	socket   net.Conn
	input    *bufio.Reader
	version  primitive.ProtocolVersion
	frames   frame.Codec
	segments segment.Codec // set once version 5 has started
	payload  bytes.Buffer
}

// Dial connects to a server on a loopback address. If it asks for a login, that is the default superuser's.
func Dial(address string, version int) (*Conn, error) { return DialAs(address, version, "cassandra") }

// DialAs is Dial for another role, whose password must be its name.
func DialAs(address string, version int, role string) (*Conn, error) {
	target, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !target.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and tests drop keyspaces", address)
	}
	socket, err := net.DialTCP("tcp", nil, target)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket, input: bufio.NewReader(socket), version: primitive.ProtocolVersion(version), frames: frame.NewCodec()}
	if err := c.start(role); err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return c, nil
}

func (c *Conn) start(role string) error {
	reply, err := c.exchange(message.NewStartup())
	if c.version == primitive.ProtocolVersion5 {
		c.segments = segment.NewCodec()
	}
	expected := primitive.OpCodeReady
	if err == nil && reply.Message.GetOpCode() == primitive.OpCodeAuthenticate {
		expected = primitive.OpCodeAuthSuccess
		reply, err = c.exchange(&message.AuthResponse{Token: []byte("\x00" + role + "\x00" + role)})
	}
	if err == nil && reply.Message.GetOpCode() != expected {
		err = fmt.Errorf("the handshake ended with %v", reply.Message)
	}
	return err
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

func (c *Conn) exchange(request message.Message) (*frame.Body, error) {
	var encoded bytes.Buffer
	if err := c.frames.EncodeFrame(frame.NewFrame(c.version, 1, request), &encoded); err != nil {
		return nil, err
	}
	if err := c.socket.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if err := c.write(encoded.Bytes()); err != nil {
		return nil, err
	}
	reply, err := c.frames.DecodeFrame(c)
	if err != nil {
		return nil, err
	}
	return reply.Body, nil
}

func (c *Conn) write(encoded []byte) error {
	if c.segments != nil {
		var wrapped bytes.Buffer
		for part := range slices.Chunk(encoded, segment.MaxPayloadLength) {
			if err := c.segments.EncodeSegment(&segment.Segment{
				Header:  &segment.Header{IsSelfContained: len(part) == len(encoded)},
				Payload: &segment.Payload{UncompressedData: part},
			}, &wrapped); err != nil {
				return err
			}
		}
		encoded = wrapped.Bytes()
	}
	_, err := c.socket.Write(encoded)
	return err
}

// Read gives the bytes of the server's frames, taken out of their segments.
func (c *Conn) Read(p []byte) (int, error) {
	if c.segments == nil {
		return c.input.Read(p)
	}
	if c.payload.Len() == 0 && len(p) > 0 {
		next, err := c.segments.DecodeSegment(c.input)
		if err != nil {
			return 0, err
		}
		c.payload.Write(next.Payload.UncompressedData)
	}
	return c.payload.Read(p)
}
