package datacopy

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	maxTTL = clock.Seconds(clock.MaxTTL)
	// lastSecondOf4 is the latest time that Cassandra 4 can be asked about: it takes a later one for a time in 1901, at which
	// nothing has expired. So may 5.0, whose nodes talk to each other as those of 4 did unless they are told otherwise.
	lastSecondOf4 = math.MaxInt32 - 1
)

// markerFinder finds when rows end, on a server that does not show their markers. A request can say what time it is, and a
// row that is still there after its last cell has expired is kept by its marker.
type markerFinder struct {
	*side
	// probeLevel asks one replica. With more, a read in the future could repair one with tombstones for cells that are alive.
	probeLevel protocol.Consistency
	// Each selects primary keys: of one row, of some rows in one partition, and of the partitions between two tokens.
	oneRow, someRows, between *statement

	// Rows of one table tend to end at about the same time, so a search tries the ends of this interval first.
	mutex            sync.Mutex
	earliest, latest clock.Seconds
}

func newMarkerFinder(s *side) *markerFinder {
	t := s.table
	keys := "SELECT " + each(t.primaryKey, "", ", ") + " FROM " + t.String()
	f := &markerFinder{
		side: s, probeLevel: protocol.One, earliest: never,
		oneRow: statementf("%s WHERE %s", keys, each(t.primaryKey, " = ?", " AND ")),
		someRows: statementf("%s WHERE %s AND (%s) IN ?", keys, each(t.partitionKey, " = ?", " AND "),
			each(t.primaryKey[len(t.partitionKey):], "", ", ")),
		between: statementf("%s WHERE %s > ? AND %[2]s < ?", keys, t.token()),
	}
	if !s.own.repairsReads {
		f.probeLevel = s.level
	} else if s.level.IsLocal() {
		f.probeLevel = protocol.LocalOne
	}
	return f
}

// search is what is known of one row's end: the row is there at seen, and not at gone.
type search struct {
	*row
	seen, gone clock.Seconds
}

// findEnds moves the end of each row from that of its last cell to that of its marker, if that is later, and guesses at the
// rest of the marker. The rows are in order, and of about a page.
func (f *markerFinder) findEnds(ctx context.Context, rows []*row, readAt clock.Seconds) error {
	var open []*search
	for _, r := range rows {
		if !r.marker.shown && r.ends != never {
			open = append(open, &search{row: r, seen: max(r.ends-1, readAt), gone: never})
		}
	}
	if len(open) > 0 {
		if err := f.search(ctx, &probe{markerFinder: f, page: rows}, open, readAt); err != nil {
			return err
		}
	}
	for _, r := range rows {
		if !r.marker.shown {
			r.guessMarker(readAt)
		}
	}
	return nil
}

// guessMarker is exact in what decides the row's end. Most rows are made by INSERT, which is their oldest write.
func (r *row) guessMarker(readAt clock.Seconds) {
	r.marker = marker{present: true, stamp: stamp{written: math.MaxInt64, expires: r.ends}}
	for s := range r.stamps {
		r.marker.written = min(r.marker.written, s.written)
	}
	if r.marker.written == math.MaxInt64 {
		r.marker.written = clock.Micros(readAt) * 1e6
	}
}

// search goes in rounds, in each of which the rows that are to be asked about the same time are asked together.
func (f *markerFinder) search(ctx context.Context, p *probe, open []*search, readAt clock.Seconds) error {
	if err := p.alignReplicas(ctx, open, readAt); err != nil {
		return err
	}
	for len(open) > 0 {
		byTime := map[clock.Seconds][]*search{}
		for _, s := range open {
			at := f.nextTime(s, readAt)
			byTime[at] = append(byTime[at], s)
		}
		group, ctx := requestGroup(ctx)
		for at, searches := range byTime {
			p.ask(ctx, group, searches, at, f.probeLevel, func(s *search, isThere bool) {
				if isThere {
					s.seen = at
				} else {
					s.gone = at
				}
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(s *search) bool { return f.conclude(s, readAt) })
	}
	return nil
}

// horizon is the time at which a row that is still there is there for good.
func (f *markerFinder) horizon(readAt clock.Seconds) clock.Seconds {
	if !f.showsElements {
		return min(readAt+maxTTL, lastSecondOf4-f.ahead)
	}
	return readAt + maxTTL
}

func (f *markerFinder) nextTime(s *search, readAt clock.Seconds) clock.Seconds {
	horizon := f.horizon(readAt)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// A server that cannot be asked about a time past 2038 has no expiry there, so its answer is right for what is left by then.
	for _, at := range []clock.Seconds{s.ends, min(horizon, lastSecondOf4-f.ahead), horizon, f.latest, f.earliest - 1} {
		if at > s.seen && at < s.gone {
			return at
		}
	}
	return s.seen + (s.gone-s.seen)/2
}

// conclude sets the row's end, if it is known, and reports whether it is.
func (f *markerFinder) conclude(s *search, readAt clock.Seconds) bool {
	if s.gone-s.seen > 1 && (s.gone != never || s.seen < f.horizon(readAt)) {
		return false
	}
	if s.gone != never && s.gone > s.ends {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.earliest, f.latest = min(f.earliest, s.gone), max(f.latest, s.gone)
	}
	s.ends = max(s.ends, s.gone)
	return true
}
