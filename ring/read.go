package ring

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// A read takes a page from each of enough replicas, and merges them up to the nearest point that one of them stopped at.
// The reader filters and counts only what is merged, and pulls further pages as it needs them, so a replica's stale or
// missing rows can neither shorten an answer nor slip through a filter.
const (
	firstPageRows = 128
	pageGrowth    = 4
)

// reading is the Stream of one partition, or of a range, over replicas.
type reading struct {
	ring *Ring
	ctx  context.Context
	terms
	// rest is what has not been fetched, unless isFetched. Its Resume is the end of the last page.
	rest      mutation.Query
	isFetched bool
	pageRows  int
	// rowsFetched counts a partition that has no rows as one.
	rowsFetched int

	// pin is set while the reading is within a partition. That of a reread is its parent's, and is never let go.
	pin      pin
	isReread bool
	// mustPin says that a page has needed its points in time again, where a replica had not kept one.
	mustPin bool

	merged    []mutation.Update // fetched, and not yet entered
	partition mutation.Partition
	isEntered bool
	fragments mutation.Fragments
	// last is the poll of the last page, for the counts in an error.
	last poll
	err  error
}

func (r *Ring) newReading(ctx context.Context, query *mutation.Query, t terms) *reading {
	g := &reading{ring: r, ctx: ctx, terms: t, rest: *query, isFetched: !query.IsRange && len(query.Keys) == 0}
	g.pageRows = min(cmp.Or(query.ExpectedRows, firstPageRows), codec.MaxPageRows)
	if len(query.Lookups) > 1 && t.level != protocol.One && t.level != protocol.LocalOne {
		g.rest.Lookups = oneCellsLookups(query.Lookups)
	}
	return g
}

// oneCellsLookups keeps the lookups that one cell must meet. Cells that meet different ones may be on different replicas,
// none of which would then find the row.
func oneCellsLookups(lookups []mutation.Lookup) []mutation.Lookup {
	for _, lookup := range lookups {
		if lookup.Predicate.Operator == schema.Equal || lookup.Predicate.Operator >= schema.Contains {
			return []mutation.Lookup{lookup}
		}
	}
	return slices.DeleteFunc(slices.Clone(lookups), func(other mutation.Lookup) bool { return other.Index != lookups[0].Index })
}

func (g *reading) NextPartition() *mutation.Partition {
	if g.continues() { // the reader has no use for the rest of it
		g.rest.Resume = &mutation.Position{Partition: g.partition.Key}
		g.unpin()
	}
	g.isEntered = false
	for len(g.merged) == 0 {
		if g.isFetched || g.err != nil {
			return nil
		}
		g.fetch()
	}
	next := &g.merged[0]
	g.partition = mutation.Partition{Key: next.Key, Deletion: next.Deletion, Static: next.Static}
	g.enter()
	return &g.partition
}

func (g *reading) enter() {
	next := &g.merged[0]
	if next.Deletion != g.partition.Deletion && next.Deletion.Present { // it came between two pages
		next.Ranges = mutation.Overlay(next.Ranges, []mutation.RangeTombstone{{Slice: mutation.AllRows()[0], Deletion: next.Deletion}})
	}
	g.fragments = mutation.Fragments{Rows: next.Rows, Ranges: next.Ranges, Reversed: g.rest.Reversed}
	g.merged, g.isEntered = g.merged[1:], true
}

// continues reports whether the next page starts within the partition that is being read.
func (g *reading) continues() bool {
	at := g.rest.Resume
	return g.isEntered && len(g.merged) == 0 && g.err == nil && !g.isFetched &&
		at != nil && at.InPartition && at.Partition.Compare(g.partition.Key) == 0
}

func (g *reading) Next() (*mutation.Row, *mutation.RangeTombstone) {
	for {
		if row, tombstone := g.fragments.Next(); row != nil || tombstone != nil || !g.continues() {
			return row, tombstone
		}
		g.fetch()
		if len(g.merged) > 0 && g.merged[0].Key.Compare(g.partition.Key) == 0 {
			g.enter()
		}
	}
}

func (g *reading) Close() error {
	g.unpin()
	return g.err
}

// fetch merges one page from each of enough replicas, which may come to nothing, and moves past it.
func (g *reading) fetch() {
	if !g.rest.IsRange {
		if _, isAhead := g.rest.SlicesOf(g.rest.Keys[0]); !isAhead {
			g.finish(&g.rest)
			return
		}
	}
	if g.pin.nodes != 0 {
		g.err = g.fetchPinned()
	} else {
		g.err = g.fetchAfresh()
	}
	if at := g.rest.Resume; g.err != nil || at == nil || !at.InPartition {
		g.unpin()
	}
}

func (g *reading) fetchAfresh() error {
	for {
		topo := g.ring.cluster.Topology()
		keyspace := topo.KeyspaceOf(g.rest.Table)
		if keyspace == nil {
			return ErrStaleSchema
		}
		part, demands := g.nextPart(topo, keyspace)
		if err := demands.Assure(g.level, topo.Live()); err != nil {
			return err
		}
		request := replica.PageRequest{Query: &part, Rows: g.pageRows, Pin: replica.Pin{ID: rand.Uint64()}}
		if g.mustPin {
			request.Pin.Use = replica.PinAlways
		}
		pages, last, err := g.ring.gather(g.ctx, topo, demands, &request)
		g.last = last
		if err == nil {
			err = g.take(&request, pages)
		}
		unmet, isUnmet := errors.AsType[*unmetError](err)
		switch {
		case isUnmet && !g.ring.shouldRetry(g.ctx, &unmet.poll):
			return unmet.poll.shortfall(g.level, "")
		case !isUnmet && !errors.Is(err, errFetchAgain):
			return err
		}
		g.unpin()
	}
}

// fetchPinned cannot turn to other replicas, or to a later topology. Where it would have to, the statement starts again.
func (g *reading) fetchPinned() error {
	topo := g.pin.Topology
	keyspace := topo.KeyspaceOf(g.rest.Table)
	if keyspace == nil {
		return ErrStaleSchema
	}
	for {
		part, demands := g.nextPart(topo, keyspace)
		request := replica.PageRequest{Query: &part, Rows: g.pageRows, Pin: replica.Pin{ID: g.pin.id, Use: replica.Pinned}}
		pages, last, err := g.ring.gatherFromAll(g.ctx, topo, g.pin.nodes&demands.Nodes(), &request)
		g.last, g.last.demands = last, demands
		if err == nil {
			err = g.take(&request, pages)
		}
		unmet, isUnmet := errors.AsType[*unmetError](err)
		switch {
		case isUnmet && unmet.poll.failed == 0 && g.ctx.Err() == nil:
			g.ring.shouldRetry(g.ctx, &unmet.poll) // so that the next attempt is made for the later topology
			return errReadAgain
		case isUnmet:
			return unmet.poll.shortfall(g.level, "")
		case !errors.Is(err, errFetchAgain):
			return err
		}
	}
}

// notePin records which replicas have kept the point in time of their first page. One version stands for all if they were equal.
func (g *reading) notePin(requested replica.Pin, versions []version) {
	g.pin = pin{id: requested.ID, Topology: g.last.Topology, nodes: g.last.agreed}
	for _, v := range versions {
		switch {
		case requested.Keeps(v.End):
		case len(versions) == 1:
			g.pin.nodes = 0
		default:
			g.pin.nodes &^= placement.Only(v.place)
		}
	}
}

// assurePinned returns errFetchAgain unless every replica of the last page can give more from the same point in time.
func (g *reading) assurePinned() error {
	if g.last.agreed&^g.pin.nodes == 0 {
		return nil
	}
	g.mustPin = true
	return errFetchAgain
}

func (g *reading) unpin() {
	if !g.isReread {
		g.ring.unpin(&g.pin)
	}
}

// nextPart returns the start of the rest, as far as one set of replicas holds it.
func (g *reading) nextPart(topo *membership.Topology, keyspace *schema.Keyspace) (part mutation.Query, demands placement.Demands) {
	part = g.rest
	if part.IsRange {
		part.First = firstUnread(&part)
	}
	if part.Table.View != nil {
		return part, demandsOfAll(topo, keyspace, g.terms)
	}
	if !part.IsRange {
		return part, appendReadDemands(topo, nil, keyspace, topo.SpanOf(keyspace, part.Keys[0].Token), g.terms)
	}
	span := topo.SpanOf(keyspace, part.First)
	part.Last = min(part.Last, span.Last)
	return part, appendReadDemands(topo, nil, keyspace, span, g.terms)
}

// firstUnread returns the token at which a range resumes.
func firstUnread(query *mutation.Query) mutation.Token {
	if query.Resume == nil {
		return query.First
	}
	return max(query.First, query.Resume.Partition.Token)
}

// finish moves past all of a part.
func (g *reading) finish(part *mutation.Query) {
	g.rest.Resume = nil
	g.rest.First, g.isFetched = part.Last+1, !part.IsRange || part.Last == g.rest.Last
}

// isHeldHere reports whether this node's own rows are enough for all of a query.
func isHeldHere(topo *membership.Topology, keyspace *schema.Keyspace, query *mutation.Query, t terms) bool {
	var buffer [2]placement.Demand
	suffices := func(span *placement.Span) bool {
		return appendReadDemands(topo, buffer[:0], keyspace, span, t).Unmet(topo.Self) == nil
	}
	layout := topo.Layout(keyspace)
	if !query.IsRange && query.Table.View == nil {
		for _, key := range query.Keys {
			if !suffices(layout.Find(key.Token)) {
				return false
			}
		}
		return true
	}
	for i := range layout {
		if span := &layout[i]; (query.Table.View != nil || span.First <= query.Last && query.First <= span.Last) && !suffices(span) {
			return false
		}
	}
	return true
}
