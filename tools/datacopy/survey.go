package datacopy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxNamedObstacles bounds the lines of a refusal.
const maxNamedObstacles = 100

// finding is what the survey learnt of a table. The zero value is that of one which the target lacked.
type finding struct {
	existed, hadRows bool
	// quietAt is when the last writes of an earlier copy, which may have been killed a moment ago, will have arrived.
	quietAt time.Time
}

type findings map[*table]finding

// surveyor collects the obstacles of a whole copy. It is safe for concurrent use.
type surveyor struct {
	*job
	saved *resumeFile

	mutex     sync.Mutex
	obstacles int64
	first     string
}

// survey names what the copy cannot carry, and writes nothing.
func (j *job) survey(ctx context.Context, chosen []*definition, present catalog, saved *resumeFile) (findings, error) {
	if j.SchemaOnly {
		return nil, nil
	}
	s, found := &surveyor{job: j, saved: saved}, findings{}
	for _, t := range tablesOf(chosen) {
		theirs := present.find(t.definition)
		if theirs == nil {
			continue
		}
		one, err := s.surveyTable(ctx, j.newSides(ctx, t, theirs.table))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
		found[t] = one
	}
	if s.obstacles > 0 {
		return nil, fmt.Errorf("nothing was written, since %s cannot be copied, such as %s",
			counted(s.obstacles, "row"), printable(s.first))
	}
	if !j.source.showsMarkers {
		j.report.notef("The source does not show which rows were made by INSERT. Each is copied as if it was, " +
			"so one that UPDATE made stays on the target if its last value is deleted there.")
	}
	if !j.source.showsMarkers && slices.ContainsFunc(tablesOf(chosen), func(t *table) bool { return found[t].hadRows }) {
		j.report.notef("The source does not show its deletions, so the target keeps the rows that the source lacks, " +
			"and the values that are later than all that the source has in their row.")
	}
	return found, nil
}

func (s *surveyor) surveyTable(ctx context.Context, both *sides) (finding, error) {
	t, progress, judge := both.table, s.saved.Tables[both.table.String()], s.newJudge(both, s.saved)
	hasRows, err := s.findRows(ctx, both.to, progress)
	hasDropped := slices.ContainsFunc(t.columns, func(c *column) bool {
		_, wasDropped := judge.dropped[c.name]
		return wasDropped
	})
	// Where the target has no row, only a dropped column or a deleted counter can stand in the way.
	needsAll := hasDropped || t.hasCounters() && s.target.showsMarkers
	wasBegun := hasRows || progress != nil
	if err != nil || !wasBegun && !needsAll {
		return finding{existed: true}, err
	}
	var lacks atomic.Bool
	onBothSides := func(p *pair) bool { return p.ours != nil && p.theirs != nil }
	meter := s.report.measure(t, "checked", 0)
	err = s.eachRange(ctx, func(ctx context.Context, i int, tokens span) error {
		left := tokens
		if !hasDropped { // A drop takes with it what an earlier run has copied.
			left = progress.remainder(i, tokens)
		}
		walk := both.walk(left)
		for {
			pairs, err := walk.next(ctx)
			if err == nil {
				err = cmp.Or(s.admitAll(ctx, pairs), walk.findEnds(ctx, pairs, onBothSides),
					walk.findDeletions(ctx, pairs, func(p *pair) bool { return onBothSides(p) || t.hasCounters() }))
			}
			if err != nil {
				return err
			}
			for _, p := range pairs {
				whole, fragile := judge.row(p)
				s.note(t, p, whole.obstacle)
				lacks.CompareAndSwap(false, fragile.isLacking())
			}
			meter.advance(countRows(pairs), 0)
			if walk.target.isDone() && (walk.source.isDone() || !needsAll) {
				lacks.CompareAndSwap(false, t.isFragile() && !walk.source.isDone())
				meter.advance(0, s.share(tokens.after, tokens.through))
				return nil
			}
		}
	})
	meter.stop(err == nil)
	found := finding{existed: true, hadRows: hasRows}
	if wasBegun && lacks.Load() {
		found.quietAt = s.started.Add(s.briefSettle())
		if !s.target.alone { // Hints set out only once their node is back, which the survey has just shown.
			found.quietAt = time.Now().Add(s.Settle)
		}
	}
	return found, err
}

// findRows reports whether the target has any. A range in which it has none is begun afresh, for the table may have been
// truncated since its progress was saved.
func (s *surveyor) findRows(ctx context.Context, target *reader, saved *tableProgress) (bool, error) {
	var hasRows atomic.Bool
	err := s.eachRange(ctx, func(ctx context.Context, i int, tokens span) error {
		if hasRows.Load() && saved == nil {
			return nil
		}
		more, err := target.open(tokens).fill(ctx)
		hasRows.CompareAndSwap(false, more)
		if err == nil && !more && saved != nil {
			saved.forget(i)
		}
		return err
	})
	return hasRows.Load(), err
}

func (s *surveyor) note(t *table, p *pair, obstacle string) {
	if obstacle == "" {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.obstacles++
	if s.obstacles <= maxNamedObstacles {
		line := fmt.Sprintf("%s %s: %s", t, t.nameRow(p.row()), obstacle)
		s.first = cmp.Or(s.first, line)
		s.report.notef("Cannot copy %s.", line)
	}
}
