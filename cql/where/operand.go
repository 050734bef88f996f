package where

import (
	"slices"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// The bounds on the keys that IN lists multiply out to, for the partition key and for the clustering columns each.
const (
	maxCombinations     = 250_000
	maxCombinationBytes = 64 << 20
)

// operand gives one value for each column: from a term each, or from one marker that holds a tuple.
type operand struct {
	terms []expr.Term
	tuple *packed
}

// packed is a marker that holds several values. It is not read as a term, because a null among them has its own error.
type packed struct {
	marker int
	resultset.Column
}

func bindPacked(scope *request.Scope, marker *syntax.Marker, receiver resultset.Column) (*packed, error) {
	_, err := expr.Bind(scope, marker, receiver)
	return &packed{marker: marker.Index, Column: receiver}, err
}

// unpack returns the valid parts of a list or a tuple. Some may be null.
func unpack(t *value.Type, v []byte) ([][]byte, error) {
	parts, err := t.Split(v)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = t.Part(i).Validate(parts[i])
	}
	return parts, err
}

// appendOperand appends an operand's values, which may be null or, unless they are in a tuple, unset.
func (x *restriction) appendOperand(r *request.Request, dst [][]byte, o *operand) ([][]byte, error) {
	if o.tuple != nil {
		bound := r.Values[o.tuple.marker]
		if value.IsUnset(bound) {
			return nil, failure.Invalidf("Invalid unset value for tuple %s", o.tuple.Name)
		}
		parts, err := unpack(o.tuple.Type, bound)
		return append(dst, parts...), err
	}
	for i, term := range o.terms {
		v, err := term.Evaluate(r)
		if err != nil {
			return nil, err
		}
		if x.tuple && value.IsUnset(v) {
			return nil, failure.Invalidf("Invalid unset value for tuple field number %d", i)
		}
		dst = append(dst, v)
	}
	return dst, nil
}

// choices returns the values of each operand of = or IN, one operand after another.
func (x *restriction) choices(r *request.Request) (dst [][]byte, err error) {
	if x.list != nil {
		return x.appendList(dst, r.Values[x.list.marker])
	}
	for i := 0; i < len(x.operands) && err == nil; i++ {
		dst, err = x.appendOperand(r, dst, &x.operands[i])
	}
	return dst, err
}

func (x *restriction) appendList(dst [][]byte, list []byte) ([][]byte, error) {
	switch {
	case value.IsUnset(list) && x.tuple:
		return nil, failure.Invalidf("Invalid unset value for %s", x.list.Name)
	case value.IsUnset(list):
		return nil, failure.Invalidf("Invalid unset value for column %s", x.first().Name)
	case list == nil && x.tuple:
		return nil, failure.Invalidf("Invalid null value for IN restriction")
	case list == nil:
		return nil, failure.Invalidf("Invalid null value for column %s", x.first().Name)
	case len(list) == 0:
		return nil, failure.Invalidf("Not enough bytes to read a list")
	}
	elements, err := unpack(x.list.Type, list)
	if err != nil {
		return nil, err
	}
	for _, element := range elements {
		if !x.tuple {
			dst = append(dst, x.first().Type.Normalize(element))
			continue
		}
		parts, err := unpack(x.list.Type.Elem(), element)
		if err != nil {
			return nil, err
		}
		dst = append(dst, parts...)
	}
	return dst, nil
}

// checkKeyValues refuses null and unset among values that are to locate rows.
func (x *restriction) checkKeyValues(values [][]byte) error {
	for i, v := range values {
		if v != nil && !value.IsUnset(v) {
			continue
		}
		name := x.columns[i%len(x.columns)].Name
		switch {
		case v != nil:
			return failure.Invalidf("Invalid unset value for column %s", name)
		case x.tuple && x.form == equality:
			return failure.Invalidf("Invalid null value for column %s", name)
		case x.tuple && x.form == membership:
			return failure.Invalidf("Invalid null value in condition for columns: [%s]", joinNames(x.columns, ", "))
		}
		return failure.Invalidf("Invalid null value in condition for column %s", name)
	}
	return nil
}

// appendOnly appends the one key, or prefix of a key, that a set of equalities names.
func (s *restrictionSet) appendOnly(r *request.Request, dst [][]byte) (_ [][]byte, err error) {
	for _, x := range *s {
		start := len(dst)
		if dst, err = x.appendOperand(r, dst, &x.operands[0]); err != nil {
			return nil, err
		}
		if err = x.checkKeyValues(dst[start:]); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// combinations returns every distinct key, or prefix of a key, that a set of = and IN names, in the columns' order.
func (s *restrictionSet) combinations(r *request.Request) ([][][]byte, error) {
	lists := make([][][][]byte, len(*s))
	count, size := 1.0, 0.0 // floats cannot overflow; size is that of the average key
	// Cassandra takes an empty value in an IN of tuples for an unset one, and blames the next single column.
	seemsUnset := false
	for i, x := range *s {
		values, err := x.choices(r)
		if err == nil {
			err = x.checkKeyValues(values)
		}
		if err == nil && seemsUnset && !x.tuple {
			err = failure.Invalidf("Invalid unset value for column %s: Cassandra takes the empty value in the IN before it for one",
				x.first().Name)
		}
		seemsUnset = seemsUnset || x.tuple && x.form == membership &&
			slices.ContainsFunc(values, func(v []byte) bool { return len(v) == 0 })
		if err != nil || len(values) == 0 {
			return nil, err
		}
		lists[i] = distinctChoices(x.columns, values)
		count *= float64(len(lists[i]))
		size += float64(value.TotalSize(values)*len(x.columns)) / float64(len(values))
	}
	if count > maxCombinations || count*size > maxCombinationBytes {
		return nil, tooManyKeys(*s)
	}
	return product(lists, int(count), len(s.columns())), nil
}

func tooManyKeys(set restrictionSet) error {
	return failure.Invalidf("The IN restrictions on %s name too many keys: the limit is %d keys and %d MiB in all",
		joinNames(set.columns(), ", "), maxCombinations, maxCombinationBytes>>20)
}

func product(lists [][][][]byte, count, width int) [][][]byte {
	keys, values := make([][][]byte, count), make([][]byte, 0, count*width)
	for i := range keys {
		stride := count
		for _, list := range lists {
			stride /= len(list)
			values = append(values, list[i/stride%len(list)]...)
		}
		keys[i] = slices.Clip(values[i*width:])
	}
	return keys
}

func distinctChoices(columns []*schema.Column, values [][]byte) [][][]byte {
	compare := func(a, b [][]byte) int {
		for i, column := range columns {
			if order := column.Type.Compare(a[i], b[i]); order != 0 && column.Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	}
	choices := slices.SortedStableFunc(slices.Chunk(values, len(columns)), compare)
	return slices.CompactFunc(choices, func(a, b [][]byte) bool { return compare(a, b) == 0 })
}
