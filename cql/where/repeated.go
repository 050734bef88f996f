package where

import (
	"bytes"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
)

// SeemsToAdmitRows reports whether Cassandra takes clustering restrictions that admit no row for some that do, and so goes
// on to check the partition key. If an IN names a value twice running, and the range after it starts at a shorter tuple than
// it ends at, Cassandra makes a start too many. Each later start is then paired with the end for a later value.
func (w *Restrictions) SeemsToAdmitRows(r *request.Request) bool {
	last := len(w.sliced) - 1
	if last < 1 || !w.startsShort(r, w.sliced[last]) {
		return false
	}
	named := w.sliced[:last]
	prefixes, err := named.combinations(r)
	if err != nil || len(prefixes) < 2 {
		return false
	}
	// Only the last list of several values can make two neighbours of the product equal.
	for _, x := range slices.Backward(named) {
		values, _ := x.choices(r) // combinations has found no error
		choices := slices.Collect(slices.Chunk(values, len(x.columns)))
		if len(choices) < 2 {
			continue
		}
		distinct := distinctChoices(x.columns, values)
		for i := 1; i < len(choices); i++ {
			hasLater := len(prefixes) > len(distinct) || !sameValues(choices[i], distinct[len(distinct)-1])
			if hasLater && sameValues(choices[i-1], choices[i]) {
				return true
			}
		}
		break
	}
	return false
}

// startsShort reports whether a range over columns of one direction has fewer values at its start than at its end.
func (w *Restrictions) startsShort(r *request.Request, x *restriction) bool {
	descending := x.first().Descending
	isMixed := slices.ContainsFunc(x.columns, func(c *schema.Column) bool { return c.Descending != descending })
	if x.lower == nil || x.upper == nil || isMixed {
		return false
	}
	start, startErr := w.evaluateLimit(r, x, x.lower)
	end, endErr := w.evaluateLimit(r, x, x.upper)
	if descending {
		start, end = end, start
	}
	return startErr == nil && endErr == nil && len(start.values) < len(end.values)
}

func sameValues(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }
