package ring

import (
	"context"
	"sync/atomic"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/ring/membership"
)

// A query of several partitions or spans is cut into parts, one for each. The reader takes them in order, while the first
// pages of the next ones are fetched ahead. Each part is a reading of its own, with its own pin, and its error counts only if
// the reader gets that far. So a read holds at most maxFanOut pages from each replica that it asks.
//
// No more parts are fetched ahead than should hold the rows that the reader still wants, to judge by the parts so far, and
// they share those rows between them. So a LIMIT or the end of a client's page wastes about as many rows as it takes, at worst.
const (
	// maxFanOut is how many parts of one read, or partitions of one counter batch, are under way at once.
	maxFanOut = 32
	// maxNodeFanOut bounds those of all of a node's requests, not counting the first of each. Beyond it they go in turn.
	maxNodeFanOut = 256
	// unknownRows is how many rows a reader is taken to want at first, if it cannot say.
	unknownRows = 8 * firstPageRows
)

// fanOutSlots counts up to maxNodeFanOut.
type fanOutSlots struct{ taken atomic.Int32 }

func (s *fanOutSlots) tryAcquire() bool {
	taken := s.taken.Add(1)
	if taken > maxNodeFanOut {
		s.release()
	}
	return taken <= maxNodeFanOut
}

func (s *fanOutSlots) release() { s.taken.Add(-1) }

// fanOut is the Stream of a query that may have several parts.
type fanOut struct {
	// reading is the part that the reader is in.
	*reading
	cancel context.CancelFunc
	ahead  []partAhead
	// uncut is what belongs to no part yet, unless isCut.
	uncut mutation.Query
	isCut bool
	// partsRead is how many parts the reader has left behind, and rowsRead how many rows they fetched.
	partsRead, rowsRead int
}

// partAhead holds a slot. Its reading belongs to another goroutine until fetched is closed.
type partAhead struct {
	*reading
	fetched chan struct{}
}

func (r *Ring) newFanOut(ctx context.Context, query *mutation.Query, t terms) *fanOut {
	ctx, cancel := context.WithCancel(ctx)
	f := &fanOut{cancel: cancel, uncut: *query}
	f.reading = r.newReading(ctx, f.cut(r.cluster.Topology()), t)
	f.fetchAhead()
	return f
}

// cut returns the next part. A span is only a guess at one set of replicas: the part's reading looks them up for each page.
func (f *fanOut) cut(topo *membership.Topology) *mutation.Query {
	part := f.uncut
	f.uncut.Resume = nil
	if part.Nearest != nil { // this node's replica writes to it
		part.Nearest = new(*part.Nearest)
	}
	if !part.IsRange {
		part.Keys, f.uncut.Keys = part.Keys[:1], part.Keys[1:]
		f.isCut = len(f.uncut.Keys) == 0
		return &part
	}
	if keyspace := topo.KeyspaceOf(part.Table); keyspace != nil && part.Table.View == nil {
		part.Last = min(part.Last, topo.SpanOf(keyspace, firstUnread(&part)).Last)
	}
	f.uncut.First, f.isCut = part.Last+1, part.Last == f.uncut.Last
	return &part
}

// plan returns how many parts should be under way, the reader's included, and the rows of a first page that is fetched ahead.
func (f *fanOut) plan() (parts, pageRows int) {
	wanted := f.uncut.ExpectedRows - f.rowsRead
	if f.uncut.ExpectedRows == 0 {
		wanted = max(f.rowsRead, unknownRows)
	} else if wanted <= 0 { // some were dead, or the reader looks for one more
		wanted = 1 - wanted
	}
	switch resume := f.rest.Resume; {
	case f.partsRead > 0:
		parts = 1 + (wanted*f.partsRead-1)/max(f.rowsRead, 1)
	case f.uncut.IsRange, resume != nil && resume.InPartition: // the first part may well be enough
		parts = 1
	case len(f.uncut.Table.Clustering) == 0:
		parts = wanted
	default:
		parts = 1 + (wanted-1)/firstPageRows
	}
	parts = min(parts, maxFanOut)
	return parts, min(max(wanted/parts, 2*f.rowsRead/max(f.partsRead, 1)), wanted, codec.MaxPageRows)
}

func (f *fanOut) fetchAhead() {
	parts, pageRows := f.plan()
	r := f.ring
	for !f.isCut && 1+len(f.ahead) < parts {
		hasSlot := r.fanOutSlots.tryAcquire()
		if !hasSlot {
			return
		}
		part := partAhead{r.newReading(f.ctx, f.cut(r.cluster.Topology()), f.terms), make(chan struct{})}
		part.pageRows = pageRows
		f.ahead = append(f.ahead, part)
		go func() {
			defer close(part.fetched)
			defer r.duties.Contain(&part.err)
			part.fetch()
		}()
	}
}

// takeAhead waits for the first of the parts ahead.
func (f *fanOut) takeAhead() *reading {
	part := f.ahead[0]
	<-part.fetched
	f.ahead[0] = partAhead{}
	f.ahead = f.ahead[1:]
	f.ring.fanOutSlots.release()
	return part.reading
}

func (f *fanOut) NextPartition() *mutation.Partition {
	for {
		partition := f.reading.NextPartition()
		if partition != nil || f.err != nil || f.isCut && len(f.ahead) == 0 {
			return partition
		}
		left := f.reading
		f.leave()
		if len(f.ahead) > 0 {
			f.reading = f.takeAhead()
		} else {
			f.reading = f.ring.newReading(f.ctx, f.cut(f.ring.cluster.Topology()), f.terms)
		}
		f.pageRows = max(f.pageRows, left.pageRows)
		f.fetchAhead()
	}
}

// leave ends the reader's part.
func (f *fanOut) leave() {
	f.unpin()
	f.partsRead, f.rowsRead = f.partsRead+1, f.rowsRead+f.rowsFetched
	if nearest := f.uncut.Nearest; nearest != nil && f.rest.Nearest.Approximate {
		nearest.Approximate = true
	}
}

// stop calls off the parts ahead, and waits for them, since they share the query's bytes.
func (f *fanOut) stop() {
	f.cancel()
	for len(f.ahead) > 0 {
		f.takeAhead().unpin()
	}
}

func (f *fanOut) Close() error {
	f.stop()
	f.leave()
	return f.err
}
