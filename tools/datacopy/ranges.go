package datacopy

import (
	"context"
	"math"

	"golang.org/x/sync/errgroup"
)

const (
	rangeCount = 64
	rangeWidth = 1 << 64 / rangeCount
)

// span is the tokens above after, up to and including through. No key has the least token.
type span struct{ after, through int64 }

func (s span) isEmpty() bool { return s.after >= s.through }

// ranges divides the ring. A sample is the start of every range: that spreads it over a cluster's nodes, keeps partitions
// whole, and takes the same keys from every table.
func ranges(sample float64) []span {
	spans := make([]span, rangeCount)
	for i := range spans {
		after := int64(i-rangeCount/2) * rangeWidth
		spans[i] = span{after, after + min(int64(sample*rangeWidth), math.MaxInt64-max(after, 0))}
	}
	return spans
}

// eachRange works on a table's ranges, some at a time, until one fails.
func (j *job) eachRange(ctx context.Context, work func(ctx context.Context, i int, tokens span) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.Parallel)
	for i, tokens := range ranges(j.Sample) {
		group.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return work(ctx, i, tokens)
		})
	}
	return group.Wait()
}

// requestGroup bounds the requests that the work on one range has under way.
func requestGroup(ctx context.Context) (*errgroup.Group, context.Context) {
	const requestsPerRange = 16
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsPerRange)
	return group, ctx
}

// share is the part of a table that lies between two tokens.
func (j *job) share(after, through int64) float64 {
	return float64(through-after) / (j.Sample * rangeWidth * rangeCount)
}
