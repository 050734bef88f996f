package measure

import (
	"sync/atomic"

	"github.com/cassd/cassd/internal/failure"
)

// Access is the way in which a statement reaches stored rows.
type Access uint8

// The kinds of access. OtherAccess covers schema statements, system tables and what a proxy passes on.
const (
	OtherAccess Access = iota
	KeyRead
	RangeRead
	SerialRead
	PlainWrite
	ConditionalWrite
	accesses
)

// Requests is what clients have asked since the node started. The zero value is empty. It is safe for concurrent use.
type Requests struct {
	// Nanos holds the running time of each statement or batch that got past planning.
	Nanos [accesses]Histogram

	errors [failure.Kinds]atomic.Int64
}

// Statements returns the running times of all kinds together.
func (r *Requests) Statements() *Distribution {
	all := new(Distribution)
	for access := range r.Nanos {
		part := r.Nanos[access].Read()
		all.Count += part.Count
		all.Sum += part.Sum
		for i, count := range part.counts {
			all.counts[i] += count
		}
	}
	return all
}

// AddError counts an error that a client is told of.
func (r *Requests) AddError(err error) { r.errors[failure.From(err).Kind].Add(1) }

// Errors returns how many errors of a kind there have been.
func (r *Requests) Errors(kind failure.Kind) int64 { return r.errors[kind].Load() }
