package datacopy

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// verdict says how the target's row, or one of its columns, stands to the source's. The zero value says that they agree.
type verdict struct {
	// missing says that the target has nothing where the source has a value, and stale that it has what a write would replace.
	// An element that differs and shows no write time counts as missing: it is written over, and what outlasts that is later.
	missing, stale bool
	// later says that the target has a later write, which wins.
	later bool
	// obstacle says why the two would differ, with no later write, whatever the copy wrote.
	obstacle string
}

func (v verdict) isLacking() bool { return v.missing || v.stale }

func (v verdict) and(other verdict) verdict {
	return verdict{v.missing || other.missing, v.stale || other.stale, v.later || other.later, cmp.Or(v.obstacle, other.obstacle)}
}

func obstaclef(format string, args ...any) verdict {
	return verdict{obstacle: fmt.Sprintf(format, args...)}
}

// judge applies the rule by which a server merges two versions of a row. The same verdict serves before a write, to
// foresee its outcome, and after it, to check that.
type judge struct {
	table *table
	// dropped is that of the target's table.
	dropped           map[string]clock.Micros
	counterTime       clock.Micros
	overwriteCounters bool
}

func (j *job) newJudge(both *sides, saved *resumeFile) *judge {
	return &judge{table: both.table, dropped: both.to.own.dropped, counterTime: saved.CounterTime, overwriteCounters: j.OverwriteCounters}
}

// row returns the verdict on a whole row, and that on its lists and counters alone.
func (j *judge) row(p *pair) (whole, fragile verdict) {
	// What is about to expire may be gone from the side that was read later.
	at := now() + expiryTolerance
	for i, c := range j.table.columnsOf(p.row()) {
		ours, theirs := p.ours.cell(i), p.theirs.cell(i)
		var v verdict
		switch {
		case ours.value == nil && theirs.value == nil:
		case c.isCounter():
			v = j.counter(p, c, ours, theirs)
		case c.isList() && ours.value != nil:
			v = p.judgeList(c, ours, theirs)
		default:
			v = p.judgeElements(c, ours.parts(), theirs.parts(), at)
		}
		if until, found := j.dropped[c.name]; found && v.isLacking() && slices.ContainsFunc(ours.parts(), writtenBy(until)) {
			v = obstaclef("the target would discard the value of %s, which is older than the drop of a column of that name there; "+
				"drop the target's table, and the copy makes it anew", c.name)
		}
		if c.isCounter() || c.isList() {
			fragile = fragile.and(v)
		}
		whole = whole.and(v)
	}
	if !whole.later {
		whole = whole.and(p.judgeMarker(j.table, at))
	}
	return whole, fragile
}

// losesTie reports whether a part of the row is hidden by a deletion of its own write time. A collection's deletions prove
// nothing, since an assignment dates its deletion a microsecond back.
func (j *judge) losesTie(p *pair, theirs deletions) bool {
	for i, c := range j.table.columnsOf(p.ours) {
		ours := p.ours.cells[i]
		if ours.value != nil && p.theirs.cell(i).value == nil && !c.multiCell && theirs.of(c) == ours.written {
			return true
		}
	}
	return p.theirs == nil && p.ours.marker.shown && theirs.ofRow() == p.ours.lastWrite()
}

func writtenBy(until clock.Micros) func(element) bool {
	return func(e element) bool { return e.written <= until }
}

func (j *judge) counter(p *pair, c *column, ours, theirs cell) verdict {
	isOwn := j.overwriteCounters || theirs.written == j.counterTime
	switch {
	case bytes.Equal(ours.value, theirs.value):
		return verdict{}
	case theirs.value == nil && p.theirDeletions.of(c) == math.MaxInt64:
		return deletedCounter(c.name)
	case theirs.value == nil:
		return verdict{missing: true}
	case ours.value == nil && theirs.written > p.ourDeletions.of(c) && (p.ours == nil || j.overwriteCounters):
		return verdict{later: true} // The source has nothing to put in its place.
	case isOwn:
		return verdict{stale: true}
	}
	return obstaclef("the counter %s is %s on the target and %s on the source; --overwrite-counters replaces the target's",
		c.name, value.Bigint.Literal(theirs.value), value.Bigint.Literal(ours.value))
}

func deletedCounter(name string) verdict {
	return obstaclef("the target discards the counter %s, since one that has been deleted never counts again; TRUNCATE the target's table",
		name)
}

// judgeList takes a list as a whole, since its elements have no keys by which to match them.
func (p *pair) judgeList(c *column, ours, theirs cell) verdict {
	_, newest := writeTimes(ours.elements)
	_, theirNewest := writeTimes(theirs.elements)
	for at := now() + 2*expiryTolerance; at >= now()-1; at-- {
		if differingAspect(c, ours.liveAt(at), theirs.liveAt(at)) == "" && (theirs.value != nil || len(ours.liveAt(now())) == 0) {
			return verdict{}
		}
	}
	if max(theirNewest, p.theirDeletions.of(c)) > max(newest, p.ourDeletions.of(c)) {
		return verdict{later: true}
	}
	return verdict{missing: theirs.value == nil, stale: theirs.value != nil}
}

// restamp moves a list to just after its latest write. A deletion just before that then hides every earlier attempt at
// it, whenever one arrives: no write at the source's own time could, since a deletion that hid the one would hide both.
func (c *cell) restamp() {
	_, newest := writeTimes(c.elements)
	for i := range c.elements {
		c.elements[i].written = newest + 1
	}
	c.restamped = true
}

// isRestamped reports whether the target's list has the write times that a copy's later attempts give.
func isRestamped(ours, theirs []element) bool {
	_, newest := writeTimes(ours)
	first, last := writeTimes(theirs)
	return first == last && first > newest && first-maxAttempts <= newest
}

func (p *pair) judgeElements(c *column, ours, theirs []element, at clock.Seconds) (v verdict) {
	theirsByKey := byKey(c, theirs)
	for _, e := range ours {
		switch their, found := theirsByKey[identity(c, e)]; {
		case !found:
			v.missing = v.missing || e.expires > at
		case bytes.Equal(e.value, their.value) &&
			(their.written == noTime || e.written == their.written && expireTogether(e.expires, their.expires)):
		case their.written == noTime:
			v.missing = true
		case their.written > e.written:
			v.later = true
		case cmp.Or(comparePrecedence(e.stamp, their.stamp), bytes.Compare(e.value, their.value)) > 0:
			v.stale = true
		default:
			return obstaclef("the target has another %s of the very same write time, and would keep it; "+
				"write it again on the source", c.name)
		}
	}
	oldest, _ := writeTimes(ours)
	for _, e := range leftovers(c, ours, theirs) {
		switch until := p.ourDeletions.of(c); {
		case e.expires <= at:
		case until != noTime && e.written <= until, len(ours) > 0 && e.written < oldest:
			v = v.and(verdict{missing: e.written == noTime, stale: e.written != noTime})
		case p.ours == nil || e.written > p.ours.lastWrite():
			v.later = true
		default:
			return obstaclef("the target would keep a value in %s that the source lacks, and that is not known to be later than its row; "+
				"delete it there, or TRUNCATE the target's table", c.name)
		}
	}
	return v
}

// comparePrecedence says which of two versions wins: the later write, then the one with a TTL, then the later expiry.
func comparePrecedence(a, b stamp) int {
	rank := func(s stamp) clock.Seconds {
		if s.expires == never {
			return 0
		}
		return s.expires
	}
	return cmp.Or(cmp.Compare(a.written, b.written), cmp.Compare(rank(a), rank(b)))
}

// identity is the same for keys that a server takes for one, such as 1.5 and 1.50.
func identity(c *column, e element) string {
	if c.multiCell && (c.typ.Kind == value.KindSet || c.typ.Kind == value.KindMap) {
		return string(c.typ.Key().AppendOrdered(nil, e.key))
	}
	return string(e.key)
}

func byKey(c *column, elements []element) map[string]element {
	found := make(map[string]element, len(elements))
	for _, e := range elements {
		found[identity(c, e)] = e
	}
	return found
}

// leftovers returns the target's elements that the source has no version of. A list has some only if the source's is null.
func leftovers(c *column, ours, theirs []element) (left []element) {
	oursByKey := byKey(c, ours)
	for _, e := range theirs {
		if _, found := oursByKey[identity(c, e)]; !found {
			left = append(left, e)
		}
	}
	return left
}

// judgeMarker asks only whether the row would end at another time.
func (p *pair) judgeMarker(t *table, at clock.Seconds) verdict {
	if p.theirs == nil {
		return verdict{missing: p.ours.marker.present && p.ours.ends > at}
	}
	theirs, deleted := p.theirs.marker, p.ourDeletions.ofMarker(t)
	isDeleted := deleted != noTime && theirs.present && theirs.written <= deleted
	if p.ours == nil {
		return verdict{stale: isDeleted, later: !isDeleted && theirs.present}
	}
	if expireTogether(max(p.ours.ends, at), max(p.theirs.ends, at)) {
		return verdict{}
	}
	ours, isSeen := p.ours.marker, theirs.present && (theirs.shown || p.theirs.ends > p.theirs.lastExpiry())
	switch {
	case !isSeen || isDeleted || ours.present && comparePrecedence(ours.stamp, theirs.stamp) > 0:
		return verdict{missing: true}
	case theirs.written > p.ours.lastWrite() || ours.shown && ours.present && theirs.written > ours.written:
		return verdict{later: true}
	case expireTogether(max(p.ours.lastExpiry(), theirs.expires), p.ours.ends):
		return verdict{missing: true} // It is the cells that end at other times.
	}
	return obstaclef("an earlier INSERT on the target would make the row end at another time than on the source; " +
		"TRUNCATE the target's table")
}
