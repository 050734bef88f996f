package codec

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
)

// AppendQuery appends a query of one partition or of a range. Nearest is left out, so the replica's answer is exact.
func AppendQuery(dst []byte, q *mutation.Query) []byte {
	dst = packed.AppendBool(packed.AppendUint(dst, uint64(q.Table.Storage)), q.IsRange)
	if q.IsRange {
		dst = packed.AppendFixed(packed.AppendFixed(dst, q.First), q.Last)
	} else {
		dst = packed.AppendBytes(dst, q.Keys[0].Bytes)
	}
	dst = appendPosition(packed.AppendBool(packed.AppendFixed(dst, q.Now), q.Reversed), q.Resume)
	dst = packed.AppendUint(dst, uint64(len(q.Slices)))
	for i := range q.Slices {
		dst = packed.AppendBytes(packed.AppendBytes(dst, q.Slices[i].Start.Key), q.Slices[i].End.Key)
	}
	dst = packed.AppendUint(dst, uint64(len(q.Lookups)))
	for _, lookup := range q.Lookups {
		p := &lookup.Predicate
		for _, n := range []int{int(lookup.Index.Storage), int(p.Operator), p.Width, len(p.Values)} {
			dst = packed.AppendUint(dst, uint64(n))
		}
		for _, v := range p.Values {
			dst = packed.AppendBytes(dst, v)
		}
	}
	return dst
}

// ParseQuery is the inverse of AppendQuery. It leaves out the lookups of indexes that the table does not have.
func ParseQuery(r *packed.Reader, tables Tables) (*mutation.Query, error) {
	q := &mutation.Query{Table: tables(schema.StorageID(r.Uint())), IsRange: r.Bool()}
	if q.Table == nil {
		return nil, ErrUnknownTable
	}
	if q.IsRange {
		q.First, q.Last = mutation.Token(r.Fixed()), mutation.Token(r.Fixed())
	} else {
		q.Keys = []mutation.PartitionKey{mutation.PartitionKeyOf(r.Bytes())}
	}
	q.Now, q.Reversed, q.Resume = clock.Seconds(r.Fixed()), r.Bool(), parsePosition(r)
	var previous []byte
	for left := r.Uint(); left > 0 && r.More(); left-- {
		slice := mutation.Slice{Start: mutation.Bound{Key: r.Bytes()}, End: mutation.Bound{Key: r.Bytes()}}
		if slice.IsEmpty() || bytes.Compare(slice.Start.Key, previous) < 0 {
			r.Fail()
		}
		q.Slices, previous = append(q.Slices, slice), slice.End.Key
	}
	for left := r.Uint(); left > 0 && r.More(); left-- {
		storage := schema.StorageID(r.Uint())
		p := schema.Predicate{Operator: schema.Operator(r.Uint()), Width: int(r.Uint())}
		for values := r.Uint(); values > 0 && r.More(); values-- {
			p.Values = append(p.Values, r.Bytes())
		}
		if i := slices.IndexFunc(q.Table.Indexes, func(index *schema.Index) bool { return index.Storage == storage }); i >= 0 {
			p.Column, p.Analysis = q.Table.Indexes[i].Column, q.Table.Indexes[i].Analysis
			q.Lookups = append(q.Lookups, mutation.Lookup{Index: q.Table.Indexes[i], Predicate: p})
		}
	}
	return q, r.Err()
}

func appendPosition(dst []byte, p *mutation.Position) []byte {
	if dst = packed.AppendBool(dst, p != nil); p == nil {
		return dst
	}
	return packed.AppendBytes(packed.AppendBool(packed.AppendBytes(dst, p.Partition.Bytes), p.InPartition), p.Row)
}

func parsePosition(r *packed.Reader) *mutation.Position {
	if !r.Bool() {
		return nil
	}
	return &mutation.Position{Partition: mutation.PartitionKeyOf(r.Bytes()), InPartition: r.Bool(), Row: r.Bytes()}
}
