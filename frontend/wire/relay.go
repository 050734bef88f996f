package wire

import (
	"bytes"
	"math"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/internal/failure"
)

// Outline is the little that is read of a server's frame that is passed on whole. It aliases the frame.
type Outline struct {
	IsError bool
	Code    primitive.ErrorCode  // if it is an error
	Result  primitive.ResultType // zero unless it is a result
	rest    []byte               // after the code or the result's type
}

// OutlineOf returns the zero value for a frame that is malformed, which is for its client to complain of.
func OutlineOf(frame Frame) (o Outline) {
	d := decoder{rest: frame.Body}
	d.envelope(frame.Flags, nil)
	first := d.int32()
	o.rest = d.rest
	switch {
	case d.err != nil:
	case frame.Opcode == primitive.OpCodeError:
		o.IsError, o.Code = true, primitive.ErrorCode(first)
	case frame.Opcode == primitive.OpCodeResult:
		o.Result = primitive.ResultType(first)
	}
	return o
}

// Is reports whether the frame is the error with that code.
func (o Outline) Is(code primitive.ErrorCode) bool { return o.IsError && o.Code == code }

// Err returns an error of the frame's kind, with no message, or nil.
func (o Outline) Err() error {
	if !o.IsError {
		return nil
	}
	return &failure.Error{Kind: kindOf(o.Code)}
}

// Failure is the error as the server's own layers would have made it, without the details of its kind.
func (e *ServerError) Failure() error { return failure.Newf(kindOf(e.Code), "%s", e.Message) }

// Keyspace returns the one that USE has set, or in which the schema has changed.
func (o Outline) Keyspace() string {
	d := decoder{rest: o.rest}
	if o.Result == primitive.ResultTypeSchemaChange {
		d.shortBytes() // what happened
		d.shortBytes() // to what kind of thing
	}
	return string(d.shortBytes())
}

// UnpreparedID returns the ID that an Unprepared error names.
func (o Outline) UnpreparedID() []byte {
	d := decoder{rest: o.rest}
	d.shortBytes() // the message
	return d.shortBytes()
}

// RowCount is zero unless the result is rows.
func (o Outline) RowCount() int {
	if o.Result != primitive.ResultTypeRows {
		return 0
	}
	d := decoder{rest: o.rest}
	d.metadata()
	return d.int32()
}

// AppendRelayed appends a server's frame as it came, but on the reply's stream, and with its warnings after the server's.
func (r *Reply) AppendRelayed(dst []byte, frame Frame) []byte {
	start, rest, own := len(dst), frame.Body, Reply{Version: r.Version, Stream: r.Stream}
	kept := frame.Flags &^ primitive.HeaderFlagCompressed
	if len(r.Warnings) > 0 && r.Version >= V4 {
		var theirs Response
		d := decoder{rest: rest}
		d.envelope(kept&^primitive.HeaderFlagCustomPayload, &theirs)
		if d.err == nil && len(theirs.Warnings) < math.MaxUint16 {
			own.TraceID, own.Warnings, rest = theirs.TraceID, slices.Concat(theirs.Warnings, r.Warnings), d.rest
		}
	}
	dst = own.begin(dst, frame.Opcode)
	dst[start+1] |= byte(kept)
	return own.end(append(dst, rest...), start)
}

// DecodeEvent reads an EVENT frame.
func DecodeEvent(frame Frame) (message.Message, error) {
	return codecOf(primitive.OpCodeEvent).Decode(bytes.NewReader(frame.Body), frame.Version.library())
}
