// Package datacopy is cassd copy: it carries schema and data from one server to another through CQL alone, and compares
// them. It is a part of the server, not a supported API.
//
// A copy surveys, writes and reads back. The survey reads the tables that the target already has, and refuses what could
// not be made equal, before anything is written. Reading back finds what no survey can see, such as a deleted counter.
//
// Any part of a copy may run again, and all recovery rests on that. A cell is written with its own write time and expiry,
// so a second write changes nothing. Lists and counters have no such write: their tables are read on both sides, in step,
// and only the difference is written. So the resume file saves time, and nothing depends on its being recent.
package datacopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// MaxParallel is the number of token ranges in a table.
const MaxParallel = rangeCount

// ErrDifferent is wrapped by the error of a verifying pass that ran to its end and found differences.
var ErrDifferent = errors.New("the target differs from the source")

// Options describe a copy. Only From and To are needed.
type Options struct {
	From, To Endpoint
	// Keyspaces and Tables choose what to copy; a table is NAME or KEYSPACE.NAME. The default is all but the system's.
	Keyspaces, Tables      []string
	SkipIndexes, SkipViews bool
	// Replication is a CQL map or a factor, for the keyspaces that the copy creates.
	Replication string
	// Sample is the share of the ring to copy, above 0 and up to 1. Zero means 1.
	Sample float64

	// OverwriteCounters makes the target's counters equal to the source's, also those that somebody else has changed.
	OverwriteCounters bool

	SchemaOnly bool
	// Verify compares the two sides after the copy. VerifyOnly compares them and writes nothing.
	Verify, VerifyOnly bool
	ResumeFile         string

	Parallel      int
	RowsPerSecond int
	// Timeout bounds one request. Settle is how long a write that got no answer is given to arrive all the same.
	Timeout, Settle time.Duration

	// Differences gets a line for each difference. Log gets notes and progress, which is redrawn if it is a terminal.
	Differences, Log io.Writer
	LogIsTerminal    bool
}

// The defaults of Options.
const (
	DefaultParallel = 4
	DefaultTimeout  = 30 * time.Second
	// Cassandra stores its hints every 10 seconds, and looks for some to send as often.
	defaultSettle = 25 * time.Second
)

// briefSettle is enough for a write that no hint holds, which Cassandra drops once it has waited 5 seconds at most.
func (o *Options) briefSettle() time.Duration { return o.Settle / 5 }

type job struct {
	Options
	source, target *server
	started        time.Time
	limiter        *rate.Limiter // nil for no limit
	report         *reporter
}

// Run copies, verifies, or does both.
func Run(ctx context.Context, options Options) (err error) {
	j := &job{Options: options, started: time.Now()}
	j.Parallel, j.Sample = cmp.Or(j.Parallel, DefaultParallel), cmp.Or(j.Sample, 1)
	j.Timeout, j.Settle = cmp.Or(j.Timeout, DefaultTimeout), cmp.Or(j.Settle, defaultSettle)
	j.report = &reporter{out: cmp.Or(j.Differences, io.Discard), log: cmp.Or(j.Log, io.Discard), isTerminal: j.LogIsTerminal}
	if j.RowsPerSecond > 0 {
		// A burst of 50 ms makes up for a timer that fires late.
		j.limiter = rate.NewLimiter(rate.Limit(j.RowsPerSecond), j.RowsPerSecond/20+1)
	}
	j.Replication, err = parseReplication(j.Replication)
	if err != nil {
		return err
	}
	j.source, err = j.connect(ctx, "source", j.From)
	if err != nil {
		return err
	}
	defer j.source.close()
	j.target, err = j.connect(ctx, "target", j.To)
	if err != nil {
		return err
	}
	defer j.target.close()
	if j.source.process == j.target.process || slices.Contains(j.source.peerIDs, j.target.hostID) {
		return errors.New("the source and the target are the same server or cluster")
	}
	chosen, err := j.choose(ctx)
	if err != nil {
		return err
	}
	if j.VerifyOnly {
		return j.verify(ctx, chosen)
	}
	return j.copy(ctx, chosen)
}

func (j *job) copy(ctx context.Context, chosen []*definition) error {
	present, err := j.target.catalog(ctx, chosen)
	if err != nil {
		return err
	}
	// Whatever can be refused is refused before the first write.
	if err := cmp.Or(checkShapes(chosen, present), j.checkReleases(chosen)); err != nil {
		return err
	}
	if err := j.checkMasks(ctx, chosen, present); err != nil {
		return err
	}
	saved, err := j.openResumeFile(chosen, present)
	if err != nil {
		return err
	}
	found, err := j.survey(ctx, chosen, present, saved)
	if err != nil {
		return err
	}
	if err := j.createSchema(ctx, chosen, present); err != nil {
		return err
	}
	if !j.SchemaOnly {
		if err := j.copyData(ctx, chosen, found, saved); err != nil {
			return err
		}
	}
	if j.Verify {
		err = j.verify(ctx, chosen)
	}
	if err == nil || errors.Is(err, ErrDifferent) {
		return errors.Join(err, saved.remove())
	}
	return err
}

func (j *job) copyData(ctx context.Context, chosen []*definition, found findings, saved *resumeFile) (err error) {
	created, err := j.target.catalog(ctx, chosen)
	if err != nil {
		return err
	}
	// Somebody else may have created a table first.
	if err := checkShapes(chosen, created); err != nil {
		return err
	}
	if err := saved.begin(chosen, created); err != nil {
		return err
	}
	ctx, stop := saved.keepSaving(ctx)
	defer func() { err = cmp.Or(err, stop()) }()
	var rows int64
	tables := tablesOf(chosen)
	for _, t := range tables {
		if err := j.copyTable(ctx, j.newSides(ctx, t, created.find(t.definition).table), found[t], saved); err != nil {
			return fmt.Errorf("%s: %w", t, cmp.Or(context.Cause(ctx), err))
		}
		rows += saved.Tables[t.String()].Rows
	}
	j.report.notef("Copied %s of %s in %s.", counted(rows, "row"), counted(int64(len(tables)), "table"), since(j.started))
	return nil
}
