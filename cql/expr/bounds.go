package expr

import (
	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

const (
	// smallBytes is the most that a cheap call takes or gives. Only those are computed while planning, which has no
	// deadline, and only the others look at the request's.
	smallBytes = 256
	// maxComputedBytes bounds what a request's terms make and its aggregates keep, all of which it may hold at once.
	maxComputedBytes = 256 << 20
)

// callBounded calls a function, unless the request's time is up, and refuses a result that is too large.
func callBounded(r *request.Request, f *function.Function, arguments [][]byte) ([]byte, error) {
	if value.TotalSize(arguments) > smallBytes {
		if err := r.Context.Err(); err != nil {
			return nil, err
		}
	}
	v, err := f.Call(r, arguments)
	if err == nil {
		err = value.CheckSize(len(v))
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// charge counts bytes against a request. While planning there is none.
func charge(r *request.Request, bytes int) error {
	if r == nil {
		return nil
	}
	r.Work.BytesComputed += bytes
	if r.Work.BytesComputed > maxComputedBytes {
		return failure.Invalidf("A request's functions, literals and aggregates may compute at most %d MiB",
			maxComputedBytes>>20)
	}
	return nil
}
