package integration

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/server/node"
)

// optionsOf encodes a version 5 request's options by hand, for the library refuses to write most of these.
func optionsOf(level protocol.Consistency, flag primitive.QueryFlag, field ...byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0, byte(level)}, uint32(flag)), field...)
}

func (c *rawClient) sendBody(opcode primitive.OpCode, parts ...[]byte) {
	frame := wire.Frame{Header: wire.Header{Version: wire.V5, Opcode: opcode}, Body: slices.Concat(parts...)}
	c.write(c.wrap(wire.AppendRequest(nil, frame)))
}

func longString(text string) []byte { return append(intBytes(len(text)), text...) }

// The answers are Cassandra 5.0.9's, but for a BATCH at NODE_LOCAL, where it gives a ServerError.
func TestOptionsThatCassandraRefuses(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v5)
	c.run("CREATE TABLE ks.n (k int PRIMARY KEY, n counter)")
	const (
		read, system = "SELECT * FROM ks.t", "SELECT * FROM system.local"
		write, count = "INSERT INTO ks.t (k) VALUES (1)", "UPDATE ks.n SET n = n + 1 WHERE k = 1"
		conditional  = write + " IF NOT EXISTS"

		query, execute, batch = primitive.OpCodeQuery, primitive.OpCodeExecute, primitive.OpCodeBatch
		invalid               = primitive.ErrorCodeInvalid
	)
	type opcodes = []primitive.OpCode
	var (
		noPage    = optionsOf(protocol.One, primitive.QueryFlagPageSize, 0, 0, 0, 0)
		serialAny = optionsOf(protocol.One, primitive.QueryFlagSerialConsistency, 0, 0)
		unknown   = optionsOf(protocol.One, primitive.QueryFlagWithKeyspace, 0, 2, 'K', 'S')
		unnamed   = optionsOf(protocol.One, primitive.QueryFlagWithKeyspace, 0, 0)
	)
	for _, test := range []struct {
		opcodes opcodes
		text    string
		options []byte
		code    primitive.ErrorCode
		phrase  string // empty if the request is accepted
	}{
		{opcodes{query, execute}, read, noPage, primitive.ErrorCodeProtocolError, "The page size cannot be 0"},
		{opcodes{query, execute}, write, noPage, primitive.ErrorCodeProtocolError, "The page size cannot be 0"},
		{opcodes{batch}, write, noPage, 0, ""},
		{opcodes{query, execute}, read, optionsOf(protocol.One, primitive.QueryFlagPageSize, 255, 255, 255, 255), 0, ""},
		{opcodes{query, execute, batch}, conditional, serialAny, invalid, "Must be one of SERIAL or LOCAL_SERIAL"},
		{opcodes{query, execute, batch}, write, serialAny, 0, ""},
		{opcodes{query, execute}, read, optionsOf(protocol.NodeLocal, 0), invalid, "NODE_LOCAL consistency level is highly dangerous"},
		{opcodes{query}, "USE system", optionsOf(protocol.NodeLocal, 0), invalid, "NODE_LOCAL"},
		{opcodes{query, execute, batch}, write, optionsOf(protocol.NodeLocal, 0), invalid, "NODE_LOCAL"},
		{opcodes{query, execute}, system, optionsOf(protocol.Any, 0), invalid, "only supported for writes"},
		{opcodes{query, execute, batch}, conditional, optionsOf(protocol.EachQuorum, 0), invalid, "EACH_QUORUM not compatible"},
		{opcodes{query, execute}, count, optionsOf(protocol.Serial, 0), invalid, "inherently non-serializable"},
		{opcodes{query, execute}, write, optionsOf(protocol.Serial, 0), invalid, "You must use conditional updates"},
		{opcodes{batch}, write, optionsOf(protocol.LocalSerial, 0), 0, ""},
		{opcodes{query}, "BEGIN BATCH " + write + " APPLY BATCH", optionsOf(protocol.Serial, 0), 0, ""},
		{opcodes{batch}, conditional, optionsOf(protocol.Serial, 0), invalid, "not supported as conditional update commit"},
		{opcodes{query, batch}, write, unknown, invalid, "Keyspace 'KS' does not exist"},
		{opcodes{query, batch}, write, unnamed, invalid, "Keyspace '' does not exist"},
		{opcodes{execute}, write, unknown, 0, ""},
	} {
		for _, opcode := range test.opcodes {
			t.Log(opcode, test.text, test.options)
			head := longString(test.text)
			switch opcode {
			case execute:
				p := ask[*message.PreparedResult](c, &message.Prepare{Query: test.text})
				head = slices.Concat([]byte{0, 16}, p.PreparedQueryId, []byte{0, 16}, p.ResultMetadataId)
			case batch:
				head = slices.Concat([]byte{0, 0, 1, 0}, head, []byte{0, 0})
			}
			c.sendBody(opcode, head, test.options)
			if test.phrase == "" {
				expect[message.Result](c)
			} else {
				c.expectError(test.code, test.phrase)
			}
		}
	}
	for _, name := range []string{"KS", ""} {
		c.sendBody(primitive.OpCodePrepare, longString(read), intBytes(1), []byte{0, byte(len(name))}, []byte(name))
		c.expectError(invalid, "Keyspace '"+name+"' does not exist")
	}
}

func TestTheFirstOfARepeatedValueNameCounts(t *testing.T) {
	c := startRaw(t, startWithTable(t, node.Config{}).Addr(), v4)
	call := wire.Call{
		Statements: []wire.Statement{{TextOrID: []byte("INSERT INTO ks.t (k, a, b) VALUES (1, :x, :x)")}},
		Options:    protocol.Options{Consistency: protocol.One, Names: []string{"x", "x"}, Values: [][]byte{{1}, {2}}},
	}
	c.write(wire.AppendRequest(nil, call.Encode(wire.V4)))
	expect[*message.VoidResult](c)
	same(t, ask[*message.RowsResult](c, rawQuery("SELECT a, b FROM ks.t")).Data, message.RowSet{{{1}, {1}}})
}
