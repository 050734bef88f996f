package repair

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math/rand/v2"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/replica"
	"github.com/cassd/cassd/ring/rpc"
)

// comparison is one transfer under way. As in a read, a partition that takes several pages is taken from one point in time
// of the node that gives it, and reaches the other in one write, so that no replica is left with half of a batch.
type comparison struct {
	*copier
	transfer
	pushes bool

	query mutation.Query
	// pin is the giver's, which isPinned while a partition is unfinished. due is what has differed since it was made.
	pin      uint64
	isPinned bool
	due      []mutation.Update
	dueBytes int
	differed bool
}

// step compares one page, and reports whether more follow.
func (x *comparison) step() (more bool, err error) {
	request := replica.PageRequest{Query: &x.query, Rows: PageRows, Pin: replica.Pin{ID: x.pin, Use: replica.Pinned}}
	if !x.isPinned {
		request.Pin = replica.Pin{ID: rand.Uint64(), Use: replica.PinIfUnfinished}
	}
	page, differs, err := x.exchange(&request)
	if err != nil && replica.IsUnpinned(err) { // on a network so slow, progress comes first
		x.isPinned = false
		return true, nil
	} else if err != nil {
		return false, err
	}
	end, updates, err := codec.SplitPage(page)
	if err == nil && differs {
		err = x.collect(updates)
	}
	if err != nil {
		return false, err
	}
	if end != nil && end.InPartition {
		x.pin, x.isPinned = request.Pin.ID, true
		x.query.Resume, x.query.Last = end, end.Partition.Token
		if x.dueBytes >= MaxPartitionBytes {
			err = x.hand()
		}
		return true, err
	}
	x.unpin()
	isLast := end == nil && x.query.Last == x.span.Last
	if end == nil {
		x.query.First = x.query.Last + 1
	}
	x.query.Resume, x.query.Last = end, x.span.Last
	return !isLast, x.hand()
}

// unpin does not wait. A replica that never hears of it lets go by itself.
func (x *comparison) unpin() {
	if x.isPinned && x.pushes {
		x.replica.Unpin(x.pin)
	} else if x.isPinned {
		x.cluster.Send(x.topo, x.other, rpc.Call{Verb: rpc.VerbUnpin, Body: packed.AppendFixed(nil, x.pin)}, nil)
	}
	x.isPinned = false
}

// exchange returns the giver's page, and whether the other's differs.
func (x *comparison) exchange(request *replica.PageRequest) (page []byte, differs bool, err error) {
	x.query.Now = x.replica.Now()
	if x.pushes {
		page, err = x.replica.AppendPinnedPage(x.ctx, nil, &x.query, request.Rows, x.topo.TopologyEpoch, request.Pin)
	} else {
		page, err = x.replica.AppendPage(x.ctx, nil, &x.query, request.Rows, x.topo.TopologyEpoch)
	}
	if err != nil {
		return nil, false, err
	}
	hash := sha256.Sum256(page)
	theirs, err := x.call(x.transfer, rpc.VerbCompare, request.Append(packed.AppendBytes(nil, hash[:]), !x.pushes))
	if len(theirs) > 0 && !x.pushes {
		page = theirs
	}
	return page, len(theirs) > 0, err
}

func (x *comparison) collect(encoded []byte) error {
	x.differed, x.dueBytes = true, x.dueBytes+len(encoded)
	x.progress.Bytes += int64(len(encoded))
	x.report()
	updates, err := codec.ParseUpdates(encoded, x.replica.Store.Table)
	if last := len(x.due) - 1; last >= 0 && len(updates) > 0 && updates[0].Key.Compare(x.due[last].Key) == 0 {
		x.due[last], updates = mutation.MergeVersions(&x.due[last], &updates[0]), updates[1:]
	}
	x.due = append(x.due, updates...)
	return err
}

// hand gives the receiver what is due.
func (x *comparison) hand() (err error) {
	encoded := codec.AppendUpdates(nil, x.due)
	x.due, x.dueBytes = nil, 0
	switch {
	case len(encoded) == 0:
	case x.pushes:
		_, err = x.call(x.transfer, rpc.VerbWrite, encoded)
	default:
		err = x.replica.WriteEncoded(encoded, x.topo.TopologyEpoch)
	}
	return err
}

// serveCompare answers with nothing if its page has the caller's hash.
func (r *Repairer) serveCompare(ctx context.Context, in *rpc.Request) error {
	theirs, start := in.Bytes(), len(in.Out)
	if err := r.replica.ServeRead(ctx, in); err != nil {
		return err
	}
	if own := sha256.Sum256(in.Out[start:]); bytes.Equal(own[:], theirs) {
		in.Out = in.Out[:start]
	}
	return nil
}
