package read

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"slices"

	"github.com/cassd/cassd/engine/schema"
)

// A paging state holds a row's primary key. If a role sees a part of that key only through a mask, its paging states are
// encrypted. It may use no other, since by making up its own it could find out which keys follow a guess.

const (
	// sealedVersion is followed by a padded paging state under AES-GCM, with a key made from the role's secret.
	sealedVersion = 0x81
	// The state is followed by paddingMark, and by zeros up to a multiple of paddedBytes, to hide the length of its keys.
	paddingMark = 0x80
	paddedBytes = 64
)

// hides reports whether the client sees some of these columns only through their masks.
func (x *run) hides(columns []*schema.Column) bool {
	isMasked := func(column *schema.Column) bool { return column.Mask != nil }
	return slices.ContainsFunc(columns, isMasked) && !x.request.Unmasked(x.Table)
}

func (x *run) hidesKey() bool { return x.hides(x.Table.PartitionKey) || x.hides(x.Table.Clustering) }

// sealer cannot fail, since the key has one of AES's lengths.
func (x *run) sealer() cipher.AEAD {
	key := sha256.Sum256([]byte("paging state " + x.request.Rights.Secret()))
	block, _ := aes.NewCipher(key[:])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

// sealPagingState returns the bytes that the client is given.
func (x *run) sealPagingState(paging *pagingState) []byte {
	state := paging.encode()
	if !x.hidesKey() {
		return state
	}
	state = append(state, paddingMark)
	state = append(state, make([]byte, paddedBytes-len(state)%paddedBytes)...)
	return x.sealer().Seal([]byte{sealedVersion}, nil, state, x.Table.ID[:])
}

// openPagingState reads a paging state that is not empty. A sealed one still serves once its role may see the key.
func (x *run) openPagingState(state []byte) (pagingState, bool) {
	if state[0] != sealedVersion || x.request.Rights == nil {
		paging, ok := parsePagingState(state)
		return paging, ok && !x.hidesKey()
	}
	padded, err := x.sealer().Open(nil, nil, state[1:], x.Table.ID[:])
	end := bytes.LastIndexByte(padded, paddingMark)
	if err != nil || end < 1 {
		return pagingState{}, false
	}
	return parsePagingState(padded[:end])
}
