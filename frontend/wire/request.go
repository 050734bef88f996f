package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// AppendRequest appends a client's frame whose body is already encoded.
func AppendRequest(dst []byte, frame Frame) []byte {
	dst = appendShort(append(dst, byte(frame.Version.Released()), byte(frame.Flags)), int(frame.Stream))
	return append(appendInt(append(dst, byte(frame.Opcode)), len(frame.Body)), frame.Body...)
}

// EncodeMessage is the reverse of DecodeMessage.
func EncodeMessage(m message.Message, version Version) (Frame, error) {
	var body bytes.Buffer
	err := codecOf(m.GetOpCode()).Encode(m, &body, version.library())
	return Frame{Header{Version: version, Opcode: m.GetOpCode(), Length: body.Len()}, body.Bytes()}, err
}

// Encode is the reverse of Decode. A call is a batch unless it has exactly one statement, with no values of its own.
// Options that the version has no place for are left out.
func (c *Call) Encode(version Version) Frame {
	frame := Frame{Header: Header{Version: version}}
	switch {
	case len(c.Statements) != 1 || c.Statements[0].Values != nil:
		frame.Opcode, frame.Body = primitive.OpCodeBatch, c.encodeBatch()
	case c.Statements[0].IsPrepared:
		frame.Opcode, frame.Body = primitive.OpCodeExecute, appendShortBytes(nil, c.Statements[0].TextOrID)
		if version >= V5 {
			frame.Body = appendShortBytes(frame.Body, c.ResultID)
		}
	default:
		frame.Opcode, frame.Body = primitive.OpCodeQuery, appendValue(nil, c.Statements[0].TextOrID)
	}
	frame.Body = c.appendOptions(frame.Body, version)
	frame.Length = len(frame.Body)
	return frame
}

func (c *Call) encodeBatch() []byte {
	const optionsBytes, lengthBytes = 32, 4
	size := optionsBytes
	for _, s := range c.Statements {
		size += 2*lengthBytes + len(s.TextOrID)
		for _, v := range s.Values {
			size += lengthBytes + len(v)
		}
	}
	dst := appendShort(append(make([]byte, 0, size), byte(c.BatchKind)), len(c.Statements))
	for _, s := range c.Statements {
		if s.IsPrepared {
			dst = appendShortBytes(append(dst, byte(primitive.BatchChildTypePreparedId)), s.TextOrID)
		} else {
			dst = appendValue(append(dst, byte(primitive.BatchChildTypeQueryString)), s.TextOrID)
		}
		dst = appendValues(dst, &protocol.Options{Values: s.Values})
	}
	return dst
}

func (c *Call) appendOptions(dst []byte, version Version) []byte {
	o := &c.Options
	dst = appendShort(dst, int(o.Consistency))
	flagsAt := len(dst)
	if dst = append(dst, 0); version >= V5 {
		dst = append(dst, 0, 0, 0)
	}
	var flags primitive.QueryFlag
	has := func(flag primitive.QueryFlag, present bool) bool {
		if present {
			flags |= flag
		}
		return present
	}
	has(primitive.QueryFlagSkipMetadata, c.SkipMetadata)
	has(primitive.QueryFlagValueNames, len(o.Names) > 0)
	if has(primitive.QueryFlagValues, len(o.Values) > 0) {
		dst = appendValues(dst, o)
	}
	if has(primitive.QueryFlagPageSize, o.PageSize > 0) {
		dst = appendInt(dst, o.PageSize)
	}
	if has(primitive.QueryFlagPagingState, len(o.PagingState) > 0) {
		dst = appendValue(dst, o.PagingState)
	}
	if has(primitive.QueryFlagSerialConsistency, o.SerialConsistency.IsSerial() || o.SerialIsAny) {
		dst = appendShort(dst, int(o.SerialConsistency))
	}
	if has(primitive.QueryFlagDefaultTimestamp, o.HasTimestamp) {
		dst = binary.BigEndian.AppendUint64(dst, uint64(o.Timestamp))
	}
	if has(primitive.QueryFlagWithKeyspace, version >= V5 && o.Keyspace != "") {
		dst = appendString(dst, o.Keyspace)
	}
	if has(primitive.QueryFlagNowInSeconds, version >= V5 && o.HasNowInSeconds) {
		dst = appendInt(dst, int(o.NowInSeconds))
	}
	if version >= V5 {
		binary.BigEndian.PutUint32(dst[flagsAt:], uint32(flags))
	} else {
		dst[flagsAt] = byte(flags)
	}
	return dst
}

func appendValues(dst []byte, o *protocol.Options) []byte {
	dst = appendShort(dst, len(o.Values))
	for i, v := range o.Values {
		if len(o.Names) > 0 {
			dst = appendString(dst, o.Names[i])
		}
		dst = appendValue(dst, v)
	}
	return dst
}

func appendValue(dst, v []byte) []byte {
	switch {
	case v == nil:
		return appendInt(dst, nullLength)
	case value.IsUnset(v):
		return appendInt(dst, unsetLength)
	}
	return append(appendInt(dst, len(v)), v...)
}
