package wire

import (
	"math"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

// Call is a QUERY, EXECUTE or BATCH message. Its byte slices alias the frame, and decoding into a Call that has been
// used before allocates nothing but the names of values.
type Call struct {
	// Statements has one entry, unless the call is a batch.
	Statements []Statement
	BatchKind  syntax.BatchKind
	Options    protocol.Options
	// SkipMetadata says that the client knows the result's columns. From version 5, ResultID says which it knows.
	SkipMetadata bool
	ResultID     []byte

	values   [][]byte
	keyspace string // the last one named, which is likely to be named again
}

// Statement is a statement's text or its prepared id.
type Statement struct {
	IsPrepared bool
	TextOrID   []byte
	// Values are set in a batch. A lone statement's are in the call's options.
	Values [][]byte
}

// Decode replaces the call with the one in a QUERY, EXECUTE or BATCH frame.
func (c *Call) Decode(frame Frame) error {
	*c = Call{Statements: c.Statements[:0], values: c.values[:0], keyspace: c.keyspace}
	d := decoder{rest: frame.Body}
	switch frame.Opcode {
	case primitive.OpCodeQuery:
		c.Statements = append(c.Statements, Statement{TextOrID: d.longString()})
	case primitive.OpCodeExecute:
		c.Statements = append(c.Statements, Statement{IsPrepared: true, TextOrID: d.shortBytes()})
		if frame.Version >= V5 {
			c.ResultID = d.shortBytes()
		}
	default:
		c.decodeBatch(&d, frame.Version)
	}
	c.decodeOptions(&d, frame.Header)
	return d.err
}

func (c *Call) decodeBatch(d *decoder, version Version) {
	c.BatchKind = syntax.BatchKind(d.uint8())
	if c.BatchKind > syntax.CounterBatch {
		d.failf("Invalid BATCH message type %d", uint8(c.BatchKind))
	}
	for n := d.uint16(); n > 0 && d.err == nil; n-- {
		var statement Statement
		switch kind := primitive.BatchChildType(d.uint8()); kind {
		case primitive.BatchChildTypeQueryString:
			statement.TextOrID = d.longString()
		case primitive.BatchChildTypePreparedId:
			statement.IsPrepared, statement.TextOrID = true, d.shortBytes()
		default:
			d.failf("Invalid query kind in BATCH messages. Must be 0 or 1 but got %d", uint8(kind))
		}
		statement.Values = c.decodeValues(d, version, false)
		c.Statements = append(c.Statements, statement)
	}
}

func (c *Call) decodeValues(d *decoder, version Version, named bool) [][]byte {
	first := len(c.values)
	for n := d.uint16(); n > 0 && d.err == nil; n-- {
		if named {
			c.Options.Names = append(c.Options.Names, string(d.string()))
		}
		c.values = append(c.values, d.value(version))
	}
	return c.values[first:len(c.values):len(c.values)]
}

func (c *Call) decodeOptions(d *decoder, header Header) {
	o, version := &c.Options, header.Version
	o.Consistency, o.SerialConsistency = d.consistency(), protocol.Serial
	var flags primitive.QueryFlag
	if version >= V5 {
		flags = primitive.QueryFlag(d.int32())
	} else {
		flags = primitive.QueryFlag(d.uint8())
	}
	c.SkipMetadata = flags.Contains(primitive.QueryFlagSkipMetadata)
	if flags.Contains(primitive.QueryFlagValues) {
		o.Values = c.decodeValues(d, version, flags.Contains(primitive.QueryFlagValueNames))
	}
	if flags.Contains(primitive.QueryFlagPageSize) {
		o.PageSize = d.int32()
		if o.PageSize == 0 && header.Opcode != primitive.OpCodeBatch {
			d.failf("The page size cannot be 0")
		}
	}
	if flags.Contains(primitive.QueryFlagPagingState) {
		o.PagingState = d.bytes()
		if o.PagingState != nil && len(o.PagingState) == 0 {
			d.failf("Invalid value for the paging state")
		}
	}
	if flags.Contains(primitive.QueryFlagSerialConsistency) {
		o.SerialConsistency = d.consistency()
		o.SerialIsAny = o.SerialConsistency == protocol.Any
	}
	if flags.Contains(primitive.QueryFlagDefaultTimestamp) {
		o.Timestamp, o.HasTimestamp = clock.Micros(d.int64()), true
		if o.Timestamp == math.MinInt64 {
			d.failf("Out of bound timestamp, must be in [%d, %d] (got %d)", -math.MaxInt64, math.MaxInt64, o.Timestamp)
		}
	}
	if flags.Contains(primitive.QueryFlagWithKeyspace) {
		if name := d.string(); string(name) != c.keyspace {
			c.keyspace = string(name)
		}
		o.Keyspace = c.keyspace
		if o.Keyspace == "" && header.Opcode != primitive.OpCodeExecute {
			d.refuseEmptyKeyspace()
		}
	}
	if flags.Contains(primitive.QueryFlagNowInSeconds) {
		// Cassandra reads the field as unsigned, which carries it past 2038.
		o.NowInSeconds, o.HasNowInSeconds = clock.Seconds(uint32(d.int32())), true
	}
}
