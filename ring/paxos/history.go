package paxos

import (
	"slices"

	"github.com/cassd/cassd/internal/packed"
)

// maxOrigins is how many chosen updates a history recalls.
const maxOrigins = 64

// History names the updates that were lately chosen for a partition, so that a proposer whose round was cut short can learn
// whether another round finished its update. Each proposal carries it to a quorum, so a quorum's merged histories lack nothing.
// It is immutable.
type History struct {
	// Origins are in ascending order.
	Origins []Ballot
	// Of the updates with an origin above Forgotten and up to Through, those in Origins are all that will ever be chosen.
	Forgotten, Through Ballot
}

// Fate is what has become of a proposed update.
type Fate uint8

// The fates.
const (
	Undecided Fate = iota
	Chosen
	Outranked // it never will be chosen
	Forgotten
)

// FateOf says what the history knows of the update with that origin.
func (h History) FateOf(origin Ballot) Fate {
	switch {
	case slices.Contains(h.Origins, origin):
		return Chosen
	case origin <= h.Forgotten:
		return Forgotten
	case origin <= h.Through:
		return Outranked
	}
	return Undecided
}

// Merge returns what the two know together.
func (h History) Merge(other History) History {
	merged := History{Origins: h.Origins, Forgotten: max(h.Forgotten, other.Forgotten), Through: max(h.Through, other.Through)}
	if len(other.Origins) > 0 {
		merged.Origins = slices.Concat(h.Origins, other.Origins)
		slices.Sort(merged.Origins)
		merged.Origins = slices.Compact(merged.Origins)
	}
	for len(merged.Origins) > maxOrigins || len(merged.Origins) > 0 && merged.Origins[0] < merged.Forgotten {
		merged.Forgotten, merged.Origins = max(merged.Forgotten, merged.Origins[0]), merged.Origins[1:]
	}
	return merged
}

// Whole is for the history of a quorum that has promised, and has nothing unfinished. That lacks no chosen update, and an
// update is never chosen after one with a later origin.
func (h History) Whole() History {
	if len(h.Origins) > 0 {
		h.Through = max(h.Through, h.Origins[len(h.Origins)-1])
	}
	return h
}

// Append appends the history's stored form.
//
//	| Forgotten (8) | Through (8) | count (varint) | each origin less the one before it (varint) ... |
func (h History) Append(dst []byte) []byte {
	dst = packed.AppendUint(packed.AppendFixed(packed.AppendFixed(dst, h.Forgotten), h.Through), uint64(len(h.Origins)))
	var previous Ballot
	for _, origin := range h.Origins {
		dst, previous = packed.AppendUint(dst, uint64(origin-previous)), origin
	}
	return dst
}

// ParseHistory is the inverse of Append.
func ParseHistory(r *packed.Reader) History {
	h, count := History{Forgotten: Ballot(r.Fixed()), Through: Ballot(r.Fixed())}, r.Uint()
	if count > maxOrigins {
		r.Fail()
		return History{}
	}
	var origin Ballot
	for range count {
		origin += Ballot(r.Uint())
		h.Origins = append(h.Origins, origin)
	}
	return h
}
