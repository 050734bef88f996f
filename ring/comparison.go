package ring

import (
	"bytes"
	"context"
	"crypto/sha256"
	"math/rand/v2"

	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/replica"
)

// comparison is one transfer under way. As in a read, a partition that takes several pages is taken from one moment of the
// node that gives it, and reaches the other in one write, so that no replica is left with half of a batch.
type comparison struct {
	*copier
	transfer
	pushes bool

	query mutation.Query
	// pin is the giver's, while a partition is unfinished. due is what has differed since it was made.
	pin      pin
	due      []mutation.Update
	dueBytes int
	differed bool
}

// step compares one page, and reports whether more follow.
func (x *comparison) step() (more bool, err error) {
	request := pageRequest{query: &x.query, rows: transferRows, pin: replica.Pin{ID: x.pin.id, Use: replica.Pinned}}
	if x.pin.nodes == 0 {
		request.pin = replica.Pin{ID: rand.Uint64(), Use: replica.PinIfUnfinished}
	}
	page, differs, err := x.exchange(&request)
	if err != nil && isUnpinned(err) { // on a network so slow, progress comes first
		x.pin = pin{}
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
		x.pin = pin{request.pin.ID, x.v, x.giver()}
		x.query.Resume, x.query.Last = end, end.Partition.Token
		if x.dueBytes >= maxRepairBytes {
			err = x.hand()
		}
		return true, err
	}
	x.unpin(&x.pin)
	isLast := end == nil && x.query.Last == x.span.Last
	if end == nil {
		x.query.First = x.query.Last + 1
	}
	x.query.Resume, x.query.Last = end, x.span.Last
	return !isLast, x.hand()
}

func (x *comparison) giver() placement.Set {
	if x.pushes {
		return x.v.self
	}
	return placement.Only(x.other)
}

// exchange returns the giver's page, and whether the other's differs.
func (x *comparison) exchange(request *pageRequest) (page []byte, differs bool, err error) {
	x.query.Now = x.now()
	if x.pushes {
		page, err = x.replica.AppendPinnedPage(x.ctx, nil, &x.query, request.rows, x.v.TopologyEpoch, request.pin)
	} else {
		page, err = x.replica.AppendPage(x.ctx, nil, &x.query, request.rows, x.v.TopologyEpoch)
	}
	if err != nil {
		return nil, false, err
	}
	hash := sha256.Sum256(page)
	theirs, err := x.call(x.transfer, kindCompare, request.append(packed.AppendBytes(nil, hash[:]), !x.pushes))
	if len(theirs) > 0 && !x.pushes {
		page = theirs
	}
	return page, len(theirs) > 0, err
}

func (x *comparison) collect(encoded []byte) error {
	x.differed, x.dueBytes = true, x.dueBytes+len(encoded)
	x.progress.Bytes += int64(len(encoded))
	x.report()
	updates, err := codec.ParseUpdates(encoded, x.Store().Table)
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
		_, err = x.call(x.transfer, kindWrite, encoded)
	default:
		err = x.storeEncoded(encoded, x.v.TopologyEpoch)
	}
	return err
}

// serveCompare answers with nothing if its page has the caller's hash.
func (r *Ring) serveCompare(ctx context.Context, in *incoming) error {
	theirs, start := in.Bytes(), len(in.out)
	if err := r.serveRead(ctx, in); err != nil {
		return err
	}
	if own := sha256.Sum256(in.out[start:]); bytes.Equal(own[:], theirs) {
		in.out = in.out[:start]
	}
	return nil
}
