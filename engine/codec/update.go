// Package codec is the form in which updates, queries and pages travel between nodes. Updates are stored in this form
// too, so it is a part of the storage format. It is a part of the server, not a supported API.
package codec

import (
	"encoding/binary"
	"errors"

	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/packed"
)

// Updates are a run of items, each a tag and its contents. The numbers are stored: never change one.
//
//	| 1 | storage ID (uvarint) | partition key |
//	| 2 | row record |
//	| 3 | range record |
//	| 4 | clustering key | row record |
//
// Each key and record follows its length, as a uvarint. Package record has the records.
const (
	partitionItem = iota + 1 // a storage ID and a key, to which the items up to the next such belong
	headItem                 // the static row, with the partition's deletion as its own
	rangeItem
	rowItem
)

// ErrUnknownTable reports a storage ID that the reader's schema does not have.
var ErrUnknownTable = errors.New("the table has been dropped or truncated")

// Tables finds the table that has a storage ID, or returns nil.
type Tables func(schema.StorageID) *schema.Table

// AppendUpdate appends a coalesced update.
func AppendUpdate(dst []byte, update *mutation.Update) []byte {
	dst = appendPartition(dst, update.Table, update.Key, update.Deletion, &update.Static)
	for i := range update.Rows {
		dst = appendRow(dst, &update.Rows[i])
	}
	return appendRanges(dst, update.Ranges)
}

// AppendUpdates appends several.
func AppendUpdates(dst []byte, updates []mutation.Update) []byte {
	for i := range updates {
		dst = AppendUpdate(dst, &updates[i])
	}
	return dst
}

func appendPartition(dst []byte, table *schema.Table, key mutation.PartitionKey, deletion mutation.Deletion, static *mutation.Row) []byte {
	dst = packed.AppendBytes(packed.AppendUint(append(dst, partitionItem), uint64(table.Storage)), key.Bytes)
	if deletion.Present || len(static.Cells) > 0 {
		dst = appendRecord(append(dst, headItem), &mutation.Row{Deletion: deletion, Cells: static.Cells})
	}
	return dst
}

func appendRow(dst []byte, row *mutation.Row) []byte {
	return appendRecord(packed.AppendBytes(append(dst, rowItem), row.Key), row)
}

// appendRecord writes the record in place, behind a length padded to five bytes, which saves copying it.
func appendRecord(dst []byte, row *mutation.Row) []byte {
	at := len(dst)
	dst = record.AppendRow(append(dst, 0, 0, 0, 0, 0), row)
	size := len(dst) - at - binary.MaxVarintLen32
	for i := range binary.MaxVarintLen32 {
		dst[at+i] = byte(size>>(7*i)) | 0x80
	}
	dst[at+binary.MaxVarintLen32-1] &^= 0x80
	return dst
}

func appendRanges(dst []byte, ranges []mutation.RangeTombstone) []byte {
	for i := range ranges {
		dst = packed.AppendBytes(append(dst, rangeItem), record.AppendRange(nil, &ranges[i]))
	}
	return dst
}

// ParseUpdates returns updates that share the encoding's bytes. If some are of unknown tables it returns the others, with
// ErrUnknownTable. They must pass Check before they are stored.
func ParseUpdates(encoded []byte, tables Tables) (updates []mutation.Update, err error) {
	r := packed.Reader{Rest: encoded}
	var current *mutation.Update
	var rows rowParser
	for r.More() {
		tag := r.Uint()
		if tag == partitionItem {
			next := mutation.Update{Table: tables(schema.StorageID(r.Uint())), Key: mutation.PartitionKeyOf(r.Bytes())}
			if next.Table == nil {
				current, err = new(mutation.Update), ErrUnknownTable
			} else {
				updates = append(updates, next)
				current = &updates[len(updates)-1]
			}
		} else if current == nil || rows.parseItem(&r, tag, current) != nil {
			r.Fail()
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return updates, err
}

// rowParser carves the rows' slices out of larger ones, since a page has thousands.
type rowParser struct {
	cells  []mutation.Cell
	values [][]byte
	parsed int
}

const maxCarved = 512

func (p *rowParser) parseItem(r *packed.Reader, tag uint64, into *mutation.Update) error {
	switch tag {
	case headItem:
		var head mutation.Row
		err := record.ParseRow(r.Bytes(), &head)
		into.Deletion, into.Static.Cells = head.Deletion, head.Cells
		return err
	case rangeItem:
		tombstone, err := record.ParseRange(r.Bytes())
		if err == nil {
			into.Ranges = append(into.Ranges, *tombstone)
		}
		return err
	case rowItem:
		into.Rows = append(into.Rows, mutation.Row{Key: r.Bytes()})
		return p.parseRow(r.Bytes(), into.Table, &into.Rows[len(into.Rows)-1])
	}
	return packed.ErrMalformed
}

func (p *rowParser) parseRow(encoded []byte, table *schema.Table, row *mutation.Row) error {
	p.parsed++
	if table != nil {
		p.cells, p.values = withRoom(p.cells, len(table.Regular), p.parsed), withRoom(p.values, len(table.Clustering), p.parsed)
	}
	row.Cells, row.Clustering = p.cells, p.values
	err := record.ParseRow(encoded, row)
	row.Cells, p.cells = carve(row.Cells)
	row.Clustering, p.values = carve(row.Clustering)
	return err
}

func withRoom[T any](spare []T, perRow, rows int) []T {
	if cap(spare) >= min(perRow, maxCarved) {
		return spare
	}
	return make([]T, 0, min(perRow*rows, maxCarved))
}

func carve[T any](filled []T) (taken, spare []T) {
	return filled[:len(filled):len(filled)], filled[len(filled):]
}
