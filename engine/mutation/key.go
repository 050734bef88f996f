package mutation

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// MaxKeyBytes bounds a partition key, and the clustering values of a row together.
const MaxKeyBytes = math.MaxUint16

// PartitionKey is a partition's key as Cassandra serialises it, with its token.
type PartitionKey struct {
	Token Token
	Bytes []byte
}

// AppendPartitionKey appends the serialised form of a key. A key of one part is that part. In a composite key each
// part has a 16-bit length before it and a zero byte after it.
func AppendPartitionKey(dst []byte, parts [][]byte) []byte {
	if len(parts) == 1 {
		return append(dst, parts[0]...)
	}
	for _, part := range parts {
		dst = append(append(binary.BigEndian.AppendUint16(dst, uint16(len(part))), part...), 0)
	}
	return dst
}

// ErrEmptyKey refuses a partition key of no bytes.
var ErrEmptyKey = &failure.Error{Kind: failure.Invalid, Message: "Key may not be empty"}

// NewPartitionKey makes a key from its columns' values, which must not be null. A key of one part shares its bytes.
func NewPartitionKey(parts [][]byte) (PartitionKey, error) {
	serialised := parts[0]
	if len(parts) > 1 {
		serialised = AppendPartitionKey(nil, parts)
	}
	if len(serialised) == 0 {
		return PartitionKey{}, ErrEmptyKey
	}
	if len(serialised) > MaxKeyBytes {
		return PartitionKey{}, failure.Invalidf("Key length of %d is longer than maximum of %d", len(serialised), MaxKeyBytes)
	}
	return PartitionKeyOf(serialised), nil
}

// PartitionKeyOf returns the key that has these serialised bytes.
func PartitionKeyOf(serialised []byte) PartitionKey {
	return PartitionKey{Token: TokenOf(serialised), Bytes: serialised}
}

// Part returns the value of one of the table's partition key columns.
func (k PartitionKey) Part(table *schema.Table, position int) []byte {
	if len(table.PartitionKey) == 1 {
		return k.Bytes
	}
	rest := k.Bytes
	for range position {
		rest = rest[2+int(binary.BigEndian.Uint16(rest))+1:]
	}
	return rest[2 : 2+int(binary.BigEndian.Uint16(rest))]
}

// Compare orders keys as the ring does.
func (k PartitionKey) Compare(other PartitionKey) int {
	if k.Token != other.Token {
		return cmp.Compare(k.Token, other.Token)
	}
	return bytes.Compare(k.Bytes, other.Bytes)
}

// In a clustering key each value follows a mark. Values are prefix-free, so the keys that start with some prefix are
// exactly those from the prefix itself up to the prefix followed by markAfter.
//
//	| markValue | ordered form, inverted if descending | markNull | markValue | ... | [markAfter, in a bound] |
const (
	markNull  = 0x20
	markValue = 0x40
	markAfter = 0xff
)

// AppendClusteringKey appends the encoding of some leading clustering values. Its byte order is the rows' order.
func AppendClusteringKey(dst []byte, table *schema.Table, values [][]byte) []byte {
	for i, v := range values {
		if v == nil {
			dst = append(dst, markNull)
			continue
		}
		column := table.Clustering[i]
		dst = append(dst, markValue)
		start := len(dst)
		dst = column.Type.AppendOrdered(dst, v)
		if column.Descending {
			for j := start; j < len(dst); j++ {
				dst[j] = ^dst[j]
			}
		}
	}
	return dst
}

// Bound is a place between rows: just before or just after, in storage order, all those that start with Values.
type Bound struct {
	Key    []byte // sorts among the rows' keys
	Values [][]byte
	After  bool
}

// NewBound returns the place before or after the rows with that prefix. With no prefix it is an end of the partition.
func NewBound(table *schema.Table, prefix [][]byte, after bool) Bound {
	key := AppendClusteringKey(make([]byte, 0, 24), table, prefix)
	if after {
		key = append(key, markAfter)
	}
	return Bound{Key: key, Values: prefix, After: after}
}

// Slice is the rows whose keys are at least Start.Key and less than End.Key.
type Slice struct{ Start, End Bound }

// NewSlice returns the rows that start with prefix. Given every clustering value, that is one row.
func NewSlice(table *schema.Table, prefix [][]byte) Slice {
	end := NewBound(table, prefix, true)
	size := len(end.Key) - 1
	return Slice{Start: Bound{Key: end.Key[:size:size], Values: prefix}, End: end}
}

var allRows = []Slice{{End: Bound{Key: []byte{markAfter}, After: true}}}

// AllRows returns the slices that select a whole partition. The caller must not change them.
func AllRows() []Slice { return allRows }

// IsEmpty reports whether no row can be in the slice.
func (s *Slice) IsEmpty() bool { return bytes.Compare(s.Start.Key, s.End.Key) >= 0 }

// Contains reports whether the row with that key is in the slice.
func (s *Slice) Contains(key []byte) bool {
	return bytes.Compare(s.Start.Key, key) <= 0 && bytes.Compare(key, s.End.Key) < 0
}

// RowSlice returns the slice of the row with that key, for reading: its bounds have no Values.
func RowSlice(key []byte) Slice {
	end := append(append(make([]byte, 0, len(key)+1), key...), 0)
	return Slice{Start: Bound{Key: end[:len(key):len(key)]}, End: Bound{Key: end}}
}

// HoldsOnly reports whether the slice can hold no row but the one with this key, which has all its clustering values.
func (s *Slice) HoldsOnly(key []byte) bool {
	return len(s.End.Key) == len(key)+1 && bytes.Equal(s.Start.Key, key) && bytes.HasPrefix(s.End.Key, key)
}

// Union turns any slices into those that a Query takes. It works in place.
func Union(all []Slice) []Slice {
	slices.SortFunc(all, func(a, b Slice) int { return bytes.Compare(a.Start.Key, b.Start.Key) })
	kept := all[:0]
	for _, slice := range all {
		switch last := len(kept) - 1; {
		case slice.IsEmpty():
		case last < 0 || bytes.Compare(kept[last].End.Key, slice.Start.Key) < 0:
			kept = append(kept, slice)
		case bytes.Compare(kept[last].End.Key, slice.End.Key) < 0:
			kept[last].End = slice.End
		}
	}
	return kept
}
