package datacopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/protocol"
)

// delivery is a row on its way to the target.
type delivery struct {
	*pair
	// found is the target's row before the first attempt.
	found    *row
	attempts int
	// acknowledged and doubt are the outcome of the latest attempt. With neither, the row is still to be sent.
	acknowledged bool
	doubt        *doubtError
}

// deliver writes rows until the target is known to have them.
//
// A write of a list or a counter whose outcome is unknown is never sent again, for it may yet arrive, even hours later
// from a hint. It is waited for. If it stays away, a list is written in a way that hides it, and a counter, which no hint
// adds twice, is read from every replica and topped up.
func (r *rangeCopy) deliver(ctx context.Context, pairs []*pair) error {
	var pending []*delivery
	for _, p := range pairs {
		if p.theirs != nil {
			// The target may have been written to since the survey.
			if whole, _ := r.judge.row(p); whole.obstacle != "" {
				return r.cannotCopy(p, whole.obstacle)
			}
		}
		pending = append(pending, &delivery{pair: p, found: p.theirs})
	}
	level, next := r.to.level, r.readBackFrom
	for len(pending) > 0 {
		doubt, err := r.write(ctx, pending)
		if err != nil || doubt == nil && !r.existed {
			return err
		}
		if doubt != nil {
			r.report.retrying(r.target.blame(doubt))
			if r.table.hasCounters() && r.to.isReplicated() {
				level = protocol.All // The replica that led the write may be the only one that has it.
			}
		}
		next, err = r.awaitArrival(ctx, pairs, pending, level)
		if err != nil {
			return err
		}
		if err := r.checkDeletions(ctx, pending); err != nil {
			return err
		}
		pending, err = r.sift(pending)
		if err != nil {
			return err
		}
	}
	r.readBackFrom = next
	return nil
}

func (r *rangeCopy) cannotCopy(p *pair, obstacle string) error {
	return fmt.Errorf("cannot copy %s: %s", printable(r.table.nameRow(p.row())), obstacle)
}

// write sends batches side by side, and begins none after the first doubt, which it returns. All the writes of one row go
// to one sender, which keeps their order.
func (r *rangeCopy) write(ctx context.Context, pending []*delivery) (*doubtError, error) {
	group, ctx := requestGroup(ctx)
	readAt := r.walk.source.readAt
	var firstDoubt atomic.Pointer[doubtError]
	isStopped := func() bool { return firstDoubt.Load() != nil }
	send := func(rows []*delivery, writes []write) {
		group.Go(func() error {
			if isStopped() {
				return nil
			}
			err := r.sender.send(ctx, writes, readAt)
			doubt, isDoubtful := errors.AsType[doubtError](err)
			for _, d := range rows {
				d.attempts++
				d.acknowledged = err == nil
				if isDoubtful {
					d.doubt = &doubt
				}
			}
			if isDoubtful {
				firstDoubt.CompareAndSwap(nil, &doubt)
				err = nil
			}
			return err
		})
	}
	var writes []write
	start := 0
	for i, d := range pending {
		if isStopped() {
			break
		}
		if err := r.admit(ctx, d.pair); err != nil {
			return nil, cmp.Or(group.Wait(), err)
		}
		earlier := len(writes)
		writes = append(writes, r.writer.writesOf(d.pair, readAt)...)
		if earlier > 0 && r.sender.fitting(writes) < len(writes) {
			send(pending[start:i], writes[:earlier])
			start, writes = i, writes[earlier:]
		}
	}
	send(pending[start:], writes)
	err := group.Wait()
	return firstDoubt.Load(), err
}

// awaitArrival reads the rows back until no doubtful write is lacking, or those that are have had their time.
func (r *rangeCopy) awaitArrival(ctx context.Context, pairs []*pair, pending []*delivery, level protocol.Consistency) (position, error) {
	const pollsPerSettle = 25
	next, err := r.readBack(ctx, pairs, level)
	// The time counts from the first answer, since nothing can arrive at a node that stands still.
	answered := time.Now()
	isAwaited := func(d *delivery) bool {
		if d.doubt == nil || time.Since(answered) >= r.patienceFor(d.doubt) {
			return false
		}
		_, fragile := r.judge.row(d.pair)
		return fragile.isLacking()
	}
	for err == nil && slices.ContainsFunc(pending, isAwaited) {
		if err := client.Pause(ctx, r.Settle/pollsPerSettle); err != nil {
			return next, err
		}
		next, err = r.readBack(ctx, pairs, level)
	}
	return next, err
}

func (r *rangeCopy) patienceFor(doubt *doubtError) time.Duration {
	if doubt.wasTurnedDown() || r.target.alone && !r.table.hasCounters() {
		return r.briefSettle()
	}
	return r.Settle
}

// readBack replaces the target's row in each pair, and returns a position that lies before the rows that follow them.
func (r *rangeCopy) readBack(ctx context.Context, pairs []*pair, level protocol.Consistency) (_ position, err error) {
	first, last := pairs[0].row(), pairs[len(pairs)-1].row()
	target := r.to.open(span{first.token - 1, last.token})
	target.level = level
	if from := r.readBackFrom; from.last != nil && from.last.token == first.token {
		target.position = from
	}
	for _, p := range pairs {
		key := p.row()
		p.theirs, err = target.skipTo(ctx, key)
		if err != nil {
			return position{}, err
		}
		if p.ours == nil && p.theirs == nil {
			p.theirs = key.emptied()
		}
	}
	return target.pageStart, r.findTargetEnds(ctx, pairs, target.readAt)
}

// checkDeletions makes sure, where the target shows it, that what hides an acknowledged value is later than that value.
func (r *rangeCopy) checkDeletions(ctx context.Context, pending []*delivery) error {
	group, ctx := requestGroup(ctx)
	for _, d := range pending {
		if !r.to.showsMarkers || !d.acknowledged || d.ours == nil {
			continue
		}
		if whole, _ := r.judge.row(d.pair); !whole.missing {
			continue
		}
		group.Go(func() error {
			hiding, err := r.to.readDeletions(ctx, d.ours, now())
			if err == nil && r.judge.losesTie(d.pair, hiding) {
				return r.cannotCopy(d.pair, "the target has a deletion of the very same write time; write the row again on the source")
			}
			return err
		})
	}
	return group.Wait()
}

// sift returns the rows that must be written again, now that they have been read back.
func (r *rangeCopy) sift(pending []*delivery) (again []*delivery, err error) {
	for _, d := range pending {
		whole, fragile := r.judge.row(d.pair)
		switch {
		case whole.obstacle != "":
			return nil, r.cannotCopy(d.pair, whole.obstacle)
		case d.acknowledged && fragile.missing && r.table.hasCounters():
			return nil, r.cannotCopy(d.pair, deletedCounter(r.missingColumn(d.pair)).obstacle)
		case d.acknowledged && !whole.stale && !r.hasLostList(d):
			r.tally(d.pair, whole)
			continue
		case d.attempts == maxAttempts && d.doubt != nil:
			return nil, r.target.blame(fmt.Errorf("gave up after %d attempts: %w", d.attempts, d.doubt))
		case d.attempts == maxAttempts:
			return nil, r.cannotCopy(d.pair, "the target acknowledges its writes, and still answers otherwise")
		case d.acknowledged || d.doubt != nil && !d.doubt.wasTurnedDown():
			r.restampLists(d.pair)
		}
		d.acknowledged, d.doubt = false, nil
		again = append(again, d)
	}
	return again, nil
}

// hasLostList reports whether a list that the target had has gone with its mending. The deletion that came with a restamped
// list does that, for it hides the source's own write times.
func (r *rangeCopy) hasLostList(d *delivery) bool {
	for i, c := range r.table.columnsOf(d.row()) {
		ours := d.ours.cell(i)
		if c.isList() && ours.value != nil && d.found.cell(i).value != nil && d.judgeList(c, ours, d.theirs.cell(i)).missing {
			return true
		}
	}
	return false
}

func (r *rangeCopy) missingColumn(p *pair) string {
	for i, c := range r.table.columnsOf(p.ours) {
		if p.ours.cells[i].value != nil && p.theirs.cell(i).value == nil {
			return c.name
		}
	}
	return ""
}

// tally takes a value that is missing after an acknowledged write for one that a later deletion hides.
func (r *rangeCopy) tally(p *pair, v verdict) {
	switch {
	case p.ours == nil && v.later && p.theirs.counts:
		r.foreign.Add(1)
	case p.ours != nil && (v.later || v.missing):
		r.superseded.Add(1)
	}
}

func (r *rangeCopy) restampLists(p *pair) {
	for i, c := range r.table.columnsOf(p.row()) {
		if ours := p.ours.cell(i); c.isList() && ours.value != nil && p.judgeList(c, ours, p.theirs.cell(i)).isLacking() {
			p.ours.cells[i].restamp()
			r.restamped.Add(1)
		}
	}
}
