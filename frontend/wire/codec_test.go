package wire

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/datastax/go-cassandra-native-protocol/datatype"
	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

var versions = []Version{V3, V4, V5}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// encoded returns a request as the library encodes it.
func encoded(t *testing.T, version Version, m message.Message) Frame {
	t.Helper()
	var body bytes.Buffer
	must(t, codecOf(m.GetOpCode()).Encode(m, &body, primitive.ProtocolVersion(version)))
	return Frame{Header: Header{Version: version, Opcode: m.GetOpCode()}, Body: body.Bytes()}
}

// decoded returns a reply as the library decodes it.
func decoded(t *testing.T, b []byte) *frame.Frame {
	t.Helper()
	source := bytes.NewReader(b)
	f, err := frame.NewCodec().DecodeFrame(source)
	must(t, err)
	same(t, []int{source.Len(), frameSize(b)}, []int{0, len(b)})
	return f
}

func fullExecute(version Version) *message.Execute {
	options := &message.QueryOptions{
		Consistency: primitive.ConsistencyLevelQuorum, SkipMetadata: true, PageSize: 7, PagingState: []byte("page"),
		SerialConsistency: new(primitive.ConsistencyLevelLocalSerial), DefaultTimestamp: new(int64(-5)),
		PositionalValues: []*primitive.Value{
			primitive.NewValue([]byte("v")), primitive.NewNullValue(), primitive.NewValue([]byte{}),
		},
	}
	if version >= V5 {
		options.Keyspace, options.NowInSeconds = "shop", new(int32(99))
	}
	return &message.Execute{QueryId: []byte("id"), ResultMetadataId: []byte("result"), Options: options}
}

func fullBatch() *message.Batch {
	children := []*message.BatchChild{
		{Query: "first", Values: []*primitive.Value{primitive.NewValue([]byte("a"))}},
		{Id: []byte("second"), Values: []*primitive.Value{primitive.NewValue([]byte("b")), primitive.NewNullValue()}},
	}
	return &message.Batch{Type: primitive.BatchTypeUnlogged, Consistency: primitive.ConsistencyLevelOne, Children: children}
}

func TestCallsDecodeAsTheLibraryEncodes(t *testing.T) {
	var call Call
	for _, version := range versions {
		must(t, call.Decode(encoded(t, version, fullExecute(version))))
		want := protocol.Options{
			Values: [][]byte{[]byte("v"), nil, {}}, Consistency: protocol.Quorum, SerialConsistency: protocol.LocalSerial,
			PageSize: 7, PagingState: []byte("page"), Timestamp: -5, HasTimestamp: true,
		}
		if version >= V5 {
			want.Keyspace, want.NowInSeconds, want.HasNowInSeconds = "shop", 99, true
			same(t, call.ResultID, []byte("result"))
		}
		same(t, call.Options, want)
		same(t, call.SkipMetadata, true)
		same(t, call.Statements, []Statement{{IsPrepared: true, TextOrID: []byte("id")}})

		must(t, call.Decode(encoded(t, version, fullBatch())))
		same(t, call.BatchKind, syntax.UnloggedBatch)
		same(t, call.Options, protocol.Options{Consistency: protocol.One, SerialConsistency: protocol.Serial})
		same(t, call.Statements, []Statement{
			{TextOrID: []byte("first"), Values: [][]byte{[]byte("a")}},
			{IsPrepared: true, TextOrID: []byte("second"), Values: [][]byte{[]byte("b"), nil}},
		})
	}
	must(t, call.Decode(encoded(t, V4, &message.Query{Query: "é", Options: &message.QueryOptions{
		NamedValues: map[string]*primitive.Value{"k": primitive.NewUnsetValue()},
	}})))
	same(t, call.Statements, []Statement{{TextOrID: []byte("é")}})
	same(t, call.Options.Names, []string{"k"})
	same(t, value.IsUnset(call.Options.Values[0]), true)
}

func TestHotCodecsAllocateNothing(t *testing.T) {
	execute, batch := encoded(t, V5, fullExecute(V5)), encoded(t, V5, fullBatch())
	result := resultset.Result{Columns: []resultset.Column{{Keyspace: "k", Table: "t", Name: "c", Type: value.Int}}}
	var call Call
	var frames, segments []byte
	same(t, testing.AllocsPerRun(10, func() {
		must(t, call.Decode(execute))
		must(t, call.Decode(batch))
		reply := Reply{Version: V5}
		frames = reply.AppendResult(frames[:0], &result, Metadata{})
		segments, _ = appendSegments(segments[:0], frames, Uncompressed)
	}), 0.0)
}

func decodeAny(f Frame) error {
	if f.Opcode == primitive.OpCodeQuery || f.Opcode == primitive.OpCodeExecute || f.Opcode == primitive.OpCodeBatch {
		return new(Call).Decode(f)
	}
	_, err := DecodeMessage(f)
	return err
}

func TestDamagedBodiesAreProtocolErrors(t *testing.T) {
	var frames []Frame
	for _, version := range versions {
		for _, m := range []message.Message{
			fullExecute(version), fullBatch(), &message.Query{Query: "text"}, &message.Prepare{Query: "text"},
			message.NewStartup(), &message.AuthResponse{Token: []byte("token")},
			&message.Register{EventTypes: []primitive.EventType{primitive.EventTypeSchemaChange}},
		} {
			frames = append(frames, encoded(t, version, m))
		}
	}
	for _, f := range frames {
		must(t, decodeAny(f))
		for length := range len(f.Body) {
			if err := decodeAny(Frame{f.Header, f.Body[:length]}); err == nil || failure.From(err).Kind != failure.Protocol {
				t.Errorf("%s cut to %d bytes: %v", Name(f.Opcode), length, err)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		f := frames[random.IntN(len(frames))]
		f.Body = bytes.Clone(f.Body)
		damage := binary.BigEndian.AppendUint32(nil, random.Uint32())
		copy(f.Body[random.IntN(len(f.Body)):], damage[random.IntN(len(damage)):])
		if err := decodeAny(f); err != nil && failure.From(err).Kind != failure.Protocol {
			t.Fatalf("%s with the body %x: %v", Name(f.Opcode), f.Body, err)
		}
	}
}

func TestRowsDecodeInTheLibrary(t *testing.T) {
	point := &value.Type{Kind: value.KindUser, Keyspace: "k", Name: "point", Fields: []string{"x"}, Params: []*value.Type{
		{Kind: value.KindTuple, Params: []*value.Type{value.Int, value.Text}},
	}}
	result := resultset.Result{PagingState: []byte("more"), Columns: []resultset.Column{
		{Keyspace: "k", Table: "t", Name: "m", Type: &value.Type{Kind: value.KindMap, Params: []*value.Type{value.UUID, point}}},
		{Keyspace: "k", Table: "u", Name: "d", Type: value.Duration},
	}}
	result.AppendRow(nil, []byte("cell"))
	libraryPoint, err := datatype.NewUserDefined("k", "point", []string{"x"},
		[]datatype.DataType{datatype.NewTuple(datatype.Int, datatype.Varchar)})
	must(t, err)
	for _, version := range versions {
		reply := Reply{Version: version, Stream: 300, Warnings: []string{"careful"}, TraceID: bytes.Repeat([]byte{7}, 16)}
		f := decoded(t, reply.AppendResult(nil, &result, Metadata{}))
		same(t, f.Header.StreamId, int16(300))
		same(t, f.Body.TracingId[:], reply.TraceID)
		same(t, len(f.Body.Warnings) == 1, version >= V4)
		rows := f.Body.Message.(*message.RowsResult)
		same(t, rows.Data, message.RowSet{{nil, []byte("cell")}})
		same(t, rows.Metadata.PagingState, []byte("more"))
		same(t, rows.Metadata.Columns[0].Type, datatype.NewMap(datatype.Uuid, libraryPoint))
		same(t, rows.Metadata.Columns[1].Table, "u")
		same(t, rows.Metadata.Columns[1].Type.Code() == primitive.DataTypeCodeCustom, version < V5)
	}
	reply := Reply{Version: V5}
	skipped := decoded(t, reply.AppendResult(nil, &result, Metadata{Skip: true})).Body.Message.(*message.RowsResult)
	same(t, skipped.Metadata, &message.RowsMetadata{ColumnCount: 2, PagingState: []byte("more")})
	changed := decoded(t, reply.AppendResult(nil, &result, Metadata{NewID: []byte("new")})).Body.Message.(*message.RowsResult)
	same(t, changed.Metadata.NewResultMetadataId, []byte("new"))
}

func TestPreparedDecodesInTheLibrary(t *testing.T) {
	columns := []resultset.Column{
		{Keyspace: "k", Table: "t", Name: "a", Type: value.Int},
		{Keyspace: "k", Table: "t", Name: "b", Type: value.Blob},
	}
	for _, version := range versions {
		reply := Reply{Version: version}
		got := decoded(t, reply.AppendPrepared(nil, Prepared{
			ID: []byte("id"), ResultID: []byte("result"), Variables: columns, Columns: columns[1:], RoutingKey: []uint16{1, 0},
		})).Body.Message.(*message.PreparedResult)
		same(t, got.PreparedQueryId, []byte("id"))
		same(t, string(got.ResultMetadataId) == "result", version >= V5)
		same(t, reflect.DeepEqual(got.VariablesMetadata.PkIndices, []uint16{1, 0}), version >= V4)
		same(t, got.VariablesMetadata.Columns[1], got.ResultMetadata.Columns[0])
		same(t, got.ResultMetadata.Columns[0], &message.ColumnMetadata{Keyspace: "k", Table: "t", Name: "b", Type: datatype.Blob})
	}
}

func TestErrorsSuitTheVersion(t *testing.T) {
	answer := func(version Version, err error) message.Message {
		reply := Reply{Version: version}
		return decoded(t, reply.AppendError(nil, err)).Body.Message
	}
	failed := &failure.Error{Kind: failure.ReadFailure, Message: "failed", Replicas: failure.Replicas{
		Consistency: 1, Required: 1,
		Failed: []failure.ReplicaFailure{{Address: netip.MustParseAddr("127.0.0.1"), Reason: failure.ReasonTooManyTombstones}},
	}}
	same(t, answer(V3, failed), &message.ReadTimeout{ErrorMessage: "failed", Consistency: 1, BlockFor: 1})
	same(t, answer(V4, failed).(*message.ReadFailure).NumFailures, int32(1))
	reason := answer(V5, failed).(*message.ReadFailure).FailureReasons[0]
	same(t, []any{reason.Endpoint.String(), reason.Code}, []any{"127.0.0.1", primitive.FailureCodeTooManyTombstonesRead})

	long := answer(V4, failure.Invalidf("%s", strings.Repeat("é", 40_000))).(*message.Invalid).ErrorMessage
	same(t, []any{len(long), utf8.ValidString(long)}, []any{65534, true})
}
