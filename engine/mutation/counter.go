package mutation

import (
	"bytes"
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/cassd/cassd/internal/clock"
)

// A counter's value is a run of shards sorted by host. Each is the host's ID, a version that only that host raises, and
// the sum of the deltas that it has led. Keeping the highest version of each shard makes merging idempotent.
//
//	| host ID (16) | version (8) | sum (8) | host ID (16) | ...
const (
	shardHostSize = 16
	shardSize     = shardHostSize + 8 + 8
)

// Lead turns a CounterDelta into a Counter that holds host's next shard. stored is the counter as it stands, or nil.
// The caller must keep other writers off the partition until the result is stored.
func (c *Cell) Lead(host uuid.UUID, stored []byte, now clock.Micros) {
	version, count := uint64(now), binary.BigEndian.Uint64(c.Value)
	for ; len(stored) >= shardSize; stored = stored[shardSize:] {
		if bytes.HasPrefix(stored, host[:]) {
			version = max(version, binary.BigEndian.Uint64(stored[shardHostSize:])+1)
			count += binary.BigEndian.Uint64(stored[shardHostSize+8:])
		}
	}
	shard := append(make([]byte, 0, shardSize), host[:]...)
	c.Kind, c.Value = Counter, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(shard, version), count)
}

func mergeShards(a, b []byte) []byte {
	merged := make([]byte, 0, max(len(a), len(b)))
	for len(a) >= shardSize && len(b) >= shardSize {
		order := bytes.Compare(a[:shardHostSize], b[:shardHostSize])
		if order > 0 || order == 0 && bytes.Compare(a[:shardSize], b[:shardSize]) < 0 {
			a, b = b, a
		}
		merged, a = append(merged, a[:shardSize]...), a[shardSize:]
		if order == 0 {
			b = b[shardSize:]
		}
	}
	return append(append(merged, a...), b...)
}

// AreShards reports whether a Counter can have that value.
func AreShards(value []byte) bool { return len(value) > 0 && len(value)%shardSize == 0 }

// SumShards returns a counter's value as a bigint.
func SumShards(shards []byte) []byte {
	if len(shards) == shardSize {
		return shards[shardHostSize+8:]
	}
	var sum uint64
	for ; len(shards) >= shardSize; shards = shards[shardSize:] {
		sum += binary.BigEndian.Uint64(shards[shardHostSize+8:])
	}
	return binary.BigEndian.AppendUint64(nil, sum)
}

func addDeltas(a, b []byte) []byte {
	return binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(a)+binary.BigEndian.Uint64(b))
}
