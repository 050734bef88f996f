package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/schema"
)

// A value that has been overwritten or deleted stays in its file until a compaction meets both versions. Pebble starts
// compactions by the size of what is written, and a tombstone is small, so an idle store would keep it for ever. Reads do
// not show such garbage either. So an audit compares what the files hold of some keys with what can be read of them, and
// compacts them if much is missing. It depends on no count of writes, and so finds the same after a restart.

const (
	// Garbage is compacted away once it is one part in garbageShare, or under pressure in pressingShare.
	garbageShare, pressingShare = 8, 64
	minGarbageBytes             = 64 << 10
	// noTombstonesRest is sweepRest for a table that has never had a TTL or a tombstone, which Pebble mostly keeps in shape.
	noTombstonesRest = 200
	// keyTrailerBytes is what Pebble adds to each key in a file.
	keyTrailerBytes = 8
)

// audit is the schedule by which some keys are searched for garbage.
type audit struct {
	isWritten atomic.Bool // since the last audit

	// These belong to the holder of the maintenance lock.
	auditRest   rest
	wasPressing bool
}

func (a *audit) markWritten() {
	if !a.isWritten.Load() { // writers on different cores then only read the flag
		a.isWritten.Store(true)
	}
}

// begin reports whether an audit is due, and if so takes it for begun.
func (a *audit) begin(pace urgency, restFactor int) bool {
	isDue := a.isWritten.Load() || pace == pressing && !a.wasPressing
	if !isDue || pace != pressing && !a.auditRest.isOver(restFactor) {
		return false
	}
	a.isWritten.Store(false)
	a.wasPressing = pace == pressing
	return true
}

// keySpan is the keys from lower up to upper.
type keySpan struct{ lower, upper []byte }

func storageSpan(first, last schema.StorageID) keySpan {
	lower, _ := layout.Span(first)
	_, upper := layout.Span(last)
	return keySpan{lower, upper}
}

// reclaim makes the audits that are due. The caller holds the maintenance lock.
func (s *Store) reclaim(ctx context.Context, pace urgency) (err error) {
	inForce := s.publishedCatalog()
	if s.retiredAudit.begin(pace, sweepRest) {
		// The catalog is read again, since a DROP that came before begin must be in it.
		err = s.runAudit(ctx, &s.retiredAudit, pace, s.publishedCatalog().retiredSpans())
	}
	if s.localAudit.begin(pace, sweepRest) {
		err = errors.Join(err, s.runAudit(ctx, &s.localAudit, pace, []keySpan{storageSpan(firstLocalStorage, LastReservedStorage)}))
	}
	crowd := inForce.crowd()
	for _, t := range inForce.tables {
		restFactor := noTombstonesRest
		if t.mayHoldDead() {
			restFactor = sweepRest
		} else if pace == busy {
			continue
		}
		if t.View != nil || !t.state.begin(pace, restFactor*crowd) {
			continue
		}
		var spans []keySpan
		for _, id := range t.storage() {
			spans = append(spans, storageSpan(id, id))
		}
		err = errors.Join(err, s.runAudit(ctx, &t.state.audit, pace, spans))
	}
	return err
}

// retiredSpans returns the storage that has been retired. The copies of checkpoints lie among it, and are found to be live.
func (c *catalog) retiredSpans() (spans []keySpan) {
	next := LastReservedStorage + 1
	for _, id := range slices.Sorted(maps.Keys(c.states)) {
		if id > next {
			spans = append(spans, storageSpan(next, id-1))
		}
		next = id + 1
	}
	return append(spans, storageSpan(next, math.MaxUint32))
}

func (s *Store) runAudit(ctx context.Context, a *audit, pace urgency, spans []keySpan) error {
	share := int64(garbageShare)
	if pace == pressing {
		share = pressingShare
	}
	began := time.Now()
	var stored, freed int64
	for _, span := range spans {
		before, after, err := s.reclaimSpan(ctx, span, share)
		if err != nil {
			a.markWritten()
			return err
		}
		stored, freed = stored+before, freed+before-after
	}
	a.auditRest = restAfter(began, freed, stored)
	return nil
}

// reclaimSpan compacts a span if one part in share of it is garbage, and returns its storedBytes before and after.
func (s *Store) reclaimSpan(ctx context.Context, span keySpan, share int64) (before, after int64, err error) {
	before, err = s.storedBytes(span.lower, span.upper)
	if err != nil || before < minGarbageBytes {
		return before, before, err
	}
	isClean, err := s.holdsAtLeast(ctx, span, before-max(before/share, minGarbageBytes))
	if err != nil || isClean {
		return before, before, err
	}
	if err := s.logged(func() error { return s.db.Compact(ctx, span.lower, span.upper, false) }); err != nil {
		return before, before, err
	}
	after, err = s.storedBytes(span.lower, span.upper)
	return before, after, err
}

// storedBytes estimates the size before compression of all that the files hold between two keys, garbage included.
func (s *Store) storedBytes(lower, upper []byte) (total int64, err error) {
	shares, err := s.fileShares(lower, upper)
	for _, share := range shares {
		total += share.UncompressedBytes
	}
	return total, err
}

// holdsAtLeast reports whether the keys and values that can be read in a span come to that many bytes.
func (s *Store) holdsAtLeast(ctx context.Context, span keySpan, size int64) (bool, error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: span.lower, UpperBound: span.upper})
	if err != nil {
		return false, err
	}
	for valid := iter.First(); valid && size > 0 && ctx.Err() == nil; valid = iter.Next() {
		size -= int64(len(iter.Key()) + keyTrailerBytes + len(iter.Value()))
	}
	return size <= 0, cmp.Or(nameCorruption(iter.Close()), ctx.Err())
}
