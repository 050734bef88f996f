// Package layout says how Pebble's keys are made. It is a part of the server, not a supported API.
//
//	| storage ID (5) | token (10) | escaped partition key | 00 | kind | rest |
//	|<------------------- the partition's prefix -------------->|
//
// Two things must hold. Bytewise order is Cassandra's order: by table, token, key, and then clustering. And the first
// zero byte ends the prefix, on which Bloom filters are built. Pebble requires that of any suffix of a key too, so the
// header cannot be skipped by its length: instead its numbers are written 7 bits a byte with the top bit set, and in
// the partition key 00 becomes 01 01 and 01 becomes 01 02.
package layout

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// The kinds of key in a partition, in their order. The tombstones and the static row come first, so a read from the
// partition's start meets them with no further seek.
const (
	PartitionDeletion byte = iota + 1
	StaticRow
	RangeTombstone // followed by the key of its end bound
	Row            // followed by the clustering key
	PartitionEnd   // never stored: it sorts after them all
)

// The sizes of a key's fixed parts.
const (
	StorageSize = 5
	TokenSize   = 10
)

// AppendStorage appends the bytes that start every key of a table or index.
func AppendStorage(dst []byte, id schema.StorageID) []byte {
	return appendSeptets(dst, uint64(id), StorageSize)
}

// ParseStorage returns the storage ID with which a key starts.
func ParseStorage(key []byte) (id schema.StorageID) {
	for _, b := range key[:StorageSize] {
		id = id<<7 | schema.StorageID(b&0x7f)
	}
	return id
}

// Span returns the bounds of all the keys of a table or index.
func Span(id schema.StorageID) (lower, upper []byte) {
	return AppendStorage(nil, id), appendSeptets(nil, uint64(id)+1, StorageSize)
}

// AppendToken appends a token. Its first byte is 80 or 81.
func AppendToken(dst []byte, token mutation.Token) []byte {
	return appendSeptets(dst, uint64(token)^1<<63, TokenSize)
}

// AppendAfterToken appends bytes that sort after every partition with that token, and before the next token.
func AppendAfterToken(dst []byte, token mutation.Token) []byte {
	dst = AppendToken(dst, token)
	for i := len(dst) - 1; ; i-- {
		if dst[i] < 0xff {
			dst[i]++
			return dst[:i+1]
		}
	}
}

func appendSeptets(dst []byte, n uint64, size int) []byte {
	for shift := 7 * (size - 1); shift >= 0; shift -= 7 {
		dst = append(dst, 0x80|byte(n>>shift))
	}
	return dst
}

// AppendPartition appends the part of a prefix that follows the storage ID.
func AppendPartition(dst []byte, key mutation.PartitionKey) []byte {
	return value.AppendEscaped(AppendToken(dst, key.Token), key.Bytes)
}

// AppendPrefix appends a partition's whole prefix.
func AppendPrefix(dst []byte, id schema.StorageID, key mutation.PartitionKey) []byte {
	return AppendPartition(AppendStorage(dst, id), key)
}

// ParsePartition is the inverse of AppendPartition. It puts the key's bytes in buffer.
func ParsePartition(encoded, buffer []byte) mutation.PartitionKey {
	var token uint64
	for _, b := range encoded[:TokenSize] {
		token = token<<7 | uint64(b&0x7f)
	}
	if buffer = buffer[:0]; buffer == nil {
		buffer = []byte{} // a view's key may be empty, which is not null
	}
	for i := TokenSize; encoded[i] != 0; i++ {
		if encoded[i] == 1 {
			i++
			buffer = append(buffer, encoded[i]-1)
		} else {
			buffer = append(buffer, encoded[i])
		}
	}
	return mutation.PartitionKey{Token: mutation.Token(token ^ 1<<63), Bytes: buffer}
}

// Split returns the length of a key's prefix.
func Split(key []byte) int {
	if end := bytes.IndexByte(key, 0); end >= 0 {
		return end + 1
	}
	return len(key)
}

// Comparer returns the key order for Pebble, which stores its name.
func Comparer() *pebble.Comparer {
	comparer := *pebble.DefaultComparer
	comparer.Name, comparer.Split = "cassd.partitions.v1", Split
	comparer.ImmediateSuccessor = func(dst, prefix []byte) []byte {
		dst = append(dst, prefix...)
		if len(prefix) > 0 && prefix[len(prefix)-1] == 0 {
			dst[len(dst)-1] = 1
			return dst
		}
		return append(dst, 0)
	}
	return &comparer
}
