package datacopy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/clock"
)

// expiryTolerance allows for the two servers' clocks, each of which is known to a second.
const expiryTolerance = 2

func (j *job) verify(ctx context.Context, chosen []*definition) error {
	present, err := j.target.catalog(ctx, chosen)
	if err != nil {
		return err
	}
	if j.VerifyOnly {
		if err := cmp.Or(j.checkReleases(chosen), j.checkMasks(ctx, chosen, present)); err != nil {
			return err
		}
	}
	var otherFunctions int64 // which a copy may leave so, since no row depends on them
	for _, d := range chosen {
		switch theirs := present.find(d); {
		case d.isFunction() && theirs == nil:
			j.report.notef("The target lacks %s.", d)
			otherFunctions++
		case d.isFunction() && theirs.create != d.create:
			j.report.notef("The target has another definition of %s.", d)
			otherFunctions++
		case theirs == nil:
			j.report.differencef("%s: missing from the target", d)
		case shapeDifference(d, theirs) != "":
			j.report.differencef("%s: %s", d, shapeDifference(d, theirs))
		case d.kind == kindTable && !j.SchemaOnly && hasSameTypes(d.table, chosen, present):
			if err := j.verifyTable(ctx, d.table, theirs.table); err != nil {
				return fmt.Errorf("%s: %w", d.table, err)
			}
		}
	}
	if j.report.differences > 0 {
		return fmt.Errorf("%w in %s", ErrDifferent, counted(j.report.differences, "place"))
	}
	if otherFunctions > 0 {
		j.report.notef("The rows agree, but the target lacks or has another definition of %s.", counted(otherFunctions, "function"))
	} else {
		j.report.notef("The target agrees with the source.")
	}
	return nil
}

// hasSameTypes reports whether the target's values can be read with the source's user types.
func hasSameTypes(t *table, chosen []*definition, present catalog) bool {
	return !slices.ContainsFunc(chosen, func(d *definition) bool {
		theirs := present.find(d)
		return d.kind == kindType && (theirs == nil || shapeDifference(d, theirs) != "") &&
			slices.ContainsFunc(t.columns, func(c *column) bool { return c.typ.References(d.keyspace, d.name) })
	})
}

func (j *job) verifyTable(ctx context.Context, t, theirs *table) (err error) {
	both, meter := j.newSides(ctx, t, theirs), j.report.measure(t, "compared", 0)
	defer func() { meter.stop(err == nil) }()
	return j.eachRange(ctx, func(ctx context.Context, _ int, tokens span) error {
		walk := both.walk(tokens)
		for reached := tokens.after; ; {
			pairs, err := walk.next(ctx)
			if err != nil {
				return err
			}
			if len(pairs) == 0 {
				meter.advance(0, j.share(reached, tokens.through))
				return nil
			}
			if err := cmp.Or(j.admitAll(ctx, pairs), walk.findEnds(ctx, pairs, always)); err != nil {
				return err
			}
			for _, p := range pairs {
				if difference := t.compare(p.ours, p.theirs, now()); difference != "" {
					j.report.differencef("%s %s: %s", t, t.nameRow(p.row()), difference)
				}
			}
			last := pairs[len(pairs)-1].row().token
			meter.advance(countRows(pairs), j.share(reached, last))
			reached = last
		}
	})
}

func (t *table) nameRow(r *row) string {
	parts := make([]string, len(r.key))
	for i, v := range r.key {
		c := t.primaryKey[i]
		literal := c.typ.Literal(v)
		if len(v) == 0 && literal == "null" {
			literal = "blobAs" + c.declared + "(0x)"
		}
		parts[i] = c.name + " = " + literal
	}
	if r.static {
		return "static cells WHERE " + strings.Join(parts, " AND ")
	}
	return "WHERE " + strings.Join(parts, " AND ")
}

// compare says how two rows of one key differ. The sides were read at different moments, so
// what expires about now may be on one side alone: rows agree if they will at some moment within the tolerance.
func (t *table) compare(ours, theirs *row, at clock.Seconds) (difference string) {
	for moment := at + 2*expiryTolerance; moment >= at; moment-- {
		if difference = t.differenceAt(ours, theirs, moment); difference == "" {
			break
		}
	}
	return difference
}

func (t *table) differenceAt(ours, theirs *row, at clock.Seconds) string {
	switch inSource, inTarget := ours != nil && ours.ends > at, theirs != nil && theirs.ends > at; {
	case !inSource && !inTarget:
		return ""
	case !inTarget:
		return "missing from the target"
	case !inSource:
		return "only in the target"
	}
	var differences []string
	for i, c := range t.columnsOf(ours) {
		if aspect := differingAspect(c, ours.cells[i].liveAt(at), theirs.cells[i].liveAt(at)); aspect != "" {
			differences = append(differences, aspect+" of "+c.name)
		}
	}
	if len(differences) == 0 && !expireTogether(ours.ends, theirs.ends) {
		differences = append(differences, "expiry of the row")
	}
	if len(differences) == 0 && markersDiffer(ours.marker, theirs.marker, at) {
		differences = append(differences, "marker that INSERT leaves")
	}
	if len(differences) == 0 {
		return ""
	}
	return "differs in the " + strings.Join(differences, ", the ")
}

func markersDiffer(ours, theirs marker, at clock.Seconds) bool {
	return ours.shown && theirs.shown && !expireTogether(max(ours.expires, at), max(theirs.expires, at))
}

// liveAt returns what is left of a cell at a time, as elements.
func (c cell) liveAt(at clock.Seconds) []element {
	return slices.DeleteFunc(slices.Clone(c.parts()), func(e element) bool { return e.expires <= at })
}

func differingAspect(c *column, ours, theirs []element) string {
	comparesTimes := !c.isCounter() && (!c.isList() || !isRestamped(ours, theirs))
	switch {
	case !slices.EqualFunc(ours, theirs, func(a, b element) bool { return bytes.Equal(a.key, b.key) && bytes.Equal(a.value, b.value) }):
		return "value"
	case comparesTimes && !slices.EqualFunc(ours, theirs, func(a, b element) bool { return a.written == b.written }):
		return "write time"
	case !slices.EqualFunc(ours, theirs, func(a, b element) bool { return expireTogether(a.expires, b.expires) }):
		return "expiry"
	}
	return ""
}

func expireTogether(a, b clock.Seconds) bool { return max(a, b)-min(a, b) <= expiryTolerance }
