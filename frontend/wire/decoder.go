package wire

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// The lengths that stand for a value that is not there.
const (
	nullLength  = -1
	unsetLength = -2
)

// decoder reads the protocol's notations from a body without copying. After its first error it returns zeros, so a
// caller checks once, at the end, and in the condition of any loop.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.rest, d.err = nil, failure.Protocolf(format, args...)
	}
}

// refuseEmptyKeyspace is for a request that names the keyspace "", which further on would pass for naming none.
func (d *decoder) refuseEmptyKeyspace() {
	if d.err == nil {
		d.rest, d.err = nil, failure.Invalidf("Keyspace '' does not exist")
	}
}

// take returns the next n bytes. The complaint has one verb, for n.
func (d *decoder) take(n int, complaint string) []byte {
	if n < 0 || n > len(d.rest) {
		d.failf(complaint, n)
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

const endsEarly = "Not enough bytes in the message: it ends before a field of %d bytes"

func (d *decoder) uint8() uint8 {
	if b := d.take(1, endsEarly); b != nil {
		return b[0]
	}
	return 0
}

func (d *decoder) uint16() uint16 {
	if b := d.take(2, endsEarly); b != nil {
		return binary.BigEndian.Uint16(b)
	}
	return 0
}

func (d *decoder) int32() int {
	if b := d.take(4, endsEarly); b != nil {
		return int(int32(binary.BigEndian.Uint32(b)))
	}
	return 0
}

func (d *decoder) int64() int64 {
	if b := d.take(8, endsEarly); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

func (d *decoder) text(length int) []byte {
	b := d.take(length, "Not enough bytes to read an UTF8 serialized string of length %d")
	if !utf8.Valid(b) {
		d.failf("Cannot decode string as UTF8")
	}
	return b
}

func (d *decoder) string() []byte { return d.text(int(d.uint16())) }

func (d *decoder) longString() []byte { return d.text(d.int32()) }

func (d *decoder) shortBytes() []byte {
	return d.take(int(d.uint16()), "Not enough bytes to read a byte array of length %d")
}

const valueTooLong = "Cannot read value of length %d: the message ends before it does"

func (d *decoder) bytes() []byte {
	if length := d.int32(); length >= 0 {
		return d.take(length, valueTooLong)
	}
	return nil
}

func (d *decoder) value(version Version) []byte {
	switch length := d.int32(); {
	case length >= 0:
		return d.take(length, valueTooLong)
	case length == nullLength || version < V4:
	case length == unsetLength:
		return value.Unset
	default:
		d.failf("Invalid ByteBuf length %d", length)
	}
	return nil
}

func (d *decoder) consistency() protocol.Consistency {
	level := protocol.Consistency(d.uint16())
	if !level.IsValid() {
		d.failf("Unknown code %d for a consistency level", uint16(level))
	}
	return level
}
