package codec

import (
	"bytes"
	"context"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
)

// A page is the start of one replica's answer to a query, tombstones included, and says how far it reaches. It leaves out
// what the sweeper may purge, so replicas that have had the same writes give the same bytes.
//
//	| has an end (1) | [partition key | within the partition (1) | clustering key] | updates |
const (
	// MaxPageRows bounds the rows and range tombstones of a page.
	MaxPageRows = 8192
	// fullPageBytes ends a page after the row that reaches it.
	fullPageBytes = 1 << 20
	// maxSkipped ends a page that has passed over so many rows and partitions with nothing to send.
	maxSkipped = 50_000
)

// Page is a parsed page.
type Page struct {
	// Partitions are versions, in the table's order.
	Partitions []mutation.Update
	// End is the last place that was read, or nil if nothing follows.
	End *mutation.Position
}

// Tally counts what went into a page, and what a tombstone covered.
type Tally struct{ Rows, Covered int }

type pageWriter struct {
	Tally
	out     []byte
	judge   mutation.Judge
	limit   int
	skipped int

	partition *mutation.Partition // nil once its head is written
	ranges    []mutation.RangeTombstone
}

// AppendPage appends a page of about that many rows of a stream made for the query. The stream's Close tells whether it
// is whole.
func AppendPage(ctx context.Context, dst []byte, stream mutation.Stream, q *mutation.Query, rows int) ([]byte, Tally, error) {
	start := len(dst)
	judge := mutation.Judge{Table: q.Table, Now: q.Now, Horizon: q.Horizon}
	w := pageWriter{out: append(dst, 0), judge: judge, limit: min(max(rows, 2), MaxPageRows)}
	for partition := stream.NextPartition(); partition != nil; partition = stream.NextPartition() {
		end := w.addPartition(partition, stream)
		w.skipped++
		if end == nil && q.IsRange && w.isFull() {
			end = &mutation.Position{Partition: partition.Key}
		}
		if end != nil {
			return slices.Replace(w.out, start, start+1, appendPosition(nil, end)...), w.Tally, nil
		}
		if q.IsRange && ctx.Err() != nil {
			return nil, w.Tally, ctx.Err()
		}
	}
	return w.out, w.Tally, nil
}

func (w *pageWriter) isFull() bool {
	return w.Rows+len(w.ranges) >= w.limit || len(w.out) >= fullPageBytes || w.skipped >= maxSkipped
}

// addPartition returns where it stopped, if the page filled before the partition's end.
func (w *pageWriter) addPartition(partition *mutation.Partition, stream mutation.Stream) (end *mutation.Position) {
	key, outer, before := partition.Key, partition.Deletion, w.Rows
	w.partition = partition
	w.judge.Purge(&partition.Static, outer)
	if w.judge.Purgeable(outer) {
		partition.Deletion = mutation.Deletion{}
	}
	if partition.Deletion.Present || len(partition.Static.Cells) > 0 {
		w.writeHead()
	}
	var covering *mutation.RangeTombstone
	var reached []byte // set once the page is full: nothing between it and the next fragment is left to send
	for read := 0; ; read++ {
		row, tombstone := stream.Next()
		if row == nil && tombstone == nil {
			break
		}
		// A row that follows a tombstone may have the key of its start, and so must go with it.
		if reached != nil && (tombstone != nil || covering == nil || !bytes.Equal(reached, covering.Start.Key)) {
			end = &mutation.Position{Partition: key, Row: reached, InPartition: true}
			break
		}
		place := w.addFragment(row, tombstone, outer, covering)
		if tombstone != nil {
			covering = tombstone
		}
		// The first fragment of a page may be a tombstone that began before it, and ending there would make no progress.
		if reached = nil; w.isFull() && (row != nil || read > 0) {
			reached = append([]byte{}, place...)
		}
	}
	if len(w.ranges) > 0 {
		w.writeHead()
	}
	w.out, w.Rows, w.ranges = appendRanges(w.out, w.ranges), w.Rows+len(w.ranges), w.ranges[:0]
	if w.partition == nil && w.Rows == before {
		w.Rows++
	}
	return end
}

// addFragment returns the key at which the row or tombstone stands.
func (w *pageWriter) addFragment(row *mutation.Row, tombstone *mutation.RangeTombstone, outer mutation.Deletion,
	covering *mutation.RangeTombstone,
) []byte {
	if tombstone != nil {
		if w.judge.Purgeable(tombstone.Deletion) || outer.Covers(tombstone.Deletion.Time) {
			w.skipped++
		} else {
			w.ranges = mutation.AppendRange(w.ranges, *tombstone)
		}
		return tombstone.Start.Key
	}
	outer = outer.Over(row, covering)
	w.judge.Purge(row, outer)
	if row.IsEmpty() {
		w.skipped++
		if outer.Present {
			w.Covered++
		}
		return row.Key
	}
	w.writeHead()
	w.out, w.Rows = appendRow(w.out, row), w.Rows+1
	return row.Key
}

func (w *pageWriter) writeHead() {
	if p := w.partition; p != nil {
		w.out, w.partition = appendPartition(w.out, w.judge.Table, p.Key, p.Deletion, &p.Static), nil
	}
}

// SplitPage returns a page's end, and its partitions in the form that ParseUpdates takes if the query was not reversed.
func SplitPage(encoded []byte) (end *mutation.Position, updates []byte, err error) {
	r := packed.Reader{Rest: encoded}
	end = parsePosition(&r)
	return end, r.Rest, r.Err()
}

// ParsePage returns a page that shares the encoding's bytes.
func ParsePage(encoded []byte, q *mutation.Query) (page Page, err error) {
	page.End, encoded, err = SplitPage(encoded)
	if err != nil {
		return page, err
	}
	page.Partitions, err = ParseUpdates(encoded, func(schema.StorageID) *schema.Table { return q.Table })
	if q.Reversed {
		for i := range page.Partitions {
			slices.Reverse(page.Partitions[i].Rows)
			slices.Reverse(page.Partitions[i].Ranges)
		}
	}
	return page, err
}
