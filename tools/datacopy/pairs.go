package datacopy

import (
	"cmp"
	"context"
	"slices"

	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/clock"
)

// pair is the source's and the target's rows of one key. One of them may be nil.
type pair struct {
	ours, theirs *row
	// Each is nil unless it has been asked for, and its server shows it.
	ourDeletions, theirDeletions deletions
}

func (p *pair) row() *row { return cmp.Or(p.ours, p.theirs) }

func always(*pair) bool { return true }

func countRows(pairs []*pair) (n int64) {
	for _, p := range pairs {
		if p.ours != nil && p.ours.counts {
			n++
		}
	}
	return n
}

// deletions has the write times up to which a row has lost data, as read.DeletionsAlias shows them.
type deletions map[string]clock.Micros

func (d deletions) named(name string) clock.Micros {
	if until, found := d[name]; found {
		return until
	}
	return noTime
}

func (d deletions) ofRow() clock.Micros { return d.named("") }

func (d deletions) ofMarker(t *table) clock.Micros { return d.of(t.partitionKey[0]) }

func (d deletions) of(c *column) clock.Micros { return max(d.ofRow(), d.named(unquote(c.name))) }

// reader has all the ways of reading a side.
type reader struct {
	*scanner
	markers *markerFinder
	// deletionsOf is keyed by whether it asks about static cells.
	deletionsOf map[bool]*statement
}

func (j *job) newReader(s *side) *reader {
	r := &reader{scanner: j.newScanner(s), markers: newMarkerFinder(s), deletionsOf: map[bool]*statement{}}
	for _, static := range []bool{false, true} {
		where := each(s.table.keyOf(static), " = ?", " AND ")
		r.deletionsOf[static] = statementf("SELECT %s FROM %s WHERE %s", deletionsSelector, s.table, where)
	}
	return r
}

func (r *reader) readDeletions(ctx context.Context, of *row, at clock.Seconds) (deletions, error) {
	answer, err := r.ask(ctx, func(ctx context.Context, conn *client.Conn) (*wire.Response, error) {
		return r.deletionsOf[of.static].execute(ctx, conn, r.optionsAt(at, of.key...))
	})
	if err != nil || len(answer) == 0 || answer[0][0] == nil {
		return nil, err
	}
	parts, err := read.DeletionsType.Split(answer[0][0])
	found := deletions{}
	for entry := range slices.Chunk(parts, 2) {
		found[string(entry[0])] = clock.Micros(value.ToInt64(entry[1]))
	}
	return found, err
}

// sides is one table on both servers.
type sides struct {
	table    *table
	from, to *reader
}

func (j *job) newSides(ctx context.Context, t, theirs *table) *sides {
	return &sides{table: t, from: j.newReader(j.source.sideOf(ctx, t, t)), to: j.newReader(j.target.sideOf(ctx, t, theirs))}
}

// walk reads a span on both sides, in step. It fetches a side's next page only when its last has been returned, so it
// never sees what its caller writes to the rows that it has returned.
type walk struct {
	*sides
	source, target *cursor
}

func (s *sides) walk(tokens span) *walk { return &walk{s, s.from.open(tokens), s.to.open(tokens)} }

// next returns the rows as far as both sides' pages reach, and none at the end.
func (w *walk) next(ctx context.Context) (pairs []*pair, err error) {
	for _, c := range []*cursor{w.source, w.target} {
		if _, err := c.fill(ctx); err != nil {
			return nil, err
		}
	}
	for {
		var order int
		switch ours, theirs := w.source.rows, w.target.rows; {
		case len(ours) > 0 && len(theirs) > 0:
			order = w.table.compareRows(&ours[0], &theirs[0])
		case len(ours) > 0 && w.target.ended:
			order = -1
		case len(theirs) > 0 && w.source.ended:
			order = 1
		default:
			return pairs, nil
		}
		p := new(pair)
		if order <= 0 {
			p.ours = w.source.take()
		}
		if order >= 0 {
			p.theirs = w.target.take()
		}
		pairs = append(pairs, p)
	}
}

// findEnds finds the ends of the wanted rows of the source, and those of the target that could differ from them unseen.
func (w *walk) findEnds(ctx context.Context, pairs []*pair, wanted func(*pair) bool) error {
	var ours []*row
	for _, p := range pairs {
		if p.ours != nil && wanted(p) {
			ours = append(ours, p.ours)
		}
	}
	if err := w.from.markers.findEnds(ctx, ours, w.source.readAt); err != nil {
		return err
	}
	return w.findTargetEnds(ctx, pairs, w.target.readAt)
}

func (s *sides) findTargetEnds(ctx context.Context, pairs []*pair, readAt clock.Seconds) error {
	var theirs []*row
	for _, p := range pairs {
		if p.theirs != nil && (p.ours != nil || p.theirs.ends == 0) {
			theirs = append(theirs, p.theirs)
		}
	}
	return s.to.markers.findEnds(ctx, theirs, readAt)
}

// findDeletions asks each side that shows them about the wanted rows, if they differ.
func (w *walk) findDeletions(ctx context.Context, pairs []*pair, wanted func(*pair) bool) error {
	group, ctx := requestGroup(ctx)
	for _, p := range pairs {
		if !wanted(p) || p.theirs != nil && w.table.differenceAt(p.ours, p.theirs, w.source.readAt) == "" {
			continue
		}
		group.Go(func() (err error) {
			if w.to.showsMarkers && p.ours != nil && w.table.isFragile() {
				p.theirDeletions, err = w.to.readDeletions(ctx, p.ours, w.source.readAt)
			}
			if w.from.showsMarkers && (p.theirs != nil || len(p.theirDeletions) > 0) && err == nil {
				p.ourDeletions, err = w.from.readDeletions(ctx, p.row(), w.source.readAt)
			}
			return err
		})
	}
	return group.Wait()
}
