// Package record says how rows and range tombstones are written as Pebble's values, and merges them for Pebble.
// It is a part of the server, not a supported API.
//
//	row       | flags (1) | clustering: values | [marker: stamp] | [deletion] | cell | cell | ...
//	cell      | column ID (uvarint) | flags and kind (1) | [stamp] | [path: bytes] | [key: bytes] | value: bytes |
//	range     | deletion | start: bound | end: bound |
//	bound     | after (1) | key: bytes | values |
//	stamp     | write time (8) | [TTL (uvarint) | expiry (varint)] |
//	deletion  | write time (8) | when it was made (varint) |
//	values    | count (uvarint) | length + 1, or 0 for null (uvarint) | value | ...
//	bytes     | length (uvarint) | that many bytes |
//
// The flags say which of the parts in brackets are there. Write times are big-endian.
package record

import (
	"encoding/binary"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// The flags of a row.
const (
	hasMarker = 1 << iota
	markerExpires
	hasDeletion
	knownRowFlags = 1<<iota - 1
)

// The flags of a cell. Its kind is in the low three bits.
const (
	kindMask  = 0x07
	hasStamp  = 0x08 // otherwise it has the stamp of the cell or marker before it
	hasExpiry = 0x10
	hasPath   = 0x20
	hasKey    = 0x40
)

// AppendRow appends a row's record. The clustering values are in it as written, since a key cannot give back a value
// that shares it with others, as 1.5 does with 1.50. That also lets a read hand them on without decoding.
func AppendRow(dst []byte, row *mutation.Row) []byte {
	expires := row.Marker.Present && (row.Marker.TTL != 0 || row.Marker.Expiry != 0)
	dst = append(dst, flag(row.Marker.Present, hasMarker)|flag(expires, markerExpires)|flag(row.Deletion.Present, hasDeletion))
	dst = appendValues(dst, row.Clustering)
	var previous mutation.Stamp
	if row.Marker.Present {
		previous = row.Marker.Stamp
		dst = appendStamp(dst, previous, expires)
	}
	if row.Deletion.Present {
		dst = appendDeletion(dst, row.Deletion)
	}
	for i := range row.Cells {
		dst = appendCell(dst, &row.Cells[i], previous)
		previous = row.Cells[i].Stamp
	}
	return dst
}

func appendCell(dst []byte, cell *mutation.Cell, previous mutation.Stamp) []byte {
	stamped := cell.Stamp != previous
	expires := stamped && (cell.TTL != 0 || cell.Expiry != 0)
	dst = append(binary.AppendUvarint(dst, uint64(cell.Column)), byte(cell.Kind)|flag(stamped, hasStamp)|
		flag(expires, hasExpiry)|flag(len(cell.Path) > 0, hasPath)|flag(cell.Key != nil, hasKey))
	if stamped {
		dst = appendStamp(dst, cell.Stamp, expires)
	}
	if len(cell.Path) > 0 {
		dst = appendBytes(dst, cell.Path)
	}
	if cell.Key != nil {
		dst = appendBytes(dst, cell.Key)
	}
	return appendBytes(dst, cell.Value)
}

// ParseRow fills all of a row but its Key, reusing its slices. The row then shares the record's bytes.
func ParseRow(record []byte, row *mutation.Row) error {
	r := reader{rest: record}
	flags := r.byte()
	row.Clustering, row.Cells = r.values(row.Clustering[:0]), row.Cells[:0]
	row.Marker, row.Deletion = mutation.Marker{}, mutation.Deletion{}
	if flags&hasMarker != 0 {
		row.Marker = mutation.Marker{Present: true, Stamp: r.stamp(flags&markerExpires != 0)}
	}
	if flags&hasDeletion != 0 {
		row.Deletion = r.deletion()
	}
	stamp := row.Marker.Stamp
	for len(r.rest) > 0 {
		column, flags := schema.ColumnID(r.uvarint()), r.byte()
		if flags&hasStamp != 0 {
			stamp = r.stamp(flags&hasExpiry != 0)
		}
		row.Cells = append(row.Cells, mutation.Cell{Column: column, Kind: mutation.CellKind(flags & kindMask), Stamp: stamp})
		cell := &row.Cells[len(row.Cells)-1]
		if flags&hasPath != 0 {
			cell.Path = r.bytes()
		}
		if flags&hasKey != 0 {
			cell.Key = r.bytes()
		}
		cell.Value = r.bytes()
	}
	if r.failed || flags&^knownRowFlags != 0 {
		return ErrMalformed
	}
	return nil
}

// AppendRange appends a range tombstone's record.
func AppendRange(dst []byte, tombstone *mutation.RangeTombstone) []byte {
	dst = appendDeletion(dst, tombstone.Deletion)
	for _, bound := range []*mutation.Bound{&tombstone.Start, &tombstone.End} {
		dst = appendValues(appendBytes(append(dst, flag(bound.After, 1)), bound.Key), bound.Values)
	}
	return dst
}

// ParseRange returns a range tombstone that shares no bytes with its record.
func ParseRange(record []byte) (*mutation.RangeTombstone, error) {
	r := reader{rest: append([]byte(nil), record...)}
	tombstone := &mutation.RangeTombstone{Deletion: r.deletion()}
	for _, bound := range []*mutation.Bound{&tombstone.Start, &tombstone.End} {
		*bound = mutation.Bound{After: r.byte() != 0, Key: r.bytes(), Values: r.values(nil)}
	}
	if r.failed || len(r.rest) > 0 {
		return nil, ErrMalformed
	}
	return tombstone, nil
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func appendStamp(dst []byte, stamp mutation.Stamp, expires bool) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(stamp.Time))
	if expires {
		dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(stamp.TTL)), int64(stamp.Expiry))
	}
	return dst
}

func appendDeletion(dst []byte, deletion mutation.Deletion) []byte {
	return binary.AppendVarint(binary.BigEndian.AppendUint64(dst, uint64(deletion.Time)), int64(deletion.At))
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// appendValues writes each length plus one, and zero for null.
func appendValues(dst []byte, values [][]byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	for _, v := range values {
		if v == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(v))+1), v...)
		}
	}
	return dst
}
