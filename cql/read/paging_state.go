package read

import (
	"encoding/binary"

	"github.com/cassd/cassd/engine/mutation"
)

// pagingState says where the next page begins. Clients keep its bytes across restarts and upgrades, so a new form needs a
// new version byte, and the old forms must still parse.
//
//	| version | left | leftInPartition | key length | row length | partition key | clustering key |
//	| 1 byte  |<------------------ uvarints -------------------->|
type pagingState struct {
	mutation.Position
	// left and leftInPartition are the rows that LIMIT and PER PARTITION LIMIT still allow.
	left, leftInPartition int
}

const pagingStateVersion = 1

func (b *pagingState) encode() []byte {
	numbers := [...]int{b.left, b.leftInPartition, len(b.Partition.Bytes), len(b.Row)}
	state := make([]byte, 0, 1+len(numbers)*binary.MaxVarintLen64+len(b.Partition.Bytes)+len(b.Row))
	state = append(state, pagingStateVersion)
	for _, n := range numbers {
		state = binary.AppendUvarint(state, uint64(n))
	}
	return append(append(state, b.Partition.Bytes...), b.Row...)
}

// parsePagingState reads bytes that are not empty, and shares them. Its key may have any length, since a view's
// partition key can be empty, or longer than a table's.
func parsePagingState(state []byte) (b pagingState, ok bool) {
	var keyLength, rowLength int
	rest := state[1:]
	for _, field := range [...]*int{&b.left, &b.leftInPartition, &keyLength, &rowLength} {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n > unlimited {
			return b, false
		}
		*field, rest = int(n), rest[size:]
	}
	if keyLength > len(rest) || rowLength != len(rest)-keyLength {
		return b, false
	}
	b.Partition, b.Row, b.InPartition = mutation.PartitionKeyOf(rest[:keyLength]), rest[keyLength:], b.leftInPartition > 0
	return b, state[0] == pagingStateVersion && b.left > 0
}
