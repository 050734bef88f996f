package where

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// Clusterings appends the distinct rows that a write names, in storage order, with only Key and Clustering set.
func (w *Restrictions) Clusterings(r *request.Request, dst []mutation.Row) ([]mutation.Row, error) {
	if !w.HasClustering() {
		return append(dst, mutation.Row{}), nil
	}
	width := len(w.table.Clustering)
	err := w.eachPrefix(r, w.clustering, func(values [][]byte) error {
		for len(values) < width { // only in a compact table
			values = append(values, nil)
		}
		size := value.TotalSize(values)
		if size > mutation.MaxKeyBytes {
			return failure.Invalidf("Key length of %d is longer than maximum of %d", size, mutation.MaxKeyBytes)
		}
		key := mutation.AppendClusteringKey(make([]byte, 0, size+4*width), w.table, values)
		dst = append(dst, mutation.Row{Key: key, Clustering: values})
		return nil
	})
	return dst, err
}

// eachPrefix visits, in storage order, the leading clustering values that some = and IN name. visit may keep them.
func (w *Restrictions) eachPrefix(r *request.Request, named restrictionSet, visit func([][]byte) error) error {
	if !named.has(membership) {
		prefix, err := named.appendOnly(r, make([][]byte, 0, len(named)))
		if err != nil {
			return err
		}
		return visit(slices.Clip(prefix))
	}
	prefixes, err := named.combinations(r)
	for i := 0; i < len(prefixes) && err == nil; i++ {
		err = visit(prefixes[i])
	}
	return err
}

// Slices appends the parts of each partition that can hold matching rows: in storage order, disjoint and not empty.
func (w *Restrictions) Slices(r *request.Request, dst []mutation.Slice) ([]mutation.Slice, error) {
	if len(w.sliced) == 0 {
		return append(dst, mutation.AllRows()...), nil
	}
	if last := len(w.sliced) - 1; w.sliced[last].form == interval {
		return w.appendIntervals(r, dst, w.sliced[:last], w.sliced[last])
	}
	err := w.eachPrefix(r, w.sliced, func(prefix [][]byte) error {
		dst = append(dst, mutation.NewSlice(w.table, prefix))
		return nil
	})
	return dst, err
}

func (w *Restrictions) appendIntervals(r *request.Request, dst []mutation.Slice, named restrictionSet, x *restriction,
) ([]mutation.Slice, error) {
	lower, err := w.evaluateLimit(r, x, x.lower)
	if err != nil {
		return dst, err
	}
	upper, err := w.evaluateLimit(r, x, x.upper)
	if err != nil {
		return dst, err
	}
	size := 0
	err = w.eachPrefix(r, named, func(prefix [][]byte) error {
		// Every prefix gets its own copy of the limits, one for each column whose direction may differ.
		size += len(x.columns) * (value.TotalSize(lower.values) + value.TotalSize(upper.values))
		if size > maxCombinationBytes {
			return tooManyKeys(w.sliced)
		}
		var above, below [2]mutation.Slice
		dst = appendIntersection(dst,
			lower.appendSlices(above[:0], w.table, prefix), upper.appendSlices(below[:0], w.table, prefix))
		return nil
	})
	return dst, err
}

// inequality is an evaluated limit. With no values it admits every row.
type inequality struct {
	values             [][]byte
	greater, inclusive bool
}

func (w *Restrictions) evaluateLimit(r *request.Request, x *restriction, end *comparison) (inequality, error) {
	if end == nil {
		return inequality{}, nil
	}
	values, err := x.appendOperand(r, nil, &end.operand)
	if err != nil {
		return inequality{}, err
	}
	if end.tuple != nil && r.Values[end.tuple.marker] != nil {
		values = writtenFields(values, r.Values[end.tuple.marker])
	}
	// A SELECT may compare one column with null, which is stored before every value in either direction.
	if x.tuple || values[0] != nil || w.options.Statement != Select {
		err = x.checkKeyValues(values)
	}
	return inequality{values: values, greater: end == x.lower, inclusive: end.inclusive()}, err
}

// writtenFields drops the last fields of a tuple if its encoding ends before them. Such a limit covers fewer columns.
func writtenFields(fields [][]byte, tuple []byte) [][]byte {
	const lengthBytes = 4
	return fields[:(len(tuple)-value.TotalSize(fields))/lengthBytes]
}

// appendSlices appends, in storage order, the rows that start with prefix and whose next values satisfy q.
//
// Over columns of one direction those rows are a single slice, from the limit to one end of the prefix. Where the
// direction changes, the rows that equal the limit so far are cut out and decided by the remaining columns.
func (q inequality) appendSlices(dst []mutation.Slice, table *schema.Table, prefix [][]byte) []mutation.Slice {
	whole := mutation.NewSlice(table, prefix)
	if len(q.values) == 0 {
		return append(dst, whole)
	}
	columns, run := table.Clustering[len(prefix):], 1
	for run < len(q.values) && columns[run].Descending == columns[0].Descending {
		run++
	}
	at, rest := slices.Concat(prefix, q.values[:run]), q
	rest.values = q.values[run:]
	mixed := len(rest.values) > 0
	inclusive := q.inclusive && !mixed
	if q.greater != columns[0].Descending {
		if mixed {
			dst = rest.appendSlices(dst, table, at)
		}
		return append(dst, mutation.Slice{Start: mutation.NewBound(table, at, !inclusive), End: whole.End})
	}
	dst = append(dst, mutation.Slice{Start: whole.Start, End: mutation.NewBound(table, at, inclusive)})
	if mixed {
		dst = rest.appendSlices(dst, table, at)
	}
	return dst
}

// appendIntersection appends what two ordered lists of disjoint slices have in common.
func appendIntersection(dst, a, b []mutation.Slice) []mutation.Slice {
	for len(a) > 0 && len(b) > 0 {
		if bytes.Compare(a[0].End.Key, b[0].End.Key) > 0 {
			a, b = b, a
		}
		common := a[0]
		if bytes.Compare(b[0].Start.Key, common.Start.Key) > 0 {
			common.Start = b[0].Start
		}
		if !common.IsEmpty() {
			dst = append(dst, common)
		}
		a = a[1:]
	}
	return dst
}
