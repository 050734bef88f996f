package datacopy

import (
	"context"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/primitive"
	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	// A scan takes the place of a read for each partition if it answers for so many, and for this share of the rows in it.
	minScannedPartitions = 8
	minScannedShare      = 0.25
)

// probe asks whether some rows of a page are there at a time.
type probe struct {
	*markerFinder
	page []*row
}

// alignReplicas reads the rows from every replica, which repairs the one that will be asked about their future. If one is
// down, a quorum has to do.
func (p *probe) alignReplicas(ctx context.Context, open []*search, readAt clock.Seconds) error {
	if !p.isReplicated() || p.probeLevel == p.level {
		return nil
	}
	readAll := func(level protocol.Consistency) error {
		group, ctx := requestGroup(ctx)
		p.ask(ctx, group, open, readAt, level, func(*search, bool) {})
		return group.Wait()
	}
	if err := readAll(protocol.All); !mayPass(err) {
		return err
	}
	return readAll(p.level)
}

// ask adds to a group the reads that answer for the rows, each of which is passed to found once.
func (p *probe) ask(ctx context.Context, group *errgroup.Group, rows []*search, at clock.Seconds, level protocol.Consistency,
	found func(s *search, isThere bool),
) {
	tuple, keyWidth := value.TupleOf(), len(p.table.partitionKey)
	answerFor := func(rows []*search, query *statement, values ...[]byte) error {
		keys, err := p.keysAt(ctx, query, at, level, values)
		if err != nil {
			return err
		}
		for _, s := range rows {
			found(s, keys[string(tuple.Join(s.key))])
		}
		return nil
	}
	partitions := p.byPartition(rows)
	// Only the partitions inside are scanned, as the outer two can reach far beyond the page.
	first, last := rows[0].token, rows[len(rows)-1].token
	isInner := func(token int64) bool { return token > first && token < last }
	if len(partitions) >= minScannedPartitions && float64(len(rows)) >= minScannedShare*float64(len(p.page)) {
		inner := slices.DeleteFunc(slices.Clone(rows), func(s *search) bool { return !isInner(s.token) })
		group.Go(func() error { return answerFor(inner, p.between, value.FromInt64(first), value.FromInt64(last)) })
		partitions = slices.DeleteFunc(partitions, func(rows []*search) bool { return isInner(rows[0].token) })
	}
	for _, rows := range partitions {
		group.Go(func() error {
			if len(rows) > 1 {
				clusterings := make([][]byte, len(rows))
				for i, s := range rows {
					clusterings[i] = tuple.Join(s.key[keyWidth:])
				}
				values := append(slices.Clip(rows[0].key[:keyWidth]), value.ListOf(tuple).Join(clusterings))
				err := answerFor(rows, p.someRows, values...)
				if !client.HasCode(err, primitive.ErrorCodeInvalid) { // A guardrail can forbid a long IN list.
					return err
				}
			}
			for i, s := range rows {
				if err := answerFor(rows[i:i+1], p.oneRow, s.key...); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (p *probe) byPartition(rows []*search) (partitions [][]*search) {
	start := 0
	for i := range rows {
		if i+1 == len(rows) || p.table.comparePartitions(rows[i].row, rows[i+1].row) != 0 {
			partitions, start = append(partitions, rows[start:i+1]), i+1
		}
	}
	return partitions
}

func (p *probe) keysAt(ctx context.Context, query *statement, at clock.Seconds, level protocol.Consistency, values [][]byte,
) (map[string]bool, error) {
	options := p.optionsAt(at, values...)
	options.Consistency, options.PageSize = level, maxPageRows
	keys, tuple := map[string]bool{}, value.TupleOf()
	run := p.retry
	if level == protocol.All && p.level != protocol.All {
		run = p.try
	}
	for {
		err := run(ctx, func(ctx context.Context, conn *client.Conn) error {
			response, err := query.execute(ctx, conn, options)
			if err != nil {
				return err
			}
			for _, key := range response.Rows {
				keys[string(tuple.Join(key))] = true
			}
			options.PagingState = response.PagingState
			return nil
		})
		if err != nil || options.PagingState == nil {
			return keys, err
		}
	}
}
