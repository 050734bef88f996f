package datacopy

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/frontend/client"
)

// tableCopy copies the rows of one table.
type tableCopy struct {
	*job
	*sides
	finding
	judge    *judge
	writer   *writer
	sender   *sender
	progress *tableProgress
	meter    *meter
	// superseded counts the rows in which a later write or deletion on the target wins, and foreign those that only it has.
	superseded, foreign atomic.Int64
	restamped           atomic.Int64
}

func (j *job) copyTable(ctx context.Context, both *sides, found finding, saved *resumeFile) (err error) {
	t := both.table
	if wait := time.Until(found.quietAt); wait > 0 {
		j.report.notef("%s: waiting %.0f s for any write of an earlier copy that is still on its way.", t, wait.Seconds())
		if err := client.Pause(ctx, wait); err != nil {
			return err
		}
	}
	progress := saved.Tables[t.String()]
	c := &tableCopy{
		job: j, sides: both, finding: found, judge: j.newJudge(both, saved), writer: newWriter(t),
		sender: newSender(both.to.side, saved.CounterTime), progress: progress, meter: j.report.measure(t, "copied", progress.Rows),
	}
	for i, tokens := range ranges(j.Sample) {
		c.meter.advance(0, j.share(tokens.after, progress.remainder(i, tokens).after))
	}
	err = j.eachRange(ctx, c.copyRange)
	c.meter.stop(err == nil)
	if n := c.superseded.Load(); n > 0 {
		j.report.notef("%s: a later write or deletion on the target wins in %s.", t, counted(n, "row"))
	}
	if n := c.restamped.Load(); n > 0 {
		j.report.notef("%s: %s had to be written again, with a write time that is a microsecond later.", t, counted(n, "list"))
	}
	if n := c.foreign.Load(); n > 0 {
		j.report.notef("%s: the target keeps %s that the source lacks.", t, counted(n, "row"))
	}
	return err
}

// rangeCopy copies what is left of one range.
type rangeCopy struct {
	*tableCopy
	walk *walk
	// readBackFrom lies before the rows in hand. It saves reading a wide partition from its start for each page.
	readBackFrom position
}

func (c *tableCopy) copyRange(ctx context.Context, i int, tokens span) error {
	tokens = c.progress.remainder(i, tokens)
	r := &rangeCopy{tableCopy: c, walk: c.walk(tokens)}
	if !c.hadRows && !c.table.isFragile() {
		r.walk.target.ended = true
	}
	var unsaved int64 // the rows written since progress was noted
	finishThrough := func(token, rowsBeyond int64) {
		c.progress.advance(i, token, unsaved-rowsBeyond)
		c.meter.advance(0, c.share(tokens.after, token))
		tokens.after, unsaved = token, rowsBeyond
	}
	for {
		pairs, err := r.walk.next(ctx)
		if err != nil {
			return err
		}
		if len(pairs) == 0 {
			finishThrough(tokens.through, 0)
			return nil
		}
		if err := cmp.Or(r.walk.findEnds(ctx, pairs, always), r.walk.findDeletions(ctx, pairs, c.needsDeletions)); err != nil {
			return err
		}
		if err := r.deliver(ctx, pairs); err != nil {
			return err
		}
		rows := countRows(pairs)
		c.meter.advance(rows, 0)
		unsaved += rows
		// The last partition may go on in the next page.
		last, inLast := pairs[len(pairs)-1].row().token, len(pairs)
		for inLast > 0 && pairs[inLast-1].row().token == last {
			inLast--
		}
		if last-1 > tokens.after {
			finishThrough(last-1, countRows(pairs[inLast:]))
		}
	}
}

// needsDeletions is true also of a row that the target lacks, if it may have gone with the last element of a list.
func (c *tableCopy) needsDeletions(p *pair) bool {
	if p.theirs != nil {
		return true
	}
	for i, column := range c.table.columnsOf(p.ours) {
		if c.existed && column.isList() && p.ours.cells[i].value != nil {
			return true
		}
	}
	return false
}

// admit holds a row back until the rate allows it.
func (j *job) admit(ctx context.Context, p *pair) error {
	if j.limiter == nil || p.ours == nil || !p.ours.counts {
		return context.Cause(ctx)
	}
	return j.limiter.Wait(ctx)
}

func (j *job) admitAll(ctx context.Context, pairs []*pair) error {
	for _, p := range pairs {
		if err := j.admit(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
