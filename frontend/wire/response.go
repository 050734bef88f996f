package wire

import (
	"bytes"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/resultset"
)

// Response is a server's frame as a client reads it. Its byte slices alias the frame.
type Response struct {
	Opcode   primitive.OpCode
	TraceID  []byte
	Warnings []string

	Columns     []resultset.Column // not nil if the result is rows
	Rows        [][][]byte         // not validated
	PagingState []byte
	Keyspace    string // set by USE
	// SchemaChanged says that the statement changed the schema.
	SchemaChanged bool
	Prepared      *Prepared
	Authenticator string // of AUTHENTICATE
}

// ServerError is an ERROR frame.
type ServerError struct {
	Code    primitive.ErrorCode
	Message string
	// Details is the library's message for the code, or nil if it cannot read one.
	Details message.Message
}

func (e *ServerError) Error() string { return e.Message }

// DecodeResponse reads a server's frame. The error is a *ServerError if that is what the frame holds.
func DecodeResponse(frame Frame) (*Response, error) {
	r, d := &Response{Opcode: frame.Opcode}, &decoder{rest: frame.Body}
	d.envelope(frame.Flags, r)
	switch frame.Opcode {
	case primitive.OpCodeError:
		return nil, d.serverError(frame.Version)
	case primitive.OpCodeResult:
		d.result(r, frame.Version)
	case primitive.OpCodeAuthenticate:
		r.Authenticator = string(d.string())
	}
	return r, d.err
}

// envelope reads what precedes a server's message, into r unless that is nil.
func (d *decoder) envelope(flags primitive.HeaderFlag, r *Response) {
	if flags.Contains(primitive.HeaderFlagTracing) {
		if id := d.take(len(primitive.UUID{}), endsEarly); r != nil {
			r.TraceID = id
		}
	}
	if flags.Contains(primitive.HeaderFlagWarning) {
		for n := d.uint16(); n > 0 && d.err == nil; n-- {
			if warning := d.shortBytes(); r != nil {
				r.Warnings = append(r.Warnings, string(warning))
			}
		}
	}
	if flags.Contains(primitive.HeaderFlagCustomPayload) && d.err == nil {
		d.rest, d.err = skipCustomPayload(d.rest)
	}
}

func (d *decoder) serverError(version Version) error {
	body := d.rest
	e := &ServerError{Code: primitive.ErrorCode(d.int32()), Message: string(d.shortBytes())}
	if version >= V5 && (e.Code == primitive.ErrorCodeReadFailure || e.Code == primitive.ErrorCodeWriteFailure) {
		// The library allocates whatever the count of reasons claims.
		const levelAndTwoCounts = 10
		d.take(levelAndTwoCounts, endsEarly)
		d.count()
	}
	if d.err != nil {
		return d.err
	}
	details, err := codecOf(primitive.OpCodeError).Decode(bytes.NewReader(body), version.library())
	if err == nil {
		e.Details = details
	}
	return e
}

// count reads the number of things that follow, each of a byte or more.
func (d *decoder) count() int {
	n := d.int32()
	if n < 0 || n > len(d.rest) {
		d.failf("The message ends before its %d entries do", n)
		return 0
	}
	return n
}

func (d *decoder) result(r *Response, version Version) {
	switch primitive.ResultType(d.int32()) {
	case primitive.ResultTypeSetKeyspace:
		r.Keyspace = string(d.string())
	case primitive.ResultTypeSchemaChange:
		r.SchemaChanged = true
	case primitive.ResultTypePrepared:
		r.Prepared = d.prepared(version)
	case primitive.ResultTypeRows:
		r.Columns, r.PagingState = d.metadata()
		r.Rows = d.rows(len(r.Columns))
	}
}

func (d *decoder) rows(width int) [][][]byte {
	const lengthBytes = 4
	height := d.count()
	if height > 0 && (width == 0 || height > len(d.rest)/lengthBytes/width) {
		d.failf("The message does not hold %d rows of %d columns", height, width)
		return nil
	}
	rows, cells := make([][][]byte, height), make([][]byte, height*width)
	for i := range cells {
		cells[i] = d.bytes()
	}
	for i := range rows {
		rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
	}
	return rows
}

func (d *decoder) prepared(version Version) *Prepared {
	p := &Prepared{ID: d.shortBytes()}
	if version >= V5 {
		p.ResultID = d.shortBytes()
	}
	flags, count := primitive.RowsFlag(d.int32()), d.int32()
	if version >= V4 {
		for n := d.count(); n > 0 && d.err == nil; n-- {
			p.RoutingKey = append(p.RoutingKey, d.uint16())
		}
	}
	p.Variables = d.columns(count, flags)
	p.Columns, _ = d.metadata()
	return p
}

func (d *decoder) metadata() (columns []resultset.Column, pagingState []byte) {
	flags, count := primitive.RowsFlag(d.int32()), d.int32()
	if flags.Contains(primitive.RowsFlagHasMorePages) {
		pagingState = d.bytes()
	}
	if flags.Contains(primitive.RowsFlagMetadataChanged) {
		d.shortBytes()
	}
	if flags.Contains(primitive.RowsFlagNoMetadata) {
		return nil, pagingState
	}
	return d.columns(count, flags), pagingState
}

func (d *decoder) columns(count int, flags primitive.RowsFlag) []resultset.Column {
	columns := []resultset.Column{}
	var column resultset.Column
	for i := 0; i < count && d.err == nil; i++ {
		if i == 0 || !flags.Contains(primitive.RowsFlagGlobalTablesSpec) {
			column.Keyspace, column.Table = string(d.string()), string(d.string())
		}
		column.Name, column.Type = string(d.string()), d.valueType(0)
		columns = append(columns, column)
	}
	return columns
}
