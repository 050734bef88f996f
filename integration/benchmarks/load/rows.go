package main

import (
	"bytes"
	"math/rand/v2"
)

const (
	valueSize = 34
	// A wide row is a key and wideBlobs values.
	wideBlobs   = 5
	wideRow     = "(k bigint PRIMARY KEY, a blob, b blob, c blob, d blob, e blob)"
	wideColumns = "(k, a, b, c, d, e) VALUES (?, ?, ?, ?, ?, ?)"
)

// A statement appends the EXECUTE body of a prepared text, whose markers are some bigints and then some blobs.
type statement func(body []byte, bigints ...uint64) []byte

// prepare prepares text on every one of the nodes. Its blobs will be made from its last bigint.
func (o options) prepare(nodes []*conn, text string, blobs int) statement {
	var id []byte // every node gives the same one
	for _, node := range nodes {
		id = must(node.prepare(text))
	}
	return func(b []byte, bigints ...uint64) []byte {
		b = o.appendExecute(b, id, len(bigints)+blobs)
		for _, n := range bigints {
			b = appendBigint(b, n)
		}
		return o.appendRest(appendBlobs(b, bigints[len(bigints)-1], blobs))
	}
}

// appendBlobs appends incompressible values that depend on seed alone, so that a reader can check them.
func appendBlobs(b []byte, seed uint64, count int) []byte {
	var random rand.PCG
	random.Seed(seed, 0)
	for range count {
		b = be.AppendUint32(b, valueSize)
		end := len(b) + valueSize
		for len(b) < end {
			b = be.AppendUint64(b, random.Uint64())
		}
		b = b[:end]
	}
	return b
}

// readAny reads and checks a random one of the wide rows from 0 up to count.
func readAny(get statement, count func() uint64) request {
	return func(b []byte, r *rand.Rand) ([]byte, func([]byte) bool) {
		k := r.Uint64N(count())
		return get(b, k), descendsFrom(k, 1, wideBlobs)
	}
}

func anyAnswer([]byte) bool { return true } // an ERROR frame has already ended the run

func wasApplied(answer []byte) bool {
	count, _, cells := rows(answer)
	return count == 1 && cells.take(cells.int())[0] == 1
}

// descendsFrom accepts exactly the rows first, first-1, ..., each a bigint and its blobs.
func descendsFrom(first uint64, wantRows, blobs int) func([]byte) bool {
	return func(answer []byte) bool {
		want := make([]byte, 0, 1200)
		for i := range uint64(wantRows) {
			want = appendBlobs(appendBigint(want, first-i), first-i, blobs)
		}
		count, _, cells := rows(answer)
		return count == wantRows && bytes.Equal(cells, want)
	}
}
