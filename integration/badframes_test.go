package integration

import (
	"slices"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/server/node"
)

// rawFrame is a frame of stream 1 whose header may lie about its length.
func rawFrame(version, flags byte, opcode primitive.OpCode, length int, body ...byte) []byte {
	return slices.Concat([]byte{version, flags, 0, 1, byte(opcode)}, intBytes(length), body)
}

func queryFrame(body ...[]byte) []byte {
	joined := slices.Concat(body...)
	return rawFrame(4, 0, primitive.OpCodeQuery, len(joined), joined...)
}

func TestBadFrames(t *testing.T) {
	const protocol, invalid = primitive.ErrorCodeProtocolError, primitive.ErrorCodeInvalid
	address := startWithTable(t, node.Config{}).Addr()
	encode := dialRaw(t, address, v4).encode
	const read = "SELECT * FROM ks.t WHERE k = ?"
	text := append(intBytes(len(read)), read...)
	paged := rawQuery("SELECT * FROM ks.t")
	paged.Options.PageSize, paged.Options.PagingState = 1, []byte("nonsense")
	for _, test := range []struct {
		frame  []byte
		code   primitive.ErrorCode
		phrase string
		closes bool
	}{
		{rawFrame(3, 0, primitive.OpCodeOptions, 0), protocol, "Invalid message version", false},
		{encode(1, message.NewStartup()), protocol, "the connection is already initialized", false},
		{rawFrame(4, 0, 99, 2, 1, 2), protocol, "Unknown opcode 99", false},
		{rawFrame(0x84, 0, primitive.OpCodeOptions, 0), protocol, "Wrong protocol direction", false},
		{rawFrame(4, 0, primitive.OpCodeReady, 0), protocol, "Wrong protocol direction", false},
		{rawFrame(4, 0, primitive.OpCodeQuery, -1), protocol, "Invalid frame body length -1", true},
		{rawFrame(4, 0, primitive.OpCodeQuery, 1<<31-1, 0), invalid, "Request is too big", true},
		{queryFrame(make([]byte, 17<<20)), invalid, "exceeds maximum allowed length 16777216.", false},
		{queryFrame(text), protocol, "Not enough bytes", false},
		{rawFrame(4, 0, primitive.OpCodeBatch, 3, 0, 0xff, 0xff), protocol, "Not enough bytes", false},
		{rawFrame(4, 0, primitive.OpCodePrepare, 4, intBytes(1<<31-1)...), protocol, "Not enough bytes to read an UTF8", false},
		{rawFrame(4, 4, primitive.OpCodeOptions, 2, 0, 1), protocol, "Not enough bytes", false},
		{queryFrame(intBytes(1000), []byte("short")), protocol, "Not enough bytes to read an UTF8 serialized string", false},
		{queryFrame(text, []byte{0, 1, 1, 0, 1}, intBytes(1000)), protocol, "Cannot read value of length 1000", false},
		{encode(1, rawQuery("SELECT \xff")), protocol, "Cannot decode string as UTF8", false},
		{queryFrame(text, []byte{0, 99, 0}), protocol, "Unknown code 99 for a consistency level", false},
		{encode(1, paged), protocol, "Invalid value for the paging state", false},
		{encode(1, &message.Execute{QueryId: []byte{0xab}}), primitive.ErrorCodeUnprepared, "ID ab not found", false},
		{encode(1, rawQuery(read)), invalid, "Invalid amount of bind variables", false},
		{encode(1, rawQuery(read, []byte{1, 2, 3})), invalid, "Expected 4 or 0 byte int (3)", false},
	} {
		t.Run(test.phrase, func(t *testing.T) {
			c := startRaw(t, address, v4)
			c.write(test.frame)
			c.expectError(test.code, test.phrase)
			if test.closes {
				c.expectClosed()
			} else {
				c.run("SELECT * FROM ks.t")
			}
		})
	}
}

func TestBadHandshakes(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	c := dialRaw(t, address, v5)
	for phrase, startup := range map[string]*message.Startup{
		"Missing value CQL_VERSION in STARTUP message":       {},
		"CQL version 2.0.0 is not supported":                 message.NewStartup("CQL_VERSION", "2.0.0"),
		"Unknown compression algorithm: zip":                 message.NewStartup("COMPRESSION", "zip"),
		"Snappy compression is not supported in protocol V5": message.NewStartup("COMPRESSION", "snappy"),
	} {
		c.write(c.encode(1, startup))
		c.expectError(primitive.ErrorCodeProtocolError, phrase)
	}
	c.write(c.encode(1, rawQuery("SELECT * FROM system.local")))
	c.expectError(primitive.ErrorCodeProtocolError, "Unexpected message QUERY, expecting STARTUP or OPTIONS")
	c.expectClosed()

	browser := dialRaw(t, address, v4)
	browser.write([]byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	browser.expectError(primitive.ErrorCodeProtocolError, "unsupported protocol version (71)")
	browser.expectClosed()

	eager := startRaw(t, address, v4, "UNHEARD_OF", "1")
	ask[*message.AuthSuccess](eager, &message.AuthResponse{Token: []byte("\x00me\x00secret")})
}

func TestCorruptCompressionSparesTheConnection(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	for _, algorithm := range []string{"lz4", "snappy"} {
		c := startRaw(t, address, v4, "COMPRESSION", algorithm)
		for _, body := range [][]byte{{0x7f, 0xff, 0xff, 0xff, 0}, {0, 0, 0, 9, 0xff, 0xff}, {0xff}} {
			c.write(rawFrame(4, 1, primitive.OpCodeQuery, len(body), body...))
			c.expectError(primitive.ErrorCodeProtocolError, "not valid "+algorithm)
		}
		ask[*message.Supported](c, &message.Options{})
	}
}

func TestCorruptSegmentClosesItsConnectionAlone(t *testing.T) {
	address := startNode(t, node.Config{}).Addr()
	bystander := startRaw(t, address, v5)
	for position, phrase := range map[int]string{0: "CRC mismatch in the header", 8: "CRC mismatch in the payload"} {
		c := startRaw(t, address, v5)
		good := c.wrap(c.encode(1, &message.Options{}))
		bad := slices.Clone(good)
		bad[position] ^= 1
		c.write(slices.Concat(good, bad))
		expect[*message.Supported](c)
		c.expectError(primitive.ErrorCodeProtocolError, phrase)
		c.expectClosed()
	}
	bystander.run("SELECT * FROM system.local")
}
