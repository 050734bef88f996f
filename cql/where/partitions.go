package where

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// PartitionKeys appends the distinct partitions that the clause names, in the order of their values. It is not for a
// key range. A key that is not valid is an error, but is appended too, since a guardrail counts it.
func (w *Restrictions) PartitionKeys(r *request.Request, dst []mutation.PartitionKey) ([]mutation.PartitionKey, error) {
	if w.token == nil && !w.partition.has(membership) {
		var buffer [4][]byte
		parts, err := w.partition.appendOnly(r, buffer[:0])
		if err != nil {
			return dst, err
		}
		key, err := mutation.NewPartitionKey(parts)
		return append(dst, key), err
	}
	named, err := w.partition.combinations(r)
	if err != nil {
		return dst, err
	}
	first, last, ok, err := w.tokenRange(r, false)
	if !ok {
		return dst, err
	}
	dst = slices.Grow(dst, len(named))
	for _, parts := range named {
		key, keyErr := mutation.NewPartitionKey(parts)
		err = cmp.Or(err, keyErr)
		if first <= key.Token && key.Token <= last {
			dst = append(dst, key)
		}
	}
	return dst, err
}

// TokenRange returns the first and the last token of a key range, or false if it has none. It never wraps around.
func (w *Restrictions) TokenRange(r *request.Request) (first, last mutation.Token, ok bool, err error) {
	return w.tokenRange(r, true)
}

// tokenRange evaluates the token() relations. On the ring, the least token stands for the ring's start or end. A view's
// empty key has that token, and lies between the two.
func (w *Restrictions) tokenRange(r *request.Request, onRing bool) (first, last mutation.Token, ok bool, err error) {
	first, last, ok = mutation.MinToken, mutation.MaxToken, true
	if w.token == nil {
		return first, last, ok, nil
	}
	lower, upper := w.token.lower, w.token.upper
	if w.token.form == equality {
		lower = &comparison{w.token.operands[0], schema.GreaterOrEqual}
		upper = lower
	}
	if lower != nil {
		if first, err = evaluateToken(r, lower); err != nil {
			return 0, 0, false, err
		}
		if !lower.inclusive() && (first != mutation.MinToken || !onRing) {
			first, ok = first+1, first != mutation.MaxToken
		}
	}
	if upper != nil {
		switch last, err = evaluateToken(r, upper); {
		case err != nil:
			return 0, 0, false, err
		case last == mutation.MinToken && onRing:
			last = mutation.MaxToken
		case !upper.inclusive():
			last, ok = last-1, ok && last != mutation.MinToken
		}
	}
	return first, last, ok && first <= last, nil
}

func evaluateToken(r *request.Request, end *comparison) (mutation.Token, error) {
	v, err := end.terms[0].Evaluate(r)
	switch {
	case err != nil:
		return 0, err
	case value.IsUnset(v):
		return 0, failure.Invalidf("Invalid unset value for the partition key token")
	case len(v) == 0:
		return 0, failure.Invalidf("Invalid null token value")
	}
	return mutation.Token(value.ToInt64(v)), nil
}
