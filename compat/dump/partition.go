package dump

import (
	"bufio"
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// printer writes sstabledump's layout to the byte, since people grep it. A failed write sticks in out.
type printer struct {
	*Job
	out     *bufio.Writer
	now     clock.Seconds
	columns []*schema.Column // in Cassandra's order: those of one cell, then the others
	// judge lives before all time, so it removes what tombstones cover, as a flush does, and no tombstone.
	judge mutation.Judge

	partitions int
	position   int // the bytes of keys and values so far

	// These are of the partition in hand.
	head      *mutation.Partition
	entries   int
	truncated bool
	open      *mutation.RangeTombstone // its start has been printed, and its end has not
}

func newPrinter(job *Job, out *bufio.Writer, now time.Time) *printer {
	p := &printer{Job: job, out: out, now: clock.Seconds(now.Unix()), judge: mutation.Judge{Table: job.Table, Now: math.MinInt64}}
	for _, isMultiCell := range []bool{false, true} {
		for _, column := range slices.Concat(job.Table.Static, job.Table.Regular) {
			if column.Type.IsMultiCell() == isMultiCell {
				p.columns = append(p.columns, column)
			}
		}
	}
	return p
}

func (p *printer) print(texts ...string) {
	for _, text := range texts {
		_, _ = p.out.WriteString(text)
	}
}

func (p *printer) json(t *value.Type, v []byte) {
	_, _ = p.out.Write(t.AppendJSON(p.out.AvailableBuffer(), v))
}

func (p *printer) text(text string) { p.json(value.Text, value.FromString(text)) }

// nextItem starts a line for the next item of a list, which the first opens.
func (p *printer) nextItem(count *int, indent string) {
	*count++
	if *count == 1 {
		p.print("[\n", indent)
	} else {
		p.print(",\n", indent)
	}
}

func (p *printer) closeList(count int, indent string) {
	if count == 0 {
		p.print("[ ]")
	} else {
		p.print("\n", indent, "]")
	}
}

func (p *printer) interruption(ctx context.Context) error {
	if _, err := p.out.Write(nil); err != nil {
		return err
	}
	return ctx.Err()
}

func (p *printer) table(ctx context.Context, stream mutation.Stream) error {
	for head := stream.NextPartition(); head != nil; head = stream.NextPartition() {
		p.head, p.entries, p.truncated, p.open = head, 0, false, nil
		p.judge.Purge(&p.head.Static, p.head.Deletion)
		if !p.head.Static.IsEmpty() {
			p.row("static_block", &p.head.Static)
		}
		for !p.truncated {
			if err := p.interruption(ctx); err != nil {
				return err
			}
			if !p.fragment(stream.Next()) {
				break
			}
		}
		p.endPartition()
	}
	return nil
}

// fragment reports whether the partition has more.
func (p *printer) fragment(row *mutation.Row, tombstone *mutation.RangeTombstone) bool {
	switch {
	case tombstone != nil:
		if !p.head.Deletion.Covers(tombstone.Deletion.Time) {
			p.openRange(tombstone)
		}
	case row != nil:
		if p.open != nil && !p.open.Contains(row.Key) {
			p.closeRange()
		}
		p.judge.Purge(row, p.head.Deletion.Over(row, p.open))
		if !row.IsEmpty() {
			p.row("row", row)
		}
	default:
		p.closeRange()
		return false
	}
	return true
}

// beginPartition waits for the first entry, since a partition with nothing in it is left out.
func (p *printer) beginPartition() {
	p.nextItem(&p.partitions, "  ")
	p.print("{\n    \"table kind\" : \"REGULAR\",\n    \"partition\" : {\n      \"key\" : [ ")
	for i, column := range p.Table.PartitionKey {
		if i > 0 {
			p.print(", ")
		}
		p.text(column.Type.Format(p.head.Key.Part(p.Table, i)))
	}
	p.position += len(p.head.Key.Bytes)
	p.print(" ],\n      \"position\" : ", strconv.Itoa(p.position))
	if p.head.Deletion.Present {
		p.print(",\n      ", deletionInfo(p.head.Deletion))
	}
	p.print("\n    },\n    \"rows\" : ")
}

func (p *printer) endPartition() {
	if p.entries == 0 {
		if !p.head.Deletion.Present {
			return
		}
		p.beginPartition()
	}
	p.closeList(p.entries, "    ")
	if p.truncated {
		p.print(",\n    \"truncated\" : true")
	}
	p.print("\n  }")
}

// beginEntry reports whether there is room for another entry of "rows", and if so starts it.
func (p *printer) beginEntry(kind string) bool {
	p.truncated = p.MaxRows > 0 && p.entries == p.MaxRows
	if p.truncated {
		return false
	}
	if p.entries == 0 {
		p.beginPartition()
	}
	p.nextItem(&p.entries, "      ")
	p.print("{\n        \"type\" : \"", kind, `"`)
	return true
}

func (p *printer) endEntry() { p.print("\n      }") }

// openRange turns stored range tombstones into Cassandra's markers: two that touch share a boundary, or are one range
// if their deletions are the same.
func (p *printer) openRange(next *mutation.RangeTombstone) {
	switch {
	case p.open == nil || !bytes.Equal(p.open.End.Key, next.Start.Key):
		p.closeRange()
		p.marker("range_tombstone_bound", next, nil)
	case p.open.Deletion != next.Deletion:
		p.marker("range_tombstone_boundary", next, p.open)
	}
	p.open = next
}

func (p *printer) closeRange() {
	if p.open != nil {
		p.marker("range_tombstone_bound", nil, p.open)
		p.open = nil
	}
}

func (p *printer) marker(kind string, starting, ending *mutation.RangeTombstone) {
	if !p.beginEntry(kind) {
		return
	}
	if starting != nil {
		p.bound("start", !starting.Start.After, starting.Start.Values, starting.Deletion)
	}
	if ending != nil {
		p.bound("end", ending.End.After, ending.End.Values, ending.Deletion)
	}
	p.endEntry()
}

func (p *printer) bound(side string, isInclusive bool, prefix [][]byte, deletion mutation.Deletion) {
	kind := "exclusive"
	if isInclusive {
		kind = "inclusive"
	}
	p.print(",\n        \"", side, "\" : {\n          \"type\" : \"", kind, `"`)
	p.clustering("          ", prefix)
	p.print(",\n          ", deletionInfo(deletion), "\n        }")
}

func (p *printer) clustering(indent string, prefix [][]byte) {
	if len(prefix) == 0 {
		return
	}
	p.print(",\n", indent, `"clustering" : [ `)
	for i, column := range p.Table.Clustering {
		if i > 0 {
			p.print(", ")
		}
		if i < len(prefix) {
			p.json(column.Type, prefix[i])
		} else {
			p.text("*")
		}
	}
	p.print(" ]")
}
